//! A keyed store with atomic batches. So far only its interface.
#![allow(unused_variables)]

use crate::disk::Disk;
use std::num::NonZeroU64;

pub const PUT_OVERHEAD_BYTES: u64 = 64;
pub const VALUE_BYTES_MAX: usize = 105 << 20;
pub const BATCH_BYTES_MAX: usize = 1280 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub kind: u8,
    pub id: u128,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position(NonZeroU64);

impl Position {
    pub fn new(number: u64) -> Option<Self> {
        NonZeroU64::new(number).map(Self)
    }
    pub fn get(self) -> u64 {
        self.0.get()
    }
}

impl From<Position> for u64 {
    fn from(position: Position) -> u64 {
        position.get()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Opening {
    Cold,
    Restart(Position),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub segment_bytes: u64,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{} is damaged at offset {offset}: {problem}", path.display())]
    Damaged { path: std::path::PathBuf, offset: u64, problem: &'static str },
}

impl Error {
    pub fn is_permanent(&self) -> bool {
        true
    }
}

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Default)]
pub struct Batch;

impl Batch {
    pub fn new() -> Self {
        Self
    }
    pub fn put(&mut self, key: Key, value: &[u8]) {
        todo!()
    }
    pub fn put_with(&mut self, key: Key, length: usize, fill: impl FnOnce(&mut [u8])) {
        todo!()
    }
    pub fn delete(&mut self, key: Key) {
        todo!()
    }
    pub fn bytes(&self) -> usize {
        todo!()
    }
    pub fn is_empty(&self) -> bool {
        todo!()
    }
    pub fn clear(&mut self) {
        todo!()
    }
}

pub struct Store<D>(pub D);

impl<D: Disk> Store<D> {
    pub fn create(disk: D, options: Options) -> Result<()> {
        todo!()
    }
    pub fn open(
        disk: D,
        options: Options,
        opening: Opening,
        on_synced: Box<dyn FnMut(Position)>,
    ) -> Result<Self> {
        todo!()
    }
    pub fn write(&mut self, batch: &mut Batch) -> Result<()> {
        todo!()
    }
    pub fn read(&mut self, key: Key, value: &mut Vec<u8>) -> Result<bool> {
        todo!()
    }
    pub fn key_after(&self, key: Option<Key>) -> Option<Key> {
        todo!()
    }
    pub fn contains(&self, key: Key) -> bool {
        todo!()
    }
    pub fn live_bytes(&self) -> u64 {
        todo!()
    }
    pub fn disk_bytes(&self) -> u64 {
        todo!()
    }
    pub fn room(&self) -> u64 {
        todo!()
    }
    pub fn reserve(&mut self, bytes: u64) -> Result<bool> {
        todo!()
    }
    pub fn maintain(&mut self) -> Result<bool> {
        todo!()
    }
    pub fn wants_maintenance(&self) -> bool {
        todo!()
    }
    pub fn is_behind(&self) -> bool {
        todo!()
    }
}
