//! Reaching a queue manager on this host: its socket, and a link over shared memory.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::MetadataExt;

use ipc::Duplex;
use ipc::socket::{self, Received};
use protocol::home::Folder;
use protocol::ids::ConnectionId;
use protocol::link::{Greeting, Purpose, Welcome};
use zerocopy::{FromBytes, IntoBytes};

use crate::session::{Broken, Dial, Failure, Patience, Stream};
use crate::sockets::Listing;
use crate::{Error, Reason};

/// A socket and, unless it hung up first, the descriptors that came with its welcome.
type Greeted = ((Listing, OwnedFd), Option<Vec<OwnedFd>>);

/// Makes the links of one connection, and holds its lifeline.
pub struct Local {
    folder: Folder,
    connection: ConnectionId,
    lifeline: Option<(Listing, OwnedFd)>,
}

impl Local {
    pub fn new(folder: Folder, connection: ConnectionId) -> Self {
        Self { folder, connection, lifeline: None }
    }

    /// Another user's folder is closed, and anyone may be able to put a socket beside it.
    fn connect(&self) -> io::Result<OwnedFd> {
        match socket::connect(&self.folder.socket()) {
            Err(closed) if closed.kind() == io::ErrorKind::PermissionDenied => {
                let socket = socket::connect(&self.folder.public_socket())?;
                let is_genuine = socket::peer(&socket)?.uid == self.folder.path().metadata()?.uid();
                if is_genuine { Ok(socket) } else { Err(closed) }
            }
            connected => connected,
        }
    }

    fn greet(&self, purpose: Purpose) -> Result<Greeted, Error> {
        let socket = self.connect().map_err(|e| self.unreachable(&e))?;
        let listing = Listing::of(&socket);
        // A refusal may be waiting even if this fails.
        let _ = socket::send(&socket, Greeting::new(purpose, self.connection).as_bytes(), &[]);
        let mut buffer = [0; 64];
        loop {
            let received = socket::wait_readable(&socket, None)
                .and_then(|_| socket::receive(&socket, &mut buffer))
                .map_err(|error| Error::because(Reason::RESOURCE_PROBLEM, error))?;
            let (length, descriptors) = match received {
                Received::Nothing => continue,
                Received::HungUp => return Ok(((listing, socket), None)),
                Received::Message { length, descriptors } => (length, descriptors),
            };
            return match Welcome::read_from_prefix(&buffer[..length]) {
                Ok((Welcome { refusal: Reason::NONE, .. }, _)) => {
                    Ok(((listing, socket), Some(descriptors)))
                }
                Ok((welcome, _)) => Err(welcome.refusal.into()),
                Err(_) => Err(Reason::Q_MGR_NOT_AVAILABLE.into()),
            };
        }
    }

    fn unreachable(&self, error: &io::Error) -> Error {
        let name = self.folder.name();
        match error.kind() {
            io::ErrorKind::PermissionDenied => {
                Error::because(Reason::NOT_AUTHORIZED, format!("{name} belongs to another user"))
            }
            io::ErrorKind::NotFound | io::ErrorKind::ConnectionRefused => {
                Error::because(Reason::Q_MGR_NOT_AVAILABLE, format!("{name} is not running"))
            }
            _ => Error::because(Reason::RESOURCE_PROBLEM, error),
        }
    }
}

impl Dial for Local {
    fn lifeline(&self) -> Option<BorrowedFd<'_>> {
        self.lifeline.as_ref().map(|(_, socket)| socket.as_fd())
    }

    fn dial(&mut self, is_first: bool) -> Result<Box<dyn Stream>, Failure> {
        let link = self.link().map_err(Failure::Refused)?.ok_or(Failure::Link)?;
        if let Some(lifeline) = self.lifeline().filter(|_| is_first) {
            // Word of an incarnation that was lost before this link was made is not for us.
            while let Ok(Received::Message { .. }) = socket::receive(lifeline, &mut [0; 64]) {}
        }
        Ok(link)
    }
}

impl Local {
    /// None if this attempt failed and the next may not.
    fn link(&mut self) -> Result<Option<Box<dyn Stream>>, Error> {
        if self.lifeline.is_none() {
            let (lifeline, Some(_)) = self.greet(Purpose::LIFELINE)? else { return Ok(None) };
            self.lifeline = Some(lifeline);
        }
        let (link, welcome) = self.greet(Purpose::LINK)?;
        let Some(region) = welcome.and_then(|mut descriptors| descriptors.pop()) else {
            return Ok(None);
        };
        // A join that fails closes the socket, which must not be listed then.
        drop(link.0);
        let duplex = Duplex::join(link.1, region)
            .map_err(|error| Error::because(Reason::RESOURCE_PROBLEM, error))?;
        let _listing = Listing::of(&duplex);
        Ok(Some(Box::new(SharedMemory { _listing, duplex, patience: Patience::new() })))
    }
}

struct SharedMemory {
    _listing: Listing,
    duplex: Duplex,
    patience: Patience,
}

impl SharedMemory {
    fn wait_until(&mut self, ready: fn(&Duplex) -> bool) -> Result<(), Broken> {
        let duplex = &self.duplex;
        if self.patience.poll(|| ready(duplex)) {
            return Ok(());
        }
        duplex.sleep_flag().announce();
        let mut agent_lives = true;
        while agent_lives && !ready(duplex) {
            agent_lives = socket::wait_readable(duplex, None).is_ok() && duplex.take_wake_up();
        }
        duplex.sleep_flag().clear();
        // What an agent wrote before it went still counts.
        if ready(duplex) { Ok(()) } else { Err(Broken) }
    }
}

impl Stream for SharedMemory {
    fn expect_disk(&mut self, is_expected: bool) {
        self.patience.expects_disk = is_expected;
    }

    fn write_all(&mut self, mut parts: [&[u8]; 4]) -> Result<(), Broken> {
        loop {
            let written = self.duplex.write(&parts).map_err(|_| Broken)?;
            if advance(&mut parts, written) {
                return Ok(());
            }
            self.wait_until(Duplex::has_room)?;
        }
    }

    fn read_exact(&mut self, output: &mut Vec<u8>, mut bytes: usize) -> Result<(), Broken> {
        loop {
            bytes -= self.duplex.read(output, bytes).map_err(|_| Broken)?;
            if bytes == 0 {
                return Ok(());
            }
            self.wait_until(Duplex::has_data)?;
        }
    }
}

/// Drops what has been written from the parts. True if that was all.
pub fn advance(parts: &mut [&[u8]], mut written: usize) -> bool {
    for part in &mut *parts {
        let (sent, rest) = part.split_at(written.min(part.len()));
        written -= sent.len();
        *part = rest;
    }
    parts.iter().all(|part| part.is_empty())
}
