//! Tells a journal that waits for a slow disk, or has a long job, from one that hangs.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

static STEPS: AtomicU64 = AtomicU64::new(0);
static IS_AT_DISK: AtomicBool = AtomicBool::new(false);

/// Counts one step of work.
pub fn step() {
    STEPS.fetch_add(1, Relaxed);
}

/// Held during a call to the real disk.
pub struct AtDisk;

impl AtDisk {
    pub fn enter() -> Self {
        IS_AT_DISK.store(true, Relaxed);
        Self
    }
}

impl Drop for AtDisk {
    fn drop(&mut self) {
        step();
        IS_AT_DISK.store(false, Relaxed);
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
        std::mem::replace(&mut self.steps_seen, steps) != steps || IS_AT_DISK.load(Relaxed)
    }
}
