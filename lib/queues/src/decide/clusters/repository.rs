//! What the repository manager asks of the controller.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Included, Unbounded};

use cluster::wire::{self, List, Request};
use cluster::{COMMAND_QUEUE, Detail, Fact, Key, Kind, Member, Standing};
use mqi::Reason;
use mqsc::{Attributes, Namespace};
use protocol::controller::{Demand, Operation, Reply, Worker};
use protocol::stored;

use crate::decide::Turn;
use crate::decide::calls::{Caller, Handled, ensure};
use crate::slab::Slot;
use crate::state::cluster::ClusterChange;
use crate::stored::Read;
use crate::{SLICE, State};

impl Turn<'_> {
    pub(in crate::decide) fn repository_call(&mut self, caller: Caller, bytes: &[u8]) -> Handled {
        let state = self.state;
        ensure(state.connection(caller.slot).application.is_worker, Reason::NOT_AUTHORIZED)?;
        let (request, facts) = Request::read(bytes).ok_or(Reason::UNEXPECTED_ERROR)?;
        let after = facts.first().map(|fact| fact.key);
        let reply = match request {
            Request::Poll => self.poll(),
            Request::Survey => page(state.survey(after.ok_or(Reason::UNEXPECTED_ERROR)?)),
            Request::Load => {
                let facts = state.clusters.knowledge.from(after.map_or(Unbounded, Excluded));
                page(facts.map(|fact| (fact.key, Some(fact.clone()))))
            }
            Request::Store => {
                ensure(facts.len() <= SLICE, Reason::UNEXPECTED_ERROR)?;
                self.find_room(
                    2 * bytes.len() as u64 + SLICE as u64 * stored::ENTRY_OVERHEAD_BYTES,
                )?;
                // Nobody waits: whatever comes of these facts reaches the journal after them.
                let operations = self.save_facts(facts);
                self.write(operations, None);
                List::default()
            }
        };
        self.answer(caller, Reply::Repository(reply.into_bytes()));
        Ok(())
    }

    fn poll(&mut self) -> List {
        let (clusters, mut list) = (&self.state.clusters, List::default());
        for &name in clusters.questions.iter().take(SLICE) {
            list.push(&Fact::unstamped(Key::first(Kind::Interest, name), Detail::Asked));
            self.record_cluster(ClusterChange::Question(name, false));
        }
        if clusters.is_survey_due {
            list.push(&Fact::unstamped(Key::first_of(Kind::Interest), Detail::Nothing));
            self.record_cluster(ClusterChange::SurveyDue(false));
        }
        list
    }

    /// Records facts, and returns what makes them durable.
    pub(super) fn save_facts(&mut self, facts: Vec<Fact>) -> Vec<Operation> {
        let clusters = &self.state.clusters;
        let latest: BTreeMap<_, _> = facts.into_iter().map(|fact| (fact.key, fact)).collect();
        let mut operations = Vec::new();
        let is_question =
            |it: &&Fact| (it.key.kind, &it.detail) == (Kind::Interest, &Detail::Asked);
        if let Some(question) = latest.values().find(is_question) {
            self.hurry_answer(question.key);
        }
        for (key, fact) in latest {
            let id = clusters.ids.get(&key).copied().unwrap_or_else(|| self.next_number());
            operations.push(match fact.detail {
                Detail::Nothing => Operation::Delete(stored::Key::fact(id)),
                _ => Operation::Put(stored::Key::fact(id), List::of(&fact)),
            });
            let old = clusters.knowledge.get(&key).and_then(Fact::as_present);
            if let Some(member) = fact.as_present().filter(|&new| Some(new) != old) {
                member.receivers.iter().for_each(|(channel, _)| self.wake_sender(*channel));
            }
            self.record_cluster(ClusterChange::Fact(id, Box::new(fact)));
        }
        operations
    }

    /// An open is waiting, so the question and its answer do not wait for a channel's next retry.
    fn hurry_answer(&mut self, interest: Key) {
        let state = self.state;
        let is_own = Some(interest.member) == state.own_name();
        for fact in state.clusters.knowledge.of_kind(Kind::Member) {
            let is_next = |it: &&Member| match is_own {
                true => it.standing == Standing::Full,
                false => fact.key.member == interest.member,
            };
            let next = fact.as_present().filter(is_next).into_iter();
            next.flat_map(|it| &it.receivers).for_each(|(channel, _)| self.retry_now(*channel));
        }
    }

    pub(in crate::decide) fn restore_fact(&mut self, id: u64, value: &[u8]) -> Read<()> {
        let fact = wire::read_one(value).map_err(|error| error.to_string())?;
        self.record_cluster(ClusterChange::Fact(id, Box::new(fact)));
        Ok(())
    }

    pub(super) fn demand_manager(&mut self) {
        self.decision.demands.push(Demand::Worker(Worker::Repository));
        self.record_cluster(ClusterChange::ManagerDemanded(true));
    }

    pub(super) fn rouse_manager(&mut self, slot: Slot) {
        self.answer(self.last_caller(slot), Reply::Failed(Reason::NO_MSG_AVAILABLE));
    }
}

/// Each entry is a key that was looked at, and the fact to give for it, if any.
fn page(entries: impl Iterator<Item = (Key, Option<Fact>)>) -> List {
    let mut list = List::default();
    for (count, (key, fact)) in (1..).zip(entries) {
        fact.inspect(|fact| list.push(fact));
        if count == SLICE || list.is_full() {
            list.push(&Fact::unstamped(key, Detail::Nothing));
            break;
        }
    }
    list
}

impl State {
    /// The repository manager's connection, if it is waiting while there is something to poll.
    pub(super) fn idle_manager(&self) -> Option<Slot> {
        if !self.clusters.is_survey_due && self.clusters.questions.is_empty() {
            return None;
        }
        let waiters = &self.queues.slab[self.system_queue(COMMAND_QUEUE)?].users.waiters;
        waiters.iter().map(|it| it.connection).find(|&it| self.connection(it).application.is_worker)
    }

    /// The orders, and the definitions that have to do with clusters, whose keys follow `after`.
    fn survey(&self, after: Key) -> impl Iterator<Item = (Key, Option<Fact>)> {
        let start = move |kind: Kind| match after.kind == kind {
            true => Some(Excluded(after.name)),
            false => (after.kind < kind).then_some(Unbounded),
        };
        let definition = |kind, name, shown: Option<Attributes>| {
            let key = Key::first(kind, name);
            (key, shown.map(|it| Fact::unstamped(key, Detail::Object(it))))
        };
        let shared = |it: &Attributes| cluster::is_in_cluster(it).then(|| cluster::advertised(it));
        let objects = move |kind, namespace| {
            start(kind).into_iter().flat_map(move |from| {
                let objects = self.objects.from(namespace, from.as_ref().map(|it| it.as_str()));
                // A default object is a template, and in no cluster itself.
                let real = objects.filter(|(name, it)| *name != it.object_type().default_object());
                real.filter_map(move |(name, object)| {
                    let is_list = kind == Kind::OwnNamelist;
                    let shown = if is_list { Some(object.clone()) } else { shared(object) };
                    Some(definition(kind, name.parse().ok()?, shown))
                })
            })
        };

        let first_order = Key::first_of(Kind::Suspension);
        let from = if after < first_order { Included(first_order) } else { Excluded(after) };
        let orders = (self.clusters.knowledge.from(from))
            .take_while(|fact| fact.key.kind.is_order())
            .map(|fact| (fact.key, Some(fact.clone())));
        let manager =
            (self.manager.iter().filter(move |_| after.kind < Kind::OwnManager)).map(move |it| {
                definition(Kind::OwnManager, it.name.into(), Some(it.attributes.clone()))
            });
        let queues = (start(Kind::OwnQueue).into_iter())
            .flat_map(|from| self.clusters.shared_queues.range((from, Unbounded)))
            .map(move |&name| {
                let queue = self.queues.named(name).map(|(_, it)| &it.definition.attributes);
                definition(Kind::OwnQueue, name, queue.and_then(shared))
            });
        (orders.chain(manager))
            .chain(objects(Kind::OwnNamelist, Namespace::Namelist))
            .chain(objects(Kind::OwnChannel, Namespace::Channel))
            .chain(queues)
    }
}
