//! From a caller's socket to a link.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::time::{Duration, Instant};

use ipc::{Duplex, socket};
use mqi::Reason;
use net::Wire;
use nix::sys::epoll::EpollEvent;
use nix::unistd::geteuid;
use protocol::controller::ToController;
use protocol::ids::{ConnectionId, LinkId};
use protocol::link::Welcome;
use protocol::network::{ADMISSION_TIME, Arrival, Remote};
use ring::rand::{self, SystemRandom};
use zerocopy::IntoBytes;

use crate::agent::Agent;
use crate::carrier::{Carrier, Fault};
use crate::link::Link;
use crate::peer::{Attaching, Peer, Probation};

/// A client that takes longer to attach loses only the link, and makes another.
const STRANGER_TIME: Duration = Duration::from_secs(1);

/// What an errand comes back with.
pub enum Done {
    Handshake(Arrival, Probation, Result<Wire, net::Failure>),
    /// For the link with this token.
    Attach(u64, ToController),
}

impl Agent {
    /// A client that has gone already, or finds no room here, simply tries again.
    pub fn welcome_local(&mut self, connection: ConnectionId, socket: OwnedFd) -> io::Result<()> {
        let socket::Peer { pid, uid, .. } = socket::peer(&socket)?;
        let duplex = Duplex::serve(socket, Welcome::new(Reason::NONE).as_bytes())?;
        let ends = Instant::now() + STRANGER_TIME;
        let probation = connection.stranger().map(|_| Probation { _ticket: None, ends });
        let is_worker = self.member.board().is_worker(pid);
        self.add_link(
            Carrier::Shared(duplex),
            Peer::Local { connection, pid, uid, is_worker },
            probation,
        )
    }

    pub fn welcome_remote(
        &mut self,
        arrival: Arrival,
        socket: OwnedFd,
        ticket: OwnedFd,
    ) -> io::Result<()> {
        let probation = Probation { _ticket: Some(ticket), ends: Instant::now() + ADMISSION_TIME };
        let is_slow = arrival.tls.is_some();
        let accept = move || {
            let wire = Wire::accept(socket, arrival.tls.as_ref(), probation.ends);
            Done::Handshake(arrival, probation, wire)
        };
        if is_slow { self.start_errand(accept) } else { self.finish(accept()) }
    }

    /// Passes a link's attach on, once its password has been checked.
    pub fn attach(&mut self, index: usize, attaching: Attaching) -> Result<(), Fault> {
        self.share_directory();
        // The controller's answer would reach both.
        if self.links.iter().filter(|link| link.id == attaching.link()).count() > 1 {
            self.links[index].id = LinkId::default();
            return Err(Fault::Rubbish);
        }
        let (token, folder) = (self.links[index].token, self.member.folder().clone());
        let is_slow = attaching.is_slow(geteuid().as_raw());
        let check = move || Done::Attach(token, attaching.message(&folder));
        let started = if is_slow { self.start_errand(check) } else { self.finish(check()) };
        started.map_err(|_| Fault::Closed)
    }

    /// Tells the controller who is in which group, if that may have changed.
    pub fn share_directory(&mut self) {
        let news = self.directory.news(self.member.folder(), ipc::clock::monotonic_us());
        let Some((directory, trouble)) = news else { return };
        trouble.inspect(|trouble| tracing::warn!("{trouble}"));
        let secret =
            rand::generate(&SystemRandom::new()).expect("Linux has random numbers").expose();
        self.port.send(&ToController::Directory { directory, secret });
    }

    /// It takes a link's place until it is done, so callers that hang up cannot pile errands up.
    fn start_errand(&mut self, errand: impl FnOnce() -> Done + Send + 'static) -> io::Result<()> {
        self.errands.start(errand)?;
        self.errands_out += 1;
        self.publish_load();
        Ok(())
    }

    pub fn finish_errands(&mut self) {
        for done in self.errands.take_results() {
            self.errands_out -= 1;
            // As above.
            let _ = self.finish(done);
        }
        self.publish_load();
    }

    fn finish(&mut self, done: Done) -> io::Result<()> {
        match done {
            Done::Attach(token, message) => {
                if let Some(link) = self.links.iter_mut().find(|link| link.token == token) {
                    link.send_attach(message, &mut self.port);
                }
            }
            Done::Handshake(Arrival { channel, address, .. }, _, Err(failure)) => {
                if self.may_complain() {
                    tracing::warn!("closed {address} on channel {channel}: {}", failure.cause);
                }
            }
            Done::Handshake(arrival, probation, Ok(wire)) => {
                let Arrival { channel, address, heartbeat_s, message_bytes, .. } = arrival;
                let remote = Remote { channel, address, tls: wire.secured(), queue_manager: None };
                let peer = Peer::Remote { remote, heartbeat_s, message_bytes };
                self.add_link(Carrier::tcp(wire), peer, Some(probation))?;
            }
        }
        Ok(())
    }

    fn add_link(
        &mut self,
        carrier: Carrier,
        peer: Peer,
        probation: Option<Probation>,
    ) -> io::Result<()> {
        self.last_token += 1;
        self.sleeper
            .watch(carrier.as_fd(), EpollEvent::new(carrier.interest(), self.last_token))?;
        let queue_manager = self.member.folder().name().field();
        self.links.push(Link::new(self.last_token, carrier, peer, probation, queue_manager));
        Ok(())
    }

    pub fn publish_load(&self) {
        let checking = self.links.iter().filter(|link| link.is_being_checked()).count();
        self.member.set_open_links(self.links.len() + self.errands_out - checking);
    }
}
