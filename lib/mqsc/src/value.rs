//! The value of an attribute.

/// The value of an attribute.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    Integer(i64),
    /// A string without trailing blanks, or an enumeration's upper-case word.
    Text(String),
    /// A keyword that stands alone, as SHARE and NOSHARE do. It also serves for YES and NO in status.
    Flag(bool),
}

/// A borrowed [`Value`], which a constant table can hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueRef<'a> {
    Integer(i64),
    Text(&'a str),
    Flag(bool),
}

impl Value {
    pub fn borrowed(&self) -> ValueRef<'_> {
        match self {
            Self::Integer(number) => ValueRef::Integer(*number),
            Self::Text(text) => ValueRef::Text(text),
            Self::Flag(on) => ValueRef::Flag(*on),
        }
    }
}

impl From<ValueRef<'_>> for Value {
    fn from(value: ValueRef<'_>) -> Self {
        match value {
            ValueRef::Integer(number) => Self::Integer(number),
            ValueRef::Text(text) => Self::Text(text.to_owned()),
            ValueRef::Flag(on) => Self::Flag(on),
        }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

/// `text` made safe to print on one line: a tab becomes a blank, and other control characters `?`.
pub fn printable(text: &str) -> String {
    let replace = |character: char| match character {
        '\t' => ' ',
        _ if character.is_control() => '?',
        _ => character,
    };
    text.chars().map(replace).collect()
}
