//! From the controller's reply to a frame for the client.

use ipc::Region;
use mqi::{MessageDescriptor, Text};
use protocol::controller::{DESCRIPTOR_BYTES, Delivery, Receipt, Reply};
use protocol::ids::SyncId;
use protocol::link::{self, Header, Kind};
use zerocopy::{FromZeros, IntoBytes};

use crate::bodies::Bodies;

/// Appends a frame, or all of it but `data_bytes` that are to follow.
pub fn frame(output: &mut Vec<u8>, (kind, sync): (Kind, SyncId), fixed: &[u8], data_bytes: usize) {
    output.extend_from_slice(Header::new(kind, sync, fixed.len() + data_bytes).as_bytes());
    output.extend_from_slice(fixed);
}

/// False, with nothing written, if the reply names an arena that cannot be read just now.
pub fn write(
    output: &mut Vec<u8>,
    sync: SyncId,
    reply: &Reply,
    buffer_bytes: u32,
    bodies: &mut Bodies,
) -> bool {
    match *reply {
        Reply::Done => frame(output, (Kind::DONE, sync), &[], 0),
        Reply::Failed(reason) => frame(output, (Kind::FAILED, sync), reason.as_bytes(), 0),
        Reply::Opened(handle) => frame(output, (Kind::OPENED, sync), handle.as_bytes(), 0),
        Reply::Put(Receipt { warning, msg_id, correl_id, put_unix_ms }) => {
            let done = link::PutDone { warning, reserved: 0, put_unix_ms, msg_id, correl_id };
            frame(output, (Kind::PUT_DONE, sync), done.as_bytes(), 0);
        }
        Reply::Got(ref delivery) => {
            let Some(arena) = bodies.touch(delivery.body.arena, delivery.body.bytes) else {
                return false;
            };
            message(output, sync, delivery, buffer_bytes, arena);
        }
        Reply::Command { outcome, ref text, ref more } => {
            let outcome = (0..).zip(link::COMMAND_OUTCOMES).find(|(_, known)| *known == outcome);
            let done = link::CommandDone {
                outcome: outcome.map_or(u32::MAX, |(number, _)| number),
                more: Text::truncating(more.as_deref().unwrap_or_default()),
            };
            frame(output, (Kind::COMMAND_DONE, sync), done.as_bytes(), text.len());
            output.extend_from_slice(text.as_bytes());
        }
    }
    true
}

fn message(output: &mut Vec<u8>, sync: SyncId, got: &Delivery, buffer_bytes: u32, arena: &Region) {
    let (offset, _) = got.body.span();
    let mut descriptor = MessageDescriptor::new_zeroed();
    arena.read(offset, descriptor.as_mut_bytes());
    if descriptor.priority == MessageDescriptor::PRIORITY_AS_Q_DEF {
        descriptor.priority = got.priority.into();
    }
    descriptor.persistence = got.persistent.into();
    descriptor.backout_count = got.backout_count;
    descriptor.expiry = got.expiry;
    (descriptor.msg_id, descriptor.correl_id) = (got.msg_id, got.correl_id);

    let data_bytes = got.body.bytes - DESCRIPTOR_BYTES;
    let sent_bytes = data_bytes.min(buffer_bytes) as usize;
    let fixed = link::Got { warning: got.warning, data_bytes, descriptor };
    frame(output, (Kind::GOT, sync), fixed.as_bytes(), sent_bytes);
    arena.append_to(offset + DESCRIPTOR_BYTES as usize, sent_bytes, output);
}
