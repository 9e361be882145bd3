//! `ibm-mq-usr`: user properties as `name;value;type`, with commas between them.

use client::{Properties, Value, ValueType};

type Parse = fn(&str) -> Option<Value>;

const TYPES: [(&str, ValueType, Parse); 8] = [
    ("boolean", ValueType::Boolean, |it| it.to_ascii_lowercase().parse().ok().map(Value::Boolean)),
    ("byte", ValueType::Int8, |it| it.parse().ok().map(Value::Int8)),
    ("short", ValueType::Int16, |it| it.parse().ok().map(Value::Int16)),
    ("integer", ValueType::Int32, |it| it.parse().ok().map(Value::Int32)),
    ("long", ValueType::Int64, |it| it.parse().ok().map(Value::Int64)),
    ("float", ValueType::Float32, |it| {
        it.parse().ok().filter(|it: &f32| it.is_finite()).map(Value::Float32)
    }),
    ("double", ValueType::Float64, |it| {
        it.parse().ok().filter(|it: &f64| it.is_finite()).map(Value::Float64)
    }),
    ("string", ValueType::String, |it| Some(it.into())),
];

/// Adds one header's properties. The error says what was expected.
pub fn read(header: &str, properties: &mut Properties) -> Result<(), String> {
    for fields in split(header).ok_or("a closing quote")? {
        let (name, value, type_name) = match &fields[..] {
            [nothing] if nothing.is_empty() => continue,
            [name, value] => (name, value, "string"),
            [name, value, type_name] => (name, value, type_name.as_str()),
            _ => return Err("name;value;type".to_owned()),
        };
        let (.., parse) = (TYPES.iter().find(|row| row.0.eq_ignore_ascii_case(type_name)))
            .ok_or_else(|| format!("a type among {}", TYPES.map(|row| row.0).join(", ")))?;
        let value = parse(value).ok_or_else(|| format!("a {type_name} for '{name}'"))?;
        // Any other name would reach the descriptor, or IBM's own folders.
        if name.contains('.') || properties.set(&format!("usr.{name}"), value).is_err() {
            return Err(format!("a user property's name in place of '{name}'"));
        }
    }
    Ok(())
}

/// The fields of each entry, without their quotes or the blanks around them.
fn split(header: &str) -> Option<Vec<Vec<String>>> {
    let (mut entries, mut fields, mut field) = (Vec::new(), Vec::new(), String::new());
    let (mut characters, mut quoted_bytes) = (header.chars().chain([',']).peekable(), 0);
    while let Some(character) = characters.next() {
        match character {
            '"' => {
                while characters.next_if_eq(&'"').is_none() {
                    let next = characters.next()?;
                    let escaped = characters.next_if(|it| next == '\\' && matches!(it, '"' | '\\'));
                    field.push(escaped.unwrap_or(next));
                }
                quoted_bytes = field.len();
            }
            ';' | ',' => {
                field.truncate(field.trim_end().len().max(std::mem::take(&mut quoted_bytes)));
                fields.push(std::mem::take(&mut field));
                if character == ',' {
                    entries.push(std::mem::take(&mut fields));
                }
            }
            ' ' | '\t' if field.is_empty() => {}
            _ => field.push(character),
        }
    }
    Some(entries)
}

/// In the order of their names. Null and bytes have no type here, and are left out.
pub fn write(properties: &Properties) -> String {
    let mut own = Vec::from_iter(properties.iter().filter(|it| it.path.starts_with("usr.")));
    own.sort_by_key(|property| property.name);
    let entries = own.iter().filter_map(|property| {
        let (type_name, ..) = TYPES.iter().find(|row| row.1 == property.value.value_type())?;
        let value = match property.value {
            Value::String(text) => {
                format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\""))
            }
            Value::Boolean(truth) => truth.to_string(),
            Value::Float32(number) => format!("{number:?}"),
            Value::Float64(number) => format!("{number:?}"),
            integer => match integer.convert(ValueType::String) {
                Ok(Value::String(digits)) => digits,
                _ => return None,
            },
        };
        Some(format!("{};{value};{type_name}", property.name))
    });
    Vec::from_iter(entries).join(",")
}
