//! amqaudit: makes records and persistent bodies durable, like NonStop's audit trail.
//!
//! It does the controller's jobs on a keyed [`store`], and never looks into a value. It reports a
//! write only once it is synced, and after a failed one it exits, so that a successor starts from
//! the last position known to be durable.

pub mod disk;
mod process_loop;
pub mod service;
pub mod store;

use std::path::Path;

pub use process_loop::main;
use protocol::stored::Key;

use crate::disk::RealDisk;
use crate::store::Options;

/// Makes the journal of a new queue manager.
pub fn create(folder: &Path, entries: &[(Key, Vec<u8>)]) -> store::Result<()> {
    service::create(|| RealDisk::new(folder), Options::default(), entries)
}
