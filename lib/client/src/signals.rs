//! Our `$RECEIVE`: the notifications of a connection's signals, which come over its lifeline.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use ipc::socket::{self, Received};
use nix::sys::epoll::{Epoll, EpollCreateFlags, EpollEvent, EpollFlags};
use nix::sys::eventfd::{EfdFlags, EventFd};
use protocol::ids::{HandleId, SyncId};
use protocol::link::Notification;

use crate::Reason;
use crate::sockets::Listing;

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

pub struct Signals {
    /// Readable while the lifeline is, or `fired` holds something.
    ready: Epoll,
    has_fired: EventFd,
    lifeline: Option<(Listing, OwnedFd)>,
    armed: BTreeMap<SyncId, (HandleId, i32)>,
    fired: VecDeque<(HandleId, Signal)>,
}

impl Signals {
    pub fn new(lifeline: Option<BorrowedFd>) -> io::Result<Self> {
        let lifeline = lifeline.map(|lifeline| lifeline.try_clone_to_owned()).transpose()?;
        let ready = Epoll::new(EpollCreateFlags::EPOLL_CLOEXEC)?;
        let has_fired = EventFd::from_flags(EfdFlags::EFD_CLOEXEC | EfdFlags::EFD_NONBLOCK)?;
        for source in lifeline.iter().map(AsFd::as_fd).chain([has_fired.as_fd()]) {
            ready.add(source, EpollEvent::new(EpollFlags::EPOLLIN, 0))?;
        }
        let lifeline = lifeline.map(|socket| (Listing::of(&socket), socket));
        Ok(Self { ready, has_fired, lifeline, armed: BTreeMap::new(), fired: VecDeque::new() })
    }

    pub fn descriptor(&self) -> BorrowedFd<'_> {
        self.ready.0.as_fd()
    }

    pub fn arm(&mut self, sync: SyncId, handle: HandleId, tag: i32) {
        self.armed.insert(sync, (handle, tag));
    }

    pub fn cancel(&mut self, closed: HandleId) {
        self.armed.retain(|_, (handle, _)| *handle != closed);
        self.fired.retain(|(handle, _)| *handle != closed);
        self.show_fired();
    }

    pub fn next(&mut self) -> Option<Signal> {
        self.collect();
        let next = self.fired.pop_front();
        self.show_fired();
        next.map(|(_, signal)| signal)
    }

    /// Empties the lifeline. A notification of a signal that is not armed is a repeat.
    pub fn collect(&mut self) {
        let mut buffer = [0; 64];
        while let Some((_, lifeline)) = &self.lifeline {
            match socket::receive(lifeline, &mut buffer) {
                Ok(Received::Nothing) => return,
                Ok(Received::Message { length, .. }) => match Notification::read(&buffer[..length])
                {
                    Some(Notification { sync: SyncId(0), .. }) => self.fire_all_as_broken(),
                    Some(Notification { sync, reason, .. }) => self.fire(sync, reason),
                    None => {}
                },
                Ok(Received::HungUp) | Err(_) => self.let_go(),
            }
        }
    }

    /// The connection is over.
    pub fn end(&mut self) {
        self.collect();
        self.let_go();
    }

    fn let_go(&mut self) {
        if let Some(lifeline) = self.lifeline.take() {
            // It cannot fail: the lifeline was added.
            let _ = self.ready.delete(&lifeline.1);
        }
        self.fire_all_as_broken();
    }

    fn fire_all_as_broken(&mut self) {
        while let Some((&sync, _)) = self.armed.first_key_value() {
            self.fire(sync, Reason::CONNECTION_BROKEN);
        }
    }

    fn fire(&mut self, sync: SyncId, reason: Reason) {
        if let Some((handle, tag)) = self.armed.remove(&sync) {
            self.fired.push_back((handle, Signal { tag, reason }));
            self.show_fired();
        }
    }

    fn show_fired(&self) {
        // Either fails only if the count is already as it should be.
        if self.fired.is_empty() {
            let _ = self.has_fired.read();
        } else {
            let _ = self.has_fired.write(1);
        }
    }
}
