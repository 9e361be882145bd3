//! Where a queue manager keeps its files.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use mqi::QueueManagerName;

/// The folder that holds one folder per queue manager.
#[derive(Clone, Debug)]
pub struct Home(PathBuf);

impl Home {
    /// `$PAIRMQ_HOME`, or else `pairmq` in the user's XDG data folder.
    pub fn from_environment() -> io::Result<Self> {
        let variable = |name: &str| env::var_os(name).filter(|value| !value.is_empty());
        let data_home = || {
            let stated = variable("XDG_DATA_HOME").map(PathBuf::from);
            let usual = || env::home_dir().map(|home| home.join(".local/share"));
            stated.filter(|path| path.is_absolute()).or_else(usual)
        };
        let path = variable("PAIRMQ_HOME")
            .map(PathBuf::from)
            .or_else(|| data_home().map(|data| data.join("pairmq")))
            .ok_or_else(|| io::Error::other("this user has no home folder: set PAIRMQ_HOME"))?;
        Self::at(&path)
    }

    pub fn at(path: &Path) -> io::Result<Self> {
        std::path::absolute(path).map(Self)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Holds the name of the queue manager that a blank name stands for. No name has a `-`.
    pub fn default_file(&self) -> PathBuf {
        self.0.join("default-queue-manager")
    }

    pub fn default_queue_manager(&self) -> Option<QueueManagerName> {
        fs::read_to_string(self.default_file()).ok()?.trim().parse().ok()
    }

    /// The folder is named after the queue manager, with `&` for `/` and `!` for a leading `.`.
    pub fn folder(&self, name: QueueManagerName) -> Folder {
        let mut file_name = name.as_str().replace('/', "&");
        if file_name.starts_with('.') {
            file_name.replace_range(..1, "!");
        }
        Folder { name, home: self.0.clone(), path: self.0.join(file_name) }
    }

    /// Every queue manager, in name order.
    pub fn folders(&self) -> io::Result<Vec<Folder>> {
        let entries = match fs::read_dir(&self.0) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries?,
        };
        let mut folders = Vec::new();
        for entry in entries {
            let name = entry?.file_name().to_string_lossy().replace('&', "/").replace('!', ".");
            folders.extend(name.parse().map(|name| self.folder(name)).ok().filter(Folder::exists));
        }
        folders.sort_by_key(Folder::name);
        Ok(folders)
    }
}

/// One queue manager's folder, which only its owner may enter.
#[derive(Clone, Debug)]
pub struct Folder {
    name: QueueManagerName,
    home: PathBuf,
    path: PathBuf,
}

impl Folder {
    pub fn name(&self) -> QueueManagerName {
        self.name
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The home that holds it.
    pub fn home(&self) -> &Path {
        &self.home
    }

    /// A folder that this user may not look into counts as a queue manager's.
    pub fn exists(&self) -> bool {
        match fs::metadata(self.journal()) {
            Ok(_) => true,
            Err(error) => error.kind() == io::ErrorKind::PermissionDenied,
        }
    }

    /// Where applications and commands reach the supervisor.
    pub fn socket(&self) -> PathBuf {
        self.path.join("socket")
    }

    /// The socket's second name, beside the folder, for other users.
    pub fn public_socket(&self) -> PathBuf {
        let mut path = self.path.clone().into_os_string();
        path.push("-socket");
        path.into()
    }

    /// Locked for as long as any process of the queue manager lives.
    pub fn run_lock(&self) -> PathBuf {
        self.path.join("lock")
    }

    /// Says how far the queue manager has got, or how it last ended.
    pub fn run_state(&self) -> PathBuf {
        self.path.join("state")
    }

    /// The CLNTCONN channels, for clients to copy.
    pub fn client_table(&self) -> PathBuf {
        self.path.join("@ipcc/AMQCLCHL.TAB")
    }

    pub fn journal(&self) -> PathBuf {
        self.path.join("journal")
    }

    /// What `runnscnf` has stored. It is absent until something is set.
    pub fn settings(&self) -> PathBuf {
        self.path.join("settings")
    }

    /// The settings that the present run was started with. It is absent if nothing was set.
    pub fn active_settings(&self) -> PathBuf {
        self.path.join("settings.active")
    }

    /// The users that CONNAUTH checks passwords against. It is absent until one is added.
    pub fn users(&self) -> PathBuf {
        self.path.join("users")
    }

    /// What SSLKEYR stands for: a blank one is `ssl/key`, and a relative one is under this folder.
    pub fn key_repository(&self, stated: &str) -> String {
        let stated = if stated.trim().is_empty() { "ssl/key" } else { stated };
        self.path.join(stated).to_string_lossy().into_owned()
    }

    /// Shared by each `runmqlsr` that is run by hand, which ends when the file is removed.
    pub fn listeners_lock(&self) -> PathBuf {
        self.path.join("listeners.lock")
    }

    /// There from before `pairmq run` starts the queue manager until its scripts are applied.
    pub fn unprepared_mark(&self) -> PathBuf {
        self.path.join("unprepared")
    }

    /// The current log is number 1, and older ones count up.
    pub fn log(&self, number: u8) -> PathBuf {
        self.path.join(format!("errors/AMQERR{number:02}.LOG"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_leads_out_of_the_home() {
        let home = Home::at(Path::new("/data")).unwrap();
        for (name, path) in [("QM.1", "/data/QM.1"), ("..", "/data/!."), ("/A/B", "/data/&A&B")] {
            assert_eq!(home.folder(name.parse().unwrap()).path(), Path::new(path));
        }
    }
}
