//! A private file that gets its name only once it is whole and synced.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use nix::fcntl::{AT_FDCWD, AtFlags, OFlag};
use nix::unistd::linkat;
use tempfile::{Builder, TempPath};

/// Unsynced pages would pile up, and then hold up the journal's own writes to the same disk.
const UNSYNCED_BYTES_MAX: usize = 16 << 20;
const PREFIX: &str = ".pairmq-unfinished-";

pub struct Draft<'a> {
    folder: &'a Path,
    file: File,
    /// Only where the filesystem cannot make a file with no name. A kill leaves this behind.
    interim: Option<TempPath>,
    unsynced_bytes: usize,
}

impl<'a> Draft<'a> {
    pub fn create(folder: &'a Path) -> io::Result<Self> {
        let mut options = File::options();
        match options.write(true).mode(0o600).custom_flags(OFlag::O_TMPFILE.bits()).open(folder) {
            Ok(file) if Path::new(&descriptor_path(&file)).exists() => {
                Ok(Self { folder, file, interim: None, unsynced_bytes: 0 })
            }
            Err(error) if error.kind() != io::ErrorKind::Unsupported => Err(error),
            _ => Self::create_named(folder),
        }
    }

    fn create_named(folder: &'a Path) -> io::Result<Self> {
        let (file, interim) = Builder::new().prefix(PREFIX).tempfile_in(folder)?.into_parts();
        Ok(Self { folder, file, interim: Some(interim), unsynced_bytes: 0 })
    }

    pub fn clear(&mut self) -> io::Result<()> {
        self.file.set_len(0)?;
        self.file.rewind()
    }

    /// `path` is in the draft's folder. Returns the file's length.
    pub fn publish(self, path: &Path, may_replace: bool) -> io::Result<u64> {
        self.file.sync_all()?;
        let source = descriptor_path(&self.file);
        let link = |to: &Path| {
            linkat(AT_FDCWD, source.as_str(), AT_FDCWD, to, AtFlags::AT_SYMLINK_FOLLOW)
                .map_err(io::Error::from)
        };
        match (self.interim, may_replace) {
            (None, false) => link(path)?,
            (None, true) => {
                let interim = Builder::new().prefix(PREFIX).make_in(self.folder, link)?;
                interim.into_temp_path().persist(path)?;
            }
            (Some(interim), false) => interim.persist_noclobber(path)?,
            (Some(interim), true) => interim.persist(path)?,
        }
        File::open(self.folder)?.sync_all()?;
        Ok(self.file.metadata()?.len())
    }
}

fn descriptor_path(file: &File) -> String {
    format!("/proc/self/fd/{}", file.as_raw_fd())
}

impl Write for Draft<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.unsynced_bytes >= UNSYNCED_BYTES_MAX {
            self.file.sync_data()?;
            self.unsynced_bytes = 0;
        }
        self.file.write(bytes).inspect(|written| self.unsynced_bytes += written)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::MetadataExt;

    use super::*;

    #[test]
    fn with_or_without_an_interim_name_it_replaces_only_when_asked() {
        for is_named in [false, true] {
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().join("backup");
            let publish = |text: &str, may_replace| {
                let create = if is_named { Draft::create_named } else { Draft::create };
                let mut draft = create(folder.path())?;
                draft.write_all(b"a first try")?;
                draft.clear()?;
                draft.write_all(text.as_bytes())?;
                draft.publish(&path, may_replace)
            };
            assert_eq!(publish("one", false).unwrap(), 3);
            assert_eq!(publish("two", false).unwrap_err().kind(), io::ErrorKind::AlreadyExists);
            assert_eq!(fs::read(&path).unwrap(), b"one");
            publish("three", true).unwrap();
            assert_eq!(fs::read(&path).unwrap(), b"three");
            assert_eq!(fs::metadata(&path).unwrap().mode() & 0o777, 0o600);
            assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
        }
    }
}
