//! A refusal, in the shape that IBM's REST API gives it.

use std::fmt::Display;
use std::io;

use axum::http::{HeaderValue, StatusCode as Status, header};
use axum::response::{IntoResponse, Response};
use client::Reason;
use libmqm_sys as mq;
use serde_json::json;

/// Programs match on the identifier, so that is IBM's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kind {
    status: Status,
    id: &'static str,
    explanation: &'static str,
    action: &'static str,
}

macro_rules! kinds {
    ($($name:ident = $status:ident $id:literal $explanation:literal $action:literal;)*) => {
        impl Kind {
            $(pub const $name: Self = Self {
                status: Status::$status,
                id: $id,
                explanation: $explanation,
                action: $action,
            };)*
        }
    };
}

kinds! {
    INTERNAL = INTERNAL_SERVER_ERROR "MQWB0000E"
        "The web server met an error of its own." "See the queue manager's log.";
    BUSY = SERVICE_UNAVAILABLE "MQWB0000E"
        "The server cannot take the request now." "Send it again later.";
    FAILED_CALL = INTERNAL_SERVER_ERROR "MQWB0004E"
        "The queue manager refused a call." "Remove the cause that the reason code names.";
    NOT_RUNNING = SERVICE_UNAVAILABLE "MQWB0004E"
        "The queue manager is ending, recovering or full." "Send the request again later.";
    NO_MANAGER = NOT_FOUND "MQWB0009E"
        "This server has one queue manager, of another name." "Check the name and its letter case.";
    NO_OBJECT = NOT_FOUND "MQWB0037E"
        "There is no such object." "Check the name and its letter case.";
    NO_CSRF_HEADER = UNAUTHORIZED "MQWB0100E"
        "A request that changes something needs the header." "Send the header, with any value.";
    FORBIDDEN = FORBIDDEN "MQWB0103E"
        "The user lacks an authority." "The queue manager's log says what would allow it.";
    NO_CREDENTIALS = UNAUTHORIZED "MQWB0104E"
        "No user has been proved." "Use basic authentication, or log in for a cookie.";
    WRONG_LOGIN = UNAUTHORIZED "MQWB0105E"
        "The user is unknown, or the password wrong." "'pairmq user add' sets a password.";
    TOO_MANY_GUESSES = TOO_MANY_REQUESTS "MQWB0105E"
        "Too many wrong passwords have come from this address." "Wait for a minute.";
    BAD_REQUEST = BAD_REQUEST "MQWB0107E"
        "The request cannot be understood." "Correct it and send it again.";
    TOO_SLOW = REQUEST_TIMEOUT "MQWB0107E"
        "The body did not arrive in time." "Send the request again.";
    TOO_LARGE = PAYLOAD_TOO_LARGE "MQWB0107E"
        "The body is over the limit." "Send less.";
    WRONG_CONTENT_TYPE = UNSUPPORTED_MEDIA_TYPE "MQWB0107E"
        "The resource does not take that type or character set." "Send one that it takes.";
    STALE_COOKIE = UNAUTHORIZED "MQWB0112E"
        "The session has ended, or never was." "Log in again.";
    NO_ROUTE = NOT_FOUND "MQWB0116E"
        "The path names no resource." "Check the path.";
    WRONG_METHOD = METHOD_NOT_ALLOWED "MQWB0116E"
        "The resource does not take that method." "Use one that the Allow header names.";
    BAD_HEADER = BAD_REQUEST "MQWB0302E"
        "A header or parameter has a value that it cannot have." "Correct it and send it again.";
    NOT_TEXT = NOT_IMPLEMENTED "MQWB0309E"
        "Only text can be got through REST. The message is still on its queue."
        "Get it through the MQI.";
}

/// Any other reason is a [`Kind::FAILED_CALL`].
const REASONS: &[(Kind, &[i32])] = &[
    (Kind::FORBIDDEN, &[mq::MQRC_NOT_AUTHORIZED]),
    (
        Kind::NO_OBJECT,
        &[mq::MQRC_UNKNOWN_OBJECT_NAME, mq::MQRC_UNKNOWN_ALIAS_BASE_Q, mq::MQRC_Q_DELETED],
    ),
    (
        Kind::BAD_REQUEST,
        &[
            mq::MQRC_DATA_LENGTH_ERROR,
            mq::MQRC_DYNAMIC_Q_NAME_ERROR,
            mq::MQRC_MSG_TOO_BIG_FOR_Q,
            mq::MQRC_MSG_TOO_BIG_FOR_Q_MGR,
            mq::MQRC_OPTION_NOT_VALID_FOR_TYPE,
            mq::MQRC_PERSISTENT_NOT_ALLOWED,
            mq::MQRC_Q_TYPE_ERROR,
            mq::MQRC_TOPIC_STRING_ERROR,
        ],
    ),
    (
        Kind::NOT_RUNNING,
        &[
            mq::MQRC_CONNECTION_BROKEN,
            mq::MQRC_CONNECTION_QUIESCING,
            mq::MQRC_MAX_CONNS_LIMIT_REACHED,
            mq::MQRC_Q_MGR_NOT_AVAILABLE,
            mq::MQRC_Q_MGR_QUIESCING,
            mq::MQRC_Q_MGR_STOPPING,
        ],
    ),
];

#[derive(Debug)]
pub struct ApiError {
    kind: Box<Kind>,
    message: String,
    reason: Reason,
    asks_for_password: bool,
}

impl ApiError {
    pub fn new(kind: Kind, message: impl Display) -> Self {
        let message = message.to_string();
        Self { kind: kind.into(), message, reason: Reason::NONE, asks_for_password: false }
    }

    pub fn bad_request(message: impl Display) -> Self {
        Self::new(Kind::BAD_REQUEST, message)
    }

    pub fn forbidden(message: impl Display) -> Self {
        Self::new(Kind::FORBIDDEN, message).with_reason(Reason::NOT_AUTHORIZED)
    }

    pub fn not_found(message: impl Display) -> Self {
        Self::new(Kind::NO_OBJECT, message)
    }

    pub fn unavailable(message: impl Display) -> Self {
        Self::new(Kind::BUSY, message)
    }

    pub fn internal(message: impl Display) -> Self {
        Self::new(Kind::INTERNAL, message)
    }

    pub fn no_route() -> Self {
        Self::new(Kind::NO_ROUTE, "There is nothing at this path")
    }

    pub fn wrong_method() -> Self {
        Self::new(Kind::WRONG_METHOD, "The method is not allowed here")
    }

    pub fn for_reason(reason: Reason, message: impl Display) -> Self {
        let row = REASONS.iter().find(|(_, reasons)| reasons.contains(&reason.0));
        Self::new(row.map_or(Kind::FAILED_CALL, |(kind, _)| *kind), message).with_reason(reason)
    }

    pub fn with_reason(self, reason: Reason) -> Self {
        Self { reason, ..self }
    }

    /// Adds the challenge that some HTTP libraries wait for before they send a password.
    pub fn asking_for_password(self) -> Self {
        Self { asks_for_password: self.kind.status == Status::UNAUTHORIZED, ..self }
    }
}

impl From<client::Error> for ApiError {
    fn from(error: client::Error) -> Self {
        Self::for_reason(error.reason(), format_args!("The call failed with {error}"))
    }
}

impl From<io::Error> for ApiError {
    fn from(error: io::Error) -> Self {
        Self::internal(error)
    }
}

impl From<tokio::task::JoinError> for ApiError {
    fn from(error: tokio::task::JoinError) -> Self {
        Self::internal(error)
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let Kind { status, id, explanation, action } = *self.kind;
        let error = json!({
            "type": "rest",
            "msgId": id,
            "message": format!("{id}: {}.", self.message.trim_end_matches('.')),
            "explanation": explanation,
            "action": action,
            "completionCode": if self.reason == Reason::NONE { mq::MQCC_OK } else { mq::MQCC_FAILED },
            "reasonCode": self.reason.0,
        });
        let mut response = (status, crate::Json(json!({ "error": [error] }))).into_response();
        if self.asks_for_password {
            let challenge = HeaderValue::from_static(r#"Basic realm="PairMQ", charset="UTF-8""#);
            response.headers_mut().insert(header::WWW_AUTHENTICATE, challenge);
        }
        response
    }
}
