//! What a replica keeps on its disk: Raft's [`Log`], and the [`Machine`] that it is applied to.
//! Each is a store of the journal's own format.

mod changes;
mod image;
mod log;
mod machine;
mod shared_files;
#[cfg(test)]
mod tests;
pub mod upkeep;

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};
use std::{fs, io};

pub use changes::Changes;
pub use image::{Image, Intake, Parts};
use journal::disk::RealDisk;
use journal::store::{self, Key, Opening, Options, Position};
pub use log::Log;
pub use machine::Machine;
use openraft::{ErrorSubject, ErrorVerb};
use protocol::home::Folder;
use serde::Serialize;
use serde::de::DeserializeOwned;
pub use shared_files::{are_settings_outdated, publication};

use crate::raft::StorageError;

pub type Store = store::Store<RealDisk>;

/// Where a store notes how far it has synced, for the process that follows this one.
#[derive(Clone)]
pub struct Bookmark {
    pub opening: Opening,
    /// It is given 0 when the store is about to be replaced.
    pub note: Arc<dyn Fn(u64) + Send + Sync>,
}

impl Bookmark {
    pub fn none() -> Self {
        Self { opening: Opening::Cold, note: Arc::new(|_| {}) }
    }

    fn open(&self, path: &Path, options: Options) -> store::Result<Store> {
        let note = Arc::clone(&self.note);
        let on_synced = Box::new(move |position: Position| note(position.get()));
        Store::open(RealDisk::new(path), options, self.opening, on_synced)
    }
}

pub fn open(folder: &Folder, [state, log]: [Bookmark; 2]) -> store::Result<(Machine, Log)> {
    let machine = Machine::open(folder, state)?;
    let log = Log::open(&replica::log_path(folder), &log, machine.applied_index())?;
    image::settle_received(&machine, log.purged())?;
    machine.copy_out_files()?;
    Ok((machine, log))
}

/// A panic ends the process, so no lock is ever seen poisoned.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("a panic ends the process")
}

/// Runs what may wait for the disk off the calling runtime's thread.
pub async fn at_disk<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    tokio::task::spawn_blocking(work).await.expect("a panic ends the process")
}

fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("every length is known")
}

fn decode<T: DeserializeOwned>(bytes: &[u8], path: &Path) -> store::Result<T> {
    postcard::from_bytes(bytes).map_err(|_| store::Error::Damaged {
        path: path.to_owned(),
        offset: 0,
        problem: "a value that replication wrote cannot be read",
    })
}

fn read<T: DeserializeOwned>(store: &mut Store, key: Key, path: &Path) -> store::Result<Option<T>> {
    let mut value = Vec::new();
    store.read(key, &mut value)?.then(|| decode(&value, path)).transpose()
}

fn for_raft(error: store::Error) -> StorageError {
    StorageError::from_io_error(ErrorSubject::Store, ErrorVerb::Write, io::Error::other(error))
}

pub fn of_step(step: &'static str, path: &Path) -> impl FnOnce(io::Error) -> store::Error {
    move |source| store::Error::Io { step, path: path.to_owned(), source }
}

pub fn unless_absent(result: io::Result<()>) -> io::Result<()> {
    result
        .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

pub fn sync_folder(path: &Path) -> store::Result<()> {
    fs::File::open(path).and_then(|it| it.sync_all()).map_err(of_step("sync", path))
}
