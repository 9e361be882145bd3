//! A model of one cache instance, which does its jobs on a real arena.

use protocol::controller::{BLOCK_BYTES, Extent, FromController, Job, ToController};
use protocol::ids::{ArenaId, JobNumber, ProcessId};

use super::CACHE_PORTS;
use crate::Event;
use crate::shared::{ARENA_BYTES, Shared};

const SMALL_LIMIT_BYTES: u64 = 24 * BLOCK_BYTES;

pub struct CacheManager {
    instance: u16,
    starts: usize,
    process: Option<ProcessId>,
    arena: Option<ArenaId>,
    last_job: JobNumber,
}

impl CacheManager {
    pub fn new(instance: u16) -> Self {
        Self { instance, starts: 0, process: None, arena: None, last_job: JobNumber::default() }
    }

    pub fn kill(&mut self, has_backup: bool, shared: &mut Shared) {
        self.process = None;
        if let Some(arena) = self.arena.take_if(|_| !has_backup) {
            shared.arenas.lose(arena);
        }
    }

    pub fn step(&mut self, shared: &mut Shared) {
        let (Some(id), Some(arena)) = (self.process, self.arena) else { return self.start(shared) };
        let Some(FromController::Job { lane, number, job }) = shared.board.receive(id) else {
            return;
        };
        // A job that comes again after a takeover may name space that is in use again.
        if number <= self.last_job {
            return;
        }
        self.last_job = number;
        let region = shared.arenas.held(arena).expect("its manager holds it");
        match job {
            Job::Release { extent } => {
                let (offset, bytes) = extent.span();
                region.release(offset, bytes).expect("memory is given back");
                shared.note(Event::Release);
            }
            Job::Move { copies } => {
                for copy in copies {
                    let at = |offset| Extent { arena, offset, bytes: copy.bytes };
                    let body = shared.arenas.read(at(copy.from)).expect("its manager holds it");
                    region.write(at(copy.to).span().0, &body);
                }
                shared.note(Event::Move);
            }
            other => panic!("a cache was given {other:?}"),
        }
        shared.board.send(id, ToController::Done { lane, job: number });
    }

    fn start(&mut self, shared: &mut Shared) {
        self.starts += 1;
        let id = shared.launch(CACHE_PORTS[usize::from(self.instance) - 1][self.starts % 2]);
        let arena = *self.arena.get_or_insert_with(|| {
            let arena = ArenaId { instance: self.instance, generation: id.launch };
            shared.arenas.create(arena);
            arena
        });
        (self.process, self.last_job) = (Some(id), JobNumber::default());
        let limit_bytes =
            if shared.plan.has_small_caches { SMALL_LIMIT_BYTES } else { ARENA_BYTES };
        let (arena_bytes, since_us) = (ARENA_BYTES, shared.now.steady_us);
        shared.board.send(id, ToController::CacheUp { arena, arena_bytes, limit_bytes, since_us });
    }
}
