//! MQGMO_CONVERT: follows a message's chain of formats and converts each part.

use libmqm_sys as mq;
use mqi::{MessageDescriptor, Reason, Text};

use super::copier::{BAD_TEXT, Copier, MALFORMED, Stop};
use super::headers::Layout;
use super::{Charset, convert_text_within, pcf};
use crate::MAX_HEADERS;

const TEXT_FORMATS: [&[u8]; 3] = [b"MQSTR", b"MQCMD1", b"MQCMD2"];
const PCF_FORMATS: [&[u8]; 3] = [b"MQADMIN", b"MQEVENT", b"MQPCF"];
const TOO_BIG: Reason = Reason(mq::MQRC_CONVERTED_MSG_TOO_BIG);

/// Converts `data` and updates the descriptor, or leaves both and returns the get's warning.
///
/// `is_truncated` says that `data` is only the front of the message. It is then converted as far
/// as whole characters and fields go, and as far as they fit in `buffer_bytes`.
pub fn convert_message(
    descriptor: &mut MessageDescriptor,
    data: &mut Vec<u8>,
    to: Charset,
    buffer_bytes: usize,
    is_truncated: bool,
) -> Option<Reason> {
    if data.is_empty() {
        return None;
    }
    let mut conversion =
        Conversion { to, buffer_bytes, is_truncated, is_needed: false, output: Vec::new() };
    let outcome = conversion.run(descriptor.format, Charset::of(descriptor), data);
    // If all that can be read is as the get asked, even a damaged header is not its concern.
    if conversion.is_needed {
        match outcome {
            Err(Stop::Failed(reason)) => return Some(reason),
            _ if is_truncated => conversion.output.truncate(buffer_bytes),
            Err(Stop::Short) => return Some(Reason(mq::MQRC_FORMAT_ERROR)),
            Ok(()) if conversion.output.len() > buffer_bytes => return Some(TOO_BIG),
            Ok(()) => {}
        }
        *data = conversion.output;
    }
    (descriptor.coded_char_set_id, descriptor.encoding) = (to.ccsid, to.encoding);
    None
}

fn needs_conversion(format: Text<8>, from: Charset, to: Charset) -> bool {
    let ignores_encoding = TEXT_FORMATS.contains(&format.trimmed()) && !from.is_utf16();
    from.ccsid != to.ccsid || (from.encoding != to.encoding && !ignores_encoding)
}

struct Conversion {
    to: Charset,
    buffer_bytes: usize,
    is_truncated: bool,
    /// Some part of the message so far differs from what the get asked for.
    is_needed: bool,
    output: Vec<u8>,
}

impl Conversion {
    fn run(&mut self, mut format: Text<8>, mut from: Charset, mut data: &[u8]) -> Result<(), Stop> {
        for _ in 0..=MAX_HEADERS {
            let Some(layout) = Layout::of(format.trimmed()).filter(|_| !data.is_empty()) else {
                return self.body(format, from, data);
            };
            self.is_needed |= from != self.to;
            let mut copier = Copier::new(data, &mut self.output, from, self.to)?;
            (format, from) = layout.convert(&mut copier)?;
            data = &data[data.len() - copier.input.len()..];
        }
        Err(MALFORMED)
    }

    fn body(&mut self, format: Text<8>, from: Charset, data: &[u8]) -> Result<(), Stop> {
        if data.is_empty() || !needs_conversion(format, from, self.to) {
            // The usual get needs nothing done, and should not pay for a copy.
            if self.is_needed {
                self.output.extend(data);
            }
            return Ok(());
        }
        self.is_needed = true;
        if TEXT_FORMATS.contains(&format.trimmed()) {
            self.text(from, data)
        } else if PCF_FORMATS.contains(&format.trimmed()) {
            pcf::convert(&mut Copier::new(data, &mut self.output, from, self.to)?)
        } else {
            Err(MALFORMED)
        }
    }

    fn text(&mut self, from: Charset, data: &[u8]) -> Result<(), Stop> {
        let room = self.buffer_bytes.saturating_sub(self.output.len());
        let converted = convert_text_within(from, self.to, data, room)?;
        if converted.malformed || (converted.ends_inside_character && !self.is_truncated) {
            return Err(BAD_TEXT);
        }
        if converted.overflowed && !self.is_truncated {
            return Err(TOO_BIG.into());
        }
        self.output.extend(converted.bytes);
        Ok(())
    }
}
