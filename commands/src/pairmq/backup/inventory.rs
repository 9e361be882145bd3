//! What in a queue manager's folder is worth keeping.

use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use journal::store::is_store_file;
use protocol::home::Folder;

use crate::failure::{Code, Failure, warn};

pub const JOURNAL: &str = "journal";
/// What makes it a member of a group. A copy with a member's identity and an old vote would be unsafe.
const REPLICA: &str = "replica";
/// The folders that hold a keyed store.
const STORES: [&str; 2] = [JOURNAL, "replica/log"];
/// Symbolic links are followed, and may lead in a circle.
const DEPTH_MAX: usize = 16;

/// Paths relative to the queue manager's folder. A folder comes after its parent.
#[derive(Default)]
pub struct Inventory {
    pub folders: Vec<String>,
    /// With whether each is executable. The stores' own files are not among them.
    pub files: Vec<(String, bool)>,
    pub stores: Vec<&'static str>,
    left_out: Vec<PathBuf>,
}

impl Inventory {
    pub fn of_all(folder: &Folder) -> Result<Self, Failure> {
        Self::take(folder, run_files(folder))
    }

    pub fn for_backup(folder: &Folder) -> Result<Self, Failure> {
        Self::take(folder, [run_files(folder), vec![folder.path().join(REPLICA)]].concat())
    }

    fn take(folder: &Folder, left_out: Vec<PathBuf>) -> Result<Self, Failure> {
        let mut inventory = Self { left_out, ..Self::default() };
        inventory.walk(folder, "")?;
        let is_there = |store: &&str| inventory.folders.iter().any(|it| it == store);
        inventory.stores = STORES.into_iter().filter(is_there).collect();
        if !inventory.stores.contains(&JOURNAL) {
            let message = format!("{} is not a folder", folder.journal().display());
            return Err(Failure::new(Code::Unexpected, message));
        }
        Ok(inventory)
    }

    fn walk(&mut self, folder: &Folder, parent: &str) -> Result<(), Failure> {
        let path = folder.path().join(parent);
        let refuse = |path: &Path, why: &str| {
            Failure::new(Code::Unexpected, format!("cannot use {}: {why}", path.display()))
        };
        if parent.split('/').count() > DEPTH_MAX {
            return Err(refuse(&path, &format!("folders nest at most {DEPTH_MAX} deep")));
        }
        let names = fs::read_dir(&path).and_then(|entries| {
            entries.map(|entry| Ok(entry?.file_name())).collect::<Result<Vec<_>, _>>()
        });
        let mut names = names.map_err(Failure::of_step("list", &path))?;
        names.sort();
        for name in names {
            let path = path.join(&name);
            let name = name.to_str().ok_or_else(|| refuse(&path, "its name is not UTF-8"))?;
            if self.left_out.contains(&path) || (STORES.contains(&parent) && is_store_file(name)) {
                continue;
            }
            let inner = Path::new(parent).join(name).to_string_lossy().into_owned();
            match metadata(&path)? {
                Some(metadata) if metadata.is_dir() => {
                    self.folders.push(inner.clone());
                    self.walk(folder, &inner)?;
                }
                Some(metadata) if metadata.is_file() => {
                    self.files.push((inner, metadata.mode() & 0o100 != 0));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// Locks, marks, logs and drafts mean nothing to a copy.
fn run_files(folder: &Folder) -> Vec<PathBuf> {
    vec![
        folder.run_lock(),
        folder.run_state(),
        folder.active_settings(),
        folder.listeners_lock(),
        folder.unprepared_mark(),
        folder.settings().with_extension("new"),
        folder.users().with_extension("new"),
        folder.path().join("errors"),
        folder.path().join("services"),
    ]
}

fn metadata(path: &Path) -> Result<Option<Metadata>, Failure> {
    match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            if path.is_symlink() {
                warn(format!("{} is a link to nothing, and is left out.", path.display()));
            }
            Ok(None)
        }
        metadata => metadata.map(Some).map_err(Failure::of_step("read", path)),
    }
}
