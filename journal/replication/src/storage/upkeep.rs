//! The thread that writes the machine behind the log, and keeps both stores in order.

use std::thread;
use std::time::{Duration, Instant};

use journal::store::Result;
use nix::sys::statvfs::statvfs;

use super::{Log, Machine, Store, of_step};

/// It covers what arrives before the leader has heard that a disk is full.
const DISK_MARGIN_BYTES: u64 = 32 << 20;
/// With less room than this after its chores, a store cannot grow. A quota shows in no other way.
const CRAMPED_BYTES: u64 = 1 << 20;
/// Nothing else has a cramped store try to grow again.
const GROW_AFTER: Duration = Duration::from_secs(1);
const WRITE_BYTES: usize = 1 << 20;
const WRITE_AFTER: Duration = Duration::from_millis(100);
/// It also lets others have the stores' locks.
const BUSY_PAUSE: Duration = Duration::from_millis(1);
const GATHERING_PAUSE: Duration = Duration::from_millis(10);
const IDLE_PAUSE: Duration = Duration::from_millis(50);

/// Returns only with an error. `tell_spare` hears how many MiB the disk has for new messages.
pub fn run(machine: &Machine, log: &Log, tell_spare: impl Fn(u32)) -> Result<()> {
    let (mut gathering_since, mut next_growth) = (None, Instant::now());
    loop {
        let gathered = machine.gathered_bytes();
        let since = gathered.map(|_| *gathering_since.get_or_insert_with(Instant::now));
        if gathered >= Some(WRITE_BYTES) || since.is_some_and(|it| it.elapsed() >= WRITE_AFTER) {
            machine.flush()?;
            gathering_since = None;
        }
        let states = [machine.as_it_is(maintain)?, log.with_store(maintain)?];
        if states.contains(&State::Cramped) && Instant::now() >= next_growth {
            machine.as_it_is(|store| store.reserve(CRAMPED_BYTES))?;
            log.with_store(|store| store.reserve(CRAMPED_BYTES))?;
            next_growth = Instant::now() + GROW_AFTER;
        }
        tell_spare(if states.contains(&State::Cramped) { 0 } else { spare_mebibytes(machine)? });
        thread::sleep(match (machine.learn()? || states.contains(&State::Busy), gathered) {
            (true, _) => BUSY_PAUSE,
            (false, Some(_)) => GATHERING_PAUSE,
            (false, None) => IDLE_PAUSE,
        });
    }
}

#[derive(PartialEq)]
enum State {
    Busy,
    Cramped,
    InOrder,
}

fn maintain(store: &mut Store) -> Result<State> {
    Ok(if store.wants_maintenance() && store.maintain()? {
        State::Busy
    } else if store.room() < CRAMPED_BYTES {
        State::Cramped
    } else {
        State::InOrder
    })
}

fn spare_mebibytes(machine: &Machine) -> Result<u32> {
    let path = machine.folder().path();
    let disk = statvfs(path).map_err(|error| of_step("measure", path)(error.into()))?;
    let spare = (disk.blocks_available() * disk.fragment_size()).saturating_sub(DISK_MARGIN_BYTES);
    Ok(u32::try_from(spare >> 20).unwrap_or(u32::MAX))
}
