//! The store's files: their names, whole reads and writes, and errors that say which file and which step.

use super::format::{Place, SegmentNumber};
use super::{Error, Result};
use crate::disk::{BLOCK_BYTES, Disk, Source};
use std::io::{self, ErrorKind};
use std::path::PathBuf;

pub const IDENTITY: &str = "store";
/// Exists from the start of creation to its end, which tells an unfinished store from one that lost its identity.
pub const NEW_IDENTITY: &str = "store.new";
/// A segment gets its number only once it is filled with zeros and synced.
pub const NEW_SEGMENT: &str = "segment.new";

/// How many calls in a row may get nowhere before a transfer counts as failed.
const FRUITLESS_CALLS_MAX: u32 = 100;

pub fn segment_name(segment: SegmentNumber) -> String {
    format!("segment-{segment:010}")
}

pub fn segment_number(name: &str) -> Option<SegmentNumber> {
    let segment = name.strip_prefix("segment-")?.parse().ok()?;
    (segment > 0 && segment_name(segment) == name).then_some(segment)
}

/// Whether a file in a store's folder is the store's own.
pub fn is_store_file(name: &str) -> bool {
    [IDENTITY, NEW_IDENTITY, NEW_SEGMENT].contains(&name) || segment_number(name).is_some()
}

pub struct Folder<D>(pub D);

impl<D: Disk> Folder<D> {
    pub fn path(&self) -> PathBuf {
        self.0.path("")
    }

    pub fn damaged(&self, place: Place, problem: &'static str) -> Error {
        Error::Damaged {
            path: self.0.path(&segment_name(place.segment)),
            offset: place.offset.into(),
            problem,
        }
    }

    pub fn create_folder(&mut self) -> Result<()> {
        self.step("create", "", Disk::create_folder)
    }

    pub fn list(&mut self) -> Result<Vec<(String, u64)>> {
        self.step("list", "", Disk::list)
    }

    pub fn create(&mut self, name: &str, length_bytes: usize) -> Result<bool> {
        self.step("create", name, |disk| disk.create(name, length_bytes as u64))
    }

    pub fn read(
        &mut self,
        name: &str,
        offset: usize,
        buffer: &mut [u8],
        source: Source,
    ) -> Result<()> {
        let unit_bytes = if source == Source::Device { BLOCK_BYTES } else { 1 };
        self.step("read", name, |disk| {
            transfer(buffer.len(), unit_bytes, |done| {
                disk.read(name, (offset + done) as u64, &mut buffer[done..], source)
            })
        })
    }

    pub fn write_and_sync(&mut self, name: &str, offset: usize, bytes: &[u8]) -> Result<()> {
        self.step("write", name, |disk| {
            transfer(bytes.len(), BLOCK_BYTES, |done| {
                disk.write(name, (offset + done) as u64, &bytes[done..])
            })
        })?;
        self.sync(name)
    }

    pub fn sync(&mut self, name: &str) -> Result<()> {
        self.step("sync", name, |disk| disk.sync(name))
    }

    pub fn rename(&mut self, from: &str, to: &str) -> Result<()> {
        self.step("rename", from, |disk| disk.rename(from, to))
    }

    /// A missing file counts as removed.
    pub fn remove(&mut self, name: &str) -> Result<()> {
        self.step("remove", name, |disk| match disk.remove(name) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => removed,
        })
    }

    pub fn sync_folder(&mut self) -> Result<()> {
        self.step("sync", "", Disk::sync_folder)
    }

    fn step<T>(
        &mut self,
        step: &'static str,
        name: &str,
        action: impl FnOnce(&mut D) -> io::Result<T>,
    ) -> Result<T> {
        action(&mut self.0).map_err(|source| Error::Io { step, path: self.0.path(name), source })
    }
}

/// Repeats `call` until all is moved. A partly moved unit is moved again, as direct I/O cannot resume inside one.
fn transfer(
    length: usize,
    unit_bytes: usize,
    mut call: impl FnMut(usize) -> io::Result<usize>,
) -> io::Result<()> {
    let (mut done, mut fruitless_calls) = (0, 0);
    while done < length {
        match call(done) {
            Ok(moved) if moved >= unit_bytes => {
                (done, fruitless_calls) = (done + moved - moved % unit_bytes, 0)
            }
            Ok(_) if fruitless_calls < FRUITLESS_CALLS_MAX => fruitless_calls += 1,
            Ok(_) => {
                return Err(io::Error::other(format!("stopped after {done} of {length} bytes")));
            }
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
