//! What the service manager has been asked to run, and the servers that it has found running.

use mqsc::ServiceAction;
use protocol::ids::{ConnectionId, ProcessId, Sequence, SyncId};
use protocol::services::Server;
use serde::{Deserialize, Serialize};

use crate::slab::Slot;

/// These keep the whole table small enough for one record.
pub const SERVICES_MAX: usize = 100;
pub const REQUESTS_MAX: usize = 2 * SERVICES_MAX;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Services {
    pub manager: Option<ProcessId>,
    /// Oldest first.
    pub requests: Vec<Request>,
    pub servers: Vec<Server>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub number: u64,
    pub service: String,
    pub action: ServiceAction,
    /// The command that waits to hear how it went, and until when.
    pub asker: Option<(Asker, u64)>,
    pub outcome: Option<Result<(), String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Asker {
    Call(ConnectionId, SyncId),
    /// A PCF request, which a killed command server's successor takes up on another connection.
    Message(Slot, Sequence),
}

impl Services {
    pub fn server(&self, service: &str) -> Option<&Server> {
        self.servers.iter().find(|server| server.service == service)
    }

    pub fn pending(&self) -> impl Iterator<Item = &Request> {
        self.requests.iter().filter(|request| request.outcome.is_none())
    }

    pub fn is_asked_to(&self, action: ServiceAction, service: &str) -> bool {
        self.pending().any(|request| request.action == action && request.service == service)
    }
}
