//! The "asleep" flag of a process that sleeps on a socket or an eventfd.
//!
//! ```text
//! 0 ┌──────────────────────────┐
//!   │ u32: 0 awake, 1 asleep   │
//! 4 └──────────────────────────┘
//! ```
//!
//! The sleeper stores the flag, fences and looks for work. The writer stores its work, fences and
//! looks at the flag. So at least one sees the other. Only the sleeper clears the flag: a writer
//! killed between clearing it and waking would leave a sleeper that nobody wakes again.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use crate::Region;
use crate::word::{SharedWord, Word};

/// Tells writers whether a wake-up, which costs a system call, is needed.
#[derive(Clone, Debug)]
pub struct SleepFlag<W = SharedWord>(pub(crate) W);

impl SleepFlag {
    /// The room a flag takes.
    pub const BYTES: usize = 4;

    /// The flag at `offset`, a multiple of 4.
    pub fn at(region: &Region, offset: usize) -> SleepFlag {
        SleepFlag(SharedWord::at(region, offset))
    }
}

impl<W: Word> SleepFlag<W> {
    /// Sleeper: sets the flag. Look for work once more before sleeping.
    #[inline]
    pub fn announce(&self) {
        self.0.store(1, Relaxed);
        W::fence(SeqCst);
    }

    /// Sleeper: clears the flag, on waking or on finding work.
    #[inline]
    pub fn clear(&self) {
        self.0.store(0, Relaxed);
    }

    /// Writer, after publishing: whether the sleeper has to be woken.
    #[inline]
    pub fn is_asleep(&self) -> bool {
        W::fence(SeqCst);
        self.0.load(Relaxed) != 0
    }
}
