//! START CHANNEL, STOP CHANNEL and DISPLAY CHSTATUS: what all types of channel share.

use mqsc::{Attributes, ChannelCommand, Namespace, ObjectType, Response};
use protocol::controller::Operation;

use super::Turn;
use super::calls::{Caller, Handled};
use super::objects::Edit;
use crate::State;

impl Turn<'_> {
    pub(super) fn channel_command(
        &mut self,
        caller: Caller,
        command: &ChannelCommand,
        after: Option<&str>,
    ) -> Handled {
        let state = self.state;
        let defined = match command {
            ChannelCommand::DisplayStatus(display) => {
                return self.show(caller, display, after, |at| {
                    state
                        .client_channel_rows(display, at)
                        .chain(state.message_channel_rows(display, at))
                });
            }
            ChannelCommand::Start { name, .. } if state.is_client_channel(name) => {
                Ok((Vec::from_iter(self.mark_stopped(name, false)), channel_started(name)))
            }
            ChannelCommand::Stop(stop) if state.is_client_channel(&stop.name) => {
                return self.stop_client_channel(caller, stop, after);
            }
            ChannelCommand::Start { name, .. } => self.start_message_channel(name),
            ChannelCommand::Stop(stop) => self.stop_message_channel(stop),
            ChannelCommand::Act { name, action } => {
                return self.act_on_channel(caller, name, *action);
            }
            ChannelCommand::DisplaySavedStatus(display) => {
                return self.show(caller, display, after, |at| state.saved_channel_rows(at));
            }
        };
        self.answer_command(caller, defined)
    }

    /// Returns what makes the change durable, if there is one.
    pub(super) fn mark_stopped(&mut self, name: &str, is_stopped: bool) -> Option<Operation> {
        let mark = is_stopped.then(|| Attributes::new(ObjectType::StoppedChannel));
        (is_stopped != self.state.is_channel_stopped(name))
            .then(|| self.save_object(Namespace::StoppedChannel, name, mark))
    }

    pub(super) fn before_deleting_channel(&mut self, edit: &mut Edit) -> Result<(), Response> {
        let name = edit.name;
        if self.state.connections.instances.contains_key(name) {
            let line = format!("AMQ8148E: IBM MQ object in use. Channel {name} has connections.");
            return Err(Response::failed(line));
        }
        self.check_channel_deletion(edit)?;
        edit.operations.extend(self.mark_stopped(name, false));
        Ok(())
    }
}

impl State {
    pub(crate) fn is_channel_stopped(&self, name: &str) -> bool {
        self.objects.get(Namespace::StoppedChannel, name).is_some()
    }
}

pub(super) fn channel_started(name: &str) -> Response {
    Response::done(format!("AMQ8018I: Start IBM MQ channel accepted. [{name}]"))
}

pub(super) fn channel_stopped(name: &str) -> Response {
    Response::done(format!("AMQ8019I: Stop IBM MQ channel accepted. [{name}]"))
}

pub(super) fn channel_not_active(name: &str) -> Response {
    Response::failed(format!("AMQ9533W: Channel '{name}' is not currently active."))
}
