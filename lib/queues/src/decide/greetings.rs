//! Whether a TCP caller's channel takes it, and on what terms. Who it is comes later.

use mqi::Reason;
use mqsc::{Attributes, Namespace, ObjectType, ValueRef};
use protocol::controller::{Demand, Worker};
use protocol::listener::{Rebuff, Request};
use protocol::network::{Arrival, TlsTerms};

use super::Turn;
use crate::state::manager::number;

const FOR_CLIENTS: &[ObjectType] = &[ObjectType::ServerConnectionChannel];
const FOR_PARTNERS: &[ObjectType] = &[
    ObjectType::ReceiverChannel,
    ObjectType::RequesterChannel,
    ObjectType::ClusterReceiverChannel,
];

impl Turn<'_> {
    pub(super) fn judge_caller(&mut self, request: &Request) -> Result<Arrival, Rebuff> {
        self.check_address(request.peer.ip())?;
        let (state, name) = (self.state, &request.channel);
        let rebuff = |reason, cause: String| Err(Rebuff { reason, cause });
        let Some(channel) = state.objects.get(Namespace::Channel, name) else {
            let cause = format!("AMQ9519E: channel {name:?} is not defined");
            return rebuff(Reason::UNKNOWN_CHANNEL_NAME, cause);
        };
        let fitting = if request.is_client { FOR_CLIENTS } else { FOR_PARTNERS };
        if !fitting.contains(&channel.object_type()) {
            let (is, needed) = (channel.object_type().keyword(), fitting[0].keyword());
            let cause =
                format!("AMQ9547E: channel {name} is a {is}, and the caller needs a {needed}");
            return rebuff(Reason::UNKNOWN_CHANNEL_NAME, cause);
        }
        if !request.is_client {
            self.decision.demands.push(Demand::Worker(Worker::Channels));
        }
        let manager = &state.manager.as_ref().expect("it runs, or no listener would").attributes;
        let message_bytes = Some(number(channel, "MAXMSGL")).filter(|&bytes| bytes != 0);
        Ok(Arrival {
            channel: name.clone(),
            address: request.peer.ip(),
            port: request.peer.port(),
            tls: tls_terms(channel, manager),
            heartbeat_s: number(channel, "HBINT"),
            message_bytes: message_bytes.unwrap_or_else(|| number(manager, "MAXMSGL")),
        })
    }
}

/// The repository is as SSLKEYR has it.
pub(super) fn tls_terms(channel: &Attributes, manager: &Attributes) -> Option<TlsTerms> {
    let given = |keyword| Some(channel.text(keyword)).filter(|text| !text.is_empty());
    Some(TlsTerms {
        cipher: given("SSLCIPH")?.to_owned(),
        repository: manager.text("SSLKEYR").to_owned(),
        label: given("CERTLABL").unwrap_or(manager.text("CERTLABL")).to_owned(),
        peer_pattern: channel.text("SSLPEER").to_owned(),
        needs_peer_certificate: channel.get("SSLCAUTH") == Some(ValueRef::Text("REQUIRED")),
    })
}
