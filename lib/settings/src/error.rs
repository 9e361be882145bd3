//! Why settings cannot be read or saved.

use std::io;
use std::path::{Path, PathBuf};

use mqi::QueueManagerName;

use crate::format::VERSION;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {step} {}: {cause}", path.display())]
    Io { step: &'static str, path: PathBuf, cause: io::Error },
    #[error(
        "the settings file {} {defect}. {}, or start again with no settings: \
         echo 'reset all;' | runnscnf {queue_manager}",
        path.display(),
        defect.remedy()
    )]
    File { path: PathBuf, queue_manager: QueueManagerName, defect: Defect },
    #[error("this copy of the settings {0}")]
    Bytes(#[from] Defect),
}

/// What is wrong with bytes that should hold settings.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Defect {
    #[error("is damaged: {0}")]
    Damaged(String),
    #[error("has format version {0}, and this PairMQ reads version {VERSION}")]
    Version(u16),
}

impl Defect {
    fn remedy(&self) -> &'static str {
        match self {
            Self::Damaged(_) => "Restore it from a backup",
            Self::Version(_) => "Use the PairMQ that wrote it",
        }
    }
}

impl Error {
    /// For `map_err`.
    pub(crate) fn of_step(step: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { step, path: path.to_owned(), cause }
    }
}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        match &error {
            Error::Io { cause, .. } => Self::new(cause.kind(), error),
            Error::File { .. } | Error::Bytes(_) => Self::new(io::ErrorKind::InvalidData, error),
        }
    }
}
