//! Conversion of plain text.

use libmqm_sys as mq;
use mqi::{MessageDescriptor, Reason};

use super::pages::{self, Page};
use crate::order::Order;

/// How characters and numbers are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Charset {
    pub ccsid: i32,
    /// `MQENC_*`. Its integer part is also the byte order of UTF-16.
    pub encoding: i32,
}

impl Charset {
    /// UTF-8, with this machine's numbers.
    pub const UTF8: Self = Self { ccsid: 1208, encoding: mq::MQENC_NATIVE };

    /// That of the data which `descriptor` describes.
    pub fn of(descriptor: &MessageDescriptor) -> Self {
        Self { ccsid: descriptor.coded_char_set_id, encoding: descriptor.encoding }
    }

    /// What a header in this charset means by the Encoding and CodedCharSetId that it holds.
    pub(crate) fn followed_by(self, encoding: i32, ccsid: i32) -> Self {
        let inherits = matches!(ccsid, mq::MQCCSI_INHERIT | mq::MQCCSI_DEFAULT);
        Self { ccsid: if inherits { self.ccsid } else { ccsid }, encoding }
    }

    pub(crate) fn is_utf16(self) -> bool {
        matches!(Codec::of(self.ccsid, Order::Big), Some(Codec::Utf16(_)))
    }
}

/// Converted text, and what was lost on the way.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Converted {
    pub bytes: Vec<u8>,
    /// A substitute stands for a character that the target lacks, or for malformed input.
    pub substituted: bool,
    /// The input holds bytes that are not valid UTF-8 or UTF-16.
    pub malformed: bool,
    /// The input ends inside a character, which is left out (`MQRC_DBCS_ERROR`).
    pub ends_inside_character: bool,
    /// Only some whole characters fit in the target (`MQRC_CONVERTED_MSG_TOO_BIG`).
    pub overflowed: bool,
}

/// Converts all of `input`. Fails for a CCSID that is unknown, or UTF-16 of no byte order.
pub fn convert_text(from: Charset, to: Charset, input: &[u8]) -> Result<Converted, Reason> {
    convert_text_within(from, to, input, usize::MAX)
}

/// As [`convert_text`], but stops at the first character that would pass `max_bytes`.
pub fn convert_text_within(
    from: Charset,
    to: Charset,
    mut input: &[u8],
    max_bytes: usize,
) -> Result<Converted, Reason> {
    let marked = if from.is_utf16() { take_byte_order_mark(&mut input) } else { None };
    let source_errors = (mq::MQRC_SOURCE_CCSID_ERROR, mq::MQRC_SOURCE_INTEGER_ENC_ERROR);
    let target_errors = (mq::MQRC_TARGET_CCSID_ERROR, mq::MQRC_TARGET_INTEGER_ENC_ERROR);
    let source = Codec::checked(from.ccsid, marked.or(Order::of(from.encoding)), source_errors)?;
    let target = Codec::checked(to.ccsid, Order::of(to.encoding), target_errors)?;

    let bytes = Vec::with_capacity(input.len().min(max_bytes));
    let mut converted = Converted { bytes, ..Converted::default() };
    while !input.is_empty() {
        let character = match source.take(&mut input) {
            Ok(character) => character,
            Err(Flaw::Incomplete) => {
                converted.ends_inside_character = true;
                break;
            }
            Err(flaw) => {
                converted.substituted = true;
                converted.malformed |= flaw == Flaw::Malformed;
                char::REPLACEMENT_CHARACTER
            }
        };
        let before = converted.bytes.len();
        let is_exact = target.push(character, &mut converted.bytes);
        if converted.bytes.len() > max_bytes {
            converted.bytes.truncate(before);
            converted.overflowed = true;
            break;
        }
        converted.substituted |= !is_exact;
    }
    Ok(converted)
}

fn take_byte_order_mark(input: &mut &[u8]) -> Option<Order> {
    let (order, rest) = match *input {
        [0xFE, 0xFF, rest @ ..] => (Order::Big, rest),
        [0xFF, 0xFE, rest @ ..] => (Order::Little, rest),
        _ => return None,
    };
    *input = rest;
    Some(order)
}

#[derive(Clone, Copy)]
enum Codec {
    Utf8,
    Utf16(Order),
    Page(&'static Page),
}

#[derive(PartialEq)]
enum Flaw {
    Undefined,
    Malformed,
    Incomplete,
}

impl Codec {
    fn of(ccsid: i32, order: Order) -> Option<Self> {
        Some(match ccsid {
            1208 => Self::Utf8,
            // The last two are UTF-16 as of older versions of Unicode.
            1200 | 13488 | 17584 => Self::Utf16(order),
            819 => Self::Page(&pages::LATIN_819),
            1252 => Self::Page(&pages::WINDOWS_1252),
            37 => Self::Page(&pages::EBCDIC_37),
            500 => Self::Page(&pages::EBCDIC_500),
            1047 => Self::Page(&pages::EBCDIC_1047),
            _ => return None,
        })
    }

    fn checked(
        ccsid: i32,
        order: Option<Order>,
        (unknown, orderless): (i32, i32),
    ) -> Result<Self, Reason> {
        match Self::of(ccsid, order.unwrap_or(Order::Big)) {
            None => Err(Reason(unknown)),
            Some(Self::Utf16(_)) if order.is_none() => Err(Reason(orderless)),
            Some(codec) => Ok(codec),
        }
    }

    /// Takes one character, or the bytes that fail to be one.
    fn take(self, input: &mut &[u8]) -> Result<char, Flaw> {
        let (bytes, character) = match (self, *input) {
            (_, []) => return Err(Flaw::Incomplete),
            (Self::Page(page), [byte, ..]) => (1, page.decode(*byte).ok_or(Flaw::Undefined)),
            (Self::Utf8, [byte, ..]) if byte.is_ascii() => (1, Ok(char::from(*byte))),
            (Self::Utf8, _) => first_of_utf8(&input[..input.len().min(4)]),
            (Self::Utf16(order), _) => first_of_utf16(order, input),
        };
        *input = &input[bytes..];
        character
    }

    /// Appends `character`, or else a substitute and returns false.
    fn push(self, character: char, output: &mut Vec<u8>) -> bool {
        match self {
            Self::Utf8 => output.extend(character.encode_utf8(&mut [0; 4]).bytes()),
            Self::Utf16(order) => {
                for unit in character.encode_utf16(&mut [0; 2]) {
                    output.extend(order.arrange(unit.to_le_bytes()));
                }
            }
            Self::Page(page) => {
                let byte = page.encode(character);
                output.push(byte.unwrap_or(page.substitute));
                return byte.is_some();
            }
        }
        true
    }
}

fn first_of_utf8(window: &[u8]) -> (usize, Result<char, Flaw>) {
    if let Some(first) = window.utf8_chunks().next().and_then(|chunk| chunk.valid().chars().next())
    {
        return (first.len_utf8(), Ok(first));
    }
    match str::from_utf8(window).err().and_then(|error| error.error_len()) {
        Some(bytes) => (bytes, Err(Flaw::Malformed)),
        None => (0, Err(Flaw::Incomplete)),
    }
}

fn first_of_utf16(order: Order, input: &[u8]) -> (usize, Result<char, Flaw>) {
    let units = input.as_chunks().0.iter().map(|pair| u16::from_le_bytes(order.arrange(*pair)));
    match char::decode_utf16(units).next() {
        Some(Ok(first)) => (2 * first.len_utf16(), Ok(first)),
        Some(Err(error)) if input.len() >= 4 || error.unpaired_surrogate() >= 0xDC00 => {
            (2, Err(Flaw::Malformed))
        }
        _ => (0, Err(Flaw::Incomplete)),
    }
}
