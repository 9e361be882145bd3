//! START, STOP, PING, RESET and RESOLVE CHANNEL, and what defining or deleting a channel entails.

use mqi::{ChannelName, Text};
use mqsc::{Attributes, ChannelAction, Namespace, ObjectType, Response, StopChannel};
use protocol::controller::Operation;
use protocol::stored::Key;

use super::sending::in_doubt;
use crate::decide::Turn;
use crate::decide::calls::{Caller, Handled};
use crate::decide::channel_control::{channel_not_active, channel_started, channel_stopped};
use crate::decide::define::Defined;
use crate::decide::objects::Edit;
use crate::state::Change;
use crate::state::channel::{self, ChannelStatus, End, Ledger, Run, Side, Stage};

fn in_use(channel: ChannelName) -> Response {
    Response::failed(format!("AMQ9514E: Channel '{channel}' is in use. Stop it first."))
}

fn is_chosen(stop: &StopChannel, run: &Run) -> bool {
    let partner = run.partner.as_ref();
    let is_named = |name: &String| partner.is_some_and(|partner| partner.name.as_str() == name);
    let is_at = |address: &String| partner.is_some_and(|partner| partner.address == *address);
    stop.queue_manager.as_ref().is_none_or(is_named) && stop.address.as_ref().is_none_or(is_at)
}

impl Turn<'_> {
    /// A channel's name, and which end of it is here.
    fn message_channel(&self, name: &str) -> Result<End, Response> {
        let state = self.state;
        match (name.parse(), state.objects.get(Namespace::Channel, name)) {
            (Ok(channel), _) if state.receiver_definition(channel).is_some() => {
                Ok(End::new(channel, Side::Receiver))
            }
            (Ok(channel), _) if state.sender_definition(channel).is_some() => {
                Ok(End::sender(channel))
            }
            (_, Some(other)) => Err(wrong_type(name, other.object_type().keyword())),
            (_, None) => Err(Response::not_found(name)),
        }
    }

    pub(crate) fn start_message_channel(&mut self, name: &str) -> Defined {
        let end = self.message_channel(name)?;
        if end.side == Side::Sender {
            self.make_due(end, |run| {
                run.is_wanted = !matches!(run.stage, Stage::Binding(_) | Stage::Running(_));
                run.failures = 0;
            });
        }
        Ok((Vec::from_iter(self.mark_stopped(name, false)), channel_started(name)))
    }

    pub(crate) fn stop_message_channel(&mut self, stop: &StopChannel) -> Defined {
        let (name, channel) = (&stop.name, self.message_channel(&stop.name)?.channel);
        let runs = channel::of(&self.state.channels.runs, channel);
        let chosen: Vec<_> =
            runs.filter(|(end, run)| end.side != Side::Ping && is_chosen(stop, run)).collect();
        for &(end, run) in &chosen {
            let Some(holder) = run.holder() else {
                match stop.stays_stopped {
                    true => self.drop_run(end, ChannelStatus::Stopped),
                    false => self.make_due(end, |run| (run.is_wanted, run.failures) = (false, 0)),
                }
                continue;
            };
            if stop.is_forced || matches!(run.stage, Stage::Binding(_)) {
                self.end_connection(holder);
            }
            self.set_run(
                end,
                Run { stage: Stage::Stopping(holder), is_wanted: false, ..run.clone() },
            );
        }
        self.poke_channels();
        let marked = stop.stays_stopped.then(|| self.mark_stopped(name, true)).flatten();
        if chosen.is_empty() && marked.is_none() && !stop.ignore_state {
            return Err(channel_not_active(name));
        }
        Ok((Vec::from_iter(marked), channel_stopped(name)))
    }

    pub(crate) fn act_on_channel(
        &mut self,
        caller: Caller,
        name: &str,
        action: ChannelAction,
    ) -> Handled {
        let defined = match (self.message_channel(name), action) {
            (Ok(end), ChannelAction::Reset { next_sequence }) => self.reset(end, next_sequence),
            (Ok(End { side: Side::Receiver, .. }), _) => Err(wrong_type(name, "receiving")),
            (Ok(end), ChannelAction::Ping) => {
                let asker = Some(self.park(caller));
                let partner = Text::truncating(&self.next_number().to_string());
                self.make_due(End { side: Side::Ping, partner, ..end }, |run| run.asker = asker);
                return Ok(());
            }
            (Ok(end), ChannelAction::Resolve { is_committed }) => {
                self.resolve_by_hand(end.channel, is_committed)
            }
            // A cluster may have forgotten the member with which a batch is in doubt.
            (Err(response), ChannelAction::Resolve { is_committed }) => match name.parse() {
                Ok(channel) if self.state.is_in_doubt(channel) => {
                    self.resolve_by_hand(channel, is_committed)
                }
                _ => Err(response),
            },
            (Err(response), _) => Err(response),
        };
        self.answer_command(caller, defined)
    }

    /// At its next start, the sender takes the receiver's word for what has crossed.
    fn reset(&mut self, end: End, next_sequence: u32) -> Defined {
        let known = channel::of(&self.state.channels.ledgers, end.channel);
        let known = known.filter(|(other, _)| other.side == end.side);
        let mut ledgers: Vec<(End, Ledger)> = known.map(|(end, it)| (end, it.clone())).collect();
        if ledgers.is_empty() {
            let full = |_| Response::refused("there are too many saved channel statuses");
            ledgers.push((end, self.new_ledger().map_err(full)?));
        }
        let save = |(end, mut ledger): (End, Ledger)| {
            ledger.position.reset_to = next_sequence;
            self.save_ledger(end, ledger)
        };
        let done = Response::done(format!("AMQ8023I: IBM MQ channel reset. [{}]", end.channel));
        Ok((ledgers.into_iter().map(save).collect(), done))
    }

    fn resolve_by_hand(&mut self, channel: ChannelName, is_committed: bool) -> Defined {
        if self.state.channels.runs.get(&End::sender(channel)).and_then(Run::holder).is_some() {
            return Err(in_use(channel));
        }
        if !self.state.is_in_doubt(channel) {
            return Err(Response::failed(format!(
                "AMQ9557E: Channel '{channel}' is not in doubt."
            )));
        }
        let done =
            Response::done(format!("AMQ8021I: Resolve IBM MQ channel complete. [{channel}]"));
        Ok((Vec::from_iter(self.resolve_batch(channel, is_committed)), done))
    }

    /// Refuses, without recording anything, to delete a channel that is at work or in doubt.
    pub(crate) fn check_channel_deletion(&self, edit: &Edit) -> Result<(), Response> {
        let (channels, Ok(channel)) = (&self.state.channels, edit.name.parse()) else {
            return Ok(());
        };
        if let Some((end, _)) = channels.doubt_of(channel)
            && self.state.cluster_sender(channel).is_none()
        {
            return Err(Response::failed(in_doubt(end)));
        }
        let is_held = channel::of(&channels.runs, channel).any(|(_, run)| run.holder().is_some());
        if is_held && is_point_to_point(edit.old) { Err(in_use(channel)) } else { Ok(()) }
    }

    /// A cluster channel's saved status stays, since the member may join again.
    pub(crate) fn follow_channel_edit(&mut self, edit: &mut Edit) {
        let (channels, Ok(channel)) = (&self.state.channels, edit.name.parse()) else { return };
        match edit.new.as_ref().map(Attributes::object_type) {
            Some(ObjectType::SenderChannel | ObjectType::ClusterSenderChannel) => {
                self.wake_sender(channel);
            }
            None if is_point_to_point(edit.old) => {
                self.drop_run(End::sender(channel), ChannelStatus::Inactive);
                for (end, ledger) in channel::of(&channels.ledgers, channel) {
                    self.record(Change::Ledger(end, None));
                    edit.operations.push(Operation::Delete(Key::ledger(ledger.id)));
                }
            }
            _ => {}
        }
    }
}

fn is_point_to_point(definition: Option<&Attributes>) -> bool {
    let object_type = definition.map(Attributes::object_type);
    matches!(object_type, Some(ObjectType::SenderChannel | ObjectType::ReceiverChannel))
}

fn wrong_type(name: &str, kind: &str) -> Response {
    Response::failed(format!(
        "AMQ9502E: Type of channel not suitable for action requested. {name} is a {kind} channel."
    ))
}
