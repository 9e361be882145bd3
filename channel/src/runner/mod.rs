//! `runmqchl`: a thread for each running message channel, each an ordinary local client.
//!
//! It keeps nothing. Its death backs out its units of work, and the controller has its successor
//! start the same senders again.

mod fault;
mod frame;
mod gather;
mod handshake;
mod receiver;
mod sender;
mod session;
mod undeliverable;

use std::process::ExitCode;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::thread;

use client::Connection;
use ipc::socket;
use nix::sys::eventfd::{EfdFlags, EventFd};
use process::{BEAT, Notice, Report, Step};
use protocol::channel::{Answer, Request};
use protocol::home::Folder;

pub fn main() -> ExitCode {
    process::run(|mut member| {
        let heartbeat = member.heartbeat();
        let runner = Arc::new(Runner { folder: member.folder().clone(), bells: Mutex::default() });
        let watcher = Arc::clone(&runner);
        thread::Builder::new().spawn(move || watcher.watch()).step("start a thread")?;
        member.report(Report::Ready);
        loop {
            heartbeat.beat();
            socket::wait_readable(&member, Some(BEAT))?;
            while let Some(notice) = member.notice() {
                match notice {
                    Notice::Stop => return Ok(()),
                    Notice::Caller { arrival, socket, ticket } => runner
                        .spawn(|runner, bell| receiver::run(runner, bell, arrival, socket, ticket)),
                    _ => {}
                }
            }
        }
    })
}

struct Runner {
    folder: Folder,
    /// One for each instance. Ringing it makes that one ask whether it may go on.
    bells: Mutex<Vec<Weak<EventFd>>>,
}

impl Runner {
    fn connect(&self) -> Result<Connection, client::Error> {
        Connection::connect_in(self.folder.home(), self.folder.name().as_str())
    }

    /// Connections fail while the queue manager ends or is full, and then it tries again.
    fn watch(self: Arc<Self>) {
        loop {
            if self.start_next_sender().is_err() {
                thread::sleep(BEAT);
            }
        }
    }

    fn start_next_sender(self: &Arc<Self>) -> Result<(), client::Error> {
        let mut manager = self.connect()?;
        loop {
            if let Answer::Run(terms) = manager.channel_call(&Request::Watch)? {
                self.spawn(|runner, bell| sender::run(runner, bell, manager, *terms));
                return Ok(());
            }
            let bells = self.bells.lock().unwrap_or_else(PoisonError::into_inner);
            for bell in bells.iter().filter_map(Weak::upgrade) {
                // It fails only if it has been rung very often already.
                let _ = bell.write(1);
            }
        }
    }

    fn spawn(self: &Arc<Self>, instance: impl FnOnce(&Self, &EventFd) + Send + 'static) {
        let made = EventFd::from_flags(EfdFlags::EFD_NONBLOCK | EfdFlags::EFD_CLOEXEC);
        let started = made.map_err(std::io::Error::from).and_then(|bell| {
            let (runner, bell) = (Arc::clone(self), Arc::new(bell));
            let mut bells = self.bells.lock().unwrap_or_else(PoisonError::into_inner);
            bells.retain(|bell| bell.strong_count() > 0);
            bells.push(Arc::downgrade(&bell));
            thread::Builder::new().spawn(move || instance(&runner, &bell))
        });
        if let Err(error) = started {
            tracing::warn!("cannot start a channel's thread: {error}");
            thread::sleep(BEAT);
        }
    }
}
