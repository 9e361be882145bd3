//! SVRCONN channels: their limits, stopping their connections, and their status.

use std::net::IpAddr;
use std::ops::Bound::{Excluded, Included, Unbounded};

use mqi::{GetOptions, OpenOptions, PutOptions, Reason};
use mqsc::{Display, Namespace, ObjectType, Response, StopChannel, Value};
use protocol::controller::{Call, Reply};
use protocol::network::Remote;

use super::Turn;
use super::calls::{Caller, Handled, ensure};
use super::channel_control::{channel_not_active, channel_stopped};
use super::define::reply;
use super::paging::Row;
use crate::creation::start_time;
use crate::slab::Slot;
use crate::state::Change;
use crate::state::connection::{CallState, Connection};
use crate::state::manager::number;
use crate::{SLICE, State};

/// A place in DISPLAY CHSTATUS starts with one of these. Other types of channel come after them.
const INSTANCE: char = '0';
const STOPPED: char = '1';

impl Turn<'_> {
    /// Whether a client's channel takes one more connection.
    pub(super) fn check_instances(&mut self, remote: &Remote) -> Result<(), Reason> {
        let (state, name) = (self.state, &remote.channel);
        if remote.queue_manager.is_some() {
            return Ok(());
        }
        let channel = state.objects.get(Namespace::Channel, name);
        let channel = channel.ok_or(Reason::UNKNOWN_CHANNEL_NAME)?;
        let (all, from_there) = state.connections.instances.get(name).map_or((0, 0), |it| {
            (it.slots.len() as u64, it.per_address.get(&remote.address).copied().unwrap_or(0))
        });
        let cause = if state.is_channel_stopped(name) {
            "it is stopped".to_owned()
        } else if all >= number(channel, "MAXINST") {
            format!("AMQ9489E: it has {all} connections, and MAXINST allows no more")
        } else if from_there >= number(channel, "MAXINSTC") {
            format!("AMQ9490E: it has {from_there} from there, and MAXINSTC allows no more")
        } else {
            return Ok(());
        };
        let warning =
            format!("2537: channel {name} refused a client at {}: {cause}", remote.address);
        self.decision.denials.push(warning);
        Err(Reason::CHANNEL_NOT_AVAILABLE)
    }

    /// A slice of the connections. The client asks for the next as it does for a listing's page.
    pub(super) fn stop_client_channel(
        &mut self,
        caller: Caller,
        stop: &StopChannel,
        after: Option<&str>,
    ) -> Handled {
        let (state, name) = (self.state, &stop.name);
        let (had_any, last) = after.and_then(read_progress).unzip();
        let instances = state.connections.instances.get(name).into_iter();
        let slice: Vec<_> = (instances
            .flat_map(|it| it.slots.range((last.map_or(Unbounded, Excluded), Unbounded))))
        .take(SLICE)
        .copied()
        .collect();
        let chosen: Vec<_> =
            slice.iter().filter(|&&slot| is_chosen(stop, state.connection(slot))).collect();
        let had_any = had_any.unwrap_or(false) || !chosen.is_empty();
        let marked = (stop.stays_stopped && after.is_none())
            .then(|| self.mark_stopped(name, true))
            .flatten();
        for &slot in chosen {
            // The caller must live to see the command through.
            if stop.is_forced && slot != caller.slot {
                self.end_connection(slot);
            } else {
                self.quiesce(slot);
            }
        }
        let page = if slice.len() == SLICE {
            reply(
                Response::displayed(String::new()),
                Some(format!("{had_any} {}", slice[SLICE - 1])),
            )
        } else if had_any || marked.is_some() || stop.ignore_state {
            reply(channel_stopped(name), None)
        } else {
            reply(channel_not_active(name), None)
        };
        self.answer_when_durable(caller, marked, page);
        Ok(())
    }

    fn quiesce(&mut self, slot: Slot) {
        let connection = self.state.connection(slot);
        let quiescing = Connection { is_quiescing: true, ..connection.clone() };
        self.record(Change::Connection(slot, Some(Box::new(quiescing))));
        if let CallState::Waiting(wait) = &connection.call
            && wait.get.options.has(GetOptions::FAIL_IF_QUIESCING)
        {
            self.answer(self.last_caller(slot), Reply::Failed(Reason::CONNECTION_QUIESCING));
        }
    }

    pub(super) fn check_quiescing(&self, caller: Caller, call: &Call) -> Result<(), Reason> {
        let asks_to_fail = || match call {
            Call::Open(open) => open.options.has(OpenOptions::FAIL_IF_QUIESCING),
            Call::Put(put) => put.options.has(PutOptions::FAIL_IF_QUIESCING),
            Call::Get(get) => get.options.has(GetOptions::FAIL_IF_QUIESCING),
            _ => false,
        };
        let fails = self.state.connection(caller.slot).is_quiescing && asks_to_fail();
        ensure(!fails, Reason::CONNECTION_QUIESCING)
    }
}

/// Whether any connection was chosen so far, and the last that was looked at.
fn read_progress(bookmark: &str) -> Option<(bool, Slot)> {
    let (had_any, slot) = bookmark.split_once(' ')?;
    Some((had_any.parse().ok()?, slot.parse().ok()?))
}

/// A client has no queue manager's name, so QMNAME chooses none.
fn is_chosen(stop: &StopChannel, connection: &Connection) -> bool {
    let address = connection.instance().map(|remote| remote.address);
    let is_from = |given: &String| given.parse::<IpAddr>().ok() == address;
    stop.queue_manager.is_none() && stop.address.as_ref().is_none_or(is_from)
}

impl State {
    pub(super) fn is_client_channel(&self, name: &str) -> bool {
        let channel = self.objects.get(Namespace::Channel, name);
        channel.is_some_and(|it| it.object_type() == ObjectType::ServerConnectionChannel)
    }

    /// One row for each connection, and then one for each stopped channel that has none.
    pub(super) fn client_channel_rows<'a>(
        &'a self,
        display: &'a Display,
        after: Option<&'a str>,
    ) -> impl Iterator<Item = Row<'a>> {
        let (pattern, instances) = (display.pattern(), &self.connections.instances);
        let is_left =
            move |part: char| after.and_then(|at| at.chars().next()).is_none_or(|at| at <= part);
        let last = after.and_then(|at| at.strip_prefix(INSTANCE)?.split_once(' '));
        let first = Included(last.map_or(pattern.prefix(), |(name, _)| name));
        let running = (instances.range::<str, _>((first, Unbounded)))
            .take_while(move |(name, _)| is_left(INSTANCE) && pattern.matches(name))
            .flat_map(move |(name, instances)| {
                let done = last.filter(|last| last.0 == name).and_then(|last| last.1.parse().ok());
                let slots =
                    instances.slots.range((done.map_or(Unbounded, Excluded::<Slot>), Unbounded));
                slots.map(move |&slot| {
                    Row::status(name.as_str())
                        .at(format!("{INSTANCE}{name} {slot}"))
                        .live(move |keyword| self.instance_status(self.connection(slot), keyword))
                })
            });
        let first = after.and_then(|at| at.strip_prefix(STOPPED));
        let stopped = (self
            .objects
            .from(Namespace::StoppedChannel, first.map_or(Included(pattern.prefix()), Excluded)))
        .take_while(move |(name, _)| is_left(STOPPED) && pattern.matches(name))
        .map(move |(name, _)| {
            let place = format!("{STOPPED}{name}");
            if instances.contains_key(name) || !self.is_client_channel(name) {
                return Row::skipped(place);
            }
            Row::status(name).at(place).live(|keyword| match keyword {
                "CHLTYPE" => Some("SVRCONN".into()),
                "STATUS" => Some("STOPPED".into()),
                _ => None,
            })
        });
        running.chain(stopped)
    }

    fn instance_status(&self, connection: &Connection, keyword: &str) -> Option<Value> {
        let remote = connection.instance()?;
        Some(match keyword {
            "CHLTYPE" => "SVRCONN".into(),
            "STATUS" => if connection.is_quiescing { "STOPPING" } else { "RUNNING" }.into(),
            "STOPREQ" => Value::Flag(connection.is_quiescing),
            "SUBSTATE" => match connection.call {
                _ if connection.agent.is_none() => "RESYNCH",
                CallState::Acknowledged | CallState::Answered(_) => "RECEIVE",
                CallState::Waiting(_) | CallState::Examining(..) => "MQGET",
                _ => "MQICALL",
            }
            .into(),
            "CHSTADA" => start_time("STARTDA", connection.since_unix_ms)?,
            "CHSTATI" => start_time("STARTTI", connection.since_unix_ms)?,
            "CONNAME" => Value::Text(remote.address.to_string()),
            "CURSHCNV" | "MAXSHCNV" => Value::Integer(1),
            "HBINT" => self.objects.get(Namespace::Channel, &remote.channel)?.get(keyword)?.into(),
            "MCAUSER" => connection.application.user.as_str().into(),
            "MSGS" => Value::Integer(connection.sync.0.try_into().ok()?),
            "RAPPLTAG" => connection.application.name.as_str().into(),
            "SSLCERTI" => remote.tls.as_ref()?.issuer.as_str().into(),
            "SSLCIPH" => remote.tls.as_ref()?.cipher.as_str().into(),
            "SSLPEER" => remote.tls.as_ref()?.subject.as_str().into(),
            _ => return None,
        })
    }
}
