//! What the controller and the service manager say to each other.

use serde::{Deserialize, Serialize};

messages! {
    /// A program to run once. The controller repeats it until a report says that it is done.
    pub struct Order {
        /// Never used again, also by a later incarnation.
        pub number: u64,
        pub service: String,
        /// The program is the service's one server, whose life is watched.
        pub starts_server: bool,
        pub program: String,
        pub arguments: String,
        pub output: String,
        pub errors: String,
    }

    pub struct Server {
        pub service: String,
        pub pid: u32,
        pub started_unix_ms: i64,
    }

    /// The controller answers each with its oldest order, if it has one.
    pub struct ServiceReport {
        /// Every one that is alive.
        pub servers: Vec<Server>,
        /// The last order carried out, and why its program could not be started.
        pub done: Option<(u64, Result<(), String>)>,
    }
}
