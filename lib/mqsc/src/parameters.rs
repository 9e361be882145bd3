//! Reading a command's parameters as numbers, choices, names and text.

use std::collections::BTreeSet;
use std::fmt;

use mqi::QueueName;

use crate::error::{alternatives, excerpt, reject};
use crate::grammar::{Parameter, Word};
use crate::{Kind, SyntaxError, Value};

/// The parameters after the object, from which a command takes those that it knows.
pub(crate) struct Parameters {
    /// The verb and object type, for messages.
    command: String,
    rest: Vec<Parameter>,
    /// What was looked for, and so is valid in this command.
    sought: Vec<&'static str>,
}

impl Parameters {
    pub fn new(command: String, rest: Vec<Parameter>) -> Result<Self, SyntaxError> {
        let mut seen = BTreeSet::new();
        if let Some(repeated) = rest.iter().find(|parameter| !seen.insert(&parameter.keyword)) {
            reject!("{} is given twice", excerpt(&repeated.keyword));
        }
        Ok(Self { command, rest, sought: Vec::new() })
    }

    pub fn take(&mut self, keyword: &'static str) -> Option<Parameter> {
        self.sought.push(keyword);
        let index = self.rest.iter().position(|parameter| parameter.keyword == keyword)?;
        Some(self.rest.remove(index))
    }

    /// Whether a keyword that takes no value is there.
    pub fn take_bare(&mut self, keyword: &'static str) -> Result<bool, SyntaxError> {
        Ok(self.take(keyword).map(|parameter| parameter.bare()).transpose()?.is_some())
    }

    /// As [`Self::take_bare`], for a keyword that is for programs, and so is never suggested.
    pub fn take_unlisted(&mut self, keyword: &'static str) -> Result<bool, SyntaxError> {
        self.take_bare(keyword).inspect(|_| _ = self.sought.pop())
    }

    /// Whether `on` is there rather than `off`, which is the default.
    pub fn take_switch(
        &mut self,
        on: &'static str,
        off: &'static str,
    ) -> Result<bool, SyntaxError> {
        match (self.take_bare(on)?, self.take_bare(off)?) {
            (true, true) => reject!("{on} and {off} contradict each other"),
            (is_on, _) => Ok(is_on),
        }
    }

    pub fn take_choice(
        &mut self,
        keyword: &'static str,
        choices: &[&'static str],
    ) -> Result<Option<&'static str>, SyntaxError> {
        let Some(parameter) = self.take(keyword) else { return Ok(None) };
        let chosen = parameter.only_word().and_then(|word| word.among(choices));
        chosen.map(Some).ok_or_else(|| parameter.needs(&alternatives(choices)))
    }

    /// The type that a DISPLAY is limited to. ALL is no limit, and the keyword alone asks to see
    /// the type, which is always shown.
    pub fn take_type(
        &mut self,
        keyword: &'static str,
        choices: &[&'static str],
    ) -> Result<Option<&'static str>, SyntaxError> {
        self.rest.retain(|given| given.keyword != keyword || given.words.is_some());
        Ok(self.take_choice(keyword, choices)?.filter(|word| *word != "ALL"))
    }

    pub fn rest(&self) -> &[Parameter] {
        &self.rest
    }

    /// The error for a keyword that was not sought and is not among `others`.
    pub fn unknown(
        &self,
        keyword: &str,
        others: impl Iterator<Item = &'static str>,
    ) -> SyntaxError {
        let valid: BTreeSet<_> = others.chain(self.sought.iter().copied()).collect();
        SyntaxError::unknown(keyword, &format!("a keyword of {}", self.command), valid)
    }

    /// Checks that nothing is left over.
    pub fn finish(self) -> Result<(), SyntaxError> {
        self.rest.first().map_or(Ok(()), |extra| Err(self.unknown(&extra.keyword, [].into_iter())))
    }
}

impl Parameter {
    /// Checks that there is no value.
    pub fn bare(&self) -> Result<(), SyntaxError> {
        if self.words.is_some() {
            reject!("{self} is not valid: {} takes no value here", self.keyword);
        }
        Ok(())
    }

    pub fn queue_name(&self) -> Result<QueueName, SyntaxError> {
        let name = self.only_word().and_then(|word| word.trimmed().parse().ok());
        name.ok_or_else(|| self.needs(NAME_RULE))
    }

    /// The value, checked against `kind`.
    pub fn value(&self, kind: Kind) -> Result<Value, SyntaxError> {
        let value = match (kind, self.words.as_deref()) {
            (Kind::Text { .. } | Kind::Name, Some([])) => Some(Value::from("")),
            (Kind::Choices(choices), Some(words @ [_, ..])) => {
                let chosen: Option<Vec<_>> = words.iter().map(|word| word.among(choices)).collect();
                chosen.map(|chosen| Value::Text(chosen.join(",")))
            }
            (Kind::List { maximum_items, .. }, Some(words)) if words.len() <= maximum_items => {
                let items = words.iter().map(Word::trimmed).filter(|item| !item.is_empty());
                let is_valid = words.iter().all(|word| word.value(kind).is_some());
                is_valid.then(|| Value::Text(items.collect::<Vec<_>>().join(",")))
            }
            (_, Some([word])) => word.value(kind),
            _ => None,
        };
        value.ok_or_else(|| self.needs(&describe(kind)))
    }

    pub fn only_word(&self) -> Option<&Word> {
        match self.words.as_deref() {
            Some([word]) => Some(word),
            _ => None,
        }
    }

    /// The error for a value that is missing, or is not `what`.
    pub fn needs(&self, what: &str) -> SyntaxError {
        SyntaxError::Invalid(match self.words {
            Some(_) => format!("{self} is not valid: use {what}"),
            None => format!("{self} needs a value in parentheses: {what}"),
        })
    }
}

/// Shows the parameter as it was understood, cut short for a message.
impl fmt::Display for Parameter {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&excerpt(&self.keyword))?;
        let Some(words) = &self.words else { return Ok(()) };
        let spell = |word: &Word| match word.quoted {
            true => format!("'{}'", word.text.replace('\'', "''")),
            false => word.text.clone(),
        };
        write!(formatter, "({})", excerpt(&words.iter().map(spell).collect::<Vec<_>>().join(" ")))
    }
}

impl Word {
    /// MQ pads text with blanks, so trailing ones mean nothing, and `' '` equals `''`.
    pub fn trimmed(&self) -> &str {
        self.text.trim_end_matches(' ')
    }

    pub fn among(&self, choices: &[&'static str]) -> Option<&'static str> {
        choices.iter().copied().find(|choice| choice.eq_ignore_ascii_case(self.trimmed()))
    }

    pub fn value(&self, kind: Kind) -> Option<Value> {
        let text = self.trimmed();
        match kind {
            Kind::Integer { minimum, maximum, words } => {
                let number =
                    text.parse().ok().filter(|number| (minimum..=maximum).contains(number));
                number.map(Value::Integer).or_else(|| self.among(words).map(Value::from))
            }
            Kind::Tally => text.parse().ok().map(Value::Integer),
            Kind::Choice(words) | Kind::Choices(words) => self.among(words).map(Value::from),
            Kind::Text { maximum_bytes } => {
                let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"./_%*+".contains(&byte);
                let valid = text.len() <= maximum_bytes && (self.quoted || text.bytes().all(plain));
                valid.then(|| text.into())
            }
            Kind::List { item_bytes, .. } => {
                self.value(Kind::Text { maximum_bytes: item_bytes }).filter(|_| !text.contains(','))
            }
            Kind::Hex { bytes } => {
                let digits = 2 * bytes;
                let valid = text.len() <= digits && text.bytes().all(|it| it.is_ascii_hexdigit());
                valid.then(|| Value::Text(format!("{:0<digits$}", text.to_ascii_uppercase())))
            }
            Kind::Name => {
                (text.is_empty() || text.parse::<QueueName>().is_ok()).then(|| text.into())
            }
            Kind::Flag => self.among(&["YES", "NO"]).map(|word| Value::Flag(word == "YES")),
        }
    }
}

pub(crate) const NAME_RULE: &str = "a name of 1 to 48 characters from A-Z a-z 0-9 . _ / %";

/// What is valid for `kind`, to follow "use".
pub(crate) fn describe(kind: Kind) -> String {
    match kind {
        Kind::Integer { minimum, maximum, words } => {
            let range = format!("a whole number from {minimum} to {maximum}");
            alternatives(&[&[range.as_str()], words].concat())
        }
        Kind::Tally => "a whole number, YES or NO".to_owned(),
        Kind::Choice(words) => alternatives(words),
        Kind::Choices(words) => format!("a list of {}", alternatives(words)),
        Kind::Text { maximum_bytes } => {
            format!("text of at most {maximum_bytes} bytes, in single quotes")
        }
        Kind::List { item_bytes, maximum_items } => {
            format!("up to {maximum_items} texts, each of at most {item_bytes} bytes and no comma")
        }
        Kind::Hex { bytes } => format!("up to {} hexadecimal digits", 2 * bytes),
        Kind::Name => format!("' ' or {NAME_RULE}"),
        Kind::Flag => "YES or NO".to_owned(),
    }
}
