//! Waiting for one descriptor.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, ppoll};

use crate::clock;

/// Waits until there is something to read, or a hang-up. False means that `timeout` passed.
pub fn wait_readable(descriptor: impl AsFd, timeout: Option<Duration>) -> io::Result<bool> {
    wait(descriptor.as_fd(), PollFlags::POLLIN, timeout)
}

/// Waits until there is room to write, or a hang-up. False means that `timeout` passed.
pub fn wait_writable(descriptor: impl AsFd, timeout: Option<Duration>) -> io::Result<bool> {
    wait(descriptor.as_fd(), PollFlags::POLLOUT, timeout)
}

fn wait(descriptor: BorrowedFd, events: PollFlags, timeout: Option<Duration>) -> io::Result<bool> {
    let start = Instant::now();
    let ready = retry_interrupted(|| {
        let left = timeout.map(|timeout| clock::timespec(timeout.saturating_sub(start.elapsed())));
        ppoll(&mut [PollFd::new(descriptor, events)], left.map(Into::into), None)
    })?;
    Ok(ready > 0)
}

pub fn retry_interrupted<T>(mut call: impl FnMut() -> nix::Result<T>) -> nix::Result<T> {
    loop {
        match call() {
            Err(Errno::EINTR) => {}
            result => return result,
        }
    }
}
