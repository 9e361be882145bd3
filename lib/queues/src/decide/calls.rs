//! A request is new, pending or answered, and only a new one is carried out.

use mqi::Reason;
use protocol::controller::{Again, Attachment, Call, FromController, Operation, Reply};
use protocol::ids::{ArenaId, ConnectionId, LinkId, ProcessId, SyncId};
use protocol::stored::Key;

use super::Turn;
use super::async_puts::async_put;
use crate::slab::Slot;
use crate::state::Change;
use crate::state::administration::Fate;
use crate::state::connection::{AfterSync, Answer, CallState, PinnedBody, Verdict};
use crate::state::message::Status;

/// The request that is being decided.
#[derive(Clone, Copy)]
pub(super) struct Caller {
    pub slot: Slot,
    pub sync: SyncId,
}

/// Why a call was not carried out.
pub(super) enum Refusal {
    Fail(Reason),
    /// It stays new.
    Again(Again),
}

impl From<Reason> for Refusal {
    fn from(reason: Reason) -> Self {
        Self::Fail(reason)
    }
}

impl From<Again> for Refusal {
    fn from(when: Again) -> Self {
        Self::Again(when)
    }
}

/// A call that was carried out has been answered, or left pending.
pub(super) type Handled = Result<(), Refusal>;

/// Fails with `reason` unless the condition holds.
pub(super) fn ensure(holds: bool, reason: Reason) -> Result<(), Reason> {
    if holds { Ok(()) } else { Err(reason) }
}

impl Turn<'_> {
    pub(super) fn call(&mut self, agent: ProcessId, link: LinkId, sync: SyncId, call: Call) {
        let broken = FromController::Attached {
            link,
            result: Attachment::Refused(Reason::CONNECTION_BROKEN),
        };
        let Some(slot) = self.linked(agent, link) else { return self.say(agent, broken) };
        let caller = Caller { slot, sync };
        let connection = self.state.connection(slot);
        let call = match call {
            Call::PutRun(puts) if self.is_new(caller) && self.take_run(agent, caller, &puts) => {
                return;
            }
            Call::PutRun(mut puts) => Call::Put(puts.swap_remove(0)),
            call => call,
        };
        if self.is_new(caller) {
            return self.take_new(agent, caller, call);
        }
        let is_last = sync == connection.sync;
        match &connection.call {
            _ if is_last && self.state.is_fanning_out(slot) => self.repeat_fanout(slot),
            CallState::Answered(answer) if is_last => self.reply(caller, answer.reply.clone()),
            CallState::Examining(..) if is_last => self.look_again(slot, None),
            CallState::Syncing { then: AfterSync::NextCall, .. }
                if sync == connection.sync.next() => {}
            _ if sync > connection.sync => self.say(agent, broken),
            _ if async_put(&call).is_some() => self.reply(caller, Reply::Done),
            _ => {}
        }
    }

    fn take_new(&mut self, agent: ProcessId, caller: Caller, call: Call) {
        self.drop_kept_body(caller.slot);
        let handled = match async_put(&call) {
            Some(put) => match self.put(agent, caller, put) {
                Err(Refusal::Fail(reason)) => return self.answer_async(caller, put, Err(reason)),
                handled => handled,
            },
            None if self.waits_for_async_puts(caller) => return,
            None => self.carry_out(agent, caller, call),
        };
        self.conclude(caller, handled);
    }

    fn is_new(&self, caller: Caller) -> bool {
        let connection = self.state.connection(caller.slot);
        caller.sync == connection.sync.next()
            && matches!(connection.call, CallState::Acknowledged | CallState::Answered(_))
    }

    fn carry_out(&mut self, agent: ProcessId, caller: Caller, call: Call) -> Handled {
        if call != Call::Disconnect {
            self.check_ending(false)?;
            self.check_quiescing(caller, &call)?;
        }
        match call {
            Call::Open(open) => return self.open(caller, open),
            Call::Close { handle, options } => return self.close(caller, handle, options),
            Call::OpenTopic(open) => return self.open_topic(caller, &open),
            Call::Subscribe(request) => return self.subscribe(caller, &request),
            Call::Recall { handle, fails_if_quiescing } => {
                return self.request_publications(caller, handle, fails_if_quiescing);
            }
            Call::Put(put) => return self.put(agent, caller, &put),
            Call::PutBatch(puts) => return self.put_batch(agent, caller, &puts),
            Call::PutRun(_) => return Err(Reason::UNEXPECTED_ERROR.into()),
            Call::Get(get) => return self.get(caller, get),
            Call::ReadAhead(get) => return self.read_ahead(caller, &get),
            Call::Unlock { handle } => return self.unlock(caller, handle),
            Call::CancelSignal { handle } => return self.cancel_signal(caller, handle),
            Call::Inquire { handle, selectors } => return self.inquire(caller, handle, &selectors),
            Call::InquireDefinition { object_type, name, selectors } => {
                return self.inquire_definition(caller, (object_type, name), &selectors);
            }
            Call::Set { handle, values } => return self.set(caller, handle, &values),
            Call::TakeAsyncTally => return self.take_async_tally(caller),
            Call::Repository(request) => return self.repository_call(caller, &request),
            Call::Begin => return self.begin(caller),
            Call::Command { text, after, on_behalf } => {
                let after = after.as_deref();
                return self.command_once(caller, (&text, after), |turn| {
                    turn.command(caller, (&text, after), on_behalf.as_deref())
                });
            }
            Call::Reopen(handles, call) => {
                self.reopened = handles.into_iter().rev().filter(|id| id.0 != 0).collect();
                return self.carry_out(agent, caller, *call);
            }
            Call::Channel(request) => return self.channel_call(caller, *request),
            Call::Invalid(reason) => return Err(reason.into()),
            Call::Commit => self.commit(caller),
            Call::Backout => self.back_out(caller, Verdict::Backout),
            Call::Disconnect => self.set_call(caller, CallState::Closing),
        }
        Ok(())
    }

    pub(super) fn conclude(&mut self, caller: Caller, handled: Handled) {
        let connection = self.state.connection(caller.slot);
        match (handled, connection.agent) {
            (Err(Refusal::Fail(reason)), _) => self.answer(caller, Reply::Failed(reason)),
            (Err(Refusal::Again(when)), Some(agent)) => {
                let (link, sync) = (connection.link, caller.sync);
                self.say(agent, FromController::Again { link, sync, when });
            }
            _ => {}
        }
    }

    /// Changes a reply whose body was lost before it was read. A mere repeat of the get cannot
    /// show that: it may have crossed a reply that the application has by now.
    pub(super) fn unread(&mut self, agent: ProcessId, link: LinkId, sync: SyncId, arena: ArenaId) {
        let Some(slot) = self.linked(agent, link) else { return };
        let (state, connection) = (self.state, self.state.connection(slot));
        let CallState::Answered(Answer { reply, body: Some(body), .. }) = &connection.call else {
            return;
        };
        if (connection.sync, reply.arena()) != (sync, Some(arena)) || state.space.is_current(arena)
        {
            return;
        }
        // After a browse, another get may have taken the message or reported its loss.
        let is_left = (state.messages.still(body.message, body.sequence)).is_some_and(|message| {
            body.is_taken || message.status.is_visible() || message.status == Status::Locked
        });
        match (is_left, body.is_taken) {
            (true, true) => self.discard(body.message),
            (true, false) => self.drop_message(body.message, Fate::Lost),
            (false, _) => {}
        }
        if body.is_taken && state.queues.slab.get(body.queue).is_some() {
            let messages = if let Reply::Batch(batch) = reply { batch.len() as u64 } else { 1 };
            self.record(Change::Fate(body.queue, Fate::LostOnItsWay, messages));
        }
        if (body.is_taken || is_left) && !body.ignore_loss {
            let lost = match reply {
                Reply::Batch(batch) => Reply::LostBatch(batch.len()),
                _ => Reply::Failed(Reason::FILE_SYSTEM_ERROR),
            };
            self.answer(Caller { slot, sync }, lost);
        } else {
            // It becomes new again, since this decision cannot see the message gone.
            self.set_call(Caller { slot, sync: SyncId(sync.0 - 1) }, CallState::Acknowledged);
        }
    }

    pub(super) fn acknowledge(&mut self, agent: ProcessId, link: LinkId, sync: SyncId) {
        if let Some(slot) = self.linked(agent, link)
            && let connection = self.state.connection(slot)
            && connection.sync == sync
            && matches!(connection.call, CallState::Answered(_))
        {
            self.drop_kept_body(slot);
            self.set_call(Caller { slot, sync }, CallState::Acknowledged);
        }
    }

    /// The last reply has arrived, or never will, so its message cannot be put back any more.
    pub(super) fn drop_kept_body(&mut self, slot: Slot) {
        let connection = self.state.connection(slot);
        if let CallState::Answered(Answer { body: Some(body), .. }) = &connection.call
            && let PinnedBody { sequence, kept_on_disk: true, .. } = *body
        {
            let keys = [Key::outcome(connection.link.connection), Key::body(sequence)];
            self.unhurried.extend(keys.map(Operation::Delete));
            self.set_call(self.last_caller(slot), CallState::Acknowledged);
        }
    }

    pub(super) fn fail_poison(&mut self, id: ConnectionId, sync: SyncId) {
        let Some(&slot) = self.state.connections.by_id.get(&id) else { return };
        let (caller, connection) = (Caller { slot, sync }, self.state.connection(slot));
        let waits = connection.sync == sync
            && matches!(connection.call, CallState::Waiting(_) | CallState::Examining(..));
        if waits || self.is_new(caller) {
            let application = &connection.application;
            self.decision.warnings.push(format!(
                "request {} of {:?} (pid {}) crashed the last primary, and fails with 2195",
                sync.0, application.name, application.pid
            ));
            self.drop_kept_body(slot);
            self.answer(caller, Reply::Failed(Reason::UNEXPECTED_ERROR));
        }
    }

    pub(super) fn last_caller(&self, slot: Slot) -> Caller {
        Caller { slot, sync: self.state.connection(slot).sync }
    }

    pub(super) fn set_call(&mut self, caller: Caller, call: CallState) {
        self.record(Change::Call(caller.slot, caller.sync, call));
    }

    /// Saves the reply for a repeat, and sends it.
    pub(super) fn answer(&mut self, caller: Caller, answer: impl Into<Answer>) {
        let answer = answer.into();
        self.reply(caller, answer.reply.clone());
        self.set_call(caller, CallState::Answered(answer));
    }

    pub(super) fn answer_when_durable(
        &mut self,
        caller: Caller,
        operations: impl IntoIterator<Item = Operation>,
        reply: Reply,
    ) {
        let operations: Vec<_> = operations.into_iter().collect();
        if operations.is_empty() {
            return self.answer(caller, reply);
        }
        let (job, then) =
            (self.write(operations, None), AfterSync::Move { removed: None, published: [None; 2] });
        self.set_call(caller, CallState::Syncing { job, then, answer: reply.into() });
    }

    pub(super) fn reply(&mut self, caller: Caller, reply: Reply) {
        let connection = self.state.connection(caller.slot);
        if let Some(agent) = connection.agent {
            let (link, sync) = (connection.link, caller.sync);
            self.say(agent, FromController::Reply { link, sync, reply });
        }
    }
}
