//! The values that the journal holds for the controller, version 1. Integers are little-endian.
//!
//! | Kind | Id | Value |
//! |---|---|---|
//! | Counter | 0 | [`Counter`] |
//! | Manager | 0 | a 48-byte name, then its attributes as `mqsc` stores them |
//! | Queue | the queue's id | the same |
//! | Object | the object's id | the name's length as a u16, the name in UTF-8, then its attributes |
//! | Ledger | its id | a channel's saved status, as [`ledger`](mod@ledger) lays it out |
//! | Outcome | the connection ID | [`OutcomeHeader`], then what its kind says |
//! | Message | the sequence | [`StoredMessage`], then the parts of [`Extras`] that its flags name |
//! | Body | the sequence | the MQMD after its first eight bytes, then the data |

mod ledger;

use std::sync::Arc;

use mqi::{Id, MAX_PRIORITY, Reason, Text};
use mqsc::Attributes;
use protocol::controller::{DESCRIPTOR_BYTES, Place, Receipt};
use protocol::ids::{Sequence, SyncId};
use protocol::message::{Copied, Extras};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

pub use self::ledger::{ledger, read_ledger};
use crate::Now;
use crate::slab::Slot;
use crate::state::message::{Message, Status};
use crate::state::object::Object;
use crate::state::tombstone::Outcome;

const VERSION: u64 = 1;

/// Says what is wrong with a value.
pub type Read<T> = Result<T, String>;

fn exactly<T: FromBytes>(bytes: &[u8]) -> Read<T> {
    T::read_from_bytes(bytes).map_err(|_| "it has the wrong length".to_owned())
}

pub fn prefix<T: FromBytes>(bytes: &[u8]) -> Read<(T, &[u8])> {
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

pub fn read_object(bytes: &[u8]) -> Read<(Text<48>, Attributes)> {
    let (name, rest) = prefix(bytes)?;
    let attributes = Attributes::from_stored(rest).map_err(|error| error.to_string())?;

    Ok((name, attributes))
}

pub fn named_object(Object { name, attributes }: &Object) -> Vec<u8> {
    let length = u16::try_from(name.len()).expect("a name is under 64 KiB");
    [&length.to_le_bytes(), name.as_bytes(), &attributes.to_stored()].concat()
}

pub fn read_named_object(bytes: &[u8]) -> Read<Object> {
    let (length, rest) = prefix(bytes)?;
    let (name, rest) =
        rest.split_at_checked(u16::from_le_bytes(length).into()).ok_or("it is too short")?;
    let name = String::from_utf8(name.to_vec()).map_err(|error| error.to_string())?;
    let attributes = Attributes::from_stored(rest).map_err(|error| error.to_string())?;
    Ok(Object { name, attributes })
}

#[derive(FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct StoredMessage {
    queue_id: u64,
    /// 0 for never.
    expires_unix_ms: i64,
    msg_id: Id,
    correl_id: Id,
    body_bytes: u32,
    backout_count: i32,
    priority: u8,
    queued_priority: u8,
    flags: u16,
    property_bytes: u32,
}

const HAS_COMPATIBLE_PROPERTIES: u16 = 1;
/// Each of these says that its part of [`Extras`] follows, in this order.
const HAS_GROUP: u16 = 2;
const HAS_WANTED_REPORTS: u16 = 4;
const HAS_REPORT: u16 = 8;
const HAS_ENVELOPE: u16 = 16;
const HAS_COPY: u16 = 32;
const HAS_EXTRAS: u16 = HAS_GROUP | HAS_WANTED_REPORTS | HAS_REPORT | HAS_ENVELOPE | HAS_COPY;

/// In place of a queue's id.
pub const ORIGINAL: u64 = 0;

pub fn message(message: &Message, queue_id: u64, now: Now) -> Vec<u8> {
    let Extras { group, wanted_reports, report, envelope, copy, .. } =
        message.extras.as_deref().cloned().unwrap_or_default();
    let parts = [
        (HAS_COMPATIBLE_PROPERTIES, message.has_compatible_properties.then_some(&[][..])),
        (HAS_GROUP, group.as_ref().map(IntoBytes::as_bytes)),
        (HAS_WANTED_REPORTS, wanted_reports.as_ref().map(IntoBytes::as_bytes)),
        (HAS_REPORT, report.as_ref().map(IntoBytes::as_bytes)),
        (HAS_ENVELOPE, envelope.as_ref().map(IntoBytes::as_bytes)),
        (HAS_COPY, copy.as_ref().map(IntoBytes::as_bytes)),
    ];
    let fixed = StoredMessage {
        queue_id,
        expires_unix_ms: now.unix_ms_at(message.expires_us),
        msg_id: message.msg_id,
        correl_id: message.correl_id,
        body_bytes: message.body_bytes,
        backout_count: message.backout_count,
        priority: message.priority,
        queued_priority: message.queued_priority,
        flags: parts.iter().filter_map(|(flag, part)| part.map(|_| flag)).sum(),
        property_bytes: message.property_bytes,
    };
    let mut bytes = fixed.as_bytes().to_vec();
    bytes.extend(parts.into_iter().filter_map(|(_, part)| part).flatten());
    bytes
}

pub struct Restored(StoredMessage, Option<Arc<Extras>>);

pub fn read_message(bytes: &[u8]) -> Read<Restored> {
    fn part<T: FromBytes>(is_there: bool, rest: &mut &[u8]) -> Read<Option<T>> {
        if !is_there {
            return Ok(None);
        }
        let (part, after) = prefix(rest)?;
        *rest = after;
        Ok(Some(part))
    }
    let (fixed, mut rest) = prefix::<StoredMessage>(bytes)?;
    let mut extras = || {
        Ok::<_, String>(Arc::new(Extras {
            trigger: None,
            group: part(fixed.flags & HAS_GROUP != 0, &mut rest)?,
            wanted_reports: part(fixed.flags & HAS_WANTED_REPORTS != 0, &mut rest)?,
            report: part(fixed.flags & HAS_REPORT != 0, &mut rest)?,
            envelope: part(fixed.flags & HAS_ENVELOPE != 0, &mut rest)?,
            copy: part(fixed.flags & HAS_COPY != 0, &mut rest)?,
        }))
    };
    let extras = (fixed.flags & HAS_EXTRAS != 0).then(&mut extras).transpose()?;
    let is_sound = rest.is_empty()
        && fixed.queued_priority <= MAX_PRIORITY
        && fixed.body_bytes >= DESCRIPTOR_BYTES.saturating_add(fixed.property_bytes);
    if is_sound { Ok(Restored(fixed, extras)) } else { Err("it is not a message".to_owned()) }
}

impl Restored {
    pub fn queue_id(&self) -> u64 {
        self.0.queue_id
    }

    pub fn is_original(&self) -> bool {
        self.0.queue_id == ORIGINAL
    }

    pub fn copy(&self) -> Option<Copied> {
        self.1.as_ref()?.copy
    }

    /// The message, with its body on the disk.
    pub fn message(&self, sequence: Sequence, queue: Slot, now: Now) -> Message {
        let Self(fixed, extras) = self;
        Message {
            sequence,
            queue,
            msg_id: fixed.msg_id,
            correl_id: fixed.correl_id,
            expires_us: now.steady_us_at(fixed.expires_unix_ms),
            place: Place::default(),
            body_bytes: fixed.body_bytes,
            property_bytes: fixed.property_bytes,
            has_compatible_properties: fixed.flags & HAS_COMPATIBLE_PROPERTIES != 0,
            backout_count: fixed.backout_count,
            priority: fixed.priority,
            queued_priority: fixed.queued_priority,
            persistent: true,
            status: Status::Available,
            extras: extras.clone(),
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
        Outcome::Put(Receipt { warning, msg_id, correl_id, put_unix_ms, .. }) => {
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
            Outcome::Put(Receipt {
                warning,
                msg_id,
                correl_id,
                put_unix_ms,
                resolved: None,
                resolved_manager: None,
            })
        }
        TOOK => {
            let (sequence, message) = prefix(rest)?;
            read_message(message)?;
            Outcome::Took(Sequence(sequence), message.to_vec())
        }
        _ => return Err(format!("outcomes have no kind {kind}")),
    };
    Ok((sync, outcome))
}

#[cfg(test)]
mod tests {
    use protocol::message::{Envelope, Group, Report, WantedReports};

    use super::*;

    fn hex(bytes: &[u8]) -> String {
        bytes.iter().map(|byte| format!("{byte:02x}")).collect()
    }

    fn plain() -> Message {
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
            property_bytes: 0,
            has_compatible_properties: false,
            extras: None,
        }
    }

    #[test]
    fn version_1_has_these_bytes() {
        let now = Now { steady_us: 5_000, unix_ms: 0x100 };
        let ids = "aa".repeat(24) + &"bb".repeat(24);
        let stored = message(&plain(), 5, now);
        let golden =
            format!("05000000000000000201000000000000{ids}00040000020000000703000000000000");
        assert_eq!(hex(stored.as_bytes()), golden);
        assert_eq!(read_message(&stored).unwrap().message(Sequence(9), 4, now), plain());
        assert_eq!(hex(&counter(0x0102)), "01000000000000000201000000000000");

        let Message { msg_id, correl_id, .. } = plain();
        let receipt = Receipt {
            warning: Reason(0x801),
            msg_id,
            correl_id,
            put_unix_ms: 6,
            resolved: None,
            resolved_manager: None,
        };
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
    fn extras_follow_in_the_order_of_their_flags() {
        let extras = Extras {
            trigger: None,
            copy: Some(Copied { original: Sequence(14), stamp: 15, flags: 2 }),
            group: Some(Group {
                id: Id([0xCC; 24]),
                number: 1,
                offset: 2,
                flags: 3,
                data_bytes: 4,
            }),
            wanted_reports: Some(WantedReports {
                options: 5,
                header_bytes: 6,
                reply_to: Text::truncating("Q"),
                reply_to_manager: Text::truncating("M"),
            }),
            report: Some(Report { feedback: 7, original_bytes: 8, unix_ms: 9 }),
            envelope: Some(Envelope {
                queue: Text::truncating("R"),
                queue_manager: Text::truncating("N"),
                correl_id: Id([0xDD; 24]),
                unix_ms: 10,
                dead_reason: Reason(11),
                binding: 12,
                header_bytes: 13,
                reserved: 0,
            }),
        };
        let rich = Message {
            property_bytes: 0x30,
            has_compatible_properties: true,
            extras: Some(Arc::new(extras)),
            ..plain()
        };
        let stored = message(&rich, 5, Now::default());
        let golden = [
            "3f0030000000",
            &"cc".repeat(24),
            "01000000020000000300000004000000",
            "050000000600000051",
            &"20".repeat(47),
            "4d",
            &"20".repeat(47),
            "07000000080000000900000000000000",
            &["52", "4e", ""].join(&"20".repeat(47)),
            &"dd".repeat(24),
            "0a000000000000000b0000000c0000000d00000000000000",
            "0e000000000000000f000000000000000200000000000000",
        ];
        assert_eq!(hex(&stored[74..]), golden.concat());
        assert_eq!(read_message(&stored).unwrap().message(Sequence(9), 4, Now::default()), rich);
    }

    #[test]
    fn an_object_follows_its_name() {
        let attributes = Attributes::new(mqsc::ObjectType::Listener);
        let object = Object { name: "L1".to_owned(), attributes };
        assert_eq!(hex(&named_object(&object)), "02004c310112");
        assert_eq!(read_named_object(&named_object(&object)), Ok(object));
    }

    #[test]
    fn a_later_version_is_refused_by_name() {
        assert!(read_counter(&[2, 0, 0, 0, 0, 0, 0, 0, 1]).unwrap_err().contains("version 2"));
    }
}
