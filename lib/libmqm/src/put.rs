//! MQPUT and MQPUT1, and the MQPMO.

use client::{Connection, Error, MessageDescriptor, OpenOptions, Placed, Put, PutOptions, Queue};
use libmqm_sys::{self as mq, MQHCONN, MQHOBJ, MQOD, MQPMO};
use zerocopy::transmute;

use crate::connections::{self, Entry};
use crate::descriptor::{Descriptor, Extension};
use crate::memory::Buffer;
use crate::open;
use crate::outcome::{Failure, Outcome, UNSUPPORTED, require};
use crate::properties::Composed;
use crate::structure::Structure;

pub fn put(
    connection: MQHCONN,
    object: MQHOBJ,
    descriptor: Structure<Descriptor>,
    options: Structure<MQPMO>,
    buffer: Buffer,
) -> Outcome {
    let entry = connections::find(connection)?;
    let queue = open::queue(object)?;
    let placed = place(&entry, descriptor, options, buffer, |connection, fields, put, data| {
        connection.put_with(queue, fields, put, data)
    })?;
    Ok(placed.warning)
}

pub fn put1(
    connection: MQHCONN,
    object: Structure<MQOD>,
    descriptor: Structure<Descriptor>,
    options: Structure<MQPMO>,
    buffer: Buffer,
) -> Outcome {
    let entry = connections::find(connection)?;
    let object = object.read()?;
    let request = open::request(&entry, &object, OpenOptions::OUTPUT)?;
    require(matches!(object.ObjectType, mq::MQOT_Q | mq::MQOT_TOPIC), mq::MQRC_OBJECT_TYPE_ERROR)?;
    let mut topic = None;
    let placed = place(&entry, descriptor, options, buffer, |connection, fields, put, data| {
        if object.ObjectType == mq::MQOT_Q {
            return connection.put1_with(&request, fields, put, data);
        }
        let (placed, whole) = connection.publish1(&request, fields, put, data)?;
        topic = Some(whole);
        Ok(placed)
    })?;
    match topic {
        Some(topic) => open::write_resolved_topic(&object, &topic),
        None => open::write_resolved(&object, placed.resolved_name, placed.resolved_queue_manager),
    }
    Ok(placed.warning)
}

fn place(
    entry: &Entry,
    descriptor: Structure<Descriptor>,
    options: Structure<MQPMO>,
    buffer: Buffer,
    send: impl FnOnce(&mut Connection, &mut MessageDescriptor, &Put, &[u8]) -> Result<Placed, Error>,
) -> Result<Placed, Failure> {
    let descriptor = descriptor.read_optional()?;
    let options = options.read()?;
    let buffer = buffer.check()?;
    require(options.RecsPresent >= 0, mq::MQRC_RECS_PRESENT_ERROR)?;
    require(options.RecsPresent == 0, UNSUPPORTED.0)?;
    let composed = Composed::from_handles(entry, &options)?;

    let has = |option| options.Options & option != 0;
    let mut fields = match (&descriptor, &composed) {
        (Some(given), _) if !has(mq::MQPMO_MD_FOR_OUTPUT_ONLY) => given.complete(),
        (_, Some(composed)) => composed.descriptor,
        _ => return Err(Failure(mq::MQRC_MD_ERROR)),
    };
    let has_groups = descriptor.as_ref().is_none_or(|given| given.has_groups());
    require(has_groups || !has(mq::MQPMO_LOGICAL_ORDER), mq::MQRC_WRONG_MD_VERSION)?;
    let described = (fields.encoding, fields.coded_char_set_id, fields.format);
    let data = Extension::merge_into(&mut fields, buffer.bytes())?;

    let mut put = Put::new(PutOptions(options.Options & !mq::MQPMO_MD_FOR_OUTPUT_ONLY));
    if has(mq::MQPMO_PASS_IDENTITY_CONTEXT | mq::MQPMO_PASS_ALL_CONTEXT) && options.Context > 0 {
        put = put.context_from(Queue::from_number(options.Context));
    }
    if let Some(composed) = &composed {
        put = put.properties(&composed.properties);
    }
    let placed = entry.call(|connection| send(connection, &mut fields, &put, data))?;

    // The caller's descriptor goes on describing the caller's buffer, MQMDE and all.
    (fields.encoding, fields.coded_char_set_id, fields.format) = described;
    if let Some(descriptor) = &descriptor {
        descriptor.set(|it| &it.fields, fields);
    }
    if let Some(composed) = &composed {
        composed.record(&fields);
    }
    options.set(|it| &it.KnownDestCount, 1);
    options.set(|it| &it.UnknownDestCount, 0);
    options.set(|it| &it.InvalidDestCount, 0);
    options.set(|it| &it.ResolvedQName, transmute!(placed.resolved_name));
    options.set(|it| &it.ResolvedQMgrName, transmute!(placed.resolved_queue_manager));
    Ok(placed)
}
