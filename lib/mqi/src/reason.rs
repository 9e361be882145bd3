//! Reason codes.

use std::fmt;

use libmqm_constants::lookup::HasMqNames;
use serde::{Deserialize, Serialize};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

/// An MQI reason code (`MQRC_*`), with IBM's number.
#[derive(
    Clone,
    Copy,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    FromBytes,
    IntoBytes,
    Immutable,
    KnownLayout,
)]
#[repr(transparent)]
pub struct Reason(pub i32);

macro_rules! reasons {
    ($($name:ident = $constant:ident,)*) => {
        impl Reason {
            $(
                #[doc = concat!("`", stringify!($constant), "`")]
                pub const $name: Self = Self(libmqm_sys::$constant);
            )*
        }
    };
}

reasons! {
    NONE = MQRC_NONE,
    BACKED_OUT = MQRC_BACKED_OUT,
    CONNECTION_BROKEN = MQRC_CONNECTION_BROKEN,
    DATA_LENGTH_ERROR = MQRC_DATA_LENGTH_ERROR,
    EXPIRY_ERROR = MQRC_EXPIRY_ERROR,
    FEEDBACK_ERROR = MQRC_FEEDBACK_ERROR,
    GET_INHIBITED = MQRC_GET_INHIBITED,
    HANDLE_NOT_AVAILABLE = MQRC_HANDLE_NOT_AVAILABLE,
    HOBJ_ERROR = MQRC_HOBJ_ERROR,
    SYNCPOINT_LIMIT_REACHED = MQRC_SYNCPOINT_LIMIT_REACHED,
    MAX_CONNS_LIMIT_REACHED = MQRC_MAX_CONNS_LIMIT_REACHED,
    MISSING_REPLY_TO_Q = MQRC_MISSING_REPLY_TO_Q,
    MSG_TYPE_ERROR = MQRC_MSG_TYPE_ERROR,
    MSG_TOO_BIG_FOR_Q = MQRC_MSG_TOO_BIG_FOR_Q,
    MSG_TOO_BIG_FOR_Q_MGR = MQRC_MSG_TOO_BIG_FOR_Q_MGR,
    NO_MSG_AVAILABLE = MQRC_NO_MSG_AVAILABLE,
    NO_MSG_UNDER_CURSOR = MQRC_NO_MSG_UNDER_CURSOR,
    NOT_AUTHORIZED = MQRC_NOT_AUTHORIZED,
    NOT_OPEN_FOR_BROWSE = MQRC_NOT_OPEN_FOR_BROWSE,
    NOT_OPEN_FOR_INPUT = MQRC_NOT_OPEN_FOR_INPUT,
    NOT_OPEN_FOR_OUTPUT = MQRC_NOT_OPEN_FOR_OUTPUT,
    OBJECT_IN_USE = MQRC_OBJECT_IN_USE,
    OPTIONS_ERROR = MQRC_OPTIONS_ERROR,
    PERSISTENCE_ERROR = MQRC_PERSISTENCE_ERROR,
    PRIORITY_EXCEEDS_MAXIMUM = MQRC_PRIORITY_EXCEEDS_MAXIMUM,
    PRIORITY_ERROR = MQRC_PRIORITY_ERROR,
    PUT_INHIBITED = MQRC_PUT_INHIBITED,
    Q_FULL = MQRC_Q_FULL,
    Q_MGR_NAME_ERROR = MQRC_Q_MGR_NAME_ERROR,
    Q_MGR_NOT_AVAILABLE = MQRC_Q_MGR_NOT_AVAILABLE,
    STORAGE_NOT_AVAILABLE = MQRC_STORAGE_NOT_AVAILABLE,
    TRUNCATED_MSG_ACCEPTED = MQRC_TRUNCATED_MSG_ACCEPTED,
    TRUNCATED_MSG_FAILED = MQRC_TRUNCATED_MSG_FAILED,
    UNKNOWN_OBJECT_NAME = MQRC_UNKNOWN_OBJECT_NAME,
    NOT_OPEN_FOR_SET_ALL = MQRC_NOT_OPEN_FOR_SET_ALL,
    NOT_OPEN_FOR_SET_IDENT = MQRC_NOT_OPEN_FOR_SET_IDENT,
    OBJECT_DAMAGED = MQRC_OBJECT_DAMAGED,
    RESOURCE_PROBLEM = MQRC_RESOURCE_PROBLEM,
    SIGNAL_OUTSTANDING = MQRC_SIGNAL_OUTSTANDING,
    SIGNAL_REQUEST_ACCEPTED = MQRC_SIGNAL_REQUEST_ACCEPTED,
    Q_MGR_QUIESCING = MQRC_Q_MGR_QUIESCING,
    Q_MGR_STOPPING = MQRC_Q_MGR_STOPPING,
    UNEXPECTED_ERROR = MQRC_UNEXPECTED_ERROR,
    FILE_SYSTEM_ERROR = MQRC_FILE_SYSTEM_ERROR,
}

impl Reason {
    /// IBM's name for the code, such as `MQRC_Q_FULL`.
    pub fn name(self) -> Option<&'static str> {
        libmqm_constants::types::MQRC(self.0).mq_primary_name()
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name() {
            Some(name) => write!(formatter, "{} ({name})", self.0),
            None => write!(formatter, "{}", self.0),
        }
    }
}

impl fmt::Debug for Reason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reason_shows_its_number_and_name() {
        assert_eq!(Reason::FILE_SYSTEM_ERROR.to_string(), "2208 (MQRC_FILE_SYSTEM_ERROR)");
        assert_eq!(Reason(-7).to_string(), "-7");
    }
}
