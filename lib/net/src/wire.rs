//! The bytes of a connection that has begun.

use std::io::{self, ErrorKind, IoSlice, Write};
use std::net::TcpStream;
use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use ipc::socket::{wait_readable, wait_writable};
use protocol::network::Secured;

use crate::socket::{Socket, is_for_now, is_hang_up};
use crate::tls::Tls;

/// How many parts one write takes.
const WRITE_PARTS: usize = 32;

/// A non-blocking TCP connection, which may be under TLS.
pub struct Wire {
    socket: Socket,
    tls: Option<Box<Tls>>,
}

impl Wire {
    pub(crate) fn new(stream: TcpStream) -> io::Result<Self> {
        Ok(Self { socket: Socket::new(stream)?, tls: None })
    }

    pub(crate) fn handshake(&mut self, tls: Tls, deadline: Instant) -> io::Result<()> {
        let (tls, socket) = (self.tls.insert(Box::new(tls)), &mut self.socket);
        while tls.is_handshaking() {
            let left = time_left(Some(deadline))?;
            let is_flushed = match tls.flush(socket) {
                // The alert that says why may be there to read.
                Err(error) if is_hang_up(&error) => true,
                result => result?,
            };
            if !is_flushed {
                wait_writable(socket.stream(), left)?;
            } else if !tls.receive(socket)? {
                wait_readable(socket.stream(), left)?;
            }
        }
        match self.write_all(&[], Some(deadline)) {
            Err(error) if is_hang_up(&error) => Ok(()),
            result => result,
        }
    }

    pub fn secured(&self) -> Option<Secured> {
        self.tls.as_ref().map(|tls| tls.secured())
    }

    /// Appends up to `most` bytes. 0 means that none are here now. The stream's end is an error.
    pub fn read(&mut self, into: &mut Vec<u8>, most: usize) -> io::Result<usize> {
        match &mut self.tls {
            _ if most == 0 => Ok(0),
            Some(tls) => tls.read(&mut self.socket, into, most),
            None => self.socket.read(into, most),
        }
    }

    /// Whether a read has something to give, though the socket may not be readable.
    pub fn has_buffered(&self) -> bool {
        match &self.tls {
            Some(tls) => tls.has_buffered(),
            None => !self.socket.buffered().is_empty(),
        }
    }

    /// Takes as much of `parts` as there is room for, which may be none.
    pub fn write(&mut self, parts: &[&[u8]]) -> io::Result<usize> {
        let mut slices = [IoSlice::new(&[]); WRITE_PARTS];
        let parts = parts.iter().filter(|part| !part.is_empty());
        let mut count = 0;
        for (slice, part) in slices.iter_mut().zip(parts) {
            *slice = IoSlice::new(part);
            count += 1;
        }
        self.write_slices(&slices[..count])
    }

    fn write_slices(&mut self, slices: &[IoSlice<'_>]) -> io::Result<usize> {
        let result = match &mut self.tls {
            _ if slices.is_empty() => Ok(0),
            Some(tls) => tls.write(&mut self.socket, slices),
            None => self.socket.write_vectored(slices),
        };
        result.or_else(|error| if is_for_now(&error) { Ok(0) } else { Err(error) })
    }

    /// Sends on what TLS has taken and the socket had no room for. True if none is left.
    pub fn flush(&mut self) -> io::Result<bool> {
        self.tls.as_mut().map_or(Ok(true), |tls| tls.flush(&mut self.socket))
    }

    pub fn has_unflushed(&self) -> bool {
        self.tls.as_ref().is_some_and(|tls| tls.has_unflushed())
    }

    /// Appends `bytes` bytes. What came before a failure or [`ErrorKind::TimedOut`] stays appended.
    pub fn read_exact(
        &mut self,
        into: &mut Vec<u8>,
        mut bytes: usize,
        deadline: Option<Instant>,
    ) -> io::Result<()> {
        while bytes > 0 {
            match self.read(into, bytes)? {
                0 if !self.has_buffered() => _ = wait_readable(&*self, time_left(deadline)?)?,
                read => bytes -= read,
            }
        }
        Ok(())
    }

    /// Writes and flushes. After a failure it is unknown how much was sent.
    pub fn write_all(&mut self, parts: &[&[u8]], deadline: Option<Instant>) -> io::Result<()> {
        let parts = parts.iter().filter(|part| !part.is_empty());
        let mut slices: Vec<_> = parts.map(|part| IoSlice::new(part)).collect();
        let mut rest = &mut slices[..];
        while !rest.is_empty() || !self.flush()? {
            match self.write_slices(&rest[..rest.len().min(WRITE_PARTS)])? {
                0 => _ = wait_writable(&*self, time_left(deadline)?)?,
                written => IoSlice::advance_slices(&mut rest, written),
            }
        }
        Ok(())
    }
}

impl AsFd for Wire {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.stream().as_fd()
    }
}

fn time_left(deadline: Option<Instant>) -> io::Result<Option<Duration>> {
    match deadline.map(|deadline| deadline.saturating_duration_since(Instant::now())) {
        Some(Duration::ZERO) => {
            Err(io::Error::new(ErrorKind::TimedOut, "the time allowed ran out"))
        }
        left => Ok(left),
    }
}
