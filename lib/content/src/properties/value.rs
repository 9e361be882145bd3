//! The values of properties, and IBM's conversions between their types.

use libmqm_sys as mq;
use mqi::Reason;
use winnow::ascii::{digit1, float};
use winnow::combinator::opt;
use winnow::error::EmptyError;
use winnow::prelude::*;
use winnow::token::one_of;

/// The value of a message property. The MQI fixes the set of types.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Null,
    Boolean(bool),
    Bytes(Vec<u8>),
    Int8(i8),
    Int16(i16),
    Int32(i32),
    Int64(i64),
    Float32(f32),
    Float64(f64),
    String(String),
}

/// The type of a [`Value`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum ValueType {
    Null = mq::MQTYPE_NULL,
    Boolean = mq::MQTYPE_BOOLEAN,
    Bytes = mq::MQTYPE_BYTE_STRING,
    Int8 = mq::MQTYPE_INT8,
    Int16 = mq::MQTYPE_INT16,
    Int32 = mq::MQTYPE_INT32,
    Int64 = mq::MQTYPE_INT64,
    Float32 = mq::MQTYPE_FLOAT32,
    Float64 = mq::MQTYPE_FLOAT64,
    String = mq::MQTYPE_STRING,
}

impl ValueType {
    /// The type's `MQTYPE_*`.
    pub fn code(self) -> i32 {
        self as i32
    }

    pub fn from_code(code: i32) -> Option<Self> {
        use ValueType::*;
        [Null, Boolean, Bytes, Int8, Int16, Int32, Int64, Float32, Float64, String]
            .into_iter()
            .find(|kind| kind.code() == code)
    }

    /// The types other than `String` to which a value of this type converts.
    fn widens_to(self) -> &'static [Self] {
        use ValueType::*;
        match self {
            Boolean => &[Int8, Int16, Int32, Int64],
            Int8 => &[Int16, Int32, Int64],
            Int16 => &[Int32, Int64],
            Int32 => &[Int64],
            Float32 => &[Float64],
            String => &[Boolean, Int8, Int16, Int32, Int64, Float32, Float64],
            Null | Bytes | Int64 | Float64 => &[],
        }
    }

    /// The value of this type that `text` spells, with nothing before or after it.
    pub(super) fn parse(self, text: &str) -> Option<Value> {
        Some(match self {
            Self::Null => Value::Null,
            Self::Boolean if text == "1" || text.eq_ignore_ascii_case("true") => true.into(),
            Self::Boolean if text == "0" || text.eq_ignore_ascii_case("false") => false.into(),
            Self::Boolean => return None,
            Self::Bytes => Value::Bytes(from_hex(text)?),
            Self::Int8 => Value::Int8(text.parse().ok()?),
            Self::Int16 => Value::Int16(text.parse().ok()?),
            Self::Int32 => Value::Int32(text.parse().ok()?),
            Self::Int64 => Value::Int64(text.parse().ok()?),
            Self::Float32 => Value::Float32(text.parse().ok()?),
            Self::Float64 => Value::Float64(text.parse().ok()?),
            Self::String => text.into(),
        })
    }
}

impl Value {
    pub fn value_type(&self) -> ValueType {
        match self {
            Self::Null => ValueType::Null,
            Self::Boolean(_) => ValueType::Boolean,
            Self::Bytes(_) => ValueType::Bytes,
            Self::Int8(_) => ValueType::Int8,
            Self::Int16(_) => ValueType::Int16,
            Self::Int32(_) => ValueType::Int32,
            Self::Int64(_) => ValueType::Int64,
            Self::Float32(_) => ValueType::Float32,
            Self::Float64(_) => ValueType::Float64,
            Self::String(_) => ValueType::String,
        }
    }

    /// Converts as `MQIMPO_CONVERT_TYPE` does: to a wider number, or to or from a string.
    ///
    /// Fails with 2470 for any other pair of types, and with 2472 for a string that does not
    /// start with a number that fits.
    pub fn convert(&self, to: ValueType) -> Result<Self, Reason> {
        let from = self.value_type();
        let converted = match self {
            _ if from == to => Some(self.clone()),
            _ if to == ValueType::String && from != ValueType::Null => Some(self.text().into()),
            _ if !from.widens_to().contains(&to) => {
                return Err(Reason(mq::MQRC_PROP_CONV_NOT_SUPPORTED));
            }
            Self::Boolean(truth) => to.parse(if *truth { "1" } else { "0" }),
            Self::Float32(number) => Some(Self::Float64((*number).into())),
            Self::String(text) => leading(to, text).and_then(|text| to.parse(text)),
            integer => to.parse(&integer.text()),
        };
        converted.ok_or(Reason(mq::MQRC_PROP_NUMBER_FORMAT_ERROR))
    }

    /// The text that [`ValueType::parse`] turns back into this value.
    pub(super) fn text(&self) -> String {
        // Java reads only this spelling of infinity.
        let spell = |number: String| number.replace("inf", "Infinity");
        match self {
            Self::Null => String::new(),
            Self::Boolean(truth) => if *truth { "TRUE" } else { "FALSE" }.into(),
            Self::Bytes(bytes) => to_hex(bytes),
            Self::Int8(number) => number.to_string(),
            Self::Int16(number) => number.to_string(),
            Self::Int32(number) => number.to_string(),
            Self::Int64(number) => number.to_string(),
            Self::Float32(number) => spell(format!("{number:E}")),
            Self::Float64(number) => spell(format!("{number:E}")),
            Self::String(text) => text.clone(),
        }
    }
}

/// The part of `text` that counts as a `kind`: as in C, what follows a number is ignored.
fn leading(kind: ValueType, text: &str) -> Option<&str> {
    let input = &mut text.trim_start();
    let number: Result<_, EmptyError> = match kind {
        ValueType::Boolean => Ok(input.trim_end()),
        ValueType::Float32 | ValueType::Float64 => float::<_, f64, _>.take().parse_next(input),
        _ => (opt(one_of(['+', '-'])), digit1).take().parse_next(input),
    };
    number.ok()
}

pub(crate) fn to_hex(bytes: &[u8]) -> String {
    let digit = |nibble: u8| char::from(b"0123456789ABCDEF"[usize::from(nibble)]);
    bytes.iter().flat_map(|byte| [digit(byte >> 4), digit(byte & 15)]).collect()
}

pub(crate) fn from_hex(text: &str) -> Option<Vec<u8>> {
    let (pairs, []) = text.as_bytes().as_chunks() else { return None };
    let nibble = |digit: u8| char::from(digit).to_digit(16);
    pairs.iter().map(|&[high, low]| u8::try_from(nibble(high)? << 4 | nibble(low)?).ok()).collect()
}

macro_rules! values_from {
    ($($source:ty => $variant:ident,)*) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

values_from! {
    bool => Boolean,
    Vec<u8> => Bytes,
    &[u8] => Bytes,
    i8 => Int8,
    i16 => Int16,
    i32 => Int32,
    i64 => Int64,
    f32 => Float32,
    f64 => Float64,
    String => String,
    &str => String,
}
