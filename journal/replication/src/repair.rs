//! A member whose stores cannot be read starts again as a new one, and deletes nothing.

use std::fs;

use journal::disk::RealDisk;
use journal::store::{Options, Result};
use nix::fcntl::{AT_FDCWD, RenameFlags, renameat2};
use process::Failure;
use replica::Identity;
use tracing::warn;

use crate::node::Node;
use crate::storage::{Store, of_step, sync_folder, unless_absent};

/// A leader has every committed entry, and a quorum that does without this member.
pub fn has_source(node: &Node) -> bool {
    node.roll.pulses().values().any(|it| it.leads && it.identity.group == node.identity().group)
}

/// The new ID comes first and the new log last, so that a kill leaves a member that is damaged
/// still, and never one that has forgotten a promise.
pub fn start_afresh(node: &Node) -> std::result::Result<(), Failure> {
    let id = getrandom::u64().map_err(|error| Failure::Transient(error.to_string()))?;
    node.change_identity(Identity { id, ..node.identity() })?;
    Ok(set_stores_aside(node)?)
}

fn set_stores_aside(node: &Node) -> Result<()> {
    let (folder, own) = (&node.folder, replica::path(&node.folder));
    let aside = own.join(format!("damaged-{}", ipc::clock::unix_ms()));
    let (log, journal, empty) =
        (replica::log_path(folder), folder.journal(), aside.join("journal"));
    Store::create(RealDisk::new(&empty), Options::default())?;
    unless_absent(fs::rename(&log, aside.join("log"))).map_err(of_step("move", &log))?;
    sync_folder(&own)?;
    // The queue manager exists for as long as it has a journal.
    renameat2(AT_FDCWD, &empty, AT_FDCWD, &journal, RenameFlags::RENAME_EXCHANGE)
        .map_err(|error| of_step("move", &journal)(error.into()))?;
    [folder.path(), &aside].into_iter().try_for_each(sync_folder)?;
    process::fault::point("replica.repairing");
    warn!("the damaged stores are now in {}, and this replica joins as a new one", aside.display());
    Store::create(RealDisk::new(log), Options::default())
}
