//! Reads values back, and believes none that fails its checksums.

use super::folder::{Folder, segment_name};
use super::format::{self, Identity, RECORD_HEADER_BYTES};
use super::index::{Index, Location};
use super::{Error, Key, Result, Store};
use crate::disk::{AlignedBuffer, BLOCK_BYTES, Disk, Source};

/// Reading across a gap of this size costs less than another system call.
const GAP_BYTES_MAX: usize = 8 << 10;
/// A span this long goes around the page cache, which would only copy it and keep it in vain.
const DIRECT_BYTES: usize = 32 << 10;
const KEPT_BYTES: usize = 1 << 20;

impl<D: Disk> Store<D> {
    /// Gives `take` what `read` would find for each key, with one read for values that lie together.
    pub fn read_each(
        &mut self,
        keys: impl IntoIterator<Item = Key>,
        mut take: impl FnMut(Result<Option<&[u8]>>),
    ) {
        let whole = |key| self.index.location(key, 0).filter(|_| self.index.last_piece(key) == 0);
        let wanted = Vec::from_iter(keys.into_iter().map(|key| (key, whole(key))));
        let (mut value, mut bytes) = (Vec::new(), std::mem::take(&mut self.spare_span));
        for run in wanted.chunk_by(|one, next| one.1.zip(next.1).is_some_and(lie_together)) {
            let start = run[0]
                .1
                .zip(run[run.len() - 1].1)
                .and_then(|ends| self.read_span(ends, &mut bytes));
            for &(key, location) in run {
                let found = location.zip(start).and_then(|(location, start)| {
                    intact(
                        &self.identity,
                        key,
                        location,
                        &bytes[location.place.offset as usize - start..],
                    )
                });
                // A read of its own says what is amiss, and one bad block then costs no other value.
                take(match found {
                    Some(found) => Ok(Some(found)),
                    None => self.read(key, &mut value).map(|is_found| is_found.then_some(&*value)),
                });
            }
        }
        if bytes.capacity() <= KEPT_BYTES {
            self.spare_span = bytes;
        }
    }

    /// Reads at least from the first record to the end of the last, and says where it began.
    fn read_span(
        &mut self,
        (first, last): (Location, Location),
        bytes: &mut AlignedBuffer,
    ) -> Option<usize> {
        self.check_not_poisoned().ok()?;
        let (start, end) =
            (first.place.offset as usize, last.place.offset as usize + last.record_bytes());
        let (source, unit) = if end - start < DIRECT_BYTES {
            (Source::Cache, 1)
        } else {
            (Source::Device, BLOCK_BYTES)
        };
        let start = start - start % unit;
        bytes.resize(end.next_multiple_of(unit) - start);
        self.folder.read(&segment_name(first.place.segment), start, bytes, source).ok()?;
        Some(start)
    }
}

pub(super) fn read_pieces<D: Disk>(
    folder: &mut Folder<D>,
    identity: &Identity,
    index: &Index,
    key: Key,
    value: &mut Vec<u8>,
) -> Result<bool> {
    for piece in 0.. {
        let Some(location) = index.location(key, piece) else { return Ok(piece > 0) };
        let (name, offset, start) =
            (segment_name(location.place.segment), location.place.offset, value.len());
        value.resize(start + location.record_bytes(), 0);
        folder.read(&name, offset as usize, &mut value[start..], Source::Cache)?;
        if intact(identity, key, location, &value[start..]).is_none() {
            return Err(Error::BadValue { key, path: folder.0.path(&name), offset: offset.into() });
        }
        value.drain(start..start + RECORD_HEADER_BYTES);
    }
    Ok(true)
}

/// The value of the record that `bytes` start with, if it is as it was written.
fn intact<'a>(
    identity: &Identity,
    key: Key,
    location: Location,
    bytes: &'a [u8],
) -> Option<&'a [u8]> {
    let (header, value) = format::first_record(bytes)?;
    let is_intact = header.is_sealed(identity, location.place)
        && (header.key(), header.value_bytes.get()) == (key, location.value_bytes)
        && header.value_checksum == crc32fast::hash(value);
    is_intact.then_some(value)
}

fn lie_together((one, next): (Location, Location)) -> bool {
    let end = one.place.offset as usize + one.record_bytes();
    one.place.segment == next.place.segment
        && (end..=end + GAP_BYTES_MAX).contains(&(next.place.offset as usize))
}
