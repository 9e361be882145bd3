//! The thread that writes the machine behind the log, and keeps both stores in order.

use std::thread;
use std::time::{Duration, Instant};

use journal::store::Result;

use super::machine::ROOM_BYTES;
use super::{Log, Machine, Store};

const WRITE_BYTES: usize = 1 << 20;
const WRITE_AFTER: Duration = Duration::from_millis(100);
/// It also lets others have the stores' locks.
const BUSY_PAUSE: Duration = Duration::from_millis(1);
const GATHERING_PAUSE: Duration = Duration::from_millis(10);
const IDLE_PAUSE: Duration = Duration::from_millis(50);

/// Returns only with an error. `tell_fullness` hears whether the disk is too full for more puts.
pub fn run(machine: &Machine, log: &Log, tell_fullness: impl Fn(bool)) -> Result<()> {
    let mut gathering_since = None;
    loop {
        let gathered = machine.gathered_bytes();
        let since = gathered.map(|_| *gathering_since.get_or_insert_with(Instant::now));
        if gathered >= Some(WRITE_BYTES) || since.is_some_and(|it| it.elapsed() >= WRITE_AFTER) {
            machine.flush()?;
            gathering_since = None;
        }
        let (is_busy, room_bytes) =
            machine.as_it_is(|it| maintain(it).map(|more| (more, it.room())))?;
        if !is_busy {
            tell_fullness(room_bytes < ROOM_BYTES / 2);
        }
        thread::sleep(match (log.with_store(maintain)? | machine.learn()? | is_busy, gathered) {
            (true, _) => BUSY_PAUSE,
            (false, Some(_)) => GATHERING_PAUSE,
            (false, None) => IDLE_PAUSE,
        });
    }
}

fn maintain(store: &mut Store) -> Result<bool> {
    if store.wants_maintenance() { store.maintain() } else { Ok(false) }
}
