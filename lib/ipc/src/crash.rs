//! Dying quickly, and leaving word of why.
//!
//! The kernel writes a core dump before it hands a liveness lock over, so a crash that dumps would
//! stall the backup. Here every crash ends in SIGKILL instead.

use std::sync::Once;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32};
use std::{io, mem, panic, ptr};

use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, kill, sigaction};
use nix::unistd::Pid;

use crate::Region;

/// The cause stored for a panic. Any other cause but 0 is a signal's number.
pub const PANIC: u32 = 256;

const FATAL_SIGNALS: [Signal; 5] =
    [Signal::SIGSEGV, Signal::SIGBUS, Signal::SIGILL, Signal::SIGFPE, Signal::SIGABRT];

/// A fixed table, because a signal handler can neither lock nor allocate.
static MARKS: [AtomicPtr<AtomicU32>; 64] = [const { AtomicPtr::new(ptr::null_mut()) }; 64];
static CRASHING: AtomicBool = AtomicBool::new(false);

/// Makes a fatal signal, or a panic on any thread, store its cause in the marks and end in
/// SIGKILL. The panic hook that was set before runs first. Later calls do nothing.
pub fn install() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        // Rust gives each of its threads an alternate stack, so stack overflows get here too.
        let handler = SigHandler::Handler(on_fatal_signal);
        let action = SigAction::new(handler, SaFlags::SA_ONSTACK, SigSet::all());
        for signal in FATAL_SIGNALS {
            // SAFETY: the handler uses only atomics and async-signal-safe system calls.
            unsafe { sigaction(signal, &action) }.expect("fatal signals can be caught");
        }
        let previous_hook = panic::take_hook();
        panic::set_hook(Box::new(move |details| {
            previous_hook(details);
            store_cause(PANIC);
            kill_self();
        }));
    });
}

/// Registers the 32-bit word at `offset` as a [`Mark`] for the rest of this process's life.
///
/// # Panics
/// If the process has 64 marks already.
pub fn mark_on_crash(region: &Region, offset: usize) {
    mem::forget(Mark::at(region, offset).expect("a process needs only a few marks"));
}

/// A shared 32-bit word that receives the cause if this process crashes before dropping it.
#[derive(Debug)]
pub struct Mark {
    slot: &'static AtomicPtr<AtomicU32>,
    _mapping: Region,
}

impl Mark {
    /// Registers the word at `offset`. Fails if the process has 64 marks already.
    pub fn at(region: &Region, offset: usize) -> io::Result<Mark> {
        let word = ptr::from_ref(region.word32(offset)).cast_mut();
        let slot = MARKS
            .iter()
            .find(|slot| slot.compare_exchange(ptr::null_mut(), word, SeqCst, SeqCst).is_ok())
            .ok_or_else(|| io::Error::other("the table of crash marks is full"))?;
        Ok(Mark { slot, _mapping: region.clone() })
    }
}

impl Drop for Mark {
    fn drop(&mut self) {
        self.slot.store(ptr::null_mut(), SeqCst);
        // A crashing thread may have loaded the pointer already, so the word must stay mapped.
        while CRASHING.load(SeqCst) {
            std::thread::yield_now();
        }
    }
}

/// Ends this process at once, without unwinding, exit handlers or a core dump.
pub fn kill_self() -> ! {
    let _ = kill(Pid::this(), Signal::SIGKILL);
    // Only process 1 of a namespace gets here: it is immune to its own SIGKILL.
    // SAFETY: `_exit` runs none of this process's code, and is async-signal-safe.
    unsafe { libc::_exit(128 + libc::SIGKILL) }
}

extern "C" fn on_fatal_signal(number: libc::c_int) {
    store_cause(number.cast_unsigned());
    let name = Signal::try_from(number).map_or("unknown", Signal::as_str);
    for text in ["fatal signal: ", name, "\n"] {
        // SAFETY: the pointer and length are those of a string, and `write` is async-signal-safe.
        unsafe { libc::write(libc::STDERR_FILENO, text.as_ptr().cast(), text.len()) };
    }
    kill_self();
}

fn store_cause(cause: u32) {
    CRASHING.store(true, SeqCst);
    for slot in &MARKS {
        // SAFETY: a slot is null or points into a region that its `Mark` keeps mapped, and no
        // `Mark` lets go of its region once `CRASHING` is set.
        if let Some(word) = unsafe { slot.load(SeqCst).as_ref() } {
            word.store(cause, SeqCst);
        }
    }
}
