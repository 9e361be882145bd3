//! Work that no request asks for. The state alone says what is due.

use protocol::controller::Lane;
use protocol::ids::{ArenaId, ConnectionId, SyncId};

use super::Turn;
use super::clusters::ClusterChore;
use super::topics::TopicsStep;
use crate::slab::Slot;
use crate::state::Phase;
use crate::state::connection::CallState;
use crate::state::handle::HandleKey;
use crate::state::message::Status;
use crate::{Now, SLICE, State};

/// One short step that is due. Decide it before any other input.
#[derive(Clone, Copy, Debug)]
pub struct Chore(Step);

#[derive(Clone, Copy, Debug)]
enum Step {
    Synced(Slot),
    LookAgain(Slot),
    Signal(HandleKey, Slot),
    /// No waiter wants this fresh message.
    Unwanted(Slot),
    ForgetSyncedWrites,
    ReviewTriggers((crate::state::trigger::Note, Slot)),
    InterruptSignals,
    Restore,
    Run,
    Work(Slot),
    Expire,
    Purge(Slot),
    TidyArena(ArenaId),
    ForgetTombstones,
    EndGrace(Slot),
    Channels,
    RaiseCounterLimit,
    Topics(TopicsStep),
    Cluster(ClusterChore),
}

impl State {
    /// A step that an application is waiting for.
    pub fn urgent_chore(&self, now: Now) -> Option<Chore> {
        let connections = &self.connections;
        let step = if let Some(&(job, slot)) = connections.syncing.first()
            && job <= self.synced
        {
            Step::Synced(slot)
        } else if let Some(slot) = self.unobstructed_get() {
            Step::LookAgain(slot)
        } else if let Some(&message) = self.messages.fresh.first() {
            (self.waiter_for(message).map(Step::LookAgain))
                .or_else(|| self.signal_for(message).map(|signal| Step::Signal(signal, message)))
                .unwrap_or(Step::Unwanted(message))
        } else if let Some(&(deadline_us, slot)) = connections.deadlines.first()
            && deadline_us <= now.steady_us
        {
            Step::LookAgain(slot)
        } else if self.outbox.lane(Lane::Writes).next().is_some_and(|(job, _)| job <= self.synced) {
            Step::ForgetSyncedWrites
        } else if let Some(note) = self.triggers.due() {
            Step::ReviewTriggers(note)
        } else {
            Step::Topics(self.urgent_topics_step()?)
        };
        Some(Chore(step))
    }

    /// An urgent step if there is one, or else a slice of long work.
    pub fn chore(&self, now: Now) -> Option<Chore> {
        self.urgent_chore(now).or_else(|| self.long_step(now).map(Chore))
    }

    fn long_step(&self, now: Now) -> Option<Step> {
        match self.progress.phase {
            Phase::Running => {}
            Phase::Waiting if self.routing.is_some() && self.space.is_current(ArenaId::JOURNAL) => {
                return Some(Step::Restore);
            }
            Phase::Securing(job) if job <= self.synced => return Some(Step::Run),
            _ => return None,
        }
        let is_due = |at_us: Option<u64>| at_us.is_some_and(|at_us| at_us <= now.steady_us);
        let working = self.connections.mid_commit.or(self.connections.working.first().copied());

        (working.map(Step::Work))
            .or_else(|| self.interrupted_signals().map(|_| Step::InterruptSignals))
            .or_else(|| self.has_channel_chore(now).then_some(Step::Channels))
            .or_else(|| self.untidy_arena().map(Step::TidyArena))
            .or_else(|| is_due(self.next_expiry_us()).then_some(Step::Expire))
            .or_else(|| self.long_topics_step(now).map(Step::Topics))
            .or_else(|| self.purgeable_queue().map(Step::Purge))
            .or_else(|| is_due(self.next_burial_us()).then_some(Step::ForgetTombstones))
            .or_else(|| {
                let &(ends_us, slot) = self.connections.graces.first()?;
                is_due(Some(ends_us)).then_some(Step::EndGrace(slot))
            })
            .or_else(|| self.is_counter_low().then_some(Step::RaiseCounterLimit))
            .or_else(|| self.cluster_chore(now).map(Step::Cluster))
    }

    /// When a chore next falls due, if no input comes first.
    pub fn next_deadline_us(&self) -> Option<u64> {
        let wait = self.connections.deadlines.first().map(|(at_us, _)| *at_us);
        let grace = self.connections.graces.first().map(|(at_us, _)| *at_us);
        let soonest = [
            wait,
            grace,
            self.next_launch_us(),
            self.next_expiry_us(),
            self.next_burial_us(),
            self.next_sweep_us(),
            self.next_subscription_expiry_us(),
        ]
        .into_iter()
        .flatten()
        .min();
        soonest.filter(|_| self.progress.phase == Phase::Running)
    }

    fn next_expiry_us(&self) -> Option<u64> {
        self.messages.expiring().next().map(|(_, message)| message.expires_us)
    }

    fn next_burial_us(&self) -> Option<u64> {
        self.tombstones.by_expiry.first().map(|(at_us, _)| *at_us)
    }

    /// The oldest stalled get on a queue that has nothing in its way.
    fn unobstructed_get(&self) -> Option<Slot> {
        let stalled = &self.connections.stalled;
        let mut next = stalled.first();
        while let Some(&(queue, _, slot)) = next {
            if self.queues.slab[queue].contents.loads == 0
                && !self.connections.are_releasing_into(queue)
                && !self.may_be_owed_triggers(queue)
            {
                return Some(slot);
            }
            next = stalled.range((queue + 1, 0, 0)..).next();
        }
        None
    }

    /// Whether a chore makes a call's copies for subscribers.
    pub fn fans_out(chore: Chore) -> bool {
        matches!(chore.0, Step::Topics(TopicsStep::Fanout(_)))
    }

    /// The request that a chore carries on with, if that request can still be failed.
    pub fn request_of(&self, chore: Chore) -> Option<(ConnectionId, SyncId)> {
        let Step::LookAgain(slot) = chore.0 else { return None };
        let connection = self.connection(slot);
        Some((connection.link.connection, connection.sync))
    }
}

impl Turn<'_> {
    pub(super) fn do_chore(&mut self, chore: Chore) {
        match chore.0 {
            Step::Synced(slot) => self.synced(slot),
            Step::LookAgain(slot) => self.look_again(slot, None),
            Step::Unwanted(message) => self.set_status(message, Status::Available),
            Step::ForgetSyncedWrites => self.forget_synced_writes(),
            Step::ReviewTriggers(note) => self.review_triggers(note),
            Step::Signal(signal, message) => self.signal_arrival(signal, message),
            Step::InterruptSignals => self.interrupt_signals(),
            Step::Restore => self.begin_restoring(),
            Step::Run => {
                let trouble = self.refresh_authentication().err();
                self.decision.warnings.extend(trouble);
                self.control_all_services(mqsc::ServiceAction::Start);
                self.start_automatic_listeners();
                self.begin_serving_commands();
                self.enter(Phase::Running);
            }
            Step::Work(slot) => self.work(slot),
            Step::Expire => {
                let (messages, now_us) = (&self.state.messages, self.now.steady_us);
                let expired = messages.expiring().take_while(|(_, next)| next.expires_us <= now_us);
                expired.take(SLICE).for_each(|(slot, _)| self.expire(slot));
            }
            Step::Purge(queue) => self.purge(queue),
            Step::TidyArena(arena) => self.tidy_arena(arena),
            Step::ForgetTombstones => self.forget_tombstones(),
            Step::EndGrace(slot) => self.end_grace(slot),
            Step::Topics(step) => self.do_topics_step(step),
            Step::Channels => self.do_channel_chore(),
            Step::RaiseCounterLimit => self.raise_counter_limit(),
            Step::Cluster(chore) => self.do_cluster_chore(chore),
        }
    }

    fn work(&mut self, slot: Slot) {
        let caller = self.last_caller(slot);
        match self.state.connection(slot).call {
            CallState::Staging(from) => self.stage(caller, from),
            CallState::Settling(verdict) => self.settle(caller, verdict),
            CallState::Closing => self.close_connection(caller),
            _ => {
                let connection = self.state.connection(slot);
                let has_said_goodbye =
                    self.state.tombstones.entries.contains_key(&connection.link.connection);
                if connection.remote.is_some() && !has_said_goodbye {
                    self.keep_outcome(slot);
                } else {
                    self.drop_kept_body(slot);
                }
                self.set_call(caller, CallState::Closing);
            }
        }
    }
}
