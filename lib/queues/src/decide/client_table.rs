//! Keeping `@ipcc/AMQCLCHL.TAB` in step with the CLNTCONN channels.
//!
//! An edit posts a job with nothing in it. The config manager then lists the channels a slice at a
//! time, writes the file and says that the job is done, and only then is the command answered.

use mqsc::Namespace;
use protocol::controller::{FromController, Job, Lane, Reply};
use protocol::ids::{JobNumber, ProcessId};
use protocol::network::ClientChannel;

use super::Turn;
use super::calls::Caller;
use crate::SLICE;
use crate::slab::Slot;
use crate::state::connection::{Answer, CallState};
use crate::state::manager::{Progress, number};
use crate::state::{Change, Phase};

impl Turn<'_> {
    pub(super) fn config_manager_up(&mut self, server: ProcessId) {
        let progress = &self.state.progress;
        if progress.config_manager.is_none_or(|known| known.launch < server.launch) {
            let config_manager = Some(server);
            self.record(Change::Progress(Progress { config_manager, ..progress.clone() }));
        }
    }

    pub(super) fn rewrite_client_table(&mut self) {
        self.post(Lane::ClientTable, Job::RewriteClientTable.into());
    }

    /// During recovery there is no answer, and the config manager asks again.
    pub(super) fn list_client_channels(&mut self, from: ProcessId, request: u64, after: &str) {
        if self.state.progress.phase != Phase::Running {
            return;
        }
        let channels = self.state.objects.after(Namespace::ClientChannel, Some(after));
        let page = channels.take(SLICE).map(|(name, attributes)| ClientChannel {
            name: name.to_owned(),
            queue_manager: attributes.text("QMNAME").to_owned(),
            connection_name: attributes.text("CONNAME").to_owned(),
            weight: number(attributes, "CLNTWGHT"),
            affinity: attributes.text("AFFINITY").to_owned(),
            default_reconnect: attributes.text("DEFRECON").to_owned(),
            heartbeat_s: number(attributes, "HBINT"),
            message_bytes: number(attributes, "MAXMSGL"),
            cipher: attributes.text("SSLCIPH").to_owned(),
            certificate_label: attributes.text("CERTLABL").to_owned(),
            peer_pattern: attributes.text("SSLPEER").to_owned(),
        });
        self.say(from, FromController::ClientChannels { request, page: page.collect() });
    }

    /// Answers a call that has become durable. A command first waits for any rewrite that is due.
    pub(super) fn answer_after_client_table(&mut self, caller: Caller, answer: Answer) {
        let is_command = matches!(answer.reply, Reply::Command { .. });
        match is_command.then(|| self.state.outbox.lane(Lane::ClientTable).last()).flatten() {
            Some((job, _)) => self.set_call(caller, CallState::AwaitingTable(job, answer)),
            None => self.answer(caller, answer),
        }
    }

    pub(super) fn client_table_written(&mut self, from: ProcessId, job: JobNumber) {
        if self.finish_job(from, Lane::ClientTable, job).is_none() {
            return;
        }
        let state = self.state;
        for &(_, slot) in state.connections.awaiting_table.range((job, 0)..=(job, Slot::MAX)) {
            if let CallState::AwaitingTable(_, answer) = &state.connection(slot).call {
                self.answer(self.last_caller(slot), answer.clone());
            }
        }
    }
}
