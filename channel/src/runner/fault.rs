//! Why an instance ends, and how that reaches the log and the controller.

use std::fmt::Display;
use std::io;

use client::Connection;
use protocol::channel::{Ending, Request};

use super::frame::Malformed;

/// Anything that ends an instance, a normal end included.
pub struct Fault(pub Ending);

pub type Outcome<T = ()> = Result<T, Fault>;

impl Fault {
    pub fn failed(cause: impl Display) -> Self {
        Self(Ending::Failed(cause.to_string()))
    }
}

impl From<client::Error> for Fault {
    fn from(error: client::Error) -> Self {
        Self::failed(format!("AMQ9508E: The queue manager has ended this instance: {error}."))
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Self::failed(format!("AMQ9209E: Connection to the partner closed: {error}."))
    }
}

impl From<Malformed> for Fault {
    fn from(Malformed(what): Malformed) -> Self {
        Self::failed(format!("AMQ9207E: The data received from the partner is not valid: {what}."))
    }
}

pub fn log(channel: impl Display, outcome: Outcome) -> Ending {
    let Fault(ending) = outcome.err().unwrap_or(Fault(Ending::Normal));
    match ending.cause() {
        None => tracing::info!("AMQ9001I: Channel '{channel}' ended normally."),
        Some(cause) => tracing::warn!("{cause} Channel '{channel}' ended abnormally."),
    }
    ending
}

/// If a call fails, the connection has gone, and the controller has done all this by itself.
pub fn conclude(mut manager: Connection, ending: Ending) {
    // Disconnecting commits.
    if manager.backout().is_ok() {
        let _ = manager.channel_call(&Request::End(ending));
        let _ = manager.disconnect();
    }
}
