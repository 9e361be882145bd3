//! The thread that looks after a TCP connection while the application makes no call.
//!
//! It makes a new link within the grace period, exchanges heartbeats, reads notifications, and
//! reconnects and rebalances. Until the application uses signals or callbacks, no reply wakes it.

use std::io;
use std::os::fd::AsFd;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, OnceLock, TryLockError, Weak};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::sys::epoll::{Epoll, EpollCreateFlags, EpollEvent, EpollFlags};
use nix::sys::eventfd::{EfdFlags, EventFd};

use crate::Error;
use crate::conversation::Conversation;
use crate::keeper::spawn_without_signals;
use crate::signals::{News, Teller};

/// How soon it looks again at a connection that was in a call. The pause doubles.
const BUSY_PAUSE_MIN: Duration = Duration::from_millis(2);
const BUSY_PAUSE_MAX: Duration = Duration::from_millis(500);

/// What the application's thread and the watcher share without a lock.
pub struct Lookout {
    ready: Epoll,
    rung: EventFd,
    teller: OnceLock<Teller>,
    /// The application is disconnecting, or has dropped the connection.
    is_leaving: AtomicBool,
    /// How long to wait before the next attempt to reconnect. None gives up.
    pub delays: Sender<Option<Duration>>,
}

impl Lookout {
    pub fn new() -> io::Result<(Arc<Self>, Receiver<Option<Duration>>)> {
        let ready = Epoll::new(EpollCreateFlags::EPOLL_CLOEXEC)?;
        let rung = EventFd::from_flags(EfdFlags::EFD_CLOEXEC | EfdFlags::EFD_NONBLOCK)?;
        ready.add(&rung, EpollEvent::new(EpollFlags::EPOLLIN, 0))?;
        let (delays, receiver) = mpsc::channel();
        let (teller, is_leaving) = Default::default();
        Ok((Arc::new(Self { ready, rung, teller, is_leaving, delays }), receiver))
    }

    pub fn watch(&self, socket: impl AsFd) -> nix::Result<()> {
        let input =
            if self.teller.get().is_some() { EpollFlags::EPOLLIN } else { EpollFlags::empty() };
        let mut event = EpollEvent::new(EpollFlags::EPOLLRDHUP | input, 0);
        match self.ready.modify(&socket, &mut event) {
            Err(Errno::ENOENT) => self.ready.add(&socket, event),
            result => result,
        }
    }

    pub fn forget(&self, socket: impl AsFd) {
        // It cannot fail: the socket was added.
        let _ = self.ready.delete(socket);
        self.ring();
    }

    pub fn ring(&self) {
        // It fails only if it is rung already.
        let _ = self.rung.write(1);
    }

    /// From now on, notifications have somewhere to go.
    pub fn report_to(&self, teller: Teller) {
        self.teller.get_or_init(|| teller);
        self.ring();
    }

    pub fn tell(&self, change: impl FnOnce(&mut News)) {
        if let Some(teller) = self.teller.get() {
            change(&mut teller.news());
        }
    }

    pub fn is_leaving(&self) -> bool {
        self.is_leaving.load(Relaxed)
    }
}

pub struct Watcher {
    thread: Thread,
    pub lookout: Arc<Lookout>,
}

impl Watcher {
    pub fn start(
        conversation: Weak<Mutex<Conversation>>,
        lookout: Arc<Lookout>,
    ) -> Result<Self, Error> {
        let own = Arc::clone(&lookout);
        let thread = spawn_without_signals("pairmq-watcher", move || watch(&conversation, &own))?;
        Ok(Self { thread, lookout })
    }

    /// The call that it may have found in its way is over, and has left something to wait for.
    pub fn alert(&self) {
        self.thread.unpark();
    }

    /// Cuts short a reconnection that nobody wants any more.
    pub fn note_leaving(&self) {
        self.lookout.is_leaving.store(true, Relaxed);
        let _ = self.lookout.delays.send(Some(Duration::ZERO));
    }
}

/// The conversation is dropped first, so the thread wakes to find it gone.
impl Drop for Watcher {
    fn drop(&mut self) {
        self.note_leaving();
        self.lookout.ring();
        self.alert();
    }
}

fn watch(conversation: &Weak<Mutex<Conversation>>, lookout: &Lookout) {
    let mut pause = BUSY_PAUSE_MIN;
    loop {
        let _ = lookout.rung.read();
        let Some(shared) = conversation.upgrade() else { return };
        let tended = match shared.try_lock() {
            Ok(mut conversation) => Some(conversation.tend()),
            Err(TryLockError::WouldBlock) => None,
            Err(TryLockError::Poisoned(_)) => return,
        };
        drop(shared);
        match tended {
            // The next call reports it.
            Some(Err(_)) => return,
            Some(Ok(due)) => {
                pause = BUSY_PAUSE_MIN;
                let left = due.map(|due| due.saturating_duration_since(Instant::now()));
                let _ = ipc::socket::wait_readable(&lookout.ready.0, left);
            }
            None => {
                thread::park_timeout(pause);
                pause = BUSY_PAUSE_MAX.min(pause * 2);
            }
        }
    }
}
