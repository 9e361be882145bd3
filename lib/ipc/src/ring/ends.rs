//! What frames and streams share: positions, wrapping, and the order of copies and stores.

use std::sync::atomic::Ordering::{Acquire, Release};

use super::Corrupt;
use super::memory::{Memory, Position};

#[derive(Debug)]
pub struct WritingEnd<M> {
    memory: M,
    written: u64,
    /// A lower bound, which spares most writes a look at the consumer's cache line.
    known_free_bytes: usize,
}

impl<M: Memory> WritingEnd<M> {
    pub fn new(memory: M) -> Self {
        WritingEnd { written: memory.load(Position::Written, Acquire), known_free_bytes: 0, memory }
    }

    #[inline]
    pub fn free_bytes(&self) -> Result<usize, Corrupt> {
        let consumed = self.memory.load(Position::Consumed, Acquire);
        Ok(self.memory.capacity() - distance(&self.memory, consumed, self.written)?)
    }

    /// How many of `wanted` bytes fit.
    #[inline]
    pub fn reserve(&mut self, wanted: usize) -> Result<usize, Corrupt> {
        if self.known_free_bytes < wanted {
            self.known_free_bytes = self.free_bytes()?;
        }
        Ok(wanted.min(self.known_free_bytes))
    }

    /// Copies reserved bytes in. The consumer sees nothing until `publish`.
    #[inline]
    pub fn put(&mut self, bytes: &[u8]) {
        let (index, before_wrap) = locate(&self.memory, self.written, bytes.len());
        if before_wrap == bytes.len() {
            self.memory.write(index, bytes);
        } else {
            self.memory.write(index, &bytes[..before_wrap]);
            self.memory.write(0, &bytes[before_wrap..]);
        }
        self.written = self.written.wrapping_add(bytes.len() as u64);
        self.known_free_bytes -= bytes.len();
    }

    #[inline]
    pub fn publish(&self) {
        self.memory.store(Position::Written, self.written, Release);
    }
}

#[derive(Debug)]
pub struct ReadingEnd<M> {
    memory: M,
    consumed: u64,
    /// A lower bound, which spares most reads a look at the producer's cache line.
    known_unread_bytes: usize,
}

impl<M: Memory> ReadingEnd<M> {
    pub fn new(memory: M) -> Self {
        let consumed = memory.load(Position::Consumed, Acquire);
        ReadingEnd { consumed, known_unread_bytes: 0, memory }
    }

    #[inline]
    pub fn unread_bytes(&self) -> Result<usize, Corrupt> {
        distance(&self.memory, self.consumed, self.memory.load(Position::Written, Acquire))
    }

    /// How many of `wanted` bytes are there.
    #[inline]
    pub fn available(&mut self, wanted: usize) -> Result<usize, Corrupt> {
        if self.known_unread_bytes < wanted {
            self.known_unread_bytes = self.unread_bytes()?;
        }
        Ok(wanted.min(self.known_unread_bytes))
    }

    /// Copies the first available bytes.
    #[inline]
    pub fn read(&self, bytes: &mut [u8]) {
        let (index, before_wrap) = locate(&self.memory, self.consumed, bytes.len());
        if before_wrap == bytes.len() {
            self.memory.read(index, bytes);
        } else {
            self.memory.read(index, &mut bytes[..before_wrap]);
            self.memory.read(0, &mut bytes[before_wrap..]);
        }
    }

    /// Appends `length` available bytes, from after the first `skipped`.
    #[inline]
    pub fn append_to(&self, skipped: usize, length: usize, output: &mut Vec<u8>) {
        let start = self.consumed.wrapping_add(skipped as u64);
        let (index, before_wrap) = locate(&self.memory, start, length);
        self.memory.append_to(index, before_wrap, output);
        if before_wrap < length {
            self.memory.append_to(0, length - before_wrap, output);
        }
    }

    /// Gives available bytes back to the producer.
    #[inline]
    pub fn consume(&mut self, length: usize) {
        self.known_unread_bytes -= length;
        self.consumed = self.consumed.wrapping_add(length as u64);
        self.memory.store(Position::Consumed, self.consumed, Release);
    }
}

/// The bytes between two positions. This is the only check that a peer's position needs.
#[inline]
fn distance(memory: &impl Memory, consumed: u64, written: u64) -> Result<usize, Corrupt> {
    let bytes = usize::try_from(written.wrapping_sub(consumed)).map_err(|_| Corrupt)?;
    if bytes <= memory.capacity() { Ok(bytes) } else { Err(Corrupt) }
}

/// The index of `position`, and how many of `length` bytes lie between it and the wrap.
#[inline]
fn locate(memory: &impl Memory, position: u64, length: usize) -> (usize, usize) {
    #[expect(clippy::cast_possible_truncation, reason = "only the low bits are wanted")]
    let index = position as usize & (memory.capacity() - 1);
    (index, length.min(memory.capacity() - index))
}
