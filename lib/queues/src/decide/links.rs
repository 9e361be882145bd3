//! The life of a connection: its links, its closing and its tombstone.

use std::time::Duration;

use mqi::Reason;
use protocol::controller::{
    AsyncTally, Attachment, Claim, Found, FromController, Newcomer, Operation, Reply,
};
use protocol::ids::{ConnectionId, HandleId, LinkId, ProcessId, SyncId};
use protocol::link::{GRACE, Notification};
use protocol::network::Origin;
use protocol::operator::EndMode;
use protocol::stored::Key;

use super::Turn;
use super::calls::{Caller, ensure};
use crate::SLICE;
use crate::slab::Slot;
use crate::state::connection::{CallState, Connection, Verdict};
use crate::state::manager::Progress;
use crate::state::tombstone::{Outcome, Tombstone};
use crate::state::{Change, Phase};

/// Far longer than a request can lie in the ring of an agent that is not killed for hanging.
pub(super) const CLOSED_REMEMBERED: Duration = Duration::from_secs(60);

/// Longer than a write takes, and short, since it needs no password to cause one.
const UNKNOWN_REMEMBERED: Duration = Duration::from_secs(10);

/// None may be forgotten early, so past this many no new TCP client is admitted.
const TOMBSTONES_MAX: usize = 1_000_000;

impl Turn<'_> {
    pub(super) fn attach(
        &mut self,
        agent: ProcessId,
        link: LinkId,
        (newcomer, claim): (Option<Box<Newcomer>>, &Claim),
        unanswered: SyncId,
    ) {
        let state = self.state;
        let result = if state.progress.phase != Phase::Running {
            Attachment::NotYet
        } else if claim.queue_manager_id.as_deref().is_some_and(|id| id != state.manager_id()) {
            Attachment::Refused(Reason::RECONNECT_QMID_MISMATCH)
        } else if let Some(&slot) = state.connections.by_id.get(&link.connection) {
            self.relink(agent, link, slot, claim)
        } else if let Some(tombstone) = state.tombstones.entries.get(&link.connection) {
            match tombstone.proof {
                Some(proof) if proof != claim.proof => Attachment::Refused(Reason::NOT_AUTHORIZED),
                _ => self.tell_outcome(link.connection, tombstone, unanswered),
            }
        } else if let Some(newcomer) = newcomer {
            self.connect(agent, link, *newcomer, claim).unwrap_or_else(|it| self.turn_away(it))
        } else if unanswered == SyncId::default() {
            Attachment::Gone
        } else {
            self.confirm_unknown(link.connection);
            Attachment::NotYet
        };
        self.say(agent, FromController::Attached { link, result });
    }

    /// The connection may be that of a newer leader, which has carried its request out. A write
    /// that syncs from now on shows that there is none, and the tombstone then answers.
    fn confirm_unknown(&mut self, id: ConnectionId) {
        if self.state.tombstones.entries.len() < TOMBSTONES_MAX {
            let tombstone = Tombstone {
                expires_us: self.now.after(UNKNOWN_REMEMBERED),
                outcome: None,
                awaited_write: Some(self.write(Vec::new(), None)),
                may_be_asked: true,
                proof: None,
            };
            self.record(Change::Tombstone(id, Some(tombstone)));
        }
    }

    fn connect(
        &mut self,
        agent: ProcessId,
        link: LinkId,
        newcomer: Newcomer,
        claim: &Claim,
    ) -> Result<Attachment, Reason> {
        let Newcomer { mut application, applicant, queue_manager, numbered_after, reconnects } =
            newcomer;
        self.check_ending(!application.is_worker)?;
        let has_room = self.state.tombstones.entries.len() < TOMBSTONES_MAX;
        ensure(
            has_room || matches!(applicant.origin, Origin::Local { .. }),
            Reason::MAX_CONNS_LIMIT_REACHED,
        )?;
        let name = self.state.manager.as_ref().map(|manager| manager.name.as_str());
        ensure(
            queue_manager.is_none() || queue_manager.as_deref() == name,
            Reason::Q_MGR_NAME_ERROR,
        )?;
        if let Origin::Remote(remote) = &applicant.origin {
            self.check_instances(remote)?;
        }
        // The queue manager's own processes have no password to give.
        let identity = match applicant.origin {
            Origin::Local { is_owner: true, .. } if application.is_worker => {
                security::Identity::administrator(&applicant.user)
            }
            _ => self.admit(&applicant)?,
        };
        application.user = identity.user().to_owned();
        let remote = match applicant.origin {
            Origin::Local { .. } => None,
            Origin::Remote(remote) => Some(remote),
        };
        let connection = Connection {
            link,
            agent: Some(agent),
            application,
            identity,
            proof: claim.proof,
            remote,
            reconnects,
            since_unix_ms: self.now.unix_ms,
            is_quiescing: false,
            grace_ends_us: None,
            abandoned: false,
            has_journalled: false,
            async_tally: AsyncTally::default(),
            is_unit_spoilt: false,
            sync: numbered_after,
            call: CallState::Acknowledged,
        };
        Ok(self.save_linked(self.state.connections.slab.free_slot(), connection))
    }

    fn relink(&mut self, agent: ProcessId, link: LinkId, slot: Slot, claim: &Claim) -> Attachment {
        let mut connection = self.state.connection(slot).clone();
        if claim.proof != connection.proof {
            self.decision.denials.push(format!(
                "2035: connection {} of user {:?} was not resumed, since the caller presented \
                 another user, password, certificate or channel; no command allows that",
                link.connection, connection.application.user
            ));
            return Attachment::Refused(Reason::NOT_AUTHORIZED);
        }
        let is_ending = connection.abandoned || claim.leaves;
        if link.number < connection.link.number || (is_ending && connection.remote.is_none()) {
            return Attachment::Refused(Reason::CONNECTION_BROKEN);
        }
        if is_ending {
            // Its tombstone answers, once its call is over and its unit of work backed out.
            self.end_connection(slot);
            return Attachment::NotYet;
        }
        if connection.link != link && connection.remote.is_some() {
            self.fence(slot);
        }
        (connection.link, connection.agent, connection.grace_ends_us) = (link, Some(agent), None);
        // It was offered nothing while it was unlinked.
        if let CallState::Waiting(wait) = &mut connection.call {
            wait.stalled = true;
        }
        self.save_linked(slot, connection)
    }

    fn save_linked(&mut self, slot: Slot, connection: Connection) -> Attachment {
        let user = connection.application.user.clone();
        let is_trusted = connection.identity.is_administrator();
        self.save(slot, connection);
        Attachment::Linked {
            number: slot,
            coded_char_set_id: self.state.limits.coded_char_set_id,
            user,
            secret: self.state.security.secret.filter(|_| !is_trusted),
            queue_manager_id: self.state.manager_id().to_owned(),
        }
    }

    fn save(&mut self, slot: Slot, connection: Connection) {
        self.record(Change::Connection(slot, Some(Box::new(connection))));
    }

    /// Has the agent close the connection's link, which it may not know to be dead.
    fn fence(&mut self, slot: Slot) {
        let Connection { link, agent, .. } = *self.state.connection(slot);
        if let Some(agent) = agent {
            let result = Attachment::Refused(Reason::CONNECTION_BROKEN);
            self.say(agent, FromController::Attached { link, result });
        }
    }

    /// Breaks a connection for good. It closes as soon as its call allows.
    pub(super) fn end_connection(&mut self, slot: Slot) {
        let connection = self.state.connection(slot);
        if !connection.abandoned {
            self.fence(slot);
            self.give_up(slot);
        }
    }

    fn give_up(&mut self, slot: Slot) {
        let connection = self.state.connection(slot).clone();
        self.save(
            slot,
            Connection { agent: None, abandoned: true, grace_ends_us: None, ..connection },
        );
    }

    fn tell_outcome(
        &mut self,
        id: ConnectionId,
        tombstone: &Tombstone,
        sync: SyncId,
    ) -> Attachment {
        match &tombstone.outcome {
            None => match tombstone.awaited_write {
                // Once told, the client never asks again, so a power cut would lose a message
                // that is being put back.
                Some(job) if job > self.state.synced => Attachment::NotYet,
                Some(_) => Attachment::Gone,
                None if tombstone.may_be_asked => Attachment::Gone,
                None => Attachment::Refused(Reason::CONNECTION_BROKEN),
            },
            Some((last, _)) if *last != sync => Attachment::Gone,
            Some((_, Outcome::Committed)) => Attachment::Outcome(Reply::Done),
            Some((_, Outcome::Put(receipt))) => Attachment::Outcome(Reply::Put(*receipt)),
            Some((_, Outcome::Took(sequence, message))) => {
                self.unhurried.push(Operation::Delete(Key::outcome(id)));
                let awaited_write = Some(self.put_back(*sequence, message));
                let tombstone = Tombstone { outcome: None, awaited_write, ..*tombstone };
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
        let connection = self.state.connection(slot).clone();
        let grace_ends_us = connection.remote.as_ref().map(|_| self.now.after(GRACE));
        self.save(slot, Connection { agent: None, grace_ends_us, ..connection });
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
        self.give_up(slot);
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
            self.close_topic_handles(slot);
        } else {
            let id = entry.connection.link.connection;
            let tombstone = state.tombstones.entries.get(&id);
            if entry.connection.has_journalled && tombstone.is_none_or(|it| it.outcome.is_none()) {
                self.unhurried.push(Operation::Delete(Key::outcome(id)));
            }
            self.stop_listeners_of(id);
            self.reply(caller, Reply::Done);
            self.release_channel(slot);
            self.record(Change::Connection(slot, None));
            if tombstone.is_none() {
                self.bury(id);
            }
        }
    }

    pub(super) fn bury(&mut self, id: ConnectionId) {
        let expires_us = self.now.after(CLOSED_REMEMBERED);
        let tombstone = Tombstone {
            expires_us,
            outcome: None,
            awaited_write: None,
            may_be_asked: false,
            proof: None,
        };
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

    pub(super) fn begin_ending(&mut self, mode: EndMode, invites_reconnection: bool) {
        let state = self.state;
        if state.progress.ending.is_none() && *state.phase() == crate::Phase::Running {
            self.control_all_services(mqsc::ServiceAction::Stop);
        }
        let ending = state.progress.ending.max(Some(mode));
        self.poke_channels();
        self.record(Change::Progress(Progress { ending, ..state.progress.clone() }));
        for (slot, entry) in state.connections.slab.iter_from(0) {
            if invites_reconnection && entry.connection.reconnects {
                self.notify(slot, Notification::ENDING, Reason::RECONNECTING);
                self.end_connection(slot);
            } else {
                self.warn_of_end(slot, mode);
                self.rouse(slot);
            }
        }
    }

    pub(super) fn check_ending(&self, fail_if_quiescing: bool) -> Result<(), Reason> {
        match self.state.progress.ending {
            Some(EndMode::Controlled) if fail_if_quiescing => Err(Reason::Q_MGR_QUIESCING),
            None | Some(EndMode::Controlled) => Ok(()),
            Some(_) => Err(Reason::Q_MGR_STOPPING),
        }
    }
}
