//! A lock that the kernel hands over when its holder dies.
//!
//! ```text
//!  0 ┌──────────────────────────────────────────────────────┐
//!    │ the C library's robust, process-shared mutex; unused │
//! 64 └──────────────────────────────────────────────────────┘
//! ```
//!
//! The mutex holds pointers that its holder follows. So share it only with trusted processes built
//! on the same C library, and put nothing else in its bytes.

use std::io;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::sync::atomic::Ordering::Acquire;
use std::time::{Duration, SystemTime};

use crate::{Region, clock};

/// Where the C library keeps the futex word, whose format the kernel defines.
const FUTEX_OFFSET: usize = if cfg!(target_env = "musl") { 4 } else { 0 };
/// The futex word's bits for the holder's thread ID. The kernel clears them when it dies.
const FUTEX_THREAD_MASK: u32 = 0x3fff_ffff;

const _: () = assert!(size_of::<libc::pthread_mutex_t>() <= LivenessLock::BYTES);

/// A robust mutex. It passes on when the holding *thread* ends, before its memory is torn down.
#[derive(Clone, Debug)]
pub struct LivenessLock {
    region: Region,
    offset: usize,
}

/// Proof of holding a [`LivenessLock`]. Unlocks when dropped.
#[derive(Debug)]
#[must_use = "dropping it unlocks"]
pub struct Held {
    /// Keeps the mutex mapped: the thread's list of robust mutexes points into it.
    lock: LivenessLock,
    /// Only the thread that locked may unlock.
    not_send: PhantomData<*const ()>,
}

impl LivenessLock {
    /// The room a lock takes.
    pub const BYTES: usize = 64;

    /// Sets up the lock at `offset`, a multiple of 8. Call it once, before sharing the region.
    pub fn init(region: &Region, offset: usize) -> io::Result<LivenessLock> {
        let lock = LivenessLock::at(region, offset);
        let mut storage = MaybeUninit::uninit();
        let attributes = storage.as_mut_ptr();
        // SAFETY: the attributes are initialised before their other uses and own no resources on
        // Linux. The mutex is in bounds and aligned, and nobody uses it yet.
        unsafe {
            check(libc::pthread_mutexattr_init(attributes))?;
            check(libc::pthread_mutexattr_setpshared(attributes, libc::PTHREAD_PROCESS_SHARED))?;
            check(libc::pthread_mutexattr_setrobust(attributes, libc::PTHREAD_MUTEX_ROBUST))?;
            // Locking twice from one thread should be an error, not a hang.
            check(libc::pthread_mutexattr_settype(attributes, libc::PTHREAD_MUTEX_ERRORCHECK))?;
            check(libc::pthread_mutex_init(lock.mutex(), attributes))?;
        }
        Ok(lock)
    }

    /// The lock that the region's creator set up at `offset`.
    pub fn at(region: &Region, offset: usize) -> LivenessLock {
        region.check_bounds(offset, LivenessLock::BYTES);
        LivenessLock { region: region.clone(), offset }
    }

    /// Waits until the holder unlocks or dies.
    pub fn lock(&self) -> io::Result<Held> {
        // SAFETY: `init` set the mutex up, and `Held` keeps it mapped while it is locked.
        self.acquired(unsafe { libc::pthread_mutex_lock(self.mutex()) })
    }

    /// Takes the lock unless a living thread holds it.
    pub fn try_lock(&self) -> io::Result<Option<Held>> {
        // SAFETY: `init` set the mutex up, and `Held` keeps it mapped while it is locked.
        match unsafe { libc::pthread_mutex_trylock(self.mutex()) } {
            libc::EBUSY | libc::EDEADLK => Ok(None),
            code => self.acquired(code).map(Some),
        }
    }

    /// Like [`lock`](Self::lock), but gives up after `timeout` on the wall clock.
    pub fn lock_within(&self, timeout: Duration) -> io::Result<Option<Held>> {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let deadline = clock::timespec(now.saturating_add(timeout));
        // SAFETY: as in `lock`, and the deadline outlives the call.
        match unsafe { libc::pthread_mutex_timedlock(self.mutex(), &raw const deadline) } {
            libc::ETIMEDOUT => Ok(None),
            code => self.acquired(code).map(Some),
        }
    }

    /// Whether a living thread holds the lock. This is one load.
    #[inline]
    pub fn is_held(&self) -> bool {
        self.holder().is_some()
    }

    /// The ID of the living thread that holds the lock.
    #[inline]
    pub fn holder(&self) -> Option<u32> {
        let word = self.region.word32(self.offset + FUTEX_OFFSET).load(Acquire);
        Some(word & FUTEX_THREAD_MASK).filter(|&thread| thread != 0)
    }

    fn acquired(&self, code: libc::c_int) -> io::Result<Held> {
        if code == libc::EOWNERDEAD {
            // SAFETY: EOWNERDEAD means that this thread now holds the mutex.
            check(unsafe { libc::pthread_mutex_consistent(self.mutex()) })?;
        } else {
            check(code)?;
        }
        Ok(Held { lock: self.clone(), not_send: PhantomData })
    }

    fn mutex(&self) -> *mut libc::pthread_mutex_t {
        self.region.aligned_address(self.offset)
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        // SAFETY: `Held` cannot leave the thread that locked the mutex, and keeps it mapped.
        unsafe { libc::pthread_mutex_unlock(self.lock.mutex()) };
    }
}

fn check(code: libc::c_int) -> io::Result<()> {
    if code == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(code)) }
}
