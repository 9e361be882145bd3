//! The MQRFH2 headers at the front of a message.
//!
//! ```text
//! 0      4        8            12        16     20      28     32              36
//! "RFH " Version  StrucLength  Encoding  CCSID  Format  Flags  NameValueCCSID  { length folder }
//! ```
//!
//! Encoding, CCSID and Format describe what follows the header. The header itself is described by
//! the one before it, or by the message descriptor.

use std::borrow::Cow;

use libmqm_sys as mq;
use mqi::{MAX_MESSAGE_BYTES, MessageDescriptor, Reason, Text};

use super::folder::{self, Content, Found};
use super::list::TOO_BIG;
use super::{MAX_PROPERTIES, Properties};
use crate::convert::pages::{EBCDIC_500, LATIN_819, Page};
use crate::order::Order;
use crate::{Charset, MAX_HEADERS, convert_text};

const FORMAT: Text<8> = Text(*b"MQHRF2  ");
const STRUC_ID: [u8; 4] = *b"RFH ";
pub(super) const FIXED_BYTES: usize = 36;
const MALFORMED: Reason = Reason(mq::MQRC_RFH_ERROR);

/// What the leading MQRFH2 headers of a message amount to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Measure {
    /// The length of those headers.
    pub header_bytes: u32,
    /// How much shorter [`detach`] makes the data.
    pub property_bytes: u32,
    /// PROPCTL(COMPAT) shows the headers: they have an mcd, jms, usr or mqext folder.
    pub is_compatible: bool,
}

/// Returns the headers that a put sends first, and how many bytes of `data` they replace.
/// Changes the descriptor to name them, unless it fails.
///
/// Headers that `data` starts with are merged in, and `properties` win where names clash.
pub fn attach(
    descriptor: &mut MessageDescriptor,
    properties: &Properties,
    data: &[u8],
) -> Result<(Vec<u8>, usize), Reason> {
    let mut chain = Chain::read(descriptor, data)?;
    if properties.iter().all(|property| property.is_descriptor_field()) {
        return Ok((Vec::new(), 0));
    }
    let folders = if chain.found.properties.is_empty() {
        checked_folders(properties)?
    } else {
        chain.found.properties.merge(properties);
        checked_folders(&chain.found.properties)?
    };
    if chain.kept.is_empty() {
        chain.kept.push(Header::before(chain.body.charset));
    }
    for xml in folders {
        chain.kept[0].push_folder(xml)?;
    }
    if chain.kept_bytes() > MAX_MESSAGE_BYTES {
        return Err(TOO_BIG);
    }
    Ok((chain.write(descriptor), chain.header_bytes))
}

fn checked_folders(properties: &Properties) -> Result<Vec<String>, Reason> {
    let count = properties.iter().filter(|property| !property.is_descriptor_field()).count();
    if count > MAX_PROPERTIES { Err(TOO_BIG) } else { Ok(folder::write(properties)) }
}

/// Checks the leading headers, which `data` must hold whole. If it succeeds, so does [`detach`].
pub fn measure(descriptor: &MessageDescriptor, data: &[u8]) -> Result<Measure, Reason> {
    let chain = Chain::read(descriptor, data)?;
    let narrow = |bytes: usize| u32::try_from(bytes).map_err(|_| MALFORMED);
    Ok(Measure {
        header_bytes: narrow(chain.header_bytes)?,
        property_bytes: narrow(chain.header_bytes - chain.kept_bytes())?,
        is_compatible: chain.is_compatible,
    })
}

/// Takes the properties out of `data`, and with them each header that holds nothing else.
/// Changes the descriptor to name what then comes first. A failure changes nothing.
pub fn detach(
    descriptor: &mut MessageDescriptor,
    data: &mut Vec<u8>,
) -> Result<Properties, Reason> {
    let chain = Chain::read(descriptor, data)?;
    data.splice(..chain.header_bytes, chain.write(descriptor));
    Ok(chain.found.properties)
}

/// What replaces `start`, the first bytes of a message's data, so that `folder` comes first.
///
/// It joins a leading header if it can, since many programs skip only one. It is then padded to the
/// length that a header of its own would have, so that the length never depends on the data.
pub(super) fn lead_with(
    descriptor: &mut MessageDescriptor,
    mut folder: String,
    start: &[u8],
) -> Vec<u8> {
    let (charset, format) = (Charset::of(descriptor), descriptor.format);
    let field = |order: Order, offset| order.take(&mut start.get(offset..)?);
    let joined = Order::of(charset.encoding).filter(|&order| {
        format.trimmed() == FORMAT.trimmed() && field(order, 32) == Some(Charset::UTF8.ccsid)
    });
    if let Some(order) = joined {
        folder.extend([' '; FIXED_BYTES]);
        let folder_bytes = i32::try_from(folder.len()).unwrap_or(i32::MAX);
        let length = field(order, 8).unwrap_or(0).saturating_add(folder_bytes).saturating_add(4);
        let (length, folder_bytes) = (order.bytes(length), order.bytes(folder_bytes));
        return [&start[..8], &length, &start[12..], &folder_bytes, folder.as_bytes()].concat();
    }
    let (mut header, mut output) = (Header::before(charset), Vec::new());
    header.push_bytes(folder.as_bytes());
    header.write(Part { format, charset }, &mut output);
    Part { format: FORMAT, charset: header.charset }.describe(descriptor);
    output.extend(start);
    output
}

/// The descriptor and properties that [`detach`] would give.
pub(crate) fn peek(
    descriptor: &MessageDescriptor,
    data: &[u8],
) -> Result<(MessageDescriptor, Properties), Reason> {
    let chain = Chain::read(descriptor, data)?;
    let mut detached = *descriptor;
    chain.part(0).describe(&mut detached);
    Ok((detached, chain.found.properties))
}

/// How a header or the body is written.
#[derive(Clone, Copy)]
struct Part {
    format: Text<8>,
    charset: Charset,
}

impl Part {
    fn describe(self, descriptor: &mut MessageDescriptor) {
        descriptor.format = self.format;
        descriptor.coded_char_set_id = self.charset.ccsid;
        descriptor.encoding = self.charset.encoding;
    }
}

/// A message's leading headers, sorted into properties and the rest.
struct Chain {
    found: Found,
    /// The headers that hold something else, without their properties.
    kept: Vec<Header>,
    body: Part,
    header_bytes: usize,
    is_compatible: bool,
}

impl Chain {
    fn read(descriptor: &MessageDescriptor, data: &[u8]) -> Result<Self, Reason> {
        let mut chain = Self {
            found: Found::default(),
            kept: Vec::new(),
            body: Part { format: descriptor.format, charset: Charset::of(descriptor) },
            header_bytes: 0,
            is_compatible: false,
        };
        for _ in 0..=MAX_HEADERS {
            if chain.body.format.trimmed() != FORMAT.trimmed() {
                return Ok(chain);
            }
            chain.read_header(&data[chain.header_bytes..])?;
        }
        Err(MALFORMED)
    }

    fn read_header(&mut self, data: &[u8]) -> Result<(), Reason> {
        let (mut header, next, mut folders) =
            Header::read(self.body.charset, data).ok_or(MALFORMED)?;
        self.body = next;
        self.header_bytes += FIXED_BYTES + folders.len();
        while !folders.is_empty() {
            let bytes = take_length(header.order, &mut folders)
                .and_then(|length| folders.split_off(..length))
                .ok_or(MALFORMED)?;
            match folder::read(&header.decode(bytes)?, &mut self.found)? {
                Content::Other => header.push_bytes(bytes),
                content => self.is_compatible |= content == Content::JmsProperties,
            }
        }
        if !header.folders.is_empty() {
            self.kept.push(header);
        }
        Ok(())
    }

    fn kept_bytes(&self) -> usize {
        self.kept.iter().map(Header::bytes).sum()
    }

    /// The kept header of that index, or the body after the last.
    fn part(&self, index: usize) -> Part {
        let header = self.kept.get(index);
        header.map_or(self.body, |header| Part { format: FORMAT, charset: header.charset })
    }

    fn write(&self, descriptor: &mut MessageDescriptor) -> Vec<u8> {
        let mut output = Vec::with_capacity(self.kept_bytes());
        for (index, header) in self.kept.iter().enumerate() {
            header.write(self.part(index + 1), &mut output);
        }
        self.part(0).describe(descriptor);
        output
    }
}

struct Header {
    charset: Charset,
    order: Order,
    /// That of StrucId and Format, whose letters are the same in all pages of a family.
    page: &'static Page,
    flags: i32,
    name_value_ccsid: i32,
    /// Each after its length.
    folders: Vec<u8>,
}

impl Header {
    /// An empty header in front of data in `charset`.
    fn before(charset: Charset) -> Self {
        // Only the queue manager knows what these stand for, and it looks in the descriptor.
        let ccsid = if is_unresolved(charset.ccsid) { charset.ccsid } else { Charset::UTF8.ccsid };
        Self {
            charset: Charset { ccsid, ..Charset::UTF8 },
            order: Order::Little,
            page: &LATIN_819,
            flags: mq::MQRFH_NONE,
            name_value_ccsid: Charset::UTF8.ccsid,
            folders: Vec::new(),
        }
    }

    /// Returns the header without folders, what follows it, and its folders.
    fn read(charset: Charset, data: &[u8]) -> Option<(Self, Part, &[u8])> {
        let order = Order::of(charset.encoding)?;
        let (struc_id, mut input) = data.split_first_chunk()?;
        let page = [&LATIN_819, &EBCDIC_500]
            .into_iter()
            .find(|page| recode(*struc_id, page, &LATIN_819) == STRUC_ID)?;
        let input = &mut input;
        let (version, length) = (order.take(input)?, take_length(order, input)?);
        let (encoding, ccsid) = (order.take(input)?, order.take(input)?);
        let format = Text(recode(input.split_off(..8)?.try_into().ok()?, page, &LATIN_819));
        let (flags, name_value_ccsid) = (order.take(input)?, order.take(input)?);
        let header = Self { charset, order, page, flags, name_value_ccsid, folders: Vec::new() };
        let is_unicode = header.is_utf8() || header.folder_charset().is_utf16();
        let next = Part { format, charset: charset.followed_by(encoding, ccsid) };
        let folders = data.get(FIXED_BYTES..length)?;
        (version == mq::MQRFH_VERSION_2 && is_unicode).then_some((header, next, folders))
    }

    fn is_utf8(&self) -> bool {
        self.name_value_ccsid == Charset::UTF8.ccsid
    }

    fn folder_charset(&self) -> Charset {
        Charset { ccsid: self.name_value_ccsid, ..self.charset }
    }

    /// A folder's text, up to the first flaw in it: its padding may be anything.
    fn decode<'a>(&self, folder: &'a [u8]) -> Result<Cow<'a, str>, Reason> {
        if self.is_utf8() {
            return Ok(folder.utf8_chunks().next().map_or("", |chunk| chunk.valid()).into());
        }
        let utf8 = convert_text(self.folder_charset(), Charset::UTF8, folder)?.bytes;
        String::from_utf8(utf8).map(Cow::Owned).map_err(|_| MALFORMED)
    }

    fn push_folder(&mut self, mut xml: String) -> Result<(), Reason> {
        let (units, per_word) =
            if self.is_utf8() { (xml.len(), 4) } else { (xml.encode_utf16().count(), 2) };
        xml.push_str(&"   "[..units.next_multiple_of(per_word) - units]);
        if self.is_utf8() {
            self.push_bytes(xml.as_bytes());
        } else {
            let utf16 = convert_text(Charset::UTF8, self.folder_charset(), xml.as_bytes())?;
            self.push_bytes(&utf16.bytes);
        }
        Ok(())
    }

    fn push_bytes(&mut self, folder: &[u8]) {
        self.folders.extend(self.length_field(folder.len()));
        self.folders.extend(folder);
    }

    /// A length that does not fit belongs to a header that is refused before it is written.
    fn length_field(&self, bytes: usize) -> [u8; 4] {
        self.order.bytes(i32::try_from(bytes).unwrap_or(i32::MAX))
    }

    fn bytes(&self) -> usize {
        FIXED_BYTES + self.folders.len()
    }

    fn write(&self, next: Part, output: &mut Vec<u8>) {
        let Charset { ccsid, encoding } = next.charset;
        let ccsid = if is_unresolved(ccsid) { mq::MQCCSI_INHERIT } else { ccsid };
        let mut format = Text::<8>::BLANK.0;
        format[..next.format.trimmed().len()].copy_from_slice(next.format.trimmed());
        output.extend(recode(STRUC_ID, &LATIN_819, self.page));
        output.extend(self.order.bytes(mq::MQRFH_VERSION_2));
        output.extend(self.length_field(self.bytes()));
        output.extend(self.order.bytes(encoding));
        output.extend(self.order.bytes(ccsid));
        output.extend(recode(format, &LATIN_819, self.page));
        output.extend(self.order.bytes(self.flags));
        output.extend(self.order.bytes(self.name_value_ccsid));
        output.extend(&self.folders);
    }
}

fn is_unresolved(ccsid: i32) -> bool {
    matches!(ccsid, mq::MQCCSI_Q_MGR | mq::MQCCSI_INHERIT)
}

fn take_length(order: Order, input: &mut &[u8]) -> Option<usize> {
    usize::try_from(order.take(input)?).ok()
}

fn recode<const BYTES: usize>(name: [u8; BYTES], from: &Page, to: &Page) -> [u8; BYTES] {
    name.map(|byte| from.decode(byte).and_then(|letter| to.encode(letter)).unwrap_or(to.substitute))
}
