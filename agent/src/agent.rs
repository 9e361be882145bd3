//! The agent's loop.

use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::time::{Duration, Instant};

use ipc::{Duplex, Region, Yielder, socket};
use mqi::{Context, Reason, Text};
use nix::sys::epoll::{EpollEvent, EpollFlags};
use nix::unistd::{Uid, User};
use process::{BEAT, Member, Notice, Port, Report, Sleeper};
use protocol::controller::{FromController, ToController};
use protocol::ids::ConnectionId;
use protocol::link::Welcome;
use zerocopy::IntoBytes;

use crate::bodies::Bodies;
use crate::link::{Link, Rubbish};

/// How often an agent that is too busy to sleep looks at its sockets, and how long a request
/// that was not accepted is held.
const MOMENT: Duration = Duration::from_millis(1);
/// How long a stopping agent lets its clients read their last replies.
const LAST_REPLIES: Duration = Duration::from_millis(500);

pub struct Agent {
    member: Member,
    port: Port,
    sleeper: Sleeper,
    bodies: Bodies,
    links: Vec<Link>,
    context: Context,
    epoch: u64,
    stop_by: Option<Instant>,
}

impl Agent {
    pub fn start(mut member: Member) -> io::Result<Self> {
        let journal = member.take_journal_arena().ok_or(io::Error::other("no arena was set up"))?;
        let port = Port::attach(&member);
        // Only the owner's user can connect.
        let owner = User::from_uid(Uid::effective()).ok().flatten();
        let owner = owner.map_or_else(|| Uid::effective().to_string(), |user| user.name);
        let context = Context {
            queue_manager: member.folder().name().field(),
            user: Text::truncating(&owner),
            application: Text::BLANK,
            coded_char_set_id: 0,
        };
        member.report(Report::Ready);
        Ok(Self {
            sleeper: Sleeper::new(&member, &port)?,
            bodies: Bodies::new(Region::open(journal)?),
            epoch: member.board().epoch(),
            links: Vec::new(),
            stop_by: None,
            member,
            port,
            context,
        })
    }

    pub fn serve(mut self) -> io::Result<()> {
        let (mut for_client, mut for_controller, mut ready) =
            (Yielder::new(), Yielder::new(), Vec::new());
        let mut next_moment = Instant::now();
        loop {
            let now = Instant::now();
            if now >= next_moment {
                next_moment = now + MOMENT;
                self.look_at_sockets(Duration::ZERO, &mut ready);
                self.read_notices()?;
                self.send_held();
            }
            let was_busy = self.turn();
            if self.stop_by.is_some_and(|by| now > by || !self.links.iter().any(Link::has_output)) {
                return Ok(());
            }
            // The two may be on different cores, so each teaches its own way of waiting.
            let yielder = if self.links.iter().any(Link::is_calling) {
                &mut for_controller
            } else {
                &mut for_client
            };
            if !(was_busy && yielder.poll(|| self.has_work())) {
                self.sleep(&mut ready);
                self.read_notices()?;
            }
        }
    }

    fn has_work(&self) -> bool {
        self.port.has_input() || self.links.iter().any(Link::has_work)
    }

    /// True if there was anything to do.
    fn turn(&mut self) -> bool {
        let epoch = self.member.board().epoch();
        let mut was_busy = std::mem::replace(&mut self.epoch, epoch) != epoch;
        if was_busy {
            self.bodies.ask_again(&mut self.port);
            self.links.iter().for_each(|link| link.resend(&mut self.port));
        }
        while let Some(message) = self.port.receive() {
            was_busy = true;
            self.hear(message);
        }
        for index in (0..self.links.len()).rev() {
            let link = &mut self.links[index];
            if !link.has_work() {
                continue;
            }
            was_busy = true;
            let served = link.write_output().and_then(|()| match self.stop_by {
                None => link.read_input(&mut self.port, &mut self.bodies),
                Some(_) => Ok(()),
            });
            if let Err(Rubbish) = served {
                tracing::warn!("ended the link of pid {}, which wrote rubbish into it", link.pid());
            }
            if served.is_err() || link.is_over() {
                self.end_link(index);
            }
        }
        self.bodies.give_back(&mut self.port);
        self.port.flush();
        was_busy
    }

    fn hear(&mut self, message: FromController) {
        let Self { links, port, bodies, .. } = self;
        let mut links = links.iter_mut();
        match message {
            FromController::Reply { link, sync, reply } => {
                links
                    .filter(|it| it.id == link)
                    .for_each(|it| it.replied(sync, &reply, port, bodies));
            }
            FromController::Again { link, sync, when } => {
                links.filter(|it| it.id == link).for_each(|it| it.again(sync, when, port, bodies));
            }
            FromController::Examine { link, sync, selector, message } => {
                links
                    .filter(|it| it.id == link)
                    .for_each(|it| it.examine(sync, (&selector, &message), port, bodies));
            }
            FromController::Attached { link, result } => {
                if let Some(link) = links.find(|it| it.id == link) {
                    link.attached(result, bodies);
                }
            }
            FromController::ServiceOrder(_) => {}
            FromController::Leased { request, result } => {
                if let Some(size) = bodies.answered(request, result, port) {
                    links.for_each(|link| link.lease_answered(size, result, port, bodies));
                }
            }
            _ => {}
        }
    }

    fn send_held(&mut self) {
        for link in self.links.iter_mut().filter(|link| link.is_held_for_a_moment()) {
            link.send(&mut self.port, &mut self.bodies);
        }
    }

    fn sleep(&mut self, ready: &mut Vec<u64>) {
        self.links.iter().for_each(|link| link.duplex.sleep_flag().announce());
        if !self.has_work() {
            let is_holding = self.links.iter().any(Link::is_held_for_a_moment);
            self.look_at_sockets(if is_holding { MOMENT } else { BEAT }, ready);
        }
        self.links.iter().for_each(|link| link.duplex.sleep_flag().clear());
    }

    fn look_at_sockets(&mut self, timeout: Duration, ready: &mut Vec<u64>) {
        self.sleeper.sleep(&self.member, &mut self.port, timeout, ready);
        for socket in ready.drain(..) {
            if let Some(index) = self.links.iter().position(|link| token(link) == socket)
                && !self.links[index].duplex.take_wake_up()
            {
                self.end_link(index);
            }
        }
    }

    fn read_notices(&mut self) -> io::Result<()> {
        while self.member.has_notice()
            && let Some(notice) = self.member.notice()
        {
            match notice {
                Notice::Link { connection, socket } => {
                    // A client that has gone already, or finds no room here, simply tries again.
                    if let Ok(link) = self.welcome(connection, socket) {
                        self.links.push(link);
                    }
                    self.member.set_open_links(self.links.len());
                }
                Notice::Arena { arena, region } => self.bodies.add_arena(arena, region)?,
                Notice::Arenas(arenas) => self.bodies.keep_only(&arenas),
                Notice::Stop => self.stop_by = Some(Instant::now() + LAST_REPLIES),
                _ => {}
            }
        }
        Ok(())
    }

    fn welcome(&self, connection: ConnectionId, socket: OwnedFd) -> io::Result<Link> {
        let pid = socket::peer(&socket)?.pid;
        let duplex = Duplex::serve(socket, Welcome::new(Reason::NONE).as_bytes())?;
        let mut link = Link::new(connection, duplex, pid, self.context);
        link.is_worker = self.member.board().is_worker(pid);
        self.sleeper.watch(link.as_fd(), EpollEvent::new(EpollFlags::EPOLLIN, token(&link)))?;
        Ok(link)
    }

    fn end_link(&mut self, index: usize) {
        let link = self.links.swap_remove(index);
        self.sleeper.forget(link.as_fd());
        self.port.send(&ToController::Detach { link: link.id });
        self.member.set_open_links(self.links.len());
    }
}

fn token(link: &Link) -> u64 {
    link.as_fd().as_raw_fd().unsigned_abs().into()
}
