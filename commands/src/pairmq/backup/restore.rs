//! `pairmq restore`: makes a queue manager from a backup, whole or not at all.

use std::error::Error;
use std::fs::{DirBuilder, File};
use std::io::{self, BufReader, BufWriter, ErrorKind, Read, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use journal::disk::RealDisk;
use journal::store::{self, Batch, Opening, Options, Store};
use process::{Step, fault};
use protocol::home::Folder;
use protocol::stored::Key;

use super::archive::{RECORD_BYTES_MAX, Reader, Record};
use super::in_store;
use crate::failure::{Code, Failure, say};
use crate::home_change::HomeChange;
use crate::target;

#[derive(clap::Args)]
pub struct Restore {
    /// What pairmq backup wrote. It names the queue manager
    file: PathBuf,
    /// Only test the backup's checksums, and make nothing
    #[arg(long)]
    check: bool,
}

impl Restore {
    pub fn run(self) -> Result<(), Failure> {
        let file = File::open(&self.file).map_err(Failure::of_step("open", &self.file))?;
        let failure = |error| self.failure(error);
        let (mut reader, label) = Reader::begin(BufReader::new(file)).map_err(failure)?;
        let taken = jiff::Timestamp::from_millisecond(label.unix_ms).unwrap_or_default();
        let (name, taken) = (label.name, taken.strftime("%Y-%m-%d %H:%M:%S UTC"));
        if self.check {
            while reader.read().map_err(failure)?.is_some() {}
            say(format!("{} is a whole backup of '{name}', from {taken}.", self.file.display()));
            return Ok(());
        }

        let home = target::home()?;
        let (change, folder) = (HomeChange::begin(&home)?, home.folder(name));
        if folder.path().symlink_metadata().is_ok() {
            let message = format!(
                "AMQ8110E: IBM MQ queue manager already exists. Delete '{name}' first, or restore \
                 under another PAIRMQ_HOME."
            );
            return Err(Failure::new(Code::Exists, message));
        }
        change.add(&folder, |draft| {
            unpack(&mut reader, draft.path()).map_err(failure)?;
            fault::point("restore.unpacked");
            skip_used_numbers(draft).map_err(|error| failure(io::Error::other(error.to_string())))
        })?;
        say(format!(
            "Queue manager '{name}' restored as of {taken}, in {}.",
            folder.path().display()
        ));
        Ok(())
    }

    fn failure(&self, error: io::Error) -> Failure {
        let is_unsound = error.kind() == ErrorKind::InvalidData;
        let failure = Failure::of_step("restore", &self.file)(error);
        if is_unsound { Failure { code: Code::Failed, ..failure } } else { failure }
    }
}

/// Zeros are written out, since the journal relies on overwriting without new space.
fn unpack(reader: &mut Reader<impl Read>, root: &Path) -> io::Result<()> {
    let zeros = vec![0; RECORD_BYTES_MAX];
    let (mut folders, mut output) = (Vec::new(), None::<Output>);
    while let Some(record) = reader.read()? {
        let bytes = match record {
            Record::Folder(path) => {
                let path = folders.push_mut(root.join(path));
                let created = DirBuilder::new().mode(0o700).create(&path);
                created.step(format_args!("create {}", path.display()))?;
                continue;
            }
            Record::File { path, is_executable } => {
                let next = Output::create(root.join(path), is_executable)?;
                output.replace(next).map_or(Ok(()), Output::finish)?;
                continue;
            }
            Record::Bytes(bytes) => bytes,
            Record::Zeros(count) => &zeros[..count],
        };
        let Output { file, path } = output.as_mut().expect("the reader has seen a file");
        file.write_all(bytes).step(format_args!("write {}", path.display()))?;
    }
    output.map_or(Ok(()), Output::finish)?;
    folders.iter().try_for_each(|path| {
        File::open(path).and_then(|it| it.sync_all()).step(format_args!("sync {}", path.display()))
    })
}

struct Output {
    file: BufWriter<File>,
    path: PathBuf,
}

impl Output {
    fn create(path: PathBuf, is_executable: bool) -> io::Result<Self> {
        let mode = if is_executable { 0o700 } else { 0o600 };
        let file = File::options().write(true).create_new(true).mode(mode).open(&path);
        let file = file.step(format_args!("create {}", path.display()))?;
        Ok(Self { file: BufWriter::with_capacity(RECORD_BYTES_MAX, file), path })
    }

    fn finish(mut self) -> io::Result<()> {
        let synced = self.file.flush().and_then(|()| self.file.get_ref().sync_all());
        synced.step(format_args!("write {}", self.path.display()))
    }
}

/// Opening the journal also shows that a start can.
fn skip_used_numbers(draft: &Folder) -> Result<(), Box<dyn Error>> {
    let disk = RealDisk::new(draft.journal());
    let mut store = Store::open(disk, Options::default(), Opening::Cold, Box::new(|_| {}))?;
    let (key, mut counter) = (in_store(Key::COUNTER), Vec::new());
    if !store.read(key, &mut counter)? {
        return Err("the journal holds no queue manager".into());
    }
    let random = getrandom::u64().map_err(|error| format!("cannot draw a number: {error}"))?;
    let counter = queues::offline::counter_after_restore(&counter, random)
        .map_err(|cause| format!("cannot use the journal's counter: {cause}"))?;
    // Twice, since a last batch that goes bad is taken for a torn one, and cut.
    for _ in 0..2 {
        let (mut batch, mut last) =
            (Batch::new(), store::Key { kind: replica::FIRST_KIND - 1, id: u128::MAX });
        // A replica's backup makes a single queue manager.
        while let Some(replicas_own) = store.key_after(Some(last)) {
            batch.delete(replicas_own);
            last = replicas_own;
        }
        batch.put(key, &counter);
        store.write(&mut batch)?;
    }
    Ok(())
}
