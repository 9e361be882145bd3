//! What the controller asks of the journal: writes, room, and bodies back.

use mqi::Reason;
use protocol::controller::{Again, BLOCK_BYTES, Extent, Get, Job, Lane, Operation, Place};
use protocol::ids::{ArenaId, JobNumber, LeaseId, ProcessId, Sequence};
use protocol::stored::{ENTRY_OVERHEAD_BYTES, Key};

use super::Turn;
use super::calls::{Caller, Handled, Refusal};
use crate::SLICE;
use crate::slab::Slot;
use crate::state::Change;
use crate::state::message::{Message, Status};
use crate::state::outbox::{Entry, Moves};
use crate::state::space::Holder;
use crate::state::tombstone::Outcome;
use crate::stored::{self, StoredMessage};

pub(super) const DESCRIPTOR_DISK_BYTES: u64 =
    ENTRY_OVERHEAD_BYTES + size_of::<StoredMessage>() as u64;

impl<'a> Turn<'a> {
    /// A write that a call waits for. `lease` holds the body in it, if there is one.
    pub(super) fn write(
        &mut self,
        operations: Vec<Operation>,
        lease: Option<LeaseId>,
    ) -> JobNumber {
        self.post_write(operations, lease, true, self.may_end_batch())
    }

    /// Sends a body under syncpoint on its way, so that the commit need not wait for it.
    pub(super) fn write_ahead(&mut self, bodies: Vec<Operation>, lease: LeaseId) {
        self.post_write(bodies, Some(lease), false, self.may_end_batch());
    }

    /// The write of an asynchronous put, whose messages become visible once it is synced.
    pub(super) fn write_behind(
        &mut self,
        caller: Caller,
        operations: Vec<Operation>,
        lease: LeaseId,
        messages: [Option<Slot>; 2],
    ) {
        let job = self.write_job(operations, true, self.may_end_batch());
        self.post(
            Lane::Writes,
            Entry { lease: Some(lease), publishes: Some((caller.slot, messages)), ..job.into() },
        );
    }

    pub(super) fn write_part(&mut self, operations: Vec<Operation>) {
        self.post_write(operations, None, false, false);
    }

    pub(super) fn write_last_part(&mut self, operations: Vec<Operation>) -> JobNumber {
        self.post_write(operations, None, true, true)
    }

    pub(super) fn flush_unhurried(&mut self) {
        if !self.unhurried.is_empty() {
            self.post_write(Vec::new(), None, false, self.may_end_batch());
        }
    }

    fn may_end_batch(&self) -> bool {
        self.state.connections.mid_commit.is_none()
    }

    fn post_write(
        &mut self,
        operations: Vec<Operation>,
        lease: Option<LeaseId>,
        urgent: bool,
        boundary: bool,
    ) -> JobNumber {
        let job = self.write_job(operations, urgent, boundary);
        self.post(Lane::Writes, Entry { lease, ..job.into() })
    }

    fn write_job(&mut self, mut operations: Vec<Operation>, urgent: bool, boundary: bool) -> Job {
        operations.splice(..0, self.unhurried.drain(..));
        Job::Write { operations, urgent, boundary }
    }

    pub(super) fn stored(&self, message: &Message) -> Vec<u8> {
        let queue_id = match message.status {
            Status::Original => stored::ORIGINAL,
            _ => self.state.queues.slab[message.queue].definition.id,
        };
        stored::message(message, queue_id, self.now)
    }

    pub(super) fn store(&self, message: &Message) -> Operation {
        Operation::Put(Key::message(message.sequence), self.stored(message))
    }

    pub(super) fn forget_stored(&mut self, sequence: Sequence) {
        self.unhurried.extend([Key::message(sequence), Key::body(sequence)].map(Operation::Delete));
    }

    /// Goes in the batch of a durable request, to tell its caller the result after a power cut.
    pub(super) fn outcome(&self, caller: Caller, outcome: &Outcome) -> Operation {
        let key = Key::outcome(self.state.connection(caller.slot).link.connection);
        Operation::Put(key, stored::outcome(caller.sync, outcome))
    }

    /// Checks that the journal has granted room for a new value, and asks for it if not.
    pub(super) fn find_room(&mut self, value_bytes: u64) -> Handled {
        let state = self.state;
        // Besides those of open units: its own descriptor, its overhead and its outcome.
        let descriptors = state.messages.uncommitted_persistent_puts + 3;
        let bytes = state.outbox.write_bytes + descriptors * DESCRIPTOR_DISK_BYTES + value_bytes;
        if bytes <= state.disk.room_bytes {
            return Ok(());
        }
        if state.disk.full {
            return Err(Reason::RESOURCE_PROBLEM.into());
        }
        if state.outbox.reservations == 0 {
            self.post(Lane::Reads, Job::Reserve { bytes }.into());
        }
        Err(Refusal::Again(Again::Soon))
    }

    /// Has the body in `first` read back, and those that the same get would choose next.
    pub(super) fn load(&mut self, get: &Get, first: Slot) -> Result<(), Reason> {
        let (state, queue) = (self.state, self.state.message(first).queue);
        let (chosen, loading) = (state.message(first), &state.topics.sharing.loading);
        let (mut bytes, body) = (chosen.body_bytes, state.holder(chosen).sequence);
        let mut moves = Moves { loading: Some(queue), ..Moves::default() };
        if loading.contains(&body) {
            // Another subscriber's get has asked for it, and an empty job ends after that one.
            let extent = Extent { arena: ArenaId::JOURNAL, offset: 0, bytes: 0 };
            self.post(
                Lane::Reads,
                Entry { moves, ..Job::Load { extent, bodies: Vec::new() }.into() },
            );
            return Ok(());
        }
        moves.messages.push((first, chosen.sequence));
        let mut bodies = vec![(body, bytes)];
        let wanted = (get.msg_id, get.correl_id);
        for (slot, next) in state.matching(queue, wanted, chosen.rank().next()).take(2 * SLICE) {
            let body = (state.holder(next).sequence, next.body_bytes);
            let is_coming =
                loading.contains(&body.0) || (next.copy().is_some() && bodies.contains(&body));
            if !next.persistent || is_coming || state.locate(next).is_some() {
                continue;
            }
            if u64::from(bytes + next.body_bytes) > BLOCK_BYTES {
                break;
            }
            bytes += next.body_bytes;
            moves.messages.push((slot, next.sequence));
            bodies.push(body);
        }
        self.post_load(bodies, moves)
    }

    /// `moves` names the message that wants each body.
    pub(super) fn post_load(
        &mut self,
        bodies: Vec<(Sequence, u32)>,
        moves: Moves,
    ) -> Result<(), Reason> {
        let bytes = bodies.iter().map(|(_, bytes)| bytes).sum();
        let (lease, extent) = self
            .allocate(ArenaId::JOURNAL, bytes, Holder::Job)
            .ok_or(Reason::STORAGE_NOT_AVAILABLE)?;
        let job = Job::Load { extent, bodies };
        self.post(Lane::Reads, Entry { job, lease: Some(lease), moves, publishes: None });
        Ok(())
    }

    pub(super) fn loaded(&mut self, from: ProcessId, job: JobNumber, unreadable: &[Sequence]) {
        let Some(Entry { job: Job::Load { bodies, .. }, lease: Some(lease), moves, .. }) =
            self.finish_job(from, Lane::Reads, job)
        else {
            return;
        };
        let mut next_offset = 0;
        for (&(slot, sequence), &(body, bytes)) in moves.messages.iter().zip(bodies) {
            let place = Place { lease: *lease, offset: next_offset };
            next_offset += bytes;
            let wanting = self.state.messages.still(slot, sequence);
            if !unreadable.contains(&body) {
                let original = self.state.topics.sharing.originals.get(&body).copied();
                let Some(slot) = original.or(wanting.map(|_| slot)) else { continue };
                let Message { status, backout_count, .. } = *self.state.message(slot);
                self.record(Change::MessageState(slot, status, backout_count, place));
            } else if slot == moves.messages[0].0
                && wanting.is_some_and(|it| it.status.is_visible() || it.status == Status::Locked)
            {
                self.set_status(slot, Status::Unreadable);
            }
        }
        self.set_holder(*lease, Holder::Nobody);
    }

    /// Takes a job from the outbox. A process that no longer serves the lane is not believed,
    /// because its successor may be about to do the same job.
    pub(super) fn finish_job(
        &mut self,
        from: ProcessId,
        lane: Lane,
        job: JobNumber,
    ) -> Option<&'a Entry> {
        self.state.lanes().find(|served| *served == (lane, from))?;
        let entry = self.state.outbox.entries.get(&(lane, job))?;
        self.record(Change::Job(lane, job, None));
        Some(entry)
    }

    pub(super) fn forget_synced_writes(&mut self) {
        let state = self.state;
        let writes = state.outbox.lane(Lane::Writes).take_while(|(job, _)| *job <= state.synced);
        for (job, entry) in writes.take(SLICE) {
            self.record(Change::Job(Lane::Writes, job, None));
            let messages = entry.publishes.into_iter().flat_map(|(_, messages)| messages).flatten();
            messages.for_each(|message| self.publish(message));
        }
    }
}
