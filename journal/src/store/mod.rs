//! A single-threaded keyed store with atomic batches that compacts itself.
//!
//! It never reports a batch that is not durable, and never changes a store it finds damaged. It takes no lock: the
//! caller sees to it that one process at a time has the folder. `docs/journal.md` has the crash argument.

mod append;
mod batch;
mod compaction;
mod copy;
mod error;
mod folder;
mod format;
mod geometry;
mod identity;
mod index;
mod inspection;
mod reading;
mod recovery;
mod replay;
mod upkeep;

use crate::disk::Disk;
use folder::Folder;
use format::{Identity, Place, SegmentNumber};
use geometry::{Geometry, PIECE_OVERHEAD_BYTES};
use index::Index;
use reading::read_pieces;
use std::num::NonZeroU64;
use upkeep::Upkeep;

pub use batch::Batch;
pub use copy::{Part, copy, hold};
pub use error::{Error, Result};
pub use folder::is_store_file;
pub use inspection::Inspection;

/// What a put takes from `Store::room` beyond its value.
pub const PUT_OVERHEAD_BYTES: u64 = PIECE_OVERHEAD_BYTES;
pub const VALUE_BYTES_MAX: usize = 105 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub kind: u8,
    pub id: u128,
}

/// The end of the last synced batch. It only grows, and is never 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position(NonZeroU64);

impl Position {
    pub fn new(number: u64) -> Option<Self> {
        NonZeroU64::new(number).map(Self)
    }

    pub fn get(self) -> u64 {
        self.0.get()
    }

    fn of(place: Place) -> Self {
        Self::new(place.number()).expect("segments are numbered from 1")
    }
}

impl From<Position> for u64 {
    fn from(position: Position) -> u64 {
        position.get()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Opening {
    /// Nothing is known: every whole batch on the device counts.
    Cold,
    /// Only the process died, and this was the last position given to `on_synced`. The log ends exactly there.
    Restart(Position),
}

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// A power of two from 256 KiB to 1 GiB. Fixed by `create`; `open` takes it from the store.
    pub segment_bytes: u64,
    /// The room that `maintain` keeps ready without being asked by `reserve`.
    pub room_bytes: u64,
    /// For tests that need the same bytes every time. Otherwise `create` picks an unguessable one.
    pub store_id: Option<u128>,
}

impl Default for Options {
    fn default() -> Self {
        Self { segment_bytes: 4 << 20, room_bytes: 3 << 20, store_id: None }
    }
}

impl Options {
    /// The smallest segments, so that a test soon fills, compacts and recycles some.
    pub fn small() -> Self {
        Self { segment_bytes: 256 << 10, room_bytes: 128 << 10, store_id: None }
    }
}

/// An error from `write`, `reserve` or `maintain` poisons the store. Those calls and `read` then fail, and the other
/// answers may include the failed batch.
pub struct Store<D> {
    folder: Folder<D>,
    identity: Identity,
    geometry: Geometry,
    index: Index,
    /// Where the next frame goes.
    end: Place,
    /// The files after the end's segment, up to this one, are ready to be written.
    last_file: SegmentNumber,
    standing_room_bytes: u64,
    upkeep: Upkeep,
    /// For a batch that cannot be written as it is laid out. Only its memory is kept.
    spare_frame: Batch,
    spare_span: crate::disk::AlignedBuffer,
    on_synced: Box<dyn FnMut(Position) + Send>,
    is_poisoned: bool,
}

impl<D: Disk> Store<D> {
    /// Makes an empty store and its folder, durably. If interrupted, it can be called again.
    pub fn create(disk: D, options: Options) -> Result<()> {
        identity::create(&mut Folder(disk), options)
    }

    /// `on_synced` hears of the end, now and whenever it moves, before anything relies on it.
    pub fn open(
        disk: D,
        options: Options,
        opening: Opening,
        on_synced: Box<dyn FnMut(Position) + Send>,
    ) -> Result<Self> {
        recovery::open(Folder(disk), options, opening, on_synced)
    }

    /// Applies the batch in order, durably and atomically, and leaves it for the caller to clear.
    ///
    /// If `maintain` has not kept up, this first does the chores it needs.
    pub fn write(&mut self, batch: &mut Batch) -> Result<()> {
        self.poison_on_error(|store| {
            if batch.longest_value_bytes() > VALUE_BYTES_MAX {
                return Err(Error::ValueTooLong { bytes: batch.longest_value_bytes() });
            }
            if batch.is_empty() {
                return Ok(());
            }
            let demand = store.demand(batch);
            store.make_space(demand.records_bytes)?;
            store.note_puts(demand.room_bytes);
            store.append(batch)
        })
    }

    /// Replaces the contents of `value`, which is left empty for a missing key or an error. No error here poisons.
    pub fn read(&mut self, key: Key, value: &mut Vec<u8>) -> Result<bool> {
        value.clear();
        self.check_not_poisoned()?;
        let is_found = read_pieces(&mut self.folder, &self.identity, &self.index, key, value);
        if is_found.is_err() {
            value.clear();
        }
        is_found
    }

    /// The next key in order, or the first after `None`.
    pub fn key_after(&self, key: Option<Key>) -> Option<Key> {
        self.index.keys_after(key).next()
    }

    pub fn keys_after(&self, key: Key) -> impl Iterator<Item = Key> {
        self.index.keys_after(Some(key))
    }

    pub fn contains(&self, key: Key) -> bool {
        self.index.location(key, 0).is_some()
    }

    /// 0 for a missing key.
    pub fn value_bytes(&self, key: Key) -> u64 {
        let pieces = (0..=u16::MAX).map_while(|piece| self.index.location(key, piece));
        pieces.map(|piece| u64::from(piece.value_bytes)).sum()
    }

    /// The values with their overhead.
    pub fn live_bytes(&self) -> u64 {
        self.index.live_bytes()
    }

    /// The size of all segment files.
    pub fn disk_bytes(&self) -> u64 {
        self.geometry.segments(self.file_count() + u64::from(self.upkeep.zeroed_bytes.is_some()))
    }

    /// Bytes of puts that can be written even if the disk is full, in batches of any size. Deletes need no room.
    ///
    /// Only puts lower it, each by at most its value and `PUT_OVERHEAD_BYTES`. It rises no higher than `reserve` or
    /// `Options::room_bytes` asked, or a stream of long batches needs, so that the space beyond can be given back.
    pub fn room(&self) -> u64 {
        self.room_in(self.file_count()).min(self.wanted_room_bytes())
    }

    /// Grows until `room() >= bytes`, or returns false if the disk is full. After `open`, ask again before `maintain`.
    pub fn reserve(&mut self, bytes: u64) -> Result<bool> {
        let has_room = self.poison_on_error(|store| store.grow_to_room(bytes))?;
        if has_room {
            self.upkeep.promised_bytes = self.upkeep.promised_bytes.max(bytes);
        }
        Ok(has_room)
    }

    /// Does one slice of preparing, compacting or removing a segment, and says whether there is more to do.
    pub fn maintain(&mut self) -> Result<bool> {
        self.poison_on_error(|store| {
            store.next_chore().map_or(Ok(()), |chore| store.do_chore(chore))
        })?;
        Ok(self.wants_maintenance())
    }

    pub fn wants_maintenance(&self) -> bool {
        !self.is_poisoned && self.next_chore().is_some()
    }

    /// Whether `maintain` must be called between writes, even while more are waiting.
    pub fn is_behind(&self) -> bool {
        self.is_pressed() && self.wants_maintenance()
    }

    fn check_not_poisoned(&self) -> Result<()> {
        if self.is_poisoned { Err(Error::Poisoned { path: self.folder.path() }) } else { Ok(()) }
    }

    /// After a failed write or sync, neither the index nor the page cache says what the disk holds.
    fn poison_on_error<T>(&mut self, action: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.check_not_poisoned()?;
        action(self).inspect_err(|_| self.is_poisoned = true)
    }
}
