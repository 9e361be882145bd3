//! Keeps enough files ready and no more: decides on the next chore, and adds, recycles and removes segments.

use super::folder::{IDENTITY, NEW_SEGMENT, segment_name};
use super::format::{RECORD_HEADER_BYTES, SegmentNumber};
use super::{Batch, Error, Result, Store};
use crate::disk::{AlignedBuffer, BLOCK_BYTES, Disk};
use std::collections::BTreeSet;

/// The margin on each threshold, so that steady traffic neither copies nor creates and removes files by turns.
const SLACK_SEGMENTS: u64 = 2;

/// So that a stream's next batch can gather while its last is written.
const STREAMING_ROOM_FACTOR: u64 = 4;

#[derive(Default)]
pub struct Upkeep {
    /// What is left of the room that `reserve` promised.
    pub promised_bytes: u64,
    /// The segment being compacted.
    pub victim: Option<SegmentNumber>,
    /// Segments that compaction could not get through.
    pub set_aside: BTreeSet<SegmentNumber>,
    /// How much of the new segment, if there is one, is filled with zeros.
    pub zeroed_bytes: Option<usize>,
    is_disk_full: bool,
    /// The puts in a batch, averaged over the last few.
    usual_put_bytes: u64,
}

impl Upkeep {
    /// The disk may have been freed, and a read that failed may work now.
    pub fn forget_setbacks(&mut self) {
        self.is_disk_full = false;
        self.set_aside.clear();
    }
}

#[derive(Clone, Copy)]
pub enum Chore {
    Retire(SegmentNumber),
    Compact(SegmentNumber),
    Grow,
    Shrink,
}

impl<D: Disk> Store<D> {
    pub(super) fn note_puts(&mut self, bytes: u64) {
        let upkeep = &mut self.upkeep;
        upkeep.promised_bytes = upkeep.promised_bytes.saturating_sub(bytes);
        upkeep.usual_put_bytes =
            (upkeep.usual_put_bytes * 7 + bytes.min(self.geometry.slice_bytes as u64)) / 8;
        if self.is_streaming() {
            let bytes = self.standing_room_bytes * STREAMING_ROOM_FACTOR;
            self.upkeep.promised_bytes = self.upkeep.promised_bytes.max(bytes);
        }
    }

    fn is_streaming(&self) -> bool {
        self.upkeep.usual_put_bytes >= self.geometry.slice_bytes as u64 / 2
    }

    pub(super) fn file_count(&self) -> u64 {
        self.index.segments().len() as u64 + u64::from(self.last_file - self.end.segment)
    }

    /// What can be appended now. The last block stays unused, so that a full segment always has a successor.
    pub(super) fn free_bytes(&self) -> u64 {
        let files = u64::from(self.last_file - self.end.segment) + 1;
        self.geometry.segments(files) - u64::from(self.end.offset) - BLOCK_BYTES as u64
    }

    pub(super) fn room_in(&self, files: u64) -> u64 {
        self.geometry.room_bytes(files, self.index.live_bytes())
    }

    pub(super) fn wanted_room_bytes(&self) -> u64 {
        self.upkeep.promised_bytes.max(self.standing_room_bytes)
    }

    /// Below this, writes will soon have to wait for chores.
    fn low_free_bytes(&self) -> u64 {
        self.geometry.headroom_bytes() + self.geometry.segments(1)
    }

    fn wanted_free_bytes(&self) -> u64 {
        self.low_free_bytes().saturating_add(self.wanted_room_bytes())
    }

    fn is_wasteful(&self, slack_segments: u64) -> bool {
        let full_segments = self.index.segments().len() as u64 - 1;
        self.geometry.segments(full_segments.saturating_sub(slack_segments))
            > 2 * self.index.live_bytes()
    }

    pub(super) fn is_pressed(&self) -> bool {
        self.free_bytes() < self.wanted_free_bytes()
            || self.room() < self.wanted_room_bytes() / 2
            || self.is_wasteful(2 * SLACK_SEGMENTS)
    }

    pub(super) fn next_chore(&self) -> Option<Chore> {
        if self.can_grow() && self.room() < self.wanted_room_bytes() {
            return Some(Chore::Grow);
        }
        let surplus_bytes = self.free_bytes().saturating_sub(self.wanted_free_bytes());
        let can_shrink = surplus_bytes >= self.geometry.segments(SLACK_SEGMENTS + 1)
            && self.room_in(self.file_count() - SLACK_SEGMENTS) >= self.wanted_room_bytes();
        self.chore_for_space(self.wanted_free_bytes(), self.low_free_bytes())
            .or_else(|| self.upkeep.zeroed_bytes.map(|_| Chore::Grow))
            .or_else(|| can_shrink.then_some(Chore::Shrink))
    }

    /// While a copy is being made the log grows instead of reusing segments, for as long as it can.
    fn chore_for_space(&self, wanted_bytes: u64, vital_bytes: u64) -> Option<Chore> {
        match self.cheapest_chore(wanted_bytes, vital_bytes)? {
            Chore::Retire(_) | Chore::Compact(_)
                if self.can_grow() && self.folder.0.is_locked(IDENTITY, self.end.segment) =>
            {
                (self.free_bytes() < wanted_bytes).then_some(Chore::Grow)
            }
            chore => Some(chore),
        }
    }

    /// The cheapest way towards `wanted_bytes` of free log. Only `vital_bytes` justify copying a mostly live segment.
    fn cheapest_chore(&self, wanted_bytes: u64, vital_bytes: u64) -> Option<Chore> {
        let free_bytes = self.free_bytes();
        let list_bytes =
            (RECORD_HEADER_BYTES + size_of::<SegmentNumber>() * self.index.segments().len()) as u64;
        if let Some(segment) = self.index.unneeded_segment_before(self.end.segment)
            && self.geometry.log_bytes_max(list_bytes) <= free_bytes
        {
            return Some(Chore::Retire(segment));
        }
        let victim_if = |is_called_for: bool, needed_bytes_max| {
            is_called_for
                .then(|| self.choose_victim(needed_bytes_max))
                .flatten()
                .map(Chore::Compact)
        };
        (self.upkeep.victim.map(Chore::Compact))
            .or_else(|| victim_if(self.is_wasteful(SLACK_SEGMENTS), u64::MAX))
            .or_else(|| (free_bytes < wanted_bytes && self.can_grow()).then_some(Chore::Grow))
            .or_else(|| victim_if(free_bytes < vital_bytes, u64::MAX))
            .or_else(|| victim_if(free_bytes < wanted_bytes, self.geometry.segments(1) / 2))
    }

    pub(super) fn do_chore(&mut self, chore: Chore) -> Result<()> {
        match chore {
            Chore::Retire(segment) => self.retire(segment),
            Chore::Compact(segment) => self.compact_slice(segment),
            Chore::Grow => self.grow(self.geometry.slice_bytes),
            Chore::Shrink => self.shrink(),
        }
    }

    /// Does whatever it takes to have space for a batch, beside the headroom.
    pub(super) fn make_space(&mut self, records_bytes: u64) -> Result<()> {
        let vital_bytes =
            self.geometry.log_bytes_max(records_bytes) + self.geometry.headroom_bytes();
        let mut has_retried = false;
        while self.free_bytes() < vital_bytes {
            match self.chore_for_space(vital_bytes, vital_bytes) {
                Some(chore) => self.do_chore(chore)?,
                None if has_retried => {
                    return Err(Error::Full { path: self.folder.path(), bytes: records_bytes });
                }
                None => {
                    self.upkeep.forget_setbacks();
                    has_retried = true;
                }
            }
        }
        Ok(())
    }

    pub(super) fn grow_to_room(&mut self, bytes: u64) -> Result<bool> {
        if self.room_in(self.geometry.files_max()) < bytes {
            return Ok(false);
        }
        while self.room_in(self.file_count()) < bytes {
            self.upkeep.is_disk_full = false;
            if self.can_grow() {
                self.grow(self.geometry.segment_bytes)?;
            }
            if !self.can_grow() {
                return Ok(self.room_in(self.file_count()) >= bytes);
            }
        }
        Ok(true)
    }

    fn can_grow(&self) -> bool {
        !self.upkeep.is_disk_full && self.file_count() < self.geometry.files_max()
    }

    fn grow(&mut self, zeros_bytes_max: usize) -> Result<()> {
        match self.fill_new_segment(zeros_bytes_max) {
            Ok(true) => self.keep_new_file(),
            Ok(false) => Ok(()),
            Err(error) if error.is_out_of_space() => {
                self.upkeep.is_disk_full = true;
                self.upkeep.zeroed_bytes = None;
                self.folder.remove(NEW_SEGMENT)
            }
            Err(error) => Err(error),
        }
    }

    /// Writes more zeros. After the last it gives the file its number, and returns true.
    fn fill_new_segment(&mut self, zeros_bytes_max: usize) -> Result<bool> {
        let offset = match self.upkeep.zeroed_bytes {
            Some(offset) => offset,
            // Written zeros spare a short batch the filesystem's own sync. For long ones they
            // would only halve the disk's rate.
            None if self.folder.create(NEW_SEGMENT, self.geometry.segment_bytes)?
                && self.is_streaming() =>
            {
                self.geometry.segment_bytes - BLOCK_BYTES
            }
            None => 0,
        };
        let end = (offset + zeros_bytes_max).min(self.geometry.segment_bytes);
        self.folder.write_and_sync(NEW_SEGMENT, offset, &AlignedBuffer::zeroed(end - offset))?;
        self.upkeep.zeroed_bytes = (end < self.geometry.segment_bytes).then_some(end);
        if self.upkeep.zeroed_bytes.is_some() {
            return Ok(false);
        }
        self.folder.rename(NEW_SEGMENT, &segment_name(self.next_file()))?;
        Ok(true)
    }

    fn next_file(&self) -> SegmentNumber {
        self.last_file.checked_add(1).expect("the journal has used up its segment numbers")
    }

    /// Nothing is written to a file until its name is durable.
    fn keep_new_file(&mut self) -> Result<()> {
        self.folder.sync_folder()?;
        self.last_file = self.next_file();
        Ok(())
    }

    /// The log says first that the segment is going, so that its absence is not taken for damage.
    fn retire(&mut self, retired: SegmentNumber) -> Result<()> {
        let mut batch = Batch::new();
        batch.push_segment_list(
            self.index.segments().keys().copied().filter(|&segment| segment != retired),
        );
        self.append_verbatim(&batch)?;
        self.recycle(retired)
    }

    /// Reuses a file without zeroing it: its old frames are tied to its old number.
    pub(super) fn recycle(&mut self, segment: SegmentNumber) -> Result<()> {
        match self.folder.rename(&segment_name(segment), &segment_name(self.next_file())) {
            Ok(()) => self.keep_new_file()?,
            // Even a new name can need space.
            Err(error) if error.is_out_of_space() => {
                self.folder.remove(&segment_name(segment))?;
                self.folder.sync_folder()?;
            }
            Err(error) => return Err(error),
        }
        // Only now that the segment cannot return may the tombstones for its values go.
        self.index.remove_segment(segment);
        self.upkeep.victim.take_if(|victim| *victim == segment);
        Ok(())
    }

    fn shrink(&mut self) -> Result<()> {
        self.folder.remove(&segment_name(self.last_file))?;
        self.last_file -= 1;
        self.folder.sync_folder()
    }
}
