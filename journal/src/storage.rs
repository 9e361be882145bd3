//! Where the journal's batches go: into one store, or to a quorum of replicas.

use process::Failure;
use protocol::controller::ToController;
use protocol::ids::JobNumber;
use protocol::stored::Key;

use crate::disk::Disk;
use crate::restoring::restore;
use crate::store::{Batch, Result, Store};

pub trait Storage {
    type Disk: Disk;

    /// Batches become durable in order, perhaps after this returns.
    fn write(&mut self, batch: &mut Batch) -> Result<()>;

    /// How many batches are not durable yet.
    fn unsynced(&self) -> usize;

    /// Lends a store that has every durable batch.
    fn read<T>(&mut self, action: impl FnOnce(&mut Store<Self::Disk>) -> Result<T>) -> Result<T>;

    fn restore(&mut self, job: JobNumber, after: Option<Key>) -> Result<ToController> {
        self.read(|store| restore(store, None, job, after))
    }

    /// See [`Store::room`].
    fn room(&self) -> u64;

    /// See [`Store::reserve`].
    fn reserve(&mut self, bytes: u64) -> Result<bool>;

    /// The bytes of the values, and of the files.
    fn sizes(&self) -> (u64, u64);

    /// The store whose upkeep is left to the journal's loop.
    fn in_care(&mut self) -> Option<&mut Store<Self::Disk>> {
        None
    }

    /// Fails if work that was going on behind the caller has.
    fn check(&self) -> std::result::Result<(), Failure> {
        Ok(())
    }
}

impl<D: Disk> Storage for Store<D> {
    type Disk = D;

    fn write(&mut self, batch: &mut Batch) -> Result<()> {
        self.write(batch)
    }

    fn unsynced(&self) -> usize {
        0
    }

    fn read<T>(&mut self, action: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        action(self)
    }

    fn room(&self) -> u64 {
        self.room()
    }

    fn reserve(&mut self, bytes: u64) -> Result<bool> {
        self.reserve(bytes)
    }

    fn sizes(&self) -> (u64, u64) {
        (self.live_bytes(), self.disk_bytes())
    }

    fn in_care(&mut self) -> Option<&mut Self> {
        Some(self)
    }
}
