//! How a sender reaches a receiver, and learns where that one stands.

use std::thread;
use std::time::{Duration, Instant};

use ccdt::Address;
use mqi::Reason;
use net::{PREFERENCE, Race, Wire};
use protocol::channel::{Answer, Partner, Request, Terms};
use protocol::home::Folder;
use protocol::link::Purpose;
use protocol::network::{ADMISSION_TIME, Greeting, TlsTerms};

use super::fault::{Fault, Outcome};
use super::frame::{Frame, Hello};
use super::session::{Session, unexpected};

/// A listener that is killed drops the callers that it has in hand.
const DIALS_MAX: u32 = 3;
const REDIAL_PAUSE: Duration = Duration::from_millis(10);

pub struct Unreached {
    pub fault: Fault,
    /// It gave no refusal, so it may be back in a moment.
    pub is_down: bool,
}

/// Each address's wire or failure, as it comes. A silent address holds up none of the others.
pub fn dial_each(
    folder: &Folder,
    terms: &Terms,
    addresses: Vec<Address>,
) -> Race<Address, Result<Wire, Unreached>> {
    let tls = terms.tls.clone();
    let tls = tls.map(|tls| TlsTerms { repository: folder.key_repository(&tls.repository), ..tls });
    let greeting = Greeting::new(Purpose::CHANNEL, terms.channel.field(), tls.is_some());
    Race::new(addresses, PREFERENCE, Instant::now(), move |address| {
        dial(address, greeting, tls.as_ref())
    })
}

fn dial(address: &Address, greeting: Greeting, tls: Option<&TlsTerms>) -> Result<Wire, Unreached> {
    let deadline = Instant::now() + ADMISSION_TIME;
    for _ in 0..DIALS_MAX {
        match Wire::dial(&address.host, address.port, greeting, tls, deadline) {
            Ok(Some(wire)) => return Ok(wire),
            Ok(None) => thread::sleep(REDIAL_PAUSE),
            Err(failure) => {
                let what = refusal(failure.reason);
                let fault = Fault::failed(format!("{what} at {address}: {failure}."));
                let is_down = [Reason::HOST_NOT_AVAILABLE, Reason::Q_MGR_NOT_AVAILABLE]
                    .contains(&failure.reason);
                return Err(Unreached { fault, is_down });
            }
        }
    }
    let fault = Fault::failed(format!("AMQ9209E: Connection to host '{address}' closed."));
    Err(Unreached { fault, is_down: true })
}

pub fn refusal(reason: Reason) -> &'static str {
    match reason {
        Reason::HOST_NOT_AVAILABLE => "AMQ9202E: Remote host not available",
        Reason::UNKNOWN_CHANNEL_NAME => "AMQ9520E: Channel not defined remotely",
        Reason::NOT_AUTHORIZED => "AMQ9777E: Channel was blocked",
        Reason::SSL_INITIALIZATION_ERROR
        | Reason::SSL_PEER_NAME_ERROR
        | Reason::SSL_PEER_NAME_MISMATCH
        | Reason::KEY_REPOSITORY_ERROR
        | Reason::UNSUPPORTED_CIPHER_SUITE => "AMQ9665E: TLS could not be set up",
        _ => "AMQ9558E: The remote channel is not currently available",
    }
}

/// Returns the partner's hello and, but for a ping, the last sequence number. Nothing is in doubt.
pub fn greet(session: &mut Session, address: &Address) -> Outcome<(Hello, u32)> {
    session.send(&Frame::Hello(Hello::of(&session.terms)))?;
    let hello = match session.receive()? {
        Frame::Hello(hello) => hello,
        other => return Err(unexpected(other)),
    };
    let position = match session.receive()? {
        Frame::Position(position) => position,
        other => return Err(unexpected(other)),
    };
    session.agree(&hello)?;
    if session.terms.is_ping {
        return Ok((hello, 0));
    }
    let (name, id) = (hello.name()?, hello.queue_manager_id);
    let partner = Partner { name, id, address: address.to_string() };
    match session.call(&Request::Reconcile { partner, position })? {
        Answer::Reconciled(sequence) => Ok((hello, sequence)),
        Answer::Refused(ending) => {
            // So that the partner's log has it too.
            let _ = session.send(&Frame::Refused(ending.cause().unwrap_or_default().to_owned()));
            Err(Fault(ending))
        }
        _ => Err(client::Error::from(Reason::UNEXPECTED_ERROR).into()),
    }
}
