//! Reading the user file, and changing it so that a kill leaves the old or the new one.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown};
use std::path::Path;

use protocol::home::Folder;
use replica::desk::{self, SharedFile};

use crate::Error;
use crate::format::{self, Entry};

/// More than the most users with the most groups take.
const FILE_BYTES_MAX: u64 = 32 << 20;

/// A file's inode, size and time of change.
pub type Version = (u64, u64, i64, i64);

pub fn version(path: &Path) -> Option<Version> {
    fs::metadata(path).ok().map(|it| (it.ino(), it.len(), it.ctime(), it.ctime_nsec()))
}

fn failed(step: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |source| Error::Io { step, path: path.to_owned(), source }
}

/// A reader needs no lock, since a change is one rename.
pub fn load(folder: &Folder) -> Result<Vec<Entry>, Error> {
    let (path, mut text) = (folder.users(), String::new());
    match File::open(&path).and_then(|file| file.take(FILE_BYTES_MAX).read_to_string(&mut text)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        result => result.map_err(failed("read", &path))?,
    };
    format::decode(&text).map_err(|(line, defect)| Error::File { path, line, defect })
}

/// Waits for any other editor, so that no edit is lost.
pub fn edit<T>(
    folder: &Folder,
    change: impl FnOnce(&mut Vec<Entry>) -> Result<T, Error>,
) -> Result<T, Error> {
    let locked = File::open(folder.path()).map_err(failed("open", folder.path()))?;
    locked.lock().map_err(failed("lock", folder.path()))?;
    desk::catch_up(folder).map_err(failed("change", &folder.users()))?;
    let mut entries = load(folder)?;
    let result = change(&mut entries)?;
    let path = folder.users();
    replace(folder, &locked, format::encode(&entries).as_bytes())
        .map_err(failed("write", &path))?;
    Ok(result)
}

fn replace(folder: &Folder, locked: &File, bytes: &[u8]) -> io::Result<()> {
    let draft = SharedFile::Users.draft(folder);
    // If a killed editor's draft cannot be removed, creating the new one says so.
    let _ = fs::remove_file(&draft);
    let mut file = File::options().write(true).create_new(true).mode(0o600).open(&draft)?;
    // What root saves, the queue manager's owner must still be able to read.
    let owner = locked.metadata()?;
    if file.metadata()?.uid() != owner.uid() {
        fchown(&file, Some(owner.uid()), Some(owner.gid()))?;
    }
    file.write_all(bytes)?;
    file.sync_all()?;
    SharedFile::Users.commit(folder)?;
    locked.sync_all()
}
