//! Selection strings: conditions on a message's properties and descriptor, in a subset of SQL92.

mod evaluate;
mod grammar;
mod identifier;
mod like;
mod token;

use libmqm_sys as mq;
use mqi::{MessageDescriptor, Reason};

use crate::Properties;
use crate::properties::rfh2;

/// A selection string that is ready to test messages.
#[derive(Clone, Debug, PartialEq)]
pub struct Selector {
    text: String,
    condition: grammar::Expression,
}

/// Why a text is not a selection string.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{problem} at character {position} of the selection string")]
pub struct SelectorError {
    problem: &'static str,
    position: usize,
}

impl SelectorError {
    /// `MQRC_SELECTOR_SYNTAX_ERROR`
    pub fn reason(&self) -> Reason {
        Reason(mq::MQRC_SELECTOR_SYNTAX_ERROR)
    }
}

impl From<SelectorError> for Reason {
    fn from(error: SelectorError) -> Self {
        error.reason()
    }
}

impl Selector {
    /// The longest selection string.
    pub const MAX_BYTES: usize = 10_240;
    /// How deep parentheses, NOT and signs may nest.
    pub const MAX_DEPTH: usize = 64;

    /// A blank text selects every message.
    pub fn parse(text: &str) -> Result<Self, SelectorError> {
        let error = |problem, offset: usize| {
            let position = text[..text.floor_char_boundary(offset)].chars().count() + 1;
            SelectorError { problem, position }
        };
        if text.len() > Self::MAX_BYTES {
            return Err(error("the limit of 10,240 bytes is passed", Self::MAX_BYTES));
        }
        let condition = grammar::parse(text)
            .map_err(|fault| error(fault.problem, text.len() - fault.bytes_left))?;
        Ok(Self { text: text.to_owned(), condition })
    }

    /// The text that was parsed.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Whether the condition is true, rather than false or unknown.
    ///
    /// `data` is the message as stored, and may stop after its MQRFH2 headers. If they are
    /// malformed, the message has no properties.
    pub fn selects(&self, descriptor: &MessageDescriptor, data: &[u8]) -> bool {
        Self::test_of(descriptor, data)(self)
    }

    /// [`Self::selects`] for many selectors, which reads the message once.
    pub fn test_of(descriptor: &MessageDescriptor, data: &[u8]) -> impl Fn(&Self) -> bool + use<> {
        let (descriptor, properties) =
            rfh2::peek(descriptor, data).unwrap_or_else(|_| (*descriptor, Properties::new()));
        let message = evaluate::Message { descriptor, properties };
        move |selector| message.truth(&selector.condition) == Some(true)
    }
}
