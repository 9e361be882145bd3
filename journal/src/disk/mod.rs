//! What the store needs from a disk: one folder of files.

pub(crate) mod activity;
mod buffer;
#[cfg(feature = "fake-disk")]
mod fake;
mod real;

use std::io;
use std::path::PathBuf;

pub use buffer::AlignedBuffer;
#[cfg(feature = "fake-disk")]
pub use fake::{Counters, FakeDisk, Fault};
pub use real::RealDisk;

/// The unit of writing. No block is shared by two writes, so a torn write cannot harm an earlier one.
pub const BLOCK_BYTES: usize = 4096;

/// Where a read may take its bytes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// The page cache will do. After a failed sync it may hold bytes that the device never got.
    Cache,
    /// The device itself. The offset, the length and the buffer's address must be block-aligned.
    Device,
}

/// Reads and writes may be short or interrupted, as the system calls may.
pub trait Disk {
    /// How messages name a file, or the folder if `name` is empty.
    fn path(&self, name: &str) -> PathBuf;

    /// Makes the folder exist, durably.
    fn create_folder(&mut self) -> io::Result<()>;

    /// Each file's name and length. A missing folder is empty.
    fn list(&mut self) -> io::Result<Vec<(String, u64)>>;

    /// Makes a file of zeros in place of any other of that name. False if its space is not
    /// allocated until it is written.
    fn create(&mut self, name: &str, length_bytes: u64) -> io::Result<bool>;

    fn read(
        &mut self,
        name: &str,
        offset: u64,
        buffer: &mut [u8],
        source: Source,
    ) -> io::Result<usize>;

    /// Overwrites part of a file. The offset, the length and the address must be block-aligned.
    fn write(&mut self, name: &str, offset: u64, bytes: &[u8]) -> io::Result<usize>;

    /// Makes a file's length and contents durable, but not its name.
    fn sync(&mut self, name: &str) -> io::Result<()>;

    fn rename(&mut self, from: &str, to: &str) -> io::Result<()>;

    fn remove(&mut self, name: &str) -> io::Result<()>;

    /// Makes every earlier `create`, `rename` and `remove` durable.
    fn sync_folder(&mut self) -> io::Result<()>;

    /// Whether somebody else has a lock on this byte of a file. It is a hint, so an error means no.
    fn is_locked(&self, _name: &str, _byte: u32) -> bool {
        false
    }
}
