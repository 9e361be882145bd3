//! A replica as the other processes and the commands see it: its [`Config`], and the [`desk`] at
//! which its journal answers them. `docs/replication.md` has the rest.

mod config;
pub mod desk;

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

pub use config::{Config, Identity, MemberId, PATIENCE_MS, parse_members};
use protocol::home::Folder;

/// The kinds of key from this one up are replication's own, in the queue manager's journal.
pub const FIRST_KIND: u8 = 200;

/// Holds all that a replica has beyond a single queue manager's files.
pub fn path(folder: &Folder) -> PathBuf {
    folder.path().join("replica")
}

pub fn log_path(folder: &Folder) -> PathBuf {
    path(folder).join("log")
}

/// Durably, and so that a kill leaves the old file or the new.
pub fn replace_file(folder: &Folder, target: &Path, bytes: &[u8]) -> io::Result<()> {
    let name = target.file_name().unwrap_or_default();
    let draft = path(folder).join(name).with_added_extension("new");
    let mut file =
        File::options().write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
    file.write_all(bytes)?;
    file.sync_all()?;
    fs::rename(&draft, target)?;
    File::open(target.parent().unwrap_or(target))?.sync_all()
}
