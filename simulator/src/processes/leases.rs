//! A model of an agent's leases, into which it writes real bodies.

use protocol::controller::{BLOCK_BYTES, Extent, Grant, Place, ToController};
use protocol::ids::{ArenaId, LeaseId, ProcessId};

use crate::shared::Shared;

const HUGE_BYTES: u64 = 24 << 20;

struct Lease {
    id: LeaseId,
    extent: Extent,
    used_bytes: u32,
}

pub enum Placing {
    Placed(Place),
    Asked,
    NoArena,
}

pub struct Leases {
    agent: ProcessId,
    held: Vec<Lease>,
    /// They go back only after the put that names them.
    finished: Vec<LeaseId>,
    asked: Vec<(u32, ArenaId)>,
    last_request: u32,
}

impl Leases {
    pub fn new(agent: ProcessId) -> Self {
        Self { agent, held: Vec::new(), finished: Vec::new(), asked: Vec::new(), last_request: 0 }
    }

    pub fn place(&mut self, arena: ArenaId, body: &[u8], shared: &mut Shared) -> Placing {
        let bytes = u32::try_from(body.len()).expect("a body is short");
        let Some(region) = shared.arenas.held(arena) else { return Placing::NoArena };
        let is_full = |it: &mut Lease| it.used_bytes + bytes > it.extent.bytes;
        self.finished.extend(self.held.extract_if(.., is_full).map(|lease| lease.id));
        let Some(lease) = self.held.iter_mut().find(|lease| lease.extent.arena == arena) else {
            if self.asked.iter().all(|(_, asked)| *asked != arena) {
                self.last_request += 1;
                self.asked.push((self.last_request, arena));
                self.ask(self.last_request, arena, shared);
            }
            return Placing::Asked;
        };
        let place = Place { lease: lease.id, offset: lease.used_bytes };
        region.write(lease.extent.span().0 + place.offset as usize, body);
        lease.used_bytes += bytes;
        Placing::Placed(place)
    }

    fn ask(&self, request: u32, arena: ArenaId, shared: &mut Shared) {
        let is_huge =
            shared.plan.has_huge_leases && (arena == ArenaId::JOURNAL || request.is_multiple_of(8));
        let bytes = if is_huge { HUGE_BYTES } else { BLOCK_BYTES };
        let bytes = u32::try_from(bytes).expect("a lease is short");
        shared.board.send(self.agent, ToController::Lease { request, arena, bytes });
    }

    pub fn ask_again(&self, shared: &mut Shared) {
        self.asked.iter().for_each(|&(request, arena)| self.ask(request, arena, shared));
    }

    /// The arena that was asked for, unless this answer is a repeat.
    pub fn answered(&mut self, request: u32, grant: Grant, shared: &mut Shared) -> Option<ArenaId> {
        let (_, arena) = self.asked.extract_if(.., |(asked, _)| *asked == request).next()?;
        match grant {
            Grant::Leased { lease: id, extent } => {
                self.held.push(Lease { id, extent, used_bytes: 0 })
            }
            _ => shared.board.send(self.agent, ToController::Withdraw { request }),
        }
        Some(arena)
    }

    /// An agent that is left without links gives back everything, so that a leak shows.
    pub fn give_back(&mut self, has_links: bool, shared: &mut Shared) {
        let is_done = |lease: &mut Lease| {
            !has_links || (lease.used_bytes > 0 && shared.percent(shared.plan.sparse_percent))
        };
        self.finished.extend(self.held.extract_if(.., is_done).map(|lease| lease.id));
        for lease in self.finished.drain(..) {
            shared.board.send(self.agent, ToController::Return { lease });
        }
    }
}
