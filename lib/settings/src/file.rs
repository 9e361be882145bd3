//! Reading the settings file, and replacing it so that a kill or a power cut leaves the old or
//! the new one.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown};
use std::path::{Path, PathBuf};

use protocol::home::Folder;
use replica::desk::{self, SharedFile};

use crate::format::{self, FILE_BYTES_MAX};
use crate::{Error, Stored};

/// The stored settings, which are sound. A reader needs no lock, since a save is one rename.
pub fn load(folder: &Folder) -> Result<Stored, Error> {
    let path = folder.settings();
    let mut bytes = Vec::new();
    let read = |file: File| file.take(FILE_BYTES_MAX as u64 + 1).read_to_end(&mut bytes);
    match File::open(&path).and_then(read) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Stored::default()),
        result => result.map_err(Error::of_step("read", &path))?,
    };
    format::decode(&bytes).map_err(|defect| Error::File {
        path,
        queue_manager: folder.name(),
        defect,
    })
}

/// The sole right to save. Whoever [loads](load) after taking it loses nobody else's edit.
pub struct Editor<'a> {
    folder: &'a Folder,
    locked: File,
}

impl<'a> Editor<'a> {
    /// Waits for any other editor.
    pub fn begin(folder: &'a Folder) -> Result<Self, Error> {
        let path = folder.path();
        let locked = File::open(path).map_err(Error::of_step("open", path))?;
        locked.lock().map_err(Error::of_step("lock", path))?;
        desk::catch_up(folder).map_err(Error::of_step("change", &folder.settings()))?;
        Ok(Self { folder, locked })
    }

    /// If the file cannot be understood, gives it a second name, under which it outlives a save.
    pub fn keep_if_unreadable(&self) -> Result<Option<PathBuf>, Error> {
        let Err(Error::File { path, .. }) = load(self.folder) else { return Ok(None) };
        let kept = path.with_extension("unreadable");
        (remove_if_present(&kept).and_then(|()| fs::hard_link(&path, &kept)))
            .map_err(Error::of_step("create", &kept))?;
        Ok(Some(kept))
    }

    /// Refuses settings that would not load again.
    pub fn save(self, stored: &Stored) -> Result<(), Error> {
        let bytes = stored.to_bytes();
        format::decode(&bytes)?;
        let path = self.folder.settings();
        let draft = SharedFile::Settings.draft(self.folder);
        self.write(&draft, &bytes).map_err(Error::of_step("write", &draft))?;
        SharedFile::Settings.commit(self.folder).map_err(Error::of_step("replace", &path))?;
        self.locked.sync_all().map_err(Error::of_step("sync", self.folder.path()))
    }

    fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        remove_if_present(path)?;
        let mut file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(path)?;
        // What root saves, the queue manager's owner must still be able to read.
        let owner = self.locked.metadata()?;
        if file.metadata()?.uid() != owner.uid() {
            fchown(&file, Some(owner.uid()), Some(owner.gid()))?;
        }
        file.write_all(bytes)?;
        file.sync_all()
    }
}

fn remove_if_present(path: &Path) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result,
    }
}
