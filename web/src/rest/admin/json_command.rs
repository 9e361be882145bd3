//! From `runCommandJSON` to MQSC. A keyword is only letters and digits, and every value is quoted,
//! so nothing that a caller sends can stand for more than itself.

use std::collections::HashSet;

use mqsc::{Kind, ObjectType, quoted};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::ApiError;

/// The keywords without a value that are not attributes, and whether each has a form with NO.
const SWITCHES: [(&str, bool); 7] = [
    ("REPLACE", true),
    ("PURGE", true),
    ("FORCE", false),
    ("CLUSINFO", false),
    ("CURRENT", false),
    ("SAVED", false),
    ("ALL", false),
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct JsonCommand {
    command: String,
    qualifier: String,
    name: Option<String>,
    parameters: Option<Map<String, Value>>,
    response_parameters: Option<Vec<String>>,
}

impl JsonCommand {
    pub fn spell(&self) -> Result<String, ApiError> {
        let mut text = format!("{} {}", keyword(&self.command)?, keyword(&self.qualifier)?);
        if let Some(name) = self.name.as_deref().filter(|name| !name.is_empty()) {
            text += &format!("({})", quoted(name));
        }
        for (key, value) in self.parameters.iter().flatten() {
            text += " ";
            text += &parameter(&keyword(key)?, value)?;
        }
        Ok(text)
    }

    /// The keywords that a DISPLAY is to show. MQSC takes none twice.
    pub fn spell_wanted(&self) -> Result<String, ApiError> {
        let given = self.parameters.iter().flat_map(Map::keys);
        let mut seen: HashSet<_> = given.map(|it| it.to_uppercase()).collect();
        let mut text = String::new();
        for wanted in self.response_parameters.iter().flatten() {
            let wanted = keyword(wanted)?;
            if seen.insert(wanted.clone()) {
                text += &format!(" {wanted}");
            }
        }
        Ok(text)
    }
}

fn keyword(word: &str) -> Result<String, ApiError> {
    if word.is_empty() || !word.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return Err(ApiError::bad_request(format_args!("{word:?} is no MQSC keyword")));
    }
    Ok(word.to_ascii_uppercase())
}

fn parameter(keyword: &str, value: &Value) -> Result<String, ApiError> {
    let needs = |what| ApiError::bad_request(format_args!("{keyword} needs {what}"));
    if let Some(opposite) = opposite(keyword) {
        return match value.as_str().map(str::to_ascii_lowercase).as_deref() {
            Some("yes") => Ok(keyword.to_owned()),
            Some("no") => Ok(opposite),
            _ => Err(needs("\"yes\" or \"no\"")),
        };
    }
    let words = match value {
        Value::String(condition) if keyword == "WHERE" => {
            filter(condition).ok_or_else(|| needs("a keyword, an operator and a value"))?
        }
        Value::Array(items) => items.clone(),
        single => vec![single.clone()],
    };
    let words = words.iter().map(|word| match word {
        Value::String(text) => Ok(quoted(text)),
        Value::Number(number) => Ok(quoted(&number.to_string())),
        _ => Err(needs("a string, a number or an array of those")),
    });
    Ok(format!("{keyword}({})", words.collect::<Result<Vec<_>, _>>()?.join(" ")))
}

/// For a keyword that takes no value: what "no" stands for, which may be nothing.
fn opposite(keyword: &str) -> Option<String> {
    let has_negative = |keyword: &str| {
        let mut rows = ObjectType::ALL.iter().filter_map(|it| it.attribute(keyword));
        let switch = SWITCHES.iter().find(|switch| switch.0 == keyword).map(|switch| switch.1);
        switch.or(rows.any(|row| row.kind == Kind::Flag).then_some(true))
    };
    match (has_negative(keyword), keyword.strip_prefix("NO")) {
        (Some(true), _) => Some(format!("NO{keyword}")),
        (Some(false), _) => Some(String::new()),
        (None, Some(positive)) if has_negative(positive)? => Some(positive.to_owned()),
        (None, _) => None,
    }
}

/// WHERE's three words. As in MQSC, the last keeps its letter case only in quotes.
fn filter(condition: &str) -> Option<Vec<Value>> {
    let (subject, rest) = condition.trim().split_once(' ')?;
    let (operator, operand) = rest.trim_start().split_once(' ')?;
    let operand = operand.trim_start();
    let operand = match operand.strip_prefix('\'').and_then(|it| it.strip_suffix('\'')) {
        Some(inner) => inner.replace("''", "'"),
        None => operand.to_ascii_uppercase(),
    };
    let words = [subject.to_ascii_uppercase(), operator.to_ascii_uppercase(), operand];
    Some(words.map(Value::from).to_vec())
}
