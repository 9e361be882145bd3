//! The sizes that follow from the segment size, and the arithmetic behind the promise of room.

use super::format::{FRAME_HEADER_BYTES, Progress, RECORD_HEADER_BYTES};
use crate::disk::BLOCK_BYTES;

/// One for the segment being written, whose dead bytes cannot be reclaimed yet; one for compaction to copy into; and
/// one for padding and small overwrites.
pub const RESERVE_SEGMENTS: u64 = 3;

/// What a live piece costs beyond its bytes: its header, and the delete that will end it. Since that delete is paid
/// for in advance, any batch of deletes fits on a full disk.
pub const PIECE_OVERHEAD_BYTES: u64 = 2 * RECORD_HEADER_BYTES as u64;

#[derive(Clone, Copy)]
pub struct Geometry {
    pub segment_bytes: usize,
    /// Longer values are cut into pieces of this size, which are indexed and compacted one by one.
    pub piece_bytes: usize,
    /// How much one call of `maintain` reads or fills with zeros.
    pub slice_bytes: usize,
}

impl Geometry {
    pub fn new(segment_bytes: u64) -> Option<Self> {
        let segment_bytes = usize::try_from(segment_bytes).ok()?;
        (segment_bytes.is_power_of_two() && (256 << 10..=1 << 30).contains(&segment_bytes)).then(
            || Self {
                segment_bytes,
                piece_bytes: segment_bytes / 32,
                slice_bytes: (segment_bytes / 8).clamp(128 << 10, 1 << 20),
            },
        )
    }

    pub fn segments(&self, count: u64) -> u64 {
        count * self.segment_bytes as u64
    }

    /// The list of segments must fit in one record.
    pub fn files_max(&self) -> u64 {
        (self.piece_bytes / size_of::<u32>()) as u64
    }

    /// The most that crossing into the next segment costs: a gap too short for a record, and another frame header.
    pub fn crossing_bytes(&self) -> u64 {
        (self.piece_bytes + RECORD_HEADER_BYTES + FRAME_HEADER_BYTES) as u64
    }

    /// The most that a batch with so many bytes of records takes from the log.
    pub fn log_bytes_max(&self, records_bytes: u64) -> u64 {
        let crossings = records_bytes / (self.segments(1) - self.crossing_bytes()) + 1;
        records_bytes
            + crossings * self.crossing_bytes()
            + (FRAME_HEADER_BYTES + BLOCK_BYTES) as u64
    }

    /// The most that compacting a segment writes beyond the records it moves: each slice's frame, the new list of
    /// segments, and one crossing.
    pub fn compaction_overhead_bytes(&self) -> u64 {
        let frames = self.segment_bytes / self.slice_bytes + 1;
        let frame_bytes =
            BLOCK_BYTES + FRAME_HEADER_BYTES + RECORD_HEADER_BYTES + size_of::<Progress>();
        (frames * frame_bytes + self.piece_bytes) as u64 + self.crossing_bytes()
    }

    /// What a write leaves free, so that any segment can still be compacted.
    pub fn headroom_bytes(&self) -> u64 {
        self.segments(1) + self.log_bytes_max(0)
    }

    /// The puts that are sure to fit in `files` segments beside `live_bytes`.
    ///
    /// Compaction gains space until no segment has more than the overhead in dead bytes. Each delete still needed
    /// stands for a dead put at least as large, so those come to no more than the overhead again. The rest is live.
    pub fn room_bytes(&self, files: u64, live_bytes: u64) -> u64 {
        let usable_bytes = self.segments(1) - 2 * self.compaction_overhead_bytes();
        let free_bytes =
            (files.saturating_sub(RESERVE_SEGMENTS) * usable_bytes).saturating_sub(live_bytes);
        // The caller counts one overhead for a value, however many pieces it has.
        let piece_cost_bytes = self.piece_bytes as u64 + PIECE_OVERHEAD_BYTES;
        free_bytes - (free_bytes * PIECE_OVERHEAD_BYTES).div_ceil(piece_cost_bytes)
    }
}
