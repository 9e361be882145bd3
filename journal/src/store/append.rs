//! Turns a batch into frames at the end of the log.

use super::folder::segment_name;
use super::format::{
    FRAME_HEADER_BYTES, FrameHeader, Place, RECORD_HEADER_BYTES, RecordHeader, operation,
};
use super::{Batch, PUT_OVERHEAD_BYTES, Position, Result, Store};
use crate::disk::{BLOCK_BYTES, Disk};
use zerocopy::IntoBytes;

#[derive(Default)]
pub struct Demand {
    /// An upper bound on the records, once values are cut into pieces and needless deletes are left out.
    pub records_bytes: u64,
    /// What the batch uses of `room`.
    pub room_bytes: u64,
}

impl<D: Disk> Store<D> {
    pub(super) fn demand(&self, batch: &Batch) -> Demand {
        let mut demand = Demand::default();
        for (header, value) in batch.records() {
            let mut headers = usize::from(self.index.last_piece(header.key()));
            if header.operation == operation::PUT {
                // Each piece counts twice, for the same batch may delete it.
                headers += 2 * value.len().div_ceil(self.geometry.piece_bytes).max(1);
                demand.room_bytes += value.len() as u64 + PUT_OVERHEAD_BYTES;
            } else {
                headers += usize::from(self.contains(header.key()));
            }
            demand.records_bytes += (value.len() + headers * RECORD_HEADER_BYTES) as u64;
        }
        demand
    }

    /// Makes a caller's batch durable. There must be space for its `demand`.
    pub(super) fn append(&mut self, batch: &mut Batch) -> Result<()> {
        let start = self.end;
        if self.is_one_frame(batch) {
            batch.edit_headers(|header, offset| self.enter(header, offset));
            return self.finish(batch, start);
        }
        let mut frame = std::mem::take(&mut self.spare_frame);
        for (header, value) in batch.records() {
            self.stage_in_pieces(&mut frame, start, header, value)?;
        }
        self.finish(&mut frame, start)?;
        frame.clear();
        self.spare_frame = frame;
        Ok(())
    }

    /// Makes the store's own records durable. Each concerns one piece, and keeps its value checksum.
    pub(super) fn append_verbatim(&mut self, batch: &Batch) -> Result<()> {
        let start = self.end;
        let mut frame = Batch::new();
        for (header, value) in batch.records() {
            self.stage(&mut frame, start, header, value)?;
        }
        self.finish(&mut frame, start)
    }

    /// Whether the batch can be written just as it is laid out.
    fn is_one_frame(&self, batch: &Batch) -> bool {
        let frame_bytes = (FRAME_HEADER_BYTES + batch.bytes()).next_multiple_of(BLOCK_BYTES);
        self.end.offset as usize + frame_bytes <= self.geometry.segment_bytes
            && frame_bytes as u64 + self.geometry.headroom_bytes() <= self.free_bytes()
            && batch.longest_value_bytes() <= self.geometry.piece_bytes
            && batch.records().all(|(header, _)| self.index.last_piece(header.key()) == 0)
    }

    /// Stages a put or delete of a whole value as one record for each piece, old or new.
    fn stage_in_pieces(
        &mut self,
        frame: &mut Batch,
        start: Place,
        header: RecordHeader,
        value: &[u8],
    ) -> Result<()> {
        let key = header.key();
        let old_pieces = if self.contains(key) { self.index.last_piece(key) + 1 } else { 0 };
        let mut new_pieces = 0;
        if value.len() > self.geometry.piece_bytes {
            for piece in value.chunks(self.geometry.piece_bytes) {
                self.stage(
                    frame,
                    start,
                    RecordHeader::new(operation::PUT, key, new_pieces).describing(piece),
                    piece,
                )?;
                new_pieces += 1;
            }
        } else if header.operation == operation::PUT {
            self.stage(frame, start, header, value)?;
            new_pieces = 1;
        }
        (new_pieces..old_pieces).try_for_each(|piece| {
            self.stage(frame, start, RecordHeader::new(operation::DELETE, key, piece), &[])
        })
    }

    /// Adds a record to the frame, first writing that out if the segment cannot hold both.
    fn stage(
        &mut self,
        frame: &mut Batch,
        start: Place,
        mut header: RecordHeader,
        value: &[u8],
    ) -> Result<()> {
        let record_end =
            self.end.offset as usize + FRAME_HEADER_BYTES + frame.bytes() + header.record_bytes();
        if record_end > self.geometry.segment_bytes {
            self.write_frame(frame, start, true)?;
            frame.clear_keeping_memory();
        }
        self.enter(&mut header, FRAME_HEADER_BYTES + frame.bytes());
        frame.push(header, value);
        Ok(())
    }

    /// Enters a record of the next frame in the index, and completes its header.
    fn enter(&mut self, header: &mut RecordHeader, offset_in_frame: usize) {
        let place = Place::new(self.end.segment, self.end.offset as usize + offset_in_frame);
        self.index.apply_new(header, place);
        header.seal(&self.identity, place);
    }

    fn finish(&mut self, frame: &mut Batch, start: Place) -> Result<()> {
        self.write_frame(frame, start, false)?;
        (self.on_synced)(Position::of(self.end));
        Ok(())
    }

    fn write_frame(&mut self, frame: &mut Batch, start: Place, continues: bool) -> Result<()> {
        let place = self.end;
        let frame_end = frame.with_frame(|bytes, records_end| {
            let records = &bytes[FRAME_HEADER_BYTES..records_end];
            let header = FrameHeader::new(&self.identity, place, start, continues, records);
            bytes[..FRAME_HEADER_BYTES].copy_from_slice(header.as_bytes());
            let frame_end = header.frame_end(self.geometry.segment_bytes);
            // Recovery takes a full segment with no successor for the loss of the newest.
            assert!(
                frame_end < self.geometry.segment_bytes || place.segment < self.last_file,
                "the log has no space"
            );
            self.folder
                .write_and_sync(&segment_name(place.segment), place.offset as usize, bytes)
                .map(|()| frame_end)
        })?;
        self.end = Place::new(place.segment, frame_end);
        if frame_end == self.geometry.segment_bytes {
            self.end = Place::new(place.segment + 1, 0);
            self.index.add_segment(self.end.segment);
            self.upkeep.forget_setbacks();
        }
        Ok(())
    }
}
