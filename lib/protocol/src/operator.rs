//! What the operator's commands ask the supervisor.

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
