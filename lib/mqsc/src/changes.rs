//! The attributes that a DEFINE, ALTER or MQSET sets.

use crate::error::reject;
use crate::parameters::Parameters;
use crate::table::find_spelling;
use crate::{Effect, Kind, ObjectType, SyntaxError, Value};

/// The attributes that a DEFINE, ALTER or MQSET sets, already checked against the table.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Changes(pub(crate) Vec<(&'static str, Value)>);

impl Changes {
    /// Each keyword and its new value, in the command's order.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, &Value)> {
        self.0.iter().map(|(keyword, value)| (*keyword, value))
    }

    /// Reads all that is left of `parameters` as attributes.
    pub(crate) fn read(object: ObjectType, parameters: Parameters) -> Result<Self, SyntaxError> {
        let rows = object.attributes();
        let mut changes = Vec::new();
        // A refusal waits for the end, since it claims that the command is valid MQSC.
        let mut refusal = None;
        for parameter in parameters.rest() {
            let Some((row, on)) = find_spelling(rows, &parameter.keyword) else {
                let settable = rows.iter().filter(|row| !row.effect.is_read_only());
                return Err(parameters.unknown(&parameter.keyword, settable.map(|row| row.keyword)));
            };
            let keyword = row.keyword;
            if row.effect.is_read_only() {
                reject!("{keyword} is read-only: it can be displayed, but not set");
            }
            if changes.iter().any(|(earlier, _)| *earlier == keyword) {
                if row.kind == Kind::Flag {
                    reject!("{keyword} and NO{keyword} contradict each other");
                }
                reject!("{keyword} is given twice, once by its older name");
            }
            let value = match row.kind {
                Kind::Flag => parameter.bare().map(|()| Value::Flag(on))?,
                kind => parameter.value(kind)?,
            };
            if let Effect::Refused { because } = row.effect
                && value.borrowed() != row.default
            {
                // Free text may be a password, which must not reach a log.
                let is_text = matches!(row.kind, Kind::Text { .. } | Kind::List { .. });
                let what = if is_text { keyword.to_owned() } else { parameter.to_string() };
                refusal.get_or_insert(format!("{what} is not supported: {because}"));
            }
            changes.push((keyword, value));
        }
        refusal.map_or(Ok(Self(changes)), |cause| Err(SyntaxError::NotSupported(cause)))
    }
}
