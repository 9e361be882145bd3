//! Looking for the message that a get or a browse asks for, at once or after a wait.

use std::time::Duration;

use mqi::{GetOptions, OpenOptions, Reason};
use protocol::controller::{Again, Get, Reply};
use protocol::ids::{HandleId, LinkId, ProcessId, Sequence, SyncId};

use super::Turn;
use super::calls::{Caller, Handled, Refusal, ensure};
use crate::slab::Slot;
use crate::state::Change;
use crate::state::administration::Fate;
use crate::state::connection::{CallState, Wait};
use crate::state::handle::{Cursor, Handle, HandleKey, Scan, Sought};
use crate::state::message::{Message, NEVER, Rank, Status};
use crate::{SLICE, State};

const INVALID_MSG_UNDER_CURSOR: Reason = Reason(libmqm_sys::MQRC_INVALID_MSG_UNDER_CURSOR);

/// What an agent made of a message under a handle's selector.
type Examined = Option<(Sequence, bool)>;

impl State {
    pub(super) fn is_lost(&self, message: &Message) -> bool {
        !message.persistent && message.trigger().is_none() && self.locate(message).is_none()
    }

    /// The message that a get names by its token, or by its whole place in a group.
    pub(super) fn named_message(&self, key: HandleKey, wait: &Wait) -> Option<Slot> {
        let get = &wait.get;
        let fits = |&slot: &Slot| {
            let message = self.message(slot);
            message.queue == wait.queue
                && (message.status.is_visible() || self.locked_by(key) == Some(slot))
                && message.rank() >= wait.from
                && message.matches(get.msg_id, get.correl_id)
                && self.fits_group(message, get)
        };
        if let Some(token) = get.token {
            return self
                .messages
                .still(token.slot, token.sequence)
                .map(|_| token.slot)
                .filter(fits);
        }
        let (id, place) = get.group?.whole_place()?;
        self.members_at(wait.queue, id, place).map(|(slot, _)| slot).find(fits)
    }
}

impl Turn<'_> {
    pub(super) fn get(&mut self, caller: Caller, get: Get) -> Handled {
        let (options, key) = (get.options, (caller.slot, get.handle));
        options.check()?;
        let handle = self.handle(caller, get.handle)?;
        let may_browse = handle.options.has(OpenOptions::BROWSE);
        let uses_cursor = options.is_browse() || options.is_under_cursor();
        ensure(may_browse || !uses_cursor, Reason::NOT_OPEN_FOR_BROWSE)?;
        ensure(handle.options.is_input() || options.is_browse(), Reason::NOT_OPEN_FOR_INPUT)?;
        let signals = options.has(GetOptions::SET_SIGNAL);
        if signals || get.wait_ms != Some(0) {
            ensure(!self.state.signals.armed.contains_key(&key), Reason::SIGNAL_OUTSTANDING)?;
        }
        if signals {
            self.find_signal_manager(handle.queue)?;
        }
        let moves_cursor = options.is_browse() && !options.is_under_cursor() && !get.keeps_cursor;
        // The search must see the message unlocked, so it is another decision's.
        if moves_cursor && self.release_lock(key) {
            return Err(Refusal::Again(Again::Now));
        }
        let from = match handle.cursor {
            Some(cursor) if moves_cursor && options.has(GetOptions::BROWSE_NEXT) => {
                cursor.rank.next()
            }
            Some(_) if moves_cursor => {
                self.record(Change::Cursor(key, None));
                Rank::default()
            }
            _ => Rank::default(),
        };
        let deadline_us =
            get.wait_ms.map_or(NEVER, |wait| self.now.after(Duration::from_millis(wait.into())));
        let scans = !get.names_message()
            && (handle.selector.is_some()
                || get.group.is_some()
                || options.wholeness() != GetOptions::NONE);
        let (queue, since_us) = (handle.queue, self.now.steady_us);
        self.look(
            caller,
            Wait { get, queue, from, since_us, deadline_us, scans, stalled: false },
            None,
        )
    }

    pub(super) fn look_again(&mut self, slot: Slot, examined: Examined) {
        if let CallState::Waiting(wait) | CallState::Examining(wait, _) =
            self.state.connection(slot).call
        {
            let caller = self.last_caller(slot);
            let handled = self.look(caller, wait, examined);
            self.conclude(caller, handled);
        }
    }

    pub(super) fn examined(
        &mut self,
        agent: ProcessId,
        link: LinkId,
        sync: SyncId,
        verdict: (Sequence, bool),
    ) {
        if let Some(slot) = self.linked(agent, link)
            && let connection = self.state.connection(slot)
            && matches!(connection.call, CallState::Examining(_, body) if body.sequence == verdict.0)
            && connection.sync == sync
        {
            self.look_again(slot, Some(verdict));
        }
    }

    /// Makes a waiting get look again, since something other than a message may end its wait.
    pub(super) fn rouse(&mut self, slot: Slot) {
        if let CallState::Waiting(wait) = self.state.connection(slot).call {
            self.set_call(
                self.last_caller(slot),
                CallState::Waiting(Wait { stalled: true, ..wait }),
            );
        }
    }

    pub(super) fn stall(&mut self, caller: Caller, wait: Wait) -> Handled {
        self.set_call(caller, CallState::Waiting(Wait { stalled: true, ..wait }));
        Ok(())
    }

    pub(super) fn check_gettable(
        &self,
        handle: &Handle,
        options: GetOptions,
    ) -> Result<(), Reason> {
        self.check_ending(options.has(GetOptions::FAIL_IF_QUIESCING))?;
        let is_inhibited = |slot: Slot| self.state.queues.slab[slot].settings.get_inhibited;
        ensure(!is_inhibited(handle.named) && !is_inhibited(handle.queue), Reason::GET_INHIBITED)
    }

    fn look(&mut self, caller: Caller, wait: Wait, examined: Examined) -> Handled {
        let (state, get, key) = (self.state, &wait.get, (caller.slot, wait.get.handle));
        let handle = self.handle(caller, get.handle)?;
        self.check_gettable(handle, get.options)?;
        ensure(!state.is_withheld(caller.slot, wait.queue), Reason::GET_INHIBITED)?;
        if state.connections.are_releasing_into(wait.queue)
            || state.may_be_owed_triggers(wait.queue)
        {
            return self.stall(caller, wait);
        }
        if get.options.is_under_cursor() {
            let slot = self.under_cursor(key).ok_or(Reason::NO_MSG_UNDER_CURSOR)?;
            if get.options.has(GetOptions::COMPLETE_MSG)
                && let Some(first) = state.message(slot).group()
            {
                ensure(first.offset == 0, INVALID_MSG_UNDER_CURSOR)?;
                let is_whole =
                    first.ends_message() || state.bytes_after(wait.queue, first).is_some();
                ensure(is_whole, Reason::NO_MSG_UNDER_CURSOR)?;
            }
            return self.choose(caller, wait, slot);
        }
        if !get.names_message() {
            return self.search(caller, wait, handle, examined);
        }
        match state.named_message(key, &wait) {
            Some(slot) if self.sweep(slot) => self.stall(caller, wait),
            Some(slot) => self.choose(caller, wait, slot),
            None => self.found_nothing(caller, wait),
        }
    }

    fn under_cursor(&self, key: HandleKey) -> Option<Slot> {
        let Cursor { message: slot, rank, .. } = self.state.handles[&key].cursor?;
        let message = &self.state.messages.slab.get(slot)?.message;
        let is_there = message.status.is_visible() || self.state.locked_by(key) == Some(slot);
        (message.rank() == rank && is_there && !self.is_stale(message)).then_some(slot)
    }

    /// Goes through the messages that match by identifier, a slice at a time.
    fn search(
        &mut self,
        caller: Caller,
        wait: Wait,
        handle: &Handle,
        examined: Examined,
    ) -> Handled {
        let (state, get) = (self.state, &wait.get);
        let sought = Sought::by(get);
        let resumed = handle
            .scan
            .filter(|scan| wait.scans && scan.sought == sought && scan.start <= wait.from);
        let from = resumed.map_or(wait.from, |scan| scan.position.max(wait.from));
        let note_position = |turn: &mut Self, position: Rank| {
            let scan = Scan { sought, start: wait.from, position };
            if wait.scans && handle.scan != Some(scan) {
                turn.record(Change::Scan((caller.slot, get.handle), scan));
            }
        };
        let candidates = state.matching(wait.queue, (get.msg_id, get.correl_id), from);
        for (passed, (slot, message)) in candidates.enumerate() {
            // One that expires may come back to this queue as a report, in the same place.
            let may_return = message.extras.is_some() && self.is_stale(message);
            if passed == SLICE || may_return {
                self.sweep(slot);
                note_position(self, message.rank());
                return self.stall(caller, wait);
            }
            let verdict = examined.filter(|(sequence, _)| *sequence == message.sequence);
            let is_selected = verdict.map(|(_, is_selected)| is_selected);
            if self.sweep(slot)
                || is_selected == Some(false)
                || (wait.scans && !state.fits_group(message, get))
            {
                continue;
            }
            note_position(self, message.rank());
            return match &handle.selector {
                Some(selector) if is_selected.is_none() => {
                    self.examine(caller, wait, slot, selector)
                }
                _ => self.choose(caller, wait, slot),
            };
        }
        note_position(self, Rank::END);
        self.found_nothing(caller, wait)
    }

    fn found_nothing(&mut self, caller: Caller, wait: Wait) -> Handled {
        if wait.get.options.has(GetOptions::SET_SIGNAL) {
            return self.arm(caller, wait);
        }
        ensure(self.now.steady_us < wait.deadline_us, Reason::NO_MSG_AVAILABLE)?;
        self.set_call(caller, CallState::Waiting(Wait { stalled: false, ..wait }));
        Ok(())
    }

    /// Expired, or lost on a queue whose losses are not reported.
    pub(super) fn is_stale(&self, message: &Message) -> bool {
        message.expires_us <= self.now.steady_us
            || (self.state.queues.slab[message.queue].route.ignore_loss
                && self.state.is_lost(message))
    }

    /// Removes the message if it is stale.
    fn sweep(&mut self, slot: Slot) -> bool {
        let is_stale = self.is_stale(self.state.message(slot));
        if is_stale {
            self.expire(slot);
        }
        is_stale
    }

    pub(super) fn unlock(&mut self, caller: Caller, id: HandleId) -> Handled {
        let handle = self.handle(caller, id)?;
        ensure(handle.options.has(OpenOptions::BROWSE), Reason::NOT_OPEN_FOR_BROWSE)?;
        ensure(self.release_lock((caller.slot, id)), Reason::NO_MSG_LOCKED)?;
        self.answer(caller, Reply::Done);
        Ok(())
    }

    /// False if the handle has no message locked.
    pub(super) fn release_lock(&mut self, key: HandleKey) -> bool {
        let Some(slot) = self.state.locked_by(key) else { return false };
        self.forget_lock(key);
        self.publish(slot);
        true
    }

    pub(super) fn forget_lock(&mut self, key: HandleKey) {
        let cursor =
            self.state.handles[&key].cursor.map(|cursor| Cursor { locks: false, ..cursor });
        self.record(Change::Cursor(key, cursor));
    }

    pub(super) fn set_status(&mut self, slot: Slot, status: Status) {
        let Message { backout_count, place, .. } = *self.state.message(slot);
        self.record(Change::MessageState(slot, status, backout_count, place));
    }

    /// Removes a message that nobody has got.
    pub(super) fn drop_message(&mut self, slot: Slot, fate: Fate) {
        self.discard(slot);
        self.record(Change::Fate(self.state.message(slot).queue, fate, 1));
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
