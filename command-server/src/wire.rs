//! The bytes of PCF: an MQCFH, and then parameters.

use client::{Message, Reason};
use content::Charset;
use libmqm_sys::pcf::*;
use libmqm_sys::*;
use mqsc::Datum;

const HEADER_BYTES: i32 = 36;
const MAX_PARAMETERS: i32 = 1024;
const MAX_LIST_ITEMS: usize = 4096;

/// Why a command failed, and the parameter at fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fault(pub Reason, pub Option<i32>);

impl Fault {
    pub fn of(reason: i32) -> Self {
        Self(Reason(reason), None)
    }

    pub fn at(reason: i32, selector: i32) -> Self {
        Self(Reason(reason), Some(selector))
    }
}

pub type Parameter = (i32, Datum);

pub struct Filter {
    pub selector: i32,
    /// `MQCFOP_*`
    pub operator: i32,
    pub value: Datum,
}

#[derive(Default)]
pub struct Body {
    pub parameters: Vec<Parameter>,
    pub filter: Option<Filter>,
}

/// What a reply repeats of its request's header.
#[derive(Clone, Copy)]
pub struct Heading {
    pub version: i32,
    pub command: i32,
}

/// Each type of structure, and the reasons for a bad StrucLength and for a bad length within it.
const STRUCTURES: [(i32, i32, i32); 9] = [
    (MQCFT_INTEGER, MQRCCF_CFIN_LENGTH_ERROR, MQRCCF_CFIN_LENGTH_ERROR),
    (MQCFT_INTEGER64, MQRCCF_CFIN_LENGTH_ERROR, MQRCCF_CFIN_LENGTH_ERROR),
    (MQCFT_INTEGER_LIST, MQRCCF_CFIL_LENGTH_ERROR, MQRCCF_CFIL_COUNT_ERROR),
    (MQCFT_INTEGER_FILTER, MQRCCF_CFIF_LENGTH_ERROR, MQRCCF_CFIF_LENGTH_ERROR),
    (MQCFT_STRING, MQRCCF_CFST_LENGTH_ERROR, MQRCCF_CFST_STRING_LENGTH_ERR),
    (MQCFT_STRING_LIST, MQRCCF_CFSL_LENGTH_ERROR, MQRCCF_CFSL_TOTAL_LENGTH_ERROR),
    (MQCFT_STRING_FILTER, MQRCCF_CFSF_LENGTH_ERROR, MQRCCF_CFSF_FILTER_VAL_LEN_ERR),
    (MQCFT_BYTE_STRING, MQRCCF_CFBS_LENGTH_ERROR, MQRCCF_CFBS_STRING_LENGTH_ERR),
    (MQCFT_BYTE_STRING_FILTER, MQRCCF_CFBF_LENGTH_ERROR, MQRCCF_CFBF_FILTER_VAL_LEN_ERR),
];

#[derive(Clone, Copy)]
struct Input<'a> {
    bytes: &'a [u8],
    charset: Charset,
    /// The fault if the bytes run out.
    short: Fault,
}

impl<'a> Input<'a> {
    fn take(&mut self, bytes: usize) -> Result<&'a [u8], Fault> {
        self.bytes.split_off(..bytes).ok_or(self.short)
    }

    fn little_endian<const BYTES: usize>(&mut self) -> Result<[u8; BYTES], Fault> {
        let mut bytes: [u8; BYTES] = self.take(BYTES)?.try_into().map_err(|_| self.short)?;
        if self.charset.encoding & MQENC_INTEGER_MASK == MQENC_INTEGER_NORMAL {
            bytes.reverse();
        }
        Ok(bytes)
    }

    fn number(&mut self) -> Result<i32, Fault> {
        self.little_endian().map(i32::from_le_bytes)
    }

    fn length(&mut self, most: usize) -> Result<usize, Fault> {
        self.number()?.try_into().ok().filter(|length| *length <= most).ok_or(self.short)
    }

    /// Up to its first NUL, and without trailing blanks.
    fn text(&mut self, ccsid: i32, bytes: usize) -> Result<String, Fault> {
        let ccsid = if ccsid == MQCCSI_DEFAULT { self.charset.ccsid } else { ccsid };
        let converted = content::convert_text(
            Charset { ccsid, ..self.charset },
            Charset::UTF8,
            self.take(bytes)?,
        );
        let bytes = converted.map_err(|_| Fault::of(MQRCCF_CCSID_ERROR))?.bytes;
        let before_nul = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
        Ok(String::from_utf8_lossy(before_nul).trim_end_matches(' ').to_owned())
    }

    fn datum(&mut self, kind: i32) -> Result<Datum, Fault> {
        Ok(match kind {
            MQCFT_INTEGER | MQCFT_INTEGER_FILTER => Datum::Integer(self.number()?.into()),
            MQCFT_INTEGER64 => {
                self.number()?;
                Datum::Integer(i64::from_le_bytes(self.little_endian()?))
            }
            MQCFT_INTEGER_LIST => {
                let count = self.length(MAX_LIST_ITEMS)?;
                Datum::Integers((0..count).map(|_| self.number()).collect::<Result<_, _>>()?)
            }
            MQCFT_STRING | MQCFT_STRING_FILTER => {
                let (ccsid, width) = (self.number()?, self.length(usize::MAX)?);
                Datum::Text(self.text(ccsid, width)?, width)
            }
            MQCFT_STRING_LIST => {
                let (ccsid, count) = (self.number()?, self.length(MAX_LIST_ITEMS)?);
                let width = self.length(usize::MAX)?;
                let texts = (0..count).map(|_| self.text(ccsid, width));
                Datum::Texts(texts.collect::<Result<_, _>>()?, width)
            }
            _ => {
                let bytes = self.length(usize::MAX)?;
                Datum::Bytes(self.take(bytes)?.to_vec())
            }
        })
    }
}

/// Fills in `heading` as far as the request allows.
pub fn read(message: &Message, heading: &mut Heading) -> Result<Body, Fault> {
    let ensure = |holds: bool, reason| if holds { Ok(()) } else { Err(Fault::of(reason)) };
    let (descriptor, short) = (&message.descriptor, Fault::of(MQRCCF_MSG_LENGTH_ERROR));
    let mut input = Input { bytes: &message.data, charset: Charset::of(descriptor), short };
    let order = descriptor.encoding & MQENC_INTEGER_MASK;
    ensure(descriptor.format.trimmed() == b"MQADMIN", MQRCCF_MD_FORMAT_ERROR)?;
    ensure([MQENC_INTEGER_NORMAL, MQENC_INTEGER_REVERSED].contains(&order), MQRCCF_ENCODING_ERROR)?;
    let mut header = [0; 9];
    header.iter_mut().try_for_each(|field| input.number().map(|number| *field = number))?;
    let [kind, length, version, command, number, control, _, _, count] = header;
    heading.command = command;
    ensure([MQCFT_COMMAND, MQCFT_COMMAND_XR].contains(&kind), MQRCCF_CFH_TYPE_ERROR)?;
    ensure(length == HEADER_BYTES, MQRCCF_CFH_LENGTH_ERROR)?;
    ensure((MQCFH_VERSION_1..=MQCFH_VERSION_3).contains(&version), MQRCCF_CFH_VERSION_ERROR)?;
    heading.version = version;
    ensure(number == 1, MQRCCF_CFH_MSG_SEQ_NUMBER_ERR)?;
    ensure(control == MQCFC_LAST, MQRCCF_CFH_CONTROL_ERROR)?;
    ensure((0..=MAX_PARAMETERS).contains(&count), MQRCCF_CFH_PARM_COUNT_ERROR)?;
    ensure(message.data_length == message.data.len(), MQRCCF_COMMAND_LENGTH_ERROR)?;

    let mut body = Body::default();
    for _ in 0..count {
        let kind = input.number()?;
        let structure = STRUCTURES.iter().find(|structure| structure.0 == kind);
        let &(_, outer, inner) = structure.ok_or(Fault::of(MQRCCF_STRUCTURE_TYPE_ERROR))?;
        let length = usize::try_from(input.number()?).ok().filter(|it| it % 4 == 0 && *it >= 16);
        let bytes = input.take(length.ok_or(Fault::of(outer))? - 8)?;
        let mut fields = Input { bytes, short: Fault::of(inner), ..input };
        let selector = fields.number()?;
        if [MQCFT_INTEGER_FILTER, MQCFT_STRING_FILTER, MQCFT_BYTE_STRING_FILTER].contains(&kind) {
            let filter =
                Filter { selector, operator: fields.number()?, value: fields.datum(kind)? };
            ensure(body.filter.replace(filter).is_none(), MQRCCF_TOO_MANY_FILTERS)?;
        } else {
            body.parameters.push((selector, fields.datum(kind)?));
        }
    }
    ensure(input.bytes.is_empty(), MQRCCF_MSG_LENGTH_ERROR).map(|()| body)
}

/// One reply, in this machine's numbers and UTF-8. Its place among its fellows is set later.
pub fn write(heading: Heading, reason: Reason, parameters: &[Parameter]) -> Vec<u8> {
    let completion = if reason == Reason::NONE { MQCC_OK } else { MQCC_FAILED };
    let Heading { version, command } = heading;
    let mut output = numbers(&[MQCFT_RESPONSE, HEADER_BYTES, version, command, 0, 0, completion]);
    output.extend(numbers(&[reason.0, long(parameters.len())]));
    for (selector, datum) in parameters {
        let ccsid = Charset::UTF8.ccsid;
        let (kind, fields, mut bytes) = match datum {
            &Datum::Integer(number) => match number.try_into() {
                Ok(number) => (MQCFT_INTEGER, vec![number], Vec::new()),
                Err(_) => (MQCFT_INTEGER64, vec![0], number.to_ne_bytes().to_vec()),
            },
            Datum::Integers(list) => (MQCFT_INTEGER_LIST, vec![long(list.len())], numbers(list)),
            Datum::Text(text, width) => {
                let width = text.len().max(*width);
                (MQCFT_STRING, vec![ccsid, long(width)], padded(text, width))
            }
            Datum::Texts(texts, width) => {
                let width = texts.iter().map(String::len).fold(*width, usize::max);
                let bytes = texts.iter().flat_map(|text| padded(text, width)).collect();
                (MQCFT_STRING_LIST, vec![ccsid, long(texts.len()), long(width)], bytes)
            }
            Datum::Bytes(bytes) => (MQCFT_BYTE_STRING, vec![long(bytes.len())], bytes.clone()),
        };
        bytes.resize(bytes.len().next_multiple_of(4), 0);
        output.extend(numbers(&[kind, long(12 + 4 * fields.len() + bytes.len()), *selector]));
        output.extend(numbers(&fields));
        output.append(&mut bytes);
    }
    output
}

/// Sets MsgSeqNumber and Control in each reply.
pub fn number_in_order(replies: &mut [Vec<u8>]) {
    let count = replies.len();
    for (number, reply) in (1..).zip(replies) {
        let control = if number == count { MQCFC_LAST } else { MQCFC_NOT_LAST };
        reply[16..24].copy_from_slice(&numbers(&[long(number), control]));
    }
}

fn long(length: usize) -> i32 {
    length.try_into().unwrap_or(i32::MAX)
}

fn numbers(numbers: &[i32]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_ne_bytes()).collect()
}

fn padded(text: &str, width: usize) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize(width, b' ');
    bytes
}
