//! The `ibm-mq-md-*` and `ibm-mq-usr` headers, in both directions.

use std::fmt::Display;

use axum::http::{HeaderMap, HeaderValue};
use client::{Message, MessageDescriptor as Md, Properties, Text};
use content::Charset;
use mqi::{QueueManagerName, QueueName};

use super::ids::{self, CORRELATION_PROPERTY, Correlation};
use super::properties;
use crate::ApiError;
use crate::error::Kind;
use crate::rest::Version;

pub const MESSAGE_ID: &str = "ibm-mq-md-messageid";
const CORRELATION_ID: &str = "ibm-mq-md-correlationid";
const EXPIRY: &str = "ibm-mq-md-expiry";
const PERSISTENCE: &str = "ibm-mq-md-persistence";
const PRIORITY: &str = "ibm-mq-md-priority";
const REPLY_TO: &str = "ibm-mq-md-replyto";
const PROPERTIES: &str = "ibm-mq-usr";

const UNLIMITED: &str = "unlimited";
const EXPIRY_MS_MAX: u64 = 99_999_999_900;
const MS_PER_TENTH: u64 = 100;
const PERSISTENCES: [(&str, i32); 2] =
    [("nonPersistent", Md::NOT_PERSISTENT), ("persistent", Md::PERSISTENT)];
/// Before version 3, every message has JMS's default.
const FIXED_PRIORITY: i32 = 4;
/// HTTP libraries fail on a longer header, by when the message would be gone.
const HEADER_BYTES_MAX: usize = 60 * 1024;

pub fn wrong_value(name: &str, expected: impl Display) -> ApiError {
    ApiError::new(Kind::BAD_HEADER, format_args!("'{name}' needs {expected}"))
}

pub fn read(headers: &HeaderMap, version: Version) -> Result<(Md, Properties), ApiError> {
    let mut descriptor = Md {
        format: Md::FORMAT_STRING,
        coded_char_set_id: Charset::UTF8.ccsid,
        expiry: single(headers, EXPIRY, read_expiry)?.unwrap_or(Md::EXPIRY_UNLIMITED),
        persistence: single(headers, PERSISTENCE, read_persistence)?.unwrap_or(Md::NOT_PERSISTENT),
        priority: FIXED_PRIORITY,
        ..Md::default()
    };
    let mut properties = Properties::new();
    if let Some(reply_to) = single(headers, REPLY_TO, read_reply_to)? {
        (descriptor.reply_to_q, descriptor.reply_to_q_mgr) = reply_to;
        descriptor.msg_type = libmqm_sys::MQMT_REQUEST;
    }
    let correlation = single(headers, CORRELATION_ID, |text| Correlation::read(text, version))?;
    if let Some(Correlation { id, own }) = correlation {
        descriptor.correl_id = id;
        if let Some(own) = own {
            properties.set(CORRELATION_PROPERTY, own).map_err(client::Error::from)?;
        }
    }
    if version >= Version::V3 {
        descriptor.priority =
            single(headers, PRIORITY, read_priority)?.unwrap_or(Md::PRIORITY_AS_Q_DEF);
        for header in headers.get_all(PROPERTIES) {
            properties::read(text(PROPERTIES, header)?, &mut properties)
                .map_err(|expected| wrong_value(PROPERTIES, expected))?;
        }
    }
    if !properties.is_empty() {
        // So that JMS takes it for a TextMessage.
        properties.set("mcd.Msd", "jms_text").map_err(client::Error::from)?;
    }
    Ok((descriptor, properties))
}

fn text<'a>(name: &str, value: &'a HeaderValue) -> Result<&'a str, ApiError> {
    str::from_utf8(value.as_bytes()).map_err(|_| wrong_value(name, "UTF-8"))
}

/// A blank header counts as none.
fn single<T>(
    headers: &HeaderMap,
    name: &'static str,
    read: impl FnOnce(&str) -> Result<T, &'static str>,
) -> Result<Option<T>, ApiError> {
    let mut values = headers.get_all(name).iter().filter(|value| !value.is_empty());
    match (values.next(), values.next()) {
        (None, _) => Ok(None),
        (Some(value), None) => {
            read(text(name, value)?).map(Some).map_err(|expected| wrong_value(name, expected))
        }
        _ => Err(wrong_value(name, "one value")),
    }
}

fn read_expiry(text: &str) -> Result<i32, &'static str> {
    match if text.eq_ignore_ascii_case(UNLIMITED) { Ok(0) } else { text.parse() } {
        Ok(0) => Ok(Md::EXPIRY_UNLIMITED),
        Ok(ms @ ..=EXPIRY_MS_MAX) => Ok(ms.div_ceil(MS_PER_TENTH).try_into().unwrap_or(i32::MAX)),
        _ => Err("unlimited, or up to 99999999900 milliseconds"),
    }
}

fn read_persistence(text: &str) -> Result<i32, &'static str> {
    let found = PERSISTENCES.iter().find(|(word, _)| word.eq_ignore_ascii_case(text));
    found.map(|(_, number)| *number).ok_or("persistent or nonPersistent")
}

fn read_priority(text: &str) -> Result<i32, &'static str> {
    match text.parse() {
        Ok(priority @ 0..=9) => Ok(priority),
        _ if text.eq_ignore_ascii_case("asDestination") => Ok(Md::PRIORITY_AS_Q_DEF),
        _ => Err("asDestination, or 0 to 9"),
    }
}

fn read_reply_to(text: &str) -> Result<(Text<48>, Text<48>), &'static str> {
    let (queue, manager) = match text.split_once('@') {
        Some((queue, manager)) => (queue, manager.parse().map(|it: QueueManagerName| it.field())),
        None => (text, Ok(Text::BLANK)),
    };
    let queue = queue.parse().map(|it: QueueName| it.field());
    queue.ok().zip(manager.ok()).ok_or("QUEUE or QUEUE@QMGR")
}

pub fn write(message: &Message, version: Version) -> Result<HeaderMap, ApiError> {
    let Md { msg_id, expiry, persistence, priority, reply_to_q, reply_to_q_mgr, .. } =
        message.descriptor;
    let expiry = u64::try_from(expiry).map(|tenths| (tenths * MS_PER_TENTH).to_string());
    let persistence = PERSISTENCES.iter().find(|(_, number)| *number == persistence);
    let reply_to = format!("{reply_to_q}@{reply_to_q_mgr}").trim_end_matches('@').to_owned();
    let is_latest = version >= Version::V3;
    let texts = [
        (MESSAGE_ID, Some(ids::write(msg_id, version))),
        (CORRELATION_ID, Correlation::of(message, version)),
        (EXPIRY, Some(expiry.unwrap_or_else(|_| UNLIMITED.to_owned()))),
        (PERSISTENCE, persistence.map(|(word, _)| (*word).to_owned())),
        (REPLY_TO, (!reply_to_q.trimmed().is_empty()).then_some(reply_to)),
        (PRIORITY, is_latest.then(|| priority.to_string())),
        (PROPERTIES, is_latest.then(|| properties::write(&message.properties))),
    ];
    let mut headers = HeaderMap::new();
    for (name, text) in texts {
        let Some(text) = text.filter(|text| !text.is_empty()) else { continue };
        if text.len() > HEADER_BYTES_MAX {
            let cause = format!("'{name}' would have more than {HEADER_BYTES_MAX} bytes");
            return Err(ApiError::new(Kind::NOT_TEXT, cause));
        }
        let value = HeaderValue::from_bytes(mqsc::printable(&text).as_bytes());
        headers.insert(name, value.map_err(ApiError::internal)?);
    }
    Ok(headers)
}
