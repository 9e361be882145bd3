//! The nested attributes of the listings, each made from what a DISPLAY shows.

use serde_json::Value;

use super::Row;
use crate::ApiError;

/// A dotted path, the keyword that it comes from, and how.
pub struct Field(pub &'static str, pub &'static str, pub Form);

pub enum Form {
    Same,
    /// Whether the value is this word.
    Is(&'static str),
    /// The word in lower case, but for these.
    Word(&'static [(&'static str, &'static str)]),
    /// A number, or -1 where MQSC shows none.
    Count,
    /// A date, with the time of day that this other keyword has.
    Time(&'static str),
}

impl Field {
    /// None if the object has no such attribute.
    pub fn value(&self, row: &Row) -> Option<Value> {
        let Self(_, keyword, form) = self;
        let value = row.get(*keyword)?;
        let text = value.as_str().unwrap_or_default();
        Some(match form {
            Form::Same => value.clone(),
            Form::Is(word) => (text == *word).into(),
            Form::Word(others) => match others.iter().find(|(word, _)| *word == text) {
                Some((_, other)) => (*other).into(),
                None => text.to_ascii_lowercase().into(),
            },
            Form::Count if text == "NO" => 0.into(),
            Form::Count => value.as_i64().unwrap_or(-1).into(),
            Form::Time(_) if text.is_empty() => "".into(),
            Form::Time(clock) => {
                format!("{text}T{}.000Z", row.get(*clock)?.as_str()?.replace('.', ":")).into()
            }
        })
    }

    pub fn add_to(&self, object: &mut Value, row: &Row) {
        if let Some(value) = self.value(row) {
            *self.0.split('.').fold(object, |within, name| &mut within[name]) = value;
        }
    }
}

/// The fields that a query parameter asks for: `*`, or paths and their starts between commas.
pub fn choose(
    table: &'static [Field],
    asked: Option<&str>,
) -> Result<Vec<&'static Field>, ApiError> {
    let names = Vec::from_iter(asked.iter().flat_map(|asked| asked.split(',')).map(str::trim));
    let covers = |name: &str, field: &Field| {
        let rest = field.0.strip_prefix(name);
        name == "*" || rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    if let Some(name) = names.iter().find(|name| !table.iter().any(|field| covers(name, field))) {
        return Err(ApiError::bad_request(format_args!("'{name}' is no attribute here")));
    }
    Ok(table.iter().filter(|field| names.iter().any(|name| covers(name, field))).collect())
}
