//! What the operator's commands ask the supervisor.

use std::fmt;

use mqi::Reason;
use serde::{Deserialize, Serialize};

/// How a queue manager is ended, from the gentlest way up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum EndMode {
    /// Once every application has disconnected.
    Controlled,
    /// Once the calls in progress have finished.
    Immediate,
    /// At once.
    Preemptive,
}

/// Follows the greeting and its welcome. Asking twice does no harm.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Request {
    Status,
    End(EndMode),
    /// When the end comes, send reconnectable clients elsewhere.
    InviteReconnection,
    /// Make the backup controller the primary, if the primary still has this process ID.
    Switch {
        primary: u32,
    },
    History,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Answer {
    Status(Status),
    /// The end is under way in this mode, which may be stronger than the one asked for.
    Ending(EndMode),
    /// The primary that was named has gone, or is going.
    Switching,
    /// There is no filled backup to switch to.
    NotSwitching,
    History(History),
}

/// The longest encoded answer. A status with every port in use takes most of it.
pub const ANSWER_BYTES_MAX: usize = 128 * 1024;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Status {
    /// Any one process may be killed now, and no application will see an error.
    pub protected: bool,
    /// Every process that the settings call for is up. That is protection, unless they call for
    /// no backup controller.
    pub complete: bool,
    pub phase: Phase,
    /// How often this run has recovered from the journal, its start included.
    pub incarnations: u32,
    /// Rises with each takeover by a controller, within an incarnation.
    pub controller_epoch: u64,
    /// Only living processes.
    pub processes: Vec<Process>,
    /// None for a single queue manager. The journal knows it, and the supervisor does not.
    pub replication: Option<Replication>,
}

/// A group of replicas, as one of them sees it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Replication {
    pub name: String,
    pub role: MemberRole,
    /// Rises with each election.
    pub term: u64,
    /// It is in touch with a majority of the voters, itself included.
    pub quorum: bool,
    pub leader: Option<String>,
    pub members: Vec<Replica>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Replica {
    pub name: String,
    pub address: String,
    pub role: MemberRole,
    pub connected: Option<bool>,
    /// How many of the leader's entries it lacks.
    pub lag_entries: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum MemberRole {
    Leader,
    Follower,
    /// It does not vote until it has caught up.
    Learner,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    Starting,
    Running,
    /// More has failed than a takeover can mend, and a new incarnation is on its way.
    Recovering,
    /// A replica that does not lead.
    Standby,
    /// Waiting for applications to disconnect.
    Quiescing,
    Ending,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Process {
    pub executable: String,
    pub instance: String,
    pub role: Role,
    pub pid: u32,
    /// How many processes of this kind and instance have died unasked during this run.
    pub restarts: u32,
    /// An agent's links. Other processes have none.
    pub connections: u32,
    pub ready: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Primary,
    Backup,
    Single,
}

/// What has befallen the processes during this run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct History {
    /// The latest, oldest first.
    pub takeovers: Vec<Takeover>,
    /// Every kind and instance of process that the settings allow, running or not.
    pub services: Vec<ServiceHistory>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Takeover {
    pub unix_ms: i64,
    pub executable: String,
    pub instance: String,
    /// The new primary's.
    pub pid: u32,
    /// From when the backup got the lock until it served.
    pub pause_us: u64,
    pub is_switchover: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ServiceHistory {
    pub executable: String,
    pub instance: String,
    pub is_pair: bool,
    pub restarts: u32,
    pub takeovers: u32,
    /// The sum over its takeovers.
    pub pause_us: u64,
}

impl fmt::Display for Phase {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Starting => "starting",
            Self::Running => "running",
            Self::Recovering => "recovering",
            Self::Standby => "standby",
            Self::Quiescing => "quiescing",
            Self::Ending => "ending",
        })
    }
}

impl fmt::Display for Role {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Primary => "primary",
            Self::Backup => "backup",
            Self::Single => "single",
        })
    }
}

impl fmt::Display for MemberRole {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Leader => "leader",
            Self::Follower => "follower",
            Self::Learner => "learner",
            Self::Unknown => "unknown",
        })
    }
}

impl EndMode {
    /// What applications are told of it.
    pub fn reason(self) -> Reason {
        if self == Self::Controlled { Reason::Q_MGR_QUIESCING } else { Reason::Q_MGR_STOPPING }
    }
    /// The mode as a word for shared memory: never 0, and higher for a stronger mode.
    pub fn number(self) -> u32 {
        self as u32 + 1
    }

    pub fn from_number(number: u32) -> Option<Self> {
        let modes = [Self::Controlled, Self::Immediate, Self::Preemptive];
        modes.into_iter().find(|mode| mode.number() == number)
    }
}
