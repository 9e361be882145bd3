//! MQMHBUF and MQBUFMH: between a handle's properties and an MQRFH2.

use client::Text;
use libmqm_sys::{self as mq, MQBMHO, MQCHARV, MQHCONN, MQHMSG, MQLONG, MQMHBO};

use super::find;
use super::verbs::read_name;
use crate::descriptor::Descriptor;
use crate::memory::{Buffer, Pointer, long};
use crate::outcome::{Outcome, check_options, require};
use crate::structure::Structure;

pub fn to_buffer(
    handle: (MQHCONN, MQHMSG),
    options: Structure<MQMHBO>,
    name: Structure<MQCHARV>,
    descriptor: Structure<Descriptor>,
    buffer: Buffer,
    data_length: Pointer<MQLONG>,
) -> Outcome {
    let handle = find(handle)?;
    let options = options.read()?.Options;
    let is_known = options & !mq::MQMHBO_DELETE_PROPERTIES == mq::MQMHBO_PROPERTIES_IN_MQRFH2;
    require(is_known, mq::MQRC_OPTIONS_ERROR)?;
    let pattern = read_name(name)?;
    let descriptor = descriptor.read()?;
    let mut buffer = buffer.check()?;
    data_length.require(mq::MQRC_DATA_LENGTH_ERROR)?;

    let mut contents = handle.lock()?;
    let mut chosen = contents.properties.clone();
    chosen.retain(|property| property.matches(&pattern));
    require(!chosen.is_empty(), mq::MQRC_PROPERTY_NOT_AVAILABLE)?;
    let mut fields = descriptor.complete();
    if fields.format.trimmed() == mq::MQFMT_RF_HEADER_2.to_bytes().trim_ascii_end() {
        // It names the header that is being made, and so says nothing of what follows.
        fields.format = Text::BLANK;
    }
    let (header, _) = content::attach(&mut fields, &chosen, &[])?;
    data_length.write(long(header.len()));
    require(header.len() <= buffer.capacity(), mq::MQRC_PROPERTY_VALUE_TOO_BIG)?;
    buffer.write_at(0, &header);
    descriptor.set(|it| &it.fields, fields);
    if options & mq::MQMHBO_DELETE_PROPERTIES != 0 {
        contents.remove(&pattern);
    }
    Ok(None)
}

pub fn from_buffer(
    handle: (MQHCONN, MQHMSG),
    options: Structure<MQBMHO>,
    descriptor: Structure<Descriptor>,
    buffer: Buffer,
    data_length: Pointer<MQLONG>,
) -> Outcome {
    let handle = find(handle)?;
    let options = options.read()?.Options;
    check_options(options, &[mq::MQBMHO_DELETE_PROPERTIES])?;
    let descriptor = descriptor.read()?;
    let mut buffer = buffer.check()?;
    data_length.require(mq::MQRC_DATA_LENGTH_ERROR)?;

    let (mut fields, mut data) = (descriptor.complete(), buffer.bytes().to_vec());
    let mut contents = handle.lock()?;
    contents.properties.merge(&content::detach(&mut fields, &mut data)?);
    contents.received = Some(fields);
    if options == mq::MQBMHO_DELETE_PROPERTIES {
        data_length.write(long(buffer.write_at(0, &data)));
        descriptor.set(|it| &it.fields, fields);
    } else {
        data_length.write(long(buffer.capacity()));
    }
    Ok(None)
}
