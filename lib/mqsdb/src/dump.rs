//! From a queue to a file. One thread gets messages while the other writes their rows.
//!
//! The file has its name only once it is whole. Until then the name ends in `.partial`, or in
//! `.unfinished` if it may hold the only copy of a message.

use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread;

use client::{Connection, Get, GetOptions, Message, Open, OpenOptions, Queue, Reason};
use nix::errno::Errno;
use nix::fcntl::{AT_FDCWD, RenameFlags, renameat2};
use nix::unistd::geteuid;
use process::fault;

use crate::note::{Note, Notebook};
use crate::{Error, Event, Row, UNIT_BYTES, Writer, inquire, unit_messages};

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
        let access = if self.remove { OpenOptions::INPUT_AS_Q_DEF } else { OpenOptions::BROWSE };
        let options = access | OpenOptions::NO_READ_AHEAD | OpenOptions::FAIL_IF_QUIESCING;
        let queue = (connection.open(self.queue, options))
            .map_err(Error::of_call(format!("MQOPEN of {}", self.queue)))?;
        let mut source = Source { connection, queue, name: self.queue, tell };
        let dumped = if self.remove {
            Notebook::open(source.connection, b"REMOVE  ", &[self.queue.as_bytes()]).and_then(
                |mut notebook| {
                    let dumped = self.remove_all(&mut source, &mut notebook);
                    notebook.close(source.connection);
                    dumped
                },
            )
        } else {
            self.browse_all(&mut source)
        };
        let _ = connection.close(queue);
        dumped
    }

    fn new_path(&self, connection: &Connection) -> Result<PathBuf, Error> {
        let folder = self.folder.canonicalize().map_err(Error::of_file(self.folder))?;
        let path = folder.join(file_name(connection.queue_manager_name(), self.queue));
        if self.overwrite { Ok(path) } else { vacant(path) }
    }

    fn browse_all(&self, source: &mut Source) -> Result<Dumped, Error> {
        let path = self.new_path(source.connection)?;
        let draft = path.with_added_extension("partial");
        let lock = File::options().append(true).create(true).mode(0o600).open(&draft);
        let lock = lock.map_err(Error::of_file(&draft))?;
        lock.try_lock().map_err(|_| Error::Busy)?;
        lock.set_len(0).map_err(Error::of_file(&draft))?;
        source.expect(0);
        let written = Writer::open(&draft).and_then(|writer| {
            with_scribe(writer, |scribe| {
                let mut messages = 0;
                while let Some(rows) = source.next(GetOptions::BROWSE_NEXT, usize::MAX)? {
                    messages += rows.len() as u64;
                    scribe.write(rows)?;
                    (source.tell)(Event::Moved(messages));
                }
                scribe.commit().map(|()| messages)
            })
        });
        let named = written.and_then(|messages| self.name(&draft, &path).map(|()| messages));
        let messages = named.inspect_err(|_| drop(fs::remove_file(&draft)))?;
        Ok(Dumped { path, messages })
    }

    fn remove_all(&self, source: &mut Source, notebook: &mut Notebook) -> Result<Dumped, Error> {
        let earlier = notebook.note.clone().filter(|note| can_resume(note, source.tell));
        let mut note = match earlier {
            Some(note) => {
                self.check_own(source.connection, &unfinished(&note.path)).map(|()| note)?
            }
            None => {
                let path = self.new_path(source.connection)?;
                vacant(unfinished(&path))?;
                Note { path, ..Note::default() }
            }
        };
        notebook.commit(source.connection, Some(note.clone()))?;
        let draft = unfinished(&note.path);
        let mut writer = Writer::open(&draft)?;
        // The messages of any later rows were backed out, and so are on the queue.
        writer.truncate(note.messages)?;
        source.expect(note.messages);
        let most = unit_messages(source.connection);
        with_scribe(writer, |scribe| {
            loop {
                let (mut taken, mut bytes) = (0, 0);
                while taken < most
                    && bytes < UNIT_BYTES
                    && let Some(rows) = source.next(GetOptions::SYNCPOINT, most - taken)?
                {
                    taken += rows.len();
                    bytes += rows.iter().map(|row| row.data.len()).sum::<usize>();
                    scribe.write(rows)?;
                }
                if taken == 0 {
                    return Ok(());
                }
                scribe.commit()?;
                fault::point("dump.written");
                note.messages += taken as u64;
                notebook.commit(source.connection, Some(note.clone()))?;
                fault::point("dump.committed");
                (source.tell)(Event::Moved(note.messages));
            }
        })?;
        self.name(&draft, &note.path)?;
        fault::point("dump.named");
        notebook.commit(source.connection, None)?;
        Ok(Dumped { path: note.path, messages: note.messages })
    }

    /// Others may write notes, and must not be able to have the messages moved to a file of theirs.
    fn check_own(&self, connection: &Connection, draft: &Path) -> Result<(), Error> {
        let file = draft.symlink_metadata().map_err(Error::of_file(draft))?;
        let start =
            format!("{}-{}-", connection.queue_manager_name(), self.queue).replace('/', "&");
        let name = draft.file_name().unwrap_or_default().to_string_lossy();
        if file.is_file() && file.uid() == geteuid().as_raw() && name.starts_with(&start) {
            return Ok(());
        }
        let cause =
            "an interrupted dump is noted as using it, but it is not your own dump of this queue";
        Err(Error::of_file(draft)(cause))
    }

    fn name(&self, draft: &Path, path: &Path) -> Result<(), Error> {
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

fn unfinished(path: &Path) -> PathBuf {
    path.with_added_extension("unfinished")
}

fn vacant(path: PathBuf) -> Result<PathBuf, Error> {
    if path.symlink_metadata().is_ok() { Err(Error::Exists(path)) } else { Ok(path) }
}

/// Says what became of the removal that left this note.
fn can_resume(Note { messages, path, .. }: &Note, tell: &mut dyn FnMut(Event)) -> bool {
    let draft = unfinished(path);
    let (is_there, shown) = (draft.exists(), draft.display());
    tell(Event::Remark(&match () {
        () if is_there => format!("Resuming after the {messages} messages already in {shown}."),
        () if path.exists() => {
            format!("An earlier dump moved {messages} messages to {}.", path.display())
        }
        () => format!("{shown} is not here. Only its first {messages} rows have left the queue."),
    }));
    is_there
}

struct Source<'a> {
    connection: &'a mut Connection,
    queue: Queue,
    name: &'a str,
    tell: &'a mut dyn FnMut(Event),
}

impl Source<'_> {
    fn expect(&mut self, moved: u64) {
        let queue = Open::new(self.name, OpenOptions::INQUIRE);
        if let Some(depth) = inquire(self.connection, &queue, libmqm_sys::MQIA_CURRENT_Q_DEPTH) {
            (self.tell)(Event::Expecting(moved + depth as u64));
        }
        (self.tell)(Event::Moved(moved));
    }

    /// None at the end of the queue.
    fn next(&mut self, how: GetOptions, most: usize) -> Result<Option<Vec<Row>>, Error> {
        let get =
            Get::new(how | GetOptions::PROPERTIES_FORCE_MQRFH2 | GetOptions::FAIL_IF_QUIESCING);
        let row = |Message { descriptor, data, .. }| Row { descriptor, data };
        loop {
            match self.connection.get_batch(self.queue, &get, most) {
                Ok(messages) => return Ok(Some(messages.into_iter().map(row).collect())),
                Err(error) if error.reason() == Reason::NO_MSG_AVAILABLE => return Ok(None),
                Err(error) if error.reason() == Reason::FILE_SYSTEM_ERROR => {
                    (self.tell)(Event::Remark("A non-persistent message was lost with its cache."));
                }
                Err(error) => return Err(Error::of_call("MQGET")(error)),
            }
        }
    }
}

/// The thread that writes. It is sent rows, or None for a commit, and answers a commit or a failure.
struct Scribe {
    orders: SyncSender<Option<Vec<Row>>>,
    answers: Receiver<Result<(), Error>>,
}

impl Scribe {
    fn write(&self, rows: Vec<Row>) -> Result<(), Error> {
        self.orders.send(Some(rows)).or_else(|_| self.answer())
    }

    fn commit(&self) -> Result<(), Error> {
        // If it has stopped, its answer says why.
        let _ = self.orders.send(None);
        self.answer()
    }

    fn answer(&self) -> Result<(), Error> {
        self.answers.recv().expect("the scribe answers before it stops")
    }
}

fn with_scribe<T>(mut writer: Writer, work: impl FnOnce(&Scribe) -> T) -> T {
    let ((orders, ordered), (answer, answers)) = (sync_channel(BATCHES_WAITING), sync_channel(1));
    let scribe = Scribe { orders, answers };
    thread::scope(|scope| {
        scope.spawn(move || {
            let stopped = ordered.iter().try_for_each(|order| match order {
                Some(rows) => writer.append(&rows),
                None => writer.commit().map(|()| drop(answer.send(Ok(())))),
            });
            let _ = answer.send(stopped);
        });
        work(&{ scribe })
    })
}
