//! Asynchronous puts. A client may resend many, so their results are counted here rather than
//! saved one by one, and each is answered only with "done".

use mqi::{PutOptions, Reason};
use protocol::controller::{Again, AsyncTally, Call, Put, Reply, Target};

use super::Turn;
use super::calls::{Caller, Handled};
use crate::state::Change;
use crate::state::connection::{AfterSync, CallState, Connection};

pub(super) fn async_put(call: &Call) -> Option<&Put> {
    match call {
        Call::Put(put) if put.options.has(PutOptions::ASYNC_RESPONSE) => Some(put),
        _ => None,
    }
}

impl Turn<'_> {
    /// `result` is the put's warning, or why it failed.
    pub(super) fn answer_async(
        &mut self,
        caller: Caller,
        put: &Put,
        result: Result<Reason, Reason>,
    ) {
        if result != Ok(Reason::NONE) {
            let state = self.state;
            let mut connection = state.connection(caller.slot).clone();
            let tally = &mut connection.async_tally;
            let queue = match put.target {
                Target::Name(name) => Some(name),
                Target::Handle(id) => (self.any_handle(caller, id).ok())
                    .map(|handle| state.queues.slab[handle.named].definition.name),
            };
            let (Ok(reason) | Err(reason)) = result;
            // The first failure is told rather than an earlier warning.
            if tally.first.is_none() || (result.is_err() && tally.failed == 0) {
                tally.first = Some((reason, queue));
            }
            let count = if result.is_ok() { &mut tally.warned } else { &mut tally.failed };
            *count = count.saturating_add(1);
            connection.is_unit_spoilt |= result.is_err() && put.options.has(PutOptions::SYNCPOINT);
            self.update_connection(caller, connection);
        }
        self.answer(caller, Reply::Done);
    }

    pub(super) fn take_async_tally(&mut self, caller: Caller) -> Handled {
        let mut connection = self.state.connection(caller.slot).clone();
        let tally: AsyncTally = std::mem::take(&mut connection.async_tally);
        self.update_connection(caller, connection);
        self.answer(caller, Reply::AsyncTally(tally));
        Ok(())
    }

    /// It goes first, so that it undoes none of the decision's other records of the connection.
    pub(super) fn update_connection(&mut self, caller: Caller, connection: Connection) {
        let change = Change::Connection(caller.slot, Some(Box::new(connection)));
        self.decision.records.insert(0, crate::Record(change));
    }

    /// Makes a call wait for the journal, so that it finds the puts before it done.
    pub(super) fn waits_for_async_puts(&mut self, caller: Caller) -> bool {
        let job = self.state.connections.slab[caller.slot].last_async_write;
        let waits = self.state.outbox.has_write(job);
        if waits {
            let (then, answer) = (AfterSync::NextCall, Reply::Done.into());
            self.set_call(self.last_caller(caller.slot), CallState::Syncing { job, then, answer });
        }
        waits
    }

    pub(super) fn invite_next_call(&mut self, last: Caller) {
        self.set_call(last, CallState::Answered(Reply::Done.into()));
        self.conclude(Caller { sync: last.sync.next(), ..last }, Err(Again::Now.into()));
    }
}
