//! `pairmq backup`: copies a queue manager, running or not, into one file.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, SystemTime};

use journal::disk::RealDisk;
use journal::store::{self, Part};
use process::{Step, fault, run_state};
use protocol::home::Folder;

use super::archive::{Label, RECORD_BYTES_MAX, Record, Writer};
use super::draft::Draft;
use super::inventory::Inventory;
use crate::failure::{Code, Failure, say};
use crate::target;

const ATTEMPTS_MAX: u32 = 5;
const RETRY_PAUSE: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
pub struct Backup {
    #[arg(value_name = "QMGR")]
    queue_manager: String,
    /// The file to write, or a folder in which to write QMGR-DATE.pairmq-backup
    #[arg(value_name = "FILE_OR_DIR")]
    destination: PathBuf,
    /// Replace the file if it exists, once the new backup is whole
    #[arg(long)]
    force: bool,
}

enum Setback {
    /// What a writer's work can look like from outside.
    MayPass(store::Error),
    Final(Failure),
}

impl From<store::Error> for Setback {
    fn from(error: store::Error) -> Self {
        match error {
            store::Error::Overtaken { .. } | store::Error::Damaged { .. } => Self::MayPass(error),
            _ => Self::Final(no_backup(error)),
        }
    }
}

impl From<io::Error> for Setback {
    fn from(error: io::Error) -> Self {
        Self::Final(no_backup(error))
    }
}

fn no_backup(cause: impl std::fmt::Display) -> Failure {
    Failure::new(Code::Unexpected, format!("No backup was made: {cause}"))
}

impl Backup {
    pub fn run(self) -> Result<(), Failure> {
        let folder = target::find(&target::home()?, &self.queue_manager)?;
        let now = jiff::Timestamp::try_from(SystemTime::now()).unwrap_or_default();
        let label = Label { name: folder.name(), unix_ms: now.as_millisecond() };
        let (parent, path) = self.choose_path(&folder, now)?;
        let mut draft = Draft::create(&parent).map_err(Failure::of_step("write in", &parent))?;

        replica::desk::catch_up(&folder).map_err(no_backup)?;
        let inventory = Inventory::for_backup(&folder)?;
        let hold = |name| store::hold(RealDisk::for_reading(folder.path().join(name)));
        let holds: Result<Vec<_>, _> = inventory.stores.iter().map(hold).collect();
        let holds = holds.map_err(no_backup)?;
        for attempt in 1.. {
            let output = BufWriter::with_capacity(RECORD_BYTES_MAX, Named(&mut draft, &path));
            match write(output, label, &folder, &inventory) {
                Ok(()) => break,
                Err(Setback::MayPass(error)) => judge(&folder, &error, attempt)?,
                Err(Setback::Final(failure)) => return Err(failure),
            }
            thread::sleep(RETRY_PAUSE);
            draft.clear().map_err(Failure::of_step("write", &path))?;
        }
        fault::point("backup.copied");
        drop(holds);
        let bytes = draft.publish(&path, self.force).map_err(|error| match error.kind() {
            ErrorKind::AlreadyExists => exists(&path),
            _ => Failure::of_step("write", &path)(error),
        })?;
        say(format!(
            "Queue manager '{}' backed up to {} ({bytes} bytes).",
            label.name,
            path.display()
        ));
        Ok(())
    }

    /// The backup's folder, and its path.
    fn choose_path(
        &self,
        folder: &Folder,
        now: jiff::Timestamp,
    ) -> Result<(PathBuf, PathBuf), Failure> {
        let mut path = self.destination.clone();
        if path.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/") {
            let name = folder.path().file_name().unwrap_or_default().display();
            path.push(format!("{name}-{}.pairmq-backup", now.strftime("%Y%m%dT%H%M%SZ")));
        }
        let refuse = |why: &str| {
            Failure::new(Code::BadParameter, format!("cannot write {}: {why}", path.display()))
        };
        match fs::symlink_metadata(&path) {
            Ok(metadata) if !metadata.is_file() => return Err(refuse("it is not a plain file")),
            Ok(_) if !self.force => return Err(exists(&path)),
            _ => {}
        }
        let parent = path.parent().filter(|it| *it != Path::new("")).unwrap_or(Path::new("."));
        let parent = fs::canonicalize(parent).map_err(Failure::of_step("write in", parent))?;
        let own = [folder.path().to_owned(), folder.journal()];
        if own.iter().flat_map(fs::canonicalize).any(|own| parent.starts_with(own)) {
            return Err(refuse("it is inside the queue manager's own folder"));
        }
        Ok((parent, path))
    }
}

fn exists(path: &Path) -> Failure {
    Failure::new(Code::Exists, format!("{} exists. Add --force to replace it.", path.display()))
}

/// Succeeds if another attempt is worth making.
fn judge(folder: &Folder, error: &store::Error, attempt: u32) -> Result<(), Failure> {
    match (error, attempt < ATTEMPTS_MAX) {
        (store::Error::Overtaken { .. }, true) => Ok(()),
        (store::Error::Overtaken { .. }, false) => Err(no_backup(format!(
            "{error}, in each of {ATTEMPTS_MAX} attempts. \
             The journal's disk is full, or the backup's is too slow for the load."
        ))),
        (_, true) if run_state::read(folder).0.is_live() => Ok(()),
        _ => Err(no_backup(error)),
    }
}

fn write(
    output: impl Write,
    label: Label,
    folder: &Folder,
    inventory: &Inventory,
) -> Result<(), Setback> {
    let mut writer = Writer::begin(output, label)?;
    inventory.folders.iter().try_for_each(|path| writer.add(Record::Folder(path)))?;
    for (path, is_executable) in &inventory.files {
        add_file(&mut writer, &folder.path().join(path), path, *is_executable)?;
    }
    for name in &inventory.stores {
        store::copy(RealDisk::for_reading(folder.path().join(name)), &mut |part| match part {
            Part::File(file) => {
                writer.add(Record::File { path: &format!("{name}/{file}"), is_executable: false })
            }
            Part::Bytes(bytes) => writer.add(Record::Bytes(bytes)),
            Part::Zeros(count) => writer.add(Record::Zeros(count)),
        })?;
    }
    Ok(writer.finish()?)
}

/// Settings and users are replaced by a rename, so an open file is one whole version.
fn add_file(
    writer: &mut Writer<impl Write>,
    source: &Path,
    path: &str,
    is_executable: bool,
) -> io::Result<()> {
    let step = format!("read {}", source.display());
    let mut file = match File::open(source) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        file => file.step(&step)?,
    };
    writer.add(Record::File { path, is_executable })?;
    let mut chunk = vec![0; RECORD_BYTES_MAX];
    loop {
        match file.read(&mut chunk).step(&step)? {
            0 => return Ok(()),
            length => writer.add(Record::Bytes(&chunk[..length]))?,
        }
    }
}

/// Its errors name the backup, so that a full disk is not taken for the journal's.
struct Named<'a, W>(W, &'a Path);

impl<W: Write> Write for Named<'_, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).step(format_args!("write {}", self.1.display()))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
