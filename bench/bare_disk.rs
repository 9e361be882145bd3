//! Bare synchronous writes.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;
use std::time::{Duration, Instant};

use nix::fcntl::OFlag;

use crate::Result;
use crate::fixture::{BODY, repeat};

const PERIOD: Duration = Duration::from_secs(2);
const BLOCK_BYTES: usize = 4096;
const FILE_BLOCKS: usize = 4096;

/// Each writes one message into a zero-filled block of its own, with `O_DSYNC`.
pub fn syncs_a_second(folder: &Path) -> Result<f64> {
    let path = &folder.join("bare-writes");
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
