//! When a sender runs: it is woken, falls due, is handed to `runmqchl`, ends, and may retry.

use mqi::{ChannelName, Text};
use mqsc::{Attributes, Response};
use protocol::channel::{Answer, Ending, Terms};
use protocol::controller::{Demand, Reply, Worker};

use super::terms::{CLUSTER_QUEUE, retry_delay, source};
use crate::decide::Turn;
use crate::decide::calls::{Caller, Handled};
use crate::decide::define::reply;
use crate::slab::Slot;
use crate::state::Change;
use crate::state::channel::{ChannelStatus, End, Parked, Run, Side, Stage, Watch};
use crate::state::connection::CallState;
use crate::state::message::{Message, Rank};
use crate::{Now, State};

/// An instance that has run this long starts its retries afresh, though it sent nothing.
const SETTLED_MS: i64 = 5_000;

impl State {
    pub(crate) fn sender_status(&self, channel: ChannelName) -> ChannelStatus {
        match self.channels.runs.get(&End::sender(channel)).map(Run::status) {
            Some(status) if status != ChannelStatus::Inactive => status,
            _ if self.is_channel_stopped(channel.as_str()) => ChannelStatus::Stopped,
            _ => ChannelStatus::Inactive,
        }
    }

    pub(crate) fn is_in_doubt(&self, channel: ChannelName) -> bool {
        self.channels.doubt_of(channel).is_some()
    }

    /// The channel, if this connection is a receiver's.
    pub(crate) fn inbound_channel(&self, connection: Slot) -> Option<ChannelName> {
        let (end, _) = self.channels.held_by(connection)?;
        (end.side == Side::Receiver).then_some(end.channel)
    }

    pub(crate) fn next_launch_us(&self) -> Option<u64> {
        self.channels.due.first().map(|(at_us, _)| *at_us)
    }

    pub(crate) fn has_channel_chore(&self, now: Now) -> bool {
        self.launchable(now).is_some() || (self.channels.watch.is_poked && self.watcher().is_some())
    }

    fn launchable(&self, now: Now) -> Option<End> {
        let due = self.channels.due.first().filter(|(at_us, _)| *at_us <= now.steady_us);
        let ready = || self.channels.ready.first().filter(|_| self.watcher().is_some());
        ready().or(due.map(|(_, end)| end)).copied()
    }

    fn watcher(&self) -> Option<Caller> {
        self.parked(self.channels.watch.call?)
    }

    fn parked(&self, Parked(id, sync): Parked) -> Option<Caller> {
        let &slot = self.connections.by_id.get(&id)?;
        let connection = self.connection(slot);
        let waits = connection.sync == sync && connection.call == CallState::Parked;
        (waits && !connection.abandoned).then_some(Caller { slot, sync })
    }

    fn has_work(&self, channel: ChannelName, definition: &Attributes) -> bool {
        let (queue, correl_id) = source(channel, definition);
        let queue = queue.and_then(|name| self.queues.named(name));
        let wanted = (Default::default(), correl_id);
        self.is_in_doubt(channel)
            || queue.is_some_and(|(slot, queue)| {
                queue.settings.is_transmission
                    && self.matching(slot, wanted, Rank::default()).next().is_some()
            })
    }
}

impl Turn<'_> {
    /// Wakes whichever sender takes a message that has become visible on a transmission queue.
    pub(crate) fn stir_sender(&mut self, message: &Message) {
        let state = self.state;
        let queue = state.queues.slab[message.queue].definition.name;
        let own = state.channels.by_queue.range((queue, Text([0; 20]))..=(queue, Text([!0; 20])));
        let shares = queue.as_str() == CLUSTER_QUEUE;
        let named = shares.then(|| ChannelName::from_correl_id(message.correl_id)).flatten();
        for channel in own.filter_map(|(_, name)| ChannelName::from_field(name).ok()).chain(named) {
            if !state.channels.runs.contains_key(&End::sender(channel)) {
                self.wake_sender(channel);
            }
        }
    }

    /// Has a sender started if it has work, without waiting for its next retry.
    pub(crate) fn wake_sender(&mut self, channel: ChannelName) {
        if !self.state.is_channel_stopped(channel.as_str()) {
            self.make_due(End::sender(channel), |_| {});
        }
    }

    /// Starts a sender although it may have nothing to send.
    pub(crate) fn start_idle_sender(&mut self, channel: ChannelName) {
        self.make_due(End::sender(channel), |run| run.is_wanted = true);
    }

    /// Gives a sender that is waiting to retry one more attempt now, which uses up no retry.
    pub(crate) fn retry_now(&mut self, channel: ChannelName) {
        let run = self.state.channels.runs.get(&End::sender(channel));
        if run.is_some_and(|it| it.failures > 1 && matches!(it.stage, Stage::Due { at_us: 1.. })) {
            self.make_due(End::sender(channel), |run| run.failures -= 1);
        }
    }

    pub(super) fn make_due(&mut self, end: End, amend: impl FnOnce(&mut Run)) {
        let known = self.state.channels.runs.get(&end).cloned();
        let mut run = known.unwrap_or_else(|| Run::new(Stage::Ready, self.now.unix_ms));
        if run.holder().is_none() {
            run.stage = Stage::Due { at_us: 0 };
        }
        amend(&mut run);
        self.set_run(end, run);
    }

    pub(super) fn set_run(&mut self, end: End, run: Run) {
        self.note_status(end, run.status());
        self.record(Change::Run(end, Some(Box::new(run))));
    }

    /// `status` is what the channel has without it.
    pub(super) fn drop_run(&mut self, end: End, status: ChannelStatus) {
        self.note_status(end, status);
        self.record(Change::Run(end, None));
    }

    fn note_status(&mut self, end: End, status: ChannelStatus) {
        if end.side == Side::Sender && status != self.state.sender_status(end.channel) {
            self.sender_changed(end.channel, status);
        }
    }

    pub(super) fn park(&mut self, caller: Caller) -> Parked {
        self.set_call(caller, CallState::Parked);
        Parked(self.state.connection(caller.slot).link.connection, caller.sync)
    }

    pub(super) fn watch(&mut self, caller: Caller) -> Handled {
        let call = Some(self.park(caller));
        self.record(Change::Watch(Watch { call, ..self.state.channels.watch }));
        Ok(())
    }

    /// Makes every instance ask whether it may go on.
    pub(crate) fn poke_channels(&mut self) {
        if !self.state.channels.by_holder.is_empty() {
            self.record(Change::Watch(Watch { is_poked: true, ..self.state.channels.watch }));
        }
    }

    pub(crate) fn do_channel_chore(&mut self) {
        let state = self.state;
        if let Some(watcher) = state.watcher().filter(|_| state.channels.watch.is_poked) {
            self.answer(watcher, Reply::Channel(Box::new(Answer::Poke)));
            self.record(Change::Watch(Watch::default()));
        } else if let Some(end) = state.launchable(self.now) {
            self.launch(end, &state.channels.runs[&end]);
        }
    }

    fn launch(&mut self, end: End, run: &Run) {
        let (state, is_ping) = (self.state, end.side == Side::Ping);
        let is_allowed =
            state.ending().is_none() && !state.is_channel_stopped(end.channel.as_str());
        let terms = (state.sender_definition(end.channel))
            .filter(|it| {
                is_ping || is_allowed && (run.is_wanted || state.has_work(end.channel, it))
            })
            .and_then(|definition| state.terms(end.channel, definition));
        let Some(terms) = terms else {
            self.answer_ping(run, Response::not_found(end.channel.as_str()));
            return self.drop_run(end, ChannelStatus::Inactive);
        };
        let Some(watcher) = state.watcher() else {
            self.decision.demands.push(Demand::Worker(Worker::Channels));
            return self.set_run(end, Run { stage: Stage::Ready, ..run.clone() });
        };
        let terms = Terms { is_ping, was_rejected: run.was_rejected, ..terms };
        self.answer(watcher, Reply::Channel(Box::new(Answer::Run(Box::new(terms)))));
        let fresh = Run::new(Stage::Binding(watcher.slot), self.now.unix_ms);
        let Run { failures, asker, was_rejected, .. } = *run;
        self.set_run(end, Run { failures, asker, was_rejected, ..fresh });
    }

    fn answer_ping(&mut self, run: &Run, response: Response) {
        if let Some(asker) = run.asker.and_then(|asker| self.state.parked(asker)) {
            self.answer(asker, reply(response, None));
        }
    }

    /// The connection has closed, so its unit of work is backed out and it can commit no more.
    pub(crate) fn release_channel(&mut self, connection: Slot) {
        let state = self.state;
        let Some((end, run)) = state.channels.held_by(connection) else { return };
        let again = |at_us| Run { stage: Stage::Due { at_us }, ending: None, ..run.clone() };
        let next = match (end.side, &run.ending) {
            (Side::Receiver, _) => None,
            (Side::Sender, _) if state.is_channel_stopped(end.channel.as_str()) => None,
            (Side::Sender, _) if matches!(run.stage, Stage::Stopping(_)) => {
                Some(Run { failures: 0, ..again(0) })
            }
            // Its process has died, and the successor carries on.
            (_, None) => Some(Run { is_wanted: true, ..again(0) }),
            (Side::Ping, Some(ending)) => {
                let done = || Response::done("AMQ8020I: Ping IBM MQ channel complete.".to_owned());
                let failed = |cause: &str| Response::failed(cause.to_owned());
                self.answer_ping(run, ending.cause().map_or_else(done, failed));
                None
            }
            (Side::Sender, Some(Ending::Normal)) => Some(Run { failures: 0, ..again(0) }),
            (Side::Sender, Some(Ending::Stopped(_))) => self.give_up_sending(end.channel),
            (Side::Sender, Some(failure)) => self.retry(end.channel, run, failure),
        };
        match next {
            Some(run) => self.set_run(end, run),
            None => self.drop_run(end, ChannelStatus::Stopped),
        }
    }

    fn retry(&mut self, channel: ChannelName, run: &Run, failure: &Ending) -> Option<Run> {
        let has_settled =
            run.partner.is_some() && self.now.unix_ms - run.since_unix_ms > SETTLED_MS;
        let was_rejected = matches!(failure, Ending::Rejected(_));
        let got_somewhere = run.totals.batches > 0 || (has_settled && !was_rejected);
        let failures = if got_somewhere { 1 } else { run.failures.saturating_add(1) };
        let Some(delay) = retry_delay(self.state.sender_definition(channel)?, failures) else {
            self.decision.warnings.push(format!(
                "AMQ9999E: Channel '{channel}' has used up its retries. Mend the cause above, \
                 then START CHANNEL({channel})."
            ));
            return self.give_up_sending(channel);
        };
        let stage = Stage::Due { at_us: self.now.after(delay) };
        Some(Run { stage, is_wanted: true, failures, was_rejected, ending: None, ..run.clone() })
    }

    fn give_up_sending(&mut self, channel: ChannelName) -> Option<Run> {
        let stopped = self.mark_stopped(channel.as_str(), true);
        self.unhurried.extend(stopped);
        None
    }
}
