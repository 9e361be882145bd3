//! Whether a queue manager is running, and if not, how it ended.
//!
//! While any process lives, the state is the *length* of the run lock: an open-file-description
//! lock that every process shares, and that grows by a byte with each state. So a live state needs
//! no disk space and cannot be stale. The state file says only how the last run ended: its first
//! line is the state, and the rest is the cause of a failure. A run begins by writing "Ended
//! unexpectedly" there, which is what a crash leaves.
//!
//! A run never goes back to an earlier state, but a replica may stop leading. So that has a lock of
//! its own, further on in the same file.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::OpenOptionsExt;
use std::{fmt, mem};

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, fcntl};
use nix::libc;
use protocol::home::Folder;

use crate::Step;

const FILE_BYTES_MAX: u64 = 4096;
const REPLICA_BYTE: libc::off_t = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunState {
    Starting,
    Running,
    /// A replica that is not serving.
    Replica,
    Quiescing,
    EndingImmediately,
    EndingPreemptively,
    EndedNormally,
    EndedImmediately,
    EndedPreemptively,
    EndedUnexpectedly,
    /// The lock cannot be probed, as in another user's folder.
    NotAvailable,
}

/// In the order of the lock's lengths, from 1. A run never goes back in it.
const LIVE: [RunState; 5] = [
    RunState::Starting,
    RunState::Running,
    RunState::Quiescing,
    RunState::EndingImmediately,
    RunState::EndingPreemptively,
];

const ENDED: [RunState; 4] = [
    RunState::EndedNormally,
    RunState::EndedImmediately,
    RunState::EndedPreemptively,
    RunState::EndedUnexpectedly,
];

impl RunState {
    /// Whether any process of the queue manager lives.
    pub fn is_live(self) -> bool {
        self == Self::Replica || LIVE.contains(&self)
    }
}

/// As `dspmq` prints it.
impl fmt::Display for RunState {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Starting => "Starting",
            Self::Running => "Running",
            Self::Replica => "Replica",
            Self::Quiescing => "Quiescing",
            Self::EndingImmediately => "Ending immediately",
            Self::EndingPreemptively => "Ending pre-emptively",
            Self::EndedNormally => "Ended normally",
            Self::EndedImmediately => "Ended immediately",
            Self::EndedPreemptively => "Ended pre-emptively",
            Self::EndedUnexpectedly => "Ended unexpectedly",
            Self::NotAvailable => "Status not available",
        })
    }
}

/// The state, and the cause of a failure. It never takes the lock, so it never hinders a start.
pub fn read(folder: &Folder) -> (RunState, Option<String>) {
    // A run may begin or end between two looks, so the file counts only if it was the same on
    // both sides of a probe that found nobody.
    let mut ending = read_ending(folder);
    loop {
        match probe(folder) {
            Ok(Some(state)) => return (state, None),
            Ok(None) => {}
            Err(error) => return (RunState::NotAvailable, Some(error.to_string())),
        }
        if mem::replace(&mut ending, read_ending(folder)) == ending {
            return ending;
        }
    }
}

/// Records how the run ended, for the holder of the lock. It overwrites the file in place, which
/// needs no new space.
pub fn write_ending(folder: &Folder, state: RunState, cause: Option<&str>) -> io::Result<()> {
    let (path, text) = (folder.run_state(), format!("{state}\n{}", cause.unwrap_or_default()));
    let write = || {
        let mut file = owner_only().open(&path)?;
        file.write_all(text.as_bytes())?;
        file.set_len(text.len() as u64)
    };
    write().step(format_args!("write {}", path.display()))
}

fn read_ending(folder: &Folder) -> (RunState, Option<String>) {
    let mut bytes = Vec::new();
    let read = |file: File| file.take(FILE_BYTES_MAX).read_to_end(&mut bytes);
    match File::open(folder.run_state()).and_then(read) {
        // A queue manager that has never run reads as IBM's does.
        Err(error) if error.kind() == io::ErrorKind::NotFound => (RunState::EndedImmediately, None),
        _ => {
            let text = String::from_utf8_lossy(&bytes);
            let (name, cause) = text.split_once('\n').unwrap_or_default();
            let state = ENDED.into_iter().find(|state| state.to_string() == name);
            let cause = (!cause.is_empty()).then(|| cause.to_owned());
            (state.unwrap_or(RunState::EndedUnexpectedly), cause)
        }
    }
}

fn probe(folder: &Folder) -> io::Result<Option<RunState>> {
    let path = folder.run_lock();
    let file = match File::open(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        file => file.step(format_args!("open {}", path.display()))?,
    };
    let length_at = |l_start| {
        let mut lock = libc::flock { l_start, ..write_lock(1) };
        fcntl(&file, FcntlArg::F_OFD_GETLK(&mut lock))
            .step(format_args!("probe {}", path.display()))?;
        io::Result::Ok((i32::from(lock.l_type) != libc::F_UNLCK).then_some(lock.l_len))
    };
    let (is_replica, Some(held)) = (length_at(REPLICA_BYTE)?.is_some(), length_at(0)?) else {
        return Ok(None);
    };
    let state = (1..).zip(LIVE).find(|&(length, _)| length == held).map(|(_, state)| state);
    Ok(Some(match state.unwrap_or(RunState::Starting) {
        RunState::Starting | RunState::Running if is_replica => RunState::Replica,
        state => state,
    }))
}

/// Held until every copy of its descriptor, in any process, is closed.
#[derive(Debug)]
pub struct RunLock(OwnedFd);

impl RunLock {
    /// None if the queue manager is running, or a command holds the lock.
    pub fn try_take(folder: &Folder) -> io::Result<Option<Self>> {
        let path = folder.run_lock();
        let file = owner_only().open(&path).step(format_args!("open {}", path.display()))?;
        match fcntl(&file, FcntlArg::F_OFD_SETLK(&write_lock(1))) {
            Ok(_) => Ok(Some(Self(file.into()))),
            Err(Errno::EAGAIN | Errno::EACCES) => Ok(None),
            Err(error) => Err(error).step(format_args!("lock {}", path.display())),
        }
    }

    /// Leaves a copy for the kernel to close, so that the run cannot read as ended while this
    /// process lives.
    pub fn hold_until_exit(&self) -> io::Result<()> {
        self.0.try_clone().map(mem::forget).step("copy the run lock")
    }

    /// Moves on to a live state. An earlier state than the present one changes nothing.
    pub fn advance(&self, state: RunState) -> io::Result<()> {
        let (length, _) = (1..).zip(LIVE).find(|&(_, live)| live == state).expect("it is live");
        fcntl(&self.0, FcntlArg::F_OFD_SETLK(&write_lock(length))).step("extend the run lock")?;
        Ok(())
    }

    pub fn set_replica(&self, is_replica: bool) -> io::Result<()> {
        let mut lock = libc::flock { l_start: REPLICA_BYTE, ..write_lock(1) };
        if !is_replica {
            lock.l_type = libc::F_UNLCK.try_into().expect("the constant is small");
        }
        fcntl(&self.0, FcntlArg::F_OFD_SETLK(&lock)).map(drop).step("mark the run lock")
    }
}

impl From<OwnedFd> for RunLock {
    fn from(descriptor: OwnedFd) -> Self {
        Self(descriptor)
    }
}

impl AsFd for RunLock {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

fn owner_only() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.write(true).create(true).truncate(false).mode(0o600);
    options
}

#[expect(clippy::cast_possible_truncation, reason = "libc gives these small constants as `int`")]
fn write_lock(length: libc::off_t) -> libc::flock {
    libc::flock {
        l_type: libc::F_WRLCK as libc::c_short,
        l_whence: libc::SEEK_SET as libc::c_short,
        l_start: 0,
        l_len: length,
        l_pid: 0,
    }
}

#[cfg(test)]
mod tests {
    use protocol::home::Home;

    use super::*;

    fn new_folder() -> (tempfile::TempDir, Folder) {
        let home = tempfile::tempdir().unwrap();
        let folder = Home::at(home.path()).unwrap().folder("QM".parse().unwrap());
        std::fs::create_dir(folder.path()).unwrap();
        (home, folder)
    }

    #[test]
    fn a_run_only_moves_forward_and_leaves_its_ending() {
        let (_home, folder) = new_folder();
        assert_eq!(read(&folder), (RunState::EndedImmediately, None));
        let lock = RunLock::try_take(&folder).unwrap().unwrap();
        assert!(RunLock::try_take(&folder).unwrap().is_none());
        for state in LIVE {
            lock.advance(state).unwrap();
            lock.advance(RunState::Starting).unwrap();
            assert_eq!(read(&folder), (state, None));
        }
        write_ending(&folder, RunState::EndedUnexpectedly, Some("a long cause")).unwrap();
        drop(lock);
        assert_eq!(read(&folder), (RunState::EndedUnexpectedly, Some("a long cause".into())));
        write_ending(&folder, RunState::EndedNormally, None).unwrap();
        assert_eq!(read(&folder), (RunState::EndedNormally, None));
    }

    #[test]
    fn a_lock_held_until_the_exit_outlives_its_value() {
        let (_home, folder) = new_folder();
        RunLock::try_take(&folder).unwrap().unwrap().hold_until_exit().unwrap();
        assert_eq!(read(&folder), (RunState::Starting, None));
    }

    #[test]
    fn a_crashed_run_leaves_nothing_that_passes_for_running() {
        let (_home, folder) = new_folder();
        RunLock::try_take(&folder).unwrap().unwrap().advance(RunState::Running).unwrap();
        std::fs::write(folder.run_state(), "Running\n").unwrap();
        assert_eq!(read(&folder), (RunState::EndedUnexpectedly, None));
        let _lock = RunLock::try_take(&folder).unwrap().unwrap();
        assert_eq!(read(&folder), (RunState::Starting, None));
    }
}
