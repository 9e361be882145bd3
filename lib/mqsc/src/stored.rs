//! The form in which the journal keeps an object's attributes. Every later version must read it.
//!
//! ```text
//! version: u8 = 1
//! object type: u8   its number in `ObjectType`: 0 the queue manager, 1 a local queue, and so on
//! then, to the end, one entry for each attribute that was set, sorted by keyword:
//!     keyword length: u8, keyword: ASCII
//!     tag: u8   0  an integer; i64 follows
//!               1  text; length: u16 and UTF-8 follow
//!               2  a flag that is off
//!               3  a flag that is on
//! ```
//!
//! Numbers are little-endian. Ranges are not checked on reading, so that narrowing one never stops
//! a queue manager from starting.

use winnow::binary::{le_i64, le_u16, length_take, u8 as byte};
use winnow::combinator::{dispatch, empty, fail};
use winnow::error::EmptyError;
use winnow::prelude::*;

use crate::{Attributes, ObjectType, Value};

const VERSION: u8 = 1;
const INTEGER: u8 = 0;
const TEXT: u8 = 1;
const FLAG_OFF: u8 = 2;
const FLAG_ON: u8 = 3;

/// Why stored attributes could not be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum StoredError {
    #[error("the attributes are stored in format {0}, and this version reads format {VERSION}")]
    Version(u8),
    #[error("the stored object has type {0}, which is unknown to this version")]
    ObjectType(u8),
    #[error("the stored attributes are damaged at byte {offset}")]
    Damaged { offset: usize },
    #[error("the stored attribute {0:?} is unknown to this version, or has another kind of value")]
    Unknown(String),
}

impl Attributes {
    /// The bytes for the journal.
    ///
    /// # Panics
    ///
    /// If [`Self::set`] was given 64 KiB of text or more, which no command can hold.
    pub fn to_stored(&self) -> Vec<u8> {
        let mut bytes = vec![VERSION, self.object_type as u8];
        for (keyword, value) in &self.values {
            bytes.push(u8::try_from(keyword.len()).expect("keywords are short"));
            bytes.extend(keyword.as_bytes());
            match value {
                Value::Integer(number) => {
                    bytes.push(INTEGER);
                    bytes.extend(number.to_le_bytes());
                }
                Value::Text(text) => {
                    let length = u16::try_from(text.len()).expect("text is under 64 KiB");
                    bytes.push(TEXT);
                    bytes.extend(length.to_le_bytes());
                    bytes.extend(text.as_bytes());
                }
                Value::Flag(on) => bytes.push(if *on { FLAG_ON } else { FLAG_OFF }),
            }
        }
        bytes
    }

    /// Reads what [`Self::to_stored`] wrote, in this or an earlier version.
    pub fn from_stored(bytes: &[u8]) -> Result<Self, StoredError> {
        let (tag, mut rest) = match bytes {
            [VERSION, tag, rest @ ..] => (*tag, rest),
            [VERSION] => return Err(StoredError::Damaged { offset: 1 }),
            [version, ..] => return Err(StoredError::Version(*version)),
            [] => return Err(StoredError::Damaged { offset: 0 }),
        };
        let known = ObjectType::EVERY.iter().find(|known| **known as u8 == tag);
        let object_type = *known.ok_or(StoredError::ObjectType(tag))?;
        let mut attributes = Self::new(object_type);
        while !rest.is_empty() {
            let offset = bytes.len() - rest.len();
            let (keyword, value) = entry(&mut rest).map_err(|_| StoredError::Damaged { offset })?;
            if !object_type.attribute(keyword).is_some_and(|row| row.can_hold(&value)) {
                return Err(StoredError::Unknown(keyword.to_owned()));
            }
            attributes.set(keyword, value);
        }
        Ok(attributes)
    }
}

fn entry<'a>(input: &mut &'a [u8]) -> Result<(&'a str, Value), EmptyError> {
    let keyword = length_take(byte).try_map(str::from_utf8);
    let value = dispatch! { byte;
        INTEGER => le_i64.map(Value::Integer),
        TEXT => length_take(le_u16).try_map(str::from_utf8).map(Value::from),
        FLAG_OFF => empty.value(Value::Flag(false)),
        FLAG_ON => empty.value(Value::Flag(true)),
        _ => fail,
    };
    (keyword, value).parse_next(input)
}
