//! How one property is written as an XML element: its type, descriptor and text.

use libmqm_sys as mq;
use quick_xml::events::BytesStart;

use super::{Property, PropertyDescriptor, Value, ValueType};

/// The values of `dt`. The first of each type is the one that is written.
const TYPES: [(&str, ValueType); 10] = [
    ("string", ValueType::String),
    ("boolean", ValueType::Boolean),
    ("bin.hex", ValueType::Bytes),
    ("i1", ValueType::Int8),
    ("i2", ValueType::Int16),
    ("i4", ValueType::Int32),
    ("i8", ValueType::Int64),
    ("int", ValueType::Int64),
    ("r4", ValueType::Float32),
    ("r8", ValueType::Float64),
];

/// The numbers that JMS writes with no `dt`.
const IMPLIED_TYPES: [(&str, ValueType); 5] = [
    ("jms.Dlv", ValueType::Int32),
    ("jms.Exp", ValueType::Int64),
    ("jms.Pri", ValueType::Int32),
    ("jms.Seq", ValueType::Int32),
    ("jms.Tms", ValueType::Int64),
];

const SUPPORTS: [(&str, &str, i32); 2] = [
    ("sr", "required", mq::MQPD_SUPPORT_REQUIRED),
    ("sx", "local", mq::MQPD_SUPPORT_REQUIRED_IF_LOCAL),
];

const COPIES: [(&str, i32); 5] = [
    ("all", mq::MQCOPY_ALL),
    ("forward", mq::MQCOPY_FORWARD),
    ("publish", mq::MQCOPY_PUBLISH),
    ("reply", mq::MQCOPY_REPLY),
    ("report", mq::MQCOPY_REPORT),
];

fn look_up<T: Copy>(table: &[(&str, T)], key: &str) -> Option<T> {
    table.iter().find(|(name, _)| *name == key).map(|(_, value)| *value)
}

/// What the attributes of an element say.
#[derive(Default)]
pub(super) struct Attributes {
    pub descriptor: PropertyDescriptor,
    pub holds_properties: bool,
    kind: Option<ValueType>,
    is_nil: bool,
    /// The sign and payload of a NaN, which its text cannot hold.
    bits: Option<u64>,
}

impl Attributes {
    /// Unknown attributes are ignored, and an unknown type is a string.
    pub fn read(tag: &BytesStart) -> Option<Self> {
        let mut read = Self::default();
        // The check for repeated attributes would take more than linear time.
        for attribute in tag.attributes().with_checks(false) {
            let attribute = attribute.ok()?;
            match (attribute.key.0, &*attribute.value) {
                ("dt", name) => read.kind = look_up(&TYPES, name),
                ("xsi:nil", "true" | "1") => read.is_nil = true,
                ("bits", digits) => read.bits = u64::from_str_radix(digits, 16).ok(),
                ("content", "properties") => read.holds_properties = true,
                ("context", "user") => read.descriptor.context = mq::MQPD_USER_CONTEXT,
                ("copy", "default") => {}
                ("copy", words) => {
                    let options = words.split(',').filter_map(|word| look_up(&COPIES, word.trim()));
                    read.descriptor.copy_options = options.fold(0, |all, option| all | option);
                }
                pair => {
                    if let Some(row) = SUPPORTS.iter().find(|row| (row.0, row.1) == pair) {
                        read.descriptor.support = row.2;
                    }
                }
            }
        }
        Some(read)
    }

    /// The value of the element at `path`, unless its text does not suit its type.
    pub fn value(&self, path: &str, text: &str) -> Option<Value> {
        let value = match self.kind {
            _ if self.is_nil => Value::Null,
            Some(ValueType::String) => text.into(),
            Some(kind) => kind.parse(text.trim())?,
            None => look_up(&IMPLIED_TYPES, path)
                .and_then(|kind| kind.parse(text.trim()))
                .unwrap_or_else(|| text.into()),
        };
        Some(match (value, self.bits) {
            (Value::Float32(number), Some(bits)) if number.is_nan() => {
                f32::from_bits(bits.try_into().ok()?).into()
            }
            (Value::Float64(number), Some(bits)) if number.is_nan() => f64::from_bits(bits).into(),
            (value, _) => value,
        })
    }
}

pub(super) fn write_element(xml: &mut String, tag: &str, property: &Property) {
    xml.extend(["<", tag]);
    write_attributes(xml, property);
    xml.push('>');
    match property.value {
        Value::Boolean(truth) => xml.push(if *truth { '1' } else { '0' }),
        Value::String(text) => text.chars().for_each(|character| write_escaped(xml, character)),
        other => xml.push_str(&other.text()),
    }
    xml.extend(["</", tag, ">"]);
}

fn write_attributes(xml: &mut String, property: &Property) {
    let mut write = |key: &str, value: &str| xml.extend([" ", key, "='", value, "'"]);
    let kind = property.value.value_type();
    let implied = look_up(&IMPLIED_TYPES, property.path).unwrap_or(ValueType::String);
    match TYPES.iter().find(|row| row.1 == kind) {
        None => write("xsi:nil", "true"),
        Some((name, _)) if kind != implied => write("dt", name),
        Some(_) => {}
    }
    match *property.value {
        Value::Float32(number) if number.is_nan() => {
            write("bits", &format!("{:X}", number.to_bits()));
        }
        Value::Float64(number) if number.is_nan() => {
            write("bits", &format!("{:X}", number.to_bits()));
        }
        _ => {}
    }
    let PropertyDescriptor { support, context, copy_options } = property.descriptor;
    if let Some((key, value, _)) = SUPPORTS.iter().find(|row| row.2 == support) {
        write(key, value);
    }
    if context == mq::MQPD_USER_CONTEXT {
        write("context", "user");
    }
    if copy_options == mq::MQCOPY_NONE {
        write("copy", "none");
    } else if copy_options != mq::MQCOPY_DEFAULT {
        let words = COPIES.iter().filter(|row| copy_options & row.1 != 0).map(|row| row.0);
        write("copy", &words.collect::<Vec<_>>().join(","));
    }
}

pub(super) fn write_escaped(xml: &mut String, character: char) {
    match character {
        '<' => xml.push_str("&lt;"),
        '>' => xml.push_str("&gt;"),
        '&' => xml.push_str("&amp;"),
        // Raw, a NUL would end the folder, and other parsers would change a carriage return.
        '\0' | '\r' => xml.push_str(&format!("&#{};", u32::from(character))),
        _ => xml.push(character),
    }
}
