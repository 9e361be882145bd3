//! Memory that `O_DIRECT` accepts.

use super::BLOCK_BYTES;
use std::ops::{Deref, DerefMut};

/// Bytes that start at a block-aligned address, found by allocating one block too many.
#[derive(Default)]
pub struct AlignedBuffer {
    memory: Vec<u8>,
    start: usize,
    length: usize,
}

impl AlignedBuffer {
    pub fn zeroed(length: usize) -> Self {
        let memory = vec![0; length + BLOCK_BYTES];
        let start = memory.as_ptr().addr().wrapping_neg() % BLOCK_BYTES;
        Self { memory, start, length }
    }

    pub fn capacity(&self) -> usize {
        self.memory.len() - self.start
    }

    /// Keeps the contents. Added bytes hold whatever was there before.
    pub fn resize(&mut self, length: usize) {
        if length > self.capacity() {
            let mut larger = Self::zeroed(length.next_power_of_two().max(BLOCK_BYTES));
            larger[..self.length].copy_from_slice(self);
            *self = larger;
        }
        self.length = length;
    }
}

impl Deref for AlignedBuffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.memory[self.start..self.start + self.length]
    }
}

impl DerefMut for AlignedBuffer {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.memory[self.start..self.start + self.length]
    }
}
