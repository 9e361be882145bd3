//! Attributes as PCF has them, and the form of a DISPLAY that programs read.
//!
//! With [`Item::KEYWORD`], a DISPLAY answers with a line for each object and a tab between items.
//! An item is its keyword, `+` if it is shown unasked or else `-`, its selector, a letter for its
//! form, its width and its value, with a blank between each.

use std::fmt;

use libmqm_sys::MQIAV_NOT_APPLICABLE;

use crate::grammar::Word;
use crate::{Attribute, Kind, Value, printable};

/// Longer texts, such as topic strings, are not padded.
const MAX_PADDED_BYTES: usize = 1024;

/// A value in PCF's terms. A text comes with the width that it is padded to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Datum {
    Integer(i64),
    Integers(Vec<i32>),
    Text(String, usize),
    Texts(Vec<String>, usize),
    Bytes(Vec<u8>),
}

/// One thing that is shown of an object. The first is its name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Item {
    pub keyword: String,
    /// It is shown without being asked for.
    pub is_basic: bool,
    pub selector: Option<i32>,
    pub datum: Datum,
}

/// What stands for a choice or a flag in an [`Item`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Terms {
    Pcf,
    Mqsc,
}

impl Item {
    pub const KEYWORD: &str = "PCF";
    /// In its place, this gives choices as MQSC's words, and flags as YES or NO.
    pub const WORDS_KEYWORD: &str = "PCFWORDS";

    /// One that has no row in the table.
    pub(crate) fn plain(keyword: &str, text: &str) -> Self {
        let datum = Datum::Text(text.to_owned(), 0);
        Self { keyword: keyword.to_owned(), is_basic: true, selector: None, datum }
    }

    pub(crate) fn of(row: &Attribute, value: &Value, terms: Terms, is_basic: bool) -> Self {
        let datum = match (row.selector, row.kind, value) {
            _ if terms == Terms::Mqsc => in_words(row.kind, value),
            (None, Kind::Choice(_), Value::Text(word)) => Datum::Text(word.clone(), 0),
            _ => row.datum(value),
        };
        Self { keyword: row.keyword.to_owned(), is_basic, selector: row.selector, datum }
    }

    pub(crate) fn write_line(items: impl Iterator<Item = Self>) -> String {
        Vec::from_iter(items.map(|item| item.to_string())).join("\t") + "\n"
    }

    pub fn read_line(line: &str) -> Vec<Self> {
        line.split('\t').filter_map(Self::read).collect()
    }

    fn read(text: &str) -> Option<Self> {
        let [keyword, basic, selector, form, width, value] =
            Vec::from_iter(text.splitn(6, ' ')).try_into().ok()?;
        let (width, list) = (width.parse().ok()?, value.split_terminator(','));
        let datum = match form {
            "I" => Datum::Integer(value.parse().ok()?),
            "J" => Datum::Integers(list.map(|number| number.parse().ok()).collect::<Option<_>>()?),
            "T" => Datum::Text(value.to_owned(), width),
            "U" => Datum::Texts(list.map(str::to_owned).collect(), width),
            _ => Datum::Bytes(from_hex(value)),
        };
        let selector = selector.parse().ok().filter(|&selector| selector != 0);
        Some(Self { keyword: keyword.to_owned(), is_basic: basic == "+", selector, datum })
    }
}

fn in_words(kind: Kind, value: &Value) -> Datum {
    let text = |text: &str| Datum::Text(text.to_owned(), 0);
    match (kind, value) {
        (_, Value::Flag(false)) | (Kind::Tally, Value::Integer(0)) => text("NO"),
        (_, Value::Flag(true)) => text("YES"),
        (_, Value::Integer(number)) => Datum::Integer(*number),
        (Kind::Choices(_) | Kind::List { .. }, Value::Text(list)) => {
            Datum::Texts(list.split_terminator(',').map(str::to_owned).collect(), 0)
        }
        (_, Value::Text(words)) => text(words),
    }
}

impl fmt::Display for Item {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (form, width, value) = match &self.datum {
            Datum::Integer(number) => ('I', 0, number.to_string()),
            Datum::Integers(list) => {
                ('J', 0, Vec::from_iter(list.iter().map(i32::to_string)).join(","))
            }
            Datum::Text(text, width) => ('T', *width, printable(text)),
            Datum::Texts(list, width) => ('U', *width, printable(&list.join(","))),
            Datum::Bytes(bytes) => ('X', 0, hex(bytes)),
        };
        let (basic, selector) = (if self.is_basic { '+' } else { '-' }, self.selector.unwrap_or(0));
        write!(formatter, "{} {basic} {selector} {form} {width} {value}", self.keyword)
    }
}

impl Attribute {
    pub fn datum(&self, value: &Value) -> Datum {
        let number =
            |text: &str| self.numbered_words().find(|(word, _)| *word == text).map(|it| it.1);
        let text = match value {
            Value::Integer(number) if self.text_bytes().is_none() => {
                return Datum::Integer(*number);
            }
            Value::Integer(number) => &number.to_string(),
            Value::Flag(on) => return Datum::Integer((*on).into()),
            Value::Text(text) => text,
        };
        let items = text.split_terminator(',');
        match (self.kind, self.text_bytes()) {
            (Kind::Hex { .. }, _) => Datum::Bytes(from_hex(text)),
            (Kind::Choices(_), _) => Datum::Integers(items.filter_map(number).collect()),
            (Kind::List { item_bytes, .. }, _) => {
                Datum::Texts(items.map(str::to_owned).collect(), item_bytes)
            }
            (_, Some(width @ ..=MAX_PADDED_BYTES)) => Datum::Text(text.clone(), width),
            (_, Some(_)) => Datum::Text(text.clone(), 0),
            (_, None) => Datum::Integer(number(text).unwrap_or(MQIAV_NOT_APPLICABLE).into()),
        }
    }

    /// The attribute as a command would set it. None if it cannot have this value.
    pub fn spell(&self, datum: &Datum) -> Option<String> {
        match (self.kind, datum) {
            (Kind::Flag, Datum::Integer(0)) => Some(format!("NO{}", self.keyword)),
            (Kind::Flag, Datum::Integer(1)) => Some(self.keyword.to_owned()),
            _ => Some(format!("{}({})", self.keyword, self.spell_value(datum)?)),
        }
    }

    /// What stands between the parentheses.
    pub fn spell_value(&self, datum: &Datum) -> Option<String> {
        let word = |given: i64| {
            let found = self.numbered_words().find(|(_, number)| i64::from(*number) == given);
            found.map_or_else(|| given.to_string(), |(word, _)| word.to_owned())
        };
        let words = match (self.kind, datum) {
            (
                Kind::Integer { .. } | Kind::Choice(_) | Kind::Choices(_),
                &Datum::Integer(number),
            ) => {
                vec![word(number)]
            }
            (Kind::Choices(_), Datum::Integers(list)) => {
                list.iter().map(|&it| word(it.into())).collect()
            }
            (Kind::Text { .. } | Kind::Name | Kind::List { .. }, Datum::Text(text, _)) => {
                vec![text.clone()]
            }
            (Kind::List { .. }, Datum::Texts(list, _)) => list.clone(),
            (Kind::Hex { .. }, Datum::Bytes(bytes)) => vec![hex(bytes)],
            _ => return None,
        };
        let spell = |text: String| {
            let word = Word { text, quoted: true };
            word.value(self.kind).map(|_| quoted(&word.text))
        };
        Some(words.into_iter().map(spell).collect::<Option<Vec<_>>>()?.join(","))
    }
}

/// `text` as one value of a command, whatever it holds.
pub fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02X}")).collect()
}

/// As far as `digits` are hexadecimal.
pub fn from_hex(digits: &str) -> Vec<u8> {
    let byte = |pair: &[u8]| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok();
    digits.as_bytes().chunks(2).map_while(byte).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Attributes, Command, ObjectType, parse};

    #[test]
    fn a_line_keeps_its_layout() {
        let Ok(Command::DisplayObjects(display)) = parse("DISPLAY NAMELIST(*) NAMES NAMCOUNT PCF")
        else {
            panic!("not a display");
        };
        let mut namelist = Attributes::new(ObjectType::Namelist);
        namelist.set("NAMES", "A,b".into());
        let line = display.render("N", &namelist, &|_| None).unwrap();
        assert_eq!(line, "NAMELIST + 0 T 0 N\tNAMCOUNT - 19 I 0 0\tNAMES - 2020 U 48 A,b\n");
        assert_eq!(Item::write_line(Item::read_line(line.trim_end()).into_iter()), line);
    }

    #[test]
    fn every_default_comes_back_from_pcf_as_it_was() {
        for row in ObjectType::ALL.iter().flat_map(|object_type| object_type.attributes()) {
            if row.effect.is_read_only() || row.selector.is_none() {
                continue;
            }
            let spelled = row.spell(&row.datum(&row.default.into())).expect(row.keyword);
            let parameter = crate::grammar::split(&spelled).unwrap().remove(0);
            let value = match row.kind {
                Kind::Flag => Value::Flag(parameter.keyword == row.keyword),
                kind => parameter.value(kind).unwrap(),
            };
            assert_eq!(value.borrowed(), row.default, "{spelled}");
        }
    }
}
