//! What the disk must hold, and so what a new incarnation must start with.

use std::collections::BTreeMap;

use protocol::controller::{Attachment, Lane, Reply};
use protocol::ids::{ConnectionId, JobNumber, SyncId};
use queues::{Phase, State};

use super::calls::Decided;
use super::contents::{Contents, Definition, Message, Status};
use super::{Life, Model};
use crate::Event;
use crate::requests::{Queue, Request, Tag};

/// The disk keeps an expiry in whole milliseconds, of a clock that ticks in them.
const ROUNDING_US: u64 = 2000;

pub enum Effect {
    Add(Message),
    Remove(Tag),
    Set(Tag, Status),
    Define(Queue, Option<Definition>),
    Outcome(ConnectionId, SyncId, Reply),
}

impl Effect {
    pub fn outcome(decided: Decided) -> Self {
        Self::Outcome(decided.id, decided.sync, decided.reply.clone())
    }
}

#[derive(Default)]
pub struct Durable {
    contents: Contents,
    outcomes: BTreeMap<ConnectionId, (SyncId, Reply)>,
    unsynced: Vec<(JobNumber, ConnectionId, Effect)>,
    synced: JobNumber,
    /// An incarnation has ended, and the journal has yet to say how much of it lasted.
    is_recovering: bool,
}

impl Durable {
    pub fn write(&mut self, decided: Decided, effects: impl IntoIterator<Item = Effect>) {
        let Decided { id, reply, job, .. } = decided;
        let job = job.unwrap_or_else(|| panic!("{id} is told {reply:?} without a write"));
        self.unsynced.extend(effects.into_iter().map(|effect| (job, id, effect)));
    }

    pub fn check_synced(&self, id: ConnectionId) {
        let unsynced = self.unsynced.iter().find(|(_, writer, _)| *writer == id);
        assert!(unsynced.is_none(), "{id} is answered before its write is durable");
    }
}

impl Model {
    /// The journal claims that the writes up to this one are durable.
    pub fn synced(&mut self, through: JobNumber) {
        let Durable { contents, outcomes, unsynced, synced, is_recovering } = &mut self.durable;
        assert!(through >= *synced, "the journal has gone back from {synced:?} to {through:?}");
        *synced = through;
        for (_, _, effect) in unsynced.extract_if(.., |(job, ..)| *job <= through) {
            match effect {
                Effect::Add(message) => contents.messages.push(message),
                Effect::Remove(tag) => contents.remove(tag),
                Effect::Set(tag, status) => {
                    contents.find(tag).expect("it is stored").status = status
                }
                Effect::Define(queue, definition) => contents.definitions[queue] = definition,
                Effect::Outcome(id, sync, reply) => _ = outcomes.insert(id, (sync, reply)),
            }
        }
        if std::mem::take(is_recovering) {
            unsynced.clear();
            self.contents = contents.clone();
            self.contents.messages.iter_mut().for_each(|message| message.is_restored = true);
        }
    }

    pub fn end_incarnation(&mut self) {
        self.durable.is_recovering = true;
        self.drift_us += ROUNDING_US;
        self.signals.clear();
        self.last_signal_job = JobNumber::default();
        self.connections.retain(|_, connection| connection.has_client);
        for connection in self.connections.values_mut() {
            connection.handles.clear();
            // One that has made no call may not know that it was attached, and attach anew.
            connection.life = if connection.call.is_some() { Life::Outlived } else { Life::Unborn };
            connection.has_outlived = true;
        }
    }

    /// An old connection's attach shows that the message of its unanswered get never arrived.
    pub(super) fn put_back(&mut self, id: ConnectionId, unanswered: SyncId, state: &State) {
        let mut messages = self.contents.messages.iter_mut();
        if *state.phase() == Phase::Running
            && let Some(message) = messages.find(|it| it.status == Status::Taken(id, unanswered))
        {
            message.status = Status::Visible;
            let write = state.jobs(Lane::Writes, JobNumber::default()).last();
            let (job, _) = write.unwrap_or_else(|| panic!("{message:?} is not written back"));
            self.durable.unsynced.push((job, id, Effect::Set(message.put.tag, Status::Visible)));
            self.reached.note(Event::GetPutBack);
        }
    }

    /// The client is told that its connection is over.
    pub fn ended(&mut self, id: ConnectionId, ending: &Attachment) {
        let connection = &self.connections[&id];
        let has_cause = connection.has_outlived || connection.life == Life::Closed;
        assert!(has_cause, "{id} is told {ending:?}, though its incarnation goes on");
        let Some(call) = &connection.call else { panic!("{id} cannot connect: {ending:?}") };
        let outcome = self.durable.outcomes.get(&id).filter(|(sync, _)| *sync == call.sync);
        let told = if let Attachment::Outcome(reply) = ending { Some(reply) } else { None };
        assert_eq!(told, outcome.map(|(_, reply)| reply), "the outcome of {id}'s {call:?}");
        let taken = Status::Taken(id, call.sync);
        let lost = self.durable.contents.messages.iter().find(|message| message.status == taken);
        assert!(lost.is_none(), "{id} is told that its get failed, and the disk lacks {lost:?}");
        if told.is_some() {
            self.reached.note(Event::OutcomeTold);
        } else if matches!(call.request, Request::Commit) {
            self.reached.note(Event::CommitUndone);
        }
    }
}
