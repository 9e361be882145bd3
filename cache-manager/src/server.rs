//! The primary's loop: the controller's jobs, in order.

use std::io;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::Instant;

use ipc::{Held, Region, clock};
use process::{BEAT, CacheArena, Failure, Member, Port, Report, fault};
use protocol::controller::{Copy, Extent, FromController, Job, ToController};
use protocol::ids::ArenaId;

pub fn serve(
    mut member: Member,
    id: ArenaId,
    arena: &CacheArena,
    _serving: Held,
    took_over: Option<Instant>,
) -> Result<(), Failure> {
    let (mut port, heartbeat) = (Port::attach(&member), member.heartbeat());
    port.send(&ToController::CacheUp {
        arena: id,
        arena_bytes: arena.region().len() as u64,
        limit_bytes: member.limit_bytes(),
        since_us: clock::monotonic_us(),
    });
    port.flush();
    if let Some(took_over) = took_over {
        member.report(Report::TookOver(took_over.elapsed()));
    }
    member.report(Report::Serving);
    member.report(Report::Ready);
    while !crate::is_told_to_stop(&mut member) {
        while let Some(message) = port.receive() {
            let FromController::Job { lane, number, job } = message else { continue };
            // A job that comes again after a takeover may name space that is in use again. It is
            // still answered, since a predecessor may have died before it could.
            if number.0 > arena.last_job().load(Acquire) {
                work(arena.region(), id, job)?;
                fault::point("cache.worked");
                arena.last_job().store(number.0, Release);
                fault::point("cache.noted");
            }
            port.send(&ToController::Done { lane, job: number });
            port.flush();
            heartbeat.beat();
        }
        port.wait(&member, BEAT);
    }
    Ok(())
}

fn work(region: &Region, arena: ArenaId, job: Job) -> io::Result<()> {
    match job {
        Job::Release { extent } => {
            let (offset, bytes) = extent.span();
            region.release(offset, bytes)?;
        }
        Job::Move { copies } => {
            let mut body = Vec::new();
            for Copy { from, to, bytes } in copies {
                let [(from, bytes), (to, _)] =
                    [from, to].map(|offset| Extent { arena, offset, bytes }.span());
                body.clear();
                region.append_to(from, bytes, &mut body);
                region.write(to, &body);
            }
        }
        other => unreachable!("{other:?} is not for a cache manager"),
    }
    Ok(())
}
