//! Attributes as MQINQ gives them and MQSET takes them: by selector, with numbers for words.

use libmqm_sys::*;
use mqi::Attribute as Inquired;
use mqi::Reason;

use crate::display::current_value;
use crate::table::queue;
use crate::{Attribute, Attributes, Changes, Kind, ObjectType, Value};

const NAME_BYTES: usize = MQ_Q_NAME_LENGTH;
const SELECTOR_ERROR: Reason = Reason(MQRC_SELECTOR_ERROR);

/// What MQINQ takes for the queue manager and DISPLAY QMGR does not: selector, the keyword that
/// DISPLAY QMSTATUS has for it, and length.
const INSTALLATION: &[(i32, &str, usize)] = &[
    (MQCA_INSTALLATION_DESC, "INSTDESC", MQ_INSTALLATION_DESC_LENGTH),
    (MQCA_INSTALLATION_NAME, "INSTNAME", MQ_INSTALLATION_NAME_LENGTH),
    (MQCA_INSTALLATION_PATH, "INSTPATH", MQ_INSTALLATION_PATH_LENGTH),
];

/// The selectors that MQSET takes, each with the reason for a value that is not valid.
const SETTABLE: &[(i32, i32)] = &[
    (MQCA_TRIGGER_DATA, MQRC_CHAR_ATTRS_ERROR),
    (MQIA_DIST_LISTS, MQRC_INT_ATTRS_ARRAY_ERROR),
    (MQIA_INHIBIT_GET, MQRC_INHIBIT_VALUE_ERROR),
    (MQIA_INHIBIT_PUT, MQRC_INHIBIT_VALUE_ERROR),
    (MQIA_TRIGGER_CONTROL, MQRC_TRIGGER_CONTROL_ERROR),
    (MQIA_TRIGGER_DEPTH, MQRC_TRIGGER_DEPTH_ERROR),
    (MQIA_TRIGGER_MSG_PRIORITY, MQRC_TRIGGER_MSG_PRIORITY_ERR),
    (MQIA_TRIGGER_TYPE, MQRC_TRIGGER_TYPE_ERROR),
];

impl Attributes {
    /// What MQINQ gives for one selector. `live` is as in [`crate::Display::render`].
    pub fn inquire(
        &self,
        name: &str,
        selector: i32,
        live: &dyn Fn(&str) -> Option<Value>,
    ) -> Result<Inquired, Reason> {
        if let Some(row) = selected(self.object_type.attributes(), selector) {
            return Ok(row.to_mqi(&current_value(row, self, live)));
        }
        let queue_type = match self.object_type {
            ObjectType::QueueManager => return inquire_manager(name, selector, live),
            ObjectType::LocalQueue => MQQT_LOCAL,
            ObjectType::AliasQueue => MQQT_ALIAS,
            ObjectType::ModelQueue => MQQT_MODEL,
            ObjectType::RemoteQueue => MQQT_REMOTE,
            ObjectType::Namelist if selector == MQCA_NAMELIST_NAME => {
                return Ok(padded(name, NAME_BYTES));
            }
            ObjectType::Process if selector == MQCA_PROCESS_NAME => {
                return Ok(padded(name, NAME_BYTES));
            }
            ObjectType::ClusterQueue => MQQT_CLUSTER,
            _ => return Err(SELECTOR_ERROR),
        };
        let text_bytes = match selector {
            MQCA_Q_NAME => return Ok(padded(name, NAME_BYTES)),
            MQIA_Q_TYPE => return Ok(Inquired::Integer(queue_type)),
            _ => selected(queue::OF_ANY, selector).ok_or(SELECTOR_ERROR)?.text_bytes(),
        };
        Ok(Inquired::NotApplicable { text_bytes })
    }
}

/// What is not among the queue manager's rows.
fn inquire_manager(
    name: &str,
    selector: i32,
    live: &dyn Fn(&str) -> Option<Value>,
) -> Result<Inquired, Reason> {
    if selector == MQCA_Q_MGR_NAME {
        return Ok(padded(name, NAME_BYTES));
    }
    let &(_, keyword, bytes) =
        INSTALLATION.iter().find(|row| row.0 == selector).ok_or(SELECTOR_ERROR)?;
    Ok(match live(keyword) {
        Some(Value::Text(text)) => padded(&text, bytes),
        _ => padded("", bytes),
    })
}

/// How many bytes of MQSET's CharAttrs belong to `selector`; `None` unless it is settable text.
pub fn settable_text_bytes(selector: i32) -> Option<usize> {
    settable(ObjectType::LocalQueue, selector)?.0.text_bytes()
}

impl Changes {
    /// What an MQSET changes. Where a selector is repeated, its last value counts.
    pub fn from_selectors(
        object_type: ObjectType,
        values: &[(i32, Inquired)],
    ) -> Result<Self, Reason> {
        let mut changes = Vec::new();
        for (selector, value) in values {
            let (row, not_valid) = settable(object_type, *selector).ok_or(SELECTOR_ERROR)?;
            changes.retain(|(keyword, _)| *keyword != row.keyword);
            changes.push((row.keyword, row.read_mqi(value).ok_or(not_valid)?));
        }
        Ok(Self(changes))
    }
}

fn settable(object_type: ObjectType, selector: i32) -> Option<(&'static Attribute, Reason)> {
    let (_, reason) = SETTABLE.iter().find(|row| row.0 == selector)?;
    let row = selected(object_type.attributes(), selector)?;
    (!row.effect.is_read_only()).then_some((row, Reason(*reason)))
}

fn selected(rows: &'static [Attribute], selector: i32) -> Option<&'static Attribute> {
    rows.iter().find(|row| row.selector == Some(selector))
}

fn padded(text: &str, bytes: usize) -> Inquired {
    Inquired::Text(field(text, bytes))
}

fn field(text: &str, bytes: usize) -> Vec<u8> {
    let mut field = text.as_bytes().to_vec();
    field.resize(bytes, b' ');
    field
}

impl Attribute {
    pub(crate) fn text_bytes(&self) -> Option<usize> {
        match self.kind {
            Kind::Text { maximum_bytes } => Some(maximum_bytes),
            Kind::Name => Some(NAME_BYTES),
            Kind::List { item_bytes, .. } => Some(item_bytes),
            Kind::Hex { bytes } => Some(2 * bytes),
            _ => None,
        }
    }

    pub(crate) fn numbered_words(&self) -> impl Iterator<Item = (&'static str, i32)> {
        let words = match self.kind {
            Kind::Choice(words) | Kind::Choices(words) | Kind::Integer { words, .. } => words,
            _ => &[],
        };
        words.iter().copied().zip(self.numbers.iter().copied())
    }

    fn to_mqi(self, value: &Value) -> Inquired {
        Inquired::Integer(match (value, self.text_bytes()) {
            (Value::Text(list), Some(bytes)) if matches!(self.kind, Kind::List { .. }) => {
                let items = list.split_terminator(',').flat_map(|item| field(item, bytes));
                return Inquired::Text(items.collect());
            }
            (Value::Text(text), Some(bytes)) => return padded(text, bytes),
            // Stored words are not checked on reading, so a later version may have left one.
            (Value::Text(text), None) => self
                .numbered_words()
                .find_map(|(word, number)| (word == text).then_some(number))
                .unwrap_or(MQIAV_UNDEFINED),
            (Value::Integer(number), _) => i32::try_from(*number).unwrap_or(i32::MAX),
            (Value::Flag(on), _) => i32::from(*on),
        })
    }

    fn read_mqi(&self, value: &Inquired) -> Option<Value> {
        match (self.kind, value) {
            (Kind::Text { maximum_bytes }, Inquired::Text(field)) => {
                let before_nul = field.split(|byte| *byte == 0).next()?;
                let text = str::from_utf8(before_nul).ok()?.trim_end_matches(' ');
                (text.len() <= maximum_bytes).then(|| text.into())
            }
            (Kind::Integer { minimum, maximum, .. }, &Inquired::Integer(number)) => {
                let number = i64::from(number);
                (minimum..=maximum).contains(&number).then_some(Value::Integer(number))
            }
            (Kind::Choice(_), &Inquired::Integer(given)) => self
                .numbered_words()
                .find(|(_, number)| *number == given)
                .map(|(word, _)| word.into()),
            (Kind::Flag, &Inquired::Integer(number @ (0 | 1))) => Some(Value::Flag(number == 1)),
            _ => None,
        }
    }
}
