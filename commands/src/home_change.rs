//! Adding and removing a queue manager's folder, so that a kill leaves it whole or absent.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use mqi::QueueManagerName;
use nix::unistd::Uid;
use protocol::home::{Folder, Home};

use crate::failure::Failure;

/// The sole right to change a home's entries.
pub struct HomeChange<'a> {
    home: &'a Home,
    locked: File,
    /// Where anything half made or half removed lies. The `-` keeps it from naming a queue manager.
    unfinished: PathBuf,
}

impl<'a> HomeChange<'a> {
    /// Makes the home if need be, waits for any other change, and clears what a killed one left.
    pub fn begin(home: &'a Home) -> Result<Self, Failure> {
        let path = home.path();
        make_durably(path).map_err(Failure::of_step("create", path))?;
        let locked = File::open(path).map_err(Failure::of_step("open", path))?;
        locked.lock().map_err(Failure::of_step("lock", path))?;
        let unfinished = path.join(format!("unfinished-{}", Uid::effective()));
        let change = Self { home, locked, unfinished };
        change.clear()?;
        Ok(change)
    }

    /// `fill` writes the folder's contents, durably, into the folder that it is given.
    pub fn add(
        &self,
        folder: &Folder,
        fill: impl FnOnce(&Folder) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let draft = self.aside(folder)?;
        make_private(draft.path())?;
        fill(&draft)?;
        sync(draft.path()).map_err(Failure::of_step("sync", draft.path()))?;
        self.rename(draft.path(), folder.path())
    }

    pub fn remove(&self, folder: &Folder) -> Result<(), Failure> {
        if self.home.default_queue_manager() == Some(folder.name()) {
            let path = self.home.default_file();
            fs::remove_file(&path).map_err(Failure::of_step("remove", &path))?;
        }
        // Only a run that was killed leaves it.
        let _ = fs::remove_file(folder.public_socket());
        self.rename(folder.path(), self.aside(folder)?.path())?;
        self.clear()
    }

    pub fn set_default(&self, name: QueueManagerName) -> Result<(), Failure> {
        self.clear()?;
        make_private(&self.unfinished)?;
        let draft = self.unfinished.join("default");
        File::create(&draft)
            .and_then(|mut file| writeln!(file, "{name}").and_then(|()| file.sync_all()))
            .map_err(Failure::of_step("write", &draft))?;
        self.rename(&draft, &self.home.default_file())
    }

    /// Where `folder` lies while it is unfinished.
    fn aside(&self, folder: &Folder) -> Result<Folder, Failure> {
        make_private(&self.unfinished)?;
        let home =
            Home::at(&self.unfinished).map_err(Failure::of_step("find", &self.unfinished))?;
        Ok(home.folder(folder.name()))
    }

    fn rename(&self, from: &Path, to: &Path) -> Result<(), Failure> {
        let step = format!("rename {} to", from.display());
        fs::rename(from, to).map_err(Failure::of_step(&step, to))?;
        self.locked.sync_all().map_err(Failure::of_step("sync", self.home.path()))
    }

    fn clear(&self) -> Result<(), Failure> {
        match fs::remove_dir_all(&self.unfinished) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            result => result.map_err(Failure::of_step("remove", &self.unfinished)),
        }
    }
}

impl Drop for HomeChange<'_> {
    fn drop(&mut self) {
        // The next change tries again, and reports a failure.
        let _ = self.clear();
    }
}

fn make_private(path: &Path) -> Result<(), Failure> {
    DirBuilder::new().mode(0o700).create(path).map_err(Failure::of_step("create", path))
}

/// A power cut must not take away a new home, and every queue manager in it.
fn make_durably(path: &Path) -> io::Result<()> {
    let missing = path.ancestors().take_while(|ancestor| !ancestor.exists()).count();
    fs::create_dir_all(path)?;
    path.ancestors().skip(1).take(missing).try_for_each(sync)
}

fn sync(folder: &Path) -> io::Result<()> {
    File::open(folder)?.sync_all()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::failure::Code;

    fn entries(home: &Home) -> usize {
        fs::read_dir(home.path()).unwrap().count()
    }

    #[test]
    fn a_folder_is_whole_or_absent_and_nothing_else_stays() {
        let parent = tempfile::tempdir().unwrap();
        let home = Home::at(&parent.path().join("new/home")).unwrap();
        let folder = home.folder("QM1".parse().unwrap());
        let begin = || HomeChange::begin(&home).unwrap();

        begin().add(&folder, |_| Err(Failure::new(Code::Unexpected, "disk full"))).unwrap_err();
        assert_eq!(entries(&home), 0);

        let killed = begin().aside(&folder).unwrap();
        fs::create_dir_all(killed.journal()).unwrap();
        assert!(home.folders().unwrap().is_empty());

        begin().add(&folder, |draft| make_private(&draft.journal())).unwrap();
        begin().set_default(folder.name()).unwrap();
        assert!(folder.exists());
        assert_eq!((home.default_queue_manager(), entries(&home)), (Some(folder.name()), 2));

        begin().remove(&folder).unwrap();
        assert_eq!(entries(&home), 0);
    }
}
