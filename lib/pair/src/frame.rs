//! What a frame in the checkpoint ring holds: one checkpoint, or one slice of a fill.
//!
//! ```text
//! ┌──────────────────────────┬─────────────────────────┐
//! │ u32 count, little-endian │ `count` encoded records │
//! └──────────────────────────┴─────────────────────────┘
//! ```
//!
//! A count of 0 ends the fill. The count is there because a record may encode to no bytes.

use std::io;

use ipc::codec;
use serde::Serialize;

use crate::Machine;

pub const COUNT_BYTES: usize = 4;

/// A frame being built. Its buffer is reused, so the usual checkpoint allocates nothing.
#[derive(Debug)]
pub struct Frame {
    bytes: Vec<u8>,
    count: u32,
}

impl Frame {
    pub fn new() -> Frame {
        Frame { bytes: vec![0; COUNT_BYTES], count: 0 }
    }

    #[inline]
    pub fn clear(&mut self) {
        self.bytes.truncate(COUNT_BYTES);
        self.count = 0;
    }

    #[inline]
    pub fn add(&mut self, record: &impl Serialize) {
        codec::encode(record, &mut self.bytes);
        self.count += 1;
    }

    #[inline]
    pub fn count(&self) -> u32 {
        self.count
    }

    #[inline]
    pub fn record_bytes(&self) -> usize {
        self.bytes.len() - COUNT_BYTES
    }

    #[inline]
    pub fn finish(&mut self) -> &[u8] {
        self.bytes[..COUNT_BYTES].copy_from_slice(&self.count.to_le_bytes());
        &self.bytes
    }
}

/// Applies the records of `frame`, and returns their count.
pub fn apply<M: Machine>(frame: &[u8], state: &mut M) -> io::Result<u32> {
    let (count, mut records) = frame.split_first_chunk().ok_or(io::ErrorKind::InvalidData)?;
    let count = u32::from_le_bytes(*count);
    for _ in 0..count {
        state.apply(codec::decode_next(&mut records)?);
    }
    if !records.is_empty() {
        let problem = "the halves disagree on what a record is";
        return Err(io::Error::new(io::ErrorKind::InvalidData, problem));
    }
    Ok(count)
}
