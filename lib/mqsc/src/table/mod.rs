//! The attribute table: every keyword's kind, default and effect.
//!
//! A new object type is a variant of [`ObjectType`] and a file of rows, sorted by keyword.

mod local_queue;
mod queue_manager;
pub(crate) mod status;

use serde::{Deserialize, Serialize};

use crate::{Value, ValueRef};

/// A type of object that has attributes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ObjectType {
    QueueManager,
    LocalQueue,
}

impl ObjectType {
    pub const ALL: &[Self] = &[Self::QueueManager, Self::LocalQueue];

    /// The type's name in MQSC.
    pub const fn keyword(self) -> &'static str {
        match self {
            Self::QueueManager => "QMGR",
            Self::LocalQueue => "QLOCAL",
        }
    }

    /// The type's rows of the table, sorted by keyword.
    pub const fn attributes(self) -> &'static [Attribute] {
        match self {
            Self::QueueManager => queue_manager::ATTRIBUTES,
            Self::LocalQueue => local_queue::ATTRIBUTES,
        }
    }

    pub fn attribute(self, keyword: &str) -> Option<&'static Attribute> {
        find(self.attributes(), keyword)
    }
}

/// One row of the table.
#[derive(Debug, PartialEq, Eq)]
pub struct Attribute {
    pub keyword: &'static str,
    pub kind: Kind,
    pub default: ValueRef<'static>,
    pub effect: Effect,
}

/// The values that an attribute takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A whole number, or one of `words` in its place, as in MARKINT(NOLIMIT).
    Integer { minimum: i64, maximum: i64, words: &'static [&'static str] },
    /// A count that is shown as NO when it is zero.
    Tally,
    /// One of these words.
    Choice(&'static [&'static str]),
    /// One or more of these words, kept with commas between them.
    Choices(&'static [&'static str]),
    /// Free text.
    Text { maximum_bytes: usize },
    /// The name of an object, which need not exist, or blank.
    Name,
    /// The keyword alone, or with NO in front.
    Flag,
}

/// What an attribute does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// The queue manager obeys it.
    ActedOn,
    /// It is checked, stored and shown, and changes nothing else.
    Ignored,
    /// Any value but the default is refused: ignoring it would weaken security or durability.
    Refused { because: &'static str },
    /// Read-only, and always the default.
    Constant,
    /// Read-only, and stored by the queue manager.
    Recorded,
    /// Read-only, and worked out each time it is shown.
    Live,
}

impl Effect {
    pub const fn is_read_only(self) -> bool {
        matches!(self, Self::Constant | Self::Recorded | Self::Live)
    }
}

impl Attribute {
    /// Whether `value` is the right variant for this attribute, whatever its range.
    pub(crate) fn can_hold(&self, value: &Value) -> bool {
        match (self.kind, value) {
            (Kind::Integer { words, .. }, Value::Text(_)) => !words.is_empty(),
            (Kind::Integer { .. } | Kind::Tally, value) => matches!(value, Value::Integer(_)),
            (Kind::Flag, value) => matches!(value, Value::Flag(_)),
            (_, value) => matches!(value, Value::Text(_)),
        }
    }

    const fn with_default(self, word: &'static str) -> Self {
        Self { default: ValueRef::Text(word), ..self }
    }

    const fn with_effect(self, effect: Effect) -> Self {
        Self { effect, ..self }
    }

    const fn acted_on(self) -> Self {
        self.with_effect(Effect::ActedOn)
    }

    const fn refused(self, because: &'static str) -> Self {
        self.with_effect(Effect::Refused { because })
    }

    const fn constant(self) -> Self {
        self.with_effect(Effect::Constant)
    }

    const fn recorded(self) -> Self {
        self.with_effect(Effect::Recorded)
    }

    const fn live(self) -> Self {
        self.with_effect(Effect::Live)
    }
}

pub(crate) fn find(rows: &'static [Attribute], keyword: &str) -> Option<&'static Attribute> {
    rows.binary_search_by(|row| row.keyword.cmp(keyword)).ok().map(|index| &rows[index])
}

/// Like [`find`], but NOSHARE also finds SHARE, and then comes with `false`.
pub(crate) fn find_spelling(
    rows: &'static [Attribute],
    keyword: &str,
) -> Option<(&'static Attribute, bool)> {
    let negated = || find(rows, keyword.strip_prefix("NO")?).filter(|row| row.kind == Kind::Flag);
    find(rows, keyword).map(|row| (row, true)).or_else(|| negated().map(|row| (row, false)))
}

/// The largest value of most MQSC numbers.
const NINES: i64 = 999_999_999;
const MAX_MESSAGE_BYTES: i64 = 104_857_600;

const DISABLED_ENABLED: &[&str] = &["DISABLED", "ENABLED"];
const ENABLED_DISABLED: &[&str] = &["ENABLED", "DISABLED"];
const NO_YES: &[&str] = &["NO", "YES"];
const YES_NO: &[&str] = &["YES", "NO"];
const OFF_ON: &[&str] = &["OFF", "ON"];
const INHERITED_RATE: &[&str] = &["QMGR", "OFF", "LOW", "MEDIUM", "HIGH"];

/// A row is ignored until it says otherwise.
const fn row(keyword: &'static str, kind: Kind, default: ValueRef<'static>) -> Attribute {
    Attribute { keyword, kind, default, effect: Effect::Ignored }
}

const fn integer(keyword: &'static str, minimum: i64, maximum: i64, default: i64) -> Attribute {
    integer_or(keyword, minimum, maximum, &[], default)
}

const fn integer_or(
    keyword: &'static str,
    minimum: i64,
    maximum: i64,
    words: &'static [&'static str],
    default: i64,
) -> Attribute {
    row(keyword, Kind::Integer { minimum, maximum, words }, ValueRef::Integer(default))
}

/// The first word is the default.
const fn choice(keyword: &'static str, words: &'static [&'static str]) -> Attribute {
    row(keyword, Kind::Choice(words), ValueRef::Text(words[0]))
}

/// The first word is the default.
const fn choices(keyword: &'static str, words: &'static [&'static str]) -> Attribute {
    row(keyword, Kind::Choices(words), ValueRef::Text(words[0]))
}

const fn text(keyword: &'static str, maximum_bytes: usize) -> Attribute {
    row(keyword, Kind::Text { maximum_bytes }, ValueRef::Text(""))
}

const fn name(keyword: &'static str) -> Attribute {
    row(keyword, Kind::Name, ValueRef::Text(""))
}

const fn flag(keyword: &'static str, default: bool) -> Attribute {
    row(keyword, Kind::Flag, ValueRef::Flag(default))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_are_sorted_for_the_binary_search() {
        let objects = ObjectType::ALL.iter().map(|object| object.attributes());
        for rows in objects.chain([status::QUEUE, status::HANDLE]) {
            for pair in rows.windows(2) {
                assert!(pair[0].keyword < pair[1].keyword, "{} is misplaced", pair[1].keyword);
            }
        }
    }
}
