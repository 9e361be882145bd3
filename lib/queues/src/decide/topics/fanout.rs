//! The stages of a call that makes copies.
//!
//! Its copies are held until all are made, so a failure can take them back. They are stored as they
//! are made, but count only once the publication's topic is stored, which comes last. So a long
//! fan-out is atomic on the disk without keeping a batch open.

use mqi::{PutOptions, Reason};
use protocol::controller::{Again, FromController, Operation, Reply};
use protocol::ids::{LinkId, ProcessId, Sequence, SyncId};
use protocol::stored::Key;
use protocol::topics::Label;

use super::copies::Slice;
use super::publish::with_matches;
use crate::decide::Turn;
use crate::decide::calls::{Caller, Refusal};
use crate::slab::Slot;
use crate::state::Change;
use crate::state::connection::{AfterSync, CallState};
use crate::state::message::{Message, Status};
use crate::state::outbox::Moves;
use crate::state::tombstone::Outcome;
use crate::state::topics::TopicsChange;
use crate::state::topics::fanout::{Fanout, Stage, Task};
use crate::{SLICE, State, stored_topics};

/// Whether each of these subscriptions' selectors takes an original.
#[derive(Default)]
pub(super) struct Verdicts(Sequence, Vec<(u64, bool)>);

impl Verdicts {
    pub fn on(&self, original: Sequence, subscription: u64) -> Option<bool> {
        let verdict = self.1.iter().find(|(id, _)| *id == subscription);
        verdict.filter(|_| self.0 == original).map(|(_, is_selected)| *is_selected)
    }
}

impl State {
    pub(super) fn unblocked_fanout(&self) -> Option<Slot> {
        let fanouts = &self.topics.fanouts;
        fanouts.waiting.iter().copied().find(|&slot| {
            match (fanouts.entries[&slot].stage, &fanouts.entries[&slot].task) {
                (Stage::Following, Task::Recall(recall)) => {
                    fanouts.retaining.first().is_none_or(|oldest| oldest.0 > recall.since)
                }
                (Stage::Reserving, _) => self.outbox.reservations == 0,
                (Stage::Loading(original), _) => !self.topics.sharing.loading.contains(&original),
                _ => self.gives_up_sifting(slot),
            }
        })
    }

    /// No agent is going to answer.
    fn gives_up_sifting(&self, slot: Slot) -> bool {
        let is_stopping = self.ending() > Some(protocol::operator::EndMode::Controlled);
        self.connection(slot).abandoned || is_stopping
    }

    pub(in crate::decide) fn is_fanning_out(&self, slot: Slot) -> bool {
        self.topics.fanouts.entries.contains_key(&slot)
    }
}

impl Turn<'_> {
    pub(super) fn begin_fanout(&mut self, caller: Caller, fanout: Fanout) {
        self.set_call(caller, CallState::FanningOut);
        self.save_fanout(caller, fanout);
    }

    /// The call has come again, perhaps from an agent that has not heard the question.
    pub(in crate::decide) fn repeat_fanout(&mut self, slot: Slot) {
        if matches!(self.state.topics.fanouts.entries[&slot].stage, Stage::Sifting(_)) {
            self.fan_out(slot, &Verdicts::default());
        }
    }

    pub(in crate::decide) fn sifted(
        &mut self,
        (agent, link, sync): (ProcessId, LinkId, SyncId),
        (question, original): (u32, Sequence),
        verdicts: Vec<(u64, bool)>,
    ) {
        let state = self.state;
        if let Some(slot) = self.linked(agent, link)
            && state.connection(slot).sync == sync
            && let Some(fanout) = state.topics.fanouts.entries.get(&slot)
            && matches!(fanout.stage, Stage::Sifting(_))
        {
            // The second answer to a question that was repeated must not cause another question.
            if fanout.questions == question {
                self.fan_out(slot, &Verdicts(original, verdicts));
            }
        }
    }

    pub(in crate::decide) fn fanout_synced(&mut self, slot: Slot) {
        self.fan_out(slot, &Verdicts::default());
    }

    pub(super) fn fan_out(&mut self, slot: Slot, verdicts: &Verdicts) {
        let caller = self.last_caller(slot);
        let mut fanout = Fanout::clone(&self.state.topics.fanouts.entries[&slot]);
        let next = match fanout.stage {
            Stage::Syncing | Stage::Releasing => self.release_copies(caller, &mut fanout),
            Stage::Undoing(reason) => self.undo_copies(caller, &mut fanout, reason),
            _ => (self.match_slice(caller, &mut fanout, verdicts)).unwrap_or_else(|refusal| {
                Some(match refusal {
                    Refusal::Fail(reason) => Stage::Undoing(Some(reason)),
                    Refusal::Again(_) => Stage::Reserving,
                })
            }),
        };
        match next {
            Some(stage) => self.save_fanout(caller, Fanout { stage, ..fanout }),
            None => self.record_topics(TopicsChange::Fanout(slot, None)),
        }
    }

    fn save_fanout(&mut self, caller: Caller, fanout: Fanout) {
        self.record_topics(TopicsChange::Fanout(caller.slot, Some(Box::new(fanout))));
    }

    /// Each of these returns the next stage, or None once the call is answered.
    fn match_slice(
        &mut self,
        caller: Caller,
        fanout: &mut Fanout,
        verdicts: &Verdicts,
    ) -> Result<Option<Stage>, Refusal> {
        let mut slice = self.next_slice(caller.slot, fanout);
        if let Some(undecided) = slice.undecided(verdicts) {
            return self.sift(caller, fanout, &slice, undecided).map(Some);
        }
        slice.keep_selected(verdicts);
        let copies = self.make_copies(caller, fanout, &slice)?;
        let is_in_unit = fanout.is_in_unit();
        fanout.needs_sync |= !is_in_unit && copies.iter().any(|copy| copy.persistent);
        let has_held = self.state.topics.fanouts.held_by(caller.slot).next().is_some();
        let is_done = slice.is_last && !has_held && !fanout.needs_sync;
        let has_any = has_held || !copies.is_empty();
        for (slot, mut copy) in self.state.messages.slab.free_slots().zip(copies) {
            if copy.persistent && !is_in_unit {
                self.unhurried.push(self.store(&copy));
            }
            if is_done {
                copy.status = self.released_status(caller, fanout, &copy);
            }
            self.record(Change::Message(slot, Some(copy)));
        }
        if !slice.is_last {
            fanout.is_long = true;
            slice.advance(&mut fanout.task);
            return Ok(Some(Stage::Matching));
        }
        let writes = if has_any { self.closing_writes(caller, fanout) } else { Vec::new() };
        if fanout.needs_sync {
            let (job, then) = (self.write(writes, None), AfterSync::Fanout);
            self.set_call(caller, CallState::Syncing { job, then, answer: Reply::Done.into() });
            return Ok(Some(Stage::Syncing));
        }
        self.unhurried.extend(writes);
        if is_done {
            self.answer_fanout(caller, fanout, None);
        }
        Ok((!is_done).then_some(Stage::Releasing))
    }

    fn closing_writes(&self, caller: Caller, fanout: &Fanout) -> Vec<Operation> {
        let (sharing, Task::Publish(it)) = (&self.state.topics.sharing, &fanout.task) else {
            return Vec::new();
        };
        if !self.state.message(sharing.originals[&it.original]).persistent {
            return Vec::new();
        }
        let (id, receipt) = (it.original.0, with_matches(&it.put, it.receipt, fanout.copies));
        let topic = Operation::Put(Key::shared(id), stored_topics::shared(&sharing.entries[&id]));
        let tells = !it.put.options.has(PutOptions::SYNCPOINT | PutOptions::ASYNC_RESPONSE);
        let outcome = tells.then(|| self.outcome(caller, &Outcome::Put(receipt)));
        [topic].into_iter().chain(outcome).collect()
    }

    /// Only an agent sees bodies, so the caller's is asked which selectors take this one.
    fn sift(
        &mut self,
        caller: Caller,
        fanout: &mut Fanout,
        slice: &Slice,
        original: &Message,
    ) -> Result<Stage, Refusal> {
        let state = self.state;
        if state.gives_up_sifting(caller.slot) {
            return Err(Reason::Q_MGR_STOPPING.into());
        }
        let Some(body) = state.locate(original) else {
            if !original.persistent {
                return Ok(Stage::Undoing(None));
            } else if fanout.stage == Stage::Loading(original.sequence) {
                return Err(Reason::OBJECT_DAMAGED.into());
            }
            if !state.topics.sharing.loading.contains(&original.sequence) {
                let messages =
                    vec![(state.topics.sharing.originals[&original.sequence], original.sequence)];
                let bodies = vec![(original.sequence, original.body_bytes)];
                self.post_load(bodies, Moves { messages, ..Moves::default() })?;
            }
            return Ok(Stage::Loading(original.sequence));
        };
        fanout.questions += 1;
        let (connection, question) = (state.connection(caller.slot), fanout.questions);
        if let Some((agent, topic)) =
            connection.agent.zip(state.topics.sharing.topic(original.sequence))
        {
            let label = Label { topic: topic.clone(), stamp: None, flags: slice.flags };
            let selectors = slice.selective().map(|offer| {
                (offer.entry.id, offer.entry.subscription.attributes.text("SELECTOR").to_owned())
            });
            let (link, sync, selectors) = (connection.link, caller.sync, selectors.collect());
            let slot = state.topics.sharing.originals[&original.sequence];
            let message = self.as_stored(slot, body, Some(label));
            self.say(agent, FromController::Sift { link, sync, question, selectors, message });
        }
        Ok(Stage::Sifting(original.place.lease))
    }

    fn released_status(&mut self, caller: Caller, fanout: &Fanout, copy: &Message) -> Status {
        if fanout.is_in_unit() { Status::PutBy(caller.slot) } else { self.arrive(copy) }
    }

    fn release_copies(&mut self, caller: Caller, fanout: &mut Fanout) -> Option<Stage> {
        let state = self.state;
        let mut held = state.topics.fanouts.held_by(caller.slot);
        for slot in held.by_ref().take(SLICE) {
            let status = self.released_status(caller, fanout, state.message(slot));
            self.set_status(slot, status);
        }
        if held.next().is_some() {
            fanout.is_long = true;
            self.set_call(caller, CallState::FanningOut);
            return Some(Stage::Releasing);
        }
        self.answer_fanout(caller, fanout, None);
        None
    }

    fn undo_copies(
        &mut self,
        caller: Caller,
        fanout: &mut Fanout,
        reason: Option<Reason>,
    ) -> Option<Stage> {
        let mut held = self.state.topics.fanouts.held_by(caller.slot);
        held.by_ref().take(SLICE).for_each(|slot| self.discard(slot));
        if held.next().is_some() {
            return Some(Stage::Undoing(reason));
        }
        if let Task::Recall(recall) = &fanout.task
            && let Some(mut subscribed) = recall.subscribed.clone()
        {
            // The subscription stands, so it has to be durable before it is told of.
            subscribed.terms.warning = Reason::RETAINED_NOT_DELIVERED;
            let (job, answer) =
                (self.write(Vec::new(), None), Reply::Subscribed(subscribed).into());
            let then = AfterSync::Move { removed: None, published: [None; 2] };
            self.set_call(caller, CallState::Syncing { job, then, answer });
        } else if reason.is_some() {
            self.answer_fanout(caller, fanout, reason);
        } else {
            // The cache has lost the body, so the call becomes new and the agent writes it again.
            let before = Caller { sync: SyncId(caller.sync.0 - 1), ..caller };
            self.set_call(before, CallState::Acknowledged);
            self.conclude(caller, Err(Again::Soon.into()));
        }
        None
    }

    fn answer_fanout(&mut self, caller: Caller, fanout: &Fanout, failure: Option<Reason>) {
        let reply = match (&fanout.task, failure) {
            (Task::Publish(it), _) => {
                let receipt = with_matches(&it.put, it.receipt, fanout.copies);
                return self.answer_publisher(caller, &it.put, failure.map_or(Ok(receipt), Err));
            }
            (_, Some(reason)) => Reply::Failed(reason),
            (Task::Recall(recall), None) => match &recall.subscribed {
                Some(subscribed) => Reply::Subscribed(subscribed.clone()),
                None if fanout.copies == 0 => Reply::Failed(Reason::NO_RETAINED_MSG),
                None => Reply::Recalled(fanout.copies),
            },
        };
        self.answer(caller, reply);
    }
}
