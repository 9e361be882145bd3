//! Conversion of programmable command formats: an MQCFH, then parameters to the end of the data.

use libmqm_sys::{self as mq, pcf};

use super::Charset;
use super::copier::{Copier, MALFORMED, Stop};

const HEADER_BYTES: usize = 36;

enum Values {
    /// Integers of so many bytes each.
    Integers(usize),
    /// CodedCharSetId, StringLength and a string.
    String,
    /// CodedCharSetId, Count, StringLength and the strings.
    Strings,
}

/// Each Type, how many MQLONGs follow its StrucLength, and what follows them.
const PARAMETERS: [(i32, usize, Values); 11] = [
    (pcf::MQCFT_INTEGER, 1, Values::Integers(4)),
    (pcf::MQCFT_INTEGER_LIST, 2, Values::Integers(4)),
    (pcf::MQCFT_INTEGER_FILTER, 2, Values::Integers(4)),
    (pcf::MQCFT_INTEGER64, 2, Values::Integers(8)),
    (pcf::MQCFT_INTEGER64_LIST, 2, Values::Integers(8)),
    (pcf::MQCFT_BYTE_STRING, 2, Values::Integers(1)),
    (pcf::MQCFT_BYTE_STRING_FILTER, 3, Values::Integers(1)),
    // A group's members simply follow it.
    (pcf::MQCFT_GROUP, 1, Values::Integers(4)),
    (pcf::MQCFT_STRING, 1, Values::String),
    (pcf::MQCFT_STRING_FILTER, 2, Values::String),
    (pcf::MQCFT_STRING_LIST, 1, Values::Strings),
];

pub(super) fn convert(copier: &mut Copier) -> Result<(), Stop> {
    copier.copy_number()?;
    if copier.copy_length()? != HEADER_BYTES {
        return Err(MALFORMED);
    }
    copier.copy_integers(4, HEADER_BYTES - 8)?;
    while !copier.input.is_empty() {
        convert_parameter(copier)?;
    }
    Ok(())
}

fn convert_parameter(copier: &mut Copier) -> Result<(), Stop> {
    let start = copier.output.len();
    let kind = copier.copy_number()?;
    let (_, numbers, values) = PARAMETERS.iter().find(|row| row.0 == kind).ok_or(MALFORMED)?;
    let bytes = copier.copy_length()?.checked_sub(8 + 4 * numbers).ok_or(MALFORMED)?;
    copier.copy_integers(4, 4 * numbers)?;
    if let Values::Integers(width) = values {
        return copier.copy_integers(*width, bytes);
    }
    let (strings, rest) = copier.input.split_at_checked(bytes).ok_or(Stop::Short)?;
    copier.input = strings;
    match convert_strings(copier, matches!(values, Values::Strings)) {
        Err(Stop::Short) => return Err(MALFORMED),
        outcome => outcome?,
    }
    copier.input = rest;
    let length = (copier.output.len() - start).next_multiple_of(4);
    copier.output.resize(start + length, 0);
    copier.patch_length(start + 4, length)
}

fn convert_strings(copier: &mut Copier, is_list: bool) -> Result<(), Stop> {
    let ccsid = copier.take_number()?;
    let from = copier.from.followed_by(copier.from.encoding, ccsid);
    copier.push_number(if ccsid == mq::MQCCSI_DEFAULT { ccsid } else { copier.to.ccsid });
    let count = if is_list { copier.copy_length()? } else { 1 };
    let (offset, bytes) = (copier.output.len(), copier.copy_length()?);
    // Empty strings use no input, so nothing else would bound their count.
    if bytes == 0 {
        return Ok(());
    }
    let widest = widest(copier, from, count, bytes)?;
    for _ in 0..count {
        let text = copier.take_text(from, bytes)?;
        copier.push_field(&text, widest)?;
    }
    copier.patch_length(offset, widest)
}

/// The length that the next `count` strings will share. It leaves them in the input.
fn widest(copier: &mut Copier, from: Charset, count: usize, bytes: usize) -> Result<usize, Stop> {
    let strings = copier.input;
    let mut widest = 0;
    for _ in 0..count {
        widest = widest.max(copier.take_text(from, bytes)?.len());
    }
    copier.input = strings;
    Ok(widest)
}
