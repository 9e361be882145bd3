//! From the controller's reply to a frame for the client.

use content::{Selector, Transit};
use ipc::Region;
use mqi::{Context, MessageDescriptor, QueueManagerName, QueueName, Reason, Text};
use protocol::attribute_list;
use protocol::controller::{
    AsyncTally, DESCRIPTOR_BYTES, Delivery, Opened, Presentation, Receipt, Reply,
};
use protocol::ids::SyncId;
use protocol::link::{self, Header, Kind};
use protocol::message::Envelope;
use zerocopy::{FromZeros, IntoBytes};

use crate::bodies::Bodies;
use crate::seals::Sealer;
use crate::topics;

/// Where a reply goes.
pub struct Frames<'a> {
    pub output: &'a mut Vec<u8>,
    pub sync: SyncId,
    pub context: &'a Context,
    /// For messages whose context the client may pass on.
    pub sealer: Option<&'a Sealer>,
}

impl Frames<'_> {
    pub fn write(&mut self, kind: Kind, fixed: &[u8], data: &[u8]) {
        self.start(kind, fixed, data.len());
        self.output.extend_from_slice(data);
    }

    fn start(&mut self, kind: Kind, fixed: &[u8], data_bytes: usize) {
        self.output
            .extend_from_slice(Header::new(kind, self.sync, fixed.len() + data_bytes).as_bytes());
        self.output.extend_from_slice(fixed);
    }

    /// None, with nothing written, if the reply names an arena that cannot be read just now.
    pub fn reply(&mut self, reply: &Reply, buffer_bytes: u32, bodies: &mut Bodies) -> Option<()> {
        let field = |name: Option<QueueName>| name.map_or(Text::BLANK, |name| name.field());
        let manager_field = |name: Option<QueueManagerName>| field(name.map(QueueName::from));
        match *reply {
            Reply::Done | Reply::PutRun { .. } => self.write(Kind::DONE, &[], &[]),
            Reply::Failed(reason) => self.write(Kind::FAILED, reason.as_bytes(), &[]),
            Reply::Opened(Opened {
                handle,
                name,
                resolved,
                resolved_manager,
                puts_async,
                reads_ahead,
                puts_persistent,
                is_new,
            }) => {
                let flags = flag(puts_async, link::Opened::PUTS_ASYNC)
                    | flag(reads_ahead, link::Opened::READS_AHEAD)
                    | flag(puts_persistent, link::Opened::PUTS_PERSISTENT)
                    | flag(is_new, link::Opened::IS_NEW);
                let opened = link::Opened {
                    handle,
                    flags,
                    name: name.field(),
                    resolved: resolved.field(),
                    resolved_manager: manager_field(resolved_manager),
                };
                self.write(Kind::OPENED, opened.as_bytes(), &[]);
            }
            Reply::OpenedTopic { handle, ref topic, puts_async, puts_persistent } => {
                let flags = flag(puts_async, link::Opened::PUTS_ASYNC)
                    | flag(puts_persistent, link::Opened::PUTS_PERSISTENT);
                let [name, resolved, resolved_manager] = [Text::BLANK; 3];
                let opened = link::Opened { handle, flags, name, resolved, resolved_manager };
                self.write(Kind::OPENED, opened.as_bytes(), topic.as_bytes());
            }
            Reply::Subscribed(ref it) => self.write(Kind::SUBSCRIBED, &[], &it.write()),
            Reply::Recalled(count) => self.write(Kind::RECALLED, count.as_bytes(), &[]),
            Reply::Put(Receipt {
                warning,
                msg_id,
                correl_id,
                put_unix_ms,
                resolved,
                resolved_manager,
            }) => {
                let resolved = field(resolved);
                let done = link::PutDone {
                    warning,
                    reserved: 0,
                    put_unix_ms,
                    msg_id,
                    correl_id,
                    resolved,
                    resolved_manager: manager_field(resolved_manager),
                };
                self.write(Kind::PUT_DONE, done.as_bytes(), &[]);
            }
            Reply::PutBatch(count) => self.write(Kind::PUT_BATCH_DONE, count.as_bytes(), &[]),
            Reply::Got(ref got) => {
                self.message(got, buffer_bytes, bodies.touch(got.body.arena, got.body.bytes)?)
            }
            Reply::Batch(ref batch) => {
                let start = self.output.len();
                self.start(Kind::BATCH, &[], 0);
                for got in batch {
                    let Some(arena) = bodies.touch(got.body.arena, got.body.bytes) else {
                        self.output.truncate(start);
                        return None;
                    };
                    self.message(got, u32::MAX, arena);
                }
                let (header, nested) = self.output[start..].split_at_mut(Header::BYTES);
                header
                    .copy_from_slice(Header::new(Kind::BATCH, self.sync, nested.len()).as_bytes());
            }
            Reply::LostBatch(count) => {
                let mut lost = Vec::new();
                Frames { output: &mut lost, ..*self }.write(
                    Kind::FAILED,
                    Reason::FILE_SYSTEM_ERROR.as_bytes(),
                    &[],
                );
                self.write(Kind::BATCH, &[], &lost.repeat(count));
            }
            Reply::Attributes(ref attributes) => {
                let mut list = Vec::new();
                attributes
                    .iter()
                    .for_each(|attribute| attribute_list::write(&mut list, 0, attribute));
                self.write(Kind::ATTRIBUTES, &[], &list);
            }
            Reply::Repository(ref list) => self.write(Kind::REPOSITORY_DONE, &[], list),
            Reply::AsyncTally(AsyncTally { warned, failed, first }) => {
                let (reason, queue) = first.unwrap_or((Reason::NONE, None));
                self.write(
                    Kind::TALLY,
                    link::Tally { warned, failed, reason, queue: field(queue) }.as_bytes(),
                    &[],
                );
            }
            Reply::Channel(ref answer) => {
                let mut encoded = Vec::new();
                ipc::codec::encode(answer, &mut encoded);
                self.write(Kind::DONE, &[], &encoded);
            }
            Reply::Command { outcome, ref text, ref more } => {
                let outcome =
                    (0..).zip(link::COMMAND_OUTCOMES).find(|(_, known)| *known == outcome);
                let done = link::CommandDone {
                    outcome: outcome.map_or(u32::MAX, |(number, _)| number),
                    more: Text::truncating(more.as_deref().unwrap_or_default()),
                };
                self.write(Kind::COMMAND_DONE, done.as_bytes(), text.as_bytes());
            }
        }
        Some(())
    }

    fn message(&mut self, got: &Delivery, buffer_bytes: u32, arena: &Region) {
        // Properties can be taken out only of a whole header, wherever the buffer ends.
        let is_cut = got.presentation == Presentation::AsStored;
        let mut descriptor = descriptor(got, arena, self.context);
        let (heading, (offset, stored_bytes)) = match got.presentation {
            Presentation::Without => (Vec::new(), data_span(got)),
            _ => topics::headed(got, &mut descriptor, data_span(got), arena),
        };
        let mut header = (got.envelope.as_ref())
            .map_or_else(Vec::new, |envelope| wrap(envelope, &mut descriptor, self.context));
        header.extend(got.trigger.iter().flat_map(|trigger| trigger.data.as_bytes()));
        header.extend(heading);
        if is_cut {
            header.truncate(buffer_bytes as usize);
        }
        let room_bytes = (buffer_bytes as usize).saturating_sub(header.len());
        let sent_bytes = if is_cut { stored_bytes.min(room_bytes) } else { stored_bytes };
        let fixed = link::Got {
            token: link::Token {
                sequence: got.token.sequence.0,
                slot: got.token.slot,
                reserved: 0,
            },
            warning: got.warning,
            data_bytes: got.data_bytes,
            flags: flag(got.presentation == Presentation::Without, link::Got::DROP_PROPERTIES)
                | flag(got.presentation == Presentation::Apart, link::Got::DETACH_PROPERTIES)
                | flag(got.has_more_segments, link::Got::HAS_MORE_SEGMENTS)
                | flag(got.began_unit, link::Got::BEGAN_UNIT),
            seal: self.sealer.map(|sealer| sealer.seal(&descriptor)).unwrap_or_default(),
            descriptor,
        };
        self.start(Kind::GOT, fixed.as_bytes(), header.len() + sent_bytes);
        self.output.extend_from_slice(&header);
        arena.append_to(offset, sent_bytes, self.output);
    }
}

pub fn is_selected(selector: &Selector, got: &Delivery, arena: &Region, context: &Context) -> bool {
    let (descriptor, data) = selectable(got, arena, context);
    selector.selects(&descriptor, &data)
}

/// What a selector looks at.
pub fn selectable(
    got: &Delivery,
    arena: &Region,
    context: &Context,
) -> (MessageDescriptor, Vec<u8>) {
    let mut descriptor = descriptor(got, arena, context);
    let has_header = descriptor.format.trimmed() == b"MQHRF2";
    let (mut data, (offset, bytes)) = topics::headed(got, &mut descriptor, data_span(got), arena);
    // Without properties, only the descriptor counts, and a header that a heading has joined.
    if got.has_properties || (has_header && got.label.is_some()) {
        arena.append_to(offset, bytes, &mut data);
    }
    (descriptor, data)
}

/// The headers that go in front of the data, which `descriptor` then describes.
fn wrap(envelope: &Envelope, descriptor: &mut MessageDescriptor, context: &Context) -> Vec<u8> {
    let to = Transit { queue: envelope.queue, queue_manager: envelope.queue_manager };
    if envelope.is_dead() {
        let application = Text::truncating(&context.queue_manager.to_string());
        let by = Context { application, ..*context };
        return to.wrap_dead(descriptor, envelope.dead_reason, &by, envelope.unix_ms);
    }
    let queued_as = std::mem::replace(&mut descriptor.correl_id, envelope.correl_id);
    let header = to.wrap_as(descriptor, envelope.header_bytes == Envelope::EXTENDED_BYTES);
    descriptor.correl_id = queued_as;
    header
}

fn flag(is_set: bool, flag: u32) -> u32 {
    if is_set { flag } else { 0 }
}

fn data_span(got: &Delivery) -> (usize, usize) {
    let (offset, bytes) = got.body.span();
    (offset + DESCRIPTOR_BYTES as usize, bytes - DESCRIPTOR_BYTES as usize)
}

fn descriptor(got: &Delivery, arena: &Region, context: &Context) -> MessageDescriptor {
    let mut descriptor = MessageDescriptor::new_zeroed();
    match &got.trigger {
        Some(trigger) => descriptor = trigger.descriptor(context),
        None => arena.read(got.body.span().0, descriptor.as_mut_bytes()),
    }
    if let Some(report) = got.report {
        let has_data = got.body.bytes > DESCRIPTOR_BYTES;
        content::into_report(
            &mut descriptor,
            report.feedback,
            report.original_bytes,
            has_data,
            context.queue_manager,
            report.unix_ms,
        );
    }
    if descriptor.priority == MessageDescriptor::PRIORITY_AS_Q_DEF || got.label.is_some() {
        descriptor.priority = got.priority.into();
    }
    got.label.iter().for_each(|label| topics::stamp(label, &mut descriptor));
    descriptor.persistence = got.persistent.into();
    descriptor.backout_count = got.backout_count;
    descriptor.expiry = got.expiry;
    (descriptor.msg_id, descriptor.correl_id) = (got.msg_id, got.correl_id);
    descriptor
}
