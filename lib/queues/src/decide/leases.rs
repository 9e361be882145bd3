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
        let ArenaEntry { arena, usage } = self.state.space.arenas.get(&id)?;
        let whole = u64::from(bytes.max(1)).next_multiple_of(BLOCK_BYTES);
        let bytes = u32::try_from(whole).ok()?;
        let warm = usage.empty.range((bytes, LeaseId(0))..=(bytes, LeaseId(u64::MAX))).next_back();
        if let Some(&(_, lease)) = warm {
            return Some(self.renew(lease, holder));
        }
        let offset = usage.free.best_fit(whole)?;
        (usage.leased_bytes + whole <= arena.limit_bytes)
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

    fn release_largest(&mut self, arena: ArenaId) -> bool {
        let space = &self.state.space;
        let Some(&(_, id)) = space.arenas[&arena].usage.empty.last() else { return false };
        self.set_holder(id, Holder::Job);
        let job = Job::Release { extent: space.leases[&id].lease.extent };
        self.post(lane_of(arena), Entry { job, lease: Some(id), loading: None });
        true
    }

    pub(super) fn job_done(&mut self, from: ProcessId, lane: Lane, job: JobNumber) {
        if let Some(Entry { lease: Some(released), .. }) = self.finish_job(from, lane, job) {
            self.record(Change::Lease(*released, None));
        }
    }

    pub(super) fn cache_up(
        &mut self,
        server: ProcessId,
        id: ArenaId,
        bytes: u64,
        limit_bytes: u64,
    ) {
        let space = &self.state.space;
        match space.current(id.instance) {
            Some(current) if current > id => return,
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
        self.record(Change::Arena(id, Some(Arena { server, bytes, limit_bytes, ended: false })));
    }

    pub(super) fn tidy_arena(&mut self, id: ArenaId) {
        let state = self.state;
        let ArenaEntry { arena, usage } = &state.space.arenas[&id];
        if !arena.ended {
            if usage.empty_bytes > WARM_BYTES {
                self.release_largest(id);
            } else if let Some(&oldest) = usage.resting.first() {
                self.renew(oldest, Holder::Nobody);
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
                || (**id == ArenaId::JOURNAL && entry.usage.resting_bytes > RESIDENT_BYTES)
        };
        self.space.arenas.iter().find(is_untidy).map(|(id, _)| *id)
    }
}
