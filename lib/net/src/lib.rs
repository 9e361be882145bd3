//! TCP connections, with or without TLS: how they begin, and how bytes cross them.
//!
//! It knows the greeting and nothing of the frames that follow. It never raises SIGPIPE, since it
//! also runs inside applications.

mod ciphers;
mod opening;
mod race;
mod repository;
mod socket;
mod threads;
mod tls;
mod trust;
mod wire;

use std::fmt;

use mqi::Reason;
pub use opening::{check_security, refuse};
pub use race::{PREFERENCE, Race, redial_pause};
pub use repository::read_identity;
pub use threads::spawn_without_signals;
pub use wire::Wire;

/// Why a connection did not begin.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub reason: Reason,
    /// For a person to read.
    pub cause: String,
}

impl Failure {
    fn new(reason: Reason, cause: impl fmt::Display) -> Self {
        Self { reason, cause: cause.to_string() }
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
