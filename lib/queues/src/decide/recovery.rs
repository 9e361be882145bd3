//! Starting an incarnation from what the journal holds.

use mqi::{QueueManagerName, QueueName};

use protocol::controller::{Job, Lane, Operation};
use protocol::ids::{ArenaId, JobNumber, ProcessId, Sequence};
use protocol::link::OUTCOME_KEPT;
use protocol::stored::{Key, Kind, Slice};

use super::Turn;
use crate::State;
use crate::slab::Slot;
use crate::state::manager::{Manager, Progress};
use crate::state::message::Status;
use crate::state::queue::Definition;
use crate::state::space::Arena;
use crate::state::tombstone::Tombstone;
use crate::state::{Change, Phase};
use crate::stored::{self, Read, Restored};

/// The counter's stored limit is raised by this much, whenever less than half of it is left.
const COUNTER_STEP: u64 = 1 << 36;

impl Turn<'_> {
    pub(super) fn journal_up(&mut self, server: ProcessId, bytes: u64) {
        let arena =
            Arena { server, since_us: self.now.steady_us, bytes, limit_bytes: bytes, ended: false };
        self.record(Change::Arena(ArenaId::JOURNAL, Some(arena)));
    }

    pub(super) fn begin_restoring(&mut self) {
        self.post(Lane::Reads, Job::Restore { after: None }.into());
        self.enter(Phase::Restoring);
    }

    /// The entries are all of one kind, so none refers to another of them.
    pub(super) fn restore(&mut self, entries: &Slice, last: bool) {
        let state = self.state;
        let mut free = (state.queues.slab.free_slots(), state.messages.slab.free_slots());
        for (key, value) in entries.iter() {
            if let Err(cause) = self.restore_entry(key, value, (&mut free.0, &mut free.1)) {
                let Key { kind, id } = key;
                return self.enter(Phase::Failed(format!(
                    "cannot read the journal's entry {kind:?} {id:x}: {cause}"
                )));
            }
        }
        if !last {
            self.post(
                Lane::Reads,
                Job::Restore { after: entries.iter().last().map(|(key, _)| key) }.into(),
            );
        } else if state.manager.is_none() || state.progress.counter_limit == 0 {
            self.enter(Phase::Failed("the journal holds no queue manager".to_owned()));
        } else {
            let job = self.write(Vec::new(), None);
            self.enter(Phase::Securing(job));
        }
    }

    fn restore_entry(
        &mut self,
        key: Key,
        value: &[u8],
        (free_queues, free_messages): (
            &mut impl Iterator<Item = Slot>,
            &mut impl Iterator<Item = Slot>,
        ),
    ) -> Read<()> {
        let number = || u64::try_from(key.id).map_err(|error| error.to_string());
        let next = |free: &mut dyn Iterator<Item = Slot>| free.next().ok_or("no slot is free");
        match key.kind {
            Kind::Counter => {
                self.counter = self.counter.max(stored::read_counter(value)?);
                self.raise_counter_limit();
            }
            Kind::Manager => {
                let (name, attributes) = stored::read_object(value)?;
                let name =
                    QueueManagerName::from_field(&name).map_err(|error| error.to_string())?;
                self.record(Change::Manager(Manager { name, attributes }));
            }
            Kind::Queue => {
                let (name, attributes) = stored::read_object(value)?;
                let name = QueueName::from_field(&name).map_err(|error| error.to_string())?;
                let definition = Definition { id: number()?, name, attributes, deleted: false };
                let slot = next(free_queues)?;
                self.record(Change::Queue(slot, Some(definition)));
                self.start_statistics(slot, Default::default(), 0);
            }
            Kind::Object => {
                let object = Box::new(stored::read_named_object(value)?);
                self.record(Change::Object(number()?, Some(object)));
            }
            Kind::Shared | Kind::Subscription => self.restore_topics(key.kind, number()?, value)?,
            Kind::Ledger => self.restore_ledger(number()?, value)?,
            Kind::Fact => self.restore_fact(number()?, value)?,
            Kind::Outcome => {
                let outcome = Some(stored::read_outcome(value)?);
                let tombstone = Tombstone {
                    expires_us: self.now.after(OUTCOME_KEPT),
                    outcome,
                    awaited_write: None,
                    may_be_asked: true,
                    proof: None,
                };
                self.record(Change::Tombstone(zerocopy::transmute!(key.id), Some(tombstone)));
            }
            Kind::Message => {
                let message = stored::read_message(value)?;
                self.requeue(next(free_messages)?, Sequence(number()?), &message);
            }
            // The journal lists only the bodies that have no message: those of units of work
            // that never committed, and those kept for a get.
            Kind::Body => {
                if !self.state.tombstones.kept_bodies.contains(&Sequence(number()?)) {
                    self.unhurried.push(Operation::Delete(key));
                }
            }
        }
        Ok(())
    }

    /// Undoes a get whose reply was lost with the last incarnation.
    pub(super) fn put_back(&mut self, sequence: Sequence, value: &[u8]) -> JobNumber {
        if let Ok(message) = stored::read_message(value) {
            self.unhurried.push(Operation::Put(Key::message(sequence), value.to_vec()));
            self.requeue(self.state.messages.slab.free_slot(), sequence, &message);
        }
        self.write(Vec::new(), None)
    }

    fn requeue(&mut self, slot: Slot, sequence: Sequence, stored: &Restored) {
        if self.restores_apart(slot, sequence, stored) {
            return;
        }
        match self.state.queues.by_id.get(&stored.queue_id()) {
            Some(&queue) => {
                let mut message = stored.message(sequence, queue, self.now);
                let is_in_doubt = self.state.channels.listed.contains(&sequence);
                message.status = if is_in_doubt { Status::InDoubt } else { self.arrive(&message) };
                self.record(Change::Message(slot, Some(message)));
            }
            // Its queue was cleared or deleted.
            None => self.forget_stored(sequence),
        }
    }

    pub(super) fn raise_counter_limit(&mut self) {
        let counter_limit = self.counter + COUNTER_STEP;
        self.write(vec![Operation::Put(Key::COUNTER, stored::counter(counter_limit))], None);
        self.record(Change::Progress(Progress { counter_limit, ..self.state.progress.clone() }));
    }

    pub(super) fn enter(&mut self, phase: Phase) {
        let phase_unix_ms = self.now.unix_ms;
        self.record(Change::Progress(Progress {
            phase,
            phase_unix_ms,
            ..self.state.progress.clone()
        }));
    }
}

impl State {
    pub(super) fn is_counter_low(&self) -> bool {
        self.counter + COUNTER_STEP / 2 > self.progress.counter_limit
    }
}
