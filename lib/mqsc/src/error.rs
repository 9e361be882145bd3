//! Why a command cannot be run.

use mqi::CommandOutcome;

use crate::{MAX_COMMAND_BYTES, Response, printable};

/// Why a command cannot be run. The text names the cause, the word at fault and what is valid there.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SyntaxError {
    /// It is not valid MQSC.
    #[error("{0}")]
    Invalid(String),
    /// It is MQSC, but asks for something that this queue manager does not do.
    #[error("{0}")]
    NotSupported(String),
}

impl SyntaxError {
    /// The answer to the command. One that is not supported counts as failed, not as a syntax error.
    pub fn response(&self) -> Response {
        match self {
            Self::Invalid(cause) => Response {
                outcome: CommandOutcome::SyntaxError,
                text: format!("AMQ8405I: Syntax error detected: {cause}.\n"),
            },
            Self::NotSupported(cause) => Response::refused(cause),
        }
    }

    pub(crate) fn too_long() -> Self {
        Self::Invalid(format!("the command is longer than the limit of {MAX_COMMAND_BYTES} bytes"))
    }

    pub(crate) fn not_supported(what: &str) -> Self {
        Self::NotSupported(format!("{what} is not supported"))
    }

    /// `word` is none of `valid`. A long list is narrowed to the words that begin most like it.
    pub(crate) fn unknown<'a>(
        word: &str,
        role: &str,
        valid: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        const MAX_LISTED: usize = 30;
        let mut valid: Vec<_> = valid.into_iter().collect();
        let shared =
            |other: &str| word.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
        let most = valid.iter().map(|other| shared(other)).max().unwrap_or(0);
        let advice = if valid.is_empty() {
            "nothing more belongs here".to_owned()
        } else if valid.len() > MAX_LISTED && most > 1 {
            valid.retain(|other| shared(other) == most);
            format!("perhaps you meant {}", alternatives(&valid))
        } else {
            format!("use {}", alternatives(&valid))
        };
        Self::Invalid(format!("{} is not {role}; {advice}", excerpt(word)))
    }
}

/// Returns a [`SyntaxError::Invalid`] with the formatted cause.
macro_rules! reject {
    ($($cause:tt)*) => {
        return Err($crate::SyntaxError::Invalid(format!($($cause)*)))
    };
}
pub(crate) use reject;

/// `A, B or C`.
pub(crate) fn alternatives(words: &[&str]) -> String {
    match words {
        [] => String::new(),
        [only] => (*only).to_owned(),
        [others @ .., last] => format!("{} or {last}", others.join(", ")),
    }
}

/// The user's text, cut short and made safe for a message.
pub(crate) fn excerpt(text: &str) -> String {
    const MAX_CHARACTERS: usize = 72;
    let shown = match text.char_indices().nth(MAX_CHARACTERS) {
        Some((end, _)) => printable(&text[..end]) + "...",
        None => printable(text),
    };
    shown.chars().map(reveal).collect()
}

/// Text copied from a web page has characters that look like a blank or like nothing.
fn reveal(character: char) -> String {
    let has_no_width = matches!(character, '\u{200B}'..='\u{200F}' | '\u{2060}' | '\u{FEFF}');
    if has_no_width || (character.is_whitespace() && character != ' ') {
        format!("<U+{:04X}>", u32::from(character))
    } else {
        character.to_string()
    }
}
