//! Copies a store that another process may be writing. `docs/journal.md` has the argument.
//!
//! The copy ends at the newest frame that there is when it begins. Its soundness rests on what it
//! reads alone: [`hold`] only makes it likely to succeed.

use super::folder::{Folder, IDENTITY, segment_name};
use super::format::{self, FrameHeader, Identity, Place, SegmentNumber, operation};
use super::geometry::RESERVE_SEGMENTS;
use super::recovery::{BAD_BEFORE_GOOD, Files, MISSING, missing_segment, segment_files};
use super::{Error, Result, folder, identity};
use crate::disk::{AlignedBuffer, BLOCK_BYTES, Disk, RealDisk, Source};
use std::fs::File;
use std::io::{self, ErrorKind};
use zerocopy::IntoBytes;

/// However small a held store is, it may grow by this many segments.
const HELD_GROWTH_MIN: u32 = 256;

/// The copy's files come one after another, each from its first byte to its last.
#[derive(Clone, Copy)]
pub enum Part<'a> {
    File(&'a str),
    Bytes(&'a [u8]),
    Zeros(usize),
}

/// Asks the store's writer to reuse no segment until the result is closed. The request lapses once
/// the store has doubled, so that a copier that hangs cannot fill the disk.
pub fn hold(disk: RealDisk) -> Result<File> {
    let mut folder = Folder(disk);
    let listing = folder.list()?;
    identity::read(&mut folder, &listing)?;
    let files: Files = listing.iter().filter_map(|file| folder::segment_number(&file.0)).collect();
    let growth = format::narrow(files.len()).max(HELD_GROWTH_MIN);
    let end = files.last().map_or(growth, |last| last.saturating_add(growth));
    let path = folder.0.path(IDENTITY);
    folder.0.lock(IDENTITY, end).map_err(|source| Error::Io { step: "lock", path, source })
}

/// Gives `sink` the files of a store that has every batch which was synced before the call.
///
/// Beside a writer, [`Error::Overtaken`] and [`Error::Damaged`] may pass, and are worth another try.
pub fn copy<D: Disk>(disk: D, sink: &mut dyn FnMut(Part) -> io::Result<()>) -> Result<()> {
    let mut folder = Folder(disk);
    let listing = folder.list()?;
    let (identity, geometry) = identity::read(&mut folder, &listing)?;
    let files = segment_files(&folder, &listing, geometry)?;
    let bytes = AlignedBuffer::zeroed(geometry.segment_bytes);
    Copier { folder, identity, bytes, sink }.run(&files)
}

struct Copier<'a, D> {
    folder: Folder<D>,
    identity: Identity,
    /// The segment that was read last.
    bytes: AlignedBuffer,
    sink: &'a mut dyn FnMut(Part) -> io::Result<()>,
}

impl<D: Disk> Copier<'_, D> {
    fn run(mut self, files: &Files) -> Result<()> {
        let newest = self.find_newest(files)?;
        let head = newest.place().segment;
        self.give_file(IDENTITY, &[], BLOCK_BYTES)?;

        let (mut copied, mut listed) = (Files::new(), Vec::new());
        for &segment in files.range(..=head) {
            let Some(frames) = self.frames_of(segment, &newest)? else { continue };
            for frame in &frames {
                let records = &self.bytes[frame.place().offset as usize..frame.records_end()];
                let lists = format::records(&records[format::FRAME_HEADER_BYTES..])
                    .filter(|(header, _)| header.operation == operation::SEGMENTS);
                listed = lists.last().map_or(listed, |(_, value)| format::segment_list(value));
            }
            self.give_file(&segment_name(segment), &frames, self.bytes.len())?;
            copied.insert(segment);
        }
        for spare in (head + 1..).zip(0..RESERVE_SEGMENTS).map(|(spare, _)| spare) {
            self.give_file(&segment_name(spare), &[], self.bytes.len())?;
            copied.insert(spare);
        }
        match missing_segment(&listed, &copied) {
            Some(segment) if files.contains(&segment) => Err(self.overtaken(segment)),
            Some(segment) => Err(self.folder.damaged(Place::new(segment, 0), MISSING)),
            None if listed.is_empty() => {
                Err(self.folder.damaged(Place::new(1, 0), "the first batch is bad"))
            }
            None => Ok(()),
        }
    }

    fn find_newest(&mut self, files: &Files) -> Result<FrameHeader> {
        for &segment in files.iter().rev() {
            if !self.read(segment)? {
                return Err(self.overtaken(segment));
            }
            let newest = FrameHeader::all_in(&self.identity, segment, &self.bytes).next_back();
            let Some(newest) = newest else { continue };
            // A segment is filled only once it has a successor, in which the log may go on.
            let is_full = newest.frame_end(self.bytes.len()) == self.bytes.len();
            if is_full && !files.contains(&(segment + 1)) {
                return Err(self.folder.damaged(Place::new(segment + 1, 0), MISSING));
            }
            return Ok(newest);
        }
        Err(self.folder.damaged(Place::new(1, 0), "the first batch is bad"))
    }

    /// A segment's frames up to `newest`, or None if it has been retired.
    fn frames_of(
        &mut self,
        segment: SegmentNumber,
        newest: &FrameHeader,
    ) -> Result<Option<Vec<FrameHeader>>> {
        if !self.read(segment)? {
            return Ok(None);
        }
        let (mut frames, mut place) = (Vec::new(), Place::new(segment, 0));
        while (place.offset as usize) < self.bytes.len() && place <= newest.place() {
            let bytes = &self.bytes[place.offset as usize..];
            let frame = FrameHeader::read(&self.identity, place, bytes);
            let Some(frame) = frame.filter(|frame| frame.records(bytes).is_some()) else {
                return match self.exists(segment)? {
                    false => Ok(None),
                    // It is torn, so nobody was told of its batch.
                    true if place == newest.place() => Ok(Some(frames)),
                    true => Err(self.folder.damaged(place, BAD_BEFORE_GOOD)),
                };
            };
            // A restarted writer erases a batch that it had not reported, and writes others there.
            let is_as_first_seen = if place == newest.place() {
                frame.as_bytes() == newest.as_bytes()
            } else {
                place < newest.batch_start()
                    || (frame.batch_start() == newest.batch_start() && frame.continues())
            };
            if !is_as_first_seen {
                return Err(self.overtaken(segment));
            }
            place = Place::new(segment, frame.frame_end(self.bytes.len()));
            frames.push(frame);
        }
        Ok(Some(frames))
    }

    /// False if the file has gone.
    fn read(&mut self, segment: SegmentNumber) -> Result<bool> {
        match self.folder.read(&segment_name(segment), 0, &mut self.bytes, Source::Device) {
            Err(Error::Io { source, .. }) if source.kind() == ErrorKind::NotFound => Ok(false),
            read => read.map(|()| true),
        }
    }

    fn exists(&mut self, segment: SegmentNumber) -> Result<bool> {
        let name = segment_name(segment);
        Ok(self.folder.list()?.iter().any(|file| file.0 == name))
    }

    fn overtaken(&self, segment: SegmentNumber) -> Error {
        Error::Overtaken { path: self.folder.0.path(&segment_name(segment)) }
    }

    /// Whatever lies between the frames becomes zeros, a recycled file's old contents included.
    fn give_file(&mut self, name: &str, frames: &[FrameHeader], length: usize) -> Result<()> {
        let (mut parts, mut end) = (vec![Part::File(name)], 0);
        if name == IDENTITY {
            parts.push(Part::Bytes(self.identity.as_bytes()));
            end = size_of::<Identity>();
        }
        for frame in frames {
            let start = frame.place().offset as usize;
            parts.push(Part::Zeros(start - end));
            end = frame.records_end();
            parts.push(Part::Bytes(&self.bytes[start..end]));
        }
        parts.push(Part::Zeros(length - end));
        let path = self.folder.0.path(name);
        let given = parts.into_iter().try_for_each(&mut *self.sink);
        given.map_err(|source| Error::Io { step: "copy", path, source })
    }
}
