//! The life of a connection: its links, its closing and its tombstone.

use std::time::Duration;

use mqi::Reason;
use protocol::controller::{
    Application, AsyncTally, Attachment, Found, FromController, Operation, Reply,
};
use protocol::ids::{ConnectionId, HandleId, LinkId, ProcessId, SyncId};
use protocol::operator::EndMode;
use protocol::stored::Key;

use super::Turn;
use super::calls::Caller;
use crate::SLICE;
use crate::slab::Slot;
use crate::state::connection::{CallState, Connection, Verdict};
use crate::state::manager::Progress;
use crate::state::tombstone::{Outcome, Tombstone};
use crate::state::{Change, Phase};

/// Far longer than a request can lie in the ring of an agent that is not killed for hanging.
const CLOSED_REMEMBERED: Duration = Duration::from_secs(60);

impl Turn<'_> {
    pub(super) fn attach(
        &mut self,
        agent: ProcessId,
        link: LinkId,
        application: Option<Application>,
        unanswered: SyncId,
    ) {
        let state = self.state;
        let result = if state.progress.phase != Phase::Running {
            Attachment::NotYet
        } else if let Some(&slot) = state.connections.by_id.get(&link.connection) {
            self.relink(agent, link, slot)
        } else if let Some(tombstone) = state.tombstones.entries.get(&link.connection) {
            self.tell_outcome(link.connection, tombstone, unanswered)
        } else if let Some(application) = application {
            self.connect(agent, link, application)
        } else {
            Attachment::Gone
        };
        self.say(agent, FromController::Attached { link, result });
    }

    fn connect(&mut self, agent: ProcessId, link: LinkId, application: Application) -> Attachment {
        if let Err(reason) = self.check_ending(!application.is_worker) {
            return Attachment::Refused(reason);
        }
        let connection = Connection {
            link,
            agent: Some(agent),
            application,
            abandoned: false,
            has_journalled: false,
            async_tally: AsyncTally::default(),
            is_unit_spoilt: false,
            sync: SyncId::default(),
            call: CallState::Acknowledged,
        };
        self.save(self.state.connections.slab.free_slot(), connection)
    }

    fn relink(&mut self, agent: ProcessId, link: LinkId, slot: Slot) -> Attachment {
        let mut connection = self.state.connection(slot).clone();
        if connection.abandoned || link.number < connection.link.number {
            return Attachment::Refused(Reason::CONNECTION_BROKEN);
        }
        (connection.link, connection.agent) = (link, Some(agent));
        // It was offered nothing while it was unlinked.
        if let CallState::Waiting(wait) = &mut connection.call {
            wait.stalled = true;
        }
        self.save(slot, connection)
    }

    fn save(&mut self, slot: Slot, connection: Connection) -> Attachment {
        self.record(Change::Connection(slot, Some(Box::new(connection))));
        Attachment::Linked { coded_char_set_id: self.state.limits.coded_char_set_id }
    }

    fn tell_outcome(
        &mut self,
        id: ConnectionId,
        tombstone: &Tombstone,
        sync: SyncId,
    ) -> Attachment {
        match &tombstone.outcome {
            None => match tombstone.putting_back {
                // Once told, the client never asks again, so a power cut would lose the message.
                Some(job) if job > self.state.synced => Attachment::NotYet,
                Some(_) => Attachment::Gone,
                None => Attachment::Refused(Reason::CONNECTION_BROKEN),
            },
            Some((last, _)) if *last != sync => Attachment::Gone,
            Some((_, Outcome::Committed)) => Attachment::Outcome(Reply::Done),
            Some((_, Outcome::Put(receipt))) => Attachment::Outcome(Reply::Put(*receipt)),
            Some((_, Outcome::Took(sequence, message))) => {
                self.unhurried.push(Operation::Delete(Key::outcome(id)));
                let putting_back = Some(self.put_back(*sequence, message));
                let tombstone = Tombstone { outcome: None, putting_back, ..*tombstone };
                self.record(Change::Tombstone(id, Some(tombstone)));
                Attachment::NotYet
            }
        }
    }

    /// The connection that this link, and no later one, belongs to.
    pub(super) fn linked(&self, agent: ProcessId, link: LinkId) -> Option<Slot> {
        let &slot = self.state.connections.by_id.get(&link.connection)?;
        let connection = self.state.connection(slot);
        (connection.link == link && connection.agent == Some(agent)).then_some(slot)
    }

    pub(super) fn detach(&mut self, agent: ProcessId, link: LinkId) {
        if let Some(slot) = self.linked(agent, link) {
            self.unlink(slot);
        }
    }

    fn unlink(&mut self, slot: Slot) {
        self.save(slot, Connection { agent: None, ..self.state.connection(slot).clone() });
    }

    pub(super) fn settle_agent(&mut self, agent: ProcessId) -> Found {
        let state = self.state;
        let served = state.connections.by_agent.range((agent, 0)..=(agent, Slot::MAX));
        let links = served.map(|&(_, slot)| self.unlink(slot)).count();
        let leases = state.space.held_by(agent).map(|(id, _)| self.take_back(agent, id)).count();
        if links + leases == 0 { Found::Nothing } else { Found::Agent { links, leases } }
    }

    pub(super) fn abandon(&mut self, id: ConnectionId) -> Found {
        let Some(&slot) = self.state.connections.by_id.get(&id) else {
            // Its attach may still be on its way.
            if !self.state.tombstones.entries.contains_key(&id) {
                self.bury(id);
            }
            return Found::Nothing;
        };
        let entry = &self.state.connections.slab[slot];
        self.save(slot, Connection { agent: None, abandoned: true, ..entry.connection.clone() });
        Found::Connection {
            application: entry.connection.application.clone(),
            handles: entry.handles,
            uncommitted: entry.unit.messages.len(),
        }
    }

    /// One slice of closing: the unit of work, then the handles, then the connection.
    pub(super) fn close_connection(&mut self, caller: Caller) {
        let (state, slot) = (self.state, caller.slot);
        let entry = &state.connections.slab[slot];
        if !entry.unit.messages.is_empty() {
            self.release_slice(slot, Verdict::Backout);
        } else if entry.handles > 0 {
            let handles = state.handles.range((slot, HandleId(0))..=(slot, HandleId(u32::MAX)));
            handles.take(SLICE).for_each(|(&(_, id), _)| self.close_handle(slot, id));
        } else {
            let id = entry.connection.link.connection;
            if entry.connection.has_journalled {
                self.unhurried.push(Operation::Delete(Key::outcome(id)));
            }
            self.stop_listeners_of(id);
            self.reply(caller, Reply::Done);
            self.record(Change::Connection(slot, None));
            self.bury(id);
        }
    }

    fn bury(&mut self, id: ConnectionId) {
        let expires_us = self.now.after(CLOSED_REMEMBERED);
        let tombstone = Tombstone { expires_us, outcome: None, putting_back: None };
        self.record(Change::Tombstone(id, Some(tombstone)));
    }

    pub(super) fn forget_tombstones(&mut self) {
        let (tombstones, now_us) = (&self.state.tombstones, self.now.steady_us);
        for &(_, id) in tombstones.by_expiry.iter().take(SLICE).take_while(|(at, _)| *at <= now_us)
        {
            self.record(Change::Tombstone(id, None));
            let Some((_, outcome)) = &tombstones.entries[&id].outcome else { continue };
            self.unhurried.push(Operation::Delete(Key::outcome(id)));
            if let Outcome::Took(sequence, _) = outcome {
                self.unhurried.push(Operation::Delete(Key::body(*sequence)));
            }
        }
    }

    pub(super) fn begin_ending(&mut self, mode: EndMode) {
        let state = self.state;
        if state.progress.ending.is_none() && *state.phase() == crate::Phase::Running {
            self.control_all_services(mqsc::ServiceAction::Stop);
        }
        let ending = state.progress.ending.max(Some(mode));
        self.record(Change::Progress(Progress { ending, ..state.progress.clone() }));
        state.connections.slab.iter_from(0).for_each(|(slot, _)| self.rouse(slot));
    }

    pub(super) fn check_ending(&self, fail_if_quiescing: bool) -> Result<(), Reason> {
        match self.state.progress.ending {
            Some(EndMode::Controlled) if fail_if_quiescing => Err(Reason::Q_MGR_QUIESCING),
            None | Some(EndMode::Controlled) => Ok(()),
            Some(_) => Err(Reason::Q_MGR_STOPPING),
        }
    }
}
