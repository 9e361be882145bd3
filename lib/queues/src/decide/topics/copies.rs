//! One slice of a fan-out: who is offered what, and the copies for them.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Included, Unbounded};
use std::sync::Arc;

use mqi::{MAX_PRIORITY, PutOptions, Reason, Text};
use protocol::controller::{DESCRIPTOR_BYTES, Place};
use protocol::ids::Sequence;
use protocol::message::{Copied, Extras};
use protocol::topics::Terms;

use super::fanout::Verdicts;
use super::tree::system_name;
use crate::SLICE;
use crate::decide::Turn;
use crate::decide::calls::{Caller, Refusal, ensure};
use crate::decide::routing::Asker;
use crate::slab::Slot;
use crate::state::message::{Message, Status};
use crate::state::route::Route;
use crate::state::topics::TopicsChange;
use crate::state::topics::fanout::{Fanout, Publishing, Recall, Task, Vital};
use crate::state::topics::subscription::{Activity, Entry};

pub(super) const RETAINED_QUEUE: &str = "SYSTEM.RETAINED.PUB.QUEUE";

/// Keeps the selectors of a slice within one message to the agent.
const SELECTOR_BYTES: usize = 24 * 1024;
/// A slice ends with the match that takes it past this many steps.
const MATCHING_STEPS: usize = 200_000;
/// What the journal needs for a copy, with an envelope.
const COPY_DISK_BYTES: u64 = 400;

pub(super) struct Offer<'a> {
    pub original: &'a Message,
    pub entry: &'a Entry,
}

/// The offers that have selectors are all of one original.
#[derive(Default)]
pub(super) struct Slice<'a> {
    offers: Vec<Offer<'a>>,
    /// Those of all its copies.
    pub flags: u64,
    pub is_last: bool,
    last_subscription: u64,
    last_topic: Option<Arc<str>>,
}

impl<'a> Slice<'a> {
    pub fn selective(&self) -> impl Iterator<Item = &Offer<'a>> {
        self.offers.iter().filter(|offer| offer.entry.settings.has_selector)
    }

    /// The original that some selector has yet to be tried on.
    pub fn undecided(&self, verdicts: &Verdicts) -> Option<&'a Message> {
        let is_open = |it: &&Offer| verdicts.on(it.original.sequence, it.entry.id).is_none();
        self.selective().find(is_open).map(|offer| offer.original)
    }

    pub fn keep_selected(&mut self, verdicts: &Verdicts) {
        self.offers.retain(|it| verdicts.on(it.original.sequence, it.entry.id) != Some(false));
    }

    pub fn advance(self, task: &mut Task) {
        match task {
            Task::Publish(publishing) => publishing.after = self.last_subscription,
            Task::Recall(recall) => recall.after = self.last_topic,
        }
    }
}

/// What a slice has added to each queue, which the state does not show yet.
type Added = BTreeMap<Slot, u64>;

impl<'a> Turn<'a> {
    pub(super) fn next_slice(&self, connection: Slot, fanout: &Fanout) -> Slice<'a> {
        match &fanout.task {
            Task::Publish(publishing) => self.subscribers(connection, publishing),
            Task::Recall(recall) => self.retained(recall),
        }
    }

    fn subscribers(&self, connection: Slot, publishing: &Publishing) -> Slice<'a> {
        let (topics, options) = (&self.state.topics, publishing.put.options);
        let original = self.state.message(topics.sharing.originals[&publishing.original]);
        let topic = topics.sharing.topic(original.sequence).expect("the fan-out refers to it");
        let guarded_bytes = self.state.lineage(topic).guarded_bytes();
        let is_own =
            |id| topics.subscriptions.holders.get(&id).is_some_and(|it| it.0 == connection);
        let flags =
            if options.has(PutOptions::SUPPRESS_REPLYTO) { Copied::WITHOUT_REPLY_TO } else { 0 };
        let (mut slice, mut selector_bytes, mut steps) =
            (Slice { flags, ..Slice::default() }, 0, 0);
        // One place in the slice is kept for the copy that retains it.
        let candidates = topics.subscriptions.tree.candidates(topic, publishing.after, SLICE);
        for (count, id) in (1..).zip(candidates).take_while(|(_, id)| *id < original.sequence.0) {
            if count == SLICE || selector_bytes > SELECTOR_BYTES || steps > MATCHING_STEPS {
                return slice;
            }
            slice.last_subscription = id;
            let entry = &topics.subscriptions.entries[&id];
            steps += entry.settings.pattern.cost(topic);
            if entry.takes(topic, guarded_bytes)
                && !(options.has(PutOptions::NOT_OWN_SUBS) && is_own(id))
            {
                selector_bytes += entry.subscription.attributes.text("SELECTOR").len();
                slice.offers.push(Offer { original, entry });
            }
        }
        Slice { is_last: true, ..slice }
    }

    fn retained(&self, recall: &Recall) -> Slice<'a> {
        let (state, sharing) = (self.state, &self.state.topics.sharing);
        let mut slice = Slice { flags: Copied::WAS_RETAINED, ..Slice::default() };
        let Some(entry) = state.topics.subscriptions.entries.get(&recall.subscription) else {
            return Slice { is_last: true, ..slice };
        };
        let pattern = &entry.settings.pattern;
        let mut from = match &recall.after {
            Some(after) => Excluded((after.clone(), Sequence(u64::MAX))),
            None => Included((pattern.stem().into(), Sequence(0))),
        };
        let mut steps = 0;
        for _ in 0..SLICE {
            if steps > MATCHING_STEPS {
                break;
            }
            let next = sharing.retained.range((from, Unbounded)).next().map(|((it, _), _)| it);
            let Some(topic) = next.filter(|topic| match pattern.has_wildcard() {
                true => topic.starts_with(pattern.stem()),
                false => ***topic == *pattern.stem(),
            }) else {
                return Slice { is_last: true, ..slice };
            };
            (from, slice.last_topic) =
                (Excluded((topic.clone(), Sequence(u64::MAX))), Some(topic.clone()));
            steps += pattern.cost(topic);
            let newest = sharing.retained_on(topic).next_back();
            let original = newest.map(|(_, slot)| state.holder(state.message(slot)));
            // A new subscription gets a later one as any subscriber does.
            if let Some(original) = original
                && (recall.subscribed.is_none() || original.sequence.0 <= recall.since)
                && original.expires_us > self.now.steady_us
                && !state.is_lost(original)
                && entry.takes(topic, state.lineage(topic).guarded_bytes())
            {
                slice.offers.push(Offer { original, entry });
                if entry.settings.has_selector {
                    break;
                }
            }
        }
        slice
    }

    /// The slice's copies, all held. If it fails, it has recorded nothing about them.
    pub(super) fn make_copies(
        &mut self,
        caller: Caller,
        fanout: &mut Fanout,
        slice: &Slice,
    ) -> Result<Vec<Message>, Refusal> {
        let state = self.state;
        let retained = match &fanout.task {
            Task::Publish(it) if slice.is_last && it.put.options.has(PutOptions::RETAIN) => {
                Some(state.message(state.topics.sharing.originals[&it.original]))
            }
            _ => None,
        };
        let count =
            u64::from(fanout.copies) + slice.offers.len() as u64 + u64::from(retained.is_some());
        if fanout.is_in_unit() {
            let held = state.connections.slab[caller.slot].unit.messages.len() as u64;
            ensure(held + count <= state.limits.unit_messages, Reason::SYNCPOINT_LIMIT_REACHED)?;
        }
        if slice.offers.iter().map(|it| it.original).chain(retained).any(|it| it.persistent) {
            self.find_room(count * COPY_DISK_BYTES)?;
        }
        let (mut copies, mut added, mut reached) = (Vec::new(), Added::new(), Vec::new());
        for offer in &slice.offers {
            let Offer { original, entry } = *offer;
            let flags = slice.flags | entry.settings.flags;
            let mut copy =
                self.copy_of(caller, fanout, original, (entry.subscription.stamp, flags));
            match self.address_copy(&mut copy, offer, &mut added) {
                Ok(()) => {
                    copies.push(copy);
                    reached.push(entry);
                }
                Err(cause) => self.weigh_failure(fanout, entry, cause)?,
            }
        }
        if let Some(original) = retained {
            let mut copy = self.copy_of(caller, fanout, original, (0, Copied::RETAINS));
            let queue = state.queues.named(system_name(RETAINED_QUEUE));
            let route = Route::local(queue.ok_or(Reason::PUT_NOT_RETAINED)?.0);
            self.send_down(&mut copy, &route, &mut added).map_err(|_| Reason::PUT_NOT_RETAINED)?;
            copies.push(copy);
        }
        for run in reached.chunk_by(|one, other| one.id == other.id) {
            let messages = run[0].subscription.activity.messages + run.len() as u64;
            let activity = Activity { messages, last_unix_ms: self.now.unix_ms };
            self.record_topics(TopicsChange::Activity(run[0].id, activity));
        }
        fanout.copies += u32::try_from(reached.len()).expect("a slice is short");
        Ok(copies)
    }

    fn copy_of(
        &mut self,
        caller: Caller,
        fanout: &mut Fanout,
        original: &Message,
        (stamp, flags): (u64, u64),
    ) -> Message {
        let set_aside = match &mut fanout.task {
            Task::Recall(recall) => recall.sequences.next(),
            Task::Publish(_) => None,
        };
        let number = set_aside.unwrap_or_else(|| self.next_number());
        let copy = Some(Copied { original: original.sequence, stamp, flags });
        Message {
            sequence: Sequence(number),
            msg_id: self.unique_id(number),
            place: Place::default(),
            status: Status::CopiedBy(caller.slot),
            extras: Some(Arc::new(Extras { copy, ..Extras::default() })),
            ..*original
        }
    }

    /// To the subscription's destination, or failing that to the dead-letter queue.
    fn address_copy(
        &mut self,
        copy: &mut Message,
        offer: &Offer,
        added: &mut Added,
    ) -> Result<(), Reason> {
        let (state, settings) = (self.state, &offer.entry.settings);
        if !settings.correl_id.is_none() {
            copy.correl_id = settings.correl_id;
        }
        copy.has_compatible_properties |= settings.shows_header;
        let (queue, manager) = (
            settings.destination.ok_or(Reason::INVALID_DESTINATION)?,
            settings.destination_manager,
        );
        let route = self.resolve(Asker::QueueManager, queue, manager).map_err(Refusal::reason);
        let sent = route.and_then(|route| {
            copy.priority = match settings.priority {
                Terms::PRIORITY_AS_Q_DEF => {
                    state.queues.slab[route.named].settings.default_priority
                }
                stated => u8::try_from(stated).map_or(copy.priority, |it| it.min(MAX_PRIORITY)),
            };
            self.send_down(copy, &route, added)
        });
        let Err(cause) = sent else { return Ok(()) };
        let topic = state.topics.sharing.topic(offer.original.sequence).ok_or(cause)?;
        ensure(state.lineage(topic).word("USEDLQ") != "NO", cause)?;
        let manager = manager.or(state.manager.as_ref().map(|it| it.name));
        let manager = manager.map_or(Text::BLANK, |name| name.field());
        self.dead_letter(copy, cause, queue.field(), manager).map_err(|_| cause)?;
        self.take_place(copy.queue, added).map_err(|_| cause)
    }

    fn send_down(
        &self,
        copy: &mut Message,
        route: &Route,
        added: &mut Added,
    ) -> Result<(), Reason> {
        // A temporary queue takes a persistent copy, which lasts as long as the queue does.
        self.check_puttable(route, copy.body_bytes - DESCRIPTOR_BYTES, false)?;
        self.take_place(route.queue, added)?;
        self.address(copy, route);
        Ok(())
    }

    fn take_place(&self, slot: Slot, added: &mut Added) -> Result<(), Reason> {
        let (queue, added) = (&self.state.queues.slab[slot], added.entry(slot).or_default());
        ensure(queue.contents.depth + *added < queue.settings.max_depth, Reason::Q_FULL)?;
        *added += 1;
        Ok(())
    }

    /// Fails the call if it may not leave this subscriber out.
    fn weigh_failure(
        &mut self,
        fanout: &Fanout,
        entry: &Entry,
        cause: Reason,
    ) -> Result<(), Reason> {
        let reason = match &fanout.task {
            Task::Recall(_) => Reason::RETAINED_NOT_DELIVERED,
            Task::Publish(Publishing { vital, .. }) => match vital {
                Vital::None => return Ok(()),
                Vital::Durable if !entry.subscription.is_durable => return Ok(()),
                _ => Reason::PUBLICATION_FAILURE,
            },
        };
        let (name, queue) = (&entry.subscription.name, entry.subscription.attributes.text("DEST"));
        self.decision.warnings.push(format!(
            "{reason}: {queue}, the destination of subscription {name:?}, refused with {cause}"
        ));
        Err(reason)
    }
}

impl Entry {
    /// WILDCARD(BLOCK) keeps out the subscriptions whose wildcards start within `guarded_bytes`.
    pub(super) fn takes(&self, topic: &str, guarded_bytes: usize) -> bool {
        let pattern = &self.settings.pattern;
        pattern.stem().len() >= guarded_bytes && pattern.matches(topic)
    }
}
