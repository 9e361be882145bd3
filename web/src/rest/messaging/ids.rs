//! MsgIds and CorrelIds as text: 48 hexadecimal digits, which version 3 writes after `ID:`.

use client::{Id, Message, Value};

use crate::rest::Version;

const PREFIX: &str = "ID:";
const OWN_BYTES_MAX: usize = 256;
/// Holds all of an application's own correlation ID, as in JMS.
pub const CORRELATION_PROPERTY: &str = "JMSCorrelationID";

pub fn write(id: Id, version: Version) -> String {
    let prefix = if version >= Version::V3 { PREFIX } else { "" };
    prefix.to_owned() + &mqsc::hex(&id.0).to_ascii_lowercase()
}

pub fn read(text: &str) -> Result<Id, &'static str> {
    let digits = text.strip_prefix(PREFIX).unwrap_or(text);
    let is_sound = digits.len() == 48 && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
    let bytes = mqsc::from_hex(digits).try_into().ok().filter(|_| is_sound);
    bytes.map(Id).ok_or("48 hexadecimal digits")
}

pub struct Correlation {
    pub id: Id,
    /// The application's own text, of which `id` is the start.
    pub own: Option<String>,
}

impl Correlation {
    pub fn read(text: &str, version: Version) -> Result<Self, &'static str> {
        if version < Version::V3 || text.starts_with(PREFIX) {
            return read(text).map(|id| Self { id, own: None });
        }
        if !(1..=OWN_BYTES_MAX).contains(&text.len()) || text.contains(char::is_control) {
            return Err("ID: and 48 hexadecimal digits, or a text of 1 to 256 bytes");
        }
        let mut id = Id::NONE;
        id.0.iter_mut().zip(text.bytes()).for_each(|(place, byte)| *place = byte);
        Ok(Self { id, own: Some(text.to_owned()) })
    }

    /// Tells apart texts that fill the CorrelId alike. A message that has only that matches too.
    pub fn selector(&self) -> Option<String> {
        let own = self.own.as_deref().filter(|own| own.len() >= size_of::<Id>())?;
        let (own, id) = (mqsc::quoted(own), write(self.id, Version::V3));
        Some(format!("{CORRELATION_PROPERTY} = {own} OR {CORRELATION_PROPERTY} = '{id}'"))
    }

    pub fn of(message: &Message, version: Version) -> Option<String> {
        let id = message.descriptor.correl_id;
        match message.properties.get(CORRELATION_PROPERTY) {
            Some(Value::String(own)) if version >= Version::V3 => Some(own.clone()),
            _ => (!id.is_none()).then(|| write(id, version)),
        }
    }
}
