//! Generic names.

use std::fmt;

use mqi::QueueName;

use crate::SyntaxError;
use crate::grammar::Parameter;
use crate::parameters::NAME_RULE;

/// A name, or the start of one followed by `*`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NamePattern {
    prefix: String,
    generic: bool,
}

impl NamePattern {
    /// The name without its `*`. Everything that matches starts with it.
    pub fn prefix(&self) -> &str {
        &self.prefix
    }

    pub fn is_generic(&self) -> bool {
        self.generic
    }

    pub fn matches(&self, name: &str) -> bool {
        if self.generic { name.starts_with(&self.prefix) } else { name == self.prefix }
    }

    pub(crate) fn any() -> Self {
        Self::new("*")
    }

    pub(crate) fn exact(name: &str) -> Self {
        Self { prefix: name.to_owned(), generic: false }
    }

    pub fn new(text: &str) -> Self {
        let prefix = text.strip_suffix('*');
        Self { prefix: prefix.unwrap_or(text).to_owned(), generic: prefix.is_some() }
    }

    pub(crate) fn read(parameter: &Parameter) -> Result<Self, SyntaxError> {
        let pattern = parameter.only_word().map(|word| Self::new(word.trimmed()));
        pattern
            .filter(|pattern| {
                *pattern == Self::any() || pattern.prefix.parse::<QueueName>().is_ok()
            })
            .ok_or_else(|| parameter.needs(&format!("{NAME_RULE}, or its start and one final *")))
    }
}

impl fmt::Display for NamePattern {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}{}", self.prefix, if self.generic { "*" } else { "" })
    }
}
