//! Arenas, and the leases into which they are cut.

use std::collections::{BTreeMap, BTreeSet};

use protocol::controller::{BLOCK_BYTES, Extent, Place};
use protocol::ids::{ArenaId, LeaseId, ProcessId};
use serde::{Deserialize, Serialize};

use super::Indexing;
use super::free_space::FreeSpace;
use super::message::Message;
use crate::slab::Slot;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Arena {
    /// The process that does its jobs.
    pub server: ProcessId,
    pub since_us: u64,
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
    /// Replies and jobs that name a body in it.
    pins: u64,
    /// In a cache's arena: every slot whose message has had its body here, and may still.
    pub residents: Vec<Slot>,
    pub longest_body_bytes: u32,
}

impl LeaseEntry {
    /// Nobody writes into it or reads from it.
    fn rests(&self) -> bool {
        self.lease.holder == Holder::Nobody && self.pins == 0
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
    /// The journal's resting leases that hold bodies, which are all on the disk too.
    pub evictable: BTreeSet<LeaseId>,
    pub evictable_bytes: u64,
    /// A cache's resting single blocks that hold bodies, sparsest first.
    pub packable: BTreeSet<(u64, LeaseId)>,
    pub packable_live_bytes: u64,
}

impl Usage {
    fn index_rest(&mut self, id: LeaseId, entry: &LeaseEntry, indexing: Indexing) {
        let Extent { arena, bytes, .. } = entry.lease.extent;
        if !entry.rests() {
            return;
        }
        if entry.live_bytes == 0 {
            indexing.member(&mut self.empty, (bytes, id));
            indexing.count(&mut self.empty_bytes, bytes);
        } else if arena == ArenaId::JOURNAL {
            indexing.member(&mut self.evictable, id);
            indexing.count(&mut self.evictable_bytes, bytes);
        } else if u64::from(bytes) == BLOCK_BYTES {
            indexing.member(&mut self.packable, (entry.live_bytes, id));
            indexing.count(&mut self.packable_live_bytes, entry.live_bytes);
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
        let entry = match old {
            Some(old) => LeaseEntry { lease, ..old },
            None => LeaseEntry {
                lease,
                live_bytes: 0,
                pins: 0,
                residents: Vec::new(),
                longest_body_bytes: 0,
            },
        };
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
        usage.index_rest(id, entry, indexing);
        if let Holder::Agent { process, .. } = entry.lease.holder {
            indexing.member(&mut self.held, (process, id));
        }
    }

    pub(super) fn index_body(&mut self, slot: Slot, message: &Message, indexing: Indexing) {
        self.recount(message.place.lease, |entry| {
            indexing.count(&mut entry.live_bytes, message.body_bytes);
            if indexing == Indexing::Add && !message.persistent {
                entry.residents.push(slot);
                entry.longest_body_bytes = entry.longest_body_bytes.max(message.body_bytes);
            }
        });
    }

    pub(super) fn index_pin(&mut self, lease: LeaseId, indexing: Indexing) {
        self.recount(lease, |entry| indexing.count(&mut entry.pins, 1_u64));
    }

    /// Messages and replies outlive a lease that is evicted or lost, and then count for nothing.
    fn recount(&mut self, id: LeaseId, count: impl FnOnce(&mut LeaseEntry)) {
        let Some(entry) = self.leases.get_mut(&id) else { return };
        if entry.lease.holder != Holder::Nobody {
            return count(entry);
        }
        let arena = self.arenas.get_mut(&entry.lease.extent.arena);
        let usage = &mut arena.expect("an arena outlives its leases").usage;
        usage.index_rest(id, entry, Indexing::Remove);
        count(entry);
        usage.index_rest(id, entry, Indexing::Add);
    }
}
