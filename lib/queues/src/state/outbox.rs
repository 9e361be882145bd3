//! What the controller has asked of other processes, kept until they have done it.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Included};

use protocol::controller::{Job, Lane, Operation};
use protocol::ids::{ArenaId, JobNumber, LeaseId, ProcessId, Sequence};
use protocol::stored::ENTRY_OVERHEAD_BYTES;
use serde::{Deserialize, Serialize};

use super::{Indexing, State};
use crate::slab::Slot;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub job: Job,
    /// The lease that the job reads, fills or releases.
    pub lease: Option<LeaseId>,
    pub moves: Moves,
    /// An asynchronous put: its connection, and the messages that its sync makes visible.
    pub publishes: Option<(Slot, [Option<Slot>; 2])>,
}

/// The bodies that a job brings into its lease.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Moves {
    pub messages: Vec<(Slot, Sequence)>,
    /// The leases that they are copied from.
    pub sources: Vec<LeaseId>,
    /// The queue for which they are read from the disk.
    pub loading: Option<Slot>,
}

impl From<Job> for Entry {
    fn from(job: Job) -> Self {
        Self { job, lease: None, moves: Moves::default(), publishes: None }
    }
}

#[derive(Default)]
pub struct Outbox {
    pub entries: BTreeMap<(Lane, JobNumber), Entry>,
    /// The room on the disk that the writes here will take.
    pub write_bytes: u64,
    pub reservations: u64,
}

impl Outbox {
    pub fn has_write(&self, job: JobNumber) -> bool {
        job != JobNumber::default() && self.entries.contains_key(&(Lane::Writes, job))
    }

    pub fn lane(&self, lane: Lane) -> impl Iterator<Item = (JobNumber, &Entry)> {
        self.lane_after(lane, JobNumber(0))
    }

    fn lane_after(
        &self,
        lane: Lane,
        after: JobNumber,
    ) -> impl Iterator<Item = (JobNumber, &Entry)> {
        let range = (Excluded((lane, after)), Included((lane, JobNumber(u64::MAX))));
        self.entries.range(range).map(|((_, number), entry)| (*number, entry))
    }
}

impl State {
    /// Each lane, and the process that serves it now.
    pub fn lanes(&self) -> impl Iterator<Item = (Lane, ProcessId)> {
        let arenas = self.space.arenas.iter().filter(|(_, entry)| !entry.arena.ended).flat_map(
            |(&id, entry)| {
                let writes = (id == ArenaId::JOURNAL).then_some(Lane::Writes);
                writes.into_iter().chain([lane_of(id)]).map(|lane| (lane, entry.arena.server))
            },
        );
        let managers = self.signals.managers.iter();
        let table = self.progress.config_manager.map(|server| (Lane::ClientTable, server));
        arenas
            .chain(table)
            .chain(managers.map(|(&instance, manager)| (Lane::Signals(instance), manager.server)))
    }

    /// The jobs of a lane that are still to be done, in order, after the one given.
    pub fn jobs(&self, lane: Lane, after: JobNumber) -> impl Iterator<Item = (JobNumber, &Job)> {
        let after = if lane == Lane::Writes { after.max(self.synced) } else { after };
        self.outbox.lane_after(lane, after).map(|(number, entry)| (number, &entry.job))
    }

    pub(super) fn set_job(&mut self, key: (Lane, JobNumber), entry: Option<Entry>) {
        if let Some(old) = self.outbox.entries.remove(&key) {
            self.index_job(&old, Indexing::Remove);
        }
        if let Some(entry) = entry {
            self.index_job(&entry, Indexing::Add);
            if let Some((slot, _)) = entry.publishes
                && let Some(connection) = self.connections.slab.get_mut(slot)
            {
                connection.last_async_write = key.1;
            }
            self.outbox.entries.insert(key, entry);
        }
    }

    fn index_job(&mut self, entry: &Entry, indexing: Indexing) {
        for &lease in entry.lease.iter().chain(&entry.moves.sources) {
            self.space.index_pin(lease, indexing);
        }
        if let Some(queue) = entry.moves.loading {
            indexing.count(&mut self.queues.slab[queue].contents.loads, 1_u64);
        }
        match &entry.job {
            Job::Write { operations, .. } => {
                let bytes: u64 = operations.iter().map(disk_bytes).sum();
                indexing.count(&mut self.outbox.write_bytes, bytes);
            }
            Job::Load { bodies, .. } => {
                let loading = &mut self.topics.sharing.loading;
                bodies.iter().for_each(|&(sequence, _)| indexing.member(loading, sequence));
            }
            Job::Reserve { .. } => indexing.count(&mut self.outbox.reservations, 1_u64),
            _ => {}
        }
    }
}

/// The lane of the jobs on an arena's memory.
pub fn lane_of(arena: ArenaId) -> Lane {
    if arena == ArenaId::JOURNAL { Lane::Reads } else { Lane::Cache(arena) }
}

fn disk_bytes(operation: &Operation) -> u64 {
    match operation {
        Operation::Put(_, value) => ENTRY_OVERHEAD_BYTES + value.len() as u64,
        Operation::PutBody(_, extent) => ENTRY_OVERHEAD_BYTES + u64::from(extent.bytes),
        Operation::Delete(_) => 0,
    }
}
