//! The query parameter `filter=attribute:operator:value`.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use mqsc::NamePattern;
use serde_json::Value;

use super::table::{ATTRIBUTES, STATUS};
use crate::ApiError;
use crate::rest::admin::Row;
use crate::rest::admin::fields::Field;

const OPERATORS: [(&str, &[Ordering]); 6] = [
    ("equalTo", &[Equal]),
    ("notEqualTo", &[Less, Greater]),
    ("lessThan", &[Less]),
    ("greaterThan", &[Greater]),
    ("lessThanOrEqualTo", &[Less, Equal]),
    ("greaterThanOrEqualTo", &[Greater, Equal]),
];

pub struct Filter {
    pub field: &'static Field,
    passing: &'static [Ordering],
    operand: String,
}

impl Filter {
    pub fn read(text: &str) -> Result<Self, ApiError> {
        let read = || {
            let [path, operator, operand] = Vec::from_iter(text.splitn(3, ':')).try_into().ok()?;
            let field = ATTRIBUTES.iter().chain(STATUS).find(|field| field.0 == path)?;
            let (_, passing) = OPERATORS.into_iter().find(|(name, _)| *name == operator)?;
            Some(Self { field, passing, operand: operand.to_owned() })
        };
        read().ok_or_else(|| {
            let operators = OPERATORS.map(|(name, _)| name).join(", ");
            ApiError::bad_request(format_args!(
                "A filter is attribute:operator:value, with an operator among {operators}"
            ))
        })
    }

    pub fn is_of_status(&self) -> bool {
        self.field.0.starts_with("status.")
    }

    /// A queue that lacks the attribute is left out.
    pub fn passes(&self, row: &Row) -> Result<bool, ApiError> {
        let wrong =
            || ApiError::bad_request(format_args!("{} cannot have that value", self.field.0));
        let operand = self.operand.as_str();
        let ordering = match self.field.value(row) {
            Some(Value::String(text)) if NamePattern::new(operand).matches(&text) => Equal,
            Some(Value::String(text)) => text.as_str().cmp(operand),
            Some(Value::Bool(truth)) => truth.cmp(&operand.parse().map_err(|_| wrong())?),
            Some(number) => number.as_i64().cmp(&Some(operand.parse().map_err(|_| wrong())?)),
            None => return Ok(false),
        };
        Ok(self.passing.contains(&ordering))
    }
}
