//! Waiting on every descriptor at once.

use std::io;
use std::os::fd::AsFd;
use std::time::Duration;

use nix::errno::Errno;
use nix::sys::epoll::{Epoll, EpollCreateFlags, EpollEvent, EpollFlags, EpollTimeout};
use process::Step;

const BATCH_EVENTS_MAX: usize = 64;

/// An event may be stale by its turn in a batch, so each handler checks for itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Listener,
    Reaper,
    PartnerExit,
    /// A child's control socket, by port.
    Control(u16),
    /// A child's pidfd, by port.
    Exit(u16),
    Caller(u64),
}

impl Source {
    const TAG_BITS: u32 = 3;

    fn token(self) -> u64 {
        let (tag, number) = match self {
            Self::Listener => (0, 0),
            Self::Reaper => (1, 0),
            Self::PartnerExit => (2, 0),
            Self::Control(port) => (3, port.into()),
            Self::Exit(port) => (4, port.into()),
            Self::Caller(number) => (5, number),
        };
        number << Self::TAG_BITS | tag
    }

    fn from_token(token: u64) -> Self {
        let number = token >> Self::TAG_BITS;
        let port = || u16::try_from(number).expect("the token was made from a port");
        match token % (1 << Self::TAG_BITS) {
            0 => Self::Listener,
            1 => Self::Reaper,
            2 => Self::PartnerExit,
            3 => Self::Control(port()),
            4 => Self::Exit(port()),
            _ => Self::Caller(number),
        }
    }
}

#[derive(Debug)]
pub struct Events(Epoll);

impl Events {
    pub fn new() -> io::Result<Self> {
        Epoll::new(EpollCreateFlags::EPOLL_CLOEXEC).map(Self).step("create an epoll")
    }

    pub fn watch(&self, descriptor: impl AsFd, source: Source) -> io::Result<()> {
        let event = EpollEvent::new(EpollFlags::EPOLLIN, source.token());
        self.0.add(descriptor, event).step(format_args!("watch {source:?}"))
    }

    /// Whether room to write is an event too.
    pub fn want_room(&self, descriptor: impl AsFd, source: Source, wanted: bool) -> io::Result<()> {
        let room = if wanted { EpollFlags::EPOLLOUT } else { EpollFlags::empty() };
        let mut event = EpollEvent::new(EpollFlags::EPOLLIN | room, source.token());
        self.0.modify(descriptor, &mut event).step(format_args!("watch {source:?}"))
    }

    /// Closing is not enough: a descriptor stays watched while any process has a copy.
    pub fn forget(&self, descriptor: impl AsFd) {
        // It fails only if the descriptor was not watched.
        let _ = self.0.delete(descriptor);
    }

    pub fn wait(&self, timeout: Duration) -> io::Result<Vec<Source>> {
        let milliseconds = u16::try_from(timeout.as_micros().div_ceil(1000)).unwrap_or(u16::MAX);
        let mut events = [EpollEvent::empty(); BATCH_EVENTS_MAX];
        let count = match self.0.wait(&mut events, EpollTimeout::from(milliseconds)) {
            Err(Errno::EINTR) => 0,
            count => count.step("wait for events")?,
        };
        Ok(events[..count].iter().map(|event| Source::from_token(event.data())).collect())
    }
}
