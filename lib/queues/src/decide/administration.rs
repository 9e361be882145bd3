//! Starting and stopping the command server, running its commands once, and RESET QSTATS.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use mqi::QueueName;
use mqsc::{Display, Response, Value};
use protocol::controller::{Demand, Reply, Worker};
use protocol::figures::Counts;

use super::Turn;
use super::calls::{Caller, Handled};
use super::define::Defined;
use super::paging::Row;
use crate::slab::Slot;
use crate::state::administration::Statistics;
use crate::state::connection::CallState;
use crate::state::queue::Queue;
use crate::state::services::Asker;
use crate::state::{Change, Record};
use crate::{SLICE, State};

const COMMAND_QUEUE: &str = "SYSTEM.ADMIN.COMMAND.QUEUE";

impl State {
    fn is_command_queue(&self, queue: Slot) -> bool {
        const NAME: mqi::Text<48> = mqi::Text(*b"SYSTEM.ADMIN.COMMAND.QUEUE                      ");
        self.queues.slab[queue].definition.name.field() == NAME
    }

    fn command_queue(&self) -> Option<(Slot, &Queue)> {
        self.queues.named(COMMAND_QUEUE.parse().ok()?)
    }

    /// A stopped command server is told that its queue is inhibited.
    pub(super) fn is_withheld(&self, connection: Slot, queue: Slot) -> bool {
        self.command_server.is_stopped
            && self.is_command_queue(queue)
            && self.connection(connection).application.is_worker
    }

    /// What a command that takes time is known by when it comes again.
    pub(super) fn asker_of(&self, caller: Caller) -> Asker {
        match self.request_in_hand(caller.slot) {
            Some(slot) => Asker::Message(slot, self.message(slot).sequence),
            None => Asker::Call(self.connection(caller.slot).link.connection, caller.sync),
        }
    }

    pub(super) fn may_ask_again(&self, asker: Asker) -> bool {
        match asker {
            Asker::Call(id, _) => self.connections.by_id.contains_key(&id),
            Asker::Message(slot, sequence) => self.messages.still(slot, sequence).is_some(),
        }
    }

    /// The request that a command server is working on.
    fn request_in_hand(&self, connection: Slot) -> Option<Slot> {
        let entry = &self.connections.slab[connection];
        let held = entry.unit.messages.first().filter(|_| entry.connection.application.is_worker);
        held.copied().filter(|&slot| self.is_command_queue(self.message(slot).queue))
    }
}

impl Turn<'_> {
    /// A message is on its way to `queue`, or has arrived.
    pub(super) fn expect_commands(&mut self, queue: Slot) {
        if self.state.is_command_queue(queue) {
            self.decision.demands.push(Demand::Worker(Worker::Commands));
        }
    }

    pub(super) fn begin_serving_commands(&mut self) {
        let manager = self.state.manager.as_ref();
        let stops = manager.is_some_and(|it| it.attributes.text("SCMDSERV") == "MANUAL");
        self.set_command_server(stops);
    }

    pub(super) fn control_command_server(&mut self, stops: bool) -> Defined {
        self.set_command_server(stops);
        Err(Response::done(match stops {
            true => "AMQ8028I: IBM MQ command server ended.".to_owned(),
            false => "AMQ8027I: IBM MQ command server started.".to_owned(),
        }))
    }

    fn set_command_server(&mut self, stops: bool) {
        self.record(Change::CommandServer(stops));
        match self.state.command_queue() {
            Some((_, queue)) if stops => queue.users.handles.iter().for_each(|it| self.rouse(it.0)),
            Some((slot, queue)) if queue.contents.depth > 0 => self.expect_commands(slot),
            _ => {}
        }
    }

    /// Runs a command, unless it has been run for the request that the caller holds.
    pub(super) fn command_once(
        &mut self,
        caller: Caller,
        command: (&str, Option<&str>),
        run: impl FnOnce(&mut Self) -> Handled,
    ) -> Handled {
        let state = self.state;
        let request = state.request_in_hand(caller.slot);
        let Some(request) = request.filter(|_| !command.0.starts_with("DISPLAY ")) else {
            return run(self);
        };
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(command);
        let (key, answers) =
            ((state.message(request).sequence, hash), &state.command_server.answers);
        // It is durable by now, since a unit of work is not backed out while a call is pending.
        if let Some((_, reply)) = answers.get(&key) {
            self.answer(caller, reply.clone());
            return Ok(());
        }
        let earlier_records = self.decision.records.len();
        run(self)?;
        let given =
            self.decision.records[earlier_records..].iter().find_map(|it| reply_in(it, caller));
        if let Some(reply) = given.cloned() {
            self.record(Change::CommandAnswer(key, Some((request, reply))));
        }
        for (&key, (slot, _)) in answers.iter().take(SLICE) {
            if state.messages.still(*slot, key.0).is_none() {
                self.record(Change::CommandAnswer(key, None));
            }
        }
        Ok(())
    }

    pub(super) fn reset_statistics(
        &mut self,
        caller: Caller,
        display: &Display,
        after: Option<&str>,
    ) -> Handled {
        let (state, now_us) = (self.state, self.now.steady_us);
        let mut shown = Vec::new();
        self.show(caller, display, after, |at| {
            let last = at.and_then(|name| name.parse::<QueueName>().ok());
            let queues = state.displayed_queues(display, last);
            let shown = &mut shown;
            queues.filter(move |queue| Some(queue.definition.name) != last).map(move |queue| {
                shown.push(queue.definition.name);
                Row::new(queue.definition.name.as_str(), &queue.definition.attributes)
                    .live(move |keyword| statistic(&queue.contents.statistics, keyword, now_us))
            })
        })?;
        for (slot, queue) in shown.into_iter().filter_map(|name| state.queues.named(name)) {
            self.start_statistics(slot, queue.contents.statistics.counts, queue.contents.depth);
        }
        Ok(())
    }

    pub(super) fn start_statistics(&mut self, queue: Slot, counts: Counts, highest_depth: u64) {
        let statistics =
            Statistics { since_us: self.now.steady_us, highest_depth, counts, counts_then: counts };
        self.record(Change::Statistics(queue, statistics));
    }
}

fn reply_in(record: &Record, caller: Caller) -> Option<&Reply> {
    match &record.0 {
        Change::Call(slot, _, CallState::Answered(answer) | CallState::Syncing { answer, .. }) => {
            (*slot == caller.slot).then_some(&answer.reply)
        }
        _ => None,
    }
}

fn statistic(statistics: &Statistics, keyword: &str, now_us: u64) -> Option<Value> {
    let number = match keyword {
        "HIQDEPTH" => statistics.highest_depth,
        "MSGSIN" => statistics.counts.puts - statistics.counts_then.puts,
        "MSGSOUT" => statistics.counts.gets.saturating_sub(statistics.counts_then.gets),
        "RESETINT" => now_us.saturating_sub(statistics.since_us) / 1_000_000,
        _ => return None,
    };
    // As in IBM MQ, where they are 32 bits.
    Some(Value::Integer(number.min(999_999_999).cast_signed()))
}
