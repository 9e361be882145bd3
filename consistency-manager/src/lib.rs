//! amqcnmgr: settles what a failure left open, off the path of any call or takeover.
//!
//! It watches each connection's lifeline and hears of dead agents, and has the controller back out
//! and close what they held. It keeps nothing of its own: the supervisor tells a successor all that
//! is not yet settled.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::process::ExitCode;

use nix::sys::epoll::{EpollEvent, EpollFlags};
use process::{Failure, Member, Notice, Port, Report, Sleeper, fault};
use protocol::controller::{Found, FromController, Leftover, ToController};
use protocol::ids::ConnectionId;

pub fn main() -> ExitCode {
    process::run(|member| {
        let port = Port::attach(&member);
        let sleeper = Sleeper::new(&member, &port)?;
        member.report(Report::Ready);
        let (lifelines, unsettled) = Default::default();
        Manager { epoch: member.board().epoch(), member, port, sleeper, lifelines, unsettled }
            .serve()
    })
}

struct Manager {
    member: Member,
    port: Port,
    sleeper: Sleeper,
    epoch: u64,
    lifelines: BTreeMap<u64, (ConnectionId, OwnedFd)>,
    /// What the controller has been asked to settle, with the lifelines that showed it.
    unsettled: BTreeMap<Leftover, BTreeSet<u64>>,
}

impl Manager {
    fn serve(mut self) -> Result<(), Failure> {
        let mut closed = Vec::new();
        loop {
            while let Some(notice) = self.member.notice() {
                match notice {
                    Notice::Stop => return Ok(()),
                    Notice::Lifeline { number, connection, socket } => {
                        self.watch(number, connection, socket)?;
                    }
                    Notice::DeadAgent(agent) => self.ask(Leftover::Agent(agent), None),
                    _ => {}
                }
            }
            for number in closed.drain(..) {
                if let Some((connection, socket)) = self.lifelines.remove(&number) {
                    self.sleeper.forget(socket.as_fd());
                    self.ask(Leftover::Connection(connection), Some(number));
                }
            }
            while let Some(message) = self.port.receive() {
                if let FromController::Settled { leftover, found } = message {
                    self.settled(leftover, &found);
                }
            }
            self.resend_after_takeover();
            self.sleeper.sleep(&self.member, &mut self.port, process::BEAT, &mut closed);
        }
    }

    /// Only the hang-up is of interest, so whatever an application writes there wakes nobody.
    fn watch(&mut self, number: u64, connection: ConnectionId, socket: OwnedFd) -> io::Result<()> {
        if !self.lifelines.contains_key(&number) {
            self.sleeper.watch(socket.as_fd(), EpollEvent::new(EpollFlags::empty(), number))?;
            self.lifelines.insert(number, (connection, socket));
        }
        Ok(())
    }

    fn ask(&mut self, leftover: Leftover, lifeline: Option<u64>) {
        fault::point("consistency.found");
        self.unsettled.entry(leftover).or_default().extend(lifeline);
        self.port.send(&ToController::Settle(leftover));
    }

    fn resend_after_takeover(&mut self) {
        let epoch = self.member.board().epoch();
        if std::mem::replace(&mut self.epoch, epoch) != epoch {
            self.unsettled.keys().for_each(|&left| self.port.send(&ToController::Settle(left)));
        }
    }

    fn settled(&mut self, leftover: Leftover, found: &Found) {
        match found {
            Found::Nothing => {}
            Found::Connection { application, handles, uncommitted } => tracing::info!(
                "application {:?} (pid {}) went without disconnecting: \
                 backed out {uncommitted} messages and closed {handles} handles",
                application.name,
                application.pid
            ),
            Found::Agent { links, leases } => {
                tracing::info!(
                    "an agent has gone: ended {links} links and took back {leases} leases"
                );
            }
        }
        for number in self.unsettled.remove(&leftover).unwrap_or_default() {
            self.member.report(Report::LifelineSettled(number));
        }
        if let Leftover::Agent(agent) = leftover {
            self.member.report(Report::AgentSettled(agent));
        }
    }
}
