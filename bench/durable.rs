//! Durable puts, against bare synchronous writes to the same disk.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use client::MessageDescriptor;
use nix::fcntl::OFlag;

use crate::fixture::{self, BODY, Caller, repeat};
use crate::{Result, table};

const PERIOD: Duration = Duration::from_secs(3);
const CONNECTIONS: [usize; 2] = [1, 32];
const BLOCK_BYTES: usize = 4096;
const FILE_BLOCKS: usize = 4096;

pub fn run() -> Result {
    table::heading("Persistent puts outside syncpoint (no target)")?;
    let scratch = fixture::queue_manager()?;
    let path = scratch.home().join("bare-writes");
    let baseline =
        bare_writes(&path).map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    table::row("baseline: O_DSYNC, zero-filled file", format!("{baseline:>8.0} a second"))?;
    for connections in CONNECTIONS {
        let callers = (0..connections)
            .map(|_| Caller::new(&scratch, "DURABLE", MessageDescriptor::PERSISTENT))
            .collect::<Result<Vec<_>>>()?;
        let began = Instant::now();
        let threads: Vec<_> = (callers.into_iter())
            .map(|mut caller| thread::spawn(move || repeat(began + PERIOD, || caller.put())))
            .collect();
        let mut puts = 0;
        for thread in threads {
            puts += thread.join().map_err(|_| "a caller panicked")??;
        }
        let rate = f64::from(puts) / began.elapsed().as_secs_f64();
        let figures = format!("{rate:>8.0} a second, {:.2} x the baseline", rate / baseline);
        table::row(&format!("connections: {connections}"), figures)?;
    }
    Ok(())
}

/// Writes a second, each of one message into a block of its own.
fn bare_writes(path: &Path) -> Result<f64> {
    let mut zeros = File::create(path)?;
    // Block by block: one large write makes large pages, and each sync would write a whole one.
    (0..FILE_BLOCKS).try_for_each(|_| zeros.write_all(&[0; BLOCK_BYTES]))?;
    zeros.sync_all()?;
    let file = File::options().write(true).custom_flags(OFlag::O_DSYNC.bits()).open(path)?;
    let (began, mut block) = (Instant::now(), 0);
    let writes = repeat(began + PERIOD, || {
        block = (block + 1) % FILE_BLOCKS;
        Ok(file.write_all_at(BODY, (block * BLOCK_BYTES) as u64)?)
    })?;
    Ok(f64::from(writes) / began.elapsed().as_secs_f64())
}
