//! How a connection begins, at either end. [`protocol::network`] has the conversation.

use std::io::{self, ErrorKind};
use std::net::{TcpStream, ToSocketAddrs};
use std::os::fd::{AsFd, OwnedFd};
use std::time::{Duration, Instant};

use mqi::Reason;
use nix::sys::socket::MsgFlags;
use protocol::link::{MAGIC, VERSION, Welcome};
use protocol::network::{Greeting, TlsTerms};
use rustls::{AlertDescription as Alert, CertificateError};
use security::PeerPattern;
use socket2::SockRef;
use zerocopy::{FromBytes, IntoBytes};

use crate::socket::is_hang_up;
use crate::tls::Tls;
use crate::{Failure, Wire};

/// What a caller can tell of each refusal.
const REFUSALS: [(Reason, &str); 5] = [
    (Reason::UNKNOWN_CHANNEL_NAME, "it has no such channel"),
    (Reason::CHANNEL_NOT_AVAILABLE, "the channel is stopped or full"),
    (Reason::SSL_INITIALIZATION_ERROR, "only one end of the channel has a CipherSpec"),
    (Reason::KEY_REPOSITORY_ERROR, "its own key repository is unusable"),
    (Reason::UNSUPPORTED_CIPHER_SUITE, "the CipherSpec at its end is not supported"),
];

/// Why an opening stopped.
enum Stop {
    Failed(Failure),
    Broken(io::Error),
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Broken(error)
    }
}

impl From<Stop> for Failure {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::Failed(failure) => failure,
            Stop::Broken(error) => match error.get_ref().and_then(|inner| inner.downcast_ref()) {
                Some(error) => Self::new(Reason::SSL_INITIALIZATION_ERROR, explain(error)),
                None => Self::new(Reason::Q_MGR_NOT_AVAILABLE, error),
            },
        }
    }
}

impl Wire {
    /// Connects and greets. None means that the peer hung up with no verdict, as when one of its
    /// processes dies, so that it is worth dialling again.
    pub fn dial(
        host: &str,
        port: u16,
        mut greeting: Greeting,
        tls: Option<&TlsTerms>,
        deadline: Instant,
    ) -> Result<Option<Self>, Failure> {
        let tls = match tls {
            Some(terms) => Some((Tls::client(terms)?, peer_pattern(terms)?)),
            None => None,
        };
        greeting.flags &= !Greeting::WANTS_TLS;
        greeting.flags |= if tls.is_some() { Greeting::WANTS_TLS } else { 0 };
        let opened = connect(host, port, deadline)
            .map_err(|error| Stop::from(Failure::new(Reason::HOST_NOT_AVAILABLE, error)))
            .and_then(|stream| Self::call(stream, greeting, tls, deadline));
        match opened {
            Ok(wire) => Ok(Some(wire)),
            Err(Stop::Broken(error)) if is_hang_up(&error) => Ok(None),
            Err(stop) => Err(stop.into()),
        }
    }

    fn call(
        stream: TcpStream,
        greeting: Greeting,
        tls: Option<(Tls, Option<PeerPattern>)>,
        deadline: Instant,
    ) -> Result<Self, Stop> {
        let mut wire = Self::new(stream)?;
        wire.write_all(&[greeting.as_bytes()], Some(deadline))?;
        wire.await_welcome(deadline)?;
        if let Some((tls, pattern)) = tls {
            wire.handshake(tls, deadline)?;
            wire.check_peer(pattern, Reason::SSL_PEER_NAME_MISMATCH)?;
            wire.await_welcome(deadline)?;
        }
        Ok(wire)
    }

    fn await_welcome(&mut self, deadline: Instant) -> Result<(), Stop> {
        let mut bytes = Vec::new();
        self.read_exact(&mut bytes, size_of::<Welcome>(), Some(deadline))?;
        let welcome = Welcome::read_from_bytes(&bytes).expect("that many bytes were read");
        if welcome.magic != MAGIC {
            let cause = "what answers is not a PairMQ listener";
            return Err(Failure::new(Reason::Q_MGR_NOT_AVAILABLE, cause).into());
        }
        let why = match welcome.refusal {
            Reason::NONE => return Ok(()),
            _ if welcome.version != VERSION => "it speaks another version of the protocol",
            _ if self.secured().is_some() => "it wants a certificate, and one that fits SSLPEER",
            reason => REFUSALS.iter().find(|it| it.0 == reason).map_or("see its log", |it| it.1),
        };
        Err(Failure::new(welcome.refusal, format!("the queue manager refused: {why}")).into())
    }

    /// Answers a caller whose greeting has been read. Only a TLS handshake makes it wait.
    pub fn accept(
        socket: OwnedFd,
        tls: Option<&TlsTerms>,
        deadline: Instant,
    ) -> Result<Self, Failure> {
        let mut wire = Self::new(socket.into()).map_err(Stop::from)?;
        let Some(terms) = tls else {
            wire.give_verdict(Ok(()), deadline)?;
            return Ok(wire);
        };
        let needs_certificate = terms.needs_peer_certificate || !terms.peer_pattern.is_empty();
        let prepared =
            Tls::server(terms, needs_certificate).and_then(|tls| Ok((tls, peer_pattern(terms)?)));
        let (tls, pattern) = wire.give_verdict(prepared, deadline)?;
        wire.handshake(tls, deadline).map_err(Stop::from)?;
        let refusal = Reason::SSL_INITIALIZATION_ERROR;
        let verdict = match wire.secured() {
            Some(secured) if needs_certificate && secured.issuer.is_empty() => {
                let cause = "the caller sent no certificate, which SSLCAUTH or SSLPEER requires";
                Err(Failure::new(refusal, cause))
            }
            _ => wire.check_peer(pattern, refusal),
        };
        wire.give_verdict(verdict, deadline)?;
        Ok(wire)
    }

    fn give_verdict<T>(
        &mut self,
        verdict: Result<T, Failure>,
        deadline: Instant,
    ) -> Result<T, Failure> {
        let refusal = verdict.as_ref().map_or_else(|failure| failure.reason, |_| Reason::NONE);
        let sent = self.write_all(&[Welcome::new(refusal).as_bytes()], Some(deadline));
        let value = verdict?;
        sent.map_err(Stop::from)?;
        Ok(value)
    }

    fn check_peer(&self, pattern: Option<PeerPattern>, otherwise: Reason) -> Result<(), Failure> {
        let subject = self.secured().map(|secured| secured.subject).unwrap_or_default();
        if pattern.is_none_or(|pattern| pattern.matches(&subject)) {
            return Ok(());
        }
        let cause = format!("the other end's certificate, {subject:?}, does not match SSLPEER");
        Err(Failure::new(otherwise, cause))
    }
}

/// Tells a caller why it is turned away, if that can be done at once.
pub fn refuse(socket: impl AsFd, reason: Reason) {
    let flags = (MsgFlags::MSG_NOSIGNAL | MsgFlags::MSG_DONTWAIT).bits();
    let _ = SockRef::from(&socket).send_with_flags(Welcome::new(reason).as_bytes(), flags);
}

/// Fails unless both ends of the channel want TLS, or neither does.
pub fn check_security(greeting: &Greeting, has_cipher: bool) -> Result<(), Failure> {
    let cause = match (greeting.flags & Greeting::WANTS_TLS != 0, has_cipher) {
        (false, true) => "AMQ9639E: the channel has an SSLCIPH, but the caller has no CipherSpec",
        (true, false) => "AMQ9635E: the caller has a CipherSpec, but the channel has no SSLCIPH",
        _ => return Ok(()),
    };
    Err(Failure::new(Reason::SSL_INITIALIZATION_ERROR, cause))
}

/// Each address gets an equal share of the time that is left.
fn connect(host: &str, port: u16, deadline: Instant) -> io::Result<TcpStream> {
    let addresses: Vec<_> = (host, port).to_socket_addrs()?.collect();
    let mut failure = io::Error::from(ErrorKind::NotFound);
    for (tried, address) in addresses.iter().enumerate() {
        let sharers = u32::try_from(addresses.len() - tried).unwrap_or(u32::MAX);
        let share = deadline.saturating_duration_since(Instant::now()) / sharers;
        match TcpStream::connect_timeout(address, share.max(Duration::from_millis(1))) {
            // With nobody listening on a local port, a socket can be given it and meet itself.
            Ok(stream) if stream.local_addr().is_ok_and(|local| local == *address) => {
                failure = ErrorKind::ConnectionRefused.into();
            }
            Ok(stream) => return Ok(stream),
            Err(error) => failure = error,
        }
    }
    Err(failure)
}

fn peer_pattern(terms: &TlsTerms) -> Result<Option<PeerPattern>, Failure> {
    let text = &terms.peer_pattern;
    let pattern = (!text.is_empty()).then(|| text.parse::<PeerPattern>()).transpose();
    pattern.map_err(|error| {
        Failure::new(Reason::SSL_PEER_NAME_ERROR, format!("SSLPEER {text:?}: {error}"))
    })
}

fn explain(error: &rustls::Error) -> String {
    use rustls::Error::{AlertReceived, InvalidCertificate, PeerIncompatible};
    let meaning = match error {
        InvalidCertificate(CertificateError::UnknownIssuer | CertificateError::BadSignature) => {
            "nothing in ca.crt signed the other end's certificate"
        }
        InvalidCertificate(_) => "the other end's certificate is not acceptable",
        PeerIncompatible(_) | AlertReceived(Alert::HandshakeFailure | Alert::ProtocolVersion) => {
            "the two ends' CipherSpecs and keys have nothing in common"
        }
        AlertReceived(_) => "the other end did not accept this end's certificate",
        _ => "the other end broke the protocol",
    };
    format!("the TLS handshake failed: {meaning} ({error})")
}
