//! The parts of a message as JSON and text, for `pairmq browse` and the console.

use client::{MessageDescriptor, Value};
use content::Charset;
use mqsc::hex;
use serde_json::{Value as Json, json};

use crate::{Field, fields};

/// The fields under their columns' names. One that is blank or all zeros is null.
pub fn descriptor(descriptor: &MessageDescriptor) -> impl Iterator<Item = (&'static str, Json)> {
    fields(descriptor).map(|(name, field)| (name, field_as_json(field)))
}

/// The data, if it is text: a string in any CCSID that we know, or UTF-8 with no odd characters.
/// Data that `is_cut` may end inside a character.
pub fn text(descriptor: &MessageDescriptor, data: &[u8], is_cut: bool) -> Option<String> {
    if descriptor.format == MessageDescriptor::FORMAT_STRING {
        let converted = content::convert_text(Charset::of(descriptor), Charset::UTF8, data).ok()?;
        let is_damaged = converted.substituted || (converted.ends_inside_character && !is_cut);
        return String::from_utf8(converted.bytes).ok().filter(|_| !is_damaged);
    }
    let whole = match str::from_utf8(data) {
        Err(error) if is_cut && error.error_len().is_none() => &data[..error.valid_up_to()],
        _ => data,
    };
    let is_plain = |text: &&str| !text.contains(|it: char| it.is_control() && !it.is_whitespace());
    str::from_utf8(whole).ok().filter(is_plain).map(str::to_owned)
}

fn field_as_json(field: Field) -> Json {
    match field {
        Field::Integer(number) => number.into(),
        Field::Text(text) => match String::from_utf8_lossy(text).trim_end_matches([' ', '\0']) {
            "" => Json::Null,
            text => text.into(),
        },
        Field::Bytes(bytes) => bytes.iter().any(|&byte| byte != 0).then(|| hex(bytes)).into(),
    }
}

pub fn property_as_json(value: &Value) -> Json {
    match *value {
        Value::Null => Json::Null,
        Value::Boolean(value) => value.into(),
        Value::Bytes(ref bytes) => json!({"hex": hex(bytes)}),
        Value::Int8(value) => value.into(),
        Value::Int16(value) => value.into(),
        Value::Int32(value) => value.into(),
        Value::Int64(value) => value.into(),
        Value::Float32(value) => value.into(),
        Value::Float64(value) => value.into(),
        Value::String(ref text) => text.as_str().into(),
    }
}
