//! Making connections.

use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::path::Path;
use std::{fs, io};

use nix::errno::Errno;
use nix::fcntl::{OFlag, open};
use nix::sys::socket::{self, AddressFamily, Backlog, SockFlag, SockType, UnixAddr, sockopt};
use nix::sys::stat::Mode;

use crate::readiness::retry_interrupted;

/// Who made the other end of a connection, as the kernel saw it then.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Peer {
    /// The process ID, or 0 if it is in a PID namespace that this process cannot see.
    pub pid: i32,
    /// The effective user ID.
    pub uid: u32,
}

/// Two connected sockets.
pub fn pair() -> io::Result<(OwnedFd, OwnedFd)> {
    Ok(socket::socketpair(AddressFamily::Unix, SockType::SeqPacket, None, SockFlag::SOCK_CLOEXEC)?)
}

/// Listens at `path` without blocking. Any file there is replaced, so the caller must know that
/// no other listener is meant to be running.
pub fn listen(path: &Path) -> io::Result<OwnedFd> {
    let listener = new_socket(SockFlag::SOCK_NONBLOCK)?;
    match fs::remove_file(path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
        _ => {}
    }
    with_address(path, |address| socket::bind(listener.as_raw_fd(), address))?;
    socket::listen(&listener, Backlog::MAXALLOWABLE)?;
    Ok(listener)
}

/// Connects to the listener at `path`. Blocks only while its backlog is full.
pub fn connect(path: &Path) -> io::Result<OwnedFd> {
    let connection = new_socket(SockFlag::empty())?;
    with_address(path, |address| {
        retry_interrupted(|| socket::connect(connection.as_raw_fd(), address))
    })?;
    Ok(connection)
}

/// The next waiting connection, if there is one.
pub fn accept(listener: impl AsFd) -> io::Result<Option<OwnedFd>> {
    loop {
        match socket::accept4(&listener, SockFlag::SOCK_CLOEXEC) {
            Ok(connection) => return Ok(Some(connection)),
            Err(Errno::EAGAIN) => return Ok(None),
            Err(Errno::EINTR | Errno::ECONNABORTED) => {}
            Err(error) => return Err(error.into()),
        }
    }
}

/// Who is at the other end.
pub fn peer(connection: impl AsFd) -> io::Result<Peer> {
    let credentials = socket::getsockopt(&connection, sockopt::PeerCredentials)?;
    Ok(Peer { pid: credentials.pid(), uid: credentials.uid() })
}

fn new_socket(flags: SockFlag) -> nix::Result<OwnedFd> {
    socket::socket(AddressFamily::Unix, SockType::SeqPacket, flags | SockFlag::SOCK_CLOEXEC, None)
}

/// An address holds only 107 bytes, so a longer path goes through a descriptor of its folder.
fn with_address(path: &Path, call: impl FnOnce(&UnixAddr) -> nix::Result<()>) -> nix::Result<()> {
    match (UnixAddr::new(path), path.parent(), path.file_name()) {
        (Err(Errno::ENAMETOOLONG), Some(folder), Some(name)) if folder != Path::new("") => {
            let flags = OFlag::O_PATH | OFlag::O_DIRECTORY | OFlag::O_CLOEXEC;
            let folder = open(folder, flags, Mode::empty())?;
            let short = Path::new("/proc/self/fd").join(folder.as_raw_fd().to_string()).join(name);
            call(&UnixAddr::new(&short)?)
        }
        (address, ..) => call(&address?),
    }
}
