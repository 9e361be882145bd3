//! A list of the sockets that keep this process's connections alive.

use std::os::fd::{AsFd, AsRawFd, RawFd};
use std::sync::{Mutex, MutexGuard, PoisonError};

static SOCKETS: Mutex<Vec<RawFd>> = Mutex::new(Vec::new());

/// The sockets of every connection in this process, for a program that forks without an `exec`.
///
/// A connection lasts until the last copy of its sockets is closed. So hold this across the fork,
/// and in the child close what [`Self::disown`] gives, and never use or drop a connection from before.
#[derive(Debug)]
pub struct OpenSockets(MutexGuard<'static, Vec<RawFd>>);

impl OpenSockets {
    /// No listed socket is closed until this is dropped.
    pub fn lock() -> Self {
        Self(SOCKETS.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Empties the list.
    pub fn disown(&mut self) -> impl Iterator<Item = RawFd> {
        self.0.drain(..)
    }
}

/// A socket's place in the list. It must be dropped before the socket, whose number is then reused.
pub struct Listing(RawFd);

impl Listing {
    pub fn of(socket: impl AsFd) -> Self {
        let number = socket.as_fd().as_raw_fd();
        OpenSockets::lock().0.push(number);
        Self(number)
    }
}

impl Drop for Listing {
    fn drop(&mut self) {
        OpenSockets::lock().0.retain(|&number| number != self.0);
    }
}
