//! From a client's frame to a call on the controller.

use mqi::{Context, QueueName, Reason};
use protocol::controller::{Call, Get, Put, Target};
use protocol::ids::HandleId;
use protocol::link::{self, Kind};
use zerocopy::{FromBytes, IntoBytes};

/// Where a put's body starts in its payload: the descriptor ends the fixed part.
pub const BODY_OFFSET: usize = std::mem::offset_of!(link::Put, descriptor);

/// None if no client library would send this. A put's descriptor is completed in place.
pub fn read(kind: Kind, payload: &mut [u8], context: &Context) -> Option<Call> {
    let call = match kind {
        Kind::OPEN => {
            let link::Open { options, queue } = FromBytes::read_from_bytes(payload).ok()?;
            queue_name(&queue).map(|queue| Call::Open { queue, options })
        }
        Kind::CLOSE => Ok(Call::Close { handle: HandleId::read_from_bytes(payload).ok()? }),
        Kind::PUT => {
            let (mut request, data) = link::Put::read_from_prefix(payload).ok()?;
            let call = put(&mut request, data.len().try_into().ok()?, context);
            request.write_to_prefix(payload).ok()?;
            call
        }
        Kind::GET => {
            let link::Get { handle, options, wait_ms, buffer_bytes, msg_id, correl_id } =
                FromBytes::read_from_bytes(payload).ok()?;
            let wait_ms = wait_ms.try_into().ok();
            Ok(Call::Get(Get { handle, options, wait_ms, msg_id, correl_id, buffer_bytes }))
        }
        Kind::COMMIT => Ok(Call::Commit),
        Kind::BACKOUT => Ok(Call::Backout),
        Kind::DISCONNECT => Ok(Call::Disconnect),
        Kind::COMMAND => {
            let (link::Command { after }, text) = FromBytes::read_from_prefix(payload).ok()?;
            let text =
                str::from_utf8(text).ok().filter(|text| text.len() <= link::MAX_COMMAND_BYTES)?;
            let after = Some(after.to_string()).filter(|after| !after.is_empty());
            Ok(Call::Command { text: text.to_owned(), after })
        }
        _ => return None,
    };
    Some(call.unwrap_or_else(Call::Invalid))
}

fn queue_name(field: &mqi::Text<48>) -> Result<QueueName, Reason> {
    QueueName::from_field(field).map_err(|_| Reason::UNKNOWN_OBJECT_NAME)
}

fn put(request: &mut link::Put, data_bytes: u32, context: &Context) -> Result<Call, Reason> {
    let link::Put { handle, options, queue, descriptor } = request;
    let target = match *handle {
        HandleId(0) => Target::Name(queue_name(queue)?),
        handle => Target::Handle(handle),
    };
    descriptor.check()?;
    let put_unix_ms = ipc::clock::unix_ms();
    context.resolve(descriptor);
    context.stamp(descriptor, *options, put_unix_ms);
    Ok(Call::Put(Put {
        target,
        options: *options,
        priority: descriptor.priority,
        persistence: descriptor.persistence,
        expiry: descriptor.expiry,
        msg_id: descriptor.msg_id,
        correl_id: descriptor.correl_id,
        put_unix_ms,
        data_bytes,
        place: None,
    }))
}
