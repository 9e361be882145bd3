//! A disk in memory that tells written bytes from synced ones, and fails on request.

mod medium;

use super::{BLOCK_BYTES, Disk, Source};
use fastrand::Rng;
use medium::{File, Medium, SECTOR_BYTES};
use nix::errno::Errno;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

/// Something that happens once, to the first operation it fits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The process dies: a write may get part of the way, and all fails until `restart_process` or `lose_power`.
    Crash,
    /// A sync fails. A file's data is wholly or partly gone, yet the cache shows it and the next sync succeeds.
    FailedSync,
    /// A read fails with EIO.
    ReadError,
    /// A write fails with EIO, part of the way through.
    WriteError,
    /// A creation, write or rename fails with ENOSPC, whatever the capacity.
    NoSpace,
    /// An operation blocks its thread until `resume`.
    Stall,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    pub operations: u64,
    pub writes: u64,
    pub written_bytes: u64,
    pub syncs: u64,
    pub created_files: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Operation {
    Read,
    Write,
    Sync,
    AddName,
    Other,
}

impl Fault {
    fn fits(self, operation: Operation) -> bool {
        match self {
            Self::Crash | Self::Stall => true,
            Self::FailedSync => operation == Operation::Sync,
            Self::ReadError => operation == Operation::Read,
            Self::WriteError => operation == Operation::Write,
            Self::NoSpace => matches!(operation, Operation::Write | Operation::AddName),
        }
    }

    fn error(self) -> io::Error {
        match self {
            Self::Crash => io::Error::other("the process has crashed"),
            Self::NoSpace => Errno::ENOSPC.into(),
            _ => Errno::EIO.into(),
        }
    }
}

#[derive(Clone)]
struct State {
    medium: Medium,
    random: Rng,
    counters: Counters,
    /// Each with the operation count from which it is due.
    faults: Vec<(u64, Fault)>,
    capacity_bytes: u64,
    has_short_transfers: bool,
    is_crashed: bool,
    is_stalled: bool,
    is_locked: bool,
}

impl State {
    /// How much of a read or write gets done.
    fn transfer_bytes(&mut self, length: usize) -> io::Result<usize> {
        match self.has_short_transfers.then(|| self.random.u8(..4)) {
            Some(0) => Err(ErrorKind::Interrupted.into()),
            Some(1) => {
                Ok(self.random.usize(..=length).max(1).next_multiple_of(SECTOR_BYTES).min(length))
            }
            _ => Ok(length),
        }
    }
}

/// A handle: clones share one disk. The same seed and the same calls give the same results.
#[derive(Clone)]
pub struct FakeDisk(Arc<(Mutex<State>, Condvar)>);

impl FakeDisk {
    pub fn new(seed: u64) -> Self {
        Self::with(State {
            medium: Medium::default(),
            random: Rng::with_seed(seed),
            counters: Counters::default(),
            faults: Vec::new(),
            capacity_bytes: u64::MAX,
            has_short_transfers: false,
            is_crashed: false,
            is_stalled: false,
            is_locked: false,
        })
    }

    /// An independent copy, to try several futures of one moment.
    pub fn fork(&self, seed: u64) -> Self {
        Self::with(State { random: Rng::with_seed(seed), ..self.state().clone() })
    }

    /// Arms a fault, which first lets `after_operations` operations of any kind pass.
    pub fn inject(&self, fault: Fault, after_operations: u64) {
        let mut state = self.state();
        let due = state.counters.operations + after_operations;
        state.faults.push((due, fault));
    }

    /// Disarms the faults that have not happened, and says whether there were any.
    pub fn cancel_faults(&self) -> bool {
        !std::mem::take(&mut self.state().faults).is_empty()
    }

    /// For a caller that goes on after an error, as a crashed process could not.
    pub fn is_crashed(&self) -> bool {
        self.state().is_crashed
    }

    /// Ends a crash. The page cache and unsynced writes stay as they were.
    pub fn restart_process(&self) {
        self.state().is_crashed = false;
    }

    /// Drops, reorders or tears whatever was not synced, empties the cache and starts again.
    pub fn lose_power(&self) {
        let state = &mut *self.state();
        state.medium.lose_power(&mut state.random);
        state.is_crashed = false;
    }

    /// Creating a file fails with ENOSPC if the files would then hold more than this.
    pub fn set_capacity(&self, capacity_bytes: u64) {
        self.state().capacity_bytes = capacity_bytes;
    }

    /// Makes half of the reads and writes short or interrupted.
    pub fn set_short_transfers(&self, is_on: bool) {
        self.state().has_short_transfers = is_on;
    }

    /// As if a copier held every byte of every file.
    pub fn set_locked(&self, is_on: bool) {
        self.state().is_locked = is_on;
    }

    pub fn wait_until_stalled(&self) {
        drop(self.0.1.wait_while(self.state(), |state| !state.is_stalled));
    }

    pub fn resume(&self) {
        self.state().is_stalled = false;
        self.0.1.notify_all();
    }

    pub fn counters(&self) -> Counters {
        self.state().counters
    }

    pub fn used_bytes(&self) -> u64 {
        self.state().medium.used_bytes()
    }

    /// In order.
    pub fn names(&self) -> Vec<String> {
        self.state().medium.list().into_iter().map(|(name, _)| name).collect()
    }

    /// A file as the cache shows it. This and the methods below panic if there is no such file.
    pub fn contents(&self, name: &str) -> Vec<u8> {
        self.with_file(name, |file| file.cached.clone())
    }

    pub fn flip_bit(&self, name: &str, offset: usize, bit: u8) {
        self.damage(name, |bytes| bytes[offset] ^= 1 << bit);
    }

    /// Puts bytes, such as an old block from `contents`, where they do not belong.
    pub fn misplace(&self, name: &str, offset: usize, block: &[u8]) {
        self.damage(name, |bytes| bytes[offset..offset + block.len()].copy_from_slice(block));
    }

    pub fn truncate(&self, name: &str, length_bytes: usize) {
        self.damage(name, |bytes| bytes.truncate(length_bytes));
    }

    fn damage(&self, name: &str, change: impl Fn(&mut Vec<u8>)) {
        self.with_file(name, |file| {
            file.sync();
            change(&mut file.cached);
            change(&mut file.durable);
        });
    }

    fn with_file<T>(&self, name: &str, action: impl FnOnce(&mut File) -> T) -> T {
        action(
            self.state()
                .medium
                .file(name)
                .unwrap_or_else(|_| panic!("the fake disk has no file {name}")),
        )
    }

    fn with(state: State) -> Self {
        Self(Arc::new((Mutex::new(state), Condvar::new())))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Counts an operation and finds the fault, if any, that makes it fail.
    fn begin(&self, operation: Operation) -> io::Result<(MutexGuard<'_, State>, Option<Fault>)> {
        let mut state = self.state();
        if state.is_crashed {
            return Err(Fault::Crash.error());
        }
        let now = state.counters.operations;
        state.counters.operations += 1;
        let found =
            state.faults.iter().position(|&(due, fault)| due <= now && fault.fits(operation));
        let fault = found.map(|found| state.faults.remove(found).1);
        if fault == Some(Fault::Stall) {
            state.is_stalled = true;
            self.0.1.notify_all();
            let resumed = self.0.1.wait_while(state, |state| state.is_stalled);
            return Ok((resumed.unwrap_or_else(PoisonError::into_inner), None));
        }
        state.is_crashed = fault == Some(Fault::Crash);
        Ok((state, fault))
    }

    /// `begin` for an operation that has no effect if it fails.
    fn begin_atomic(&self, operation: Operation) -> io::Result<MutexGuard<'_, State>> {
        let (state, fault) = self.begin(operation)?;
        fault.map_or(Ok(state), |fault| Err(fault.error()))
    }
}

fn in_memory(bytes: u64) -> io::Result<usize> {
    bytes.try_into().map_err(io::Error::other)
}

fn check_aligned(offset: usize, bytes: &[u8]) -> io::Result<()> {
    let is_aligned = (offset | bytes.len() | bytes.as_ptr().addr()).is_multiple_of(BLOCK_BYTES);
    if is_aligned { Ok(()) } else { Err(Errno::EINVAL.into()) }
}

impl Disk for FakeDisk {
    fn path(&self, name: &str) -> PathBuf {
        Path::new("fake-disk").join(name)
    }

    fn create_folder(&mut self) -> io::Result<()> {
        self.begin_atomic(Operation::AddName).map(drop)
    }

    fn list(&mut self) -> io::Result<Vec<(String, u64)>> {
        Ok(self.begin_atomic(Operation::Read)?.medium.list())
    }

    fn create(&mut self, name: &str, length_bytes: u64) -> io::Result<bool> {
        let mut state = self.begin_atomic(Operation::AddName)?;
        state.medium.rename(name, None).ok();
        if state.medium.used_bytes() + length_bytes > state.capacity_bytes {
            state.medium.create(name, 0);
            return Err(Fault::NoSpace.error());
        }
        state.medium.create(name, in_memory(length_bytes)?);
        state.counters.created_files += 1;
        Ok(true)
    }

    fn read(
        &mut self,
        name: &str,
        offset: u64,
        buffer: &mut [u8],
        source: Source,
    ) -> io::Result<usize> {
        let mut state = self.begin_atomic(Operation::Read)?;
        let offset = in_memory(offset)?;
        let length = state.transfer_bytes(buffer.len())?;
        let file = state.medium.file(name)?;
        let cached = file.cached.get(offset..).unwrap_or_default();
        let length = length.min(cached.len());
        match source {
            Source::Cache => buffer[..length].copy_from_slice(&cached[..length]),
            Source::Device => {
                check_aligned(offset, buffer)?;
                file.read_device(offset, &mut buffer[..length]);
            }
        }
        Ok(length)
    }

    fn write(&mut self, name: &str, offset: u64, bytes: &[u8]) -> io::Result<usize> {
        let (mut state, fault) = self.begin(Operation::Write)?;
        let offset = in_memory(offset)?;
        check_aligned(offset, bytes)?;
        let length = match fault {
            Some(_) => state.random.usize(..=bytes.len() / SECTOR_BYTES) * SECTOR_BYTES,
            None => state.transfer_bytes(bytes.len())?,
        };
        state.medium.file(name)?.write(offset, &bytes[..length]);
        state.counters.writes += 1;
        state.counters.written_bytes += length as u64;
        fault.map_or(Ok(length), |fault| Err(fault.error()))
    }

    fn sync(&mut self, name: &str) -> io::Result<()> {
        let (mut state, fault) = self.begin(Operation::Sync)?;
        let State { medium, random, counters, .. } = &mut *state;
        counters.syncs += 1;
        match fault {
            None => medium.file(name)?.sync(),
            Some(Fault::FailedSync) => medium.file(name)?.lose_unsynced(random),
            Some(_) => {}
        }
        fault.map_or(Ok(()), |fault| Err(fault.error()))
    }

    fn rename(&mut self, from: &str, to: &str) -> io::Result<()> {
        self.begin_atomic(Operation::AddName)?.medium.rename(from, Some(to))
    }

    fn remove(&mut self, name: &str) -> io::Result<()> {
        self.begin_atomic(Operation::Other)?.medium.rename(name, None)
    }

    fn sync_folder(&mut self) -> io::Result<()> {
        let mut state = self.begin_atomic(Operation::Sync)?;
        state.counters.syncs += 1;
        state.medium.sync_folder();
        Ok(())
    }

    fn is_locked(&self, _: &str, _: u32) -> bool {
        self.state().is_locked
    }
}
