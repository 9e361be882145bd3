//! Getting, browsing and listing.

use std::time::{Duration, Instant};

use axum::Extension;
use axum::body::Bytes;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use client::{
    Connection, Get, GetOptions, Id, Message, MessageDescriptor, Open, OpenOptions, Queue, Reason,
};
use content::Charset;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::Call;
use super::headers::{self, wrong_value};
use super::ids::{self, Correlation};
use crate::access::Lease;
use crate::error::Kind;
use crate::http::{Peer, Room, counted};
use crate::rest::Version;
use crate::{ApiError, Json, Query};

/// How often a waiting get looks whether its caller is still there.
const WAIT_SLICE: Duration = Duration::from_millis(100);
const LISTED_USUALLY: u32 = 10;
const LISTED_MAX: u32 = 10_000;

/// A misspelt one is refused, since ignoring it could take somebody else's message.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Parameters {
    message_id: Option<String>,
    correlation_id: Option<String>,
    wait: Option<u32>,
    limit: Option<u32>,
}

/// Which messages of which queue.
struct Selection {
    open: Open,
    msg_id: Id,
    correl_id: Id,
}

impl Selection {
    fn read(call: &Call, parameters: &Parameters, access: OpenOptions) -> Result<Self, ApiError> {
        let msg_id = parameters.message_id.as_deref().map(ids::read).transpose();
        let msg_id = msg_id.map_err(|expected| wrong_value("messageId", expected))?;
        let correlation = (parameters.correlation_id.as_deref())
            .map(|text| Correlation::read(text, call.version))
            .transpose()
            .map_err(|expected| wrong_value("correlationId", expected))?;
        let correl_id = correlation.as_ref().map(|correlation| correlation.id);
        if [msg_id, correl_id].contains(&Some(Id::NONE)) {
            return Err(ApiError::new(Kind::BAD_HEADER, "An ID of zeros would match any message"));
        }
        let options = access | OpenOptions::NO_READ_AHEAD | OpenOptions::FAIL_IF_QUIESCING;
        let selector = correlation.and_then(|it| it.selector()).unwrap_or_default();
        Ok(Self {
            // With a dynamic name, opening a model queue would make a queue.
            open: Open::new(&call.name, options).dynamic_name("").selector(&selector),
            msg_id: msg_id.unwrap_or_default(),
            correl_id: correl_id.unwrap_or_default(),
        })
    }

    fn get(&self, options: GetOptions) -> Get {
        let options = options | GetOptions::PROPERTIES_IN_HANDLE | GetOptions::FAIL_IF_QUIESCING;
        Get::new(options).with_handle().msg_id(self.msg_id).correl_id(self.correl_id)
    }

    fn get_text(&self, options: GetOptions) -> Get {
        self.get(options).convert(Charset::UTF8.ccsid, Charset::UTF8.encoding)
    }

    /// The length of the first message, without fetching it: an agent sends all of one whose
    /// properties are to be taken out, so they are left in.
    fn measure(&self, connection: &mut Connection, queue: Queue) -> Result<usize, ApiError> {
        let options = GetOptions::BROWSE_FIRST
            | GetOptions::PROPERTIES_FORCE_MQRFH2
            | GetOptions::ACCEPT_TRUNCATED_MSG
            | GetOptions::FAIL_IF_QUIESCING;
        let get = Get::new(options).msg_id(self.msg_id).correl_id(self.correl_id).buffer_length(0);
        Ok(unless_empty(connection.get(queue, &get))?.map_or(0, |message| message.data_length))
    }

    fn with_queue<T>(
        &self,
        connection: &mut Connection,
        work: impl FnOnce(&mut Connection, Queue) -> Result<T, ApiError>,
    ) -> Result<T, ApiError> {
        let queue = connection.open_with(&self.open)?.queue;
        let result = work(connection, queue)?;
        connection.close(queue)?;
        Ok(result)
    }
}

fn unless_empty(result: Result<Message, client::Error>) -> Result<Option<Message>, client::Error> {
    match result {
        Err(error) if error.reason() == Reason::NO_MSG_AVAILABLE => Ok(None),
        result => result.map(Some),
    }
}

fn present(message: Message, version: Version) -> Result<(HeaderMap, Bytes), ApiError> {
    let (id, format) = (ids::write(message.descriptor.msg_id, version), message.descriptor.format);
    if format.padded() != MessageDescriptor::FORMAT_STRING {
        let cause = format!("Message {id} has the format '{format}', and not MQSTR");
        return Err(ApiError::new(Kind::NOT_TEXT, cause));
    }
    if message.warning.is_some() || str::from_utf8(&message.data).is_err() {
        let cause = format!("Message {id} cannot be converted to UTF-8");
        let reason = message.warning.unwrap_or(Reason::NONE);
        return Err(ApiError::new(Kind::NOT_TEXT, cause).with_reason(reason));
    }
    let mut headers = headers::write(&message, version)?;
    headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("text/plain;charset=utf-8"));
    Ok((headers, message.data.into()))
}

pub async fn browse(call: Call, Query(query): Query<Parameters>) -> Result<Response, ApiError> {
    let (selection, version) = (Selection::read(&call, &query, OpenOptions::BROWSE)?, call.version);
    let get = selection.get_text(GetOptions::BROWSE_FIRST);
    (call.caller.run(move |connection| {
        selection.with_queue(connection, |connection, queue| {
            // Any number of callers can ask for one long message at once, so the room comes first.
            let _room = Room::for_reply(selection.measure(connection, queue)?)?;
            match unless_empty(connection.get(queue, &get))? {
                Some(message) => present(message, version).map(IntoResponse::into_response),
                None => Ok(StatusCode::NO_CONTENT.into_response()),
            }
        })
    }))
    .await
}

pub async fn list(call: Call, Query(query): Query<Parameters>) -> Result<Json<Value>, ApiError> {
    let (selection, version) = (Selection::read(&call, &query, OpenOptions::BROWSE)?, call.version);
    let limit = query.limit.unwrap_or(LISTED_USUALLY);
    if limit > LISTED_MAX {
        return Err(wrong_value("limit", format_args!("a number up to {LISTED_MAX}")));
    }
    let get = selection.get(GetOptions::BROWSE_NEXT | GetOptions::ACCEPT_TRUNCATED_MSG);
    let browse_all = move |connection: &mut Connection, queue| {
        let mut entries = Vec::new();
        for _ in 0..limit {
            match unless_empty(connection.get(queue, &get.buffer_length(0))) {
                Ok(Some(message)) => entries.push(entry(&message, version)),
                Err(error) if error.reason() != Reason::GET_INHIBITED => return Err(error.into()),
                _ => break,
            }
        }
        Ok(Json(json!({ "messages": entries })))
    };
    call.caller.run(move |connection| selection.with_queue(connection, browse_all)).await
}

fn entry(message: &Message, version: Version) -> Value {
    let MessageDescriptor { msg_id, format, .. } = message.descriptor;
    let mut entry = json!({"messageId": ids::write(msg_id, version), "format": format.to_string()});
    if let Some(correlation) = Correlation::of(message, version) {
        entry["correlationId"] = correlation.into();
    }
    entry
}

/// The get is under syncpoint, and is committed only once its reply has been written.
pub async fn take(
    call: Call,
    Extension(peer): Extension<Peer>,
    Query(query): Query<Parameters>,
) -> Result<Response, ApiError> {
    let selection = Selection::read(&call, &query, OpenOptions::INPUT_SHARED)?;
    let wait = Duration::from_millis(query.wait.unwrap_or(0).into());
    let (mut lease, version) = (call.caller.lease(!wait.is_zero()).await?, call.version);
    // When the caller hangs up, this future is dropped, and the receiver with it.
    let (sender, receiver) = oneshot::channel();
    tokio::task::spawn_blocking(move || {
        let got = wait_for(&mut lease, &selection, wait, || !sender.is_closed());
        let reply = |message| {
            let (headers, data) = present(message, version)?;
            Ok((headers, counted(data)?))
        };
        match got.and_then(|got| got.map(reply).transpose()) {
            Ok(Some(reply)) => {
                if let Err(Ok(Some((_, lease)))) = sender.send(Ok(Some((reply, lease)))) {
                    lease.end(true);
                }
            }
            result => {
                lease.end(result.is_ok());
                let _ = sender.send(result.map(|_| None));
            }
        }
    });
    let Some(((headers, data), lease)) = receiver.await.map_err(ApiError::internal)?? else {
        return Ok(StatusCode::NO_CONTENT.into_response());
    };
    let body = peer.track(data, move |was_written| settle(lease, was_written, &call.name));
    Ok((headers, body).into_response())
}

fn wait_for(
    lease: &mut Lease,
    selection: &Selection,
    wait: Duration,
    is_wanted: impl Fn() -> bool,
) -> Result<Option<Message>, ApiError> {
    let (began, get) = (Instant::now(), selection.get_text(GetOptions::SYNCPOINT));
    selection.with_queue(lease.connection()?, |connection, queue| {
        while is_wanted() {
            let left = wait.saturating_sub(began.elapsed());
            let got = unless_empty(connection.get(queue, &get.wait(left.min(WAIT_SLICE))))?;
            if got.is_some() || left <= WAIT_SLICE {
                return Ok(got);
            }
        }
        Ok(None)
    })
}

fn settle(mut lease: Lease, was_written: bool, queue: &str) {
    if was_written && let Ok(Err(error)) = lease.connection().map(Connection::commit) {
        tracing::warn!("a message that was sent from {queue:?} may come again: {error}");
    }
    lease.end(true);
}
