//! Slow work, done on threads of its own so that the other links never wait for it.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::{Arc, mpsc};
use std::thread;

use nix::sys::eventfd::{EfdFlags, EventFd};

/// Its descriptor is readable when an errand is done.
pub struct Errands<T> {
    sender: mpsc::Sender<T>,
    results: mpsc::Receiver<T>,
    bell: Arc<EventFd>,
}

impl<T: Send + 'static> Errands<T> {
    pub fn new() -> io::Result<Self> {
        let (sender, results) = mpsc::channel();
        let bell = EventFd::from_flags(EfdFlags::EFD_CLOEXEC | EfdFlags::EFD_NONBLOCK)?.into();
        Ok(Self { sender, results, bell })
    }

    pub fn start(&self, errand: impl FnOnce() -> T + Send + 'static) -> io::Result<()> {
        let (sender, bell) = (self.sender.clone(), Arc::clone(&self.bell));
        let run = move || {
            // Either fails only if the agent is ending.
            let _ = sender.send(errand());
            let _ = bell.write(1);
        };
        thread::Builder::new().spawn(run).map(drop)
    }

    pub fn take_results(&self) -> Vec<T> {
        let _ = self.bell.read();
        self.results.try_iter().collect()
    }
}

impl<T> AsFd for Errands<T> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.bell.as_fd()
    }
}
