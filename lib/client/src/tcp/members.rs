//! The queue managers that a name may lead to, and making a connection to one of them.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use ccdt::{Address, Channel, Finder};
use net::{PREFERENCE, Race, Wire};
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
    /// Where the next search begins.
    pub last_answered: Mutex<Option<Member>>,
}

/// One address of a channel.
#[derive(Clone, PartialEq)]
pub struct Member {
    pub channel: Arc<Channel>,
    pub address: Address,
}

/// None if the other end hung up with no verdict.
pub type Dialled = Result<Option<Wire>, Error>;

pub fn each_address(channels: impl IntoIterator<Item = Channel>) -> Vec<Member> {
    let members = channels.into_iter().map(Arc::new).flat_map(|channel| {
        let addresses = channel.addresses.clone().into_iter();
        addresses.map(move |address| Member { channel: Arc::clone(&channel), address })
    });
    members.collect()
}

impl Members {
    /// The first that answers. `reconnects` says whether a channel makes the connection reconnectable.
    pub fn connect_to_any(
        self: &Arc<Self>,
        reconnects: impl Fn(&Channel) -> bool,
    ) -> Result<(Session, Channel), Error> {
        let mut failure = Error::because(Reason::HOST_NOT_AVAILABLE, "no channel has an address");
        let channels = self.finder.candidates()?;
        let attach = |channel: &Channel| {
            let flags = if reconnects(channel) { Attach::RECONNECTS } else { 0 };
            Attach { flags, ..self.attach }
        };
        let members = each_address(channels.clone());
        for (member, connected) in self.connect_to_each(members, Instant::now(), attach) {
            match connected {
                Ok(session) => {
                    // Each has failed, or is silent.
                    let overtaken = channels.iter().take_while(|&it| *it != *member.channel);
                    overtaken.for_each(|channel| self.finder.note_failure(channel));
                    return Ok((session, Channel::clone(&member.channel)));
                }
                // That one member is down says less than another's refusal.
                Err(error)
                    if error.reason() == Reason::HOST_NOT_AVAILABLE
                        && failure.reason() != Reason::HOST_NOT_AVAILABLE => {}
                Err(error) => failure = error,
            }
        }
        Err(failure)
    }

    /// Connects to one after another as they answer, for as long as the caller asks for more.
    pub fn connect_to_each<F: Fn(&Channel) -> Attach>(
        self: &Arc<Self>,
        members: Vec<Member>,
        outage_began: Instant,
        attach: F,
    ) -> impl Iterator<Item = (Member, Result<Session, Error>)> + use<F> {
        let (this, timeout) = (Arc::clone(self), self.finder.settings().connect_timeout);
        let dialler = Arc::clone(self);
        let dial = move |member: &Member| dialler.dial(member, timeout);
        // A password must not go in the clear only because a member with TLS was slow.
        let is_mixed = members.windows(2).any(|it| it[1].channel.is_weaker_than(&it[0].channel));
        let head_start = if is_mixed { timeout } else { PREFERENCE };
        let mut race = Race::new(members, head_start, outage_began, dial);
        std::iter::from_fn(move || {
            let (member, dialled) = race.next()?;
            let connected = this.connect(&member, dialled, attach(&member.channel));
            let is_down = |error: &Error| {
                [Reason::HOST_NOT_AVAILABLE, Reason::Q_MGR_NOT_AVAILABLE].contains(&error.reason())
            };
            if connected.as_ref().is_err_and(is_down) {
                race.again(member.clone());
            }
            Some((member, connected))
        })
    }

    /// With `Ok(None)` it does the dialling too.
    pub fn connect(
        self: &Arc<Self>,
        member: &Member,
        dialled: Dialled,
        attach: Attach,
    ) -> Result<Session, Error> {
        let Channel { heartbeat_s, message_bytes, ref name, .. } = *member.channel;
        let attach =
            Attach { connection: new_connection_id()?, heartbeat_s, message_bytes, ..attach };
        let reconnects = attach.flags & Attach::RECONNECTS != 0;
        let started = dialled.and_then(|wire| {
            let route = Route::new(Arc::clone(self), member.clone(), wire, reconnects);
            Session::start(Box::new(route), true, attach, self.credentials.clone())
        });
        started.map_err(|error| {
            self.finder.note_failure(&member.channel);
            error.within(format_args!("channel {name} to {}", member.address))
        })
    }

    pub fn dial(&self, Member { channel, address }: &Member, timeout: Duration) -> Dialled {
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
        let greeting = Greeting::new(Purpose::LINK, Text::truncating(&channel.name), tls.is_some());
        Wire::dial(&address.host, address.port, greeting, tls.as_ref(), Instant::now() + timeout)
            .map_err(|failure| Error::because(failure.reason, failure.cause))
    }

    pub fn note_answer(&self, member: &Member) {
        *self.last_answered.lock().unwrap_or_else(PoisonError::into_inner) = Some(member.clone());
    }

    pub fn last_answered_first(&self, mut members: Vec<Member>) -> Vec<Member> {
        let last = self.last_answered.lock().unwrap_or_else(PoisonError::into_inner);
        members.sort_by_key(|member| Some(member) != last.as_ref());
        members
    }
}
