//! A non-blocking TCP socket, with a small buffer for what it receives.

use std::io::{self, BufRead, BufReader, ErrorKind, IoSlice, Read, Write};
use std::net::TcpStream;

use nix::sys::socket::MsgFlags;
use socket2::SockRef;

/// A header and a short payload come in one system call.
const BUFFER_BYTES: usize = 8 * 1024;

/// The most that one read adds, so that memory follows what a peer sends and not what it claims.
const READ_BYTES: usize = 1024 * 1024;

pub struct Socket(BufReader<TcpStream>);

impl Socket {
    pub fn new(stream: TcpStream) -> io::Result<Self> {
        stream.set_nonblocking(true)?;
        stream.set_nodelay(true)?;
        Ok(Self(BufReader::with_capacity(BUFFER_BYTES, stream)))
    }

    pub fn stream(&self) -> &TcpStream {
        self.0.get_ref()
    }

    pub fn buffered(&self) -> &[u8] {
        self.0.buffer()
    }

    pub fn consume(&mut self, bytes: usize) {
        self.0.consume(bytes);
    }

    /// Whether anything is buffered, after asking the kernel if nothing was.
    pub fn fill(&mut self) -> io::Result<bool> {
        match self.0.fill_buf() {
            Ok([]) => Err(hung_up()),
            Ok(_) => Ok(true),
            Err(error) if is_for_now(&error) => Ok(false),
            Err(error) => Err(error),
        }
    }

    pub fn read(&mut self, into: &mut Vec<u8>, most: usize) -> io::Result<usize> {
        if most >= BUFFER_BYTES && self.buffered().is_empty() {
            return self.read_directly(into, most.min(READ_BYTES));
        }
        self.fill()?;
        let bytes = most.min(self.buffered().len());
        into.extend_from_slice(&self.buffered()[..bytes]);
        self.consume(bytes);
        Ok(bytes)
    }

    /// `read_to_end` fills spare capacity without zeroing it, and keeps what came before an error.
    fn read_directly(&self, into: &mut Vec<u8>, most: usize) -> io::Result<usize> {
        let before = into.len();
        let result = self.stream().take(most as u64).read_to_end(into);
        match result {
            _ if into.len() > before => Ok(into.len() - before),
            Ok(_) => Err(hung_up()),
            Err(error) if is_for_now(&error) => Ok(0),
            Err(error) => Err(error),
        }
    }
}

impl Write for Socket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_vectored(&[IoSlice::new(bytes)])
    }

    fn write_vectored(&mut self, parts: &[IoSlice<'_>]) -> io::Result<usize> {
        SockRef::from(self.stream()).send_vectored_with_flags(parts, MsgFlags::MSG_NOSIGNAL.bits())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn is_for_now(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
}

pub fn hung_up() -> io::Error {
    io::Error::new(ErrorKind::UnexpectedEof, "the other end closed the connection")
}

pub fn is_hang_up(error: &io::Error) -> bool {
    use ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
    matches!(error.kind(), UnexpectedEof | ConnectionReset | ConnectionAborted | BrokenPipe)
}
