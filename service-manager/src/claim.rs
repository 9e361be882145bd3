//! The mark that a process leaves just before it becomes a service's program.
//!
//! A claim is a symbolic link, which is made whole in one step and only once. Its name is the
//! order's number. Its target is five words: the version `1`, the process ID, the process's
//! birth, the time in milliseconds since 1970, and the service, or `-` for all but a server.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use ipc::{PidFd, clock};
use process::Step;
use protocol::home::Folder;
use protocol::services::Server;

pub const NO_SERVER: &str = "-";

pub struct Claims(PathBuf);

impl Claims {
    pub fn open(folder: &Folder) -> io::Result<Self> {
        let path = folder.path().join("services");
        fs::create_dir_all(&path).step(format_args!("make {}", path.display()))?;
        Ok(Self(path))
    }

    pub fn path(&self, number: u64) -> PathBuf {
        self.0.join(number.to_string())
    }

    pub fn numbers(&self) -> io::Result<Vec<u64>> {
        let entries = fs::read_dir(&self.0).step(format_args!("read {}", self.0.display()))?;
        Ok(entries.flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect())
    }

    pub fn remove(&self, number: u64) {
        // One that stays is tried again with the next order.
        let _ = fs::remove_file(self.path(number));
    }

    pub fn living_server(&self, number: u64) -> Option<(Server, PidFd)> {
        let target = fs::read_link(self.path(number)).ok()?;
        let (server, born) = read(target.to_str()?)?;
        // Opened first, so that the birth that is checked is that of the process that is held.
        let process = PidFd::open(server.pid).ok()?;
        let is_alive = birth(server.pid).ok()? == born
            && !process.wait_exit(Some(Duration::ZERO)).unwrap_or(true);
        is_alive.then_some((server, process))
    }
}

/// False if another process has claimed the order.
pub fn make(path: &Path, service: &str) -> io::Result<bool> {
    let pid = std::process::id();
    let server = Server { service: service.to_owned(), pid, started_unix_ms: clock::unix_ms() };
    match symlink(write(&server, &birth(pid)?), path) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
        made => made.map(|()| true).step(format_args!("make {}", path.display())),
    }
}

fn write(Server { service, pid, started_unix_ms }: &Server, birth: &str) -> String {
    format!("1 {pid} {birth} {started_unix_ms} {service}")
}

fn read(target: &str) -> Option<(Server, &str)> {
    let ["1", pid, birth, started, service] = Vec::from_iter(target.split(' '))[..] else {
        return None;
    };
    let (pid, started_unix_ms) = (pid.parse().ok()?, started.parse().ok()?);
    let server = Server { service: service.to_owned(), pid, started_unix_ms };
    (service != NO_SERVER).then_some((server, birth))
}

/// The boot and the clock tick at which a process began, which tell it from a later one with its ID.
fn birth(pid: u32) -> io::Result<String> {
    const START_TIME_AFTER_NAME: usize = 19;
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    let status = fs::read(format!("/proc/{pid}/stat")).step("read a process's start time")?;
    let status = String::from_utf8_lossy(&status);
    let fields = status.rsplit_once(") ").map_or("", |(_, fields)| fields);
    let tick = fields.split(' ').nth(START_TIME_AFTER_NAME).ok_or(io::ErrorKind::InvalidData)?;
    Ok(format!("{}:{tick}", boot.trim()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_has_these_words() {
        let server = Server { service: "S.1".to_owned(), pid: 7, started_unix_ms: 9 };
        assert_eq!(write(&server, "b:8"), "1 7 b:8 9 S.1");
        assert_eq!(read("1 7 b:8 9 S.1"), Some((server, "b:8")));
        assert_eq!(read("1 7 b:8 9 -"), None);
    }
}
