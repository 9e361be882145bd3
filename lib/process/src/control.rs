//! The messages on a child's control socket, which is its standard input.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use ipc::codec;
use ipc::socket::{self, Received};
use mqi::QueueManagerName;
use nix::sys::socket::{SockType, getsockopt, sockopt};
use protocol::ids::{ArenaId, ConnectionId, ListenerId, ProcessId};
use protocol::network::Arrival;
use protocol::settings::{Settings, Web};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::logging::Line;

/// The longest encoded message: room for a log line, a path, or the settings less their routing.
pub const CONTROL_BYTES_MAX: usize = 12 * 1024;

/// A new supervisor sends again whatever its predecessor may not have sent, links apart.
#[derive(Debug, Serialize, Deserialize)]
pub enum ToChild {
    /// With the run lock, the board, the port's bell, and the region that it names.
    Setup(Setup),
    Stop,
    /// With the client's socket.
    Link {
        number: u32,
        connection: ConnectionId,
    },
    /// With the TCP socket and the ticket. It is numbered like a link.
    Caller {
        number: u32,
        arrival: Box<Arrival>,
    },
    /// No link up to this number is still on its way: a dead supervisor may have skipped one.
    LinksThrough(u32),
    /// With the port's bell.
    Bell(u16),
    /// With the region.
    Arena(ArenaId),
    Arenas(Vec<ArenaId>),
    /// With the client's socket.
    Lifeline {
        number: u64,
        connection: ConnectionId,
    },
    NoLifeline(ConnectionId),
    DeadAgent(ProcessId),
    Configured,
    /// With the socket.
    Listening(ListenerId),
    AllListening,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Setup {
    pub queue_manager: QueueManagerName,
    pub id: ProcessId,
    pub instance: u16,
    pub is_paired: bool,
    /// Without one it keeps the allowed CPUs, which every process inherits from the reaper.
    pub cpu: Option<u16>,
    pub nice: Option<i8>,
    /// For cache managers.
    pub limit_bytes: u64,
    pub share: Option<Share>,
    /// For a replica's journal: the socket at which the others call comes last.
    pub has_replica_port: bool,
    /// For `amqweb`.
    pub web: Option<Box<Web>>,
}

/// What the region that comes with a setup is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Share {
    FrozenSettings,
    JournalArena,
    Pair,
    CacheArena(ArenaId),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum FromChild {
    Log(Line),
    /// The board has news.
    Look,
    /// With the region.
    OfferArena(ArenaId),
    LifelineSettled(u64),
    AgentSettled(ProcessId),
    Settings(Box<Settings>),
    WantLifeline(ConnectionId),
    /// With the TCP socket and the ticket.
    Caller {
        is_client: bool,
        arrival: Box<Arrival>,
    },
    /// With the socket.
    KeepListening(ListenerId),
    StopListening(ListenerId),
    /// With the pause.
    TookOver(Duration),
}

/// What comes back on a caller's ticket. If it closes with neither, the caller was lost on the way.
pub mod ticket {
    /// From the process that now serves the caller.
    pub const TAKEN: u8 = 1;
    /// From the supervisor, at the limit on connections.
    pub const NO_ROOM: u8 = 2;
}

#[derive(Debug)]
pub enum Incoming<T> {
    Message(T, Descriptors),
    Nothing,
    HungUp,
}

/// The descriptors that came with a message, in order.
#[derive(Debug)]
pub struct Descriptors(std::vec::IntoIter<OwnedFd>);

impl Descriptors {
    pub fn take(&mut self) -> io::Result<OwnedFd> {
        self.0.next().ok_or_else(|| io::Error::other("a message lacks a descriptor"))
    }
}

impl From<Vec<OwnedFd>> for Descriptors {
    fn from(descriptors: Vec<OwnedFd>) -> Self {
        Self(descriptors.into_iter())
    }
}

/// Sends one message, or fails with `WouldBlock`.
pub fn send(
    socket: impl AsFd,
    message: &impl Serialize,
    descriptors: &[BorrowedFd],
) -> io::Result<()> {
    let mut bytes = Vec::new();
    codec::encode(message, &mut bytes);
    socket::send(socket, &bytes, descriptors)
}

/// Receives one message without blocking.
pub fn receive<T: DeserializeOwned>(socket: impl AsFd) -> io::Result<Incoming<T>> {
    let mut buffer = [0; CONTROL_BYTES_MAX];
    Ok(match socket::receive(socket, &mut buffer)? {
        Received::Message { length, descriptors } => {
            Incoming::Message(codec::decode(&buffer[..length])?, descriptors.into())
        }
        Received::Nothing => Incoming::Nothing,
        Received::HungUp => Incoming::HungUp,
    })
}

/// Waits for one message. None means that the peer has gone.
pub fn wait_for<T: DeserializeOwned>(socket: impl AsFd) -> io::Result<Option<(T, Descriptors)>> {
    loop {
        match receive(&socket)? {
            Incoming::Message(message, descriptors) => return Ok(Some((message, descriptors))),
            Incoming::HungUp => return Ok(None),
            Incoming::Nothing => socket::wait_readable(&socket, None)?,
        };
    }
}

/// This process's control socket. None if it was started by hand.
pub fn inherited() -> Option<OwnedFd> {
    let input = io::stdin().as_fd().try_clone_to_owned().ok()?;
    (getsockopt(&input, sockopt::SockType) == Ok(SockType::SeqPacket)).then_some(input)
}
