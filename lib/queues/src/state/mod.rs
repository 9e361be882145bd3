//! The state, its records, and the one function that applies them.
//!
//! Each table holds entries, which records carry, and indexes, which are derived from them. An
//! entry refers only to entries with lower keys, so every prefix of the key space is a sound
//! state. That is what a backup holds while it is being filled.

pub mod administration;
pub mod channel;
pub mod cluster;
pub mod connection;
pub mod free_space;
pub mod group;
pub mod handle;
pub mod instances;
pub mod lane;
pub mod listener;
pub mod manager;
pub mod message;
pub mod object;
pub mod outbox;
pub mod queue;
pub mod route;
pub mod security;
pub mod services;
pub mod signal;
pub mod space;
pub mod tombstone;
pub mod topics;
pub mod trigger;

use std::collections::BTreeMap;
use std::ops::Bound::{self, Excluded, Included, Unbounded};

use mqi::Reason;
use protocol::controller::{Lane, Place, Reply, Space as DiskSpace};
use protocol::figures::Counts;
use protocol::ids::{ArenaId, ConnectionId, HandleId, JobNumber, LeaseId, SyncId};
use protocol::settings::Routing;
use serde::{Deserialize, Serialize};

use self::administration::{AnswerKey, CommandServer, Fate, Statistics};
use self::channel::{Channels, End, Ledger, Run, Watch};
use self::cluster::{ClusterChange, ClusterKey, Clusters};
use self::connection::{CallState, Connection, Connections};
use self::handle::{Cursor, Handle, HandleKey, Scan};
use self::listener::Listeners;
pub use self::manager::Phase;
use self::manager::{Limits, Manager, Progress};
use self::message::{Message, Messages, Status};
use self::object::{Object, Objects};
use self::outbox::{Entry, Outbox};
use self::queue::{Definition, Queues};
use self::security::Security;
use self::services::Services;
use self::signal::{Signal, SignalManager, Signals};
use self::space::{Arena, Lease, Space};
use self::tombstone::{Tombstone, Tombstones};
use self::topics::{Topics, TopicsChange, TopicsKey};
use self::trigger::{Mark, Note, Triggers};
use crate::slab::Slot;

/// Everything that the controller knows.
#[derive(Default)]
pub struct State {
    /// The last number given to a message, lease, job or queue. It rises across incarnations.
    pub(crate) counter: u64,
    pub(crate) progress: Progress,
    pub(crate) manager: Option<Manager>,
    pub(crate) limits: Limits,
    /// Frozen for the run, and there before any queue is.
    pub(crate) routing: Option<Routing>,
    pub(crate) services: Services,
    pub(crate) listeners: Listeners,
    pub(crate) security: Security,
    pub(crate) synced: JobNumber,
    pub(crate) disk: DiskSpace,
    pub(crate) space: Space,
    pub(crate) queues: Queues,
    pub(crate) triggers: Triggers,
    pub(crate) objects: Objects,
    pub(crate) connections: Connections,
    pub(crate) handles: BTreeMap<HandleKey, Handle>,
    pub(crate) topics: Topics,
    pub(crate) signals: Signals,
    pub(crate) messages: Messages,
    /// The sum over every queue that there has been.
    pub(crate) counts: Counts,
    pub(crate) command_server: CommandServer,
    pub(crate) outbox: Outbox,
    pub(crate) tombstones: Tombstones,
    pub(crate) channels: Channels,
    pub(crate) clusters: Clusters,
}

/// A change to one entry of the state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record(pub(crate) Change);

/// An upsert, or with None a delete.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Change {
    Counter(u64),
    Progress(Progress),
    Journal(JobNumber, DiskSpace),
    Manager(Manager),
    Routing(Routing),
    Security(Box<Security>),
    Services(Box<Services>),
    Listeners(Listeners),
    SignalManager(u16, SignalManager),
    Arena(ArenaId, Option<Arena>),
    Lease(LeaseId, Option<Lease>),
    Queue(Slot, Option<Definition>),
    TriggerNote((Note, Slot), Option<Mark>),
    Object(u64, Option<Box<Object>>),
    Connection(Slot, Option<Box<Connection>>),
    /// The part of a connection that changes with every call.
    Call(Slot, SyncId, CallState),
    Handle(Slot, HandleId, Option<Handle>),
    Cursor(HandleKey, Option<Cursor>),
    Scan(HandleKey, Scan),
    Fired(HandleKey, SyncId, Reason),
    Topics(TopicsChange),
    Signal(HandleKey, Option<Signal>),
    Message(Slot, Option<Message>),
    /// The parts of a message that change while it is queued.
    MessageState(Slot, Status, i32, Place),
    Statistics(Slot, Statistics),
    /// What became of so many of a queue's messages. It follows their own records.
    Fate(Slot, Fate, u64),
    Counts(Counts),
    /// Whether it is stopped.
    CommandServer(bool),
    CommandAnswer(AnswerKey, Option<(Slot, Reply)>),
    Job(Lane, JobNumber, Option<Entry>),
    Tombstone(ConnectionId, Option<Tombstone>),
    Watch(Watch),
    Run(End, Option<Box<Run>>),
    Ledger(End, Option<Box<Ledger>>),
    Cluster(ClusterChange),
}

/// The entry that a record changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key {
    Counter,
    Progress,
    Journal,
    Manager,
    Routing,
    Security,
    Listeners,
    Services,
    SignalManager(u16),
    Arena(ArenaId),
    Lease(LeaseId),
    Queue(Slot),
    TriggerNote((Note, Slot)),
    Object(u64),
    Connection(Slot),
    Handle(HandleKey),
    Topics(TopicsKey),
    Signal(HandleKey),
    Message(Slot),
    Statistics(Slot),
    Counts,
    CommandServer,
    CommandAnswer(AnswerKey),
    Job((Lane, JobNumber)),
    Tombstone(ConnectionId),
    Watch,
    Run(End),
    Ledger(End),
    Cluster(ClusterKey),
}

impl Record {
    pub fn key(&self) -> Key {
        match self.0 {
            Change::Counter(_) => Key::Counter,
            Change::Progress(_) => Key::Progress,
            Change::Journal(..) => Key::Journal,
            Change::Manager(_) => Key::Manager,
            Change::Routing(_) => Key::Routing,
            Change::Security(_) => Key::Security,
            Change::Services(_) => Key::Services,
            Change::Listeners(_) => Key::Listeners,
            Change::SignalManager(instance, _) => Key::SignalManager(instance),
            Change::Arena(id, _) => Key::Arena(id),
            Change::Lease(id, _) => Key::Lease(id),
            Change::Queue(slot, _) => Key::Queue(slot),
            Change::TriggerNote(key, _) => Key::TriggerNote(key),
            Change::Object(id, _) => Key::Object(id),
            Change::Connection(slot, _) | Change::Call(slot, ..) => Key::Connection(slot),
            Change::Handle(slot, id, _) => Key::Handle((slot, id)),
            Change::Cursor(key, _) | Change::Scan(key, _) | Change::Fired(key, ..) => {
                Key::Handle(key)
            }
            Change::Topics(ref change) => Key::Topics(change.key()),
            Change::Signal(key, _) => Key::Signal(key),
            Change::Message(slot, _) | Change::MessageState(slot, ..) => Key::Message(slot),
            Change::Statistics(slot, _) | Change::Fate(slot, ..) => Key::Statistics(slot),
            Change::Counts(_) => Key::Counts,
            Change::CommandServer(_) => Key::CommandServer,
            Change::CommandAnswer(key, _) => Key::CommandAnswer(key),
            Change::Job(lane, number, _) => Key::Job((lane, number)),
            Change::Tombstone(id, _) => Key::Tombstone(id),
            Change::Watch(_) => Key::Watch,
            Change::Run(end, _) => Key::Run(end),
            Change::Ledger(end, _) => Key::Ledger(end),
            Change::Cluster(ref change) => Key::Cluster(change.key()),
        }
    }
}

impl State {
    pub fn apply(&mut self, record: Record) {
        match record.0 {
            Change::Counter(counter) => self.counter = counter,
            Change::Progress(progress) => self.progress = progress,
            Change::Journal(synced, disk) => (self.synced, self.disk) = (synced, disk),
            Change::Manager(manager) => {
                self.limits = Limits::of(&manager.attributes);
                self.manager = Some(manager);
                self.clusters.is_survey_due = true;
            }
            Change::Routing(routing) => self.routing = Some(routing),
            Change::Security(security) => self.security = *security,
            Change::Services(services) => self.services = *services,
            Change::Listeners(listeners) => self.listeners = listeners,
            Change::SignalManager(instance, manager) => {
                _ = self.signals.managers.insert(instance, manager)
            }
            Change::Arena(id, arena) => self.space.set_arena(id, arena),
            Change::Lease(id, lease) => self.space.set_lease(id, lease),
            Change::Queue(slot, definition) => {
                self.index_triggering(slot, Indexing::Remove);
                self.index_shared_queue(slot, definition.as_ref());
                self.queues.set(slot, definition, self.routing.as_ref());
                self.index_triggering(slot, Indexing::Add);
                self.index_inhibition(slot);
                self.index_managed_queue(slot);
            }
            Change::TriggerNote(key, mark) => self.set_trigger_note(key, mark),
            Change::Object(id, object) => self.set_object(id, object.map(|object| *object)),
            Change::Connection(slot, connection) => self.set_connection(slot, connection),
            Change::Call(slot, sync, call) => self.set_call(slot, sync, call),
            Change::Handle(slot, id, handle) => self.set_handle((slot, id), handle),
            Change::Cursor(key, cursor) => self.set_cursor(key, cursor),
            Change::Scan(key, scan) => self.set_scan(key, scan),
            Change::Fired(key, sync, reason) => {
                self.handles.entry(key).and_modify(|handle| handle.fired = Some((sync, reason)));
            }
            Change::Topics(change) => self.apply_to_topics(change),
            Change::Signal(key, signal) => self.set_signal(key, signal),
            Change::Message(slot, message) => self.set_message(slot, message),
            Change::MessageState(slot, status, backout_count, place) => {
                self.update_message(slot, status, backout_count, place);
            }
            Change::Statistics(slot, new) => self.queues.slab[slot].contents.statistics = new,
            Change::Fate(queue, fate, messages) => self.count_fate(queue, fate, messages),
            Change::Counts(counts) => self.counts = counts,
            Change::CommandServer(is_stopped) => self.command_server.is_stopped = is_stopped,
            Change::CommandAnswer(key, Some(answer)) => {
                _ = self.command_server.answers.insert(key, answer)
            }
            Change::CommandAnswer(key, None) => _ = self.command_server.answers.remove(&key),
            Change::Job(lane, number, entry) => self.set_job((lane, number), entry),
            Change::Tombstone(id, tombstone) => {
                self.tombstones.set(id, tombstone, &mut self.topics.sharing)
            }
            Change::Watch(watch) => self.channels.watch = watch,
            Change::Run(end, run) => self.channels.set_run(end, run.map(|run| *run)),
            Change::Ledger(end, ledger) => self.channels.set_ledger(end, ledger.map(|it| *it)),
            Change::Cluster(change) => self.clusters.apply(change),
        }
    }

    /// The record that recreates the first entry whose key is above `after`.
    pub fn entry_after(&self, after: Option<&Key>) -> Option<Record> {
        let single = |key: Key| (after < Some(&key)).then_some(());
        // Where to start in one table, or None if `after` is past all of it.
        macro_rules! start {
            ($table:ident, $any:expr) => {
                match after {
                    Some(Key::$table(key)) => Some(Excluded(*key)),
                    _ => single(Key::$table($any)).map(|()| Unbounded),
                }
            };
        }
        let change = None
            .or_else(|| single(Key::Counter).map(|()| Change::Counter(self.counter)))
            .or_else(|| single(Key::Progress).map(|()| Change::Progress(self.progress.clone())))
            .or_else(|| single(Key::Journal).map(|()| Change::Journal(self.synced, self.disk)))
            .or_else(|| {
                single(Key::Manager).and(self.manager.as_ref()).cloned().map(Change::Manager)
            })
            .or_else(|| {
                single(Key::Routing).and(self.routing.as_ref()).cloned().map(Change::Routing)
            })
            .or_else(|| {
                single(Key::Security).map(|()| Change::Security(self.security.clone().into()))
            })
            .or_else(|| single(Key::Listeners).map(|()| Change::Listeners(self.listeners.clone())))
            .or_else(|| {
                single(Key::Services).map(|()| Change::Services(self.services.clone().into()))
            })
            .or_else(|| {
                let (instance, manager) = first(&self.signals.managers, start!(SignalManager, 0)?)?;
                Some(Change::SignalManager(instance, *manager))
            })
            .or_else(|| {
                let (id, entry) = first(&self.space.arenas, start!(Arena, ArenaId::JOURNAL)?)?;
                Some(Change::Arena(id, Some(entry.arena)))
            })
            .or_else(|| {
                let (id, entry) = first(&self.space.leases, start!(Lease, LeaseId(0))?)?;
                Some(Change::Lease(id, Some(entry.lease)))
            })
            .or_else(|| {
                let (slot, queue) = self.queues.slab.iter_from(slot(start!(Queue, 0)?)).next()?;
                Some(Change::Queue(slot, Some(queue.definition.clone())))
            })
            .or_else(|| {
                let from = start!(TriggerNote, (Note::Review, 0))?;
                let (key, mark) = first(&self.triggers.notes, from)?;
                Some(Change::TriggerNote(key, Some(*mark)))
            })
            .or_else(|| {
                let (id, object) = first(&self.objects.by_id, start!(Object, 0)?)?;
                Some(Change::Object(id, Some(Box::new(object.clone()))))
            })
            .or_else(|| {
                let from = slot(start!(Connection, 0)?);
                let (slot, entry) = self.connections.slab.iter_from(from).next()?;
                Some(Change::Connection(slot, Some(Box::new(entry.connection.clone()))))
            })
            .or_else(|| {
                let ((slot, id), handle) =
                    first(&self.handles, start!(Handle, Default::default())?)?;
                Some(Change::Handle(slot, id, Some(handle.clone())))
            })
            .or_else(|| {
                let after = match start!(Topics, TopicsKey::Shared(0))? {
                    Excluded(key) => Some(key),
                    _ => None,
                };
                self.topics.entry_after(after).map(Change::Topics)
            })
            .or_else(|| {
                let (key, signal) =
                    first(&self.signals.armed, start!(Signal, Default::default())?)?;
                Some(Change::Signal(key, Some(*signal)))
            })
            .or_else(|| {
                let (slot, node) =
                    self.messages.slab.iter_from(slot(start!(Message, 0)?)).next()?;
                Some(Change::Message(slot, Some(node.message.clone())))
            })
            .or_else(|| {
                let (slot, queue) =
                    self.queues.slab.iter_from(slot(start!(Statistics, 0)?)).next()?;
                Some(Change::Statistics(slot, queue.contents.statistics))
            })
            .or_else(|| single(Key::Counts).map(|()| Change::Counts(self.counts)))
            .or_else(|| {
                single(Key::CommandServer)
                    .map(|()| Change::CommandServer(self.command_server.is_stopped))
            })
            .or_else(|| {
                let from = start!(CommandAnswer, Default::default())?;
                let (key, answer) = first(&self.command_server.answers, from)?;
                Some(Change::CommandAnswer(key, Some(answer.clone())))
            })
            .or_else(|| {
                let from = start!(Job, (Lane::Writes, JobNumber(0)))?;
                let ((lane, number), entry) = first(&self.outbox.entries, from)?;
                Some(Change::Job(lane, number, Some(entry.clone())))
            })
            .or_else(|| {
                let from = start!(Tombstone, ConnectionId::default())?;
                let (id, tombstone) = first(&self.tombstones.entries, from)?;
                Some(Change::Tombstone(id, Some(tombstone.clone())))
            })
            .or_else(|| single(Key::Watch).map(|()| Change::Watch(self.channels.watch)))
            .or_else(|| {
                let (end, run) = first(&self.channels.runs, start!(Run, End::any())?)?;
                Some(Change::Run(end, Some(Box::new(run.clone()))))
            })
            .or_else(|| {
                let (end, ledger) = first(&self.channels.ledgers, start!(Ledger, End::any())?)?;
                Some(Change::Ledger(end, Some(Box::new(ledger.clone()))))
            })
            .or_else(|| {
                let last = match after {
                    Some(Key::Cluster(key)) => Some(*key),
                    _ => single(Key::Cluster(ClusterKey::Sweep)).map(|()| None)?,
                };
                self.clusters.entry_after(last).map(Change::Cluster)
            });
        change.map(Record)
    }
}

fn first<K: Ord + Copy, V>(table: &BTreeMap<K, V>, from: Bound<K>) -> Option<(K, &V)> {
    table.range((from, Unbounded)).next().map(|(key, value)| (*key, value))
}

fn slot(from: Bound<Slot>) -> Slot {
    match from {
        Unbounded => 0,
        Included(slot) => slot,
        Excluded(slot) => slot + 1,
    }
}

/// Whether an entry is being added to the indexes or taken out of them. One function does both,
/// so the two cannot drift apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Indexing {
    Add,
    Remove,
}

impl Indexing {
    fn member<T: Ord>(self, set: &mut std::collections::BTreeSet<T>, value: T) {
        match self {
            Self::Add => set.insert(value),
            Self::Remove => set.remove(&value),
        };
    }

    fn count(self, total: &mut u64, amount: impl Into<u64>) {
        match self {
            Self::Add => *total += amount.into(),
            Self::Remove => *total -= amount.into(),
        }
    }
}
