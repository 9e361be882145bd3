//! What a simulated disk holds, and how much of it would outlast the power.

use fastrand::Rng;
use std::collections::BTreeMap;
use std::io::{self, ErrorKind};

pub const SECTOR_BYTES: usize = 512;

#[derive(Clone, Default)]
pub struct File {
    /// What the page cache shows.
    pub cached: Vec<u8>,
    /// What is sure to survive. Shorter than `cached` until the first sync.
    pub durable: Vec<u8>,
    unsynced: Vec<(usize, Vec<u8>)>,
}

impl File {
    pub fn write(&mut self, offset: usize, bytes: &[u8]) {
        self.cached[offset..offset + bytes.len()].copy_from_slice(bytes);
        self.unsynced.push((offset, bytes.to_vec()));
    }

    /// A direct read sees unsynced writes, which the kernel sends ahead of it, but not those a failed sync lost.
    pub fn read_device(&self, offset: usize, buffer: &mut [u8]) {
        buffer.fill(0);
        let writes = self.unsynced.iter().map(|(start, bytes)| (*start, bytes));
        for (start, bytes) in [(0, &self.durable)].into_iter().chain(writes) {
            let (from, to) = (start.max(offset), (start + bytes.len()).min(offset + buffer.len()));
            if from < to {
                buffer[from - offset..to - offset]
                    .copy_from_slice(&bytes[from - start..to - start]);
            }
        }
    }

    pub fn sync(&mut self) {
        self.durable.resize(self.cached.len(), 0);
        for (offset, bytes) in self.unsynced.drain(..) {
            self.durable[offset..offset + bytes.len()].copy_from_slice(&bytes);
        }
    }

    /// Drops, keeps or tears each unsynced write, in any order. The cache goes on showing them all.
    pub fn lose_unsynced(&mut self, random: &mut Rng) {
        if random.bool() {
            self.durable.resize(self.cached.len(), 0);
        }
        random.shuffle(&mut self.unsynced);
        for (offset, bytes) in self.unsynced.drain(..) {
            let kept_eighths = [0, 4, 7, 8][random.usize(..4)];
            for (number, sector) in bytes.chunks(SECTOR_BYTES).enumerate() {
                let start = offset + number * SECTOR_BYTES;
                if let Some(target) = self.durable.get_mut(start..start + sector.len())
                    && random.u8(..8) < kept_eighths
                {
                    target.copy_from_slice(sector);
                }
            }
        }
    }
}

type Inode = u64;

/// A creation, a removal or, with both names, an atomic rename.
#[derive(Clone)]
struct NameChange {
    inode: Inode,
    from: Option<String>,
    to: Option<String>,
}

impl NameChange {
    fn apply(&self, names: &mut BTreeMap<String, Inode>) {
        names.retain(|_, inode| self.from.is_none() || *inode != self.inode);
        if let Some(name) = &self.to {
            names.insert(name.clone(), self.inode);
        }
    }
}

#[derive(Clone, Default)]
pub struct Medium {
    files: BTreeMap<Inode, File>,
    names: BTreeMap<String, Inode>,
    durable_names: BTreeMap<String, Inode>,
    unsynced_names: Vec<NameChange>,
    last_inode: Inode,
}

impl Medium {
    pub fn list(&self) -> Vec<(String, u64)> {
        self.names
            .iter()
            .map(|(name, inode)| (name.clone(), self.files[inode].cached.len() as u64))
            .collect()
    }

    pub fn used_bytes(&self) -> u64 {
        self.names.values().map(|inode| self.files[inode].cached.len() as u64).sum()
    }

    pub fn file(&mut self, name: &str) -> io::Result<&mut File> {
        Ok(self
            .names
            .get(name)
            .and_then(|inode| self.files.get_mut(inode))
            .ok_or(ErrorKind::NotFound)?)
    }

    pub fn create(&mut self, name: &str, length_bytes: usize) {
        self.last_inode += 1;
        self.files
            .insert(self.last_inode, File { cached: vec![0; length_bytes], ..File::default() });
        self.change(NameChange { inode: self.last_inode, from: None, to: Some(name.to_owned()) });
    }

    /// Without a new name, the file is removed.
    pub fn rename(&mut self, from: &str, to: Option<&str>) -> io::Result<()> {
        let inode = *self.names.get(from).ok_or(ErrorKind::NotFound)?;
        self.change(NameChange { inode, from: Some(from.to_owned()), to: to.map(str::to_owned) });
        Ok(())
    }

    fn change(&mut self, change: NameChange) {
        change.apply(&mut self.names);
        self.unsynced_names.push(change);
    }

    pub fn sync_folder(&mut self) {
        self.unsynced_names.clear();
        self.durable_names = self.names.clone();
        self.files.retain(|inode, _| self.names.values().any(|named| named == inode));
    }

    pub fn lose_power(&mut self, random: &mut Rng) {
        self.names = self.durable_names.clone();
        for change in self.unsynced_names.iter().filter(|_| random.bool()) {
            change.apply(&mut self.names);
        }
        self.sync_folder();
        for file in self.files.values_mut() {
            file.lose_unsynced(random);
            file.cached.clone_from(&file.durable);
        }
    }
}
