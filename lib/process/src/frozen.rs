//! The settings file as it was when the run began. It is in memory, where no edit can reach it.
//!
//! ```text
//! 0 ┌──────────────────┐
//!   │ u64 length       │
//! 8 ├──────────────────┤
//!   │ the file's bytes │
//!   └──────────────────┘
//! ```

use std::io;
use std::os::fd::{AsFd, OwnedFd};

use ipc::Region;

use crate::Step;

const TEXT: usize = size_of::<u64>();

pub fn create(text: &[u8]) -> io::Result<OwnedFd> {
    let region = Region::create("pairmq-settings", TEXT + text.len()).step("keep the settings")?;
    region.write(0, &(text.len() as u64).to_ne_bytes());
    region.write(TEXT, text);
    region.as_fd().try_clone_to_owned().step("keep the settings")
}

pub fn read(descriptor: OwnedFd) -> io::Result<Vec<u8>> {
    let region = Region::open(descriptor).step("map the settings")?;
    let (mut length, mut text) = ([0; TEXT], Vec::new());
    region.read(0, &mut length);
    let length = usize::try_from(u64::from_ne_bytes(length)).map_err(io::Error::other)?;
    region.append_to(TEXT, length, &mut text);
    Ok(text)
}
