//! A stream of bytes to or from a peer that may scribble anywhere in the ring.
//!
//! Each end reads its own position from shared memory only when it attaches, and checks the
//! peer's whenever it loads it. The worst a peer can cause is [`Corrupt`], or wrong bytes.

use std::{fmt, io};

use super::ends::{ReadingEnd, WritingEnd};
use super::memory::{Memory, SharedMemory};
use crate::Region;

/// The peer's position is impossible. Drop the link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Corrupt;

impl fmt::Display for Corrupt {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("the peer damaged the shared ring")
    }
}

impl std::error::Error for Corrupt {}

impl From<Corrupt> for io::Error {
    fn from(corrupt: Corrupt) -> io::Error {
        io::Error::new(io::ErrorKind::InvalidData, corrupt)
    }
}

/// The writing end of a stream.
#[derive(Debug)]
pub struct StreamWriter<M = SharedMemory>(WritingEnd<M>);

impl StreamWriter {
    /// Attaches to the ring at `offset`.
    pub fn attach(region: &Region, offset: usize, capacity: usize) -> StreamWriter {
        StreamWriter::over(SharedMemory::at(region, offset, capacity))
    }
}

impl<M: Memory> StreamWriter<M> {
    pub(crate) fn over(memory: M) -> Self {
        StreamWriter(WritingEnd::new(memory))
    }

    /// Publishes, with one store, as much of `parts` as fits. Returns how many bytes that was.
    #[inline]
    pub fn write(&mut self, parts: &[&[u8]]) -> Result<usize, Corrupt> {
        // Asking for everything checks the peer's position afresh, as `has_room` promises.
        let room = self.0.reserve(usize::MAX)?;
        let mut written = 0;
        for part in parts {
            let length = part.len().min(room - written);
            self.0.put(&part[..length]);
            written += length;
        }
        if written > 0 {
            self.0.publish();
        }
        Ok(written)
    }

    /// Whether `write` would take a byte, or fail.
    #[inline]
    pub fn has_room(&self) -> bool {
        self.0.free_bytes() != Ok(0)
    }
}

/// The reading end of a stream.
#[derive(Debug)]
pub struct StreamReader<M = SharedMemory>(ReadingEnd<M>);

impl StreamReader {
    /// Attaches to the ring at `offset`.
    pub fn attach(region: &Region, offset: usize, capacity: usize) -> StreamReader {
        StreamReader::over(SharedMemory::at(region, offset, capacity))
    }
}

impl<M: Memory> StreamReader<M> {
    pub(crate) fn over(memory: M) -> Self {
        StreamReader(ReadingEnd::new(memory))
    }

    /// Moves up to `at_most` bytes to the end of `output`. Returns how many that was.
    #[inline]
    pub fn read(&mut self, output: &mut Vec<u8>, at_most: usize) -> Result<usize, Corrupt> {
        // Asking for everything checks the peer's position afresh, as `has_data` promises.
        let length = self.0.available(usize::MAX)?.min(at_most);
        if length > 0 {
            self.0.append_to(0, length, output);
            self.0.consume(length);
        }
        Ok(length)
    }

    /// Whether `read` would give a byte, or fail.
    #[inline]
    pub fn has_data(&self) -> bool {
        self.0.unread_bytes() != Ok(0)
    }
}
