//! The values that the journal holds for the controller, version 1. Integers are little-endian.
//!
//! | Kind | Id | Value |
//! |---|---|---|
//! | Counter | 0 | [`Counter`] |
//! | Manager | 0 | a 48-byte name, then its attributes as `mqsc` stores them |
//! | Queue | the queue's id | the same |
//! | Outcome | the connection ID | [`OutcomeHeader`], then what its kind says |
//! | Message | the sequence | [`StoredMessage`] |
//! | Body | the sequence | the MQMD after its first eight bytes, then the data |

use mqi::{Id, MAX_PRIORITY, Reason, Text};
use mqsc::{Attributes, ObjectType};
use protocol::controller::{DESCRIPTOR_BYTES, Place, Receipt};
use protocol::ids::{Sequence, SyncId};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use crate::Now;
use crate::slab::Slot;
use crate::state::message::{Message, NEVER, Status};
use crate::state::tombstone::Outcome;

const VERSION: u64 = 1;

/// Says what is wrong with a value.
pub type Read<T> = Result<T, String>;

fn exactly<T: FromBytes>(bytes: &[u8]) -> Read<T> {
    T::read_from_bytes(bytes).map_err(|_| "it has the wrong length".to_owned())
}

fn prefix<T: FromBytes>(bytes: &[u8]) -> Read<(T, &[u8])> {
    T::read_from_prefix(bytes).map_err(|_| "it is too short".to_owned())
}

#[derive(FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
struct Counter {
    /// Of all the values here.
    version: u64,
    limit: u64,
}

pub fn counter(limit: u64) -> Vec<u8> {
    Counter { version: VERSION, limit }.as_bytes().to_vec()
}

pub fn read_counter(bytes: &[u8]) -> Read<u64> {
    match prefix(bytes)? {
        (VERSION, _) => Ok(exactly::<Counter>(bytes)?.limit),
        (version, _) => Err(format!("it has format version {version}, which needs a later PairMQ")),
    }
}

pub fn object(name: Text<48>, attributes: &Attributes) -> Vec<u8> {
    [name.as_bytes(), &attributes.to_stored()].concat()
}

pub fn read_object(object_type: ObjectType, bytes: &[u8]) -> Read<(Text<48>, Attributes)> {
    let (name, rest) = prefix(bytes)?;
    let attributes = Attributes::from_stored(rest).map_err(|error| error.to_string())?;
    if attributes.object_type() != object_type {
        return Err(format!("it is not a {}", object_type.keyword()));
    }
    Ok((name, attributes))
}

#[derive(FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct StoredMessage {
    pub queue_id: u64,
    /// 0 for never.
    expires_unix_ms: i64,
    msg_id: Id,
    correl_id: Id,
    body_bytes: u32,
    backout_count: i32,
    priority: u8,
    queued_priority: u8,
    reserved: [u8; 6],
}

impl StoredMessage {
    pub fn new(message: &Message, queue_id: u64, now: Now) -> Self {
        let left_ms = message.expires_us.saturating_sub(now.steady_us).div_ceil(1000);
        let expires_unix_ms = match message.expires_us {
            NEVER => 0,
            _ => now.unix_ms.saturating_add_unsigned(left_ms).max(1),
        };
        let Message {
            msg_id, correl_id, body_bytes, backout_count, priority, queued_priority, ..
        } = *message;
        Self {
            queue_id,
            expires_unix_ms,
            msg_id,
            correl_id,
            body_bytes,
            backout_count,
            priority,
            queued_priority,
            reserved: [0; 6],
        }
    }

    pub fn read(bytes: &[u8]) -> Read<Self> {
        let stored: Self = exactly(bytes)?;
        let is_sound =
            stored.queued_priority <= MAX_PRIORITY && stored.body_bytes >= DESCRIPTOR_BYTES;
        if is_sound { Ok(stored) } else { Err("it is not a message".to_owned()) }
    }

    /// The message, with its body on the disk.
    pub fn restore(&self, sequence: Sequence, queue: Slot, status: Status, now: Now) -> Message {
        let left_ms = u64::try_from(self.expires_unix_ms.saturating_sub(now.unix_ms)).unwrap_or(0);
        Message {
            sequence,
            queue,
            msg_id: self.msg_id,
            correl_id: self.correl_id,
            expires_us: match self.expires_unix_ms {
                0 => NEVER,
                _ => now.steady_us.saturating_add(left_ms.saturating_mul(1000)),
            },
            place: Place::default(),
            body_bytes: self.body_bytes,
            backout_count: self.backout_count,
            priority: self.priority,
            queued_priority: self.queued_priority,
            persistent: true,
            status,
        }
    }
}

#[derive(FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
struct OutcomeHeader {
    sync: SyncId,
    kind: u64,
}

/// Nothing follows.
const COMMITTED: u64 = 1;
/// A [`StoredReceipt`] follows.
const PUT: u64 = 2;
/// The sequence follows, and then a [`StoredMessage`].
const TOOK: u64 = 3;

#[derive(FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C, packed)]
struct StoredReceipt {
    put_unix_ms: i64,
    msg_id: Id,
    correl_id: Id,
    warning: Reason,
}

pub fn outcome(sync: SyncId, outcome: &Outcome) -> Vec<u8> {
    let join = |kind: u64, first: &[u8], second: &[u8]| {
        [OutcomeHeader { sync, kind }.as_bytes(), first, second].concat()
    };
    match *outcome {
        Outcome::Committed => join(COMMITTED, &[], &[]),
        Outcome::Put(Receipt { warning, msg_id, correl_id, put_unix_ms }) => {
            join(PUT, StoredReceipt { put_unix_ms, msg_id, correl_id, warning }.as_bytes(), &[])
        }
        Outcome::Took(sequence, ref message) => join(TOOK, sequence.0.as_bytes(), message),
    }
}

pub fn read_outcome(bytes: &[u8]) -> Read<(SyncId, Outcome)> {
    let (OutcomeHeader { sync, kind }, rest) = prefix(bytes)?;
    let outcome = match kind {
        COMMITTED => Outcome::Committed,
        PUT => {
            let StoredReceipt { put_unix_ms, msg_id, correl_id, warning } = exactly(rest)?;
            Outcome::Put(Receipt { warning, msg_id, correl_id, put_unix_ms })
        }
        TOOK => {
            let (sequence, message) = prefix(rest)?;
            StoredMessage::read(message)?;
            Outcome::Took(Sequence(sequence), message.to_vec())
        }
        _ => return Err(format!("outcomes have no kind {kind}")),
    };
    Ok((sync, outcome))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hex(bytes: &[u8]) -> String {
        bytes.iter().map(|byte| format!("{byte:02x}")).collect()
    }

    fn message() -> Message {
        Message {
            sequence: Sequence(9),
            queue: 4,
            msg_id: Id([0xAA; 24]),
            correl_id: Id([0xBB; 24]),
            expires_us: 7_000,
            place: Place::default(),
            body_bytes: 0x400,
            backout_count: 2,
            priority: 7,
            queued_priority: 3,
            persistent: true,
            status: Status::Available,
        }
    }

    #[test]
    fn version_1_has_these_bytes() {
        let now = Now { steady_us: 5_000, unix_ms: 0x100 };
        let ids = "aa".repeat(24) + &"bb".repeat(24);
        let stored = StoredMessage::new(&message(), 5, now);
        let golden =
            format!("05000000000000000201000000000000{ids}00040000020000000703000000000000");
        assert_eq!(hex(stored.as_bytes()), golden);
        let read = StoredMessage::read(stored.as_bytes()).unwrap();
        assert_eq!(read.restore(Sequence(9), 4, Status::Available, now), message());
        assert_eq!(hex(&counter(0x0102)), "01000000000000000201000000000000");

        let Message { msg_id, correl_id, .. } = message();
        let receipt = Receipt { warning: Reason(0x801), msg_id, correl_id, put_unix_ms: 6 };
        for (value, rest) in [
            (Outcome::Committed, "0100000000000000".to_owned()),
            (Outcome::Put(receipt), format!("02000000000000000600000000000000{ids}01080000")),
            (
                Outcome::Took(Sequence(9), stored.as_bytes().to_vec()),
                format!("03000000000000000900000000000000{golden}"),
            ),
        ] {
            let bytes = outcome(SyncId(8), &value);
            assert_eq!(hex(&bytes), format!("0800000000000000{rest}"));
            assert_eq!(read_outcome(&bytes), Ok((SyncId(8), value)));
        }
    }

    #[test]
    fn a_later_version_is_refused_by_name() {
        assert!(read_counter(&[2, 0, 0, 0, 0, 0, 0, 0, 1]).unwrap_err().contains("version 2"));
    }
}
