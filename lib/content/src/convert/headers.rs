//! The layouts of IBM's headers, and their conversion.

use Field::{Bytes, Length, Next, Numbers, Text};

use super::copier::{Copier, MALFORMED, Stop};
use super::{Charset, pcf};

enum Field {
    /// So many MQLONGs.
    Numbers(usize),
    Text(usize),
    Bytes(usize),
    /// StrucLength, which covers the tail.
    Length,
    /// Encoding, CodedCharSetId and Format of what follows the header.
    Next,
}

/// What lies between the last field and StrucLength.
enum Tail {
    Bytes,
    Text,
    /// NameValueCCSID, then folders that stay in that CCSID, each after its length.
    Folders,
    Pcf,
}

pub(super) struct Layout {
    format: &'static str,
    struc_id: &'static str,
    /// Those after StrucId and Version.
    fields: &'static [Field],
    tail: Tail,
}

#[rustfmt::skip]
const LAYOUTS: &[Layout] = &[
    Layout { format: "MQHRF2", struc_id: "RFH", tail: Tail::Folders, fields: &[
        Length, Next, Numbers(1),
    ] },
    Layout { format: "MQHRF", struc_id: "RFH", tail: Tail::Text, fields: &[
        Length, Next, Numbers(1),
    ] },
    Layout { format: "MQHEPCF", struc_id: "EPH", tail: Tail::Pcf, fields: &[
        Length, Next, Numbers(1),
    ] },
    Layout { format: "MQHMDE", struc_id: "MDE", tail: Tail::Bytes, fields: &[
        Length, Next, Numbers(1), Bytes(24), Numbers(4),
    ] },
    Layout { format: "MQHWIH", struc_id: "WIH", tail: Tail::Bytes, fields: &[
        Length, Next, Numbers(1), Text(32), Text(8), Bytes(16), Text(32),
    ] },
    Layout { format: "MQDEAD", struc_id: "DLH", tail: Tail::Bytes, fields: &[
        Numbers(1), Text(48), Text(48), Next, Numbers(1), Text(28), Text(8), Text(8),
    ] },
    Layout { format: "MQXMIT", struc_id: "XQH", tail: Tail::Bytes, fields: &[
        Text(48), Text(48),
        // A version 1 MQMD.
        Text(4), Numbers(5), Next, Numbers(2), Bytes(48), Numbers(1), Text(48), Text(48),
        Text(12), Bytes(32), Text(32), Numbers(1), Text(28), Text(8), Text(8), Text(4),
    ] },
    Layout { format: "MQTRIG", struc_id: "TM", tail: Tail::Bytes, fields: &[
        Text(48), Text(48), Text(64), Numbers(1), Text(256), Text(128), Text(128),
    ] },
];

impl Layout {
    pub fn of(format: &[u8]) -> Option<&'static Self> {
        LAYOUTS.iter().find(|layout| layout.format.as_bytes() == format)
    }

    /// Converts one header, and returns the format and charset of what follows it.
    pub fn convert(&self, copier: &mut Copier) -> Result<(mqi::Text<8>, Charset), Stop> {
        let (input_bytes, start) = (copier.input.len(), copier.output.len());
        if copier.copy_name(4)?.trimmed() != self.struc_id.as_bytes() {
            return Err(MALFORMED);
        }
        copier.copy_number()?;
        let mut next = (mqi::Text::BLANK, copier.from);
        let mut length = None;
        for field in self.fields {
            match *field {
                Numbers(count) => copier.copy_integers(4, 4 * count)?,
                Text(bytes) => copier.copy_field(bytes)?,
                Bytes(bytes) => copier.copy_integers(1, bytes)?,
                Length => length = Some((copier.output.len(), copier.copy_length()?)),
                Next => {
                    let (encoding, ccsid) = (copier.take_number()?, copier.take_number()?);
                    copier.push_number(copier.to.encoding);
                    copier.push_number(copier.to.ccsid);
                    next = (copier.copy_name(8)?, copier.from.followed_by(encoding, ccsid));
                }
            }
        }
        if let Some((offset, length)) = length {
            let bytes = length.checked_sub(input_bytes - copier.input.len()).ok_or(MALFORMED)?;
            let (tail, rest) = copier.input.split_at(bytes.min(copier.input.len()));
            copier.input = tail;
            match self.tail.convert(copier) {
                Ok(()) if tail.len() < bytes => return Err(Stop::Short),
                Err(Stop::Short) if tail.len() == bytes => return Err(MALFORMED),
                outcome => outcome?,
            }
            copier.input = rest;
            copier.patch_length(offset, copier.output.len() - start)?;
        }
        Ok(next)
    }
}

impl Tail {
    fn convert(&self, copier: &mut Copier) -> Result<(), Stop> {
        let bytes = copier.input.len();
        match self {
            Self::Bytes => copier.copy_integers(1, bytes),
            Self::Text => {
                let text = copier.take_text(copier.from, bytes)?;
                copier.push_field(&text, text.len().next_multiple_of(4).max(bytes))
            }
            Self::Folders => {
                let charset = Charset { ccsid: copier.copy_number()?, ..copier.from };
                while !copier.input.is_empty() {
                    let bytes = copier.copy_length()?;
                    copier.copy_integers(if charset.is_utf16() { 2 } else { 1 }, bytes)?;
                }
                Ok(())
            }
            Self::Pcf => pcf::convert(copier),
        }
    }
}
