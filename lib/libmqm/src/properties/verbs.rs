//! MQSETMP, MQINQMP and MQDLTMP.

use client::Reason;
use content::{Charset, PropertyDescriptor};
use libmqm_sys::{self as mq, MQCHARV, MQDMPO, MQHCONN, MQHMSG, MQIMPO, MQLONG, MQPD, MQSMPO};

use super::contents::Step;
use super::{find, value};
use crate::convert::{self, APPLICATION_CCSID};
use crate::memory::{Buffer, Pointer, long};
use crate::outcome::{Failure, Outcome, check_options, require, warn};
use crate::structure::{Structure, Versioned};

pub fn read_name(name: Structure<MQCHARV>) -> Result<String, Failure> {
    let name = name.read_string(mq::MQRC_PROPERTY_NAME_ERROR)?;
    let has_length = name.VSLength > 0 || name.VSLength == mq::MQVS_NULL_TERMINATED;
    require(has_length, mq::MQRC_PROPERTY_NAME_LENGTH_ERR)?;
    let text = name.text(|it| it, mq::MQRC_PROPERTY_NAME_ERROR)?;
    convert::decode(text.bytes(), convert::charset(name.VSCCSID, mq::MQENC_NATIVE))
}

pub fn set(
    handle: (MQHCONN, MQHMSG),
    options: Structure<MQSMPO>,
    name: Structure<MQCHARV>,
    descriptor: Structure<MQPD>,
    kind: MQLONG,
    value: Buffer,
) -> Outcome {
    let handle = find(handle)?;
    let options = options.read()?;
    let at_cursor = mq::MQSMPO_SET_PROP_UNDER_CURSOR
        | mq::MQSMPO_SET_PROP_AFTER_CURSOR
        | mq::MQSMPO_SET_PROP_BEFORE_CURSOR;
    check_options(options.Options, &[at_cursor | mq::MQSMPO_APPEND_PROPERTY])?;
    let mut name = read_name(name)?;
    let descriptor = descriptor.read()?;
    require(descriptor.Options == mq::MQPD_NONE, mq::MQRC_PD_ERROR)?;
    let descriptor = PropertyDescriptor {
        support: descriptor.Support,
        context: descriptor.Context,
        copy_options: descriptor.CopyOptions,
    };
    let charset = convert::charset(options.ValueCCSID, options.ValueEncoding);
    let value = value::read(value::kind(kind)?, value, charset)?;

    let mut contents = handle.lock()?;
    if options.Options & at_cursor != 0 {
        let current = contents.under_cursor().ok_or(Failure(mq::MQRC_PROPERTY_NOT_AVAILABLE))?;
        if options.Options == mq::MQSMPO_SET_PROP_UNDER_CURSOR {
            name = current;
        }
    }
    contents.properties.set_with(&name, value, descriptor)?;
    Ok(None)
}

pub fn inquire(
    handle: (MQHCONN, MQHMSG),
    options: Structure<MQIMPO>,
    name: Structure<MQCHARV>,
    descriptor: Structure<MQPD>,
    kind: Pointer<MQLONG>,
    buffer: Buffer,
    data_length: Pointer<MQLONG>,
) -> Outcome {
    let handle = find(handle)?;
    let options = options.read()?;
    let step = step(options.Options)?;
    let has = |option| options.Options & option != 0;
    let pattern = read_name(name)?;
    let descriptor = descriptor.read()?;
    kind.require(mq::MQRC_PROPERTY_TYPE_ERROR)?;
    let wanted_kind = match has(mq::MQIMPO_CONVERT_TYPE) {
        true => Some(kind.read(mq::MQRC_PROPERTY_TYPE_ERROR)?),
        false => None,
    };
    let wanted_kind = wanted_kind.filter(|&code| code != mq::MQTYPE_AS_SET).map(value::kind);
    let wanted_kind = wanted_kind.transpose()?;
    let mut buffer = if has(mq::MQIMPO_QUERY_LENGTH) { None } else { Some(buffer.check()?) };
    data_length.require(mq::MQRC_DATA_LENGTH_ERROR)?;

    let found = handle.lock()?.seek(&pattern, step);
    let mut found = found.ok_or(Failure(mq::MQRC_PROPERTY_NOT_AVAILABLE))?;
    descriptor.set(|it| &it.Support, found.descriptor.support);
    descriptor.set(|it| &it.Context, found.descriptor.context);
    descriptor.set(|it| &it.CopyOptions, found.descriptor.copy_options);
    if let Some(wanted_kind) = wanted_kind {
        found.value = found.value.convert(wanted_kind)?;
    }
    kind.write(found.value.value_type().code());

    let mut charset = match has(mq::MQIMPO_CONVERT_VALUE) {
        true => convert::charset(options.RequestedCCSID, options.RequestedEncoding),
        false => Charset::UTF8,
    };
    let mut warning = None;
    let bytes = value::write(&found.value, charset).unwrap_or_else(|| {
        (charset, warning) = (Charset::UTF8, Some(Reason(mq::MQRC_PROP_VALUE_NOT_CONVERTED)));
        value::write(&found.value, charset).unwrap_or_default()
    });
    options.set(|it| &it.ReturnedCCSID, charset.ccsid);
    options.set(|it| &it.ReturnedEncoding, charset.encoding);
    data_length.write(long(bytes.len()));
    let fits = buffer.as_mut().is_none_or(|buffer| buffer.write_at(0, &bytes) == bytes.len());
    write_name(&options, &found.name)?;
    require(fits, mq::MQRC_PROPERTY_VALUE_TOO_BIG)?;
    Ok(warning)
}

fn step(options: MQLONG) -> Result<Step, Failure> {
    let steps = mq::MQIMPO_INQ_NEXT | mq::MQIMPO_INQ_PROP_UNDER_CURSOR;
    let groups =
        [steps, mq::MQIMPO_CONVERT_TYPE, mq::MQIMPO_CONVERT_VALUE, mq::MQIMPO_QUERY_LENGTH];
    check_options(options, &groups)?;
    Ok(match options & steps {
        mq::MQIMPO_INQ_NEXT => Step::Next,
        mq::MQIMPO_INQ_PROP_UNDER_CURSOR => Step::UnderCursor,
        _ => Step::First,
    })
}

fn write_name(options: &Versioned<MQIMPO>, name: &str) -> Result<(), Failure> {
    let room = options.room(|it| &it.ReturnedName, mq::MQRC_IMPO_ERROR)?;
    options.set(|it| &it.ReturnedName.VSLength, long(name.len()));
    options.set(|it| &it.ReturnedName.VSCCSID, APPLICATION_CCSID);
    let fits = room.is_none_or(|mut room| room.write_at(0, name.as_bytes()) == name.len());
    require(fits, mq::MQRC_PROPERTY_NAME_TOO_BIG)
}

pub fn delete(
    handle: (MQHCONN, MQHMSG),
    options: Structure<MQDMPO>,
    name: Structure<MQCHARV>,
) -> Outcome {
    let handle = find(handle)?;
    let options = options.read()?.Options;
    check_options(options, &[mq::MQDMPO_DEL_PROP_UNDER_CURSOR])?;
    let name = read_name(name)?;
    let mut contents = handle.lock()?;
    let doomed = if options == mq::MQDMPO_DEL_PROP_UNDER_CURSOR {
        contents.under_cursor()
    } else {
        require(!name.contains('%'), mq::MQRC_PROPERTY_NAME_ERROR)?;
        Some(name)
    };
    match doomed.is_some_and(|name| contents.remove(&name)) {
        true => Ok(None),
        false => warn(mq::MQRC_PROPERTY_NOT_AVAILABLE),
    }
}
