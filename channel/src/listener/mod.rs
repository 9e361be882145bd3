//! runmqlsr: one process for all of a queue manager's listeners.
//!
//! It accepts, reads the greeting, asks the controller about the channel, and hands the socket on
//! through the supervisor. It never waits for a caller. The supervisors hold its listening sockets
//! too, so a successor carries on with them, and only the callers in its hands must dial again.

mod callers;
mod complaints;
mod greeting;
mod pool;
mod sockets;

use std::io;
use std::mem;
use std::os::fd::BorrowedFd;
use std::process::ExitCode;
use std::time::Duration;

use nix::sys::epoll::{EpollEvent, EpollFlags};
use process::{BEAT, Member, Notice, Port, Report, Sleeper};
use protocol::controller::{FromController, ToController};
use protocol::listener::{FromListener, ToListener};

use self::callers::Callers;
use self::sockets::Sockets;

/// The sleep while something is awaited that wakes nobody.
const MOMENT: Duration = Duration::from_millis(5);

/// Whether the supervisor started this process, and not a person.
pub fn is_supervised() -> bool {
    process::control::inherited().is_some()
}

pub fn main() -> ExitCode {
    process::run(|member| {
        let port = Port::attach(&member);
        let sleeper = Sleeper::new(&member, &port)?;
        let listener = Listener {
            epoch: member.board().epoch(),
            ties: Ties { member, port, sleeper },
            sockets: Sockets::default(),
            callers: Callers::new(),
            is_ready: false,
        };
        Ok(listener.serve()?)
    })
}

/// The ties to the other processes, and to the kernel's events.
struct Ties {
    member: Member,
    port: Port,
    sleeper: Sleeper,
}

impl Ties {
    fn tell_controller(&mut self, message: FromListener) {
        self.port.send(&ToController::Listener(message));
    }

    fn watch(&self, socket: BorrowedFd, token: u64) -> io::Result<()> {
        self.sleeper.watch(socket, EpollEvent::new(EpollFlags::EPOLLIN, token))
    }
}

struct Listener {
    ties: Ties,
    sockets: Sockets,
    callers: Callers,
    epoch: u64,
    is_ready: bool,
}

impl Listener {
    fn serve(mut self) -> io::Result<()> {
        let mut ready = Vec::new();
        while self.read_notices() {
            self.hear_controller();
            self.sockets.reconcile(&mut self.ties)?;
            // In this order, whoever starts a queue manager finds its ports listening.
            if self.sockets.are_settled() && !mem::replace(&mut self.is_ready, true) {
                self.ties.member.report(Report::Ready);
            }
            for token in ready.drain(..) {
                if token == sockets::TOKEN {
                    self.sockets.listening().for_each(|it| self.callers.accept(it, &self.ties));
                } else {
                    self.callers.attend(token, &self.ties);
                }
            }
            self.callers.move_along(&mut self.ties);
            let is_prompt = !self.sockets.are_settled() || self.callers.has_lost();
            let Ties { member, port, sleeper } = &mut self.ties;
            sleeper.sleep(member, port, if is_prompt { MOMENT } else { BEAT }, &mut ready);
        }
        Ok(())
    }

    /// False once it has been told to stop.
    fn read_notices(&mut self) -> bool {
        while self.ties.member.has_notice()
            && let Some(notice) = self.ties.member.notice()
        {
            match notice {
                Notice::Stop => return false,
                Notice::Listening { listener, socket } => self.sockets.kept(listener, socket),
                Notice::AllListening => self.sockets.all_kept(),
                _ => {}
            }
        }
        true
    }

    fn hear_controller(&mut self) {
        let epoch = self.ties.member.board().epoch();
        if mem::replace(&mut self.epoch, epoch) != epoch {
            self.sockets.report_again();
            self.callers.ask_again(&mut self.ties);
        }
        while let Some(message) = self.ties.port.receive() {
            let FromController::Listener(message) = message else { continue };
            match message {
                ToListener::Wanted(endpoints) => self.sockets.want(endpoints),
                ToListener::Verdict { caller, verdict } => {
                    self.callers.judged(caller, verdict, &self.ties);
                }
            }
        }
    }
}
