//! amqcache: owns the memory that holds non-persistent bodies.
//!
//! It makes its arena, grants it to the controller up to a limit, and returns what falls free to
//! the system. No put or get passes through it. The arena is lost with its last holder.

use std::process::ExitCode;

use process::{BEAT, CacheArena, Failure, Member, Notice, Port, Report};
use protocol::controller::{FromController, Job, ToController};
use protocol::ids::{ArenaId, JobNumber};

const LIMIT_BYTES: u64 = 12_000_000_000;
/// Only addresses: room to spare keeps gaps between leases from refusing a long message.
const ARENA_BYTES: u64 = 48 << 30;

pub fn main() -> ExitCode {
    process::run(serve)
}

fn serve(mut member: Member) -> Result<(), Failure> {
    let id = ArenaId { instance: member.instance(), generation: member.id().launch };
    let arena = CacheArena::create(ARENA_BYTES)?;
    let _held = arena.hold()?;
    let mut port = Port::attach(&member);
    let (mut is_shared, mut last_job) = (false, JobNumber::default());
    loop {
        // Repeated, because a supervisor may die with the offer in its hands.
        if !is_shared {
            member.report(Report::OfferArena { arena: id, region: arena.region().clone() });
        }
        port.wait(&member, BEAT);
        while let Some(notice) = member.notice() {
            match notice {
                Notice::Stop => return Ok(()),
                Notice::Arena { arena, .. } if arena == id && !is_shared => {
                    is_shared = true;
                    let (arena_bytes, limit_bytes) = (ARENA_BYTES, LIMIT_BYTES);
                    let since_us = ipc::clock::monotonic_us();
                    port.send(&ToController::CacheUp { arena, arena_bytes, limit_bytes, since_us });
                    port.flush();
                    member.report(Report::Ready);
                }
                _ => {}
            }
        }
        while let Some(message) = port.receive() {
            // A job that comes again after a takeover may name space that is in use again.
            if let FromController::Job { lane, number, job: Job::Release { extent } } = message
                && number > last_job
            {
                let (offset, bytes) = extent.span();
                arena.region().release(offset, bytes)?;
                port.send(&ToController::Done { lane, job: number });
                last_job = number;
            }
        }
    }
}
