//! Copies the fields of a structure from one charset to another.

use libmqm_sys as mq;
use mqi::Reason;

use super::{Charset, convert_text};
use crate::order::Order;

/// Why a conversion ended before the data did.
pub(super) enum Stop {
    /// The data ends inside a field.
    Short,
    Failed(Reason),
}

impl From<Reason> for Stop {
    fn from(reason: Reason) -> Self {
        Self::Failed(reason)
    }
}

pub(super) const MALFORMED: Stop = Stop::Failed(Reason(mq::MQRC_FORMAT_ERROR));
pub(super) const BAD_TEXT: Stop = Stop::Failed(Reason(mq::MQRC_NOT_CONVERTED));

pub(super) struct Copier<'a> {
    pub input: &'a [u8],
    pub output: &'a mut Vec<u8>,
    pub from: Charset,
    pub to: Charset,
    from_order: Order,
    to_order: Order,
}

impl<'a> Copier<'a> {
    pub fn new(
        input: &'a [u8],
        output: &'a mut Vec<u8>,
        from: Charset,
        to: Charset,
    ) -> Result<Self, Reason> {
        // A structure's fields have one byte for each character of a name.
        if from.is_utf16() {
            return Err(Reason(mq::MQRC_SOURCE_CCSID_ERROR));
        }
        if to.is_utf16() {
            return Err(Reason(mq::MQRC_TARGET_CCSID_ERROR));
        }
        let from_order =
            Order::of(from.encoding).ok_or(Reason(mq::MQRC_SOURCE_INTEGER_ENC_ERROR))?;
        let to_order = Order::of(to.encoding).ok_or(Reason(mq::MQRC_TARGET_INTEGER_ENC_ERROR))?;
        Ok(Self { input, output, from, to, from_order, to_order })
    }

    pub fn take(&mut self, bytes: usize) -> Result<&'a [u8], Stop> {
        self.input.split_off(..bytes).ok_or(Stop::Short)
    }

    pub fn take_number(&mut self) -> Result<i32, Stop> {
        self.from_order.take(&mut self.input).ok_or(Stop::Short)
    }

    pub fn push_number(&mut self, number: i32) {
        self.output.extend(self.to_order.bytes(number));
    }

    /// Overwrites the number that was copied to `offset`.
    pub fn patch_length(&mut self, offset: usize, length: usize) -> Result<(), Stop> {
        let length = i32::try_from(length).map_err(|_| MALFORMED)?;
        self.output[offset..offset + 4].copy_from_slice(&self.to_order.bytes(length));
        Ok(())
    }

    pub fn copy_number(&mut self) -> Result<i32, Stop> {
        self.take_number().inspect(|&number| self.push_number(number))
    }

    pub fn copy_length(&mut self) -> Result<usize, Stop> {
        usize::try_from(self.copy_number()?).map_err(|_| MALFORMED)
    }

    /// Copies `bytes` of integers that are `width` bytes each. A width of 1 is plain bytes.
    pub fn copy_integers(&mut self, width: usize, bytes: usize) -> Result<(), Stop> {
        let start = self.output.len();
        let integers = self.take(bytes)?;
        self.output.extend(integers);
        if self.from_order != self.to_order {
            self.output[start..].chunks_exact_mut(width).for_each(<[u8]>::reverse);
        }
        Ok(())
    }

    /// Takes a padded string, and returns it converted. Padding may be lost or gained.
    pub fn take_text(&mut self, from: Charset, bytes: usize) -> Result<Vec<u8>, Stop> {
        let mut text = self.take(bytes)?;
        if from.ccsid == self.to.ccsid {
            return Ok(text.to_vec());
        }
        // What follows a NUL is often uninitialised memory.
        if let Some(end) = text.iter().position(|&byte| byte == 0).filter(|_| !from.is_utf16()) {
            text = &text[..end];
        }
        let converted = convert_text(from, self.to, text)?;
        if converted.malformed { Err(BAD_TEXT) } else { Ok(converted.bytes) }
    }

    /// Appends converted text as a field of exactly `bytes`.
    pub fn push_field(&mut self, text: &[u8], bytes: usize) -> Result<(), Stop> {
        let blank = convert_text(Charset::UTF8, self.to, b" ").map_or(b' ', |blank| blank.bytes[0]);
        let (kept, cut) = text.split_at(text.len().min(bytes));
        if cut.iter().any(|&byte| byte != blank) {
            return Err(Reason(mq::MQRC_CONVERTED_STRING_TOO_BIG).into());
        }
        self.output.extend(kept);
        self.output.resize(self.output.len() + bytes - kept.len(), blank);
        Ok(())
    }

    pub fn copy_field(&mut self, bytes: usize) -> Result<(), Stop> {
        let text = self.take_text(self.from, bytes)?;
        self.push_field(&text, bytes)
    }

    /// Copies a field that holds a StrucId or a format, and returns the name in ASCII.
    pub fn copy_name(&mut self, bytes: usize) -> Result<mqi::Text<8>, Stop> {
        let field = self.input.get(..bytes).ok_or(Stop::Short)?;
        let name = convert_text(self.from, Charset::UTF8, field)?.bytes;
        self.copy_field(bytes)?;
        Ok(mqi::Text::truncating(&String::from_utf8_lossy(&name)))
    }
}
