//! Why a dump or a load stopped.

use std::fmt::Display;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {cause}", path.display())]
    File { path: PathBuf, cause: String },
    #[error("{}: row {row}, column {column}: {cause}", path.display())]
    Row { path: PathBuf, row: i64, column: &'static str, cause: String },
    #[error("{}: row {row}: MQPUT ended with {cause}", path.display())]
    Put { path: PathBuf, row: i64, cause: client::Error },
    #[error("{verb} ended with {cause}")]
    Call { verb: String, cause: client::Error },
    #[error("{} exists already", .0.display())]
    Exists(PathBuf),
    #[error("its {0} messages have been loaded on this queue already")]
    AlreadyLoaded(u64),
    #[error("an earlier load put {0} messages on this queue, but this file starts with others")]
    Changed(u64),
    #[error("the same work is being done by another command, or by one whose end is not yet seen")]
    Busy,
}

impl Error {
    pub(crate) fn of_file<Cause: Display>(path: &Path) -> impl Fn(Cause) -> Self {
        move |cause| Self::File { path: path.to_owned(), cause: cause.to_string() }
    }

    pub(crate) fn of_call(verb: impl Display) -> impl FnOnce(client::Error) -> Self {
        move |cause| Self::Call { verb: verb.to_string(), cause }
    }
}
