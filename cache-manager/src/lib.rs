//! amqcache: owns the memory that holds non-persistent bodies.
//!
//! It makes its arena, grants it to the controller up to a limit, packs it, and returns what falls
//! free to the system. No put or get passes through it. The arena is lost with its last holder,
//! and a backup is simply a second holder: no body is ever copied to it.

mod server;

use std::iter;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use ipc::{Held, socket};
use process::{BEAT, CacheArena, Failure, Member, Notice, Report, fault};
use protocol::controller::BLOCK_BYTES;
use protocol::ids::ArenaId;

/// Only addresses: room to spare keeps gaps between leases from refusing a long message.
const ARENA_PER_LIMIT: u64 = 4;
const ARENA_SPARE_BYTES: u64 = 1 << 30;
/// How often a backup beats and looks for notices. The hand-over itself needs no polling.
const BACKUP_ROUND: Duration = Duration::from_millis(100);

pub fn main() -> ExitCode {
    process::run(|mut member| match member.take_cache_arena() {
        Some((id, region)) => back_up(member, id, &CacheArena::open(region)?),
        None => begin(member),
    })
}

fn begin(mut member: Member) -> Result<(), Failure> {
    let id = ArenaId { instance: member.instance(), generation: member.id().launch };
    let bytes = member.limit_bytes().next_multiple_of(BLOCK_BYTES) * ARENA_PER_LIMIT;
    let arena = CacheArena::create(bytes + ARENA_SPARE_BYTES)?;
    let (_holding, serving) = (arena.hold()?, arena.server_lock().lock()?);
    // The agents must have the arena before the controller leases it.
    loop {
        // Repeated, because a supervisor may die with the offer in its hands.
        member.report(Report::OfferArena { arena: id, region: arena.region().clone() });
        member.heartbeat().beat();
        socket::wait_readable(&member, Some(BEAT))?;
        match member.notice() {
            Some(Notice::Stop) => return Ok(()),
            Some(Notice::Arena { arena: shared, .. }) if shared == id => break,
            _ => {}
        }
    }
    server::serve(member, id, &arena, serving, None)
}

fn back_up(mut member: Member, id: ArenaId, arena: &CacheArena) -> Result<(), Failure> {
    fault::point("cache.joining");
    let (_holding, lock) = (arena.hold()?, arena.server_lock());
    // If the arena was ever without a holder, applications may have been told of its loss.
    if !lock.is_held() {
        member.report(Report::NothingToInherit);
        return Err(Failure::Transient("the primary died before a backup held its arena".into()));
    }
    member.report(Report::Ready);
    let serving: Held = loop {
        member.heartbeat().beat();
        if is_told_to_stop(&mut member) {
            return Ok(());
        }
        if let Some(serving) = lock.lock_within(BACKUP_ROUND)? {
            break serving;
        }
    };
    let took_over = Instant::now();
    tracing::info!("the backup cache manager took over, with every message");
    server::serve(member, id, arena, serving, Some(took_over))
}

fn is_told_to_stop(member: &mut Member) -> bool {
    iter::from_fn(|| member.notice()).any(|notice| matches!(notice, Notice::Stop))
}
