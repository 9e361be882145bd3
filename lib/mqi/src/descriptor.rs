//! The message descriptor (MQMD) and the types of its fields.

use std::fmt;
use std::io::Write;

use libmqm_sys as mq;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, transmute};

use crate::{PutOptions, Reason};

/// A blank-padded character field.
#[derive(
    Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, FromBytes, IntoBytes, Immutable, KnownLayout,
)]
#[repr(transparent)]
pub struct Text<const BYTES: usize>(pub [u8; BYTES]);

impl<const BYTES: usize> Text<BYTES> {
    pub const BLANK: Self = Self([b' '; BYTES]);

    /// As many whole characters of `text` as fit.
    pub fn truncating(text: &str) -> Self {
        let mut field = Self::BLANK;
        let length = text.floor_char_boundary(BYTES);
        field.0[..length].copy_from_slice(&text.as_bytes()[..length]);
        field
    }

    /// The field up to its first NUL, without trailing blanks.
    pub fn trimmed(&self) -> &[u8] {
        self.0.split(|&byte| byte == 0).next().unwrap_or_default().trim_ascii_end()
    }

    /// The field with blanks in place of its first NUL and all that follows.
    pub fn padded(mut self) -> Self {
        let length = self.trimmed().len();
        self.0[length..].fill(b' ');
        self
    }
}

impl<const BYTES: usize> fmt::Display for Text<BYTES> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&String::from_utf8_lossy(self.trimmed()))
    }
}

impl<const BYTES: usize> fmt::Debug for Text<BYTES> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "\"{}\"", self.trimmed().escape_ascii())
    }
}

/// A MsgId, CorrelId or GroupId.
#[derive(
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    FromBytes,
    IntoBytes,
    Immutable,
    KnownLayout,
)]
#[repr(transparent)]
pub struct Id(pub [u8; 24]);

impl Id {
    /// All zeros: "make one for me" in a put's MsgId, and "any" in a get.
    pub const NONE: Self = Self([0; 24]);

    pub fn is_none(&self) -> bool {
        *self == Self::NONE
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(formatter, "{byte:02X}"))
    }
}

impl<const BYTES: usize> Serialize for Text<BYTES> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0[..].serialize(serializer)
    }
}

impl<'de, const BYTES: usize> Deserialize<'de> for Text<BYTES> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::read_from_bytes(&Vec::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}

// As three words, because serde walks an array byte by byte.
impl Serialize for Id {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let words: [u64; 3] = transmute!(*self);
        words.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Id {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <[u64; 3]>::deserialize(deserializer).map(|words| transmute!(words))
    }
}

/// Every field of a version 2 MQMD, in the MQMD's order and with its meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct MessageDescriptor {
    pub report: i32,
    pub msg_type: i32,
    /// Tenths of a second, or [`Self::EXPIRY_UNLIMITED`].
    pub expiry: i32,
    pub feedback: i32,
    pub encoding: i32,
    pub coded_char_set_id: i32,
    pub format: Text<8>,
    pub priority: i32,
    pub persistence: i32,
    pub msg_id: Id,
    pub correl_id: Id,
    pub backout_count: i32,
    pub reply_to_q: Text<48>,
    pub reply_to_q_mgr: Text<48>,
    pub user_identifier: Text<12>,
    pub accounting_token: [u8; 32],
    pub appl_identity_data: Text<32>,
    pub put_appl_type: i32,
    pub put_appl_name: Text<28>,
    pub put_date: Text<8>,
    pub put_time: Text<8>,
    pub appl_origin_data: Text<4>,
    pub group_id: Id,
    pub msg_seq_number: i32,
    pub offset: i32,
    pub msg_flags: i32,
    pub original_length: i32,
}

impl Default for MessageDescriptor {
    fn default() -> Self {
        Self {
            report: mq::MQRO_NONE,
            msg_type: mq::MQMT_DATAGRAM,
            expiry: Self::EXPIRY_UNLIMITED,
            feedback: mq::MQFB_NONE,
            encoding: mq::MQENC_NATIVE,
            coded_char_set_id: mq::MQCCSI_Q_MGR,
            format: Text::BLANK,
            priority: Self::PRIORITY_AS_Q_DEF,
            persistence: Self::PERSISTENCE_AS_Q_DEF,
            msg_id: Id::NONE,
            correl_id: Id::NONE,
            backout_count: 0,
            reply_to_q: Text::BLANK,
            reply_to_q_mgr: Text::BLANK,
            user_identifier: Text::BLANK,
            accounting_token: [0; 32],
            appl_identity_data: Text::BLANK,
            put_appl_type: mq::MQAT_NO_CONTEXT,
            put_appl_name: Text::BLANK,
            put_date: Text::BLANK,
            put_time: Text::BLANK,
            appl_origin_data: Text::BLANK,
            group_id: Id::NONE,
            msg_seq_number: 1,
            offset: 0,
            msg_flags: mq::MQMF_NONE,
            original_length: mq::MQOL_UNDEFINED,
        }
    }
}

impl MessageDescriptor {
    pub const EXPIRY_UNLIMITED: i32 = mq::MQEI_UNLIMITED;
    pub const PRIORITY_AS_Q_DEF: i32 = mq::MQPRI_PRIORITY_AS_Q_DEF;
    pub const NOT_PERSISTENT: i32 = mq::MQPER_NOT_PERSISTENT;
    pub const PERSISTENT: i32 = mq::MQPER_PERSISTENT;
    pub const PERSISTENCE_AS_Q_DEF: i32 = mq::MQPER_PERSISTENCE_AS_Q_DEF;
    pub const SEGMENTATION_ALLOWED: i32 = mq::MQMF_SEGMENTATION_ALLOWED;
    pub const SEGMENT: i32 = mq::MQMF_SEGMENT;
    pub const LAST_SEGMENT: i32 = mq::MQMF_LAST_SEGMENT;
    pub const MSG_IN_GROUP: i32 = mq::MQMF_MSG_IN_GROUP;
    pub const LAST_MSG_IN_GROUP: i32 = mq::MQMF_LAST_MSG_IN_GROUP;
    /// `MQFMT_STRING`
    pub const FORMAT_STRING: Text<8> = Text(*b"MQSTR   ");

    /// Whether the flags make it part of a group of logical messages.
    pub fn is_in_group(&self) -> bool {
        self.msg_flags & (Self::MSG_IN_GROUP | Self::LAST_MSG_IN_GROUP) != 0
    }

    /// Whether the flags make it a segment of a logical message.
    pub fn is_segment(&self) -> bool {
        self.msg_flags & (Self::SEGMENT | Self::LAST_SEGMENT) != 0
    }

    /// Whether it asks for a report that this queue manager makes.
    #[doc(hidden)]
    pub fn wants_report(&self) -> bool {
        self.report & (mq::MQRO_COA | mq::MQRO_COD | mq::MQRO_EXPIRATION) != 0
    }

    /// Fails with the reason that a put of this descriptor gets.
    #[doc(hidden)]
    pub fn check(&self) -> Result<(), Reason> {
        let wants_answer = self.msg_type == mq::MQMT_REQUEST
            || self.wants_report()
            || self.report & mq::MQRO_EXCEPTION != 0;
        let known_flags = Self::SEGMENTATION_ALLOWED
            | Self::SEGMENT
            | Self::LAST_SEGMENT
            | Self::MSG_IN_GROUP
            | Self::LAST_MSG_IN_GROUP;
        let within = |value: i32, first: i32, last: i32| (first..=last).contains(&value);
        let checks = [
            (
                within(self.msg_type, mq::MQMT_SYSTEM_FIRST, mq::MQMT_APPL_LAST),
                Reason::MSG_TYPE_ERROR,
            ),
            (self.expiry > 0 || self.expiry == Self::EXPIRY_UNLIMITED, Reason::EXPIRY_ERROR),
            (within(self.feedback, mq::MQFB_NONE, mq::MQFB_APPL_LAST), Reason::FEEDBACK_ERROR),
            (self.priority >= Self::PRIORITY_AS_Q_DEF, Reason::PRIORITY_ERROR),
            (within(self.persistence, 0, Self::PERSISTENCE_AS_Q_DEF), Reason::PERSISTENCE_ERROR),
            (!wants_answer || !self.reply_to_q.trimmed().is_empty(), Reason::MISSING_REPLY_TO_Q),
            (
                self.msg_flags & mq::MQMF_REJECT_UNSUP_MASK & !known_flags == 0,
                Reason::MSG_FLAGS_ERROR,
            ),
            (
                !self.is_in_group() || within(self.msg_seq_number, 1, 999_999_999),
                Reason::MSG_SEQ_NUMBER_ERROR,
            ),
            (!self.is_segment() || within(self.offset, 0, 999_999_999), Reason::OFFSET_ERROR),
        ];
        checks.into_iter().try_for_each(|(holds, reason)| if holds { Ok(()) } else { Err(reason) })
    }
}

/// What the queue manager knows of a connection, and writes into the messages that it puts.
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct Context {
    pub queue_manager: Text<48>,
    pub user: Text<12>,
    pub application: Text<28>,
    pub coded_char_set_id: i32,
}

impl Context {
    /// Sets the context fields that `options` leave to the queue manager.
    pub fn stamp(&self, descriptor: &mut MessageDescriptor, options: PutOptions, unix_ms: i64) {
        if options.has(PutOptions::ALL_CONTEXT) {
            return;
        }
        let anonymous = options.has(PutOptions::NO_CONTEXT);
        if !options.has(PutOptions::IDENTITY_CONTEXT) {
            descriptor.user_identifier = if anonymous { Text::BLANK } else { self.user };
            descriptor.accounting_token = [0; 32];
            descriptor.appl_identity_data = Text::BLANK;
        }
        descriptor.appl_origin_data = Text::BLANK;
        (descriptor.put_appl_type, descriptor.put_appl_name) = match anonymous {
            true => (mq::MQAT_NO_CONTEXT, Text::BLANK),
            false => (mq::MQAT_UNIX, self.application),
        };
        (descriptor.put_date, descriptor.put_time) =
            if anonymous { (Text::BLANK, Text::BLANK) } else { date_and_time(unix_ms) };
    }

    /// Resolves what a getter must not see as "this queue manager's", and pads the names.
    pub fn resolve(&self, descriptor: &mut MessageDescriptor) {
        if descriptor.coded_char_set_id == mq::MQCCSI_Q_MGR {
            descriptor.coded_char_set_id = self.coded_char_set_id;
        }
        descriptor.format = descriptor.format.padded();
        descriptor.reply_to_q = descriptor.reply_to_q.padded();
        descriptor.reply_to_q_mgr = match descriptor.reply_to_q_mgr.trimmed() {
            [] => self.queue_manager,
            _ => descriptor.reply_to_q_mgr.padded(),
        };
    }
}

/// YYYYMMDD and HHMMSSTH, in UTC.
fn date_and_time(unix_ms: i64) -> (Text<8>, Text<8>) {
    let moment = jiff::Timestamp::from_millisecond(unix_ms).unwrap_or_default();
    let at = jiff::tz::Offset::UTC.to_datetime(moment);
    let digits = |high: i16, middle: i8, low: i8| {
        let number = i32::from(high) * 10_000 + i32::from(middle) * 100 + i32::from(low);
        let mut field = Text::BLANK;
        // Only a year before 0 does not fit, and then the digits that do will serve.
        let _ = write!(&mut field.0[..], "{number:08}");
        field
    };
    let hour_and_minute = i16::from(at.hour()) * 100 + i16::from(at.minute());
    let hundredths = i8::try_from(at.millisecond() / 10).unwrap_or_default();
    (digits(at.year(), at.month(), at.day()), digits(hour_and_minute, at.second(), hundredths))
}

#[cfg(test)]
mod tests {
    use std::mem::offset_of;

    use super::*;

    #[test]
    fn the_descriptor_is_an_mqmd_without_its_first_eight_bytes() {
        assert_eq!(size_of::<MessageDescriptor>() + 8, size_of::<mq::MQMD>());
        assert_eq!(offset_of!(MessageDescriptor, msg_id) + 8, offset_of!(mq::MQMD, MsgId));
        assert_eq!(offset_of!(MessageDescriptor, put_date) + 8, offset_of!(mq::MQMD, PutDate));
        assert_eq!(offset_of!(MessageDescriptor, group_id) + 8, offset_of!(mq::MQMD, GroupId));
    }

    #[test]
    fn put_time_is_utc_in_hundredths() {
        assert_eq!(date_and_time(1_709_168_523_459), (Text(*b"20240229"), Text(*b"01020345")));
    }

    #[test]
    fn each_bad_field_has_its_reason() {
        let good = MessageDescriptor::default();
        let cases = [
            (MessageDescriptor { expiry: 0, ..good }, 2013),
            (MessageDescriptor { feedback: -1, ..good }, 2014),
            (MessageDescriptor { msg_type: mq::MQMT_REQUEST, ..good }, 2027),
            (MessageDescriptor { report: mq::MQRO_COD, ..good }, 2027),
            (MessageDescriptor { msg_type: 0, ..good }, 2029),
            (MessageDescriptor { persistence: 3, ..good }, 2047),
            (MessageDescriptor { priority: -2, ..good }, 2050),
        ];
        assert_eq!(good.check(), Ok(()));
        for (descriptor, reason) in cases {
            assert_eq!(descriptor.check(), Err(Reason(reason)));
        }
    }
}
