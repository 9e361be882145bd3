//! Reads the log from its start and rebuilds the index. It changes nothing and judges nothing.

use super::Result;
use super::folder::{Folder, segment_name};
use super::format::{
    self, FRAME_HEADER_BYTES, FrameHeader, Identity, Place, Progress, RecordHeader,
};
use super::format::{SegmentNumber, operation};
use super::index::Index;
use crate::disk::{AlignedBuffer, Disk, Source};
use std::collections::BTreeSet;
use zerocopy::FromBytes;

#[derive(Default)]
pub struct Replay {
    pub index: Index,
    /// The last list of segments in a whole batch.
    pub listed: Vec<SegmentNumber>,
    /// The first place with no good frame, or at the limit. None if every segment is full.
    pub stop: Option<Place>,
    /// The good frame headers at or after `stop`, in order.
    pub headers_from_stop: Vec<Place>,
    /// The good frames just before `stop` whose batch has no end.
    pub unfinished: Vec<Place>,
    unfinished_batch_start: Option<Place>,
    unapplied: Vec<Change>,
}

enum Change {
    Record(RecordHeader, Place),
    Segments(Vec<SegmentNumber>),
    Progress(Progress),
}

impl Replay {
    /// Frames from `limit` on are found, but not believed.
    pub fn run<D: Disk>(
        folder: &mut Folder<D>,
        identity: &Identity,
        files: &BTreeSet<SegmentNumber>,
        limit: Option<Place>,
    ) -> Result<Self> {
        let mut replay = Self::default();
        let mut bytes = AlignedBuffer::zeroed(identity.segment_bytes.get() as usize);
        for &segment in files {
            folder.read(&segment_name(segment), 0, &mut bytes, Source::Device)?;
            let offset = if replay.stop.is_none() {
                replay.follow_frames(identity, segment, &bytes, limit)
            } else {
                0
            };
            if offset < bytes.len() {
                let places = FrameHeader::all_in(identity, segment, &bytes).map(|it| it.place());
                replay.headers_from_stop.extend(places.filter(|it| it.offset as usize >= offset));
            }
        }
        Ok(replay)
    }

    /// Returns the offset at which the segment's good frames end.
    fn follow_frames(
        &mut self,
        identity: &Identity,
        segment: SegmentNumber,
        bytes: &[u8],
        limit: Option<Place>,
    ) -> usize {
        self.index.add_segment(segment);
        let mut offset = 0;
        while offset < bytes.len() {
            let place = Place::new(segment, offset);
            let frame = FrameHeader::read(identity, place, &bytes[offset..])
                .filter(|_| limit.is_none_or(|limit| place < limit))
                .and_then(|header| Some((header, header.records(&bytes[offset..])?)));
            let Some((header, records)) = frame else {
                self.stop = Some(place);
                break;
            };
            // A batch that was followed by another was whole, though its last segments have since been retired.
            if self.unfinished_batch_start.is_some_and(|start| start != header.batch_start()) {
                self.finish_batch(bytes.len());
            }
            self.collect(place, records);
            self.unfinished_batch_start = Some(header.batch_start());
            if !header.continues() {
                self.finish_batch(bytes.len());
            }
            offset = header.frame_end(bytes.len());
        }
        offset
    }

    fn collect(&mut self, frame: Place, records: &[u8]) {
        self.unfinished.push(frame);
        let mut offset = frame.offset as usize + FRAME_HEADER_BYTES;
        for (header, value) in format::records(records) {
            self.unapplied.extend(match header.operation {
                operation::SEGMENTS => Some(Change::Segments(format::segment_list(value))),
                operation::PROGRESS => Progress::read_from_bytes(value).ok().map(Change::Progress),
                _ => Some(Change::Record(header, Place::new(frame.segment, offset))),
            });
            offset += header.record_bytes();
        }
    }

    fn finish_batch(&mut self, segment_bytes: usize) {
        self.unfinished.clear();
        self.unfinished_batch_start = None;
        for change in self.unapplied.drain(..) {
            match change {
                Change::Record(header, place) => self.index.apply_old(&header, place),
                Change::Segments(listed) => self.listed = listed,
                Change::Progress(progress) => self.index.set_progress(progress, segment_bytes),
            }
        }
    }
}
