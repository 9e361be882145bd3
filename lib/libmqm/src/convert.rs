//! MQXCNVC, and the character set of the caller's strings.

use content::{Charset, convert_text, convert_text_within};
use libmqm_sys::{self as mq, MQHCONN, MQLONG};

use crate::connections;
use crate::memory::{Buffer, Pointer, long};
use crate::outcome::{Failure, Outcome, require, warn};

/// What `MQCCSI_APPL` means, whatever the locale.
pub const APPLICATION_CCSID: MQLONG = Charset::UTF8.ccsid;

pub fn resolve_ccsid(ccsid: MQLONG) -> MQLONG {
    if ccsid == mq::MQCCSI_APPL { APPLICATION_CCSID } else { ccsid }
}

/// That of a string parameter. Bindings often leave its CCSID at 0.
pub fn charset(ccsid: MQLONG, encoding: MQLONG) -> Charset {
    let is_default = matches!(ccsid, mq::MQCCSI_APPL | mq::MQCCSI_DEFAULT);
    Charset { ccsid: if is_default { APPLICATION_CCSID } else { ccsid }, encoding }
}

/// Fails with 2111 if `bytes` are not text in that character set.
pub fn decode(bytes: &[u8], from: Charset) -> Result<String, Failure> {
    let text = convert_text(from, Charset::UTF8, bytes)?;
    require(!text.substituted && !text.ends_inside_character, mq::MQRC_SOURCE_CCSID_ERROR)?;
    String::from_utf8(text.bytes).map_err(|_| Failure(mq::MQRC_SOURCE_CCSID_ERROR))
}

/// None unless that character set has all of `text`.
pub fn encode(text: &str, to: Charset) -> Option<Vec<u8>> {
    let converted = convert_text(Charset::UTF8, to, text.as_bytes()).ok()?;
    (!converted.substituted).then_some(converted.bytes)
}

pub fn convert(
    connection: MQHCONN,
    options: MQLONG,
    (source_ccsid, source): (MQLONG, Buffer),
    (target_ccsid, target): (MQLONG, Buffer),
    data_length: Pointer<MQLONG>,
) -> Outcome {
    if connection != mq::MQHC_DEF_HCONN {
        connections::find(connection)?;
    }
    let known = mq::MQDCC_DEFAULT_CONVERSION
        | mq::MQDCC_INT_DEFAULT_CONVERSION
        | mq::MQDCC_FILL_TARGET_BUFFER
        | mq::MQDCC_SOURCE_ENC_MASK
        | mq::MQDCC_TARGET_ENC_MASK;
    require(options & !known == 0, mq::MQRC_OPTIONS_ERROR)?;
    let source = source.check_as(mq::MQRC_SOURCE_LENGTH_ERROR, mq::MQRC_SOURCE_BUFFER_ERROR)?;
    let mut target = target.check_as(mq::MQRC_TARGET_LENGTH_ERROR, mq::MQRC_TARGET_BUFFER_ERROR)?;
    data_length.require(mq::MQRC_DATA_LENGTH_ERROR)?;
    let from =
        charset(source_ccsid, (options & mq::MQDCC_SOURCE_ENC_MASK) / mq::MQDCC_SOURCE_ENC_FACTOR);
    let to =
        charset(target_ccsid, (options & mq::MQDCC_TARGET_ENC_MASK) / mq::MQDCC_TARGET_ENC_FACTOR);

    let converted = convert_text_within(from, to, source.bytes(), target.capacity())?;
    let mut end = target.write_at(0, &converted.bytes);
    let mut overflowed = converted.overflowed;
    if options & mq::MQDCC_FILL_TARGET_BUFFER != 0 {
        let blank = convert_text(Charset::UTF8, to, b" ")?.bytes;
        while end < target.capacity() {
            end = target.write_at(end, &blank);
        }
        if overflowed {
            // With this option, padding may be left out to make the text fit.
            let whole = convert_text(from, to, source.bytes())?.bytes;
            let mut lost = whole[converted.bytes.len()..].chunks(blank.len());
            overflowed = !lost.all(|unit| unit == blank || unit.iter().all(|&byte| byte == 0));
        }
    }
    data_length.write(long(end));
    match (overflowed, converted.ends_inside_character) {
        (true, _) => warn(mq::MQRC_CONVERTED_MSG_TOO_BIG),
        (_, true) => warn(mq::MQRC_DBCS_ERROR),
        _ => Ok(None),
    }
}
