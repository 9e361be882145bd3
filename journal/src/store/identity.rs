//! Creates a store, and recognises one.

use super::folder::{Folder, IDENTITY, NEW_IDENTITY, segment_name, segment_number};
use super::format::{FRAME_HEADER_BYTES, FrameHeader, Identity, MAGIC, Place, VERSION, narrow};
use super::geometry::{Geometry, RESERVE_SEGMENTS};
use super::{Batch, Error, Options, Result};
use crate::disk::{AlignedBuffer, BLOCK_BYTES, Disk, Source};
use zerocopy::{FromBytes, IntoBytes};

type Listing = [(String, u64)];

fn length_of(listing: &Listing, wanted: &str) -> Option<u64> {
    listing.iter().find(|(name, _)| name == wanted).map(|&(_, length)| length)
}

/// Whether the folder holds a finished store, or the remains of one.
fn holds_store(listing: &Listing) -> bool {
    let has_segments = listing.iter().any(|(name, _)| segment_number(name).is_some());
    length_of(listing, IDENTITY).is_some()
        || (has_segments && length_of(listing, NEW_IDENTITY).is_none())
}

pub fn create<D: Disk>(folder: &mut Folder<D>, options: Options) -> Result<()> {
    let geometry = Geometry::new(options.segment_bytes)
        .ok_or(Error::BadSegmentSize { bytes: options.segment_bytes })?;
    folder.create_folder()?;
    let listing = folder.list()?;
    if holds_store(&listing) {
        return Err(Error::AlreadyExists { path: folder.path() });
    }
    // An earlier attempt's segments go first: they must never be seen without the marker.
    for (name, _) in listing.iter().filter(|(name, _)| segment_number(name).is_some()) {
        folder.remove(name)?;
    }
    folder.sync_folder()?;

    let store_id = options.store_id.map_or_else(|| random_id(folder), Ok)?;
    let identity = Identity::new(store_id, narrow(geometry.segment_bytes));
    let mut block = AlignedBuffer::zeroed(BLOCK_BYTES);
    block[..size_of::<Identity>()].copy_from_slice(identity.as_bytes());
    folder.create(NEW_IDENTITY, BLOCK_BYTES)?;
    folder.write_and_sync(NEW_IDENTITY, 0, &block)?;
    folder.sync_folder()?;

    let zeros = AlignedBuffer::zeroed(geometry.segment_bytes);
    for (segment, _) in (1..).zip(0..=RESERVE_SEGMENTS) {
        folder.create(&segment_name(segment), geometry.segment_bytes)?;
        folder.write_and_sync(&segment_name(segment), 0, &zeros)?;
    }
    write_first_frame(folder, &identity)?;
    folder.sync_folder()?;
    folder.rename(NEW_IDENTITY, IDENTITY)?;
    folder.sync_folder()
}

fn random_id<D: Disk>(folder: &Folder<D>) -> Result<u128> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| Error::Io {
        step: "choose a random id for",
        path: folder.path(),
        source: std::io::Error::other(error.to_string()),
    })?;
    Ok(u128::from_le_bytes(bytes))
}

/// Every log holds a list of segments, so one without is known to have lost something.
fn write_first_frame<D: Disk>(folder: &mut Folder<D>, identity: &Identity) -> Result<()> {
    let place = Place::new(1, 0);
    let mut batch = Batch::new();
    batch.push_segment_list([place.segment].into_iter());
    batch.edit_headers(|header, offset| header.seal(identity, Place::new(place.segment, offset)));
    batch.with_frame(|bytes, records_end| {
        let header = FrameHeader::new(
            identity,
            place,
            place,
            false,
            &bytes[FRAME_HEADER_BYTES..records_end],
        );
        bytes[..FRAME_HEADER_BYTES].copy_from_slice(header.as_bytes());
        folder.write_and_sync(&segment_name(place.segment), 0, bytes)
    })
}

pub fn read<D: Disk>(folder: &mut Folder<D>, listing: &Listing) -> Result<(Identity, Geometry)> {
    if !holds_store(listing) {
        return Err(Error::NotAStore { path: folder.path() });
    }
    let path = folder.0.path(IDENTITY);
    let damaged = |offset, problem| Error::Damaged { path: path.clone(), offset, problem };
    match length_of(listing, IDENTITY) {
        None => return Err(damaged(0, "the file is missing")),
        Some(length) if length < BLOCK_BYTES as u64 => {
            return Err(damaged(length, "the file is cut short"));
        }
        Some(_) => {}
    }
    let mut block = AlignedBuffer::zeroed(BLOCK_BYTES);
    folder.read(IDENTITY, 0, &mut block, Source::Device)?;
    let (identity, _) =
        Identity::read_from_prefix(&block).expect("an identity is shorter than a block");
    if identity.magic != MAGIC {
        return Err(Error::NotAStore { path });
    }
    // The version comes before the checksum, which another version may keep elsewhere.
    if identity.version != VERSION {
        return Err(Error::UnknownVersion { path, version: identity.version.get() });
    }
    let geometry =
        Geometry::new(identity.segment_bytes.get().into()).filter(|_| identity.is_intact());
    Ok((identity, geometry.ok_or_else(|| damaged(0, "the identity fails its checksum"))?))
}
