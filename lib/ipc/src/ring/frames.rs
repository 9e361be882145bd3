//! Frames between processes that trust each other: a damaged ring is a panic.
//!
//! ```text
//! ┌───────────────────────────┬────────────────┐
//! │ u32 length, little-endian │ `length` bytes │  unpadded; either part may wrap
//! └───────────────────────────┴────────────────┘
//! ```

use super::ends::{ReadingEnd, WritingEnd};
use super::memory::{Memory, SharedMemory};
use crate::Region;

/// The room that a frame takes beyond its contents.
pub const FRAME_HEADER_BYTES: usize = 4;

const TRUSTED: &str = "a trusted peer keeps the ring intact";

/// The writing end of a ring of frames.
#[derive(Debug)]
pub struct Producer<M = SharedMemory>(WritingEnd<M>);

impl Producer {
    /// Carries on where the last producer, which must be gone, left off.
    pub fn attach(region: &Region, offset: usize, capacity: usize) -> Producer {
        Producer::over(SharedMemory::at(region, offset, capacity))
    }
}

impl<M: Memory> Producer<M> {
    pub(crate) fn over(memory: M) -> Self {
        Producer(WritingEnd::new(memory))
    }

    /// Publishes `frame` with one store. Returns false, and writes nothing, if it does not fit.
    #[inline]
    pub fn push(&mut self, frame: &[u8]) -> bool {
        let Ok(length) = u32::try_from(frame.len()) else { return false };
        let needed = FRAME_HEADER_BYTES + frame.len();
        if self.0.reserve(needed).expect(TRUSTED) < needed {
            return false;
        }
        self.0.put(&length.to_le_bytes());
        self.0.put(frame);
        self.0.publish();
        true
    }

    /// The length of the longest frame that fits now, its header already allowed for.
    #[inline]
    pub fn free_bytes(&self) -> usize {
        self.0.free_bytes().expect(TRUSTED).saturating_sub(FRAME_HEADER_BYTES)
    }
}

/// The reading end of a ring of frames.
#[derive(Debug)]
pub struct Consumer<M = SharedMemory> {
    end: ReadingEnd<M>,
    peeked_bytes: Option<usize>,
}

impl Consumer {
    /// Carries on where the last consumer, which must be gone, left off.
    pub fn attach(region: &Region, offset: usize, capacity: usize) -> Consumer {
        Consumer::over(SharedMemory::at(region, offset, capacity))
    }
}

impl<M: Memory> Consumer<M> {
    pub(crate) fn over(memory: M) -> Self {
        Consumer { end: ReadingEnd::new(memory), peeked_bytes: None }
    }

    /// Replaces the contents of `frame` with the next frame, which stays in the ring until
    /// [`advance`](Self::advance). Returns false if there is none.
    #[inline]
    pub fn peek(&mut self, frame: &mut Vec<u8>) -> bool {
        if self.end.available(FRAME_HEADER_BYTES).expect(TRUSTED) == 0 {
            return false;
        }
        let mut header = [0; FRAME_HEADER_BYTES];
        self.end.read(&mut header);
        let length = u32::from_le_bytes(header) as usize;
        let bytes = FRAME_HEADER_BYTES + length;
        assert_eq!(self.end.available(bytes), Ok(bytes), "{TRUSTED}");
        frame.clear();
        self.end.append_to(FRAME_HEADER_BYTES, length, frame);
        self.peeked_bytes = Some(bytes);
        true
    }

    /// Consumes the frame last peeked at.
    ///
    /// # Panics
    /// If there is none.
    #[inline]
    pub fn advance(&mut self) {
        self.end.consume(self.peeked_bytes.take().expect("advance follows a successful peek"));
    }

    /// Whether every published frame has been consumed.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.unread_bytes() == 0
    }

    /// The room that unconsumed frames take, headers included.
    #[inline]
    pub fn unread_bytes(&self) -> usize {
        self.end.unread_bytes().expect(TRUSTED)
    }

    /// Consumes everything published so far, unread.
    pub fn skip_all(&mut self) {
        self.peeked_bytes = None;
        let bytes = self.end.available(usize::MAX).expect(TRUSTED);
        self.end.consume(bytes);
    }
}
