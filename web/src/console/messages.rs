//! Browsing. Only the start of a message is ever fetched, and a page costs the same at any depth.

use client::{
    Connection, Get, GetOptions, Message, MessageDescriptor, Open, OpenOptions, Queue, Reason,
};
use mqi::QueueName;
use mqsc::{from_hex, hex};
use mqsdb::json::{descriptor, property_as_json};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::queue_name;
use super::unwrapped::{Unwrapped, put_time};
use crate::{ApiError, Caller, Json, Query};

const PAGE_MESSAGES: usize = 25;
/// Browsing may have the journal read a whole body back, so long messages make a short page.
const PAGE_BYTES: usize = 64 << 20;
const PAGE_LOSSES: usize = 1000;
/// Enough for the usual headers and a preview.
const LISTED_BYTES: usize = 8 * 1024;
const PREVIEW_CHARACTERS: usize = 200;
const SHOWN_BYTES: usize = 64 * 1024;

/// Names a message until the queue manager restarts.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
struct Token([u8; 16]);

impl TryFrom<String> for Token {
    type Error = &'static str;

    fn try_from(digits: String) -> Result<Self, Self::Error> {
        from_hex(&digits).try_into().map(Self).map_err(|_| "a token is 32 hexadecimal digits")
    }
}

#[derive(Deserialize)]
pub struct Place {
    queue: String,
    /// Without one, the first message is meant.
    token: Option<Token>,
}

#[derive(Default, Serialize)]
pub struct Page {
    messages: Vec<Value>,
    /// The token that starts the next page.
    next: Option<String>,
    /// The message that was to start this page has gone, so it starts at the front.
    has_moved_on: bool,
    /// How many were found to have been lost with their cache manager.
    lost: usize,
}

pub async fn list(caller: Caller, Query(place): Query<Place>) -> Result<Json<Page>, ApiError> {
    let name = queue_name(&place.queue)?;
    let read = move |connection: &mut Connection, queue| page(connection, queue, place.token);
    caller.run(move |connection| browsing(connection, name, read)).await.map(Json)
}

pub async fn show(caller: Caller, Query(place): Query<Place>) -> Result<Json<Value>, ApiError> {
    let (name, get) = (queue_name(&place.queue)?, browse(place.token, SHOWN_BYTES));
    let read = move |connection: &mut Connection, queue| match connection.get(queue, &get) {
        Err(error) if error.reason() == Reason::NO_MSG_AVAILABLE => {
            Err(ApiError::not_found("The message is no longer on the queue"))
        }
        result => Ok(detail(result?)),
    };
    caller.run(move |connection| browsing(connection, name, read)).await.map(Json)
}

pub fn browsing<T>(
    connection: &mut Connection,
    name: QueueName,
    work: impl FnOnce(&mut Connection, Queue) -> Result<T, ApiError>,
) -> Result<T, ApiError> {
    let options = OpenOptions::BROWSE | OpenOptions::NO_READ_AHEAD | OpenOptions::FAIL_IF_QUIESCING;
    // With a dynamic name, looking at a model queue would make a queue.
    let queue = connection.open_with(&Open::new(name.as_str(), options).dynamic_name(""))?.queue;
    let result = work(connection, queue)?;
    connection.close(queue)?;
    Ok(result)
}

/// An agent sends all of a message whose properties are to be taken out, so they are left in.
fn browse(token: Option<Token>, bytes: usize) -> Get {
    let how = GetOptions::BROWSE_NEXT
        | GetOptions::PROPERTIES_FORCE_MQRFH2
        | GetOptions::ACCEPT_TRUNCATED_MSG;
    Get::new(how).buffer_length(bytes).token(token.map_or([0; 16], |Token(token)| token))
}

fn page(
    connection: &mut Connection,
    queue: Queue,
    mut from: Option<Token>,
) -> Result<Page, ApiError> {
    let (mut page, mut bytes) = (Page::default(), 0);
    while page.next.is_none() && page.lost < PAGE_LOSSES {
        let sought = from.take();
        match connection.get(queue, &browse(sought, LISTED_BYTES)) {
            Ok(message) if page.messages.len() == PAGE_MESSAGES || bytes >= PAGE_BYTES => {
                page.next = Some(hex(&message.token));
            }
            Ok(message) => {
                bytes += message.data_length;
                page.messages.push(summary(message));
            }
            Err(error) => {
                page.has_moved_on |= sought.is_some();
                match error.reason() {
                    Reason::FILE_SYSTEM_ERROR => page.lost += 1,
                    Reason::NO_MSG_AVAILABLE if sought.is_some() => {}
                    Reason::NO_MSG_AVAILABLE => break,
                    _ => return Err(error.into()),
                }
            }
        }
    }
    Ok(page)
}

fn summary(message: Message) -> Value {
    let (token, fields) = (hex(&message.token), message.descriptor);
    let inner = Unwrapped::from(message);
    let preview = |text: String| String::from_iter(text.chars().take(PREVIEW_CHARACTERS));
    json!({
        "token": token,
        "put_time": put_time(fields.put_date, fields.put_time),
        "application": fields.put_appl_name.to_string(),
        "priority": fields.priority,
        "is_persistent": fields.persistence == MessageDescriptor::PERSISTENT,
        "length": inner.length,
        "text": inner.text().map(preview),
        "dead_reason": inner.dead_reason.map(|reason| reason.to_string()),
    })
}

fn detail(message: Message) -> Value {
    let fields = Vec::from_iter(descriptor(&message.descriptor));
    let inner = Unwrapped::from(message);
    // As text, since JavaScript would round a long integer.
    let properties = (inner.properties.iter().flat_map(|list| list.iter()))
        .map(|property| (property.name, property_as_json(property.value).to_string()));
    json!({
        "descriptor": fields,
        "properties": Vec::from_iter(properties),
        "headers": inner.headers,
        "length": inner.length,
        "hex": hex(&inner.data),
        "text": inner.text(),
    })
}
