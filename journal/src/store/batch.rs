//! Changes that become durable together.

use super::format::{
    self, FRAME_HEADER_BYTES, RECORD_HEADER_BYTES, RecordHeader, SegmentNumber, operation,
};
use super::{Key, VALUE_BYTES_MAX};
use crate::disk::{AlignedBuffer, BLOCK_BYTES};
use zerocopy::IntoBytes;

/// `clear` keeps this much memory for the next batch.
const KEPT_BYTES_MAX: usize = 4 << 20;

/// Puts and deletes, laid out as the frame that will be written, so that the disk reads them from here.
#[derive(Default)]
pub struct Batch {
    /// Empty, or space for a frame header followed by the records.
    frame: AlignedBuffer,
    longest_value_bytes: usize,
}

impl Batch {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn put(&mut self, key: Key, value: &[u8]) {
        self.put_with(key, value.len(), |space| space.copy_from_slice(value));
    }

    /// `fill` must set every byte. It is not called for a value over the limit, which makes the write fail.
    pub fn put_with(&mut self, key: Key, length: usize, fill: impl FnOnce(&mut [u8])) {
        self.longest_value_bytes = self.longest_value_bytes.max(length);
        if length <= VALUE_BYTES_MAX {
            let (header, value) = self.extend(length);
            fill(value);
            header.copy_from_slice(
                RecordHeader::new(operation::PUT, key, 0).describing(value).as_bytes(),
            );
        }
    }

    pub fn delete(&mut self, key: Key) {
        self.push(RecordHeader::new(operation::DELETE, key, 0), &[]);
    }

    /// In order, each key with its value, or with None for a delete.
    pub fn changes(&self) -> impl Iterator<Item = (Key, Option<&[u8]>)> {
        let is_put = |header: &RecordHeader| header.operation == operation::PUT;
        self.records().map(move |(header, value)| (header.key(), is_put(&header).then_some(value)))
    }

    /// The size of the records, headers included.
    pub fn bytes(&self) -> usize {
        self.frame.len().saturating_sub(FRAME_HEADER_BYTES)
    }

    pub fn is_empty(&self) -> bool {
        self.bytes() == 0 && self.longest_value_bytes == 0
    }

    pub fn clear(&mut self) {
        if self.frame.capacity() > KEPT_BYTES_MAX + BLOCK_BYTES {
            self.frame = AlignedBuffer::default();
        }
        self.clear_keeping_memory();
    }

    pub(super) fn clear_keeping_memory(&mut self) {
        self.frame.resize(0);
        self.longest_value_bytes = 0;
    }

    pub(super) fn longest_value_bytes(&self) -> usize {
        self.longest_value_bytes
    }

    /// Adds a record with the value checksum it already has.
    pub(super) fn push(&mut self, header: RecordHeader, value: &[u8]) {
        let (header_space, value_space) = self.extend(value.len());
        header_space.copy_from_slice(header.as_bytes());
        value_space.copy_from_slice(value);
    }

    pub(super) fn push_segment_list(&mut self, segments: impl Iterator<Item = SegmentNumber>) {
        let list: Vec<u8> = segments.flat_map(u32::to_le_bytes).collect();
        self.push(RecordHeader::keyless(operation::SEGMENTS).describing(&list), &list);
    }

    pub(super) fn records(&self) -> impl Iterator<Item = (RecordHeader, &[u8])> {
        format::records(self.frame.get(FRAME_HEADER_BYTES..).unwrap_or_default())
    }

    /// Lets `change` edit each header, given the record's offset in the frame.
    pub(super) fn edit_headers(&mut self, mut change: impl FnMut(&mut RecordHeader, usize)) {
        let mut offset = FRAME_HEADER_BYTES;
        while let Some((mut header, _)) = self.frame.get(offset..).and_then(format::first_record) {
            change(&mut header, offset);
            self.frame[offset..offset + RECORD_HEADER_BYTES].copy_from_slice(header.as_bytes());
            offset += header.record_bytes();
        }
    }

    /// Lends out the frame, padded to whole blocks, with the offset at which its records end.
    pub(super) fn with_frame<T>(&mut self, action: impl FnOnce(&mut [u8], usize) -> T) -> T {
        let records_end = FRAME_HEADER_BYTES + self.bytes();
        self.frame.resize(records_end.next_multiple_of(BLOCK_BYTES));
        self.frame[records_end..].fill(0);
        let result = action(&mut self.frame, records_end);
        self.frame.resize(records_end);
        result
    }

    fn extend(&mut self, value_bytes: usize) -> (&mut [u8], &mut [u8]) {
        let start = FRAME_HEADER_BYTES + self.bytes();
        self.frame.resize(start + RECORD_HEADER_BYTES + value_bytes);
        self.frame[start..].split_at_mut(RECORD_HEADER_BYTES)
    }
}
