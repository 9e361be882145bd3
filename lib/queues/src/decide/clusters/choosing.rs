//! Where name resolution asks the cluster, and how long a call waits for it.

use cluster::workload::{self, Candidate, Usage};
use cluster::{Detail, Key, Kind, Name, Standing, TRANSMIT_QUEUE};
use libmqm_sys as mq;
use mqi::{ChannelName, OpenOptions, QueueManagerName, QueueName, Reason};
use mqsc::{Attributes, ObjectType};
use protocol::controller::Again;

use super::binding::BINDINGS;
use super::candidates::Options;
use crate::State;
use crate::decide::Turn;
use crate::decide::calls::{Caller, Refusal};
use crate::decide::routing::Asker;
use crate::slab::Slot;
use crate::state::channel::ChannelStatus;
use crate::state::cluster::{CallerNotes, ClusterChange, Sender};
use crate::state::lane::Sought;
use crate::state::route::{Choice, Destination, Route};

const RESOLUTION_ERROR: Reason = Reason(mq::MQRC_CLUSTER_RESOLUTION_ERROR);
const ALL_PUT_INHIBITED: Reason = Reason(mq::MQRC_CLUSTER_PUT_INHIBITED);

const WAIT_US: u64 = 10_000_000;
/// Past this, a call asks when the repository manager has caught up.
const QUESTIONS_MAX: usize = 1_000;

/// How much a member has heard of a name, least first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Heard {
    NotAsked,
    Asked,
    All,
}

impl Turn<'_> {
    /// The way to an instance of `queue`. None leaves it to the `local` object, if any.
    pub(in crate::decide) fn cluster_queue(
        &mut self,
        asker: Asker,
        queue: QueueName,
        local: Option<Slot>,
    ) -> Result<Option<Route>, Refusal> {
        let state = self.state;
        if !state.clusters.is_involved() {
            return Ok(None);
        }
        if let Asker::Open(_, options) = asker {
            let needs_local = options.is_input()
                || options.has(OpenOptions::BROWSE | OpenOptions::SET)
                || (local.is_some() && !options.has(OpenOptions::OUTPUT));
            if needs_local {
                return Ok(None);
            }
        }
        let is_shared = |slot: Slot| {
            state.clusters.shared_queues.contains(&queue)
                && state.queues.slab[slot].object_type() == ObjectType::LocalQueue
        };
        if !local.is_none_or(is_shared) {
            return Ok(None);
        }
        let options = self.options(Sought::Queue(queue), local);
        if local.is_none() {
            self.await_answer(asker, queue, !options.candidates.is_empty())?;
        } else if !options.candidates.iter().any(|it| it.is_local) {
            return Ok(None);
        }
        self.choose_among(asker, (queue, Sought::Queue(queue)), &options, local)
    }

    /// The way to a queue manager that has no alias or transmission queue here.
    pub(in crate::decide) fn cluster_manager(
        &mut self,
        asker: Asker,
        queue: QueueName,
        queue_manager: QueueManagerName,
    ) -> Result<Option<Route>, Refusal> {
        let name = queue_manager.into();
        let mut options = self.options(Sought::Member(name), None);
        if !options.candidates.is_empty() {
            // Replies and reports keep to one route, and take nobody's turn.
            options.candidates.iter_mut().for_each(|it| it.usage = Usage::default());
            let winner = workload::choose(&options.candidates, self.state.rules(false, 0));
            let destination = winner.map(|it| Sought::Member(name).destination(queue, &it, true));
            return Ok(destination.map(|it| self.state.by_cluster(it)).transpose()?);
        }
        let options = self.options(Sought::Alias(name), None);
        match self.await_answer(asker, name, !options.candidates.is_empty()) {
            Err(Refusal::Fail(_)) if self.state.manager_queue("DEFXMITQ").is_some() => {
                return Ok(None);
            }
            awaited => awaited?,
        }
        self.choose_among(asker, (queue, Sought::Alias(name)), &options, None)
    }

    fn choose_among(
        &mut self,
        asker: Asker,
        (queue, sought): (QueueName, Sought),
        options: &Options,
        local: Option<Slot>,
    ) -> Result<Option<Route>, Refusal> {
        let state = self.state;
        let has_arrived = asker.caller().is_some_and(|it| state.is_cluster_receiver(it.slot));
        let prefers_local = local.is_some_and(|slot| has_arrived || state.uses_local(slot));
        let rules = state.rules(prefers_local, self.next_number());
        let Some(winner) = workload::choose(&options.candidates, rules) else { return Ok(None) };
        let instance = options.instance(winner.member);
        let (is_fixed, will_put) = match asker {
            Asker::Open(_, open) if !open.has(OpenOptions::OUTPUT) => (true, false),
            Asker::Open(_, open) => {
                let is_fixed = match open.has(BINDINGS) {
                    true => open.has(OpenOptions::BIND_ON_OPEN),
                    false => instance.is_none_or(|it| it.text("DEFBIND") == "OPEN"),
                };
                (is_fixed, is_fixed)
            }
            Asker::Put1(_) | Asker::QueueManager => (false, true),
        };
        let is_unused =
            |_: &Slot| winner.is_local || winner.is_put_inhibited && local_is_inhibited(options);
        let mut route = if let Some(slot) = local.filter(is_unused) {
            Route::local(slot)
        } else {
            if will_put && winner.is_put_inhibited {
                return Err(ALL_PUT_INHIBITED.into());
            }
            if is_fixed && will_put && options.candidates.len() > 1 {
                self.await_start(asker, winner.channel)?;
            }
            let instance = instance.filter(|_| sought == Sought::Queue(queue)).cloned();
            let destination = sought.destination(queue, &winner, is_fixed);
            state.by_cluster(Destination { instance, ..destination })?
        };
        let takes_turn = will_put && !(winner.is_local && prefers_local);
        let turn = takes_turn.then_some((winner.channel, winner.usage));
        route.choice = Some(Choice { name: sought.name(), is_fixed, turn });
        if matches!(asker, Asker::QueueManager) {
            self.take_turn(&route);
        }
        Ok(Some(route))
    }

    /// Counts a choice, once the call that it was made for is sure to use it.
    pub(in crate::decide) fn take_turn(&mut self, route: &Route) {
        if let Some((channel, usage)) = route.choice.and_then(|choice| choice.turn) {
            self.set_usage(channel, usage);
        }
    }

    pub(super) fn set_usage(&mut self, channel: ChannelName, usage: Usage) {
        let sender = self.sender_notes(channel);
        self.record_cluster(ClusterChange::Sender(channel, Sender { usage, ..sender }));
    }

    /// As this decision has left them so far.
    pub(super) fn sender_notes(&self, channel: ChannelName) -> Sender {
        let noted = self.decision.records.iter().rev().find_map(|record| match &record.0 {
            crate::state::Change::Cluster(ClusterChange::Sender(name, sender))
                if *name == channel =>
            {
                Some(sender)
            }
            _ => None,
        });
        noted.or(self.state.clusters.senders.get(&channel)).copied().unwrap_or_default()
    }

    /// Holds the call until the full repositories have said all that they know of `name`.
    fn await_answer(&mut self, asker: Asker, name: Name, is_known: bool) -> Result<(), Refusal> {
        let (heard, questions) = (self.state.heard_of(name), &self.state.clusters.questions);
        if heard == Heard::NotAsked && !questions.contains(&name) && questions.len() < QUESTIONS_MAX
        {
            self.record_cluster(ClusterChange::Question(name, true));
        }
        // One cluster's silence holds up only the first call, if another has the queue.
        let has_waited = asker.caller().is_some_and(|it| self.deadline_us(it).is_some());
        if heard == Heard::All || (is_known && heard == Heard::Asked && !has_waited) {
            return Ok(());
        }
        self.wait(asker)?;
        if is_known { Ok(()) } else { Err(RESOLUTION_ERROR.into()) }
    }

    /// Holds an open until the channel that it would be bound to has started or failed to.
    fn await_start(&mut self, asker: Asker, channel: ChannelName) -> Result<(), Refusal> {
        match self.state.sender_status(channel) {
            ChannelStatus::Inactive => self.start_idle_sender(channel),
            ChannelStatus::Binding if self.is_just_starting(channel) => {}
            _ => return Ok(()),
        }
        self.wait(asker)
    }

    /// Has the call come again, unless it has waited long enough.
    fn wait(&mut self, asker: Asker) -> Result<(), Refusal> {
        let Some(caller) = asker.caller() else { return Ok(()) };
        match self.deadline_us(caller) {
            Some(deadline_us) if deadline_us <= self.now.steady_us => return Ok(()),
            Some(_) => {}
            None => {
                let id = self.state.connection(caller.slot).link.connection;
                let wait = Some((id, caller.sync, self.now.steady_us + WAIT_US));
                let notes = CallerNotes { wait, ..self.state.caller_notes(caller) };
                self.record_cluster(ClusterChange::Caller(caller.slot, Box::new(notes)));
            }
        }
        Err(Again::Soon.into())
    }

    fn deadline_us(&self, caller: Caller) -> Option<u64> {
        let (id, sync, deadline_us) = self.state.clusters.callers.get(&caller.slot)?.wait?;
        let call = (self.state.connection(caller.slot).link.connection, caller.sync);
        (call == (id, sync)).then_some(deadline_us)
    }
}

/// Then a put fails as it does on any local queue.
fn local_is_inhibited(options: &Options) -> bool {
    options.candidates.iter().any(|it: &Candidate| it.is_local && it.is_put_inhibited)
}

impl Asker {
    fn caller(self) -> Option<Caller> {
        match self {
            Self::Open(caller, _) | Self::Put1(caller) => Some(caller),
            Self::QueueManager => None,
        }
    }
}

impl State {
    pub(super) fn by_cluster(&self, destination: Destination) -> Result<Route, Reason> {
        Ok(destination.by(self.cluster_transmission_queue()?))
    }

    pub(super) fn cluster_transmission_queue(&self) -> Result<Slot, Reason> {
        let is_fit = |&slot: &Slot| self.queues.slab[slot].settings.is_transmission;
        self.system_queue(TRANSMIT_QUEUE).filter(is_fit).ok_or(Reason(mq::MQRC_UNKNOWN_XMIT_Q))
    }

    pub(super) fn caller_notes(&self, caller: Caller) -> CallerNotes {
        self.clusters.callers.get(&caller.slot).cloned().unwrap_or_default()
    }

    fn is_cluster_receiver(&self, connection: Slot) -> bool {
        let name = self.inbound_channel(connection);
        let channel = name.and_then(|it| self.objects.get(mqsc::Namespace::Channel, it.as_str()));
        channel.map(Attributes::object_type) == Some(ObjectType::ClusterReceiverChannel)
    }

    /// In the cluster where it has heard least.
    fn heard_of(&self, name: Name) -> Heard {
        let (knowledge, Some(member)) = (&self.clusters.knowledge, self.own_name()) else {
            return Heard::All;
        };
        let heard = knowledge.clusters_of(member).map(|(cluster, own)| {
            match knowledge.get(&Key { kind: Kind::Interest, name, cluster, member }) {
                _ if own.standing == Standing::Full => Heard::All,
                Some(interest) if interest.detail == Detail::Answered => Heard::All,
                Some(_) => Heard::Asked,
                None => Heard::NotAsked,
            }
        });
        let is_joining = self.clusters.receivers > 0;
        heard.min().unwrap_or(if is_joining { Heard::NotAsked } else { Heard::All })
    }
}
