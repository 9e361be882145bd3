//! Threads inside an application.

use std::io;
use std::thread::{self, Thread};

use nix::sys::signal::{SigSet, SigmaskHow};

/// The thread inherits a full mask, so the application's signals never land on it.
pub fn spawn_without_signals(
    name: &str,
    work: impl FnOnce() + Send + 'static,
) -> io::Result<Thread> {
    let mask = SigSet::all().thread_swap_mask(SigmaskHow::SIG_SETMASK)?;
    let started = thread::Builder::new().name(name.to_owned()).spawn(work);
    mask.thread_set_mask()?;
    Ok(started?.thread().clone())
}
