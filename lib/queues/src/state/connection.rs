//! Connections: their link, their last call and their unit of work.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use mqi::Id;
use protocol::controller::{Application, AsyncTally, Get, Reply};
use protocol::ids::{
    ConnectionId, HandleId, JobNumber, LeaseId, LinkId, ProcessId, Sequence, SyncId,
};
use protocol::message::Copied;
use protocol::network::Remote;
use security::Identity;
use serde::{Deserialize, Serialize};

use super::handle::HandleKey;
use super::instances::{self, InstancesByChannel};
use super::message::{NEVER, Rank};
use super::{Indexing, State};
use crate::slab::{Slab, Slot};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Connection {
    pub link: LinkId,
    /// None while it is unlinked.
    pub agent: Option<ProcessId>,
    pub application: Application,
    pub identity: Identity,
    /// What each of its links must present.
    pub proof: [u8; 32],
    /// None for a local connection.
    pub remote: Option<Remote>,
    /// Its client makes a new connection if this one is lost.
    pub reconnects: bool,
    pub since_unix_ms: i64,
    /// Its channel has been stopped, so its calls with FAIL_IF_QUIESCING fail.
    pub is_quiescing: bool,
    /// While a TCP connection has no link: when it is given up.
    pub grace_ends_us: Option<u64>,
    /// Its application has gone, so it closes as soon as its call allows.
    pub abandoned: bool,
    /// The journal may hold its outcome.
    pub has_journalled: bool,
    pub async_tally: AsyncTally,
    /// An asynchronous put in its unit of work has failed, so the unit cannot commit.
    pub is_unit_spoilt: bool,
    pub sync: SyncId,
    pub call: CallState,
}

/// How far a connection's last call has got.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum CallState {
    /// The client has the reply.
    Acknowledged,
    Answered(Answer),
    Waiting(Wait),
    /// The agent is trying the handle's selector on this body.
    Examining(Wait, PinnedBody),
    /// A long commit is passing its messages to the journal, and has done those before this slot.
    Staging(Slot),
    Syncing {
        job: JobNumber,
        then: AfterSync,
        answer: Answer,
    },
    /// A command is durable, and waits for this rewrite of the client channel table.
    AwaitingTable(JobNumber, Answer),
    /// A long unit of work is being released.
    Settling(Verdict),
    /// Another decision will answer it.
    Parked,
    Closing,
    /// It is making copies for subscribers, and its fan-out says how far it has got.
    FanningOut,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    pub reply: Reply,
    pub body: Option<PinnedBody>,
    /// What a TCP client's durable get removed, as it was stored, in case the reply never arrives.
    pub taken: Option<Vec<u8>>,
}

impl From<Reply> for Answer {
    fn from(reply: Reply) -> Self {
        Self { reply, body: None, taken: None }
    }
}

/// The body that a reply names, which stays until the reply is acknowledged.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct PinnedBody {
    pub lease: LeaseId,
    pub message: Slot,
    pub queue: Slot,
    pub sequence: Sequence,
    /// The get removed the message, or holds it in its unit of work.
    pub is_taken: bool,
    /// Its queue skips lost messages.
    pub ignore_loss: bool,
    /// The message has left the journal, but its body stays there too.
    pub kept_on_disk: bool,
    /// What a copy that is kept so refers to.
    pub kept_copy: Option<Copied>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum AfterSync {
    Move {
        removed: Option<Slot>,
        published: [Option<Slot>; 2],
    },
    Commit,
    /// The call was an asynchronous put, and the next one has been kept waiting.
    NextCall,
    Fanout,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verdict {
    Commit,
    Backout,
    /// A backout in place of the commit that was asked for.
    Spoilt,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Wait {
    pub get: Get,
    pub queue: Slot,
    pub from: Rank,
    pub since_us: u64,
    pub deadline_us: u64,
    /// No index serves it, so it goes by its handle's scan.
    pub scans: bool,
    /// It is not waiting for a message, but to look again once nothing is in its way.
    pub stalled: bool,
}

/// A waiting get or a signal. They sort by what they want, then with those that may leave a message first, then by age.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Waiter {
    pub wanted: Wanted,
    pub takes: bool,
    pub since_us: u64,
    pub connection: Slot,
    pub handle: HandleId,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Wanted {
    MsgId(Id),
    CorrelId(Id),
    Any,
}

#[derive(Default)]
pub struct Unit {
    pub messages: BTreeSet<Slot>,
    pub persistent: u64,
    per_queue: BTreeMap<Slot, u64>,
}

impl Unit {
    pub(super) fn index(&mut self, slot: Slot, queue: Slot, persistent: bool, indexing: Indexing) {
        indexing.member(&mut self.messages, slot);
        indexing.count(&mut self.persistent, persistent);
        indexing.count(self.per_queue.entry(queue).or_default(), 1_u64);
        if let Entry::Occupied(count) = self.per_queue.entry(queue)
            && *count.get() == 0
        {
            count.remove();
        }
    }
}

pub struct ConnectionEntry {
    pub connection: Connection,
    pub unit: Unit,
    pub handles: u64,
    pub last_async_write: JobNumber,
}

/// Only linked connections count as stalled or have a deadline here.
#[derive(Default)]
pub struct Connections {
    pub slab: Slab<ConnectionEntry>,
    pub by_id: BTreeMap<ConnectionId, Slot>,
    pub by_agent: BTreeSet<(ProcessId, Slot)>,
    /// How many a controlled end waits for.
    pub awaited: u64,
    pub instances: InstancesByChannel,
    pub deadlines: BTreeSet<(u64, Slot)>,
    pub graces: BTreeSet<(u64, Slot)>,
    pub stalled: BTreeSet<(Slot, u64, Slot)>,
    pub syncing: BTreeSet<(JobNumber, Slot)>,
    pub awaiting_table: BTreeSet<(JobNumber, Slot)>,
    /// Those with a long commit, backout or close to get on with.
    pub working: BTreeSet<Slot>,
    /// The one whose commit is partly with the journal, so that no batch may end yet.
    pub mid_commit: Option<Slot>,
}

impl Connections {
    pub fn are_at_rest(&self) -> bool {
        self.stalled.is_empty()
            && self.syncing.is_empty()
            && self.awaiting_table.is_empty()
            && self.working.is_empty()
    }

    /// Whether a get on `queue` could see part of a unit of work, and so has to wait a moment.
    pub fn are_releasing_into(&self, queue: Slot) -> bool {
        self.working.iter().map(|&slot| &self.slab[slot]).any(|entry| {
            matches!(entry.connection.call, CallState::Settling(_) | CallState::Closing)
                && entry.unit.per_queue.contains_key(&queue)
        })
    }
}

impl State {
    pub(crate) fn connection(&self, slot: Slot) -> &Connection {
        &self.connections.slab[slot].connection
    }

    pub(super) fn set_connection(&mut self, slot: Slot, connection: Option<Box<Connection>>) {
        if let Some(ConnectionEntry { connection: old, .. }) = self.connections.slab.get(slot) {
            self.connections.by_id.remove(&old.link.connection);
            self.index_agent(slot, Indexing::Remove);
            self.index_call(slot, Indexing::Remove);
        }
        let old = self.connections.slab.remove(slot);
        let Some(connection) = connection else { return };
        let (unit, handles, last_async_write) =
            old.map(|old| (old.unit, old.handles, old.last_async_write)).unwrap_or_default();
        self.connections.by_id.insert(connection.link.connection, slot);
        self.connections.slab.insert(
            slot,
            ConnectionEntry { connection: *connection, unit, handles, last_async_write },
        );
        self.index_agent(slot, Indexing::Add);
        self.index_call(slot, Indexing::Add);
    }

    pub(super) fn set_call(&mut self, slot: Slot, sync: SyncId, call: CallState) {
        self.index_call(slot, Indexing::Remove);
        let connection = &mut self.connections.slab[slot].connection;
        connection.has_journalled |= matches!(call, CallState::Syncing { .. });
        (connection.sync, connection.call) = (sync, call);
        self.index_call(slot, Indexing::Add);
    }

    fn index_agent(&mut self, slot: Slot, indexing: Indexing) {
        let Connections { slab, instances, .. } = &mut self.connections;
        instances::index(instances, slot, &slab[slot].connection, indexing);
        let is_awaited = !self.connection(slot).application.is_worker;
        indexing.count(&mut self.connections.awaited, is_awaited);
        if let Some(ends_us) = self.connection(slot).grace_ends_us {
            indexing.member(&mut self.connections.graces, (ends_us, slot));
        }
        if let Some(agent) = self.connection(slot).agent {
            indexing.member(&mut self.connections.by_agent, (agent, slot));
        }
    }

    fn index_call(&mut self, slot: Slot, indexing: Indexing) {
        let Connections { slab, deadlines, stalled, syncing, working, mid_commit, .. } =
            &mut self.connections;
        let connection = &slab[slot].connection;
        match &connection.call {
            CallState::Answered(answer) | CallState::Syncing { answer, .. } => {
                if let Some(body) = answer.body {
                    self.space.index_pin(body.lease, indexing);
                    body.kept_copy
                        .iter()
                        .for_each(|it| self.topics.sharing.refer_like(it, indexing));
                }
            }
            CallState::Examining(_, body) => self.space.index_pin(body.lease, indexing),
            CallState::Waiting(_) if connection.agent.is_none() => {}
            CallState::Waiting(wait) if wait.stalled => {
                indexing.member(stalled, (wait.queue, wait.since_us, slot));
            }
            CallState::Waiting(wait) => {
                let waiters = &mut self.queues.slab[wait.queue].users.waiters;
                indexing.member(waiters, wait.waiter(slot));
                if wait.deadline_us != NEVER {
                    indexing.member(deadlines, (wait.deadline_us, slot));
                }
            }
            CallState::Staging(1..) => *mid_commit = (indexing == Indexing::Add).then_some(slot),
            _ => {}
        }
        match connection.call {
            CallState::Syncing { job, .. } => indexing.member(syncing, (job, slot)),
            CallState::AwaitingTable(job, _) => {
                indexing.member(&mut self.connections.awaiting_table, (job, slot));
            }
            CallState::Staging(_) | CallState::Settling(_) | CallState::Closing => {
                indexing.member(working, slot);
            }
            CallState::FanningOut => {}
            _ if connection.abandoned => indexing.member(working, slot),
            _ => {}
        }
    }
}

impl Wait {
    /// Whether it is sure to remove a message that it is offered.
    pub fn takes(&self) -> bool {
        !self.get.options.is_browse() && !self.scans
    }

    pub(super) fn waiter(&self, connection: Slot) -> Waiter {
        let wanted = match self.get {
            // Any message may complete the group that it waits for.
            _ if self.scans || self.get.names_message() => Wanted::Any,
            Get { msg_id, .. } if !msg_id.is_none() => Wanted::MsgId(msg_id),
            Get { correl_id, .. } if !correl_id.is_none() => Wanted::CorrelId(correl_id),
            _ => Wanted::Any,
        };
        Waiter {
            wanted,
            takes: self.takes(),
            since_us: self.since_us,
            connection,
            handle: self.get.handle,
        }
    }
}

impl Waiter {
    pub fn key(&self) -> HandleKey {
        (self.connection, self.handle)
    }
}
