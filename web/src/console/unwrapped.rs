//! The application's data, behind the properties and the headers that say where it was bound for.

use std::mem::offset_of;

use client::{Message, MessageDescriptor, Properties, Reason, Text};
use content::{Charset, MAX_HEADERS, Transit};
use jiff::civil::DateTime;
use libmqm_sys::{self as mq, MQDLH};
use serde::Serialize;

#[derive(Serialize)]
pub struct Header {
    title: &'static str,
    fields: Vec<(&'static str, String)>,
}

pub struct Unwrapped {
    pub headers: Vec<Header>,
    pub properties: Vec<Properties>,
    pub dead_reason: Option<Reason>,
    /// As much of the data as was fetched.
    pub data: Vec<u8>,
    /// Of all the data.
    pub length: usize,
    /// Its format and character set are those of the data.
    descriptor: MessageDescriptor,
}

impl From<Message> for Unwrapped {
    /// A header that is malformed, or was not fetched whole, is left as part of the data.
    fn from(Message { descriptor, data, data_length, .. }: Message) -> Self {
        let unfetched = data_length.saturating_sub(data.len());
        let (headers, properties) = (Vec::new(), Vec::new());
        let mut inner =
            Self { headers, properties, dead_reason: None, data, length: 0, descriptor };
        for _ in 0..MAX_HEADERS {
            inner.properties.extend(content::detach(&mut inner.descriptor, &mut inner.data));
            let Some(header) = inner.take_dead_letter().or_else(|| inner.take_transit()) else {
                break;
            };
            inner.headers.push(header);
        }
        Self { length: inner.data.len() + unfetched, ..inner }
    }
}

impl Unwrapped {
    pub fn text(&self) -> Option<String> {
        mqsdb::json::text(&self.descriptor, &self.data, self.data.len() < self.length)
    }

    fn take_transit(&mut self) -> Option<Header> {
        let (to, descriptor, data) = Transit::unwrap(&self.descriptor, &self.data)?;
        (self.descriptor, self.data) = (descriptor, data.to_vec());
        let fields =
            vec![("Queue", to.queue.to_string()), ("Queue manager", to.queue_manager.to_string())];
        Some(Header { title: "Waiting to be sent", fields })
    }

    /// Any application may write one, in its own character set and byte order.
    fn take_dead_letter(&mut self) -> Option<Header> {
        let (header, data) = self.data.split_at_checked(size_of::<MQDLH>())?;
        let charset = Charset::of(&self.descriptor);
        let number = |at: usize| {
            let bytes = *header[at..].first_chunk()?;
            Some(match charset.encoding & mq::MQENC_INTEGER_MASK {
                mq::MQENC_INTEGER_NORMAL => i32::from_be_bytes(bytes),
                _ => i32::from_le_bytes(bytes),
            })
        };
        let text = |at: usize, width: usize| {
            let converted = content::convert_text(charset, Charset::UTF8, &header[at..at + width]);
            let text = String::from_utf8(converted.ok()?.bytes).ok()?;
            Some(text.trim_end_matches([' ', '\0']).to_owned())
        };
        if self.descriptor.format != Transit::DEAD_FORMAT || text(0, 4)? != "DLH" {
            return None;
        }
        let short = |at| text(at, 8).map(|text| Text::truncating(&text));
        let reason = Reason(number(offset_of!(MQDLH, Reason))?);
        let time = put_time(short(offset_of!(MQDLH, PutDate))?, short(offset_of!(MQDLH, PutTime))?);
        let fields = vec![
            ("Reason", reason.to_string()),
            ("Queue", text(offset_of!(MQDLH, DestQName), 48)?),
            ("Queue manager", text(offset_of!(MQDLH, DestQMgrName), 48)?),
            ("Put here by", text(offset_of!(MQDLH, PutApplName), 28)?),
            ("Put here at", time.unwrap_or_default()),
        ];
        let coded_char_set_id = match number(offset_of!(MQDLH, CodedCharSetId))? {
            mq::MQCCSI_INHERIT | mq::MQCCSI_DEFAULT => charset.ccsid,
            ccsid => ccsid,
        };
        self.descriptor = MessageDescriptor {
            coded_char_set_id,
            encoding: number(offset_of!(MQDLH, Encoding))?,
            format: short(offset_of!(MQDLH, Format))?,
            ..self.descriptor
        };
        self.data = data.to_vec();
        self.dead_reason.get_or_insert(reason);
        Some(Header { title: "Dead letter", fields })
    }
}

/// As RFC 3339 has it, to the second.
pub fn put_time(date: Text<8>, time: Text<8>) -> Option<String> {
    let stated = DateTime::strptime("%Y%m%d%H%M%S", [&date.0[..], &time.0[..6]].concat());
    Some(format!("{}Z", stated.ok()?))
}
