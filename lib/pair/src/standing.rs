//! How the backup stands with the primary, and why a takeover is safe.
//!
//! ```text
//!  new seat holder     its reader        primary           its reader
//! ───────────────► Idle ───────► Asking ────────► Filling ───────────► Filled
//!                                                    │     primary       │
//!                                                    └───► Evicted ◄─────┘
//! ```
//!
//! A backup may take over only if it has itself read the end of its fill, and the standing is not
//! `Evicted` once it holds the primary lock. Then it has all that anyone was told:
//!
//! - *It reads only what was meant for it.* Its reader asks while holding the reader lock, so
//!   every earlier reader has gone, even one that outlived its process's seat by a moment. Nobody
//!   reads during `Asking`, and only the primary moves on to `Filling`, after emptying the ring.
//! - *It misses nothing.* From then on each checkpoint is published before `checkpoint` returns,
//!   or else `Evicted` is stored before it returns. Only the seat's next holder erases that.
//! - *The primary may die at any instruction.* A checkpoint that was applied and not published
//!   was never told. The end of the fill is a frame, so it is behind every slice or absent. The
//!   standing is read after the hand-over, when the old primary can no longer change it.
//! - *Nobody is evicted in another's stead.* Eviction replaces only `Filling` or `Filled`, and a
//!   new backup gets there only through the primary, which then knows of it.
//! - *Nobody jumps the queue.* The primary lock is taken only from the seat, which is left only
//!   afterwards. So a newcomer that finds the primary lock free knows that the state is gone.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};

use ipc::Region;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Idle = 0,
    Asking = 1,
    Filling = 2,
    Filled = 3,
    Evicted = 4,
}

#[derive(Clone, Debug)]
pub struct StandingWord {
    region: Region,
    offset: usize,
}

impl StandingWord {
    pub fn at(region: &Region, offset: usize) -> StandingWord {
        StandingWord { region: region.clone(), offset }
    }

    #[inline]
    pub fn is(&self, standing: Standing) -> bool {
        self.word().load(Acquire) == standing as u32
    }

    /// Whether the backup that the primary last began to fill is still owed checkpoints.
    #[inline]
    pub fn is_fed(&self) -> bool {
        is_fed(self.word().load(Acquire))
    }

    pub fn set(&self, standing: Standing) {
        self.word().store(standing as u32, Release);
    }

    /// Returns false, and changes nothing, if the standing is no longer `from`.
    pub fn change(&self, from: Standing, to: Standing) -> bool {
        self.word().compare_exchange(from as u32, to as u32, AcqRel, Acquire).is_ok()
    }

    pub fn evict(&self) {
        let evicted = |word| is_fed(word).then_some(Standing::Evicted as u32);
        let _ = self.word().fetch_update(AcqRel, Acquire, evicted);
    }

    #[inline]
    fn word(&self) -> &AtomicU32 {
        self.region.word32(self.offset)
    }
}

#[inline]
fn is_fed(word: u32) -> bool {
    word == Standing::Filling as u32 || word == Standing::Filled as u32
}
