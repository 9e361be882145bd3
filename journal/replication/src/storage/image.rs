//! Snapshots: a whole machine, from the leader's disk to a follower's, a part at a time.
//!
//! The leader's store is read while it changes, so an image may hold some of what followed the
//! entry that it claims to be from. Applying the log from there mends that. No member reads its
//! machine before it leads, and by then it has applied all that was committed.

use std::fs;
use std::path::PathBuf;

use journal::disk::RealDisk;
use journal::store::{Batch, Key, Options, Result};
use nix::fcntl::{AT_FDCWD, RenameFlags, renameat2};
use protocol::home::Folder;

use super::machine::{APPLIED, Applied};
use super::{Bookmark, Changes, Machine, Store, encode, of_step, sync_folder, unless_absent};
use crate::raft::{LogId, SnapshotMeta};

const PART_BYTES: usize = 1 << 20;

pub enum Image {
    Live(Machine),
    /// An [`Intake`] has finished.
    Received,
}

/// Reads a machine in the order of its keys.
pub struct Parts {
    machine: Machine,
    last: Option<Key>,
}

impl Parts {
    pub fn of(machine: Machine) -> Self {
        Self { machine, last: None }
    }

    pub fn read(&mut self) -> Result<Option<Changes>> {
        self.machine.as_it_is(|store| {
            let (mut part, mut bytes) = (Vec::new(), 0);
            while bytes < PART_BYTES
                && let Some(key) = store.key_after(self.last)
            {
                let mut value = Vec::new();
                store.read(key, &mut value)?;
                bytes += size_of::<Key>() + value.len();
                part.push((key, Some(value)));
                self.last = Some(key);
            }
            Ok((!part.is_empty()).then(|| part.into_iter().collect()))
        })
    }
}

fn incoming(folder: &Folder) -> PathBuf {
    replica::path(folder).join("incoming")
}

/// A whole image, or for a moment the store that one has replaced.
fn received(folder: &Folder) -> PathBuf {
    replica::path(folder).join("received")
}

/// An image on its way in. There is one at a time.
pub struct Intake {
    folder: Folder,
    store: Store,
}

impl Intake {
    pub fn begin(folder: &Folder) -> Result<Self> {
        Self::clear(folder)?;
        let path = incoming(folder);
        Store::create(RealDisk::new(&path), Options::default())?;
        Ok(Self {
            folder: folder.clone(),
            store: Bookmark::none().open(&path, Options::default())?,
        })
    }

    pub fn add(&mut self, part: &Changes) -> Result<()> {
        let mut batch = Batch::new();
        part.add_to(&mut batch);
        self.store.write(&mut batch)?;
        process::fault::point("replica.receiving");
        Ok(())
    }

    pub fn finish(mut self, meta: &SnapshotMeta) -> Result<Image> {
        let applied = Applied { last: meta.last_log_id, membership: meta.last_membership.clone() };
        let part = Changes::from_iter([(APPLIED, Some(encode(&applied)))]);
        // Twice, since a last batch that goes bad is taken for a torn one, and cut.
        self.add(&part)?;
        self.add(&part)?;
        let path = incoming(&self.folder);
        fs::rename(&path, received(&self.folder)).map_err(of_step("rename", &path))?;
        sync_folder(&replica::path(&self.folder))?;
        process::fault::point("replica.received");
        Ok(Image::Received)
    }

    /// Removes what is left of an image that was not installed, or of the store before one that was.
    pub fn clear(folder: &Folder) -> Result<()> {
        [received(folder), incoming(folder)].iter().try_for_each(|path| {
            unless_absent(fs::remove_dir_all(path)).map_err(of_step("remove", path))
        })
    }
}

pub(super) fn install(machine: &Machine, meta: &SnapshotMeta, image: Image) -> Result<()> {
    if let Image::Live(source) = image {
        let (mut parts, mut intake) = (Parts::of(source), Intake::begin(machine.folder())?);
        while let Some(part) = parts.read()? {
            intake.add(&part)?;
        }
        intake.finish(meta)?;
    }
    exchange(machine)
}

fn exchange(machine: &Machine) -> Result<()> {
    let folder = machine.folder();
    machine.replace_store(|| {
        let (new, old) = (received(folder), folder.journal());
        process::fault::point("replica.installing");
        renameat2(AT_FDCWD, &new, AT_FDCWD, &old, RenameFlags::RENAME_EXCHANGE)
            .map_err(|error| of_step("replace", &old)(error.into()))?;
        sync_folder(folder.path())?;
        sync_folder(&replica::path(folder))?;
        process::fault::point("replica.installed");
        Ok(())
    })
}

/// At a start. openraft purges the log without waiting for an image to be installed, so a kill can
/// leave a gap between the two stores that only the image closes.
pub(super) fn settle_received(machine: &Machine, purged: Option<LogId>) -> Result<()> {
    let has_gap = || machine.applied().last < purged;
    if has_gap() && received(machine.folder()).exists() {
        exchange(machine)?;
    }
    if has_gap() {
        let (path, problem) = (machine.folder().journal(), "it is older than the replica's log");
        return Err(journal::store::Error::Damaged { path, offset: 0, problem });
    }
    Intake::clear(machine.folder())
}
