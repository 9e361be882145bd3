//! What the reaper makes for a run, and each supervisor hands on to the next.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::PathBuf;
use std::time::Duration;

use ipc::PidFd;
use mqi::QueueManagerName;
use process::control::Descriptors;
use process::run_state::RunLock;
use protocol::home::{Folder, Home};
use serde::{Deserialize, Serialize};

use crate::ledger::{Ledger, Seat};

#[derive(Debug)]
pub struct Run {
    pub folder: Folder,
    /// Where the reaper's executable was at the start, which is where the others are.
    pub executables: PathBuf,
    pub reaper_pid: u32,
    pub ledger: Ledger,
    pub lock: RunLock,
    pub listener: OwnedFd,
    /// For the config manager.
    pub frozen_settings: OwnedFd,
    /// Where a replica's peers call. It stays open while the journal is replaced, so that they can
    /// tell that from the loss of the host.
    pub replica_port: Option<OwnedFd>,
}

/// A supervisor, as its partner knows it.
#[derive(Debug)]
pub struct Supervisor {
    pub pid: u32,
    pub started: Duration,
    pub pidfd: PidFd,
}

/// All that a supervisor has before its first checkpoint.
#[derive(Debug)]
pub struct Inheritance {
    pub run: Run,
    /// The supervisors' end of a socket. A hang-up tells the reaper that both have gone, or them
    /// that it has. A byte from the reaper means that the ledger has news.
    pub reaper: OwnedFd,
    pub seat: Seat,
    pub started: Duration,
    /// None for the one that the reaper starts.
    pub primary: Option<Supervisor>,
}

/// The first message to a supervisor.
#[derive(Debug, Serialize, Deserialize)]
pub struct Introduction {
    queue_manager: QueueManagerName,
    executables: std::ffi::OsString,
    reaper_pid: u32,
    seat: Seat,
    started: Duration,
    primary: Option<(u32, Duration)>,
    is_replica: bool,
}

impl Run {
    /// The message, with its descriptors, for a supervisor that was started at `started`.
    pub fn introduction<'a>(
        &'a self,
        reaper: &'a OwnedFd,
        seat: Seat,
        started: Duration,
        primary: Option<&'a Supervisor>,
    ) -> (Introduction, Vec<BorrowedFd<'a>>) {
        let introduction = Introduction {
            queue_manager: self.folder.name(),
            executables: self.executables.clone().into(),
            reaper_pid: self.reaper_pid,
            seat,
            started,
            primary: primary.map(|primary| (primary.pid, primary.started)),
            is_replica: self.replica_port.is_some(),
        };
        let mut descriptors = vec![
            self.ledger.as_fd(),
            self.lock.as_fd(),
            self.listener.as_fd(),
            self.frozen_settings.as_fd(),
        ];
        descriptors.extend(self.replica_port.iter().chain([reaper]).map(AsFd::as_fd));
        descriptors.extend(primary.map(|primary| primary.pidfd.as_fd()));
        (introduction, descriptors)
    }
}

impl Introduction {
    pub fn accept(self, mut descriptors: Descriptors) -> io::Result<Inheritance> {
        let run = Run {
            folder: Home::from_environment()?.folder(self.queue_manager),
            executables: self.executables.into(),
            reaper_pid: self.reaper_pid,
            ledger: Ledger::open(descriptors.take()?)?,
            lock: descriptors.take()?.into(),
            listener: descriptors.take()?,
            frozen_settings: descriptors.take()?,
            replica_port: self.is_replica.then(|| descriptors.take()).transpose()?,
        };
        let reaper = descriptors.take()?;
        let primary = match self.primary {
            Some((pid, started)) => {
                Some(Supervisor { pid, started, pidfd: descriptors.take()?.into() })
            }
            None => None,
        };
        Ok(Inheritance { run, reaper, seat: self.seat, started: self.started, primary })
    }
}
