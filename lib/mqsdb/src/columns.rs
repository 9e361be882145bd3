//! The table's columns, and the descriptor fields that they hold.

use std::mem::offset_of;
use std::ops::Range;

use client::{MAX_MESSAGE_BYTES, MessageDescriptor as Md, Reason};
use rusqlite::types::ValueRef;
use zerocopy::IntoBytes;

use crate::Row;

pub const TABLE: &str = "IBM_MQ_MESSAGES";

/// A column's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field<'a> {
    Integer(i32),
    Text(&'a [u8]),
    Bytes(&'a [u8]),
}

/// With a field's offset in the descriptor, and its width.
#[derive(Clone, Copy)]
pub enum Column {
    Version,
    Integer(usize),
    Text(usize, usize),
    Bytes(usize, usize),
    Data,
}

macro_rules! field {
    ($kind:ident, $field:ident $(, $width:literal)?) => {
        Column::$kind(offset_of!(Md, $field) $(, $width)?)
    };
}

pub const COLUMNS: [(&str, Column); 29] = [
    ("Version", Column::Version),
    ("Report", field!(Integer, report)),
    ("MsgType", field!(Integer, msg_type)),
    ("Expiry", field!(Integer, expiry)),
    ("Feedback", field!(Integer, feedback)),
    ("Encoding", field!(Integer, encoding)),
    ("CodedCharSetId", field!(Integer, coded_char_set_id)),
    ("Priority", field!(Integer, priority)),
    ("Persistence", field!(Integer, persistence)),
    ("BackoutCount", field!(Integer, backout_count)),
    ("PutApplType", field!(Integer, put_appl_type)),
    ("MsgSeqNumber", field!(Integer, msg_seq_number)),
    ("Offset", field!(Integer, offset)),
    ("MsgFlags", field!(Integer, msg_flags)),
    ("OriginalLength", field!(Integer, original_length)),
    ("Format", field!(Text, format, 8)),
    ("ReplyToQ", field!(Text, reply_to_q, 48)),
    ("ReplyToQMgr", field!(Text, reply_to_q_mgr, 48)),
    ("UserIdentifier", field!(Text, user_identifier, 12)),
    ("ApplIdentityData", field!(Text, appl_identity_data, 32)),
    ("PutApplName", field!(Text, put_appl_name, 28)),
    ("PutDate", field!(Text, put_date, 8)),
    ("PutTime", field!(Text, put_time, 8)),
    ("ApplOriginData", field!(Text, appl_origin_data, 4)),
    ("MsgId", field!(Bytes, msg_id, 24)),
    ("CorrelId", field!(Bytes, correl_id, 24)),
    ("AccountingToken", field!(Bytes, accounting_token, 32)),
    ("GroupId", field!(Bytes, group_id, 24)),
    ("Data", Column::Data),
];

/// The column to mend when a put fails for one of these reasons.
const BLAMED: [(Reason, &str); 11] = [
    (Reason::MSG_TYPE_ERROR, "MsgType"),
    (Reason::EXPIRY_ERROR, "Expiry"),
    (Reason::FEEDBACK_ERROR, "Feedback"),
    (Reason::PRIORITY_ERROR, "Priority"),
    (Reason::PERSISTENCE_ERROR, "Persistence"),
    (Reason::MISSING_REPLY_TO_Q, "ReplyToQ"),
    (Reason::MSG_FLAGS_ERROR, "MsgFlags"),
    (Reason::MSG_SEQ_NUMBER_ERROR, "MsgSeqNumber"),
    (Reason::OFFSET_ERROR, "Offset"),
    (Reason::SEGMENT_LENGTH_ZERO, "Data"),
    (Reason(libmqm_sys::MQRC_RFH_ERROR), "Data"),
];

pub fn blamed(reason: Reason) -> Option<&'static str> {
    BLAMED.iter().find(|(known, _)| *known == reason).map(|(_, column)| *column)
}

/// A descriptor's fields under their columns' names.
pub fn fields(descriptor: &Md) -> impl Iterator<Item = (&'static str, Field<'_>)> {
    COLUMNS.iter().filter_map(|(name, column)| Some((*name, column.field(descriptor)?)))
}

fn span(offset: usize, width: usize) -> Range<usize> {
    offset..offset + width
}

impl Column {
    pub fn declared_type(self) -> String {
        match self {
            Self::Version | Self::Integer(_) => "INT".to_owned(),
            Self::Text(_, width) => format!("CHAR({width})"),
            Self::Bytes(..) | Self::Data => "BLOB".to_owned(),
        }
    }

    fn field(self, descriptor: &Md) -> Option<Field<'_>> {
        let bytes = descriptor.as_bytes();
        Some(match self {
            Self::Version => Field::Integer(libmqm_sys::MQMD_VERSION_2),
            Self::Integer(at) => Field::Integer(i32::from_ne_bytes(*bytes[at..].first_chunk()?)),
            Self::Text(at, width) => Field::Text(&bytes[span(at, width)]),
            Self::Bytes(at, width) => Field::Bytes(&bytes[span(at, width)]),
            Self::Data => return None,
        })
    }

    pub fn value(self, row: &Row) -> ValueRef<'_> {
        match self.field(&row.descriptor) {
            Some(Field::Integer(number)) => ValueRef::Integer(number.into()),
            Some(Field::Text(text)) if !text.iter().all(is_padding) => ValueRef::Text(text),
            Some(Field::Bytes(bytes)) if bytes.iter().any(|&it| it != 0) => ValueRef::Blob(bytes),
            None if !row.data.is_empty() => ValueRef::Blob(&row.data),
            _ => ValueRef::Null,
        }
    }

    /// `row` starts as the default, which NULL and padding leave as it is.
    pub fn read(self, value: ValueRef, row: &mut Row) -> Result<(), String> {
        let mut write = |at: usize, width: usize, bytes: &[u8]| {
            let (kept, excess) = bytes.split_at(width.min(bytes.len()));
            let is_text = matches!(self, Self::Text(..));
            if !excess.iter().all(|byte| *byte == 0 || (is_text && is_padding(byte))) {
                return Err(format!("it has {} bytes, and the field has {width}", bytes.len()));
            }
            row.descriptor.as_mut_bytes()[span(at, kept.len())].copy_from_slice(kept);
            Ok(())
        };
        match (self, value) {
            (_, ValueRef::Null) => Ok(()),
            (Self::Version, _) => match integer(value)? {
                1 | 2 => Ok(()),
                version => Err(format!("there is no version {version} of the MQMD")),
            },
            (Self::Integer(at), _) => write(at, 4, &integer(value)?.to_ne_bytes()),
            (Self::Text(at, width), ValueRef::Integer(number)) => {
                write(at, width, number.to_string().as_bytes())
            }
            (
                Self::Text(at, width) | Self::Bytes(at, width),
                ValueRef::Text(bytes) | ValueRef::Blob(bytes),
            ) => write(at, width, bytes),
            (Self::Data, ValueRef::Text(data) | ValueRef::Blob(data)) => {
                if data.len() > MAX_MESSAGE_BYTES {
                    return Err(format!("a message has at most {MAX_MESSAGE_BYTES} bytes"));
                }
                row.data = data.to_vec();
                Ok(())
            }
            _ => Err("it holds a number, not text or bytes".to_owned()),
        }
    }
}

fn is_padding(byte: &u8) -> bool {
    matches!(byte, b' ' | 0)
}

fn integer(value: ValueRef) -> Result<i32, String> {
    let number = match value {
        ValueRef::Integer(number) => number.try_into().ok(),
        ValueRef::Real(number) => number.to_string().parse().ok(),
        _ => value.as_str().ok().and_then(|text| text.trim().parse().ok()),
    };
    number.ok_or_else(|| "it is not an integer of 32 bits".to_owned())
}
