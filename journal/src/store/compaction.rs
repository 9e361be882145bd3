//! Moves what an old segment is still needed for to the end of the log, a slice at a time.

use super::folder::segment_name;
use super::format::{self, FRAME_HEADER_BYTES, FrameHeader, Place, Progress, RECORD_HEADER_BYTES};
use super::format::{RecordHeader, SegmentNumber, narrow, operation};
use super::{Batch, Result, Store};
use crate::disk::{AlignedBuffer, BLOCK_BYTES, Disk, Source};
use std::cmp::Reverse;
use zerocopy::IntoBytes;

impl<D: Disk> Store<D> {
    /// The cheapest segment whose compaction gains space and has the space it takes.
    pub(super) fn choose_victim(&self, needed_bytes_max: u64) -> Option<SegmentNumber> {
        let budget_bytes = self.geometry.segments(1).min(self.free_bytes());
        let grade_bytes = self.geometry.segments(1) / 16;
        // Among much the same, take the newest: queues are drained from the oldest, which will empty unaided.
        let grade = |bytes: u64| {
            if bytes < grade_bytes { bytes } else { bytes.next_multiple_of(grade_bytes) }
        };
        (self.index.segments().range(..self.end.segment))
            .filter(|(segment, _)| !self.upkeep.set_aside.contains(segment))
            .map(|(&segment, usage)| (segment, usage.needed_bytes()))
            .filter(|&(_, bytes)| bytes <= needed_bytes_max)
            .filter(|&(_, bytes)| bytes + self.geometry.compaction_overhead_bytes() < budget_bytes)
            .min_by_key(|&(segment, bytes)| (grade(bytes), Reverse(segment)))
            .map(|(segment, _)| segment)
    }

    pub(super) fn compact_slice(&mut self, victim: SegmentNumber) -> Result<()> {
        self.upkeep.victim = None;
        let (mut batch, progress) = match self.gather_slice(victim) {
            Ok(gathered) => gathered,
            Err(error) => {
                tracing::warn!("compaction leaves a segment for later: {error}");
                self.upkeep.set_aside.insert(victim);
                return Ok(());
            }
        };
        if !batch.is_empty() {
            // Without this, every restart would repeat the same tombstones and eat into the reserve.
            batch.push(
                RecordHeader::keyless(operation::PROGRESS).describing(progress.as_bytes()),
                progress.as_bytes(),
            );
            if self.geometry.log_bytes_max(batch.bytes() as u64) > self.free_bytes() {
                self.upkeep.set_aside.insert(victim);
                return Ok(());
            }
            self.append_verbatim(&batch)?;
        }
        self.index.set_progress(progress, self.geometry.segment_bytes);
        if (progress.offset.get() as usize) < self.geometry.segment_bytes {
            self.upkeep.victim = Some(victim);
        } else {
            assert_eq!(
                self.index.segments()[&victim].needed_bytes(),
                0,
                "compaction missed a record"
            );
        }
        Ok(())
    }

    /// Reads the next slice and collects the records that must outlive the segment.
    fn gather_slice(&mut self, victim: SegmentNumber) -> Result<(Batch, Progress)> {
        let segment_bytes = self.geometry.segment_bytes;
        let mut progress = self.index.segments()[&victim].progress;
        let mut offset = progress.offset.get() as usize;
        let slice_end = (offset + self.geometry.slice_bytes).min(segment_bytes);

        // The window reaches past the slice, to hold the whole of a record that starts just inside it.
        let window_start = offset - offset % BLOCK_BYTES;
        let window_end = (slice_end + RECORD_HEADER_BYTES + self.geometry.piece_bytes)
            .next_multiple_of(BLOCK_BYTES);
        let mut window = AlignedBuffer::zeroed(window_end.min(segment_bytes) - window_start);
        self.folder.read(&segment_name(victim), window_start, &mut window, Source::Device)?;

        let mut batch = Batch::new();
        while offset < slice_end {
            let (place, bytes) = (Place::new(victim, offset), &window[offset - window_start..]);
            if progress.frame_end == place.offset {
                let header = FrameHeader::read(&self.identity, place, bytes).ok_or_else(|| {
                    self.folder.damaged(place, "a batch's header fails its checksum")
                })?;
                progress.records_end = narrow(header.records_end()).into();
                progress.frame_end = narrow(header.frame_end(segment_bytes)).into();
                offset += FRAME_HEADER_BYTES;
            } else {
                let (header, value) = format::first_record(bytes)
                    .filter(|(header, _)| header.is_sealed(&self.identity, place))
                    .ok_or_else(|| {
                        self.folder.damaged(place, "a record's header fails its checksum")
                    })?;
                self.gather_record(&mut batch, place, header, value);
                offset += header.record_bytes();
            }
            if offset == progress.records_end.get() as usize {
                offset = progress.frame_end.get() as usize;
            }
        }
        progress.offset = narrow(offset).into();
        Ok((batch, progress))
    }

    fn gather_record(&self, batch: &mut Batch, place: Place, header: RecordHeader, value: &[u8]) {
        let (key, piece, replaces) = (header.key(), header.piece.get(), header.replaces.get());
        if replaces != place.segment && self.index.segments().contains_key(&replaces) {
            let mut tombstone = RecordHeader::new(operation::FORGET, key, piece);
            tombstone.replaces = header.replaces;
            batch.push(tombstone, &[]);
        }
        if header.operation == operation::PUT
            && self.index.location(key, piece).is_some_and(|live| live.place == place)
        {
            // A bad value moves with its old checksum, so that it stays bad.
            if header.value_checksum != crc32fast::hash(value) {
                tracing::error!(
                    "{}, for {key:?}",
                    self.folder.damaged(place, "a value fails its checksum")
                );
            }
            batch.push(header, value);
        }
    }
}
