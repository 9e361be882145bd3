//! The sockets that lead to applications, and the notifications that wait for them.
//!
//! None of this is checkpointed: a successor is given every unanswered job again, and asks the
//! supervisor for the sockets.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::time::Instant;

use ipc::socket;
use nix::sys::epoll::{EpollEvent, EpollFlags};
use process::{BEAT, Member, Sleeper, fault};
use protocol::ids::{ConnectionId, JobNumber};
use protocol::link::Notification;
use zerocopy::IntoBytes;

pub struct Lifelines {
    pub sleeper: Sleeper,
    open: BTreeMap<ConnectionId, Lifeline>,
    /// By the supervisor's number, which is also the sleeper's token.
    connections: BTreeMap<u64, ConnectionId>,
    /// With the time of the last asking.
    wanted: BTreeMap<ConnectionId, Option<Instant>>,
    unsent: BTreeMap<ConnectionId, BTreeMap<JobNumber, Notification>>,
    /// The jobs whose notification has been sent, or never can be.
    pub done: Vec<JobNumber>,
}

struct Lifeline {
    number: u64,
    socket: OwnedFd,
    /// Room is then an event, besides the hang-up.
    is_full: bool,
}

impl Lifelines {
    pub fn new(sleeper: Sleeper) -> Self {
        let (open, connections, wanted, unsent, done) = Default::default();
        Self { sleeper, open, connections, wanted, unsent, done }
    }

    pub fn want(&mut self, connection: ConnectionId) {
        if !self.open.contains_key(&connection) {
            self.wanted.entry(connection).or_default();
        }
    }

    /// Asks for what is wanted, and again for what a dead supervisor may have left unanswered.
    pub fn ask(&mut self, member: &Member) {
        for (&connection, asked) in &mut self.wanted {
            if asked.is_none_or(|asked| asked.elapsed() >= BEAT) {
                if !member.ask_for_lifeline(connection) {
                    return;
                }
                *asked = Some(Instant::now());
            }
        }
    }

    pub fn add(
        &mut self,
        number: u64,
        connection: ConnectionId,
        socket: OwnedFd,
    ) -> io::Result<()> {
        if self.wanted.remove(&connection).is_none() {
            return Ok(());
        }
        self.sleeper.watch(socket.as_fd(), EpollEvent::new(EpollFlags::empty(), number))?;
        self.connections.insert(number, connection);
        self.open.insert(connection, Lifeline { number, socket, is_full: false });
        self.send_unsent(connection)
    }

    /// The application has gone, so there is nobody to tell.
    pub fn close(&mut self, connection: ConnectionId) {
        self.wanted.remove(&connection);
        if let Some(lifeline) = self.open.remove(&connection) {
            self.sleeper.forget(lifeline.socket.as_fd());
            self.connections.remove(&lifeline.number);
        }
        self.done.extend(self.unsent.remove(&connection).unwrap_or_default().into_keys());
    }

    pub fn notify(
        &mut self,
        connection: ConnectionId,
        job: JobNumber,
        notification: Notification,
    ) -> io::Result<()> {
        self.want(connection);
        self.unsent.entry(connection).or_default().insert(job, notification);
        self.send_unsent(connection)
    }

    /// For a token that the sleeper has just returned.
    pub fn attend(&mut self, number: u64) -> io::Result<()> {
        let Some(&connection) = self.connections.get(&number) else { return Ok(()) };
        if self.open[&connection].is_full {
            return self.send_unsent(connection);
        }
        self.close(connection);
        Ok(())
    }

    fn send_unsent(&mut self, connection: ConnectionId) -> io::Result<()> {
        let Some(lifeline) = self.open.get_mut(&connection) else { return Ok(()) };
        let mut unsent = self.unsent.remove(&connection).unwrap_or_default();
        while let Some(first) = unsent.first_entry() {
            fault::point("signals.notifying");
            match socket::send(&lifeline.socket, first.get().as_bytes(), &[]) {
                Ok(()) => fault::point("signals.notified"),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
                Err(error) if is_hang_up(&error) => {}
                Err(error) => return Err(error),
            }
            self.done.push(first.remove_entry().0);
        }
        let is_full = !unsent.is_empty();
        if is_full {
            self.unsent.insert(connection, unsent);
        }
        if std::mem::replace(&mut lifeline.is_full, is_full) != is_full {
            let events = if is_full { EpollFlags::EPOLLOUT } else { EpollFlags::empty() };
            self.sleeper.forget(lifeline.socket.as_fd());
            self.sleeper
                .watch(lifeline.socket.as_fd(), EpollEvent::new(events, lifeline.number))?;
        }
        Ok(())
    }
}

fn is_hang_up(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::BrokenPipe | io::ErrorKind::ConnectionReset)
}
