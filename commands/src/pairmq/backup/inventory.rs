//! What in a queue manager's folder is worth keeping.

use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use journal::store::is_store_file;
use protocol::home::Folder;

use crate::failure::{Code, Failure, warn};

pub const JOURNAL: &str = "journal";
/// The folders that hold a keyed store, in the order in which they are copied.
const STORES: [&str; 2] = [JOURNAL, "replica"];
/// Symbolic links are followed, and may lead in a circle.
const DEPTH_MAX: usize = 16;

/// Paths relative to the queue manager's folder. A folder comes after its parent.
#[derive(Default)]
pub struct Inventory {
    pub folders: Vec<String>,
    /// With whether each is executable. The stores' own files are not among them.
    pub files: Vec<(String, bool)>,
    pub stores: Vec<&'static str>,
}

impl Inventory {
    pub fn take(folder: &Folder) -> Result<Self, Failure> {
        let mut inventory = Self::default();
        inventory.stores.extend(STORES.iter().filter(|name| folder.path().join(name).exists()));
        inventory.walk(folder, "")?;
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
            if belongs_to_a_run(folder, &path) || (STORES.contains(&parent) && is_store_file(name))
            {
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
fn belongs_to_a_run(folder: &Folder, path: &Path) -> bool {
    let own = [
        folder.run_lock(),
        folder.run_state(),
        folder.active_settings(),
        folder.listeners_lock(),
        folder.unprepared_mark(),
        folder.settings().with_extension("new"),
        folder.users().with_extension("new"),
    ];
    own.iter().any(|it| it == path) || folder.log(1).parent() == Some(path)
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
