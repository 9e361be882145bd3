//! The queue managers that a name may lead to, and making a connection to one of them.

use std::sync::Arc;

use ccdt::{Channel, Finder};
use protocol::ids::SyncId;
use protocol::link::{Attach, Purpose};
use protocol::network::{Greeting, TlsTerms};

use super::Lookout;
use super::route::Route;
use crate::connect::new_connection_id;
use crate::session::Session;
use crate::{Error, Reason, Text};

pub struct Members {
    pub finder: Finder,
    /// What every connection's attach starts from, and what follows it.
    pub attach: Attach,
    pub credentials: Vec<u8>,
    pub key_repository: String,
    pub certificate_label: String,
    pub lookout: Arc<Lookout>,
}

/// One address of a channel, by its place in the channel's list.
pub type Member<'a> = (&'a Channel, usize);

pub fn each_address(channels: &[Channel]) -> impl Iterator<Item = Member<'_>> {
    channels
        .iter()
        .flat_map(|channel| (0..channel.addresses.len()).map(move |index| (channel, index)))
}

impl Members {
    /// The first that answers. `reconnects` says whether a channel makes the connection reconnectable.
    pub fn connect_to_any(
        &self,
        reconnects: impl Fn(&Channel) -> bool,
    ) -> Result<(Session, Channel), Error> {
        let mut failure = Error::because(Reason::HOST_NOT_AVAILABLE, "no channel has an address");
        for member @ (channel, _) in each_address(&self.finder.candidates()?) {
            let flags = if reconnects(channel) { Attach::RECONNECTS } else { 0 };
            match self.connect(member, Attach { flags, ..self.attach }) {
                Ok(session) => return Ok((session, channel.clone())),
                // That one member is down says less than another's refusal.
                Err(error)
                    if error.reason() == Reason::HOST_NOT_AVAILABLE
                        && failure.reason() != Reason::HOST_NOT_AVAILABLE => {}
                Err(error) => failure = error,
            }
        }
        Err(failure)
    }

    /// A connection that takes another's place, and numbers its requests on from that one's.
    pub fn connect_again(
        &self,
        member: Member,
        numbered_after: SyncId,
        queue_manager_id: Text<48>,
    ) -> Result<Session, Error> {
        let flags = Attach::RECONNECTS;
        self.connect(member, Attach { flags, numbered_after, queue_manager_id, ..self.attach })
    }

    fn connect(&self, (channel, index): Member, attach: Attach) -> Result<Session, Error> {
        let label = if channel.certificate_label.is_empty() {
            &self.certificate_label
        } else {
            &channel.certificate_label
        };
        let tls = (!channel.cipher.is_empty()).then(|| TlsTerms {
            cipher: channel.cipher.clone(),
            repository: self.key_repository.clone(),
            label: label.clone(),
            peer_pattern: channel.peer_pattern.clone(),
            needs_peer_certificate: true,
        });
        let mut route = Route {
            greeting: Greeting::new(Purpose::LINK, Text::truncating(&channel.name), tls.is_some()),
            tls,
            addresses: channel.addresses.clone(),
            connect_timeout: self.finder.settings().connect_timeout,
            lookout: Arc::clone(&self.lookout),
        };
        route.addresses.rotate_left(index);
        let Channel { heartbeat_s, message_bytes, .. } = *channel;
        let attach =
            Attach { connection: new_connection_id()?, heartbeat_s, message_bytes, ..attach };
        Session::start(Box::new(route), true, attach, self.credentials.clone()).map_err(|error| {
            self.finder.note_failure(channel);
            error.within(format_args!("channel {} to {}", channel.name, channel.addresses[index]))
        })
    }
}
