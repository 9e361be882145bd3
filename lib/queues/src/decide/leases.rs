//! Leasing arena space, and getting it back.

use mqi::Reason;
use protocol::controller::{BLOCK_BYTES, Extent, FromController, Grant, Job, Lane};
use protocol::ids::{ArenaId, JobNumber, LeaseId, ProcessId};

use super::Turn;
use crate::state::Change;
use crate::state::outbox::{Entry, lane_of};
use crate::state::space::{Arena, ArenaEntry, Holder, Lease};
use crate::{SLICE, State};

/// Empty leases up to this much keep their memory, ready for the next put.
const WARM_BYTES: u64 = 8 << 20;
/// Persistent bodies up to this much stay in memory once they are on the disk.
const RESIDENT_BYTES: u64 = 64 << 20;
/// Persistent puts wait while the journal is this far behind.
const UNWRITTEN_BYTES: u64 = 128 << 20;

impl Turn<'_> {
    pub(super) fn lease(&mut self, agent: ProcessId, request: u32, arena: ArenaId, bytes: u32) {
        let holder = Holder::Agent { process: agent, request };
        let space = &self.state.space;
        let result = if !space.is_current(arena) {
            Grant::ArenaEnded
        } else if let Some((lease, held)) = space.held_by(agent).find(|(_, l)| l.holder == holder) {
            Grant::Leased { lease, extent: held.extent }
        } else if arena == ArenaId::JOURNAL && self.state.outbox.write_bytes > UNWRITTEN_BYTES {
            Grant::Soon
        } else if let Some((lease, extent)) = self.allocate(arena, bytes, holder) {
            Grant::Leased { lease, extent }
        } else if self.release_largest(arena)
            || self.state.outbox.lane(lane_of(arena)).next().is_some()
        {
            Grant::Soon
        } else {
            Grant::Refused(Reason::STORAGE_NOT_AVAILABLE)
        };
        self.say(agent, FromController::Leased { request, result });
    }

    pub(super) fn allocate(
        &mut self,
        id: ArenaId,
        bytes: u32,
        holder: Holder,
    ) -> Option<(LeaseId, Extent)> {
        self.allocate_within(id, bytes, holder, self.state.space.arenas.get(&id)?.arena.limit_bytes)
    }

    /// One block to pack into, which is how a cache at its limit gets room back.
    pub(super) fn allocate_beyond_limit(&mut self, id: ArenaId) -> Option<(LeaseId, Extent)> {
        self.allocate_within(id, 1, Holder::Job, u64::MAX)
    }

    fn allocate_within(
        &mut self,
        id: ArenaId,
        bytes: u32,
        holder: Holder,
        limit_bytes: u64,
    ) -> Option<(LeaseId, Extent)> {
        let usage = &self.state.space.arenas.get(&id)?.usage;
        let whole = u64::from(bytes.max(1)).next_multiple_of(BLOCK_BYTES);
        let bytes = u32::try_from(whole).ok()?;
        let warm = usage.empty.range((bytes, LeaseId(0))..=(bytes, LeaseId(u64::MAX))).next_back();
        if let Some(&(_, lease)) = warm {
            return Some(self.renew(lease, holder));
        }
        let offset = usage.free.best_fit(whole)?;
        (usage.leased_bytes + whole <= limit_bytes)
            .then(|| self.new_lease(Extent { arena: id, offset, bytes }, holder))
    }

    /// The same space under a new id, so that nothing which named the old one finds it.
    fn renew(&mut self, old: LeaseId, holder: Holder) -> (LeaseId, Extent) {
        self.record(Change::Lease(old, None));
        self.new_lease(self.state.space.leases[&old].lease.extent, holder)
    }

    fn new_lease(&mut self, extent: Extent, holder: Holder) -> (LeaseId, Extent) {
        let id = LeaseId(self.next_number());
        self.record(Change::Lease(id, Some(Lease { extent, holder })));
        (id, extent)
    }

    pub(super) fn set_holder(&mut self, id: LeaseId, holder: Holder) {
        let extent = self.state.space.leases[&id].lease.extent;
        self.record(Change::Lease(id, Some(Lease { extent, holder })));
    }

    pub(super) fn take_back(&mut self, agent: ProcessId, id: LeaseId) {
        if self.state.space.held_by(agent).any(|(held, _)| held == id) {
            self.set_holder(id, Holder::Nobody);
        }
    }

    pub(super) fn withdraw(&mut self, agent: ProcessId, request: u32) {
        let holder = Holder::Agent { process: agent, request };
        if let Some((id, _)) = self.state.space.held_by(agent).find(|(_, it)| it.holder == holder) {
            self.set_holder(id, Holder::Nobody);
        }
    }

    fn release_largest(&mut self, arena: ArenaId) -> bool {
        let space = &self.state.space;
        let Some(&(_, id)) = space.arenas[&arena].usage.empty.last() else { return false };
        self.set_holder(id, Holder::Job);
        let job = Job::Release { extent: space.leases[&id].lease.extent };
        self.post(lane_of(arena), Entry { lease: Some(id), ..job.into() });
        true
    }

    pub(super) fn job_done(&mut self, from: ProcessId, lane: Lane, job: JobNumber) {
        let Some(Entry { job, lease: Some(lease), moves, .. }) = self.finish_job(from, lane, job)
        else {
            return;
        };
        match job {
            Job::Move { copies } => self.packed(*lease, copies, moves),
            _ => self.record(Change::Lease(*lease, None)),
        }
    }

    pub(super) fn cache_up(&mut self, id: ArenaId, arena: Arena) {
        let space = &self.state.space;
        match space.current(id.instance) {
            // A dead process's word may come after its successor's.
            Some(current) if space.arenas[&current].arena.since_us > arena.since_us => {
                return;
            }
            Some(old) if old < id => {
                let ended = Arena { ended: true, ..space.arenas[&old].arena };
                self.record(Change::Arena(old, Some(ended)));
                self.decision.warnings.push(format!(
                    "cache instance {} has a new arena: the non-persistent messages in its last one are lost",
                    id.instance
                ));
            }
            _ => {}
        }
        self.record(Change::Arena(id, Some(arena)));
    }

    pub(super) fn tidy_arena(&mut self, id: ArenaId) {
        let state = self.state;
        let ArenaEntry { arena, usage } = &state.space.arenas[&id];
        if !arena.ended {
            if usage.empty_bytes > WARM_BYTES {
                self.release_largest(id);
            } else if let Some(&oldest) = usage.evictable.first() {
                self.renew(oldest, Holder::Nobody);
            } else {
                self.pack(id);
            }
        } else if let Some((job, _)) = state.outbox.lane(lane_of(id)).next() {
            self.record(Change::Job(lane_of(id), job, None));
        } else if usage.leases.is_empty() {
            self.record(Change::Arena(id, None));
        } else {
            usage.leases.iter().take(SLICE).for_each(|&id| self.record(Change::Lease(id, None)));
        }
    }
}

impl State {
    pub(super) fn untidy_arena(&self) -> Option<ArenaId> {
        let is_untidy = |(id, entry): &(&ArenaId, &ArenaEntry)| {
            entry.arena.ended
                || entry.usage.empty_bytes > WARM_BYTES
                || entry.usage.evictable_bytes > RESIDENT_BYTES
                || self.is_sparse(**id, entry)
        };
        self.space.arenas.iter().find(is_untidy).map(|(id, _)| *id)
    }
}
