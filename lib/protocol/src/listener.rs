//! What the listener and the controller say to each other. The listener asks again after a takeover.

use std::net::SocketAddr;

use mqi::Reason;
use serde::{Deserialize, Serialize};

use crate::ids::ListenerId;
use crate::network::Arrival;

/// How many may be started at once.
pub const LISTENERS_MAX: usize = 32;
/// What PORT(0) stands for.
pub const DEFAULT_PORT: u16 = 1414;

messages! {
    pub enum FromListener {
        /// Each socket that listens, or why it cannot. It is answered by [`ToListener::Wanted`].
        Holding { pid: u32, sockets: Vec<(ListenerId, Result<(), String>)> },
        Greeted { caller: u64, request: Request },
    }

    pub enum ToListener {
        Wanted(Vec<Endpoint>),
        /// An arrival's key repository may still be relative to the queue manager's folder.
        Verdict { caller: u64, verdict: Result<Box<Arrival>, Rebuff> },
    }

    pub struct Endpoint {
        pub id: ListenerId,
        pub name: String,
        /// Blank for every address of this host.
        pub host: String,
        pub port: u16,
        /// 0 for as many as the system allows.
        pub backlog: u32,
    }

    /// What a greeting asks for.
    pub struct Request {
        pub peer: SocketAddr,
        pub channel: String,
        /// Or else it is another queue manager.
        pub is_client: bool,
    }

    pub struct Rebuff {
        pub reason: Reason,
        /// For the log.
        pub cause: String,
    }
}
