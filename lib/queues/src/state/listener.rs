//! The listeners that have been started in this incarnation. They are few, so they are one entry.

use mqsc::Attributes;
use protocol::ids::{ConnectionId, ListenerId, ProcessId};
use protocol::listener::{DEFAULT_PORT, Endpoint};
use serde::{Deserialize, Serialize};

use super::manager::number;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Listeners {
    /// The process that serves them all, and its process ID.
    pub server: Option<(ProcessId, u32)>,
    /// In order of name.
    pub started: Vec<Listener>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Listener {
    pub id: ListenerId,
    pub name: String,
    /// As they were at its start.
    pub attributes: Attributes,
    pub started_unix_ms: i64,
    /// The connection whose end stops it.
    pub owner: Option<ConnectionId>,
    pub stage: Stage,
    pub asker: Option<Asker>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Stage {
    Starting,
    Running,
    Stopping,
    /// It stays only for its asker to hear of it. A stop has no cause.
    Over(String),
}

/// The command that is repeated until a start or a stop is over.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Asker {
    pub request: super::services::Asker,
    pub deadline_us: u64,
}

impl Listener {
    pub fn port(&self) -> u16 {
        Some(number(&self.attributes, "PORT")).filter(|&port| port != 0).unwrap_or(DEFAULT_PORT)
    }

    pub fn is_over(&self) -> bool {
        matches!(self.stage, Stage::Over(_))
    }
}

impl Listeners {
    pub fn named(&self, name: &str) -> Option<&Listener> {
        self.started.iter().find(|listener| listener.name == name && !listener.is_over())
    }

    pub fn add(&mut self, listener: Listener) {
        let place = self.started.partition_point(|other| other.name < listener.name);
        self.started.insert(place, listener);
    }

    pub fn wanted(&self) -> Vec<Endpoint> {
        let wanted =
            self.started.iter().filter(|it| matches!(it.stage, Stage::Starting | Stage::Running));
        let endpoint = |listener: &Listener| Endpoint {
            id: listener.id,
            name: listener.name.clone(),
            host: listener.attributes.text("IPADDR").trim().to_owned(),
            port: listener.port(),
            backlog: number(&listener.attributes, "BACKLOG"),
        };
        wanted.map(endpoint).collect()
    }
}
