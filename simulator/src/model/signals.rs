//! The rules for signals: each fires once, for a cause, and none sleeps beside its message.

use mqi::Reason;
use protocol::controller::{Job, Lane, SignalId};
use protocol::ids::{ConnectionId, HandleId};
use queues::State;

use super::calls::Decided;
use super::contents::Presence;
use super::gets::Search;
use super::{Life, Model};
use crate::Event;
use crate::requests::{QUEUES, Queue};

pub struct Signal {
    search: Search,
    generation: u32,
    fired: Option<Reason>,
    has_arrived: bool,
}

impl Model {
    fn signal_generation(&self, queue: Queue) -> u32 {
        self.signal_generations[&QUEUES[queue].1.signal_manager]
    }

    pub(super) fn arm(&mut self, decided: Decided, search: Search) {
        let id = SignalId { connection: decided.id, handle: search.get.handle, sync: decided.sync };
        let generation = self.signal_generation(search.queue);
        self.signals.insert(id, Signal { search, generation, fired: None, has_arrived: false });
    }

    fn armed(&self) -> impl Iterator<Item = (&SignalId, &Signal)> {
        self.signals.iter().filter(|(_, signal)| signal.fired.is_none())
    }

    pub(super) fn is_armed(&self, connection: ConnectionId, handle: HandleId) -> bool {
        self.armed().any(|(id, _)| (id.connection, id.handle) == (connection, handle))
    }

    /// Whether a notification is sure to come, if the client waits.
    pub fn is_owed_signal(&self, connection: ConnectionId) -> bool {
        let mut own = self.signals.iter().filter(|(id, _)| id.connection == connection);
        own.any(|(_, signal)| {
            let queue = signal.search.queue;
            let is_due = signal.fired.is_some()
                || signal.search.deadline_us.is_some()
                || signal.generation < self.signal_generation(queue)
                || self.attributes(queue).get_inhibited;
            is_due && !signal.has_arrived
        })
    }

    pub(super) fn close_signals(&mut self, connection: ConnectionId, handle: HandleId) {
        self.signals.retain(|id, _| (id.connection, id.handle) != (connection, handle));
        for message in &mut self.contents.messages {
            message.told.retain(|told| *told != (connection, handle));
        }
    }

    pub(super) fn follow_signals(&mut self, state: &State) {
        let after = self.last_signal_job;
        for (number, job) in [1, 2].into_iter().flat_map(|it| state.jobs(Lane::Signals(it), after))
        {
            self.last_signal_job = self.last_signal_job.max(number);
            if let Job::Notify { signal, reason } = *job {
                self.fire(signal, reason);
            }
        }
    }

    fn fire(&mut self, id: SignalId, reason: Reason) {
        let Some(&Signal { search, generation, fired: None, .. }) = self.signals.get(&id) else {
            panic!("{id:?} fires with {reason}, and is not armed")
        };
        let event = match reason {
            Reason::NONE if self.on(search.queue).any(|it| search.wants(it)) => {
                Event::SignalArrival
            }
            Reason::NONE if generation < self.signal_generation(search.queue) => {
                Event::SignalOrphaned
            }
            Reason::NO_MSG_AVAILABLE if search.is_overdue(self.now_us) => Event::SignalDeadline,
            Reason::GET_INHIBITED if self.attributes(search.queue).get_inhibited => {
                Event::SignalInhibited
            }
            _ => panic!("{id:?} fires with {reason} for no cause: {search:?}"),
        };
        self.reached.note(event);
        self.signals.entry(id).and_modify(|signal| signal.fired = Some(reason));
        if event == Event::SignalArrival && !search.get.options.is_browse() {
            let wanted = self.contents.messages.iter_mut().filter(|it| search.wants(it));
            wanted.for_each(|message| message.told.push((id.connection, id.handle)));
        }
    }

    /// The client has a notification, which may be a repeat or for a handle since closed.
    pub fn notified(&mut self, id: SignalId, reason: Reason) {
        if let Some(signal) = self.signals.get_mut(&id) {
            assert_eq!(signal.fired, Some(reason), "the notification of {id:?}");
            signal.has_arrived = true;
        }
    }

    /// Every browser is told of a message, and one getter that still has the queue open.
    pub(super) fn check_no_signal_hangs(&self) {
        for (id, &Signal { search, .. }) in self.armed() {
            let browses = search.get.options.is_browse();
            let untold =
                self.wanted(search, Presence::Sure).find(|it| browses || it.told.is_empty());
            let is_open = self.connections[&id.connection].life == Life::Open;
            assert!(!is_open || untold.is_none(), "{id:?} hangs in {search:?}, beside {untold:?}");
        }
    }
}
