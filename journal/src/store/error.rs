//! What can go wrong with a store.

use super::format::VERSION;
use super::{Key, VALUE_BYTES_MAX};
use std::io::{self, ErrorKind};
use std::path::PathBuf;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {step} {}: {source}", path.display())]
    Io { step: &'static str, path: PathBuf, source: io::Error },

    #[error("{} is damaged at offset {offset}: {problem}", path.display())]
    Damaged { path: PathBuf, offset: u64, problem: &'static str },

    /// Concerns this key only. The store carries on, and the key can be overwritten or deleted.
    #[error("the value of {key:?} fails its checksum in {} at offset {offset}", path.display())]
    BadValue { key: Key, path: PathBuf, offset: u64 },

    #[error("{} has journal format {version}, and this program reads only format {VERSION}", path.display())]
    UnknownVersion { path: PathBuf, version: u32 },

    #[error("{} holds no PairMQ journal", path.display())]
    NotAStore { path: PathBuf },

    #[error("cannot create a journal in {}: there is one already", path.display())]
    AlreadyExists { path: PathBuf },

    #[error(
        "cannot create a journal with segments of {bytes} bytes: use a power of two from 256 KiB to 1 GiB"
    )]
    BadSegmentSize { bytes: u64 },

    #[error("cannot store a value of {bytes} bytes: the limit is {VALUE_BYTES_MAX}")]
    ValueTooLong { bytes: usize },

    #[error("cannot write {bytes} bytes to {}: the disk is full and the batch exceeds the room", path.display())]
    Full { path: PathBuf, bytes: u64 },

    #[error("{} was reused or rewritten while it was being copied", path.display())]
    Overtaken { path: PathBuf },

    #[error("the journal in {} must be opened again after an earlier error", path.display())]
    Poisoned { path: PathBuf },
}

impl Error {
    /// Whether trying again, in this process or a new one, is pointless.
    pub fn is_permanent(&self) -> bool {
        !matches!(
            self,
            Self::Io { .. } | Self::Full { .. } | Self::Overtaken { .. } | Self::Poisoned { .. }
        )
    }

    /// Whether a copy from elsewhere is what would help.
    pub fn is_damage(&self) -> bool {
        matches!(self, Self::Damaged { .. } | Self::BadValue { .. } | Self::NotAStore { .. })
    }

    pub(super) fn is_out_of_space(&self) -> bool {
        matches!(self, Self::Io { source, .. } if matches!(source.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded))
    }
}
