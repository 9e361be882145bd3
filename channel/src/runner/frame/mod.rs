//! The channel protocol, version 1. It follows the greeting and any TLS handshake.
//! Integers are little-endian, and `docs/channels.md` has the conversation.

#[cfg(test)]
mod tests;

use content::Transit;
use mqi::{MessageDescriptor, QueueManagerName, Text};
use protocol::channel::{Batch, Position};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

pub const VERSION: u32 = 1;
const MAGIC: [u8; 4] = *b"PMQC";
const TEXT_BYTES_MAX: usize = 2048;

/// A batch takes no further message once it has this much data, whatever BATCHLIM says.
pub const BATCH_BYTES_MAX: u64 = 64 << 20;

/// What is wrong with the bytes that came.
#[derive(Debug, PartialEq, Eq)]
pub struct Malformed(pub &'static str);

macro_rules! layouts {
    ($($item:item)*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, FromBytes, IntoBytes, Immutable, KnownLayout)]
        #[repr(C)]
        $item
    )*};
}

layouts! {
    pub struct Header {
        kind: u32,
        payload_bytes: u32,
    }

    /// Each end's first frame.
    pub struct Hello {
        magic: [u8; 4],
        version: u32,
        pub flags: u32,
        pub queue_manager: Text<48>,
        pub queue_manager_id: Text<48>,
        pub coded_char_set_id: i32,
        pub batch_messages: u32,
        pub message_bytes: u32,
        pub heartbeat_s: u32,
        pub sequence_wrap: u32,
    }

    /// The data follows.
    struct MessageHead {
        queue: Text<48>,
        queue_manager: Text<48>,
        descriptor: MessageDescriptor,
    }

    pub struct Commit {
        pub batch: u64,
        /// 1 if the sender has stored that it is in doubt, so the receiver must store it too.
        pub is_durable: u64,
    }
}

/// A message on its way. Its data is the end of `bytes`, which saves copying it.
#[derive(Clone, Debug)]
pub struct Parcel {
    pub to: Transit,
    pub descriptor: MessageDescriptor,
    pub bytes: Vec<u8>,
    pub data_offset: usize,
}

#[derive(Clone, Debug)]
pub enum Frame {
    Hello(Hello),
    /// Follows the receiver's hello.
    Position(Position),
    Message(Box<Parcel>),
    /// Ends a batch, and asks whether the receiver is alive.
    Offer(Batch),
    Ready,
    Commit(Commit),
    Committed(u64),
    /// The batch is not committed and never will be.
    Rejected(String),
    /// The end, and why.
    Refused(String),
    /// The receiver sends it back.
    Heartbeat,
    /// The receiver is alive, and is waiting to put a message again.
    Paused,
    Close,
}

const HELLO: u32 = 1;
const POSITION: u32 = 2;
const MESSAGE: u32 = 3;
const OFFER: u32 = 4;
const READY: u32 = 5;
const COMMIT: u32 = 6;
const COMMITTED: u32 = 7;
const REJECTED: u32 = 8;
const REFUSED: u32 = 9;
const HEARTBEAT: u32 = 10;
const PAUSED: u32 = 11;
const CLOSE: u32 = 12;

impl Hello {
    pub const IS_PING: u32 = 1;

    pub fn of(terms: &protocol::channel::Terms) -> Self {
        Self {
            magic: MAGIC,
            version: VERSION,
            flags: if terms.is_ping { Self::IS_PING } else { 0 },
            queue_manager: terms.queue_manager.field(),
            queue_manager_id: terms.queue_manager_id,
            coded_char_set_id: terms.coded_char_set_id,
            batch_messages: terms.batch_messages,
            message_bytes: terms.message_bytes,
            heartbeat_s: terms.heartbeat_s,
            sequence_wrap: terms.sequence_wrap,
        }
    }

    pub fn name(&self) -> Result<QueueManagerName, Malformed> {
        let is_plain = |byte: &u8| byte.is_ascii_graphic() || *byte == b' ';
        let id = self.queue_manager_id;
        let name = QueueManagerName::from_field(&self.queue_manager).ok();
        name.filter(|_| id != Text::BLANK && id.0.iter().all(is_plain))
            .ok_or(Malformed("it does not name a queue manager"))
    }

    fn read(payload: &[u8]) -> Result<Self, Malformed> {
        match <[u8; 8]>::read_from_prefix(payload) {
            Ok((start, _)) if start[..4] != MAGIC => Err(Malformed("it is not a PairMQ channel")),
            Ok((start, _)) if start[4..] != VERSION.to_le_bytes() => {
                Err(Malformed("it speaks another version of the channel protocol than 1"))
            }
            _ => match exactly::<Self>(payload)? {
                Self { batch_messages: 0, .. } | Self { sequence_wrap: 0, .. } => {
                    Err(Malformed("its BATCHSZ or SEQWRAP is 0"))
                }
                hello => Ok(hello),
            },
        }
    }
}

impl Parcel {
    pub fn data(&self) -> &[u8] {
        &self.bytes[self.data_offset..]
    }
}

impl Header {
    pub const BYTES: usize = size_of::<Self>();

    /// Checks the length before anything is set aside for it. `message_bytes` is MAXMSGL.
    pub fn read(bytes: &[u8], message_bytes: u32) -> Result<(Self, usize), Malformed> {
        let header: Self = exactly(bytes)?;
        let bytes_max = match header.kind {
            MESSAGE => size_of::<MessageHead>() + message_bytes as usize,
            HELLO..=CLOSE => TEXT_BYTES_MAX,
            _ => return Err(Malformed("a frame is of no known kind")),
        };
        let payload_bytes = header.payload_bytes as usize;
        (payload_bytes <= bytes_max)
            .then_some((header, payload_bytes))
            .ok_or(Malformed("a frame is too long"))
    }
}

fn exactly<T: FromBytes>(payload: &[u8]) -> Result<T, Malformed> {
    T::read_from_bytes(payload).map_err(|_| Malformed("a frame has the wrong length"))
}

impl Frame {
    pub fn decode(header: Header, payload: Vec<u8>) -> Result<Self, Malformed> {
        // It goes into the log.
        let text = || String::from_utf8_lossy(&payload).replace(char::is_control, "?");
        let empty = |frame: Self| exactly::<()>(&payload).map(|()| frame);
        match header.kind {
            HELLO => Hello::read(&payload).map(Self::Hello),
            POSITION => exactly(&payload).map(Self::Position),
            MESSAGE => {
                let data_offset = size_of::<MessageHead>();
                let MessageHead { queue, queue_manager, descriptor } =
                    exactly(payload.get(..data_offset).unwrap_or_default())?;
                let to = Transit { queue, queue_manager };
                Ok(Self::Message(Box::new(Parcel { to, descriptor, bytes: payload, data_offset })))
            }
            OFFER => exactly(&payload).map(Self::Offer),
            READY => empty(Self::Ready),
            COMMIT => exactly(&payload).map(Self::Commit),
            COMMITTED => exactly(&payload).map(Self::Committed),
            REJECTED => Ok(Self::Rejected(text())),
            REFUSED => Ok(Self::Refused(text())),
            HEARTBEAT => empty(Self::Heartbeat),
            PAUSED => empty(Self::Paused),
            CLOSE => empty(Self::Close),
            _ => Err(Malformed("a frame is of no known kind")),
        }
    }

    pub fn encode(&self, output: &mut Vec<u8>) {
        let mut write = |kind: u32, fixed: &[u8], data: &[u8]| {
            let payload_bytes = u32::try_from(fixed.len() + data.len()).expect("MAXMSGL fits");
            output.extend_from_slice(Header { kind, payload_bytes }.as_bytes());
            output.extend_from_slice(fixed);
            output.extend_from_slice(data);
        };
        let cut = |text: &str| text[..text.floor_char_boundary(TEXT_BYTES_MAX)].to_owned();
        match self {
            Self::Hello(hello) => write(HELLO, hello.as_bytes(), &[]),
            Self::Position(position) => write(POSITION, position.as_bytes(), &[]),
            Self::Message(parcel) => {
                let Transit { queue, queue_manager } = parcel.to;
                let head = MessageHead { queue, queue_manager, descriptor: parcel.descriptor };
                write(MESSAGE, head.as_bytes(), parcel.data());
            }
            Self::Offer(batch) => write(OFFER, batch.as_bytes(), &[]),
            Self::Ready => write(READY, &[], &[]),
            Self::Commit(commit) => write(COMMIT, commit.as_bytes(), &[]),
            Self::Committed(batch) => write(COMMITTED, batch.as_bytes(), &[]),
            Self::Rejected(text) => write(REJECTED, cut(text).as_bytes(), &[]),
            Self::Refused(text) => write(REFUSED, cut(text).as_bytes(), &[]),
            Self::Heartbeat => write(HEARTBEAT, &[], &[]),
            Self::Paused => write(PAUSED, &[], &[]),
            Self::Close => write(CLOSE, &[], &[]),
        }
    }
}
