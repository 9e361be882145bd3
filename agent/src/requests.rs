//! From a client's frame to a call on the controller.

use std::sync::Arc;

use content::{Extension, Selector, Transit};
use libmqm_sys as mq;
use mqi::{
    Context, MessageDescriptor, OpenOptions, PutOptions, QueueManagerName, QueueName, Reason, Text,
};
use protocol::attribute_list::{self, ITEMS_MAX};
use protocol::controller::{Call, Get, GroupMatch, Open, Put, Target, Token};
use protocol::ids::{HandleId, Sequence};
use protocol::link::{self, Header, Kind};
use protocol::message::{Extras, Group, WantedReports};
use zerocopy::{FromBytes, IntoBytes};

use crate::topics;

/// Where a put's body starts in its payload: the descriptor ends the fixed part.
pub const BODY_OFFSET: usize = std::mem::offset_of!(link::Put, descriptor);

/// None if no client library would send this. A put's descriptor is completed in place.
pub fn read(kind: Kind, payload: &mut [u8], context: &Context) -> Option<Call> {
    if kind == Kind::PUT {
        let (mut request, data) = link::Put::read_from_prefix(payload).ok()?;
        let call = put(&mut request, data, context)?;
        request.write_to_prefix(payload).ok()?;
        return Some(call);
    }
    if kind == Kind::REOPEN {
        let (link::Reopen { kind, handles }, _) = FromBytes::read_from_prefix(payload).ok()?;
        let request = &mut payload[size_of::<link::Reopen>()..];
        let call = kind.opens().then(|| read(kind, request, context))??;
        return Some(Call::Reopen(handles, call.into()));
    }
    if kind == Kind::SUBSCRIBE {
        return topics::subscribe(payload);
    }
    if payload.len() > link::MAX_COMMAND_BYTES + size_of::<link::Command>() {
        return None;
    }
    Some(match kind {
        Kind::OPEN => {
            let (request, selector) = link::Open::read_from_prefix(payload).ok()?;
            open(&request, str::from_utf8(selector).ok()?).map_or_else(Call::Invalid, Call::Open)
        }
        Kind::OPEN_TOPIC => topics::open(payload)?,
        Kind::RECALL => {
            let link::Recall { handle, fails_if_quiescing } = whole(payload)?;
            Call::Recall { handle, fails_if_quiescing: fails_if_quiescing != 0 }
        }
        Kind::CLOSE => {
            let link::Close { handle, options } = whole(payload)?;
            Call::Close { handle, options }
        }
        Kind::GET => Call::Get(get(&whole(payload)?)),
        Kind::READ_AHEAD => Call::ReadAhead(get(&whole(payload)?)),
        Kind::UNLOCK => Call::Unlock { handle: whole(payload)? },
        Kind::CANCEL_SIGNAL => Call::CancelSignal { handle: whole(payload)? },
        Kind::INQUIRE => {
            let (handle, rest) = HandleId::read_from_prefix(payload).ok()?;
            let selectors: Vec<i32> = rest.chunks(4).map(whole).collect::<Option<_>>()?;
            (selectors.len() <= ITEMS_MAX).then_some(Call::Inquire { handle, selectors })?
        }
        Kind::INQUIRE_DEFINITION => {
            let (link::Definition { object_type, name }, rest) =
                FromBytes::read_from_prefix(payload).ok()?;
            let selectors: Vec<i32> = rest.chunks(4).map(whole).collect::<Option<_>>()?;
            let name =
                QueueName::from_field(&name).ok().filter(|_| selectors.len() <= ITEMS_MAX)?;
            Call::InquireDefinition { object_type, name, selectors }
        }
        Kind::SET => {
            let (handle, rest) = HandleId::read_from_prefix(payload).ok()?;
            Call::Set { handle, values: attribute_list::read(rest)? }
        }
        Kind::ASYNC_TALLY => Call::TakeAsyncTally,
        Kind::CHANNEL => Call::Channel(ipc::codec::decode(payload).ok()?),
        Kind::BEGIN => Call::Begin,
        Kind::REPOSITORY => Call::Repository(payload.to_vec()),
        Kind::COMMIT => Call::Commit,
        Kind::BACKOUT => Call::Backout,
        Kind::DISCONNECT => Call::Disconnect,
        Kind::COMMAND => {
            let (link::Command { user, after }, text) =
                FromBytes::read_from_prefix(payload).ok()?;
            let after = Some(after.to_string()).filter(|after| !after.is_empty());
            let on_behalf = Some(user.to_string()).filter(|user| !user.is_empty());
            Call::Command { text: str::from_utf8(text).ok()?.to_owned(), after, on_behalf }
        }
        _ => return None,
    })
}

/// A batch's puts, as far as the controller could take them together. `refuse` sees each payload.
pub fn read_batch(
    mut frames: &mut [u8],
    context: &Context,
    refuse: impl Fn(PutOptions, &[u8]) -> Option<Reason>,
) -> Option<Call> {
    if frames.len() > link::PUT_BATCH_BYTES {
        return None;
    }
    let mut puts = Vec::with_capacity(link::PUT_BATCH_MESSAGES);
    while !frames.is_empty() && puts.len() < link::PUT_BATCH_MESSAGES {
        let header: Header = whole(frames.split_off_mut(..Header::BYTES)?)?;
        let payload = frames.split_off_mut(..header.payload_bytes as usize)?;
        let Call::Put(put) =
            (header.kind == Kind::PUT).then(|| read(Kind::PUT, payload, context))??
        else {
            return None;
        };
        let is_plain = put.extras.is_none() && matches!(put.target, Target::Handle(_));
        if !is_plain || refuse(put.options, payload).is_some() {
            break;
        }
        puts.push(put);
    }
    Some(Call::PutBatch(puts))
}

fn whole<T: FromBytes>(payload: &[u8]) -> Option<T> {
    T::read_from_bytes(payload).ok()
}

fn queue_name(field: &Text<48>) -> Result<QueueName, Reason> {
    QueueName::from_field(field).map_err(|_| Reason::UNKNOWN_OBJECT_NAME)
}

fn queue_manager_name(field: &Text<48>) -> Result<Option<QueueManagerName>, Reason> {
    let name = (!field.trimmed().is_empty()).then(|| QueueManagerName::from_field(field));
    name.transpose().map_err(|_| Reason::UNKNOWN_REMOTE_Q_MGR)
}

/// Reads a put again, with what its reply-to alias stands for in its descriptor.
pub fn replying_to(
    (queue, queue_manager): (QueueName, QueueManagerName),
    payload: &mut [u8],
    context: &Context,
) -> Option<Call> {
    let (mut request, _) = link::Put::read_from_prefix(payload).ok()?;
    request.descriptor.reply_to_q = queue.field();
    request.descriptor.reply_to_q_mgr = queue_manager.field();
    request.write_to_prefix(payload).ok()?;
    read(Kind::PUT, payload, context)
}

fn open(request: &link::Open, selector: &str) -> Result<Open, Reason> {
    let selector = Some(selector).filter(|text| !text.is_empty());
    selector.map(Selector::parse).transpose().map_err(|_| Reason::SELECTOR_SYNTAX_ERROR)?;
    Ok(Open {
        queue: queue_name(&request.queue)?,
        queue_manager: queue_manager_name(&request.queue_manager)?,
        options: request.options,
        dynamic_name: request.dynamic_name.to_string(),
        selector: selector.map(str::to_owned),
        alternate_user: (request.options.has(OpenOptions::ALTERNATE_USER_AUTHORITY))
            .then(|| request.alternate_user.to_string().into()),
    })
}

fn get(request: &link::Get) -> Get {
    let link::Get { handle, options, wait_ms, buffer_bytes, msg_id, correl_id, flags, .. } =
        *request;
    let stated = |number: i32| (number >= 0).then_some(number);
    let group = GroupMatch {
        id: request.group_id,
        number: stated(request.number),
        offset: stated(request.offset),
    };
    let link::Token { sequence, slot, .. } = request.token;
    Get {
        handle,
        options,
        wait_ms: wait_ms.try_into().ok(),
        msg_id,
        correl_id,
        group: (!group.id.is_none() || group.number.is_some() || group.offset.is_some())
            .then_some(group),
        token: (flags & link::Get::BY_TOKEN != 0)
            .then_some(Token { sequence: Sequence(sequence), slot }),
        buffer_bytes,
        has_handle: flags & link::Get::HAS_HANDLE != 0,
        keeps_cursor: flags & link::Get::KEEPS_CURSOR != 0,
        followers: request.followers,
    }
}

fn put(request: &mut link::Put, data: &[u8], context: &Context) -> Option<Call> {
    let link::Put { handle, options, queue, queue_manager, alternate_user, descriptor, .. } =
        request;
    let target = match *handle {
        HandleId(0) => Target::Name(queue_name(queue).ok()?),
        handle => Target::Handle(handle),
    };
    let may_be_alias = descriptor.reply_to_q_mgr.trimmed().is_empty();
    let reply_to = may_be_alias.then(|| queue_name(&descriptor.reply_to_q).ok()).flatten();
    let put_unix_ms = ipc::clock::unix_ms();
    context.resolve(descriptor);
    context.stamp(descriptor, *options, put_unix_ms);
    // Only the first segment starts with the headers that its format names.
    let measured =
        descriptor.check().and_then(|()| match descriptor.is_segment() && descriptor.offset > 0 {
            true => Ok(content::Measure::default()),
            false => content::measure(descriptor, data),
        });
    let (measure, data_bytes) = (measured.unwrap_or_default(), u32::try_from(data.len()).ok()?);
    if descriptor.is_segment() {
        descriptor.original_length = (data_bytes - measure.property_bytes).cast_signed();
    }
    Some(Call::Put(Put {
        target,
        alternate_user: (options.has(PutOptions::ALTERNATE_USER_AUTHORITY))
            .then(|| alternate_user.to_string().into()),
        queue_manager: queue_manager_name(queue_manager).ok()?,
        reply_to,
        needs_extension: Extension::is_needed(descriptor),
        options: *options,
        priority: descriptor.priority,
        persistence: descriptor.persistence,
        expiry: descriptor.expiry,
        msg_id: descriptor.msg_id,
        correl_id: descriptor.correl_id,
        put_unix_ms,
        data_bytes,
        property_bytes: measure.property_bytes,
        has_compatible_properties: measure.is_compatible,
        extras: extras(descriptor, data_bytes, measure),
        refusal: measured.err(),
        place: None,
    }))
}

fn extras(
    descriptor: &MessageDescriptor,
    data_bytes: u32,
    measure: content::Measure,
) -> Option<Arc<Extras>> {
    let group = (descriptor.is_in_group() || descriptor.is_segment()).then(|| Group {
        id: descriptor.group_id,
        number: if descriptor.is_in_group() { descriptor.msg_seq_number } else { 1 },
        offset: if descriptor.is_segment() { descriptor.offset } else { 0 },
        flags: descriptor.msg_flags,
        data_bytes: data_bytes - measure.property_bytes,
    });
    // A message that is on its way, or is dead, neither arrives nor is delivered.
    let is_wrapped = [Transit::FORMAT, Transit::DEAD_FORMAT].contains(&descriptor.format);
    let unearned = mq::MQRO_COA_WITH_FULL_DATA | mq::MQRO_COD_WITH_FULL_DATA;
    let wants_any = descriptor.wants_report() || descriptor.report & mq::MQRO_EXCEPTION != 0;
    let wanted_reports = wants_any.then_some(WantedReports {
        options: if is_wrapped { descriptor.report & !unearned } else { descriptor.report },
        header_bytes: measure.header_bytes,
        reply_to: descriptor.reply_to_q,
        reply_to_manager: descriptor.reply_to_q_mgr,
    });
    (group.is_some() || wanted_reports.is_some())
        .then(|| Arc::new(Extras { group, wanted_reports, ..Extras::default() }))
}
