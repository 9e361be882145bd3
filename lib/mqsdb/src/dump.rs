//! From a queue to a file. One thread gets messages while the other writes their rows.
//!
//! The file has its name only once it is whole. Until then the name ends in `.partial`, or in
//! `.unfinished` if it may hold the only copy of a message.

use std::fs::{self, File};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use client::{Connection, GetOptions, OpenOptions};
use nix::errno::Errno;
use nix::fcntl::{AT_FDCWD, RenameFlags, renameat2};

use crate::clerk::Clerk;
use crate::open_queue::OpenQueue;
use crate::scribe::Scribe;
use crate::{Error, Event, Writer};

const BATCHES_WAITING: usize = 8;

/// `QMGR-QUEUE-YYYY_MM_DD.mqsdb`, with today's date in UTC, and `&` for a `/`.
pub fn file_name(queue_manager: &str, queue: &str) -> String {
    let today = jiff::Timestamp::now().strftime("%Y_%m_%d");
    format!("{queue_manager}-{queue}-{today}.mqsdb").replace('/', "&")
}

pub struct Dump<'a> {
    pub queue: &'a str,
    pub folder: &'a Path,
    /// Take the messages off the queue. It first finishes an earlier removal, in that one's file.
    pub remove: bool,
    pub overwrite: bool,
}

pub struct Dumped {
    pub path: PathBuf,
    pub messages: u64,
}

impl Dump<'_> {
    pub fn run(
        &self,
        connection: &mut Connection,
        tell: &mut dyn FnMut(Event),
    ) -> Result<Dumped, Error> {
        self.run_with(connection, None, tell)
    }

    /// A removal is quicker with a `second` connection, which must be to the same queue manager.
    pub fn run_with(
        &self,
        connection: &mut Connection,
        second: Option<&mut Connection>,
        tell: &mut dyn FnMut(Event),
    ) -> Result<Dumped, Error> {
        match self.remove {
            true => self.remove_all(connection, second, tell),
            false => self.browse_all(connection, tell),
        }
    }

    pub(crate) fn new_path(&self, connection: &Connection) -> Result<PathBuf, Error> {
        let folder = self.folder.canonicalize().map_err(Error::of_file(self.folder))?;
        let path = folder.join(file_name(connection.queue_manager_name(), self.queue));
        if self.overwrite { Ok(path) } else { vacant(path) }
    }

    fn browse_all(
        &self,
        connection: &mut Connection,
        tell: &mut dyn FnMut(Event),
    ) -> Result<Dumped, Error> {
        let access = OpenOptions::BROWSE | OpenOptions::NO_READ_AHEAD;
        let mut source = OpenQueue::new(connection, self.queue, access)?;
        let path = self.new_path(source.connection)?;
        let draft = path.with_added_extension("partial");
        let lock = File::options().append(true).create(true).mode(0o600).open(&draft);
        let lock = lock.map_err(Error::of_file(&draft))?;
        lock.try_lock().map_err(|_| Error::Busy)?;
        lock.set_len(0).map_err(Error::of_file(&draft))?;
        source.expect(0, tell);
        let mut messages = 0;
        let copy = |scribe: &Scribe<()>| {
            while let Some(rows) = source.next(GetOptions::BROWSE_NEXT, usize::MAX, tell)? {
                messages += rows.len() as u64;
                scribe.write(rows)?;
                tell(Event::Moved(messages));
            }
            scribe.commit(())
        };
        let named = Writer::open(&draft)
            .and_then(|writer| {
                Clerk::run(|()| Ok(()), |clerk| Scribe::run(writer, BATCHES_WAITING, clerk, copy))
            })
            .and_then(|()| self.name(&draft, &path));
        named.inspect_err(|_| drop(fs::remove_file(&draft)))?;
        Ok(Dumped { path, messages })
    }

    pub(crate) fn name(&self, draft: &Path, path: &Path) -> Result<(), Error> {
        let flags =
            if self.overwrite { RenameFlags::empty() } else { RenameFlags::RENAME_NOREPLACE };
        match renameat2(AT_FDCWD, draft, AT_FDCWD, path, flags) {
            Err(Errno::EEXIST) => return Err(Error::Exists(path.to_owned())),
            // NFS does not have the flag.
            Err(Errno::EINVAL) => fs::rename(draft, vacant(path.to_owned())?),
            renamed => renamed.map_err(Into::into),
        }
        .and_then(|()| File::open(path.parent().unwrap_or(path))?.sync_all())
        .map_err(Error::of_file(path))
    }
}

pub fn vacant(path: PathBuf) -> Result<PathBuf, Error> {
    if path.symlink_metadata().is_ok() { Err(Error::Exists(path)) } else { Ok(path) }
}
