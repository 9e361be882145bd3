//! A byte stream each way between a server and one untrusted client.
//!
//! ```text
//! 0         64        128                128 + ring
//! ┌─────────┬─────────┬──────────────────┬──────────────────┐
//! │ server  │ client  │ stream ring,     │ stream ring,     │
//! │ asleep  │ asleep  │ client to server │ server to client │
//! └─────────┴─────────┴──────────────────┴──────────────────┘
//! ```
//!
//! Each ring holds 64 KiB. A sleeper is woken by a byte on a socket that only these two share, so
//! a client can take no wake-up from another, and each sees the other's death as a hang-up.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use crate::ring::{self, Corrupt, StreamReader, StreamWriter};
use crate::socket::{self, Received};
use crate::{Region, SleepFlag};

const CAPACITY: usize = 64 * 1024;
const REGION_BYTES: usize = 128 + 2 * ring::bytes(CAPACITY);

/// The offsets of one side's flag, and of the ring that it writes.
struct Side(usize, usize);
const SERVER: Side = Side(0, 128 + ring::bytes(CAPACITY));
const CLIENT: Side = Side(64, 128);

/// One end. Nothing here blocks.
pub struct Duplex {
    socket: OwnedFd,
    writer: StreamWriter,
    reader: StreamReader,
    asleep: SleepFlag,
    peer_asleep: SleepFlag,
    read_since_wake_bytes: usize,
}

impl Duplex {
    /// Makes the region, and sends it over `socket` with `welcome`.
    pub fn serve(socket: OwnedFd, welcome: &[u8]) -> io::Result<Duplex> {
        let region = Region::create("pairmq-link", REGION_BYTES)?;
        socket::send(&socket, welcome, &[region.as_fd()])?;
        Ok(Duplex::attach(socket, &region, SERVER, CLIENT))
    }

    /// The client's end, from the descriptor that came with the welcome.
    pub fn join(socket: OwnedFd, region: OwnedFd) -> io::Result<Duplex> {
        let region = Region::open(region)?;
        if region.len() != REGION_BYTES {
            return Err(io::Error::new(io::ErrorKind::InvalidData, "not a link's region"));
        }
        Ok(Duplex::attach(socket, &region, CLIENT, SERVER))
    }

    fn attach(socket: OwnedFd, region: &Region, own: Side, peer: Side) -> Duplex {
        Duplex {
            socket,
            writer: StreamWriter::attach(region, own.1, CAPACITY),
            reader: StreamReader::attach(region, peer.1, CAPACITY),
            asleep: SleepFlag::at(region, own.0),
            peer_asleep: SleepFlag::at(region, peer.0),
            read_since_wake_bytes: 0,
        }
    }

    /// Writes as much of `parts` as fits, and says how much that was.
    pub fn write(&mut self, parts: &[&[u8]]) -> Result<usize, Corrupt> {
        let written = self.writer.write(parts)?;
        if written > 0 {
            self.wake_peer();
        }
        Ok(written)
    }

    /// Appends up to `at_most` bytes, and says how many.
    pub fn read(&mut self, output: &mut Vec<u8>, at_most: usize) -> Result<usize, Corrupt> {
        let read = self.reader.read(output, at_most)?;
        // A peer that waits for room has filled the ring, so half a ring is sure to be read.
        self.read_since_wake_bytes += read;
        if self.read_since_wake_bytes >= CAPACITY / 2 {
            self.wake_peer();
        }
        Ok(read)
    }

    /// Whether [`Self::read`] has something to report.
    pub fn has_data(&self) -> bool {
        self.reader.has_data()
    }

    /// Whether [`Self::write`] has something to report.
    pub fn has_room(&self) -> bool {
        self.writer.has_room()
    }

    /// This end's flag. Announce it before sleeping on the socket.
    pub fn sleep_flag(&self) -> &SleepFlag {
        &self.asleep
    }

    /// Takes one wake-up from the socket. False if the peer has gone.
    pub fn take_wake_up(&self) -> bool {
        matches!(
            socket::receive(&self.socket, &mut [0]),
            Ok(Received::Message { .. } | Received::Nothing)
        )
    }

    fn wake_peer(&mut self) {
        self.read_since_wake_bytes = 0;
        if self.peer_asleep.is_asleep() {
            // A full socket holds wake-ups enough, and a closed one shows as a hang-up.
            let _ = socket::send(&self.socket, &[1], &[]);
        }
    }
}

impl AsFd for Duplex {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// An application's library and the queue manager are upgraded apart, and both map this.
    #[test]
    fn the_region_keeps_the_layout_of_version_1() {
        assert_eq!((CAPACITY, REGION_BYTES), (65_536, 131_456));
        assert_eq!((SERVER.0, SERVER.1), (0, 65_792));
        assert_eq!((CLIENT.0, CLIENT.1), (64, 128));
    }
}
