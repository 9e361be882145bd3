//! Reads a store as a cold start would, but repairs nothing, and goes on past the first fault.

use super::folder::{Folder, segment_name, segment_number};
use super::format::{FrameHeader, Identity, Place};
use super::index::Index;
use super::recovery::{self, BAD_BEFORE_GOOD, Files};
use super::replay::Replay;
use super::{Error, Key, Result, identity, read_pieces};
use crate::disk::{AlignedBuffer, Disk, Source};
use std::path::PathBuf;
use std::slice;

/// A store whose log is sound. Nobody may write to it meanwhile.
pub struct Inspection<D> {
    folder: Folder<D>,
    identity: Identity,
    index: Index,
    torn_tail: Option<Place>,
}

impl<D: Disk> Inspection<D> {
    /// The faults are those that would stop a start. There is at least one.
    pub fn open(disk: D) -> std::result::Result<Self, Vec<Error>> {
        let mut folder = Folder(disk);
        let listing = folder.list().map_err(|error| vec![error])?;
        let (identity, geometry) =
            identity::read(&mut folder, &listing).map_err(|error| vec![error])?;
        let (mut files, mut faults) = (Files::new(), Vec::new());
        for file in listing.iter().filter(|file| segment_number(&file.0).is_some()) {
            match recovery::segment_files(&folder, slice::from_ref(file), geometry) {
                Ok(sound) => files.extend(sound),
                Err(error) => faults.push(error),
            }
        }
        let judged = Replay::run(&mut folder, &identity, &files, None)
            .and_then(|replay| Ok((recovery::judge(&folder, &replay, &files, None)?.0, replay)));
        match judged {
            Ok((end, replay)) if faults.is_empty() => {
                let is_torn = !replay.unfinished.is_empty() || !replay.headers_from_stop.is_empty();
                let torn_tail = is_torn.then_some(end);
                Ok(Self { folder, identity, index: replay.index, torn_tail })
            }
            judged => {
                // A file of the wrong length was left out, and must not be called missing too.
                let verdict = judged.err().filter(|_| faults.is_empty());
                faults.extend(bad_frames(&mut folder, &identity, &files));
                let is_new = |it: &Error| faults.iter().all(|f| f.to_string() != it.to_string());
                faults.extend(verdict.filter(is_new));
                Err(faults)
            }
        }
    }

    /// The file and offset of a last batch that a start would cut.
    pub fn torn_tail(&self) -> Option<(PathBuf, u64)> {
        self.torn_tail.map(|place| self.address(place))
    }

    /// The next key in order, or the first after `None`.
    pub fn key_after(&self, key: Option<Key>) -> Option<Key> {
        self.index.keys_after(key).next()
    }

    /// Replaces the contents of `value`. False for a missing key.
    pub fn read(&mut self, key: Key, value: &mut Vec<u8>) -> Result<bool> {
        value.clear();
        read_pieces(&mut self.folder, &self.identity, &self.index, key, value)
    }

    pub fn value_bytes(&self, key: Key) -> Option<u64> {
        let pieces = (0..).map_while(|piece| self.index.location(key, piece));
        pieces.map(|piece| u64::from(piece.value_bytes)).reduce(|sum, bytes| sum + bytes)
    }

    /// The file and offset of a value's first record.
    pub fn locate(&self, key: Key) -> Option<(PathBuf, u64)> {
        self.index.location(key, 0).map(|location| self.address(location.place))
    }

    fn address(&self, place: Place) -> (PathBuf, u64) {
        (self.folder.0.path(&segment_name(place.segment)), place.offset.into())
    }
}

/// The start of every stretch of the log that is bad and has a good header after it.
fn bad_frames<D: Disk>(folder: &mut Folder<D>, identity: &Identity, files: &Files) -> Vec<Error> {
    let mut bytes = AlignedBuffer::zeroed(identity.segment_bytes.get() as usize);
    let (mut faults, mut suspects) = (Vec::new(), Vec::new());
    for &segment in files {
        if let Err(error) = folder.read(&segment_name(segment), 0, &mut bytes, Source::Device) {
            faults.push(error);
            continue;
        }
        let mut expected = 0;
        for header in FrameHeader::all_in(identity, segment, &bytes) {
            let offset = header.place().offset as usize;
            suspects.extend((expected < offset).then(|| Place::new(segment, expected)));
            faults.extend(suspects.drain(..).map(|place| folder.damaged(place, BAD_BEFORE_GOOD)));
            suspects.extend(header.records(&bytes[offset..]).is_none().then(|| header.place()));
            expected = header.frame_end(bytes.len());
        }
        suspects.extend((expected < bytes.len()).then(|| Place::new(segment, expected)));
    }
    faults
}
