//! The arena of a cache instance.
//!
//! ```text
//!     0 ┌───────────────────────────────────┐
//!       │ a liveness lock for each holder   │
//!   128 │ the serving holder's lock         │
//!   192 │ u64 the last job done             │
//! block ├───────────────────────────────────┤
//!       │ leases, cut by the controller     │
//!       └───────────────────────────────────┘
//! ```
//!
//! The locks tell an agent of the last holder's death at once, long before the controller hears
//! of it, so no message is put into an arena that is already lost.

use std::io;
use std::os::fd::OwnedFd;
use std::sync::atomic::AtomicU64;

use ipc::{Held, LivenessLock, Region};

use crate::Step;

/// A primary and its backup.
const HOLDERS: [usize; 2] = [0, LivenessLock::BYTES];
const SERVER: usize = 2 * LivenessLock::BYTES;
const LAST_JOB: usize = 3 * LivenessLock::BYTES;

#[derive(Debug)]
pub struct CacheArena {
    region: Region,
    holders: [LivenessLock; 2],
}

impl CacheArena {
    pub fn create(bytes: u64) -> io::Result<Self> {
        let bytes = usize::try_from(bytes).map_err(io::Error::other)?;
        let region = Region::create("pairmq-cache", bytes).step("create the arena")?;
        for offset in HOLDERS.into_iter().chain([SERVER]) {
            LivenessLock::init(&region, offset)?;
        }
        Ok(Self::over(region))
    }

    pub fn open(descriptor: OwnedFd) -> io::Result<Self> {
        Region::open(descriptor).map(Self::over).step("map a cache manager's arena")
    }

    fn over(region: Region) -> Self {
        Self { holders: HOLDERS.map(|offset| LivenessLock::at(&region, offset)), region }
    }

    pub fn region(&self) -> &Region {
        &self.region
    }

    /// Makes this thread a holder, for as long as it lives and keeps the result.
    pub fn hold(&self) -> io::Result<Held> {
        let held = self.holders.iter().find_map(|lock| lock.try_lock().transpose());
        held.unwrap_or_else(|| Err(io::Error::other("the arena has two holders already")))
    }

    /// Whoever has this lock is the primary.
    pub fn server_lock(&self) -> LivenessLock {
        LivenessLock::at(&self.region, SERVER)
    }

    /// It is kept here so that a backup knows it too.
    pub fn last_job(&self) -> &AtomicU64 {
        self.region.word64(LAST_JOB)
    }

    pub fn is_held(&self) -> bool {
        self.holders.iter().any(LivenessLock::is_held)
    }
}
