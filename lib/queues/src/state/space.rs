//! Arenas, and the leases into which they are cut.

use std::collections::{BTreeMap, BTreeSet};

use protocol::controller::{BLOCK_BYTES, Extent, Place};
use protocol::ids::{ArenaId, LeaseId, ProcessId};
use serde::{Deserialize, Serialize};

use super::Indexing;
use super::free_space::FreeSpace;
use super::message::Message;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Arena {
    /// The process that does its jobs.
    pub server: ProcessId,
    pub bytes: u64,
    pub limit_bytes: u64,
    /// Its last holder has died. It goes once its leases have.
    pub ended: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lease {
    pub extent: Extent,
    pub holder: Holder,
}

/// Who may write into a lease.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Holder {
    Agent { process: ProcessId, request: u32 },
    Job,
    Nobody,
}

pub struct LeaseEntry {
    pub lease: Lease,
    pub live_bytes: u64,
    /// Replies and journal writes that name a body in it.
    pins: u64,
}

/// What a lease that nobody writes into or reads from can be used for.
#[derive(Clone, Copy, PartialEq)]
enum Rest {
    Empty,
    Full,
}

impl LeaseEntry {
    fn rest(&self) -> Option<Rest> {
        let rests = self.lease.holder == Holder::Nobody && self.pins == 0;
        rests.then_some(if self.live_bytes == 0 { Rest::Empty } else { Rest::Full })
    }
}

pub struct ArenaEntry {
    pub arena: Arena,
    pub usage: Usage,
}

#[derive(Default)]
pub struct Usage {
    pub free: FreeSpace,
    pub leases: BTreeSet<LeaseId>,
    pub leased_bytes: u64,
    /// Empty leases by size. Their memory is still there, so they are the quickest to use again.
    pub empty: BTreeSet<(u32, LeaseId)>,
    pub empty_bytes: u64,
    /// Leases with bodies that nobody is using. In the journal's arena they are all on the disk.
    pub resting: BTreeSet<LeaseId>,
    pub resting_bytes: u64,
}

impl Usage {
    fn index_rest(&mut self, id: LeaseId, bytes: u32, rest: Option<Rest>, indexing: Indexing) {
        match rest {
            Some(Rest::Empty) => {
                indexing.member(&mut self.empty, (bytes, id));
                indexing.count(&mut self.empty_bytes, bytes);
            }
            Some(Rest::Full) => {
                indexing.member(&mut self.resting, id);
                indexing.count(&mut self.resting_bytes, bytes);
            }
            None => {}
        }
    }
}

#[derive(Default)]
pub struct Space {
    pub arenas: BTreeMap<ArenaId, ArenaEntry>,
    pub leases: BTreeMap<LeaseId, LeaseEntry>,
    held: BTreeSet<(ProcessId, LeaseId)>,
}

impl Space {
    pub fn is_current(&self, arena: ArenaId) -> bool {
        self.arenas.get(&arena).is_some_and(|entry| !entry.arena.ended)
    }

    /// The generation that an instance is serving.
    pub fn current(&self, instance: u16) -> Option<ArenaId> {
        let newest = ArenaId { instance, generation: u32::MAX };
        let (&id, entry) = self.arenas.range(..=newest).next_back()?;
        (id.instance == instance && !entry.arena.ended).then_some(id)
    }

    /// Where a body lies, if it is still in memory.
    pub fn locate(&self, place: Place, bytes: u32) -> Option<Extent> {
        let Extent { arena, offset, .. } = self.leases.get(&place.lease)?.lease.extent;
        self.is_current(arena).then_some(Extent {
            arena,
            offset: offset + u64::from(place.offset),
            bytes,
        })
    }

    pub fn held_by(&self, agent: ProcessId) -> impl Iterator<Item = (LeaseId, Lease)> {
        let held = self.held.range((agent, LeaseId(0))..=(agent, LeaseId(u64::MAX)));
        held.map(|(_, id)| (*id, self.leases[id].lease))
    }

    pub(super) fn set_arena(&mut self, id: ArenaId, arena: Option<Arena>) {
        let old = self.arenas.remove(&id);
        let Some(arena) = arena else { return };
        let usage = old.map(|old| old.usage).unwrap_or_else(|| {
            let mut usage = Usage::default();
            usage.free.give(BLOCK_BYTES, arena.bytes - BLOCK_BYTES);
            usage
        });
        self.arenas.insert(id, ArenaEntry { arena, usage });
    }

    pub(super) fn set_lease(&mut self, id: LeaseId, lease: Option<Lease>) {
        let old = self.leases.remove(&id);
        if let Some(old) = &old {
            self.index_lease(id, old, Indexing::Remove);
        }
        let Some(lease) = lease else { return };
        let (live_bytes, pins) = old.map(|old| (old.live_bytes, old.pins)).unwrap_or_default();
        let entry = LeaseEntry { lease, live_bytes, pins };
        self.index_lease(id, &entry, Indexing::Add);
        self.leases.insert(id, entry);
    }

    fn index_lease(&mut self, id: LeaseId, entry: &LeaseEntry, indexing: Indexing) {
        let Extent { arena, offset, bytes } = entry.lease.extent;
        let usage = &mut self.arenas.get_mut(&arena).expect("an arena outlives its leases").usage;
        match indexing {
            Indexing::Add => usage.free.take(offset, bytes.into()),
            Indexing::Remove => usage.free.give(offset, bytes.into()),
        }
        indexing.member(&mut usage.leases, id);
        indexing.count(&mut usage.leased_bytes, bytes);
        usage.index_rest(id, bytes, entry.rest(), indexing);
        if let Holder::Agent { process, .. } = entry.lease.holder {
            indexing.member(&mut self.held, (process, id));
        }
    }

    pub(super) fn index_body(&mut self, message: &Message, indexing: Indexing) {
        let count =
            |entry: &mut LeaseEntry| indexing.count(&mut entry.live_bytes, message.body_bytes);
        self.recount(message.place.lease, count);
    }

    pub(super) fn index_pin(&mut self, lease: LeaseId, indexing: Indexing) {
        self.recount(lease, |entry| indexing.count(&mut entry.pins, 1_u64));
    }

    /// Messages and replies outlive a lease that is evicted or lost, and then count for nothing.
    fn recount(&mut self, id: LeaseId, count: impl FnOnce(&mut LeaseEntry)) {
        let Some(entry) = self.leases.get_mut(&id) else { return };
        let before = entry.rest();
        count(entry);
        let Extent { arena, bytes, .. } = entry.lease.extent;
        if entry.rest() != before
            && let Some(ArenaEntry { usage, .. }) = self.arenas.get_mut(&arena)
        {
            usage.index_rest(id, bytes, before, Indexing::Remove);
            usage.index_rest(id, bytes, entry.rest(), Indexing::Add);
        }
    }
}
