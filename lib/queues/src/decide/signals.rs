//! MQGMO_SET_SIGNAL. A signal is armed and fired here, once. Its manager keeps its timer and
//! delivers it, perhaps more than once, and the client drops the repeats.

use mqi::Reason;
use protocol::controller::{Again, Demand, Job, Lane, Reply, SignalId};
use protocol::ids::HandleId;
use protocol::operator::EndMode;

use super::Turn;
use super::calls::{Caller, Handled, Refusal};
use crate::slab::Slot;
use crate::state::Change;
use crate::state::connection::{Wait, Waiter};
use crate::state::handle::HandleKey;
use crate::state::message::{NEVER, Status};
use crate::state::signal::{Signal, SignalManager};
use crate::{SLICE, State};

impl Turn<'_> {
    /// Whatever a get finds, its queue's manager must be there to take the signal.
    pub(super) fn find_signal_manager(&mut self, queue: Slot) -> Handled {
        let instance = self.state.queues.slab[queue].route.signal_manager;
        if self.state.signals.managers.contains_key(&instance) {
            return Ok(());
        }
        self.decision.demands.push(Demand::SignalManager(instance));
        Err(Refusal::Again(Again::Soon))
    }

    pub(super) fn arm(&mut self, caller: Caller, wait: Wait) -> Handled {
        let manager = self.state.queues.slab[wait.queue].route.signal_manager;
        let generation = self.state.signals.managers[&manager].generation;
        let (key, signal) = (
            (caller.slot, wait.get.handle),
            Signal { sync: caller.sync, wait, manager, generation },
        );
        self.record(Change::Signal(key, Some(signal)));
        if wait.deadline_us != NEVER {
            let deadline_us = wait.deadline_us;
            self.tell_manager(key, &signal, |signal| Job::StartTimer { signal, deadline_us });
        }
        Err(Reason::SIGNAL_REQUEST_ACCEPTED.into())
    }

    fn tell_manager(&mut self, key: HandleKey, signal: &Signal, job: impl Fn(SignalId) -> Job) {
        let connection = self.state.connection(key.0).link.connection;
        let id = SignalId { connection, handle: key.1, sync: signal.sync };
        self.post(Lane::Signals(signal.manager), job(id).into());
    }

    pub(super) fn fire(&mut self, key: HandleKey, reason: Reason) {
        self.record(Change::Signal(key, None));
        let signal = &self.state.signals.armed[&key];
        if self.state.connection(key.0).remote.is_none() {
            return self.tell_manager(key, signal, |signal| Job::Notify { signal, reason });
        }
        self.record(Change::Fired(key, signal.sync, reason));
        self.notify(key.0, signal.sync, reason);
        if signal.wait.deadline_us != NEVER {
            self.tell_manager(key, signal, |signal| Job::StopTimer { signal });
        }
    }

    /// A browser leaves the message for the others. A getter is the last to be told of it.
    pub(super) fn signal_arrival(&mut self, key: HandleKey, message: Slot) {
        self.fire(key, Reason::NONE);
        if self.state.signals.armed[&key].wait.takes() {
            self.set_status(message, Status::Available);
        }
    }

    pub(super) fn cancel_signal(&mut self, caller: Caller, id: HandleId) -> Handled {
        self.any_handle(caller, id)?;
        self.withdraw_signal((caller.slot, id));
        self.answer(caller, Reply::Done);
        Ok(())
    }

    pub(super) fn withdraw_signal(&mut self, key: HandleKey) {
        let handle = &self.state.handles[&key];
        if handle.options.is_input() {
            self.pass_signal_on(handle.queue);
        }
        let Some(signal) = self.state.signals.armed.get(&key) else { return };
        self.record(Change::Signal(key, None));
        if signal.wait.deadline_us != NEVER {
            self.tell_manager(key, signal, |signal| Job::StopTimer { signal });
        }
    }

    /// A getter that goes may have been told of a message, so another is told in its place. That
    /// need not be the queue's first message, so those that the signals want are offered again.
    fn pass_signal_on(&mut self, queue: Slot) {
        let state = self.state;
        let signals = &state.queues.slab[queue].users.signals;
        let wanted = signals.iter().take(SLICE).filter(|waiter| waiter.takes).flat_map(|waiter| {
            let Wait { get, from, .. } = state.signals.armed[&waiter.key()].wait;
            // Before this one's turn comes, each may go to another signal, or to a get in this turn.
            state.matching(queue, (get.msg_id, get.correl_id), from).take(signals.len() + SLICE / 4)
        });
        for (slot, message) in wanted.take(4 * SLICE) {
            if message.status == Status::Available {
                self.set_status(slot, Status::Fresh);
            }
        }
    }

    pub(super) fn signal_expired(&mut self, id: SignalId) {
        if let Some(&slot) = self.state.connections.by_id.get(&id.connection)
            && let key = (slot, id.handle)
            && self.state.signals.armed.get(&key).is_some_and(|signal| signal.sync == id.sync)
        {
            self.fire(key, Reason::NO_MSG_AVAILABLE);
        }
    }

    /// A dead process's word may come after its successor's.
    pub(super) fn signal_manager_up(&mut self, instance: u16, manager: SignalManager) {
        let known = self.state.signals.managers.get(&instance);
        if known.is_none_or(|known| known.since_us <= manager.since_us) {
            self.record(Change::SignalManager(instance, manager));
        }
    }

    pub(super) fn interrupt_signals(&mut self) {
        if let Some((keys, reason)) = self.state.interrupted_signals() {
            keys.into_iter().for_each(|key| self.fire(key, reason));
        }
    }
}

impl State {
    /// A slice of the signals that something other than a message or their time has ended.
    pub(super) fn interrupted_signals(&self) -> Option<(Vec<HandleKey>, Reason)> {
        let signals = &self.signals;
        let (keys, reason): (Vec<_>, _) = if signals.armed.is_empty() {
            return None;
        } else if let Some(&queue) = signals.inhibited.first() {
            let queue = &self.queues.slab[queue];
            let reason =
                if queue.definition.deleted { Reason::Q_DELETED } else { Reason::GET_INHIBITED };
            (queue.users.signals.iter().take(SLICE).map(Waiter::key).collect(), reason)
        } else if self.ending() == Some(EndMode::Controlled)
            && !signals.failing_if_quiescing.is_empty()
        {
            (
                signals.failing_if_quiescing.iter().take(SLICE).copied().collect(),
                Reason::Q_MGR_QUIESCING,
            )
        } else {
            // Their timers are lost, so their applications are woken to get again.
            (signals.orphans().take(SLICE).collect(), Reason::NONE)
        };
        (!keys.is_empty()).then_some((keys, reason))
    }
}
