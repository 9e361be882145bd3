//! Where a client finds its queue manager: channel tables, mqclient.ini and the environment.
//!
//! It reads files and says which channels to try, in what order. It never opens a connection.

mod channel;
mod environment;
mod file;
mod finder;
mod order;
mod settings;
pub mod table;

use std::fmt;

pub use channel::{Address, Affinity, Channel, DefaultReconnect};
pub use environment::Environment;
pub use finder::{Finder, Given};
use mqi::Reason;
pub use settings::Settings;

/// Why there is no channel to try.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub reason: Reason,
    /// For a person to read.
    pub cause: String,
}

impl Failure {
    fn new(reason: Reason, cause: impl Into<String>) -> Self {
        Self { reason, cause: cause.into() }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.reason, self.cause)
    }
}

impl std::error::Error for Failure {}

#[cfg(test)]
mod tests;
