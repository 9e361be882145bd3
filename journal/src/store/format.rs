//! The bytes on disk and their checksums. `docs/journal.md` explains the fields.

use super::Key;
use crate::disk::BLOCK_BYTES;
use zerocopy::little_endian::{U16, U32, U64, U128};
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes, KnownLayout};

pub const MAGIC: [u8; 8] = *b"PairMQjl";
pub const VERSION: u32 = 1;
pub const FRAME_HEADER_BYTES: usize = size_of::<FrameHeader>();
pub const RECORD_HEADER_BYTES: usize = size_of::<RecordHeader>();

/// Segments are numbered from 1, and 0 means none.
pub type SegmentNumber = u32;

/// For lengths and offsets that the segment size bounds.
pub fn narrow(bytes: usize) -> u32 {
    u32::try_from(bytes).expect("a segment is smaller than 4 GiB")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub segment: SegmentNumber,
    pub offset: u32,
}

impl Place {
    pub fn new(segment: SegmentNumber, offset: usize) -> Self {
        Self { segment, offset: narrow(offset) }
    }

    pub fn number(self) -> u64 {
        u64::from(self.segment) << 32 | u64::from(self.offset)
    }

    pub fn from_number(number: u64) -> Self {
        Self { segment: (number >> 32) as u32, offset: (number & 0xffff_ffff) as u32 }
    }
}

/// The start of the file `store`, which is written once.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct Identity {
    pub magic: [u8; 8],
    pub version: U32,
    pub segment_bytes: U32,
    pub store_id: U128,
    checksum: U32,
}

/// Starts a frame: the part of a batch that lies in one segment.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct FrameHeader {
    store_id: U128,
    place: U64,
    batch_start: U64,
    records_bytes: U32,
    /// 1 if the batch goes on in the next segment, which leaves the rest of this one unused.
    continues: U32,
    records_checksum: U32,
    checksum: U32,
}

/// What a record does.
pub mod operation {
    /// Sets one piece of a value.
    pub const PUT: u8 = 1;
    /// Removes one piece of a value.
    pub const DELETE: u8 = 2;
    /// Repeats, for compaction, that a piece in the segment `replaces` is dead. A later value is not affected.
    pub const FORGET: u8 = 3;
    /// Lists the segments in use, in ascending order.
    pub const SEGMENTS: u8 = 4;
    /// Holds a `Progress`.
    pub const PROGRESS: u8 = 5;
}

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct RecordHeader {
    pub operation: u8,
    kind: u8,
    pub piece: U16,
    id: U128,
    pub value_bytes: U32,
    /// The segment that holds the value which this record makes dead.
    pub replaces: U32,
    pub value_checksum: U32,
    checksum: U32,
}

/// How far compaction has come through a segment.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct Progress {
    pub segment: U32,
    /// Of the next record, or of the next frame if it equals `frame_end`.
    pub offset: U32,
    pub records_end: U32,
    pub frame_end: U32,
}

impl Identity {
    pub fn new(store_id: u128, segment_bytes: u32) -> Self {
        let mut identity = Self {
            magic: MAGIC,
            version: VERSION.into(),
            segment_bytes: segment_bytes.into(),
            store_id: store_id.into(),
            checksum: U32::ZERO,
        };
        identity.checksum = crc32fast::hash(before_checksum(&identity)).into();
        identity
    }

    pub fn is_intact(&self) -> bool {
        self.checksum == crc32fast::hash(before_checksum(self))
    }

    /// Ties a header to this store and this place, so that it is not believed anywhere else.
    fn checksum_at(&self, place: Place, header: &(impl IntoBytes + Immutable)) -> U32 {
        let mut hasher = crc32fast::Hasher::new();
        hasher.update(self.store_id.as_bytes());
        hasher.update(&place.number().to_le_bytes());
        hasher.update(before_checksum(header));
        hasher.finalize().into()
    }
}

fn before_checksum(header: &(impl IntoBytes + Immutable)) -> &[u8] {
    &header.as_bytes()[..size_of_val(header) - size_of::<U32>()]
}

impl FrameHeader {
    pub fn new(
        identity: &Identity,
        place: Place,
        batch_start: Place,
        continues: bool,
        records: &[u8],
    ) -> Self {
        let mut header = Self {
            store_id: identity.store_id,
            place: place.number().into(),
            batch_start: batch_start.number().into(),
            records_bytes: narrow(records.len()).into(),
            continues: u32::from(continues).into(),
            records_checksum: crc32fast::hash(records).into(),
            checksum: U32::ZERO,
        };
        header.checksum = identity.checksum_at(place, &header);
        header
    }

    /// The header that `bytes` start with, if this store wrote it for this place.
    pub fn read(identity: &Identity, place: Place, bytes: &[u8]) -> Option<Self> {
        let (header, _) = Self::read_from_prefix(bytes).ok()?;
        let belongs = header.store_id == identity.store_id && header.place == place.number();
        (belongs && header.checksum == identity.checksum_at(place, &header)).then_some(header)
    }

    /// The good headers in a segment's bytes, in order.
    pub fn all_in(
        identity: &Identity,
        segment: SegmentNumber,
        bytes: &[u8],
    ) -> impl DoubleEndedIterator<Item = Self> {
        (0..bytes.len()).step_by(BLOCK_BYTES).filter_map(move |offset| {
            Self::read(identity, Place::new(segment, offset), &bytes[offset..])
        })
    }

    pub fn place(&self) -> Place {
        Place::from_number(self.place.get())
    }

    /// The frame's records, if they are intact. `bytes` start with this header.
    pub fn records<'a>(&self, bytes: &'a [u8]) -> Option<&'a [u8]> {
        let records = bytes.get(FRAME_HEADER_BYTES..)?.get(..self.records_bytes.get() as usize)?;
        (self.records_checksum == crc32fast::hash(records)).then_some(records)
    }

    pub fn batch_start(&self) -> Place {
        Place::from_number(self.batch_start.get())
    }

    pub fn continues(&self) -> bool {
        self.continues != 0
    }

    pub fn records_end(&self) -> usize {
        self.place().offset as usize + FRAME_HEADER_BYTES + self.records_bytes.get() as usize
    }

    /// The offset of the next frame, or the segment's size.
    pub fn frame_end(&self, segment_bytes: usize) -> usize {
        if self.continues() {
            segment_bytes
        } else {
            self.records_end().next_multiple_of(BLOCK_BYTES)
        }
    }
}

impl RecordHeader {
    /// A header for an empty value, still to be sealed.
    pub fn new(operation: u8, key: Key, piece: u16) -> Self {
        Self {
            operation,
            kind: key.kind,
            piece: piece.into(),
            id: key.id.into(),
            ..Self::new_zeroed()
        }
    }

    /// A header for a record about the store itself.
    pub fn keyless(operation: u8) -> Self {
        Self { operation, ..Self::new_zeroed() }
    }

    pub fn describing(self, value: &[u8]) -> Self {
        Self {
            value_bytes: narrow(value.len()).into(),
            value_checksum: crc32fast::hash(value).into(),
            ..self
        }
    }

    pub fn seal(&mut self, identity: &Identity, place: Place) {
        self.checksum = identity.checksum_at(place, self);
    }

    pub fn is_sealed(&self, identity: &Identity, place: Place) -> bool {
        self.checksum == identity.checksum_at(place, self)
    }

    pub fn key(&self) -> Key {
        Key { kind: self.kind, id: self.id.get() }
    }

    pub fn record_bytes(&self) -> usize {
        RECORD_HEADER_BYTES + self.value_bytes.get() as usize
    }
}

/// The record that `bytes` start with, unchecked.
pub fn first_record(bytes: &[u8]) -> Option<(RecordHeader, &[u8])> {
    let (header, rest) = RecordHeader::read_from_prefix(bytes).ok()?;
    Some((header, rest.get(..header.value_bytes.get() as usize)?))
}

/// The value of a record that lists segments.
pub fn segment_list(value: &[u8]) -> Vec<SegmentNumber> {
    value.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

pub fn records(mut bytes: &[u8]) -> impl Iterator<Item = (RecordHeader, &[u8])> {
    std::iter::from_fn(move || {
        first_record(bytes).inspect(|(header, _)| bytes = &bytes[header.record_bytes()..])
    })
}
