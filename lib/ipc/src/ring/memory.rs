//! Where a ring's bytes live.
//!
//! The rings are generic over it, so that loom checks the code that ships.

use std::sync::atomic::Ordering;

use crate::Region;

pub const HEADER_BYTES: usize = 128;

/// A shared position. The value is its offset in the header.
#[derive(Clone, Copy)]
pub enum Position {
    Written = 0,
    Consumed = 64,
}

/// A ring's positions and data. Indexes count from the start of the data, and do not wrap.
pub trait Memory {
    fn capacity(&self) -> usize;
    fn load(&self, position: Position, order: Ordering) -> u64;
    fn store(&self, position: Position, value: u64, order: Ordering);
    fn write(&self, index: usize, bytes: &[u8]);
    fn read(&self, index: usize, bytes: &mut [u8]);
    fn append_to(&self, index: usize, length: usize, output: &mut Vec<u8>);
}

/// A ring's part of a region.
#[derive(Debug)]
pub struct SharedMemory {
    region: Region,
    offset: usize,
    capacity: usize,
}

impl SharedMemory {
    pub fn at(region: &Region, offset: usize, capacity: usize) -> SharedMemory {
        assert!(offset.is_multiple_of(64), "a ring starts on a cache line, not at {offset}");
        region.check_bounds(offset, super::bytes(capacity));
        SharedMemory { region: region.clone(), offset, capacity }
    }
}

impl Memory for SharedMemory {
    #[inline]
    fn capacity(&self) -> usize {
        self.capacity
    }

    #[inline]
    fn load(&self, position: Position, order: Ordering) -> u64 {
        self.region.word64(self.offset + position as usize).load(order)
    }

    #[inline]
    fn store(&self, position: Position, value: u64, order: Ordering) {
        self.region.word64(self.offset + position as usize).store(value, order);
    }

    #[inline]
    fn write(&self, index: usize, bytes: &[u8]) {
        self.region.write(self.offset + HEADER_BYTES + index, bytes);
    }

    #[inline]
    fn read(&self, index: usize, bytes: &mut [u8]) {
        self.region.read(self.offset + HEADER_BYTES + index, bytes);
    }

    #[inline]
    fn append_to(&self, index: usize, length: usize, output: &mut Vec<u8>) {
        self.region.append_to(self.offset + HEADER_BYTES + index, length, output);
    }
}
