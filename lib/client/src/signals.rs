//! Our `$RECEIVE`: the notifications of a connection's signals, which come over its lifeline.
//!
//! The same lifeline brings the consumers' signals and the connection's events. Whichever thread
//! reads it sorts them, and wakes the other side.

use std::collections::{BTreeMap, VecDeque};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;
use std::{fmt, io};

use ipc::socket::{self, Received};
use nix::sys::epoll::{Epoll, EpollCreateFlags, EpollEvent, EpollFlags};
use nix::sys::eventfd::{EfdFlags, EventFd};
use protocol::ids::{HandleId, SyncId};
use protocol::link::Notification;

use crate::sockets::Listing;
use crate::tcp::Reconnecting;
use crate::{Queue, Reason};

/// Kept for an event handler that is held up. The oldest go first.
const OUTAGE_EVENTS_MAX: usize = 64;

/// A signal that has fired.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Signal {
    /// What [`Get::signal`](crate::Get::signal) was given.
    pub tag: i32,
    /// [`Reason::NONE`] says to get again; the message is not reserved. Otherwise 2033 (the wait
    /// is over), 2016, 2161 or 2009.
    pub reason: Reason,
}

/// Whose a signal is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    Application { tag: i32 },
    Consumer,
}

/// A consumer's signal, until it is withdrawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Watch {
    Armed,
    /// Perhaps for a message that is still there, and that no other getter has been told of.
    Fired,
}

/// The connection's side. Dropping it closes its copy of the lifeline.
pub struct Signals {
    news: Arc<Mutex<News>>,
    /// Rung while the application has signals to receive.
    bell: Arc<Bell>,
}

/// The callbacks' side, which needs no hold on the connection.
#[derive(Clone)]
pub struct Listener {
    news: Arc<Mutex<News>>,
    bell: Arc<Bell>,
}

/// A TCP link's side.
pub struct Teller(Arc<Mutex<News>>);

impl Teller {
    pub fn news(&self) -> MutexGuard<'_, News> {
        lock(&self.0)
    }
}

/// What the lifeline has brought.
pub struct News {
    lifeline: Option<(Listing, OwnedFd)>,
    armed: BTreeMap<SyncId, (HandleId, Owner)>,
    last_armed: SyncId,
    /// A listener has read it before the reply to its get was.
    early: Option<Notification>,
    fired: VecDeque<(HandleId, Signal)>,
    watches: BTreeMap<HandleId, Watch>,
    /// Each at most once, in the order that they came.
    events: Vec<Reason>,
    /// For the event handler alone, which may be told of any number of reconnections.
    outage_events: VecDeque<(Reason, Option<Reconnecting>)>,
    is_reconnecting: bool,
    /// The signals up to this one were armed on a connection that has been replaced.
    void_through: SyncId,
    application: Arc<Bell>,
    listener: Option<Arc<Bell>>,
}

/// A descriptor that is readable while it is rung, or the lifeline is readable.
struct Bell {
    ready: Epoll,
    rung: EventFd,
}

impl Bell {
    fn new(lifeline: Option<BorrowedFd>) -> io::Result<Arc<Self>> {
        let ready = Epoll::new(EpollCreateFlags::EPOLL_CLOEXEC)?;
        let rung = EventFd::from_flags(EfdFlags::EFD_CLOEXEC | EfdFlags::EFD_NONBLOCK)?;
        for source in lifeline.into_iter().chain([rung.as_fd()]) {
            ready.add(source, EpollEvent::new(EpollFlags::EPOLLIN, 0))?;
        }
        Ok(Arc::new(Self { ready, rung }))
    }

    fn set(&self, is_rung: bool) {
        // Either fails only if the count is already as it should be.
        if is_rung {
            let _ = self.rung.write(1);
        } else {
            let _ = self.rung.read();
        }
    }
}

impl Signals {
    /// There is no lifeline over TCP, or if the connection has ended.
    pub fn new(lifeline: Option<BorrowedFd>) -> io::Result<Self> {
        let lifeline = lifeline.map(|lifeline| lifeline.try_clone_to_owned()).transpose()?;
        let bell = Bell::new(lifeline.as_ref().map(AsFd::as_fd))?;
        let news = News {
            events: Vec::new(),
            outage_events: VecDeque::new(),
            is_reconnecting: false,
            void_through: SyncId::default(),
            lifeline: lifeline.map(|socket| (Listing::of(&socket), socket)),
            armed: BTreeMap::new(),
            last_armed: SyncId::default(),
            early: None,
            fired: VecDeque::new(),
            watches: BTreeMap::new(),
            application: Arc::clone(&bell),
            listener: None,
        };
        Ok(Self { news: Arc::new(Mutex::new(news)), bell })
    }

    pub fn descriptor(&self) -> BorrowedFd<'_> {
        self.bell.ready.0.as_fd()
    }

    pub fn news(&self) -> MutexGuard<'_, News> {
        lock(&self.news)
    }

    pub fn teller(&self) -> Teller {
        Teller(Arc::clone(&self.news))
    }

    pub fn listener(&self) -> io::Result<Listener> {
        let mut news = self.news();
        let bell = match news.listener.clone() {
            Some(bell) => bell,
            None => Bell::new(news.lifeline.as_ref().map(|(_, socket)| socket.as_fd()))?,
        };
        news.listener = Some(Arc::clone(&bell));
        Ok(Listener { news: Arc::clone(&self.news), bell })
    }
}

impl Drop for Signals {
    fn drop(&mut self) {
        self.news().let_go();
    }
}

impl Listener {
    /// All that has come so far.
    pub fn collect(&self) -> MutexGuard<'_, News> {
        let mut news = self.news();
        news.collect();
        news
    }

    pub fn news(&self) -> MutexGuard<'_, News> {
        lock(&self.news)
    }

    pub fn wake(&self) {
        self.bell.set(true);
    }

    pub fn forget_wake_up(&self) {
        self.bell.set(false);
    }

    /// Returns at a wake-up, when the lifeline is readable, at `until`, or for no reason.
    pub fn sleep(&self, until: Option<Instant>) {
        let longest = until.map(|until| until.saturating_duration_since(Instant::now()));
        let _ = socket::wait_readable(&self.bell.ready.0, longest);
    }
}

impl fmt::Debug for Listener {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Listener")
    }
}

impl News {
    pub fn arm(&mut self, sync: SyncId, handle: HandleId, owner: Owner) {
        self.armed.insert(sync, (handle, owner));
        self.last_armed = sync;
        match owner {
            Owner::Consumer => self.watches.insert(handle, Watch::Armed),
            Owner::Application { .. } => self.watches.remove(&handle),
        };
        if let Some(early) = self.early.take() {
            self.fire(early.sync, early.reason);
        }
        if self.events.contains(&Reason::CONNECTION_BROKEN) {
            self.fire(sync, Reason::CONNECTION_BROKEN);
        } else if sync <= self.void_through {
            self.fire(sync, Reason::NONE);
        }
    }

    pub fn has_armed(&self) -> bool {
        !self.armed.is_empty()
    }

    /// Whoever armed them gets again, and so arms them on the new connection.
    pub fn void_signals(&mut self, through: SyncId) {
        self.void_through = through;
        while let Some((&sync, _)) =
            self.armed.first_key_value().filter(|(sync, _)| **sync <= through)
        {
            self.fire(sync, Reason::NONE);
        }
    }

    pub fn add_outage_event(&mut self, event: Reason, reconnecting: Option<Reconnecting>) {
        self.is_reconnecting = reconnecting.is_some();
        if self.outage_events.len() == OUTAGE_EVENTS_MAX {
            self.outage_events.pop_front();
        }
        self.outage_events.push_back((event, reconnecting));
        self.wake_listener();
    }

    pub fn take_outage_event(&mut self) -> Option<(Reason, Option<Reconnecting>)> {
        self.outage_events.pop_front()
    }

    pub fn is_reconnecting(&self) -> bool {
        self.is_reconnecting
    }

    pub fn cancel(&mut self, cancelled: HandleId) {
        self.armed.retain(|_, (handle, _)| *handle != cancelled);
        self.fired.retain(|(handle, _)| *handle != cancelled);
        self.watches.remove(&cancelled);
        self.show_fired();
    }

    /// The application's next signal.
    pub fn next(&mut self) -> Option<Signal> {
        self.collect();
        let next = self.fired.pop_front();
        self.show_fired();
        next.map(|(_, signal)| signal)
    }

    pub fn watch(&self, queue: Queue) -> Option<Watch> {
        self.watches.get(&queue.0).copied()
    }

    pub fn events(&self) -> &[Reason] {
        &self.events
    }

    pub fn add_event(&mut self, event: Reason) {
        if !self.events.contains(&event) {
            self.events.push(event);
            self.wake_listener();
        }
    }

    /// Empties the lifeline. A notification of a signal that is no longer armed is a repeat.
    pub fn collect(&mut self) {
        let mut buffer = [0; 64];
        while let Some((_, lifeline)) = &self.lifeline {
            match socket::receive(lifeline, &mut buffer) {
                Ok(Received::Nothing) => return,
                Ok(Received::Message { length, .. }) => {
                    Notification::read(&buffer[..length]).into_iter().for_each(|it| self.sort(it));
                }
                Ok(Received::HungUp) | Err(_) => self.let_go(),
            }
        }
    }

    /// The connection is over.
    pub fn end(&mut self) {
        self.collect();
        self.let_go();
    }

    pub fn sort(&mut self, notification: Notification) {
        match notification.sync {
            SyncId(0) => self.note_broken(),
            Notification::ENDING => self.add_event(notification.reason),
            sync if sync > self.last_armed => self.early = Some(notification),
            sync => self.fire(sync, notification.reason),
        }
    }

    fn let_go(&mut self) {
        if let Some(lifeline) = self.lifeline.take() {
            for bell in self.listener.iter().chain([&self.application]) {
                // It cannot fail: the lifeline was added.
                let _ = bell.ready.delete(&lifeline.1);
            }
        }
        self.note_broken();
    }

    fn note_broken(&mut self) {
        self.add_event(Reason::CONNECTION_BROKEN);
        while let Some((&sync, _)) = self.armed.first_key_value() {
            self.fire(sync, Reason::CONNECTION_BROKEN);
        }
    }

    fn fire(&mut self, sync: SyncId, reason: Reason) {
        match self.armed.remove(&sync) {
            Some((handle, Owner::Application { tag })) => {
                self.fired.push_back((handle, Signal { tag, reason }));
                self.show_fired();
            }
            // Whatever the reason, the consumer's next get finds it out.
            Some((handle, Owner::Consumer)) => {
                self.watches.insert(handle, Watch::Fired);
                self.wake_listener();
            }
            None => {}
        }
    }

    fn show_fired(&self) {
        self.application.set(!self.fired.is_empty());
    }

    fn wake_listener(&self) {
        self.listener.iter().for_each(|bell| bell.set(true));
    }
}

fn lock(news: &Mutex<News>) -> MutexGuard<'_, News> {
    news.lock().unwrap_or_else(PoisonError::into_inner)
}
