//! What a connection over TCP has in place of a lifeline: a grace period, and notifications on
//! its link.

use mqi::Reason;
use protocol::controller::{FromController, Reply};
use protocol::ids::{HandleId, LinkId, ProcessId, SyncId};
use protocol::link::{Notification, OUTCOME_KEPT};
use protocol::operator::EndMode;

use super::Turn;
use super::links::CLOSED_REMEMBERED;
use crate::slab::Slot;
use crate::state::Change;
use crate::state::connection::{Answer, CallState};
use crate::state::tombstone::{Outcome, Tombstone};

impl Turn<'_> {
    pub(super) fn goodbye(&mut self, agent: ProcessId, link: LinkId) {
        if let Some(slot) = self.linked(agent, link) {
            // It will never ask for an outcome.
            self.bury(link.connection);
            self.end_connection(slot);
        }
    }

    pub(super) fn end_grace(&mut self, slot: Slot) {
        let entry = &self.state.connections.slab[slot];
        if let Some(remote) = &entry.connection.remote {
            self.decision.warnings.push(format!(
                "application {:?} at {} on channel {} went without disconnecting: \
                 backed out {} messages and closed {} handles",
                entry.connection.application.name,
                remote.address,
                remote.channel,
                entry.unit.messages.len(),
                entry.handles
            ));
        }
        self.end_connection(slot);
    }

    /// The client of a connection that is given up may only be cut off, and come back to ask.
    pub(super) fn keep_outcome(&mut self, slot: Slot) {
        let connection = self.state.connection(slot);
        let outcome = match &connection.call {
            CallState::Answered(answer) => lasting_outcome(answer),
            _ => None,
        };
        let kept = if outcome.is_some() { OUTCOME_KEPT } else { CLOSED_REMEMBERED };
        let tombstone = Tombstone {
            expires_us: self.now.after(kept),
            outcome: outcome.map(|outcome| (connection.sync, outcome)),
            awaited_write: None,
            may_be_asked: true,
            proof: Some(connection.proof),
        };
        self.record(Change::Tombstone(connection.link.connection, Some(tombstone)));
    }

    /// Says again all that a cut link or a takeover may have lost. The client drops repeats.
    pub(super) fn retell(&mut self, agent: ProcessId, link: LinkId) {
        let Some(slot) = self.linked(agent, link) else { return };
        let handles = self.state.handles.range((slot, HandleId(0))..=(slot, HandleId(u32::MAX)));
        for (sync, reason) in handles.filter_map(|(_, handle)| handle.fired) {
            self.notify(slot, sync, reason);
        }
        if let Some(mode) = self.state.ending() {
            self.warn_of_end(slot, mode);
        }
    }

    pub(super) fn warn_of_end(&mut self, slot: Slot, mode: EndMode) {
        self.notify(slot, Notification::ENDING, mode.reason());
    }

    pub(super) fn notify(&mut self, slot: Slot, sync: SyncId, reason: Reason) {
        let connection = self.state.connection(slot);
        if let Some(agent) = connection.agent.filter(|_| connection.remote.is_some()) {
            self.say(agent, FromController::Notify { link: connection.link, sync, reason });
        }
    }
}

fn lasting_outcome(answer: &Answer) -> Option<Outcome> {
    match (&answer.reply, answer.body, &answer.taken) {
        (Reply::Done, ..) => Some(Outcome::Committed),
        (Reply::Put(receipt), ..) => Some(Outcome::Put(*receipt)),
        (_, Some(body), Some(message)) => Some(Outcome::Took(body.sequence, message.clone())),
        _ => None,
    }
}
