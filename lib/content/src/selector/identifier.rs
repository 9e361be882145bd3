//! What the names in a selection string stand for.

use std::borrow::Cow;

use jiff::civil::DateTime;
use jiff::tz::Offset;
use mqi::{Id, MessageDescriptor};

use super::evaluate::Message;
use crate::Value;
use crate::properties::fields::Field;
use crate::properties::name;
use crate::properties::value::to_hex;

/// JMS header names, and what the descriptor says of each.
type JmsHeader = (&'static str, fn(&MessageDescriptor) -> Value);

const JMS_HEADERS: [JmsHeader; 12] = [
    ("JMSCorrelationID", |descriptor| id(descriptor.correl_id)),
    ("JMSDeliveryMode", delivery_mode),
    ("JMSExpiration", |_| 0i64.into()),
    ("JMSMessageID", |descriptor| id(descriptor.msg_id)),
    ("JMSPriority", |descriptor| descriptor.priority.into()),
    ("JMSRedelivered", |descriptor| (descriptor.backout_count > 0).into()),
    ("JMSTimestamp", |descriptor| put_unix_ms(descriptor).map_or(Value::Null, Value::Int64)),
    ("JMSXAppID", |descriptor| descriptor.put_appl_name.to_string().into()),
    ("JMSXDeliveryCount", |descriptor| (i64::from(descriptor.backout_count) + 1).into()),
    ("JMSXGroupID", |descriptor| id(descriptor.group_id)),
    ("JMSXGroupSeq", |descriptor| descriptor.msg_seq_number.into()),
    ("JMSXUserID", |descriptor| descriptor.user_identifier.to_string().into()),
];

/// The descriptor has the last word on these, whatever the jms folder says.
const DESCRIPTOR_FIRST: [&str; 2] = ["JMSDeliveryMode", "JMSPriority"];

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Identifier {
    Field(Field),
    /// A row of `JMS_HEADERS`.
    JmsHeader(usize),
    /// A path.
    Property(String),
}

impl Identifier {
    pub fn new(name: &str) -> Option<Self> {
        if name.starts_with("Root.") {
            return Field::at(name).map(Self::Field);
        }
        if let Some(row) = JMS_HEADERS.iter().position(|header| header.0 == name) {
            return Some(Self::JmsHeader(row));
        }
        (!name.split('.').any(str::is_empty)).then(|| Self::Property(name::path(name).into()))
    }

    pub fn value<'a>(&self, message: &'a Message) -> Cow<'a, Value> {
        match self {
            Self::Field(field) => Cow::Owned(field.read(&message.descriptor)),
            Self::JmsHeader(row) => {
                let (name, from_descriptor) = JMS_HEADERS[*row];
                match message.properties.get(name) {
                    Some(value) if !DESCRIPTOR_FIRST.contains(&name) => Cow::Borrowed(value),
                    _ => Cow::Owned(from_descriptor(&message.descriptor)),
                }
            }
            Self::Property(path) => {
                Cow::Borrowed(message.properties.get(path).unwrap_or(&Value::Null))
            }
        }
    }
}

fn id(id: Id) -> Value {
    if id.is_none() { Value::Null } else { format!("ID:{}", to_hex(&id.0).to_lowercase()).into() }
}

fn delivery_mode(descriptor: &MessageDescriptor) -> Value {
    match descriptor.persistence {
        MessageDescriptor::PERSISTENT => "PERSISTENT".into(),
        _ => "NON_PERSISTENT".into(),
    }
}

fn put_unix_ms(descriptor: &MessageDescriptor) -> Option<i64> {
    let time = str::from_utf8(&descriptor.put_time.0).ok()?;
    let (seconds, hundredths) = time.split_at_checked(6)?;
    let moment: DateTime =
        format!("{}T{seconds}.{hundredths}", descriptor.put_date).parse().ok()?;
    Some(Offset::UTC.to_timestamp(moment).ok()?.as_millisecond())
}
