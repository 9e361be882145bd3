//! Deciding: from the state and one input to records and speech. Nothing here changes the state,
//! so a decision never sees its own records.

mod administration;
mod admission;
mod arrivals;
mod async_puts;
mod attributes;
mod authority;
mod batch;
mod calls;
mod channel_control;
mod channels;
mod chores;
mod client_channels;
mod client_table;
mod clusters;
mod command_authority;
mod connections;
mod define;
mod deliver;
mod display;
mod envelopes;
mod figures;
mod get;
mod greetings;
mod handles;
mod journal;
mod leases;
mod links;
mod listeners;
mod objects;
mod packing;
mod paging;
mod put;
mod put_batch;
mod recovery;
mod remote;
mod reports;
mod routing;
mod security_commands;
mod services;
mod signals;
mod topics;
mod triggers;
mod unit;

use std::collections::BTreeMap;

use protocol::controller::{Demand, FromController, Lane, Leftover, Operation, ToController};
use protocol::ids::{ConnectionId, HandleId, JobNumber, ProcessId, SyncId};
use protocol::operator::EndMode;

pub use self::chores::Chore;
use crate::slab::Slot;
use crate::state::message::Rank;
use crate::state::outbox::Entry;
use crate::state::signal::SignalManager;
use crate::state::space::Arena;
use crate::state::{Change, Record};
use crate::{Now, State};

#[derive(Clone, Debug)]
#[allow(clippy::large_enum_variant, reason = "a box would cost every call an allocation")]
pub enum Input {
    Message(ProcessId, ToController),
    Chore(Chore),
    End {
        mode: EndMode,
        invites_reconnection: bool,
    },
    /// This request crashed the last primary.
    Poison(ConnectionId, SyncId),
}

/// The speech may be sent only once the records are checkpointed.
#[derive(Default)]
pub struct Decision {
    pub records: Vec<Record>,
    pub speech: Vec<(ProcessId, FromController)>,
    /// Instances for the supervisor to start. The calls that need them come again.
    pub demands: Vec<Demand>,
    /// Lines for the log.
    pub warnings: Vec<String>,
    /// Lines for the log that anyone can cause, so that their rate needs a limit.
    pub denials: Vec<String>,
}

/// Adds to `decision`, whose records must be applied before the next call.
pub fn decide(state: &State, input: Input, now: Now, decision: &mut Decision) {
    let mut turn = Turn {
        state,
        now,
        decision,
        counter: state.counter,
        unhurried: Vec::new(),
        arrivals: BTreeMap::new(),
        reopened: Vec::new(),
        commander: None,
        refusal_delay_s: 0,
    };
    match input {
        Input::Message(from, message) => turn.hear(from, message),
        Input::Chore(chore) => turn.do_chore(chore),
        Input::End { mode, invites_reconnection } => turn.begin_ending(mode, invites_reconnection),
        Input::Poison(connection, sync) => turn.fail_poison(connection, sync),
    }
    turn.finish();
}

/// One decision in the making.
struct Turn<'a> {
    state: &'a State,
    now: Now,
    decision: &'a mut Decision,
    counter: u64,
    /// Writes that nobody waits for. They go with the turn's next write, or by themselves.
    unhurried: Vec<Operation>,
    /// For each queue that has scans, the earliest place at which the turn has shown something.
    arrivals: BTreeMap<Slot, Rank>,
    /// The numbers that the turn's new handles are to have, last first.
    reopened: Vec<HandleId>,
    commander: Option<command_authority::Commander>,
    /// FAILDLAY, once a password has turned out to be wrong.
    refusal_delay_s: u32,
}

impl Turn<'_> {
    fn hear(&mut self, from: ProcessId, message: ToController) {
        match message {
            ToController::Attach { link, newcomer, claim, unanswered } => {
                self.attach(from, link, (newcomer, &claim), unanswered);
            }
            ToController::Directory { directory, secret } => {
                self.learn_directory(directory, secret)
            }
            ToController::Goodbye { link } => self.goodbye(from, link),
            ToController::Retell { link } => self.retell(from, link),
            ToController::Detach { link } => self.detach(from, link),
            ToController::Call { link, sync, call } => self.call(from, link, sync, call),
            ToController::Acknowledge { link, sync } => self.acknowledge(from, link, sync),
            ToController::Unread { link, sync, arena } => self.unread(from, link, sync, arena),
            ToController::Lease { request, arena, bytes } => {
                self.lease(from, request, arena, bytes)
            }
            ToController::Examined { link, sync, sequence, is_selected } => {
                self.examined(from, link, sync, (sequence, is_selected));
            }
            ToController::Sifted { link, sync, question, original, verdicts } => {
                self.sifted((from, link, sync), (question, original), verdicts);
            }
            ToController::Return { lease } => self.take_back(from, lease),
            ToController::Withdraw { request } => self.withdraw(from, request),
            ToController::JournalUp { arena_bytes } => self.journal_up(from, arena_bytes),
            ToController::Synced { through, space } => {
                self.record(Change::Journal(through.max(self.state.synced), space));
            }
            ToController::Restored { job, entries, last } => {
                if self.finish_job(from, Lane::Reads, job).is_some() {
                    self.restore(&entries, last);
                }
            }
            ToController::Loaded { job, unreadable } => self.loaded(from, job, &unreadable),
            ToController::ListClientChannels { request, after } => {
                self.list_client_channels(from, request, &after);
            }
            ToController::Survey { request, question } => {
                self.say(
                    from,
                    FromController::Surveyed { request, page: self.state.page(question) },
                );
            }
            ToController::Done { lane: Lane::ClientTable, job } => {
                self.client_table_written(from, job);
            }
            ToController::Done { lane, job } => self.job_done(from, lane, job),
            ToController::CacheUp { arena, arena_bytes: bytes, limit_bytes, since_us } => {
                self.cache_up(
                    arena,
                    Arena { server: from, since_us, bytes, limit_bytes, ended: false },
                );
            }
            ToController::SignalManagerUp { instance, generation, since_us } => {
                self.signal_manager_up(
                    instance,
                    SignalManager { server: from, since_us, generation },
                );
            }
            ToController::Listener(message) => self.hear_listener(from, message),
            ToController::SignalExpired(signal) => self.signal_expired(signal),
            ToController::Configure(settings) => {
                self.config_manager_up(from);
                if self.state.routing.is_none() {
                    self.record(Change::Routing(settings.routing));
                }
            }
            ToController::Services(report) => self.services_reported(from, report),
            ToController::Settle(leftover) => {
                let found = match leftover {
                    Leftover::Connection(connection) => self.abandon(connection),
                    Leftover::Agent(agent) => self.settle_agent(agent),
                };
                self.say(from, FromController::Settled { leftover, found });
            }
        }
    }

    fn record(&mut self, change: Change) {
        self.decision.records.push(Record(change));
    }

    fn say(&mut self, to: ProcessId, message: FromController) {
        self.decision.speech.push((to, message));
    }

    fn next_number(&mut self) -> u64 {
        self.counter += 1;
        self.counter
    }

    fn post(&mut self, lane: Lane, entry: Entry) -> JobNumber {
        let number = JobNumber(self.next_number());
        self.record(Change::Job(lane, number, Some(entry)));
        number
    }

    fn finish(mut self) {
        self.follow_triggers();
        self.flush_unhurried();
        self.wind_back_scans();
        if self.counter != self.state.counter {
            self.record(Change::Counter(self.counter));
        }
    }
}
