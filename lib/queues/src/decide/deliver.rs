//! Handing over the message that a get has found.

use content::Heading;
use mqi::{GetOptions, MessageDescriptor, Reason};
use protocol::controller::{
    DESCRIPTOR_BYTES, Delivery, Extent, FromController, Get, Operation, Presentation, Reply, Token,
};
use protocol::ids::ArenaId;
use protocol::link::READ_AHEAD_BYTES;
use protocol::message::Copied;
use protocol::stored::Key;
use protocol::topics::Label;
use protocol::trigger::TriggerData;

use super::Turn;
use super::calls::{Caller, Handled, ensure};
use super::put::TENTH_US;
use super::reports::Occasion;
use crate::slab::Slot;
use crate::state::Change;
use crate::state::administration::Fate;
use crate::state::connection::{AfterSync, Answer, CallState, PinnedBody, Wait};
use crate::state::handle::Cursor;
use crate::state::message::{Message, NEVER, Rank, Status};
use crate::state::queue::PropertyControl;
use crate::state::tombstone::Outcome;

const READ_AHEAD_MESSAGES: usize = 32;

impl Turn<'_> {
    pub(super) fn choose(&mut self, caller: Caller, wait: Wait, slot: Slot) -> Handled {
        match self.fetch(&wait, slot)? {
            Some(body) => self.deliver(caller, &wait.get, slot, body),
            None => self.stall(caller, wait),
        }
    }

    /// Only an agent sees bodies, so it is asked whether the selector takes this one.
    pub(super) fn examine(
        &mut self,
        caller: Caller,
        wait: Wait,
        slot: Slot,
        selector: &str,
    ) -> Handled {
        let Some(body) = self.fetch(&wait, slot)? else { return self.stall(caller, wait) };
        let connection = self.state.connection(caller.slot);
        if let Some(agent) = connection.agent {
            let (link, sync, selector) = (connection.link, caller.sync, selector.to_owned());
            let message = self.delivery(caller, &wait.get, slot, body);
            self.say(agent, FromController::Examine { link, sync, selector, message });
        }
        self.set_call(caller, CallState::Examining(wait, self.pin(slot, false)));
        Ok(())
    }

    /// The body, or None while the journal reads it back.
    fn fetch(&mut self, wait: &Wait, slot: Slot) -> Result<Option<Extent>, Reason> {
        let message = self.state.message(slot);
        if let Some(body) = self.state.locate(message) {
            Ok(Some(body))
        } else if message.trigger().is_some() {
            Ok(Some(Extent { arena: ArenaId::JOURNAL, offset: 0, bytes: message.body_bytes }))
        } else if !message.persistent {
            self.drop_message(slot, Fate::Lost);
            Err(Reason::FILE_SYSTEM_ERROR)
        } else if message.status == Status::Unreadable {
            self.publish(slot);
            Err(Reason::OBJECT_DAMAGED)
        } else if self.state.queues.slab[wait.queue].contents.loads > 0 {
            Ok(None)
        } else {
            self.load(&wait.get, slot).map(|()| None)
        }
    }

    fn pin(&self, slot: Slot, is_taken: bool) -> PinnedBody {
        let message @ &Message { sequence, queue, .. } = self.state.message(slot);
        let ignore_loss = self.state.queues.slab[queue].route.ignore_loss;
        PinnedBody {
            lease: self.state.holder(message).place.lease,
            message: slot,
            queue,
            sequence,
            is_taken,
            ignore_loss,
            kept_on_disk: false,
            kept_copy: None,
        }
    }

    fn deliver(&mut self, caller: Caller, get: &Get, slot: Slot, body: Extent) -> Handled {
        let (message, options) = (self.state.message(slot), get.options);
        let mut delivery = self.delivery(caller, get, slot, body);
        let mut in_unit = options.has(GetOptions::SYNCPOINT)
            || (options.has(GetOptions::SYNCPOINT_IF_PERSISTENT) && message.persistent);
        // The client gets the other segments, and they go together or not at all.
        if delivery.has_more_segments && !in_unit && !options.is_browse() {
            in_unit = !self.has_unit(caller);
            ensure(in_unit || !message.persistent, Reason::UOW_NOT_AVAILABLE)?;
            delivery.began_unit = in_unit;
        }
        let is_taken = delivery.warning != Reason::TRUNCATED_MSG_FAILED && !options.is_browse();
        let is_too_long = delivery.warning == Reason::TRUNCATED_MSG_FAILED;
        let batch_head = (get.followers > 0 && !is_too_long).then(|| delivery.clone());
        let mut answer =
            Answer { body: Some(self.pin(slot, is_taken)), ..Reply::Got(delivery).into() };

        if is_too_long {
            // The message and the cursor stay, for a get with a longer buffer.
        } else if options.is_browse() {
            self.browse(caller, get, slot);
        } else if in_unit {
            self.check_unit_room(caller)?;
            if message.status == Status::Locked {
                // After a backout, a lock on it would be another handle's.
                self.forget_lock((caller.slot, get.handle));
            }
            self.take_in_unit(caller, slot, body);
        } else if message.persistent {
            self.take_durably(caller, slot, body, answer);
            return Ok(());
        } else {
            self.discard(slot);
            self.report(Occasion::Delivery, message, body, None);
        }
        if let Some(delivery) = batch_head {
            answer.reply = self.batch(caller, get, slot, delivery);
        }
        self.answer(caller, answer);
        Ok(())
    }

    pub(super) fn browse(&mut self, caller: Caller, get: &Get, slot: Slot) {
        if get.keeps_cursor {
            return;
        }
        let (message, locks) = (self.state.message(slot), get.options.has(GetOptions::LOCK));
        let cursor = Cursor { message: slot, rank: message.rank(), locks };
        self.record(Change::Cursor((caller.slot, get.handle), Some(cursor)));
        if locks {
            self.set_status(slot, Status::Locked);
        } else if message.status == Status::Locked {
            self.publish(slot);
        }
    }

    pub(super) fn take_in_unit(&mut self, caller: Caller, slot: Slot, body: Extent) {
        let message = self.state.message(slot);
        self.set_status(slot, Status::GotBy(caller.slot));
        if message.persistent && message.envelope().is_none() {
            // Stored now, so that a crash counts as a backout too.
            let backout_count = message.backout_count.saturating_add(1);
            self.unhurried.push(self.store(&Message { backout_count, ..message.clone() }));
        }
        let report =
            self.report(Occasion::Delivery, message, body, Some(Status::PutBy(caller.slot)));
        if let Some((_, writes)) = report.filter(|_| message.persistent) {
            self.write_ahead(writes, message.place.lease);
        }
    }

    fn take_durably(&mut self, caller: Caller, slot: Slot, body: Extent, mut answer: Answer) {
        let message = self.state.message(slot);
        self.set_status(slot, Status::SyncingGet);
        let (report, mut operations) = self
            .report(Occasion::Delivery, message, body, Some(Status::SyncingPut))
            .map_or((None, Vec::new()), |(slot, writes)| (Some(slot), writes));
        operations.push(Operation::Delete(Key::message(message.sequence)));
        operations
            .push(self.outcome(caller, &Outcome::Took(message.sequence, self.stored(message))));
        let job = self.write(operations, report.map(|_| message.place.lease));
        answer.taken =
            self.state.connection(caller.slot).remote.as_ref().map(|_| self.stored(message));
        let kept_copy = message.copy().copied();
        answer.body = answer.body.map(|body| PinnedBody { kept_on_disk: true, kept_copy, ..body });
        let then = AfterSync::Move { removed: Some(slot), published: [report, None] };
        self.set_call(caller, CallState::Syncing { job, then, answer });
    }

    /// Takes the plain non-persistent messages at the head of the queue, for a client to hold.
    /// They share one lease, so that the reply pins one.
    pub(super) fn read_ahead(&mut self, caller: Caller, get: &Get) -> Handled {
        let (state, handle) = (self.state, self.handle(caller, get.handle)?);
        ensure(handle.options.is_input() && handle.selector.is_none(), Reason::NOT_OPEN_FOR_INPUT)?;
        self.check_gettable(handle, get.options)?;
        let (mut batch, mut pinned, mut bytes) = (Vec::new(), None, 0);
        let is_settled = !state.connections.are_releasing_into(handle.queue);
        let head = state.matching(handle.queue, (get.msg_id, get.correl_id), Rank::default());
        for (slot, message) in head.take(READ_AHEAD_MESSAGES).take_while(|_| is_settled) {
            let lease = pinned.map_or(message.place.lease, |first: PinnedBody| first.lease);
            bytes += message.body_bytes as usize;
            let is_plain =
                !message.persistent && message.extras.is_none() && message.expires_us == NEVER;
            let fits = lease == message.place.lease && bytes <= READ_AHEAD_BYTES;
            let Some(body) =
                state.space.locate(message.place, message.body_bytes).filter(|_| is_plain && fits)
            else {
                break;
            };
            pinned.get_or_insert(self.pin(slot, true));
            batch.push(self.delivery(caller, get, slot, body));
            self.discard(slot);
        }
        self.answer(caller, Answer { body: pinned, ..Reply::Batch(batch).into() });
        Ok(())
    }

    pub(super) fn delivery(&self, caller: Caller, get: &Get, slot: Slot, body: Extent) -> Delivery {
        let (state, options) = (self.state, get.options);
        let message = state.message(slot);
        let label = message.copy().and_then(|copy| state.topics.sharing.label(copy));
        let (stored, presentation) =
            (self.as_stored(slot, body, label), self.presentation(caller, get, message));
        let own_bytes = match presentation {
            Presentation::AsStored => stored.data_bytes,
            _ => body.bytes - DESCRIPTOR_BYTES - message.property_bytes,
        };
        let first_segment = message
            .group()
            .filter(|_| stored.envelope.is_none())
            .filter(|it| options.has(GetOptions::COMPLETE_MSG) && !it.ends_message());
        let later_bytes = first_segment.and_then(|first| state.bytes_after(message.queue, first));
        let data_bytes =
            u32::try_from(u64::from(own_bytes) + later_bytes.unwrap_or(0)).unwrap_or(u32::MAX);
        Delivery {
            warning: match options.has(GetOptions::ACCEPT_TRUNCATED_MSG) {
                _ if data_bytes <= get.buffer_bytes => Reason::NONE,
                true => Reason::TRUNCATED_MSG_ACCEPTED,
                false => Reason::TRUNCATED_MSG_FAILED,
            },
            data_bytes,
            presentation,
            has_more_segments: later_bytes.is_some(),
            ..stored
        }
    }

    /// The whole message, with every header that it has.
    pub(super) fn as_stored(&self, slot: Slot, body: Extent, label: Option<Label>) -> Delivery {
        let message = self.state.message(slot);
        let Message { sequence, msg_id, correl_id, priority, persistent, backout_count, .. } =
            *message;
        let envelope = message.envelope().copied().map(Box::new);
        let heading = label.as_ref().and_then(Label::properties).map(Heading::new);
        let heading_bytes = heading.map_or(0, |heading| heading.added_bytes());
        let header_bytes = envelope.as_ref().map_or(0, |envelope| envelope.header_bytes)
            + u32::try_from(heading_bytes).expect("its texts are within their limit");
        let header_bytes = message.trigger().map_or(header_bytes, |_| TriggerData::BYTES);
        Delivery {
            warning: Reason::NONE,
            body,
            data_bytes: header_bytes + body.bytes - DESCRIPTOR_BYTES,
            has_properties: message.property_bytes > 0,
            presentation: Presentation::AsStored,
            has_more_segments: false,
            began_unit: false,
            token: Token { sequence, slot },
            trigger: message.trigger().cloned(),
            msg_id,
            correl_id,
            priority,
            persistent,
            backout_count,
            expiry: match message.expires_us {
                NEVER => MessageDescriptor::EXPIRY_UNLIMITED,
                at => (at.saturating_sub(self.now.steady_us).div_ceil(TENTH_US))
                    .try_into()
                    .unwrap_or(i32::MAX),
            },
            report: message.extras.as_ref().and_then(|extras| extras.report),
            label: label.map(Box::new),
            envelope,
        }
    }

    fn presentation(&self, caller: Caller, get: &Get, message: &Message) -> Presentation {
        let has_heading = message.copy().is_some_and(|it| !it.has(Copied::WITHOUT_PROPERTIES));
        if (message.property_bytes == 0 && !has_heading) || message.envelope().is_some() {
            return Presentation::AsStored;
        }
        let named = self.state.handles[&(caller.slot, get.handle)].named;
        let control = match self.state.queues.slab[named].settings.property_control {
            _ if get.options.has(GetOptions::PROPERTIES_IN_HANDLE) => return Presentation::Apart,
            _ if get.options.has(GetOptions::PROPERTIES_FORCE_MQRFH2) => PropertyControl::Force,
            _ if get.options.has(GetOptions::NO_PROPERTIES) => PropertyControl::None,
            _ if get.options.has(GetOptions::PROPERTIES_COMPATIBILITY) => {
                PropertyControl::Compatible
            }
            control if get.has_handle && control != PropertyControl::Force => {
                return Presentation::Apart;
            }
            control => control,
        };
        match control {
            PropertyControl::None => Presentation::Without,
            PropertyControl::Compatible if !message.has_compatible_properties => {
                Presentation::Without
            }
            _ => Presentation::AsStored,
        }
    }
}
