//! Where each live value is, and what each segment is still needed for. Derived wholly from the records.

use super::Key;
use super::format::{Place, Progress, RECORD_HEADER_BYTES, RecordHeader, SegmentNumber, operation};
use super::geometry::PIECE_OVERHEAD_BYTES;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use zerocopy::FromZeros;

/// A `Key` in 17 bytes instead of 32.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(C, packed)]
struct PackedKey(u8, u128);

impl From<Key> for PackedKey {
    fn from(key: Key) -> Self {
        Self(key.kind, key.id)
    }
}

#[derive(Clone, Copy)]
pub struct Location {
    pub place: Place,
    pub value_bytes: u32,
}

impl Location {
    pub fn record_bytes(self) -> usize {
        RECORD_HEADER_BYTES + self.value_bytes as usize
    }

    fn cost_bytes(self) -> u64 {
        u64::from(self.value_bytes) + PIECE_OVERHEAD_BYTES
    }
}

pub struct Usage {
    /// The live puts, headers included.
    pub live_bytes: u64,
    /// For each older segment, how many records here say that a value there is dead. Were they lost while that
    /// segment exists, the value would come back.
    tombstones: BTreeMap<SegmentNumber, u32>,
    tombstone_count: u64,
    pub progress: Progress,
}

impl Usage {
    /// What compaction would have to write again.
    pub fn needed_bytes(&self) -> u64 {
        self.live_bytes + self.tombstone_count * RECORD_HEADER_BYTES as u64
    }
}

#[derive(Default)]
pub struct Index {
    first_pieces: BTreeMap<PackedKey, Location>,
    /// Kept apart so that the many short values do not pay for a piece number.
    later_pieces: BTreeMap<(PackedKey, u16), Location>,
    segments: BTreeMap<SegmentNumber, Usage>,
    /// The segments that need nothing, so that finding one takes no search.
    unneeded: BTreeSet<SegmentNumber>,
    live_bytes: u64,
}

impl Index {
    pub fn live_bytes(&self) -> u64 {
        self.live_bytes
    }

    pub fn keys_after(&self, key: Option<Key>) -> impl Iterator<Item = Key> {
        let start = key.map_or(Bound::Unbounded, |key| Bound::Excluded(PackedKey::from(key)));
        self.first_pieces
            .range((start, Bound::Unbounded))
            .map(|(&PackedKey(kind, id), _)| Key { kind, id })
    }

    pub fn location(&self, key: Key, piece: u16) -> Option<Location> {
        match piece {
            0 => self.first_pieces.get(&key.into()).copied(),
            _ => self.later_pieces.get(&(key.into(), piece)).copied(),
        }
    }

    /// The number of a value's last piece: 0 for a short or missing value.
    pub fn last_piece(&self, key: Key) -> u16 {
        let mut pieces = self.later_pieces.range((key.into(), 1)..=(key.into(), u16::MAX));
        pieces.next_back().map_or(0, |(&(_, piece), _)| piece)
    }

    /// Applies a record that is about to be written, and notes in it which segment held the value it ends.
    pub fn apply_new(&mut self, header: &mut RecordHeader, place: Place) {
        match header.operation {
            operation::PUT => header.replaces = self.put(header, place).into(),
            operation::DELETE => header.replaces = self.remove(header).into(),
            _ => {}
        }
        self.add_tombstone(place.segment, header.replaces.get());
    }

    /// Applies a record found by recovery.
    pub fn apply_old(&mut self, header: &RecordHeader, place: Place) {
        let is_forgotten = |location: Location| location.place.segment <= header.replaces.get();
        match header.operation {
            operation::PUT => _ = self.put(header, place),
            operation::DELETE => _ = self.remove(header),
            operation::FORGET
                if self.location(header.key(), header.piece.get()).is_some_and(is_forgotten) =>
            {
                self.remove(header);
            }
            _ => {}
        }
        self.add_tombstone(place.segment, header.replaces.get());
    }

    pub fn segments(&self) -> &BTreeMap<SegmentNumber, Usage> {
        &self.segments
    }

    pub fn unneeded_segment_before(&self, head: SegmentNumber) -> Option<SegmentNumber> {
        self.unneeded.range(..head).next().copied()
    }

    pub fn add_segment(&mut self, segment: SegmentNumber) {
        let progress = Progress { segment: segment.into(), ..Progress::new_zeroed() };
        self.segments.insert(
            segment,
            Usage { live_bytes: 0, tombstones: BTreeMap::new(), tombstone_count: 0, progress },
        );
        self.unneeded.insert(segment);
    }

    pub fn remove_segment(&mut self, removed: SegmentNumber) {
        self.segments.remove(&removed);
        self.unneeded.remove(&removed);
        for (&segment, usage) in self.segments.range_mut(removed..) {
            usage.tombstone_count -= u64::from(usage.tombstones.remove(&removed).unwrap_or(0));
            if usage.needed_bytes() == 0 {
                self.unneeded.insert(segment);
            }
        }
    }

    /// Once compaction has passed a segment's end, every tombstone in it has been written again.
    pub fn set_progress(&mut self, progress: Progress, segment_bytes: usize) {
        self.change_usage(progress.segment.get(), |usage| {
            usage.progress = progress;
            if progress.offset.get() as usize == segment_bytes {
                usage.tombstones.clear();
                usage.tombstone_count = 0;
            }
        });
    }

    /// Returns the segment of the value it replaced, as `remove` does.
    fn put(&mut self, header: &RecordHeader, place: Place) -> SegmentNumber {
        let location = Location { place, value_bytes: header.value_bytes.get() };
        self.live_bytes += location.cost_bytes();
        self.change_usage(place.segment, |usage| {
            usage.live_bytes += location.record_bytes() as u64
        });
        let replaced = match header.piece.get() {
            0 => self.first_pieces.insert(header.key().into(), location),
            piece => self.later_pieces.insert((header.key().into(), piece), location),
        };
        self.release(replaced)
    }

    fn remove(&mut self, header: &RecordHeader) -> SegmentNumber {
        let removed = match header.piece.get() {
            0 => self.first_pieces.remove(&header.key().into()),
            piece => self.later_pieces.remove(&(header.key().into(), piece)),
        };
        self.release(removed)
    }

    fn release(&mut self, location: Option<Location>) -> SegmentNumber {
        let Some(location) = location else { return 0 };
        self.live_bytes -= location.cost_bytes();
        self.change_usage(location.place.segment, |usage| {
            usage.live_bytes -= location.record_bytes() as u64
        });
        location.place.segment
    }

    fn add_tombstone(&mut self, segment: SegmentNumber, replaces: SegmentNumber) {
        if replaces != segment && self.segments.contains_key(&replaces) {
            self.change_usage(segment, |usage| {
                *usage.tombstones.entry(replaces).or_default() += 1;
                usage.tombstone_count += 1;
            });
        }
    }

    fn change_usage(&mut self, segment: SegmentNumber, change: impl FnOnce(&mut Usage)) {
        let Some(usage) = self.segments.get_mut(&segment) else { return };
        let was_needed = usage.needed_bytes() > 0;
        change(usage);
        if usage.needed_bytes() == 0 {
            self.unneeded.insert(segment);
        } else if !was_needed {
            self.unneeded.remove(&segment);
        }
    }
}
