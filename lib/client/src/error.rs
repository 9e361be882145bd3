//! Why a call failed.

use std::fmt;

use crate::{Message, Reason};

/// A failed call. Except after [`Reason::CONNECTION_BROKEN`] and [`Reason::CALL_INTERRUPTED`], it
/// is certain to have had no effect.
#[derive(Clone, Debug)]
pub struct Error {
    reason: Reason,
    detail: Detail,
}

#[derive(Clone, Debug)]
enum Detail {
    None,
    Cause(String),
    Truncated(Box<Message>),
}

impl Error {
    pub(crate) fn because(reason: Reason, cause: impl fmt::Display) -> Self {
        Self { reason, detail: Detail::Cause(cause.to_string()) }
    }

    /// Says what was being done.
    pub(crate) fn within(self, step: impl fmt::Display) -> Self {
        match &self.detail {
            Detail::Cause(cause) => Self::because(self.reason, format_args!("{step}: {cause}")),
            _ => Self::because(self.reason, step),
        }
    }

    pub(crate) fn too_long(message: Message) -> Self {
        Self { reason: Reason::TRUNCATED_MSG_FAILED, detail: Detail::Truncated(Box::new(message)) }
    }

    /// The MQI reason code.
    pub fn reason(&self) -> Reason {
        self.reason
    }

    /// With reason 2080: the descriptor, the full length and the start of the message, which is
    /// still on its queue.
    pub fn truncated(&self) -> Option<&Message> {
        match &self.detail {
            Detail::Truncated(message) => Some(message),
            _ => None,
        }
    }
}

impl From<Reason> for Error {
    fn from(reason: Reason) -> Self {
        Self { reason, detail: Detail::None }
    }
}

#[doc(hidden)]
impl From<ccdt::Failure> for Error {
    fn from(failure: ccdt::Failure) -> Self {
        Self::because(failure.reason, failure.cause)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "reason code {}", self.reason)?;
        match &self.detail {
            Detail::None => Ok(()),
            Detail::Cause(cause) => write!(formatter, ": {cause}"),
            Detail::Truncated(message) => {
                write!(formatter, ": the message has {} bytes", message.data_length)
            }
        }
    }
}

impl std::error::Error for Error {}
