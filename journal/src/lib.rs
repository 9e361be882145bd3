//! amqaudit: makes records and persistent bodies durable, like NonStop's audit trail.
//!
//! It does the controller's jobs on a keyed [`store`], and never looks into a value. It reports a
//! write only once it is synced, and after a failed one it exits, so that a successor starts from
//! the last position known to be durable.

pub mod disk;
mod process_loop;
mod reading;
pub mod restoring;
pub mod service;
pub mod storage;
pub mod store;

use std::path::Path;

pub use process_loop::{beat_while_busy, main, serve_from};
use protocol::home::Folder;
use protocol::stored::Key;

use crate::disk::RealDisk;
use crate::store::{Opening, Options, Store};

/// Makes the journal of a new queue manager.
pub fn create(folder: &Path, entries: &[(Key, Vec<u8>)]) -> store::Result<()> {
    service::create(|| RealDisk::new(folder), Options::default(), entries)
}

/// Fails if a stopped queue manager's journal is one copy of a group's.
pub fn check_single(folder: &Folder) -> Result<(), String> {
    let disk = RealDisk::new(folder.journal());
    let store = Store::open(disk, Options::default(), Opening::Cold, Box::new(|_| {}));
    refuse_replicas(&store.map_err(|error| error.to_string())?, folder)
}

/// On its own it would serve beside its group, perhaps without the group's latest messages.
fn refuse_replicas(store: &Store<RealDisk>, folder: &Folder) -> Result<(), String> {
    let last_own = store::Key { kind: replica::FIRST_KIND - 1, id: u128::MAX };
    store.key_after(Some(last_own)).map_or(Ok(()), |_| {
        Err(format!(
            "{} is a replica's, and {} is missing; put that back, or replace this member with an \
             empty one",
            folder.journal().display(),
            replica::Config::path(folder).display()
        ))
    })
}
