//! A property's value as C has it.

use content::{Charset, Value, ValueType};
use libmqm_sys::{self as mq, MQLONG};

use crate::convert;
use crate::memory::Buffer;
use crate::outcome::{Failure, require};

pub fn kind(code: MQLONG) -> Result<ValueType, Failure> {
    ValueType::from_code(code).ok_or(Failure(mq::MQRC_PROPERTY_TYPE_ERROR))
}

pub fn read(kind: ValueType, buffer: Buffer, charset: Charset) -> Result<Value, Failure> {
    let area = match kind {
        ValueType::String => {
            buffer.check_text_as(mq::MQRC_BUFFER_LENGTH_ERROR, mq::MQRC_BUFFER_ERROR)?
        }
        _ => buffer.check()?,
    };
    let mut bytes = area.bytes().to_vec();
    if is_big_endian(kind, charset.encoding) {
        bytes.reverse();
    }
    Ok(match kind {
        ValueType::Null => {
            require(bytes.is_empty(), mq::MQRC_BUFFER_LENGTH_ERROR).map(|()| Value::Null)?
        }
        ValueType::Boolean => (MQLONG::from_le_bytes(exactly(bytes)?) != 0).into(),
        ValueType::Bytes => bytes.into(),
        ValueType::Int8 => i8::from_le_bytes(exactly(bytes)?).into(),
        ValueType::Int16 => i16::from_le_bytes(exactly(bytes)?).into(),
        ValueType::Int32 => i32::from_le_bytes(exactly(bytes)?).into(),
        ValueType::Int64 => i64::from_le_bytes(exactly(bytes)?).into(),
        ValueType::Float32 => f32::from_le_bytes(exactly(bytes)?).into(),
        ValueType::Float64 => f64::from_le_bytes(exactly(bytes)?).into(),
        ValueType::String => convert::decode(&bytes, charset)?.into(),
    })
}

/// None for a string that `charset` cannot hold.
pub fn write(value: &Value, charset: Charset) -> Option<Vec<u8>> {
    let mut bytes = match value {
        Value::Null => Vec::new(),
        Value::Boolean(truth) => MQLONG::from(*truth).to_le_bytes().into(),
        Value::Bytes(bytes) => bytes.clone(),
        Value::Int8(number) => number.to_le_bytes().into(),
        Value::Int16(number) => number.to_le_bytes().into(),
        Value::Int32(number) => number.to_le_bytes().into(),
        Value::Int64(number) => number.to_le_bytes().into(),
        Value::Float32(number) => number.to_le_bytes().into(),
        Value::Float64(number) => number.to_le_bytes().into(),
        Value::String(text) => convert::encode(text, charset)?,
    };
    if is_big_endian(value.value_type(), charset.encoding) {
        bytes.reverse();
    }
    Some(bytes)
}

fn exactly<const BYTES: usize>(bytes: Vec<u8>) -> Result<[u8; BYTES], Failure> {
    bytes.try_into().map_err(|_| Failure(mq::MQRC_BUFFER_LENGTH_ERROR))
}

fn is_big_endian(kind: ValueType, encoding: MQLONG) -> bool {
    match kind {
        ValueType::Null | ValueType::Bytes | ValueType::String => false,
        ValueType::Float32 | ValueType::Float64 => {
            encoding & mq::MQENC_FLOAT_MASK == mq::MQENC_FLOAT_IEEE_NORMAL
        }
        _ => encoding & mq::MQENC_INTEGER_MASK == mq::MQENC_INTEGER_NORMAL,
    }
}
