//! Tells a journal that waits for a slow disk, or has a long job, from one that hangs.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

static STEPS: AtomicU64 = AtomicU64::new(0);
static THREADS_AT_DISK: AtomicU64 = AtomicU64::new(0);

/// Counts one step of work.
pub fn step() {
    STEPS.fetch_add(1, Relaxed);
}

/// Held during a call to the real disk.
pub struct AtDisk;

impl AtDisk {
    pub fn enter() -> Self {
        THREADS_AT_DISK.fetch_add(1, Relaxed);
        Self
    }
}

impl Drop for AtDisk {
    fn drop(&mut self) {
        step();
        THREADS_AT_DISK.fetch_sub(1, Relaxed);
    }
}

#[derive(Default)]
pub struct Watcher {
    steps_seen: u64,
}

impl Watcher {
    /// Whether the disk is being waited for, or a step has been taken since the last asking.
    pub fn sees_life(&mut self) -> bool {
        let steps = STEPS.load(Relaxed);
        std::mem::replace(&mut self.steps_seen, steps) != steps || THREADS_AT_DISK.load(Relaxed) > 0
    }
}
