//! The queue manager's socket: who is calling, and what for.
//!
//! A caller is not checkpointed. If the primary dies it sees a hang-up, and calls again.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::{AsFd, OwnedFd};

use ipc::codec;
use ipc::socket::{self, Received};
use mqi::Reason;
use nix::unistd::geteuid;
use process::control::{self, ToChild};
use process::fault;
use protocol::ids::ConnectionId;
use protocol::link::{Greeting, MAGIC, Purpose, VERSION, Welcome};
use protocol::operator::{Answer, Request};
use tracing::warn;
use zerocopy::{FromBytes, IntoBytes};

use super::Primary;
use super::events::Source;
use super::notices::Topic;
use crate::state::{Change, Phase};
use crate::strangers::{Pace, has_share};
use crate::table::Kind;

const ACCEPTS_PER_TURN_MAX: usize = 64;
/// Three seconds.
const SILENT_TICKS_MAX: u32 = 12;
/// Room for a later version's greeting, so that it gets a proper refusal.
const MESSAGE_BYTES_MAX: usize = 1024;

#[derive(Debug, Default)]
pub struct Callers {
    /// Those that have yet to speak, by number and so oldest first.
    waiting: BTreeMap<u64, Caller>,
    numbered: u64,
    pace: Pace,
    /// Set after a failed accept, until the next tick.
    is_resting: bool,
    has_logged_failure: bool,
    has_logged_limit: bool,
}

#[derive(Debug)]
struct Caller {
    socket: OwnedFd,
    /// It has been welcomed as an operator, and owes a request.
    is_operator: bool,
    silent_ticks: u32,
}

impl Primary {
    pub(super) fn listen(&mut self) -> io::Result<()> {
        self.callers.is_resting = false;
        self.events.watch(&self.run.listener, Source::Listener)
    }

    pub(super) fn accept_callers(&mut self) -> io::Result<()> {
        for _ in 0..ACCEPTS_PER_TURN_MAX {
            self.slot.beat();
            match socket::accept(&self.run.listener) {
                Ok(Some(socket)) => {
                    fault::point("supervisor.accepted");
                    self.callers.has_logged_failure = false;
                    self.attend(Caller { socket, is_operator: false, silent_ticks: 0 })?;
                }
                Ok(None) => break,
                // Out of descriptors, most likely. The listener stays readable, so look away.
                Err(error) => {
                    if !std::mem::replace(&mut self.callers.has_logged_failure, true) {
                        warn!("cannot accept on {}: {error}", self.run.folder.socket().display());
                    }
                    self.events.forget(&self.run.listener);
                    self.callers.is_resting = true;
                    break;
                }
            }
        }
        Ok(())
    }

    pub(super) fn hear_caller(&mut self, number: u64) -> io::Result<()> {
        let Some(caller) = self.callers.waiting.remove(&number) else { return Ok(()) };
        self.events.forget(&caller.socket);
        self.attend(caller)
    }

    pub(super) fn tick_callers(&mut self) -> io::Result<()> {
        self.callers.pace = Pace::default();
        self.callers.waiting.retain(|_, caller| {
            caller.silent_ticks += 1;
            let stays = caller.silent_ticks <= SILENT_TICKS_MAX;
            if !stays {
                self.events.forget(&caller.socket);
            }
            stays
        });
        if self.callers.is_resting { self.listen() } else { Ok(()) }
    }

    fn attend(&mut self, caller: Caller) -> io::Result<()> {
        let mut buffer = [0; MESSAGE_BYTES_MAX];
        let message = match socket::receive(&caller.socket, &mut buffer) {
            Ok(Received::Message { length, .. }) => &buffer[..length],
            Ok(Received::Nothing) => {
                self.keep_waiting(caller);
                return Ok(());
            }
            Ok(Received::HungUp) => return Ok(()),
            // It was too long to be anything that is understood.
            Err(_) => &[],
        };
        if caller.is_operator {
            return self.answer_operator(&caller.socket, message);
        }
        let Greeting { purpose, connection, .. } = match check(&caller.socket, message) {
            Ok(greeting) => greeting,
            Err(refusal) => {
                welcome(&caller.socket, refusal);
                return Ok(());
            }
        };
        match purpose {
            Purpose::OPERATOR => {
                welcome(&caller.socket, Reason::NONE);
                self.keep_waiting(Caller { is_operator: true, ..caller });
            }
            _ if self.state.phase == Phase::Stopping => {
                welcome(&caller.socket, Reason::Q_MGR_STOPPING);
            }
            Purpose::LIFELINE if self.is_standby() => {
                welcome(&caller.socket, Reason::STANDBY_Q_MGR)
            }
            // Its incarnation is over, and the next may not be here.
            _ if self.is_standby() => welcome(&caller.socket, Reason::CONNECTION_BROKEN),
            Purpose::LIFELINE => self.take_lifeline(connection, caller.socket)?,
            // Its client calls again.
            _ if connection.stranger().is_some_and(|uid| !self.callers.pace.allows_link(uid)) => {}
            _ if self.state.is_serving() => {
                let handing = |number| ToChild::Link { number, connection };
                self.place_link(&handing, &[caller.socket.as_fd()])?;
            }
            // Between incarnations there can be no agent, and the client calls again.
            _ => {}
        }
        Ok(())
    }

    /// At the limit the oldest caller goes, so that silent ones cannot keep the rest out.
    fn keep_waiting(&mut self, caller: Caller) {
        let callers = &mut self.callers;
        if callers.waiting.len() >= self.limits.callers
            && let Some((_, oldest)) = callers.waiting.pop_first()
        {
            self.events.forget(&oldest.socket);
        }
        callers.numbered += 1;
        if self.events.watch(&caller.socket, Source::Caller(callers.numbered)).is_ok() {
            callers.waiting.insert(callers.numbered, caller);
        }
    }

    fn take_lifeline(&mut self, connection: ConnectionId, socket: OwnedFd) -> io::Result<()> {
        if let Some(refusal) = self.refuse_lifeline(connection, &socket) {
            welcome(&socket, refusal);
            return Ok(());
        }
        let number = self.run.ledger.next_lifeline();
        self.checkpoint(Change::Lifeline(number, connection), vec![socket])?;
        fault::point("supervisor.welcoming");
        self.welcome_newest_lifeline();
        self.tell_all(Kind::ConsistencyManager, Topic::Lifeline(number))
    }

    fn refuse_lifeline(&mut self, connection: ConnectionId, socket: &OwnedFd) -> Option<Reason> {
        let is_worker = || {
            let board = self.state.incarnation.as_ref().map(|it| &it.board);
            socket::peer(socket).is_ok_and(|peer| board.is_some_and(|it| it.is_worker(peer.pid)))
        };
        if self.run.ledger.last_running() == 0 && !is_worker() {
            return Some(Reason::Q_MGR_NOT_AVAILABLE);
        }
        let (lifelines, limits) = (&self.state.lifelines, self.limits);
        let held = lifelines.values().map(|lifeline| lifeline.connection);
        if connection.stranger().is_some_and(|uid| !has_share(uid, held, limits.connections)) {
            return Some(Reason::MAX_CONNS_LIMIT_REACHED);
        }
        let is_retry = || lifelines.values().any(|lifeline| lifeline.connection == connection);
        if self.connection_count() < limits.connections
            || (lifelines.len() < limits.lifelines && is_retry())
        {
            return None;
        }
        self.log_limit();
        Some(Reason::MAX_CONNS_LIMIT_REACHED)
    }

    pub(super) fn log_limit(&mut self) {
        if !std::mem::replace(&mut self.callers.has_logged_limit, true) {
            warn!("refusing connections beyond the limit of {}", self.limits.connections);
        }
    }

    /// A new primary does this too. Its copy of the socket would keep a client that its
    /// predecessor had not yet answered from seeing a hang-up, and a client skips a second
    /// welcome. The ledger makes that rare, since it would be a needless wake-up.
    pub(super) fn welcome_newest_lifeline(&self) {
        if let Some((&number, lifeline)) = self.state.lifelines.last_key_value()
            && number > self.run.ledger.last_welcomed()
        {
            welcome(&lifeline.socket, Reason::NONE);
            self.run.ledger.note_welcomed(number);
        }
    }

    fn answer_operator(&mut self, socket: &OwnedFd, message: &[u8]) -> io::Result<()> {
        let answer = match codec::decode(message) {
            Ok(Request::Status) => Answer::Status(self.status()),
            Ok(Request::History) => Answer::History(self.history()),
            Ok(Request::End(mode)) => {
                let mode = self.run.ledger.request_end(mode);
                // So that the run state has changed by the time the command returns.
                self.announce_end()?;
                Answer::Ending(mode)
            }
            Ok(Request::InviteReconnection) => {
                self.state.incarnation.iter().for_each(|it| it.board.invite_reconnection());
                Answer::Status(self.status())
            }
            Ok(Request::Switch { primary }) => {
                if self.switch_from(primary)? {
                    Answer::Switching
                } else {
                    Answer::NotSwitching
                }
            }
            Err(_) => return Ok(()),
        };
        // The command asks again if it gets no answer.
        let _ = control::send(socket, &answer, &[]);
        Ok(())
    }
}

/// The caller's greeting, or the reason to refuse it.
fn check(socket: &OwnedFd, message: &[u8]) -> Result<Greeting, Reason> {
    let peer = socket::peer(socket).map_err(|_| Reason::NOT_AUTHORIZED)?;
    let purposes = [Purpose::LIFELINE, Purpose::LINK, Purpose::OPERATOR];
    let greeting = Greeting::read_from_bytes(message).ok().filter(|greeting| {
        (greeting.magic, greeting.version) == (MAGIC, VERSION)
            && purposes.contains(&greeting.purpose)
    });
    if peer.uid != geteuid().as_raw() {
        // Nothing is logged, since any user could fill the log that way.
        let greeting = greeting.ok_or(Reason::Q_MGR_NOT_AVAILABLE)?;
        let connection = greeting.connection.of_stranger(peer.uid);
        let may = [Purpose::LIFELINE, Purpose::LINK].contains(&greeting.purpose);
        return may.then_some(Greeting { connection, ..greeting }).ok_or(Reason::NOT_AUTHORIZED);
    }
    greeting.ok_or_else(|| {
        warn!("refused process {}: it does not speak version {VERSION} of the link", peer.pid);
        Reason::Q_MGR_NOT_AVAILABLE
    })
}

fn welcome(socket: &OwnedFd, refusal: Reason) {
    // A caller that has gone needs no answer.
    let _ = socket::send(socket, Welcome::new(refusal).as_bytes(), &[]);
}
