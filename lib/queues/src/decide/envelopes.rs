//! Addressing a message: to a local queue, to another queue manager, or to the dead-letter queue.
//! Its body is not touched. The agent makes the MQXQH or MQDLH from the envelope, on delivery.

use std::sync::Arc;

use mqi::{Id, QueueName, Reason, Text};
use protocol::controller::DESCRIPTOR_BYTES;
use protocol::message::{Envelope, Extras};

use super::Turn;
use super::calls::{Refusal, ensure};
use super::routing::Asker;
use crate::slab::Slot;
use crate::state::message::Message;
use crate::state::route::Route;

impl Message {
    pub(crate) fn envelope(&self) -> Option<&Envelope> {
        self.extras.as_ref()?.envelope.as_ref()
    }

    /// On a transmission queue it goes by another.
    pub(crate) fn own_correl_id(&self) -> Id {
        self.envelope().map_or(self.correl_id, |envelope| envelope.correl_id)
    }

    fn set_envelope(&mut self, envelope: Option<Envelope>) {
        if envelope.is_some() || self.envelope().is_some() {
            let extras = Extras { envelope, ..self.extras.as_deref().cloned().unwrap_or_default() };
            self.extras = (extras != Extras::default()).then(|| Arc::new(extras));
        }
    }
}

impl Turn<'_> {
    /// Sends a message, new or queued, down a route. The caller records it.
    pub(super) fn address(&self, message: &mut Message, route: &Route) {
        let before = message.envelope().filter(|it| !it.is_dead());
        let header_bytes = before.map_or(Envelope::EXTENDED_BYTES, |it| it.header_bytes);
        self.address_as(message, route, header_bytes);
    }

    /// The same, when it is known whether the MQXQH needs an MQMDE.
    pub(super) fn address_as(&self, message: &mut Message, route: &Route, header_bytes: u32) {
        self.move_to(message, route.queue);
        let envelope = route.remote.as_ref().map(|remote| Envelope {
            queue: remote.queue.field(),
            queue_manager: remote.queue_manager.map_or(Text::BLANK, |name| name.field()),
            correl_id: message.correl_id,
            unix_ms: self.now.unix_ms,
            dead_reason: Reason::NONE,
            binding: remote.binding,
            header_bytes,
            reserved: 0,
        });
        if let Some(remote) = &route.remote {
            message.correl_id = remote.channel.map_or(message.msg_id, |name| name.correl_id());
        }
        message.set_envelope(envelope);
    }

    /// Addresses a message that could not reach its queue to DEADQ, if that will take it.
    pub(super) fn dead_letter(
        &mut self,
        message: &mut Message,
        reason: Reason,
        queue: Text<48>,
        queue_manager: Text<48>,
    ) -> Result<(), Reason> {
        let (_, route) = self.dead_letter_queue()?;
        let data_bytes = message.body_bytes - DESCRIPTOR_BYTES + Envelope::DEAD_BYTES;
        self.check_puttable(&route, data_bytes, message.persistent)?;
        self.move_to(message, route.queue);
        message.set_envelope(Some(Envelope {
            queue,
            queue_manager,
            correl_id: message.correl_id,
            unix_ms: self.now.unix_ms,
            dead_reason: reason,
            binding: 0,
            header_bytes: Envelope::DEAD_BYTES,
            reserved: 0,
        }));
        Ok(())
    }

    /// It must be local, or a dead letter could come back to the channel that made it.
    pub(super) fn dead_letter_queue(&mut self) -> Result<(QueueName, Route), Reason> {
        let name = self.state.manager_queue("DEADQ").ok_or(Reason::UNKNOWN_OBJECT_NAME)?;
        let own = self.state.manager.as_ref().map(|manager| manager.name);
        let route = self.resolve(Asker::QueueManager, name, own).map_err(Refusal::reason)?;
        let is_transmission = self.state.queues.slab[route.queue].settings.is_transmission;
        ensure(!is_transmission, Reason::Q_TYPE_ERROR)?;
        Ok((name, route))
    }

    fn move_to(&self, message: &mut Message, queue: Slot) {
        let settings = &self.state.queues.slab[queue].settings;
        message.queue = queue;
        message.queued_priority = settings.queued_priority(message.priority);
        message.correl_id = message.own_correl_id();
    }
}

impl Refusal {
    /// For one who cannot come again.
    pub(super) fn reason(self) -> Reason {
        match self {
            Self::Fail(reason) => reason,
            Self::Again(_) => Reason::RESOURCE_PROBLEM,
        }
    }
}
