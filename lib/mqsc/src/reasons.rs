//! The reason code that PCF gives for each failure.

use libmqm_sys::pcf::*;
use libmqm_sys::*;
use mqi::{CommandOutcome, Reason};

use crate::Response;

/// By the number in the message's identifier.
const REASONS: &[(u16, i32)] = &[
    (8101, MQRC_FUNCTION_NOT_SUPPORTED),
    (8135, MQRC_NOT_AUTHORIZED),
    (8143, MQRC_Q_NOT_EMPTY),
    (8147, MQRC_UNKNOWN_OBJECT_NAME),
    (8148, MQRCCF_OBJECT_OPEN),
    (8150, MQRCCF_OBJECT_ALREADY_EXISTS),
    (8151, MQRCCF_OBJECT_WRONG_TYPE),
    (8405, MQRCCF_PARM_SYNTAX_ERROR),
    (8420, MQRCCF_CHL_STATUS_NOT_FOUND),
    (8459, MQRCCF_NONE_FOUND),
    (8461, MQRCCF_CONNECTION_ID_ERROR),
    (8730, MQRCCF_LISTENER_RUNNING),
    (8731, MQRCCF_LISTENER_STOPPED),
    (8734, MQRCCF_PROGRAM_NOT_AVAILABLE),
    (8737, MQRCCF_SERVICE_RUNNING),
    (8738, MQRCCF_SERVICE_STOPPED),
    (8739, MQRCCF_NO_STOP_CMD),
    (8740, MQRCCF_NO_START_CMD),
    (8883, MQRCCF_CHLAUTH_ALREADY_EXISTS),
    (8884, MQRCCF_CHLAUTH_NOT_FOUND),
    (9202, MQRCCF_HOST_NOT_AVAILABLE),
    (9218, MQRCCF_LISTENER_NOT_STARTED),
    (9502, MQRCCF_WRONG_CHANNEL_TYPE),
    (9507, MQRCCF_CHANNEL_INDOUBT),
    (9514, MQRCCF_CHANNEL_IN_USE),
    (9519, MQRCCF_CHANNEL_NOT_FOUND),
    (9520, MQRCCF_UNKNOWN_REMOTE_CHANNEL),
    (9533, MQRCCF_CHANNEL_NOT_ACTIVE),
];

impl Response {
    pub fn reason(&self) -> Reason {
        if self.outcome == CommandOutcome::Done {
            return Reason::NONE;
        }
        let number = self.text.strip_prefix("AMQ").and_then(|rest| rest.get(..4)?.parse().ok());
        let known = REASONS.iter().find(|(known, _)| Some(*known) == number);
        Reason(known.map_or(MQRCCF_COMMAND_FAILED, |(_, reason)| *reason))
    }
}
