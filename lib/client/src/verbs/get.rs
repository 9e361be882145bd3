//! What a get asks for, and what it returns.

use std::time::Duration;

use content::Charset;
use protocol::ids::HandleId;
use protocol::link;

use crate::signals::Owner;
use crate::{GetOptions, Id, MessageDescriptor, Properties, Reason, Text};

/// Which message to get, and how (MQGMO). By default: the next one, whole, without waiting.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Get {
    pub(crate) options: GetOptions,
    pub(crate) wait_ms: i32,
    pub(super) msg_id: Id,
    pub(super) correl_id: Id,
    pub(super) group_id: Id,
    pub(super) number: Option<i32>,
    pub(super) offset: Option<i32>,
    pub(super) token: Option<[u8; 16]>,
    pub(crate) buffer_bytes: Option<usize>,
    pub(super) charset: Option<Charset>,
    pub(super) has_handle: bool,
    pub(super) keeps_cursor: bool,
    pub(super) signal: Option<Owner>,
}

impl Get {
    /// A get with these options.
    pub fn new(options: GetOptions) -> Self {
        Self { options, ..Self::default() }
    }

    /// Waits this long for a message. More than 24 days is the same as no limit.
    pub fn wait(self, interval: Duration) -> Self {
        Self { wait_ms: interval.as_micros().div_ceil(1000).try_into().unwrap_or(-1), ..self }
    }

    /// Waits for a message without limit.
    pub fn wait_forever(self) -> Self {
        self.wait(Duration::MAX)
    }

    /// Takes only a message with this MsgId.
    pub fn msg_id(self, msg_id: Id) -> Self {
        Self { msg_id, ..self }
    }

    /// Takes only a message with this CorrelId.
    pub fn correl_id(self, correl_id: Id) -> Self {
        Self { correl_id, ..self }
    }

    /// Takes only a message with this GroupId.
    pub fn group_id(self, group_id: Id) -> Self {
        Self { group_id, ..self }
    }

    /// Takes only a message with this MsgSeqNumber.
    pub fn msg_seq_number(self, number: i32) -> Self {
        Self { number: Some(number), ..self }
    }

    /// Takes only a message with this Offset.
    pub fn offset(self, offset: i32) -> Self {
        Self { offset: Some(offset), ..self }
    }

    /// Takes only the message with this [`Message::token`]. All zeros takes any.
    pub fn token(self, token: [u8; 16]) -> Self {
        Self { token: (token != [0; 16]).then_some(token), ..self }
    }

    /// Returns at most this much data. A longer message fails the get with 2080 and stays on its
    /// queue, unless the options accept truncation.
    pub fn buffer_length(self, bytes: usize) -> Self {
        Self { buffer_bytes: Some(bytes), ..self }
    }

    /// Converts the data to this CCSID (0 for the queue manager's) and encoding (MQGMO_CONVERT).
    pub fn convert(self, ccsid: i32, encoding: i32) -> Self {
        Self {
            options: self.options | GetOptions::CONVERT,
            charset: Some(Charset { ccsid, encoding }),
            ..self
        }
    }

    /// Takes the properties in [`Message::properties`], unless the options or the queue's
    /// PROPCTL(FORCE) put them in an MQRFH2.
    pub fn with_handle(self) -> Self {
        Self { has_handle: true, ..self }
    }

    /// Arms a signal instead of waiting (MQGMO_SET_SIGNAL). With no message there, the get fails at
    /// once with 2070, and [`Connection::receive`](crate::Connection::receive) later yields `tag`,
    /// once. The wait becomes the signal's lifetime. A handle has one signal at a time (2069).
    pub fn signal(self, tag: i32) -> Self {
        let signal = Some(Owner::Application { tag });
        Self { options: self.options | GetOptions::SET_SIGNAL, signal, ..self }
    }

    pub(crate) fn without(self, options: GetOptions) -> Self {
        Self { options: self.options.without(options), ..self }
    }

    pub(super) fn request(&self, handle: HandleId) -> link::Get {
        let flags = [
            (self.token.is_some(), link::Get::BY_TOKEN),
            (self.has_handle, link::Get::HAS_HANDLE),
            (self.keeps_cursor, link::Get::KEEPS_CURSOR),
        ];
        link::Get {
            token: zerocopy::transmute!(self.token.unwrap_or_default()),
            handle,
            options: self.options,
            flags: flags.into_iter().filter_map(|(is_set, flag)| is_set.then_some(flag)).sum(),
            wait_ms: self.wait_ms,
            buffer_bytes: self
                .buffer_bytes
                .and_then(|bytes| bytes.try_into().ok())
                .unwrap_or(u32::MAX),
            number: self.number.unwrap_or(-1),
            offset: self.offset.unwrap_or(-1),
            followers: 0,
            msg_id: self.msg_id,
            correl_id: self.correl_id,
            group_id: self.group_id,
        }
    }
}

/// A message that was got or browsed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Message {
    /// Its MQMD.
    pub descriptor: MessageDescriptor,
    /// Its data, or as much as was asked for.
    pub data: Vec<u8>,
    /// The length of all its data.
    pub data_length: usize,
    /// 2079 if it was truncated, or why it was not converted.
    pub warning: Option<Reason>,
    /// Empty unless they were asked for apart from the data.
    pub properties: Properties,
    /// Names it in a later get, until the queue manager restarts.
    pub token: [u8; 16],
    /// The local queue that it was on.
    pub resolved_name: Text<48>,
}
