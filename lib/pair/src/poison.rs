//! Telling a successor which request its predecessor crashed on.

use std::io;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::compiler_fence;

use ipc::Region;
use ipc::crash::Mark;

/// The offsets of the shared words.
#[derive(Clone, Copy, Debug)]
pub struct HandWords {
    pub cause: usize,
    pub valid: usize,
    pub token: [usize; 3],
}

/// The primary's record of the request in hand. Only a primary has one, so a backup's crash marks
/// nothing.
#[derive(Debug)]
pub struct Hand {
    region: Region,
    words: HandWords,
    poison: Option<[u64; 3]>,
    _mark: Mark,
}

impl Hand {
    /// Reads and erases what the last primary left. The caller holds the primary lock.
    pub fn inherit(region: &Region, words: HandWords) -> io::Result<Hand> {
        let crashed = region.word32(words.cause).swap(0, Relaxed) != 0;
        let valid = region.word32(words.valid).swap(0, Relaxed) != 0;
        let token = words.token.map(|offset| region.word64(offset).load(Relaxed));
        Ok(Hand {
            region: region.clone(),
            words,
            poison: (crashed && valid).then_some(token),
            _mark: Mark::at(region, words.cause)?,
        })
    }

    pub fn poison(&self) -> Option<[u64; 3]> {
        self.poison
    }

    /// The stores are read only after this thread's death, so only the compiler could reorder them.
    #[inline]
    pub fn set(&self, token: Option<[u64; 3]>) {
        let valid = self.region.word32(self.words.valid);
        compiler_fence(SeqCst);
        valid.store(0, Relaxed);
        if let Some(token) = token {
            compiler_fence(SeqCst);
            for (offset, value) in self.words.token.into_iter().zip(token) {
                self.region.word64(offset).store(value, Relaxed);
            }
            compiler_fence(SeqCst);
            valid.store(1, Relaxed);
        }
        compiler_fence(SeqCst);
    }
}
