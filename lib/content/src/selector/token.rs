//! The words of a selection string.

use winnow::ascii::{digit0, digit1, hex_digit0, hex_digit1};
use winnow::combinator::{alt, delimited, not, opt, preceded, repeat, terminated};
use winnow::error::EmptyError;
use winnow::prelude::*;
use winnow::token::{one_of, take_till, take_while};

use crate::properties::name::{continues_name, starts_name};
use crate::properties::value::from_hex;

type Parsed<T> = Result<T, EmptyError>;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token<'a> {
    /// A keyword or a name.
    Word(&'a str),
    Symbol(&'a str),
    /// Wide enough for the digits of the lowest 64-bit integer, whose sign is another token.
    Integer(i128),
    Float(f64),
    Text(String),
    Bytes(Vec<u8>),
}

pub(super) fn token<'a>(input: &mut &'a str) -> Parsed<Token<'a>> {
    let in_word = |character| continues_name(character) || character == '.';
    let word = (one_of(starts_name), take_while(0.., in_word)).take();
    let number = alt((float.map(Token::Float), integer.map(Token::Integer)));
    let single = one_of(['=', '<', '>', '+', '-', '*', '/', '(', ')', ',']).take();
    alt((
        word.map(Token::Word),
        text.map(Token::Text),
        bytes.map(Token::Bytes),
        terminated(number, not(one_of(in_word))),
        alt(("<>", "<=", ">=", single)).map(Token::Symbol),
    ))
    .parse_next(input)
}

fn text(input: &mut &str) -> Parsed<String> {
    let piece = alt((take_till(1.., '\''), "''".value("'")));
    delimited('\'', repeat(0.., piece), '\'').parse_next(input)
}

fn bytes(input: &mut &str) -> Parsed<Vec<u8>> {
    delimited(alt(("0x\"", "0X\"")), hex_digit0, '"').verify_map(from_hex).parse_next(input)
}

/// As in Java: decimal, hexadecimal after `0x`, or octal after `0`.
fn integer(input: &mut &str) -> Parsed<i128> {
    let hexadecimal = preceded(alt(("0x", "0X")), hex_digit1).map(|digits| (digits, 16));
    let other = digit1.map(|digits: &str| (digits, if digits.starts_with('0') { 8 } else { 10 }));
    terminated(alt((hexadecimal, other)), opt(one_of(['l', 'L'])))
        .verify_map(|(digits, radix)| i128::from_str_radix(digits, radix).ok())
        .parse_next(input)
}

fn float(input: &mut &str) -> Parsed<f64> {
    let exponent = || (one_of(['e', 'E']), opt(one_of(['+', '-'])), digit1);
    let pointed = alt(((digit1, '.', digit0).void(), ('.', digit1).void()));
    let digits = alt(((pointed, opt(exponent())).take(), (digit1, exponent()).take()));
    (digits, opt(one_of(['f', 'F', 'd', 'D'])))
        .verify_map(|(digits, suffix): (&str, _)| match suffix {
            Some('f' | 'F') => digits.parse::<f32>().ok().map(f64::from),
            _ => digits.parse().ok(),
        })
        .verify(|number: &f64| number.is_finite())
        .parse_next(input)
}
