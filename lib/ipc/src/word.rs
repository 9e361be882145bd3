//! A shared word that can be slept on.
//!
//! The wake-up algorithms are generic over it, so that loom checks the code that ships.

use std::sync::atomic::{self, AtomicU32, Ordering};
use std::time::Duration;

use crate::{Region, clock};

/// The operations of an `AtomicU32` and of a futex.
pub trait Word {
    fn fence(order: Ordering);
    fn load(&self, order: Ordering) -> u32;
    fn store(&self, value: u32, order: Ordering);
    fn fetch_add(&self, value: u32, order: Ordering) -> u32;
    /// Returns the value found, which equals `current` if it was replaced.
    fn compare_and_swap(&self, current: u32, new: u32, order: Ordering) -> u32;
    /// Sleeps if the word holds `expected`. May return early.
    fn sleep_if(&self, expected: u32, timeout: Duration);
    fn wake_all(&self);
}

/// A word in a region.
#[derive(Clone, Debug)]
pub struct SharedWord {
    region: Region,
    offset: usize,
}

impl SharedWord {
    pub fn at(region: &Region, offset: usize) -> SharedWord {
        // A wrong layout should panic here, not at the first use.
        region.word32(offset);
        SharedWord { region: region.clone(), offset }
    }

    #[inline]
    fn atomic(&self) -> &AtomicU32 {
        self.region.word32(self.offset)
    }
}

impl Word for SharedWord {
    #[inline]
    fn fence(order: Ordering) {
        atomic::fence(order);
    }

    #[inline]
    fn load(&self, order: Ordering) -> u32 {
        self.atomic().load(order)
    }

    #[inline]
    fn store(&self, value: u32, order: Ordering) {
        self.atomic().store(value, order);
    }

    #[inline]
    fn fetch_add(&self, value: u32, order: Ordering) -> u32 {
        self.atomic().fetch_add(value, order)
    }

    #[inline]
    fn compare_and_swap(&self, current: u32, new: u32, order: Ordering) -> u32 {
        let (Ok(found) | Err(found)) =
            self.atomic().compare_exchange(current, new, order, Ordering::Relaxed);
        found
    }

    fn sleep_if(&self, expected: u32, timeout: Duration) {
        let (word, timeout) = (self.atomic().as_ptr(), clock::timespec(timeout));
        // SAFETY: the kernel only reads the word and the timeout, and both outlive the call.
        // Every failure (a changed word, a signal, the timeout) is an allowed early return.
        unsafe {
            libc::syscall(libc::SYS_futex, word, libc::FUTEX_WAIT, expected, &raw const timeout)
        };
    }

    fn wake_all(&self) {
        // SAFETY: FUTEX_WAKE uses the address only as a key, and touches no memory of ours.
        unsafe {
            libc::syscall(libc::SYS_futex, self.atomic().as_ptr(), libc::FUTEX_WAKE, i32::MAX)
        };
    }
}
