//! A folder on a Linux filesystem.

use super::activity::AtDisk;
use super::{Disk, Source};
use nix::errno::Errno;
use nix::fcntl::{
    FallocateFlags, FcntlArg, OFlag, PosixFadviseAdvice, fallocate, fcntl, posix_fadvise,
};
use nix::libc;
use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::PathBuf;

/// A deep store has thousands of files, and a process may have only 1,024 descriptors.
const HANDLES_MAX: usize = 64;

pub struct RealDisk {
    folder: PathBuf,
    /// The most recently used comes last.
    handles: Vec<Handle>,
    /// True until the filesystem refuses `O_DIRECT`.
    has_direct: bool,
    is_writable: bool,
}

struct Handle {
    name: String,
    source: Source,
    file: File,
    /// Whether a sync would add nothing: there has been one, and `O_DSYNC` covered every write since.
    is_synced: bool,
}

impl RealDisk {
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), handles: Vec::new(), has_direct: true, is_writable: true }
    }

    /// Uses plain writes and `fdatasync`, as on a filesystem without `O_DIRECT`.
    pub fn buffered(folder: impl Into<PathBuf>) -> Self {
        Self { has_direct: false, ..Self::new(folder) }
    }

    /// Opens its files for reading alone, so that a read-only filesystem will do.
    pub fn for_reading(folder: impl Into<PathBuf>) -> Self {
        Self { is_writable: false, ..Self::new(folder) }
    }

    /// Shares a lock on a file's first bytes until the result is closed, or its process dies.
    pub fn lock(&self, name: &str, bytes: u32) -> io::Result<File> {
        let file = File::open(self.path(name))?;
        fcntl(&file, FcntlArg::F_OFD_SETLK(&range_lock(libc::F_RDLCK, 0, bytes)))?;
        Ok(file)
    }

    fn handle(&mut self, name: &str, source: Source) -> io::Result<&mut Handle> {
        let handle = match self
            .handles
            .iter()
            .rposition(|handle| handle.source == source && handle.name == name)
        {
            Some(found) => self.handles.remove(found),
            None => Handle {
                name: name.to_owned(),
                source,
                file: self.open(name, source)?,
                is_synced: false,
            },
        };
        if self.handles.len() == HANDLES_MAX {
            self.handles.remove(0);
        }
        Ok(self.handles.push_mut(handle))
    }

    fn open(&mut self, name: &str, source: Source) -> io::Result<File> {
        let path = self.path(name);
        let mut options = OpenOptions::new();
        options.read(true).write(self.is_writable && source == Source::Device);
        if source == Source::Device && self.has_direct {
            match options
                .clone()
                .custom_flags((OFlag::O_DIRECT | OFlag::O_DSYNC).bits())
                .open(&path)
            {
                Err(error) if error.kind() == ErrorKind::InvalidInput => self.has_direct = false,
                opened => return opened,
            }
        }
        options.open(path)
    }

    fn close(&mut self, name: &str) {
        self.handles.retain(|handle| handle.name != name);
    }
}

impl Disk for RealDisk {
    fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    fn create_folder(&mut self) -> io::Result<()> {
        let _at_disk = AtDisk::enter();
        let folder = std::path::absolute(&self.folder)?;
        let missing_count = folder.ancestors().take_while(|ancestor| !ancestor.exists()).count();
        fs::create_dir_all(&folder)?;
        // The parent is synced even if the caller made the folder, which it may have done just now.
        folder
            .ancestors()
            .skip(1)
            .take(missing_count.max(1))
            .try_for_each(|parent| File::open(parent)?.sync_all())
    }

    fn list(&mut self) -> io::Result<Vec<(String, u64)>> {
        let _at_disk = AtDisk::enter();
        let entries = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries?,
        };
        let describe = |entry: fs::DirEntry| {
            Ok((entry.file_name().to_string_lossy().into_owned(), entry.metadata()?.len()))
        };
        // A reader beside the journal sees files go.
        let is_gone = |error: &io::Error| error.kind() == ErrorKind::NotFound;
        let files = entries.map(|entry| describe(entry?));
        files.filter(|file| !file.as_ref().is_err_and(is_gone)).collect()
    }

    fn create(&mut self, name: &str, length_bytes: u64) -> io::Result<bool> {
        let _at_disk = AtDisk::enter();
        self.close(name);
        let file = OpenOptions::new()
            .write(true)
            .create(true)
            .truncate(true)
            .mode(0o600)
            .open(self.path(name))?;
        let length = length_bytes.try_into().map_err(io::Error::other)?;
        // Allocating first finds a full disk before megabytes of zeros are written to it.
        loop {
            match fallocate(&file, FallocateFlags::empty(), 0, length) {
                Err(Errno::EINTR) => {}
                Err(Errno::EOPNOTSUPP) => return file.set_len(length_bytes).map(|()| false),
                allocated => return Ok(allocated.map(|()| true)?),
            }
        }
    }

    fn read(
        &mut self,
        name: &str,
        offset: u64,
        buffer: &mut [u8],
        source: Source,
    ) -> io::Result<usize> {
        let _at_disk = AtDisk::enter();
        // Opening comes first, for that is what finds out about `O_DIRECT`.
        self.handle(name, source)?;
        let must_evict = source == Source::Device && !self.has_direct;
        let file = &self.handle(name, source)?.file;
        if must_evict {
            // A page whose sync failed counts as clean, so this drops it.
            posix_fadvise(file, 0, 0, PosixFadviseAdvice::POSIX_FADV_DONTNEED)?;
        }
        file.read_at(buffer, offset)
    }

    fn write(&mut self, name: &str, offset: u64, bytes: &[u8]) -> io::Result<usize> {
        let _at_disk = AtDisk::enter();
        let has_direct = self.has_direct;
        let handle = self.handle(name, Source::Device)?;
        let written = handle.file.write_at(bytes, offset);
        handle.is_synced &= has_direct && written.is_ok();
        written
    }

    fn sync(&mut self, name: &str) -> io::Result<()> {
        let _at_disk = AtDisk::enter();
        let handle = self.handle(name, Source::Device)?;
        if !handle.is_synced {
            handle.file.sync_data()?;
            handle.is_synced = true;
        }
        Ok(())
    }

    fn rename(&mut self, from: &str, to: &str) -> io::Result<()> {
        let _at_disk = AtDisk::enter();
        self.close(from);
        self.close(to);
        fs::rename(self.path(from), self.path(to))
    }

    fn remove(&mut self, name: &str) -> io::Result<()> {
        let _at_disk = AtDisk::enter();
        self.close(name);
        fs::remove_file(self.path(name))
    }

    fn sync_folder(&mut self) -> io::Result<()> {
        let _at_disk = AtDisk::enter();
        File::open(&self.folder)?.sync_all()
    }

    fn is_locked(&self, name: &str, byte: u32) -> bool {
        let _at_disk = AtDisk::enter();
        let mut lock = range_lock(libc::F_WRLCK, byte, 1);
        File::open(self.path(name))
            .is_ok_and(|file| fcntl(&file, FcntlArg::F_OFD_GETLK(&mut lock)).is_ok())
            && i32::from(lock.l_type) != libc::F_UNLCK
    }
}

fn range_lock(kind: libc::c_int, start: u32, bytes: u32) -> libc::flock {
    let short = |constant: libc::c_int| constant.try_into().expect("the constant is small");
    libc::flock {
        l_type: short(kind),
        l_whence: short(libc::SEEK_SET),
        l_start: start.into(),
        l_len: bytes.into(),
        l_pid: 0,
    }
}
