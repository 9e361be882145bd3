//! The fields of the message descriptor as properties: `Root.MQMD.Priority` and the rest.

use libmqm_sys as mq;
use mqi::{MessageDescriptor, Reason};
use zerocopy::IntoBytes;

use super::Value;
use super::ValueType::{self, Bytes, Int32, String};

pub(super) const PREFIX: &str = "Root.MQMD.";

/// Name, type and length, in the descriptor's order.
const FIELDS: [(&str, ValueType, usize); 27] = [
    ("Report", Int32, 4),
    ("MsgType", Int32, 4),
    ("Expiry", Int32, 4),
    ("Feedback", Int32, 4),
    ("Encoding", Int32, 4),
    ("CodedCharSetId", Int32, 4),
    ("Format", String, 8),
    ("Priority", Int32, 4),
    ("Persistence", Int32, 4),
    ("MsgId", Bytes, 24),
    ("CorrelId", Bytes, 24),
    ("BackoutCount", Int32, 4),
    ("ReplyToQ", String, 48),
    ("ReplyToQMgr", String, 48),
    ("UserIdentifier", String, 12),
    ("AccountingToken", Bytes, 32),
    ("ApplIdentityData", String, 32),
    ("PutApplType", Int32, 4),
    ("PutApplName", String, 28),
    ("PutDate", String, 8),
    ("PutTime", String, 8),
    ("ApplOriginData", String, 4),
    ("GroupId", Bytes, 24),
    ("MsgSeqNumber", Int32, 4),
    ("Offset", Int32, 4),
    ("MsgFlags", Int32, 4),
    ("OriginalLength", Int32, 4),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Field {
    pub name: &'static str,
    kind: ValueType,
    offset: usize,
    bytes: usize,
}

impl Field {
    pub fn all() -> impl Iterator<Item = Self> {
        FIELDS.into_iter().scan(0, |end, (name, kind, bytes)| {
            *end += bytes;
            Some(Self { name, kind, offset: *end - bytes, bytes })
        })
    }

    pub fn at(path: &str) -> Option<Self> {
        let name = path.strip_prefix(PREFIX)?;
        Self::all().find(|field| field.name == name)
    }

    /// Text comes without its padding.
    pub fn read(self, descriptor: &MessageDescriptor) -> Value {
        let field = &descriptor.as_bytes()[self.offset..][..self.bytes];
        match (self.kind, field.first_chunk()) {
            (Int32, Some(bytes)) => Value::Int32(i32::from_ne_bytes(*bytes)),
            (String, _) => {
                let text = field.split(|&byte| byte == 0).next().unwrap_or_default();
                Value::String(std::string::String::from_utf8_lossy(text.trim_ascii_end()).into())
            }
            _ => Value::Bytes(field.to_vec()),
        }
    }

    pub fn write(self, descriptor: &mut MessageDescriptor, value: &Value) -> Result<(), Reason> {
        let (bytes, padding) = match (self.kind, value) {
            (Int32, Value::Int32(number)) => (number.as_bytes(), 0),
            (String, Value::String(text)) => (text.as_bytes(), b' '),
            (Bytes, Value::Bytes(bytes)) => (&bytes[..], 0),
            _ => return Err(Reason(mq::MQRC_PROPERTY_TYPE_ERROR)),
        };
        let field = &mut descriptor.as_mut_bytes()[self.offset..][..self.bytes];
        let (front, back) =
            field.split_at_mut_checked(bytes.len()).ok_or(Reason(mq::MQRC_MD_ERROR))?;
        front.copy_from_slice(bytes);
        back.fill(padding);
        Ok(())
    }
}
