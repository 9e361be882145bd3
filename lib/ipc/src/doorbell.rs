//! A futex on which one sleeper waits for any number of writers.
//!
//! ```text
//! 0 ┌────────────────────────────────────────────────────────┐
//!   │ u32 nap: odd while someone sleeps; new for each sleep  │
//! 4 ├────────────────────────────────────────────────────────┤
//!   │ u32 rings: the futex, raised by each wake-up           │
//! 8 └────────────────────────────────────────────────────────┘
//! ```
//!
//! The fences pair up as those of a [`SleepFlag`](crate::SleepFlag) do.
//!
//! - A writer never changes `nap`, so if it is killed halfway the next ring wakes the sleeper.
//! - A killed sleeper leaves `nap` odd, which costs needless wake-ups until its successor waits.
//! - A thread may outlive the hand-over to its successor. It ends only its own nap, and whoever
//!   replaces another's nap wakes that sleeper, so nobody sleeps on behind an even `nap`.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use std::time::Duration;

use crate::Region;
use crate::word::{SharedWord, Word};

/// Wakes a sleeper in another process, and makes no system call if it is awake.
#[derive(Clone, Debug)]
pub struct Doorbell<W = SharedWord> {
    pub(crate) nap: W,
    pub(crate) rings: W,
}

impl Doorbell {
    /// The room a doorbell takes.
    pub const BYTES: usize = 8;

    /// The doorbell at `offset`, a multiple of 4.
    pub fn at(region: &Region, offset: usize) -> Doorbell {
        Doorbell { nap: SharedWord::at(region, offset), rings: SharedWord::at(region, offset + 4) }
    }
}

impl<W: Word> Doorbell<W> {
    /// Writer, after publishing: wakes the sleeper if there is one.
    #[inline]
    pub fn ring(&self) {
        W::fence(SeqCst);
        if is_asleep(self.nap.load(Relaxed)) {
            self.wake();
        }
    }

    /// Sleeps until the bell rings or `timeout` passes, unless `has_work`. May return early.
    pub fn wait(&self, timeout: Duration, mut has_work: impl FnMut() -> bool) {
        let rings = self.rings.load(Acquire);
        let nap = self.begin_nap();
        W::fence(SeqCst);
        if !has_work() {
            self.rings.sleep_if(rings, timeout);
        }
        self.nap.compare_and_swap(nap, nap.wrapping_add(1), Relaxed);
    }

    fn begin_nap(&self) -> u32 {
        let mut previous = self.nap.load(Relaxed);
        loop {
            let nap = previous.wrapping_add(1) | 1;
            let found = self.nap.compare_and_swap(previous, nap, AcqRel);
            if found == previous {
                if is_asleep(previous) {
                    self.wake();
                }
                return nap;
            }
            previous = found;
        }
    }

    fn wake(&self) {
        self.rings.fetch_add(1, Release);
        self.rings.wake_all();
    }
}

#[inline]
fn is_asleep(nap: u32) -> bool {
    nap & 1 == 1
}
