//! The agent's loop.

use std::io;
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use ipc::{Region, Yielder};
use nix::sys::epoll::{EpollEvent, EpollFlags};
use process::{Allowance, BEAT, Member, Notice, Port, Report, Sleeper};
use protocol::controller::{FromController, ToController};
use users::DirectoryWatch;

use crate::bodies::Bodies;
use crate::callers::Done;
use crate::carrier::Fault;
use crate::errands::Errands;
use crate::link::Link;

/// How often an agent that is too busy to sleep looks at its sockets, and how long a request
/// that was not accepted is held.
const MOMENT: Duration = Duration::from_millis(1);
/// How long a stopping agent lets its clients read their last replies.
const LAST_REPLIES: Duration = Duration::from_millis(500);
/// So that callers who are never admitted cannot fill the log.
const COMPLAINTS_LOGGED: u32 = 20;
const COMPLAINT_PERIOD: Duration = Duration::from_secs(2);
/// Links' tokens count from 1.
const ERRANDS: u64 = 0;

pub struct Agent {
    pub member: Member,
    pub port: Port,
    pub sleeper: Sleeper,
    pub links: Vec<Link>,
    pub last_token: u64,
    pub errands: Errands<Done>,
    pub errands_out: usize,
    pub directory: DirectoryWatch,
    bodies: Bodies,
    epoch: u64,
    stop_by: Option<Instant>,
    complaints: Allowance,
}

impl Agent {
    pub fn start(mut member: Member) -> io::Result<Self> {
        let journal = member.take_journal_arena().ok_or(io::Error::other("no arena was set up"))?;
        let port = Port::attach(&member);
        member.report(Report::Ready);
        let (sleeper, errands) = (Sleeper::new(&member, &port)?, Errands::new()?);
        sleeper.watch(errands.as_fd(), EpollEvent::new(EpollFlags::EPOLLIN, ERRANDS))?;
        Ok(Self {
            bodies: Bodies::new(Region::open(journal)?),
            epoch: member.board().epoch(),
            links: Vec::new(),
            last_token: ERRANDS,
            errands_out: 0,
            directory: DirectoryWatch::default(),
            stop_by: None,
            complaints: Allowance::new(COMPLAINTS_LOGGED, COMPLAINT_PERIOD),
            member,
            port,
            sleeper,
            errands,
        })
    }

    pub fn serve(mut self) -> io::Result<()> {
        let (mut for_client, mut for_controller, mut ready) =
            (Yielder::new(), Yielder::new(), Vec::new());
        let (mut next_moment, mut next_pulse) = (Instant::now(), Instant::now());
        loop {
            let now = Instant::now();
            if now >= next_moment {
                next_moment = now + MOMENT;
                self.look_at_sockets(Duration::ZERO, &mut ready);
                self.read_notices()?;
                self.send_held();
            }
            let was_busy = self.turn();
            if now >= next_pulse {
                next_pulse = now + BEAT / 2;
                self.check_pulses(now);
            }
            if self.stop_by.is_some_and(|by| now > by || !self.links.iter().any(Link::has_output)) {
                return Ok(());
            }
            // The two may be on different cores, so each teaches its own way of waiting.
            let yielder = if self.links.iter().any(Link::is_calling) {
                &mut for_controller
            } else {
                &mut for_client
            };
            // A TCP link has no ring to show that a request is there.
            let watches_sockets = self.links.iter().any(Link::awaits_socket);
            let mut finds_work = || {
                self.has_work()
                    || watches_sockets && {
                        self.look_at_sockets(Duration::ZERO, &mut ready);
                        self.has_work()
                    }
            };
            if !(was_busy && yielder.poll(&mut finds_work)) {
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
            self.directory = DirectoryWatch::default();
            self.share_directory();
            for link in &self.links {
                link.resend(&mut self.port);
                link.ask_for_notifications(&mut self.port);
            }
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
                Some(_) => Ok(None),
            });
            match served.and_then(|attach| attach.map_or(Ok(()), |it| self.attach(index, it))) {
                Err(fault) => self.end_link(index, fault),
                Ok(()) if self.links[index].is_over() => self.end_link(index, Fault::Closed),
                Ok(()) => {}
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
            FromController::Sift { link, sync, question, selectors, message } => {
                links
                    .filter(|it| it.id == link)
                    .for_each(|it| it.sift((sync, question), (&selectors, &message), port, bodies));
            }
            FromController::Attached { link, result } => {
                if let Some(link) = links.find(|it| it.id == link) {
                    link.attached(result, port, bodies);
                }
            }
            FromController::ServiceOrder(_) => {}
            FromController::Notify { link, sync, reason } => {
                links.filter(|it| it.id == link).for_each(|it| it.notify(sync, reason));
            }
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
        self.links.iter().for_each(|link| link.carrier.set_asleep(true));
        if !self.has_work() {
            let is_holding = self.links.iter().any(Link::is_held_for_a_moment);
            self.look_at_sockets(if is_holding { MOMENT } else { BEAT }, ready);
        }
        self.links.iter().for_each(|link| link.carrier.set_asleep(false));
    }

    fn look_at_sockets(&mut self, timeout: Duration, ready: &mut Vec<u64>) {
        self.sleeper.sleep(&self.member, &mut self.port, timeout, ready);
        for token in ready.drain(..) {
            if token == ERRANDS {
                self.finish_errands();
            } else if let Some(index) = self.links.iter().position(|link| link.token == token)
                && !self.links[index].carrier.wake()
            {
                self.end_link(index, Fault::Closed);
            }
        }
    }

    fn read_notices(&mut self) -> io::Result<()> {
        while self.member.has_notice()
            && let Some(notice) = self.member.notice()
        {
            match notice {
                Notice::Link { connection, socket } => {
                    let _ = self.welcome_local(connection, socket);
                    self.publish_load();
                }
                Notice::Caller { arrival, socket, ticket } => {
                    let _ = self.welcome_remote(arrival, socket, ticket);
                    self.publish_load();
                }
                Notice::Arena { arena, region } => self.bodies.add_arena(arena, region)?,
                Notice::Arenas(arenas) => self.bodies.keep_only(&arenas),
                Notice::Stop => self.stop_by = Some(Instant::now() + LAST_REPLIES),
                _ => {}
            }
        }
        Ok(())
    }

    fn check_pulses(&mut self, now: Instant) {
        for index in (0..self.links.len()).rev() {
            if let Err(fault) = self.links[index].check_pulse(now) {
                self.end_link(index, fault);
            }
        }
    }

    pub fn may_complain(&mut self) -> bool {
        self.complaints.count(Instant::now()).is_some()
    }

    fn end_link(&mut self, index: usize, fault: Fault) {
        let link = self.links.swap_remove(index);
        self.sleeper.forget(link.carrier.as_fd());
        self.port.send(&ToController::Detach { link: link.id });
        self.publish_load();
        let cause = match fault {
            Fault::Closed => return,
            Fault::Rubbish => "wrote rubbish into it",
            Fault::Silent => "has missed its heartbeats",
            Fault::Late => "was too slow to say who it is",
        };
        if self.may_complain() {
            tracing::warn!("ended the link of {}, which {cause}", link.peer);
        }
    }
}
