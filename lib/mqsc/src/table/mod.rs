//! The attribute table: every keyword's kind, default, effect and MQI selector.
//!
//! A new object type is a line in `types` and its rows, sorted by keyword.

pub(crate) mod auth_info;
pub(crate) mod channel;
pub(crate) mod cluster;
pub(crate) mod network;
pub(crate) mod programs;
pub(crate) mod queue;
mod queue_manager;
pub(crate) mod security;
mod shared;
pub(crate) mod status;
pub(crate) mod topic;
pub(crate) mod topic_status;
mod types;
mod words;

use libmqm_sys::*;

pub use self::types::{Namespace, ObjectType};
use self::words::Words;
use crate::{Value, ValueRef};

/// One row of the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attribute {
    pub keyword: &'static str,
    pub kind: Kind,
    pub default: ValueRef<'static>,
    pub effect: Effect,
    /// The `MQIA_*` or `MQCA_*` that names it in the MQI.
    pub selector: Option<i32>,
    /// What stands for each of the kind's words in the MQI.
    pub numbers: &'static [i32],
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
    /// Several texts, kept with commas between them.
    List { item_bytes: usize, maximum_items: usize },
    /// So many bytes, kept as upper-case hexadecimal digits.
    Hex { bytes: usize },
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

    const fn selected_by(self, selector: i32, numbers: &'static [i32]) -> Self {
        Self { selector: Some(selector), numbers, ..self }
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

/// The keyword that an older one stands for.
pub(crate) fn current_keyword(keyword: &str) -> &str {
    if keyword == "TARGQ" { "TARGET" } else { keyword }
}

/// Like [`find`], but takes older keywords, and NOSHARE finds SHARE and comes with `false`.
pub(crate) fn find_spelling(
    rows: &'static [Attribute],
    keyword: &str,
) -> Option<(&'static Attribute, bool)> {
    let negated = || find(rows, keyword.strip_prefix("NO")?).filter(|row| row.kind == Kind::Flag);
    find(rows, current_keyword(keyword))
        .map(|row| (row, true))
        .or_else(|| negated().map(|row| (row, false)))
}

/// The largest value of most MQSC numbers.
const NINES: i64 = 999_999_999;
const MAX_MESSAGE_BYTES: i64 = 104_857_600;

const NO_EXITS: &str = "exits are never called";
const NO_REVOCATION: &str = "certificates are not checked for revocation";
const UNPROTECTED_SECRET: &str = "the secret would be stored unprotected";

const ALTERATION_DATE: Attribute = text("ALTDATE", MQCA_ALTERATION_DATE, 12).recorded();
const ALTERATION_TIME: Attribute = text("ALTTIME", MQCA_ALTERATION_TIME, 8).recorded();
const TRANSPORT_TYPE: Attribute =
    choice("TRPTYPE", pcf::MQIACH_XMIT_PROTOCOL_TYPE, words::TRANSPORT)
        .refused("TCP is the only transport");

/// A row is ignored until it says otherwise.
const fn row(keyword: &'static str, kind: Kind, default: ValueRef<'static>) -> Attribute {
    Attribute { keyword, kind, default, effect: Effect::Ignored, selector: None, numbers: &[] }
}

const fn integer(
    keyword: &'static str,
    selector: i32,
    minimum: i64,
    maximum: i64,
    default: i64,
) -> Attribute {
    integer_or(keyword, selector, minimum, maximum, Words { names: &[], numbers: &[] }, default)
}

const fn integer_or(
    keyword: &'static str,
    selector: i32,
    minimum: i64,
    maximum: i64,
    words: Words,
    default: i64,
) -> Attribute {
    row(keyword, Kind::Integer { minimum, maximum, words: words.names }, ValueRef::Integer(default))
        .selected_by(selector, words.numbers)
}

/// The first word is the default.
const fn choice(keyword: &'static str, selector: i32, words: Words) -> Attribute {
    row(keyword, Kind::Choice(words.names), ValueRef::Text(words.names[0]))
        .selected_by(selector, words.numbers)
}

const fn text(keyword: &'static str, selector: i32, maximum_bytes: usize) -> Attribute {
    row(keyword, Kind::Text { maximum_bytes }, ValueRef::Text("")).selected_by(selector, &[])
}

const fn choices(keyword: &'static str, selector: i32, words: Words) -> Attribute {
    Attribute { kind: Kind::Choices(words.names), ..choice(keyword, selector, words) }
}

const fn list(
    keyword: &'static str,
    selector: i32,
    item_bytes: usize,
    maximum_items: usize,
) -> Attribute {
    Attribute { kind: Kind::List { item_bytes, maximum_items }, ..name(keyword, selector) }
}

/// Up to 32 bytes, all zero by default.
const fn hex(keyword: &'static str, selector: i32, bytes: usize) -> Attribute {
    let zeros = "0000000000000000000000000000000000000000000000000000000000000000";
    row(keyword, Kind::Hex { bytes }, ValueRef::Text(zeros.split_at(2 * bytes).0))
        .selected_by(selector, &[])
}

const fn name(keyword: &'static str, selector: i32) -> Attribute {
    row(keyword, Kind::Name, ValueRef::Text("")).selected_by(selector, &[])
}

/// The MQI gives every flag as 0 or 1.
const fn flag(keyword: &'static str, selector: i32, default: bool) -> Attribute {
    row(keyword, Kind::Flag, ValueRef::Flag(default)).selected_by(selector, &[])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_are_sorted_for_the_binary_search() {
        let objects = ObjectType::EVERY.iter().map(|object| object.attributes());
        let unions = [
            queue::OF_ANY,
            channel::OF_ANY,
            auth_info::OF_ANY,
            programs::SERVICE_STATUS,
            programs::MANAGER_STATUS,
        ];
        for rows in objects.chain(unions).chain([status::QUEUE, status::HANDLE]) {
            for pair in rows.windows(2) {
                assert!(pair[0].keyword < pair[1].keyword, "{} is misplaced", pair[1].keyword);
            }
        }
    }
}
