//! What commands ask a replica's journal, on a socket in its folder.

use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{fs, thread};

use ipc::codec;
use ipc::socket::{self, Received};
use protocol::home::Folder;
use protocol::operator::{MemberRole, Replica, Replication};
use serde::{Deserialize, Serialize};

use crate::Config;

pub const MESSAGE_BYTES_MAX: usize = 4096;
/// Long enough for a journal that has been killed to be replaced.
const RESTART_TIME: Duration = Duration::from_secs(2);
const CHANGE_TIME: Duration = Duration::from_secs(60);
const STATUS_TIME: Duration = Duration::from_millis(500);
const RETRY_PAUSE: Duration = Duration::from_millis(20);

/// The files that every member has a copy of. The numbers are part of the journal's format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SharedFile {
    Settings = 1,
    Users = 2,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Request {
    Status,
    /// Make the file's draft the whole group's.
    Publish(SharedFile),
    /// Bring the journal's own folder up to all that has been acknowledged.
    Flush,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Answer {
    Status(Replication),
    Done,
    /// It leads, and is not serving yet.
    Soon,
    Failed(String),
}

impl SharedFile {
    pub const ALL: [Self; 2] = [Self::Settings, Self::Users];

    pub fn path(self, folder: &Folder) -> PathBuf {
        match self {
            Self::Settings => folder.settings(),
            Self::Users => folder.users(),
        }
    }

    pub fn draft(self, folder: &Folder) -> PathBuf {
        self.path(folder).with_extension("new")
    }

    /// Puts the draft in the file's place, on a quorum if the queue manager is in a group. The
    /// caller has the lock on the folder, and syncs that afterwards.
    pub fn commit(self, folder: &Folder) -> io::Result<()> {
        if !is_in_group(folder)? {
            return fs::rename(self.draft(folder), self.path(folder));
        }
        let published = ask_leader(folder, Request::Publish(self));
        // The next editor removes it otherwise.
        let _ = fs::remove_file(self.draft(folder));
        published
    }
}

fn is_in_group(folder: &Folder) -> io::Result<bool> {
    Ok(Config::load(folder)?.is_some_and(|config| config.identity.group.is_some()))
}

/// Brings the folder up to all that has been acknowledged. A follower's may lack some of that, so
/// there it fails, and the leader's trails its log.
pub fn catch_up(folder: &Folder) -> io::Result<()> {
    if is_in_group(folder)? { ask_leader(folder, Request::Flush) } else { Ok(()) }
}

pub fn socket_path(folder: &Folder) -> PathBuf {
    crate::path(folder).join("socket")
}

/// None for a single queue manager. While the journal is away, nothing is known of any member.
pub fn status(folder: &Folder) -> Option<Replication> {
    if let Ok(Answer::Status(status)) = ask(folder, Request::Status, STATUS_TIME) {
        return Some(status);
    }
    let Config { name, members, .. } = Config::load(folder).ok()??;
    let role = MemberRole::Unknown;
    let unknown =
        |(name, address)| Replica { name, address, role, connected: None, lag_entries: None };
    let members = members.into_iter().map(unknown).collect();
    Some(Replication { name, role, term: 0, quorum: false, leader: None, members })
}

/// Asks until the journal has done it, through the journal's own death.
fn ask_leader(folder: &Folder, request: Request) -> io::Result<()> {
    let (began, mut last_seen) = (Instant::now(), None);
    while began.elapsed() < CHANGE_TIME {
        match ask(folder, request, CHANGE_TIME) {
            Ok(Answer::Done) => return Ok(()),
            Ok(Answer::Failed(cause)) => return Err(io::Error::other(cause)),
            Err(error) if error.kind() == ErrorKind::PermissionDenied => return Err(error),
            Err(error)
                if [ErrorKind::NotFound, ErrorKind::ConnectionRefused].contains(&error.kind()) =>
            {
                if last_seen.unwrap_or(began).elapsed() < RESTART_TIME {
                    thread::sleep(RETRY_PAUSE);
                    continue;
                } else if last_seen.is_none() {
                    let cause = "this replica is not running; do it on the group's leader";
                    return Err(io::Error::other(cause));
                }
                break;
            }
            _ => last_seen = Some(Instant::now()),
        }
        thread::sleep(RETRY_PAUSE);
    }
    Err(io::Error::other("the group has not confirmed it; look on its leader, and try again"))
}

fn ask(folder: &Folder, request: Request, patience: Duration) -> io::Result<Answer> {
    let (connection, mut bytes) = (socket::connect(&socket_path(folder))?, Vec::new());
    codec::encode(&request, &mut bytes);
    socket::send(&connection, &bytes, &[])?;
    socket::wait_readable(&connection, Some(patience))?;
    let mut buffer = [0; MESSAGE_BYTES_MAX];
    match socket::receive(&connection, &mut buffer)? {
        Received::Message { length, .. } => codec::decode(&buffer[..length]),
        Received::Nothing => Err(ErrorKind::TimedOut.into()),
        Received::HungUp => Err(ErrorKind::ConnectionReset.into()),
    }
}
