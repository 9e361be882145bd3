//! What any command does and to what, for judging whether its user may run it.

use crate::grammar::{self, Parameter};
use crate::vocabulary;

pub struct Outline {
    /// These two are spelt out in full.
    pub verb: &'static str,
    pub object: &'static str,
    /// The object, and what follows it.
    parameters: Vec<Parameter>,
}

impl Outline {
    /// None only for a command that does not parse either.
    pub fn of(text: &str) -> Option<Self> {
        let mut parameters = grammar::split(text).ok()?;
        let [verb, object, ..] = &parameters[..] else { return None };
        let (verb, object) = vocabulary::resolve(&verb.keyword, Some(&object.keyword)).ok()?;
        parameters.remove(0);
        Some(Self { verb, object, parameters })
    }

    /// The object's name, or blank.
    pub fn name(&self) -> &str {
        self.parameters[0].only_word().map_or("", |word| word.trimmed())
    }

    pub fn keywords(&self) -> impl Iterator<Item = &str> {
        self.parameters[1..].iter().map(|parameter| parameter.keyword.as_str())
    }

    /// A keyword's one value, or blank.
    pub fn value(&self, keyword: &str) -> &str {
        let given = self.parameters[1..].iter().find(|parameter| parameter.keyword == keyword);
        given.and_then(Parameter::only_word).map_or("", |word| word.trimmed())
    }
}
