//! Committing and backing out a unit of work.
//!
//! A commit has three steps: its persistent part goes to the journal as one batch, the journal
//! syncs, and the messages are released. A long unit takes the first and last step in slices.

use mqi::Reason;
use protocol::controller::{Operation, Reply};
use protocol::stored::Key;

use super::Turn;
use super::calls::{Caller, Handled, ensure};
use crate::SLICE;
use crate::slab::Slot;
use crate::state::Change;
use crate::state::connection::{AfterSync, CallState, Connection, Verdict};
use crate::state::message::Status;
use crate::state::tombstone::Outcome;

impl Turn<'_> {
    pub(super) fn check_unit_room(&self, caller: Caller) -> Result<(), Reason> {
        let held = self.state.connections.slab[caller.slot].unit.messages.len() as u64;
        ensure(held < self.state.limits.unit_messages, Reason::SYNCPOINT_LIMIT_REACHED)
    }

    /// A unit whose only put has failed is still open, since its commit has to fail.
    pub(super) fn has_unit(&self, caller: Caller) -> bool {
        let entry = &self.state.connections.slab[caller.slot];
        !entry.unit.messages.is_empty() || entry.connection.is_unit_spoilt
    }

    /// There are no other participants, so a unit of work needs no beginning.
    pub(super) fn begin(&mut self, caller: Caller) -> Handled {
        ensure(!self.has_unit(caller), Reason::UOW_IN_PROGRESS)?;
        self.answer(caller, Reply::Done);
        Ok(())
    }

    pub(super) fn back_out(&mut self, caller: Caller, verdict: Verdict) {
        let connection = self.state.connection(caller.slot);
        if connection.is_unit_spoilt {
            self.update_connection(
                caller,
                Connection { is_unit_spoilt: false, ..connection.clone() },
            );
        }
        self.settle(caller, verdict);
    }

    pub(super) fn commit(&mut self, caller: Caller) {
        let unit = &self.state.connections.slab[caller.slot].unit;
        if self.state.connection(caller.slot).is_unit_spoilt {
            self.back_out(caller, Verdict::Spoilt);
        } else if unit.persistent == 0 {
            self.settle(caller, Verdict::Commit);
        } else if unit.messages.len() <= SLICE {
            self.stage(caller, 0);
        } else {
            self.set_call(caller, CallState::Staging(0));
        }
    }

    pub(super) fn stage(&mut self, caller: Caller, from: Slot) {
        let state = self.state;
        let mut members = state.connections.slab[caller.slot].unit.messages.range(from..);
        let mut operations = Vec::new();
        for message in members.by_ref().take(SLICE).map(|&slot| state.message(slot)) {
            match message.status {
                _ if !message.persistent => {}
                Status::PutBy(_) => operations.push(self.store(message)),
                _ => operations.extend(
                    [Key::message(message.sequence), Key::body(message.sequence)]
                        .map(Operation::Delete),
                ),
            }
        }
        if let Some(&next) = members.next() {
            self.write_part(operations);
            return self.set_call(caller, CallState::Staging(next));
        }
        operations.extend(self.staged_batch(caller.slot));
        operations.push(self.outcome(caller, &Outcome::Committed));
        let job =
            if from == 0 { self.write(operations, None) } else { self.write_last_part(operations) };
        let (then, answer) = (AfterSync::Commit, Reply::Done.into());
        self.set_call(caller, CallState::Syncing { job, then, answer });
    }

    /// The journal has synced what a call was waiting for.
    pub(super) fn synced(&mut self, slot: Slot) {
        let CallState::Syncing { then, answer, .. } = &self.state.connection(slot).call else {
            return;
        };
        let caller = self.last_caller(slot);
        match *then {
            AfterSync::Commit => return self.settle(caller, Verdict::Commit),
            AfterSync::Fanout => return self.fanout_synced(slot),
            AfterSync::NextCall => return self.invite_next_call(caller),
            AfterSync::Move { removed, published } => {
                removed.into_iter().for_each(|message| self.record(Change::Message(message, None)));
                published.into_iter().flatten().for_each(|message| self.publish(message));
            }
        }
        self.answer_after_client_table(caller, answer.clone());
    }

    pub(super) fn settle(&mut self, caller: Caller, verdict: Verdict) {
        if self.release_slice(caller.slot, verdict) {
            let is_spoilt = verdict == Verdict::Spoilt;
            self.answer(
                caller,
                if is_spoilt { Reply::Failed(Reason::BACKED_OUT) } else { Reply::Done },
            );
        } else {
            self.set_call(caller, CallState::Settling(verdict));
        }
    }

    /// True if that was the last of the unit.
    pub(super) fn release_slice(&mut self, connection: Slot, verdict: Verdict) -> bool {
        let state = self.state;
        let members = &state.connections.slab[connection].unit.messages;
        for &slot in members.iter().take(SLICE) {
            let message = state.message(slot);

            match (message.status, verdict) {
                (Status::PutBy(_), Verdict::Commit) => self.publish(slot),
                (Status::PutBy(_), _)
                    if message.trigger().is_some_and(|it| it.survives_backout) =>
                {
                    self.publish(slot);
                }
                (Status::PutBy(_), _) => self.discard(slot),
                (_, Verdict::Commit) => self.record(Change::Message(slot, None)),
                _ => {
                    let (available, count) =
                        (self.arrive(message), message.backout_count.saturating_add(1));
                    self.record(Change::MessageState(slot, available, count, message.place));
                }
            }
        }
        members.len() <= SLICE
    }
}
