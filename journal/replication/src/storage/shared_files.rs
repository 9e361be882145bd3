//! The settings and the users. The machine holds the group's, and each member copies them out to
//! the files that its processes read.

use std::path::Path;
use std::{fs, io};

use journal::store::{Batch, Key, Result};
use protocol::home::Folder;
use replica::desk::SharedFile;

use super::{Changes, Store, of_step, unless_absent};

const KIND: u8 = replica::FIRST_KIND + 1;

fn key(file: SharedFile) -> Key {
    Key { kind: KIND, id: file as u128 }
}

fn contents(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        read => read.map(Some).map_err(of_step("read", path)),
    }
}

/// The change that makes an editor's draft the group's file.
pub fn publication(folder: &Folder, file: SharedFile) -> Result<Changes> {
    let draft = file.draft(folder);
    let bytes = fs::read(&draft).map_err(of_step("read", &draft))?;
    Ok(Changes::from_iter([(key(file), Some(bytes))]))
}

/// Whether this run was started with other settings than the group has now.
pub fn are_settings_outdated(folder: &Folder) -> bool {
    matches!(
        (contents(&folder.settings()), contents(&folder.active_settings())),
        (Ok(stored), Ok(active)) if stored != active
    )
}

pub(super) fn are_changed_by(changes: &Changes) -> bool {
    changes.iter().any(|(key, _)| key.kind == KIND)
}

pub(super) fn take_in(store: &mut Store, folder: &Folder) -> Result<()> {
    let mut batch = Batch::new();
    for file in SharedFile::ALL {
        contents(&file.path(folder))?.inspect(|bytes| batch.put(key(file), bytes));
    }
    store.write(&mut batch)
}

pub(super) fn copy_out(store: &mut Store, folder: &Folder) -> Result<()> {
    for file in SharedFile::ALL {
        let (path, mut bytes) = (file.path(folder), Vec::new());
        let wanted = store.read(key(file), &mut bytes)?.then_some(bytes);
        match wanted {
            _ if wanted == contents(&path)? => Ok(()),
            Some(bytes) => replica::replace_file(folder, &path, &bytes),
            None => unless_absent(fs::remove_file(&path)),
        }
        .map_err(of_step("replace", &path))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::{KIND, Key};
    use crate::storage::machine::APPLIED;

    /// They are in replicas' journals and backups.
    #[test]
    fn replications_own_kinds_keep_their_numbers() {
        assert_eq!(APPLIED, Key { kind: 200, id: 0 });
        assert_eq!(KIND, 201);
    }
}
