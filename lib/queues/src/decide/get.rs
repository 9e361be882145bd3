//! Getting and browsing, at once or after a wait.

use std::collections::BTreeSet;
use std::time::Duration;

use mqi::{GetOptions, MessageDescriptor, OpenOptions, Reason};
use protocol::controller::{DESCRIPTOR_BYTES, Delivery, Extent, Get, Operation, Reply};
use protocol::ids::HandleId;
use protocol::stored::Key;

use super::Turn;
use super::calls::{Caller, Handled, ensure};
use super::put::TENTH_US;
use crate::slab::Slot;
use crate::state::Change;
use crate::state::connection::{
    AfterSync, Answer, CallState, Handle, PinnedBody, Wait, Waiter, Wanted,
};
use crate::state::message::{Message, NEVER, Rank, Status};
use crate::state::signal::SignalKey;
use crate::state::tombstone::Outcome;
use crate::{SLICE, State};

impl Turn<'_> {
    pub(super) fn get(&mut self, caller: Caller, get: Get) -> Handled {
        let options = get.options;
        options.check()?;
        let handle = self.handle(caller, get.handle)?;
        let may_browse = handle.options.has(OpenOptions::BROWSE);
        let uses_cursor = options.is_browse() || options.is_under_cursor();
        ensure(may_browse || !uses_cursor, Reason::NOT_OPEN_FOR_BROWSE)?;
        ensure(handle.options.is_input() || options.is_browse(), Reason::NOT_OPEN_FOR_INPUT)?;
        let signals = options.has(GetOptions::SET_SIGNAL);
        if signals || get.wait_ms != Some(0) {
            let is_armed = self.state.signals.armed.contains_key(&(caller.slot, get.handle));
            ensure(!is_armed, Reason::SIGNAL_OUTSTANDING)?;
        }
        if signals {
            self.find_signal_manager(handle.queue)?;
        }
        let from = match handle.cursor {
            Some((_, rank)) if options.has(GetOptions::BROWSE_NEXT) => rank.next(),
            Some(_) if options.has(GetOptions::BROWSE_FIRST) => {
                self.move_cursor(caller, &get, None);
                Rank::default()
            }
            _ => Rank::default(),
        };
        let deadline_us =
            get.wait_ms.map_or(NEVER, |wait| self.now.after(Duration::from_millis(wait.into())));
        let since_us = self.now.steady_us;
        self.look(
            caller,
            Wait { get, queue: handle.queue, from, since_us, deadline_us, stalled: false },
        )
    }

    pub(super) fn look_again(&mut self, slot: Slot) {
        if let CallState::Waiting(wait) = self.state.connection(slot).call {
            let caller = self.last_caller(slot);
            let handled = self.look(caller, wait);
            self.conclude(caller, handled);
        }
    }

    /// Makes a waiting get look again, since something other than a message may end its wait.
    pub(super) fn rouse(&mut self, slot: Slot) {
        if let CallState::Waiting(wait) = self.state.connection(slot).call {
            self.stall(self.last_caller(slot), wait);
        }
    }

    fn stall(&mut self, caller: Caller, wait: Wait) {
        self.set_call(caller, CallState::Waiting(Wait { stalled: true, ..wait }));
    }

    fn look(&mut self, caller: Caller, wait: Wait) -> Handled {
        let (state, get, now_us) = (self.state, &wait.get, self.now.steady_us);
        self.check_ending(get.options.has(GetOptions::FAIL_IF_QUIESCING))?;
        ensure(!state.queues.slab[wait.queue].settings.get_inhibited, Reason::GET_INHIBITED)?;
        if state.connections.are_releasing_into(wait.queue) {
            self.stall(caller, wait);
            return Ok(());
        }
        if get.options.is_under_cursor() {
            let cursor = self.handle(caller, get.handle)?.cursor.filter(|&(slot, rank)| {
                state.messages.slab.get(slot).map(|node| &node.message).is_some_and(|found| {
                    found.rank() == rank && found.status.is_visible() && found.expires_us > now_us
                })
            });
            return self.choose(caller, wait, cursor.ok_or(Reason::NO_MSG_UNDER_CURSOR)?.0);
        }
        let skips_lost = state.queues.slab[wait.queue].route.ignore_loss;
        let candidates = state.matching(wait.queue, (get.msg_id, get.correl_id), wait.from);
        for (discarded, (slot, message)) in candidates.enumerate() {
            if message.expires_us > now_us && !(skips_lost && state.is_lost(message)) {
                return self.choose(caller, wait, slot);
            }
            if discarded == SLICE {
                self.stall(caller, wait);
                return Ok(());
            }
            self.discard(slot);
        }
        if get.options.has(GetOptions::SET_SIGNAL) {
            return self.arm(caller, wait);
        }
        ensure(now_us < wait.deadline_us, Reason::NO_MSG_AVAILABLE)?;
        self.set_call(caller, CallState::Waiting(Wait { stalled: false, ..wait }));
        Ok(())
    }

    fn choose(&mut self, caller: Caller, wait: Wait, slot: Slot) -> Handled {
        let message = self.state.message(slot);
        if let Some(body) = self.state.space.locate(message.place, message.body_bytes) {
            self.deliver(caller, &wait.get, slot, body)
        } else if !message.persistent {
            self.discard(slot);
            // Only a get under the cursor chooses a lost message that is to be skipped.
            let is_skipped = self.state.queues.slab[message.queue].route.ignore_loss;
            Err(if is_skipped { Reason::NO_MSG_UNDER_CURSOR } else { Reason::FILE_SYSTEM_ERROR }
                .into())
        } else if message.status == Status::Unreadable {
            self.set_status(slot, self.available_on(message.queue));
            Err(Reason::OBJECT_DAMAGED.into())
        } else {
            self.load(&wait, slot)?;
            self.stall(caller, wait);
            Ok(())
        }
    }

    fn deliver(&mut self, caller: Caller, get: &Get, slot: Slot, body: Extent) -> Handled {
        let (message, options) = (self.state.message(slot), get.options);
        let warning = match options.has(GetOptions::ACCEPT_TRUNCATED_MSG) {
            _ if body.bytes - DESCRIPTOR_BYTES <= get.buffer_bytes => Reason::NONE,
            true => Reason::TRUNCATED_MSG_ACCEPTED,
            false => Reason::TRUNCATED_MSG_FAILED,
        };
        let reply = Reply::Got(self.delivery(message, body, warning));
        let (lease, sequence) = (message.place.lease, message.sequence);
        let mut pinned = PinnedBody { lease, message: slot, sequence, kept_on_disk: false };
        let in_unit = options.has(GetOptions::SYNCPOINT)
            || (options.has(GetOptions::SYNCPOINT_IF_PERSISTENT) && message.persistent);

        if warning == Reason::TRUNCATED_MSG_FAILED {
            // The message and the cursor stay, for a get with a longer buffer.
        } else if options.is_browse() {
            self.move_cursor(caller, get, Some((slot, message.rank())));
        } else if in_unit {
            self.check_unit_room(caller)?;
            self.set_status(slot, Status::GotBy(caller.slot));
            if message.persistent {
                // Stored now, so that a crash counts as a backout too.
                let backout_count = message.backout_count.saturating_add(1);
                self.unhurried.push(self.store(&Message { backout_count, ..*message }));
            }
        } else if message.persistent {
            self.set_status(slot, Status::SyncingGet);
            let outcome = self.outcome(caller, &Outcome::Took(sequence, self.stored(message)));
            let job = self.write(vec![Operation::Delete(Key::message(sequence)), outcome], None);
            pinned.kept_on_disk = true;
            let (then, answer) = (AfterSync::Remove(slot), Answer { reply, body: Some(pinned) });
            self.set_call(caller, CallState::Syncing { job, then, answer });
            return Ok(());
        } else {
            self.discard(slot);
        }
        self.answer(caller, Answer { reply, body: Some(pinned) });
        Ok(())
    }

    fn delivery(&self, message: &Message, body: Extent, warning: Reason) -> Delivery {
        let Message { msg_id, correl_id, priority, persistent, backout_count, .. } = *message;
        let expiry = match message.expires_us {
            NEVER => MessageDescriptor::EXPIRY_UNLIMITED,
            at => (at - self.now.steady_us).div_ceil(TENTH_US).try_into().unwrap_or(i32::MAX),
        };
        Delivery { warning, body, msg_id, correl_id, priority, persistent, backout_count, expiry }
    }

    fn move_cursor(&mut self, caller: Caller, get: &Get, cursor: Option<(Slot, Rank)>) {
        let handle = Handle { cursor, ..self.state.handles[&(caller.slot, get.handle)] };
        self.record(Change::Handle(caller.slot, get.handle, Some(handle)));
    }

    /// The status of a message that becomes visible.
    pub(super) fn available_on(&self, queue: Slot) -> Status {
        let users = &self.state.queues.slab[queue].users;
        if users.waiters.is_empty() && users.signals.is_empty() {
            Status::Available
        } else {
            Status::Fresh
        }
    }

    pub(super) fn set_status(&mut self, slot: Slot, status: Status) {
        let Message { backout_count, place, .. } = *self.state.message(slot);
        self.record(Change::MessageState(slot, status, backout_count, place));
    }

    /// Removes a message. If that is not durable in time, recovery removes it again.
    pub(super) fn discard(&mut self, slot: Slot) {
        let message = self.state.message(slot);
        if message.persistent {
            self.forget_stored(message.sequence);
        }
        self.record(Change::Message(slot, None));
    }
}

impl State {
    fn is_lost(&self, message: &Message) -> bool {
        !message.persistent && self.space.locate(message.place, message.body_bytes).is_none()
    }

    pub(super) fn waiter_for(&self, slot: Slot) -> Option<Slot> {
        let message = self.message(slot);
        let wait_of = |waiter: &Waiter| match &self.connection(waiter.connection).call {
            CallState::Waiting(wait) => Some(wait),
            _ => None,
        };
        let waiters = &self.queues.slab[message.queue].users.waiters;
        first_to_offer(message, waiters, wait_of).map(|waiter| waiter.connection)
    }

    pub(super) fn signal_for(&self, slot: Slot) -> Option<SignalKey> {
        let message = self.message(slot);
        let key = |waiter: &Waiter| (waiter.connection, waiter.handle);
        let wait_of = |waiter: &Waiter| self.signals.armed.get(&key(waiter)).map(|it| &it.wait);
        first_to_offer(message, &self.queues.slab[message.queue].users.signals, wait_of).map(key)
    }
}

/// Browsers come first, since they leave the message for the others, then those that asked for it
/// by an identifier, and then the one that has waited longest.
fn first_to_offer<'a>(
    message: &Message,
    waiters: &'a BTreeSet<Waiter>,
    wait_of: impl Fn(&Waiter) -> Option<&'a Wait>,
) -> Option<&'a Waiter> {
    let wants_it = |waiter: &&Waiter| {
        wait_of(waiter).is_some_and(|Wait { from, get, .. }| {
            *from <= message.rank() && message.matches(get.msg_id, get.correl_id)
        })
    };
    [Wanted::MsgId(message.msg_id), Wanted::CorrelId(message.correl_id), Wanted::Any]
        .into_iter()
        .filter_map(|wanted| {
            let first =
                Waiter { wanted, removes: false, since_us: 0, connection: 0, handle: HandleId(0) };
            waiters.range(first..).take_while(|waiter| waiter.wanted == wanted).find(wants_it)
        })
        .min_by_key(|waiter| (waiter.removes, waiter.wanted == Wanted::Any, waiter.since_us))
}
