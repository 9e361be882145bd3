//! MQSUB and MQSUBRQ, the MQSD, and the variable-length strings that topics bring.

use client::{Id, Queue, Subscribe, SubscribeOptions, Subscribed, Text};
use libmqm_sys::{self as mq, MQCHARV, MQHCONN, MQHOBJ, MQLONG, MQSD, MQSRO};
use zerocopy::transmute;

use crate::convert::{charset, decode, encode};
use crate::memory::{Pointer, long};
use crate::outcome::{Failure, Outcome, UNSUPPORTED, check_options, require};
use crate::structure::{Structure, Versioned};
use crate::{connections, open};

pub fn subscribe(
    connection: MQHCONN,
    descriptor: Structure<MQSD>,
    queue: Pointer<MQHOBJ>,
    handle: Pointer<MQHOBJ>,
) -> Outcome {
    handle.write(mq::MQHO_UNUSABLE_HOBJ);
    let entry = connections::find(connection)?;
    let descriptor = descriptor.read()?;
    let given = queue.read(mq::MQRC_HOBJ_ERROR)?;
    handle.require(mq::MQRC_HOBJ_ERROR)?;
    descriptor.room(|it| &it.ResObjectString, mq::MQRC_RES_OBJECT_STRING_ERROR)?;
    let request = request(&descriptor)?.destination(Queue::from_number(given.max(0)));
    let subscribed = entry.call(|it| it.subscribe(&request))?;
    handle.write(subscribed.handle.number());
    queue.write(subscribed.queue.number());
    descriptor.set(|it| &it.SubCorrelId, subscribed.correl_id.0);
    write_string(&descriptor, |it| &it.ResObjectString, &subscribed.topic);
    if descriptor.Options & mq::MQSO_RESUME != 0 {
        write_resumed(&descriptor, &subscribed);
    }
    Ok(subscribed.warning)
}

fn request(descriptor: &Versioned<MQSD>) -> Result<Subscribe, Failure> {
    let has = |option| descriptor.Options & option != 0;
    // Left out, an interceptor or a group would get, or pass on, what it should not.
    require(!has(mq::MQSO_GROUP_SUB) && matches!(descriptor.SubLevel, 0 | 1), UNSUPPORTED.0)?;
    let topic = read_string(descriptor, |it| &it.ObjectString, mq::MQRC_OBJECT_STRING_ERROR)?;
    let name = read_string(descriptor, |it| &it.SubName, mq::MQRC_SUB_NAME_ERROR)?;
    let data = read_string(descriptor, |it| &it.SubUserData, mq::MQRC_SUB_USER_DATA_ERROR)?;
    let selector =
        read_string(descriptor, |it| &it.SelectionString, mq::MQRC_SELECTION_STRING_ERROR)?;
    let object: Text<48> = transmute!(descriptor.ObjectName);
    let mut request = Subscribe::new(&topic, SubscribeOptions(descriptor.Options))
        .object(&object.to_string())
        .name(&name)
        .user_data(&data)
        .selector(&selector)
        .priority(descriptor.PubPriority)
        .expiry(descriptor.SubExpiry);
    if has(mq::MQSO_SET_CORREL_ID) {
        request = request.correl_id(Id(descriptor.SubCorrelId));
    }
    if has(mq::MQSO_SET_IDENTITY_CONTEXT) {
        let data = transmute!(descriptor.PubApplIdentityData);
        request = request.identity(descriptor.PubAccountingToken, data);
    }
    Ok(request)
}

/// A resume tells the caller what the subscription is.
fn write_resumed(descriptor: &Versioned<MQSD>, subscribed: &Subscribed) {
    let described = mq::MQSO_DURABLE
        | mq::MQSO_MANAGED
        | mq::MQSO_PUBLICATIONS_ON_REQUEST
        | mq::MQSO_ANY_USERID
        | mq::MQSO_FIXED_USERID
        | mq::MQSO_WILDCARD_CHAR
        | mq::MQSO_WILDCARD_TOPIC;
    descriptor.set(|it| &it.Options, descriptor.Options & !described | subscribed.options.0);
    descriptor.set(|it| &it.ObjectName, transmute!(subscribed.object));
    descriptor.set(|it| &it.SubExpiry, subscribed.expiry);
    descriptor.set(|it| &it.PubPriority, subscribed.priority);
    descriptor.set(|it| &it.PubAccountingToken, subscribed.accounting_token);
    descriptor.set(|it| &it.PubApplIdentityData, transmute!(subscribed.appl_identity_data));
    // These are inputs too, and may be constants. Only one that states its size is written.
    if descriptor.SubUserData.VSBufSize > 0 {
        write_string(descriptor, |it| &it.SubUserData, &subscribed.user_data);
    }
    if descriptor.SelectionString.VSBufSize > 0 {
        write_string(descriptor, |it| &it.SelectionString, &subscribed.selector);
    }
}

pub fn request_publications(
    connection: MQHCONN,
    handle: MQHOBJ,
    action: MQLONG,
    options: Structure<MQSRO>,
) -> Outcome {
    let entry = connections::find(connection)?;
    let subscription = open::queue(handle)?;
    require(action == mq::MQSR_ACTION_PUBLICATION, mq::MQRC_OPTIONS_ERROR)?;
    let options = options.read_optional()?;
    let asked = options.as_ref().map_or(0, |options| options.Options);
    check_options(asked, &[mq::MQSRO_FAIL_IF_QUIESCING])?;
    let sent = entry.call(|it| it.request_publications(subscription, asked != 0));
    if let Some(options) = options {
        options.set(|it| &it.NumPubs, sent.as_ref().map_or(0, |&sent| long(sent)));
    }
    Ok(sent.map(|_| None)?)
}

pub fn read_string<T>(
    structure: &Versioned<T>,
    field: fn(&T) -> &MQCHARV,
    otherwise: MQLONG,
) -> Result<String, Failure> {
    let (text, ccsid) = (structure.text(field, otherwise)?, field(structure).VSCCSID);
    if text.bytes().is_empty() {
        return Ok(String::new());
    }
    let decoded = decode(text.bytes(), charset(ccsid, mq::MQENC_NATIVE));
    // Some programs count the NUL that ends a C string.
    Ok(decoded.map_err(|_| Failure(otherwise))?.trim_end_matches('\0').to_owned())
}

/// Gives the whole length, and as in IBM MQ the end of a text that does not fit.
pub fn write_string<T>(structure: &Versioned<T>, field: fn(&T) -> &MQCHARV, text: &str) {
    let wanted = charset(field(structure).VSCCSID, mq::MQENC_NATIVE);
    let bytes = encode(text, wanted).unwrap_or_else(|| text.into());
    if let Ok(Some(mut room)) = structure.room(field, mq::MQRC_RES_OBJECT_STRING_ERROR) {
        room.write_at(0, &bytes[bytes.len().saturating_sub(room.capacity())..]);
        structure.set(|it| &field(it).VSLength, long(bytes.len()));
    }
}
