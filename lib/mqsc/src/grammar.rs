//! The shape that every command shares: keywords, some with values in parentheses.
//!
//! ```text
//! command   = { parameter } [ ";" ]
//! parameter = bare [ "(" { quoted | bare } ")" ]
//! ```
//!
//! Blanks and commas separate. Nothing here knows what a keyword means.

use winnow::combinator::{alt, delimited, opt, preceded, repeat};
use winnow::error::EmptyError;
use winnow::prelude::*;
use winnow::token::{take_till, take_while};

use crate::SyntaxError;
use crate::error::{excerpt, reject};

const SEPARATORS: [char; 5] = [' ', '\t', '\r', '\n', ','];

/// A keyword, in upper case, and what stood in the parentheses after it.
#[derive(Debug)]
pub(crate) struct Parameter {
    pub keyword: String,
    pub words: Option<Vec<Word>>,
}

/// One value. Unless it was quoted, it is in upper case.
#[derive(Debug)]
pub(crate) struct Word {
    pub text: String,
    pub quoted: bool,
}

pub(crate) fn split(mut input: &str) -> Result<Vec<Parameter>, SyntaxError> {
    let input = &mut input;
    let mut parameters = Vec::new();
    while let Some(keyword) = next(input, bare) {
        check_characters(&keyword, "the command")?;
        let words = next(input, '(').map(|_| words(input, &keyword)).transpose()?;
        parameters.push(Parameter { keyword, words });
    }
    next(input, ';');
    match input.trim_matches(SEPARATORS) {
        "" => Ok(parameters),
        rest => reject!("a keyword is expected at {}", excerpt(rest)),
    }
}

/// Reads up to and including the closing parenthesis.
fn words(input: &mut &str, keyword: &str) -> Result<Vec<Word>, SyntaxError> {
    let place = format!("the value of {}", excerpt(keyword));
    let mut words = Vec::new();
    while let Some(word) = next(input, word) {
        check_characters(&word.text, &place)?;
        words.push(word);
    }
    if next(input, ')').is_some() {
        return Ok(words);
    }
    match input.trim_start_matches(SEPARATORS).chars().next() {
        Some('\'') => reject!("{place} has no closing quote"),
        Some('(') => reject!("{place} has no closing parenthesis, or needs quotes around it"),
        _ => reject!("{place} has no closing parenthesis"),
    }
}

/// Takes `token` if it comes next, after any separators.
fn next<'a, T>(input: &mut &'a str, token: impl Parser<&'a str, T, EmptyError>) -> Option<T> {
    opt(preceded(take_while(0.., SEPARATORS), token)).parse_next(input).ok().flatten()
}

fn word(input: &mut &str) -> Result<Word, EmptyError> {
    let quoted = quoted.map(|text| Word { text, quoted: true });
    alt((quoted, bare.map(|text| Word { text, quoted: false }))).parse_next(input)
}

fn bare(input: &mut &str) -> Result<String, EmptyError> {
    take_till(1.., (SEPARATORS, ['(', ')', '\'', ';']))
        .map(str::to_ascii_uppercase)
        .parse_next(input)
}

fn quoted(input: &mut &str) -> Result<String, EmptyError> {
    let piece = alt((take_till(1.., '\''), "''".value("'")));
    delimited('\'', repeat(0.., piece), '\'').parse_next(input)
}

fn check_characters(text: &str, place: &str) -> Result<(), SyntaxError> {
    // Decoding leaves this character in place of bytes that are not UTF-8.
    if text.contains(char::REPLACEMENT_CHARACTER) {
        reject!("{place} holds bytes that are not UTF-8; save the script as UTF-8");
    }
    if let Some(control) = text.chars().find(|character| character.is_control()) {
        reject!("{place} holds the control character U+{:04X}", u32::from(control));
    }
    Ok(())
}
