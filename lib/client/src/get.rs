//! What a get asks for, and what it returns.

use std::time::Duration;

use protocol::ids::HandleId;
use protocol::link;

use crate::{GetOptions, Id, MessageDescriptor, Reason};

/// Which message to get, and how. By default: the next one, whole, without waiting.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Get {
    options: GetOptions,
    wait_ms: i32,
    msg_id: Id,
    correl_id: Id,
    buffer_bytes: Option<usize>,
    tag: i32,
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

    /// Returns at most this much data. A longer message fails the get with 2080 and stays on its
    /// queue, unless the options accept truncation.
    pub fn buffer_length(self, bytes: usize) -> Self {
        Self { buffer_bytes: Some(bytes), ..self }
    }

    /// Arms a signal instead of waiting (MQGMO_SET_SIGNAL). With no message there, the get fails at
    /// once with 2070, and [`Connection::receive`](crate::Connection::receive) later yields `tag`,
    /// once. The wait becomes the signal's lifetime. A handle has one signal at a time (2069).
    pub fn signal(self, tag: i32) -> Self {
        Self { options: self.options | GetOptions::SET_SIGNAL, tag, ..self }
    }

    pub(crate) fn signal_tag(&self) -> Option<i32> {
        self.options.has(GetOptions::SET_SIGNAL).then_some(self.tag)
    }

    pub(crate) fn request(&self, handle: HandleId) -> link::Get {
        let Self { options, wait_ms, msg_id, correl_id, buffer_bytes, .. } = *self;
        let buffer_bytes = buffer_bytes.and_then(|bytes| bytes.try_into().ok()).unwrap_or(u32::MAX);
        link::Get { handle, options, wait_ms, buffer_bytes, msg_id, correl_id }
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
    /// 2079 if it was truncated.
    pub warning: Option<Reason>,
}
