//! What the store needs from a disk.

use std::path::PathBuf;

pub trait Disk {}

pub struct RealDisk(pub PathBuf);

impl RealDisk {
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self(folder.into())
    }
}

impl Disk for RealDisk {}
