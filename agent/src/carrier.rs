//! What carries a link's bytes: shared memory, or TCP. Nothing here blocks.

use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use ipc::Duplex;
use net::Wire;
use nix::sys::epoll::EpollFlags;
use protocol::link::{Header, Kind};
use protocol::network::silence_limit;
use zerocopy::FromBytes;

/// A client that sends nothing but heartbeats then gives the others a turn.
const HEARTBEATS_PER_TURN: usize = 16;

/// Why a link cannot go on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    /// The client has written something that no client library would.
    Rubbish,
    Closed,
    Silent,
    /// It was not admitted in the time allowed.
    Late,
}

pub enum Carrier {
    Shared(Duplex),
    Tcp(Tcp),
}

/// The socket is watched for edges, so it counts as ready until a try shows that it is not.
pub struct Tcp {
    pub wire: Wire,
    may_read: bool,
    may_write: bool,
    /// Something may have come since the call in hand did. Most calls are over before that.
    is_skim_due: bool,
    /// The start of the next frame, read while the last is being answered.
    ahead: Vec<u8>,
    /// Zero is none.
    pub heartbeat: Duration,
    last_heard: Instant,
    last_spoke: Instant,
}

impl Carrier {
    pub fn tcp(wire: Wire) -> Self {
        let now = Instant::now();
        Self::Tcp(Tcp {
            wire,
            may_read: true,
            may_write: true,
            is_skim_due: false,
            ahead: Vec::new(),
            heartbeat: Duration::ZERO,
            last_heard: now,
            last_spoke: now,
        })
    }

    pub fn is_tcp(&self) -> bool {
        matches!(self, Self::Tcp(_))
    }

    pub fn interest(&self) -> EpollFlags {
        match self {
            Self::Shared(_) => EpollFlags::EPOLLIN,
            Self::Tcp(_) => EpollFlags::EPOLLIN | EpollFlags::EPOLLOUT | EpollFlags::EPOLLET,
        }
    }

    /// Its socket has news. False if that is the peer's end.
    pub fn wake(&mut self) -> bool {
        match self {
            Self::Shared(duplex) => return duplex.take_wake_up(),
            Self::Tcp(tcp) => (tcp.may_read, tcp.may_write, tcp.is_skim_due) = (true, true, true),
        }
        true
    }

    pub fn set_asleep(&self, is_asleep: bool) {
        match self {
            Self::Shared(duplex) if is_asleep => duplex.sleep_flag().announce(),
            Self::Shared(duplex) => duplex.sleep_flag().clear(),
            Self::Tcp(_) => {}
        }
    }

    pub fn has_data(&self) -> bool {
        match self {
            Self::Shared(duplex) => duplex.has_data(),
            Self::Tcp(tcp) => tcp.may_read || !tcp.ahead.is_empty(),
        }
    }

    pub fn has_room(&self) -> bool {
        match self {
            Self::Shared(duplex) => duplex.has_room(),
            Self::Tcp(tcp) => tcp.may_write,
        }
    }

    pub fn has_unflushed(&self) -> bool {
        matches!(self, Self::Tcp(tcp) if tcp.wire.has_unflushed())
    }

    pub fn can_skim(&self) -> bool {
        matches!(self, Self::Tcp(tcp) if tcp.is_skim_due && tcp.may_read && tcp.ahead.len() < Header::BYTES)
    }

    /// Between frames: reads past heartbeats, so that a waiting client's end or silence is seen.
    pub fn skim(&mut self) -> Result<(), Fault> {
        let Self::Tcp(tcp) = self else { return Ok(()) };
        let mut ahead = std::mem::take(&mut tcp.ahead);
        for _ in 0..HEARTBEATS_PER_TURN {
            let missing = Header::BYTES - ahead.len();
            tcp.receive(&mut ahead, missing)?;
            match Header::read_from_bytes(&ahead) {
                Ok(Header { kind: Kind::HEARTBEAT, payload_bytes: 0, .. }) => ahead.clear(),
                _ => break,
            }
        }
        tcp.ahead = ahead;
        Ok(())
    }

    /// Appends up to `most` bytes, and says how many.
    pub fn read(&mut self, into: &mut Vec<u8>, most: usize) -> Result<usize, Fault> {
        match self {
            Self::Shared(duplex) => duplex.read(into, most).map_err(|_| Fault::Rubbish),
            Self::Tcp(tcp) => {
                tcp.is_skim_due = false;
                let early = most.min(tcp.ahead.len());
                into.extend(tcp.ahead.drain(..early));
                Ok(early + tcp.receive(into, most - early)?)
            }
        }
    }

    /// Writes as much as there is room for, and says how much.
    pub fn write(&mut self, bytes: &[u8]) -> Result<usize, Fault> {
        match self {
            Self::Shared(duplex) => duplex.write(&[bytes]).map_err(|_| Fault::Rubbish),
            Self::Tcp(tcp) => tcp.send(bytes).map_err(|_| Fault::Closed),
        }
    }
}

impl Tcp {
    fn receive(&mut self, into: &mut Vec<u8>, most: usize) -> Result<usize, Fault> {
        if most == 0 {
            return Ok(0);
        }
        let read = self.wire.read(into, most).map_err(|_| Fault::Closed)?;
        if read == 0 {
            self.may_read = false;
        } else {
            self.last_heard = Instant::now();
        }
        Ok(read)
    }

    fn send(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        let written = if self.wire.flush()? { self.wire.write(&[bytes])? } else { 0 };
        self.may_write = written > 0 || (bytes.is_empty() && !self.wire.has_unflushed());
        if written > 0 {
            self.last_spoke = Instant::now();
        }
        // A client that is reading a long reply sends nothing, and is alive all the same.
        if written > 0 && written < bytes.len() {
            self.last_heard = self.last_spoke;
        }
        Ok(written)
    }

    /// Whether a heartbeat is due. `is_listening` is false while the agent is what holds things up.
    pub fn check_pulse(&mut self, now: Instant, is_listening: bool) -> Result<bool, Fault> {
        // The client's end may have come in with its last call.
        self.is_skim_due = true;
        if self.heartbeat.is_zero() {
            return Ok(false);
        }
        if !is_listening && self.ahead.len() == Header::BYTES {
            self.last_heard = now;
        }
        if now.saturating_duration_since(self.last_heard) > silence_limit(self.heartbeat) {
            return Err(Fault::Silent);
        }
        Ok(now.saturating_duration_since(self.last_spoke) >= self.heartbeat)
    }
}

impl AsFd for Carrier {
    fn as_fd(&self) -> BorrowedFd<'_> {
        match self {
            Self::Shared(duplex) => duplex.as_fd(),
            Self::Tcp(tcp) => tcp.wire.as_fd(),
        }
    }
}
