//! What only a TCP link has: heartbeats, notifications, and a channel's MAXMSGL.

use std::time::Instant;

use mqi::{GetOptions, Reason};
use process::Port;
use protocol::controller::{Call, Reply, ToController};
use protocol::ids::SyncId;
use protocol::link::{Header, Kind, MAX_COMMAND_BYTES, MAX_PAYLOAD_BYTES};
use zerocopy::IntoBytes;

use super::{Link, Stage};
use crate::carrier::{Carrier, Fault};

impl Link {
    /// Whether only its socket can show that it has work.
    pub fn awaits_socket(&self) -> bool {
        self.carrier.is_tcp() && !self.is_calling()
    }

    pub fn check_pulse(&mut self, now: Instant) -> Result<(), Fault> {
        self.release_refusal(now);
        if self.probation.as_ref().is_some_and(|probation| now > probation.ends) {
            return Err(Fault::Late);
        }
        // After a pause of the whole machine, what is waiting to be read counts first.
        let (has_work, is_listening) = (self.has_work(), !self.is_calling());
        if let Carrier::Tcp(tcp) = &mut self.carrier
            && !has_work
            && tcp.check_pulse(now, is_listening)?
            && !self.has_output()
        {
            self.output.extend_from_slice(Header::new(Kind::HEARTBEAT, SyncId(0), 0).as_bytes());
        }
        Ok(())
    }

    fn is_attached(&self) -> bool {
        matches!(self.stage, Stage::Idle | Stage::Calling(_))
    }

    pub fn ask_for_notifications(&self, port: &mut Port) {
        if self.carrier.is_tcp() && self.is_attached() {
            port.send(&ToController::Retell { link: self.id });
        }
    }

    /// One that comes before the link is attached is told again.
    pub fn notify(&mut self, sync: SyncId, reason: Reason) {
        if self.is_attached() {
            let mut frames = self.frames();
            frames.sync = sync;
            frames.write(Kind::NOTIFICATION, reason.as_bytes(), &[]);
        }
    }

    pub(super) fn payload_bytes_max(&self) -> usize {
        (self.message_bytes as usize).saturating_add(2 * MAX_COMMAND_BYTES).min(MAX_PAYLOAD_BYTES)
    }

    pub(super) fn refuse_length(&self, bytes: u32) -> Reason {
        tracing::warn!(
            "refused {} a message of {bytes} bytes, which exceeds the channel's MAXMSGL of {}",
            self.peer,
            self.message_bytes
        );
        Reason::DATA_LENGTH_ERROR
    }

    /// A message that is too long for the channel stays on its queue.
    pub(super) fn fit_to_channel(&mut self, mut call: Call) -> Call {
        self.is_buffer_cut = false;
        match &mut call {
            Call::Put(put) if put.data_bytes > self.message_bytes => {
                put.refusal = Some(self.refuse_length(put.data_bytes));
            }
            Call::Get(get) if get.buffer_bytes > self.message_bytes => {
                (get.buffer_bytes, self.is_buffer_cut) = (self.message_bytes, true);
                get.options = get.options.without(GetOptions::ACCEPT_TRUNCATED_MSG);
            }
            _ => {}
        }
        call
    }

    pub(super) fn refuse_long_message(&self, reply: &Reply) -> Option<Reply> {
        let Reply::Got(got) = reply else { return None };
        (self.is_buffer_cut && got.warning == Reason::TRUNCATED_MSG_FAILED)
            .then(|| Reply::Failed(self.refuse_length(got.data_bytes)))
    }
}
