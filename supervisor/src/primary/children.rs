//! Starting children, listening to them, and killing those that hang.

use std::collections::BTreeSet;
use std::io;
use std::os::fd::OwnedFd;

use ipc::clock;
use nix::sys::eventfd::{EfdFlags, EventFd};
use nix::sys::signal::Signal;
use process::control::{self, Descriptors, FromChild, Incoming};
use process::{Step, fault};
use protocol::ids::{ArenaId, ProcessId};
use tracing::{error, info, warn};

use super::Primary;
use super::events::Source;
use super::notices::Topic;
use crate::death::Grounds;
use crate::hangs::Silence;
use crate::launch::{self, Launched};
use crate::restart::Verdict;
use crate::state::{Change, Child, Identity, Subject};
use crate::table::{Half, Kind, Post};

/// A talkative child then gives the others a turn.
const MESSAGES_PER_TURN_MAX: usize = 64;
const STOP_TICKS_MAX: u32 = 20;

/// What the primary notes about a child, and its successor can do without.
#[derive(Debug, Default)]
pub struct Watch {
    /// What the child has yet to be told, in the order of telling.
    pub outbox: BTreeSet<Topic>,
    pub wants_room: bool,
    /// Its end of the control socket has closed, so it is about to exit.
    pub is_deaf: bool,
    /// Set once this supervisor has killed it.
    pub grounds: Option<Grounds>,
    pub idle_ticks: u32,
    silence: Silence,
    stop_ticks: u32,
}

impl Watch {
    pub fn is_doomed(&self) -> bool {
        self.is_deaf || self.grounds.is_some()
    }
}

/// A limit on processes or memory may lift again. A missing executable will not come back.
pub fn launch_verdict(error: &io::Error) -> Verdict {
    match error.kind() {
        io::ErrorKind::WouldBlock | io::ErrorKind::OutOfMemory => Verdict::Shortage,
        _ => Verdict::Failure,
    }
}

impl Primary {
    /// False if it could not be started, or its service is backing off.
    pub(super) fn start_child(&mut self, post: Post) -> io::Result<bool> {
        let subject = Subject::Child(post.service);
        if !self.may_start(subject) {
            return Ok(false);
        }
        let (bell, pair, Launched { pid, started, pidfd, socket }) = match self.launch(post) {
            Ok(launched) => launched,
            Err(error) => {
                error!("{error}");
                // Without an agent more the rest still works. Without any other child it does not.
                let verdict = if post.service.kind == Kind::Agent {
                    launch_verdict(&error)
                } else {
                    Verdict::Failure
                };
                self.judge(subject, verdict, clock::monotonic(), &error.to_string())?;
                return Ok(false);
            }
        };
        fault::point("supervisor.spawned");
        if let Some(bell) = bell {
            self.checkpoint(Change::Bell(post.port), vec![bell])?;
            self.tell_all(Kind::Controller, Topic::Bell(post.port))?;
        }
        if let Some(pair) = pair {
            self.checkpoint(Change::Pair(post.service), vec![pair])?;
        }
        let identity = Identity { post, launch: self.run.ledger.next_launch(), pid, started };
        self.state.current().board.assign(identity.id());
        if let Kind::Worker(worker) = post.service.kind {
            self.state.current().board.set_worker_pid(worker, Some(pid));
        }
        self.checkpoint(Change::Child(identity), vec![pidfd, socket])?;
        fault::point("supervisor.checkpointed");
        match self.state.terms(post.service).name {
            "" => info!("started {identity}"),
            name => info!("started {identity} for instance {name}"),
        }
        self.adopt(post.port)?;
        Ok(true)
    }

    /// The process, and the port's bell and the pair's region if it needs new ones.
    fn launch(&self, post: Post) -> io::Result<(Option<OwnedFd>, Option<OwnedFd>, Launched)> {
        let new_bell = || EventFd::from_flags(EfdFlags::EFD_CLOEXEC | EfdFlags::EFD_NONBLOCK);
        let bell = (!self.state.bells.contains_key(&post.port)).then(new_bell);
        let bell = bell.transpose().step("create a bell")?.map(OwnedFd::from);
        let command = launch::child_command(&self.run, post.service.kind.executable());
        Ok((bell, self.new_pair_for(post.service)?, launch::launch(command)?))
    }

    /// Begins to watch a child, new or inherited, and tells it everything that it should know.
    pub(super) fn adopt(&mut self, port: u16) -> io::Result<()> {
        let child = &self.state.children[&port];
        self.events.watch(&child.socket, Source::Control(port))?;
        self.events.watch(&child.pidfd, Source::Exit(port))?;
        self.watches.insert(port, Watch { outbox: self.briefing(child), ..Watch::default() });
        self.send_outbox(port)
    }

    pub(super) fn watch(&mut self, port: u16) -> &mut Watch {
        self.watches.get_mut(&port).expect("every child is watched")
    }

    pub(super) fn hear_child(&mut self, port: u16) -> io::Result<()> {
        if !self.state.children.contains_key(&port) {
            return Ok(());
        }
        self.read_messages(port, MESSAGES_PER_TURN_MAX)?;
        let child = &self.state.children[&port];
        if child.slot.is_ready()
            && let Some(since) = self.vacancies.remove(&port)
        {
            info!(
                "{} is ready, {:.1?} after its predecessor's exit",
                child.identity,
                since.elapsed()
            );
        }
        self.send_outbox(port)
    }

    pub(super) fn read_messages(&mut self, port: u16, most: usize) -> io::Result<()> {
        for _ in 0..most {
            let child = &self.state.children[&port];
            let identity = child.identity;
            match control::receive(&child.socket) {
                Ok(Incoming::Message(message, attached)) => {
                    self.heed(identity, message, attached)?
                }
                Ok(Incoming::Nothing) => break,
                Ok(Incoming::HungUp) => {
                    self.events.forget(&child.socket);
                    self.watch(port).is_deaf = true;
                    break;
                }
                // The message has gone from the socket, so the next one can still be read.
                Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                    warn!("cannot read a message from {identity}: {error}");
                }
                Err(error) => return Err(error).step(format_args!("hear {identity}")),
            }
        }
        Ok(())
    }

    fn heed(
        &mut self,
        from: Identity,
        message: FromChild,
        mut attached: Descriptors,
    ) -> io::Result<()> {
        match message {
            FromChild::Log(line) => {
                _ = self.scribe.log(from.post.service.kind.executable(), from.pid, line)
            }
            FromChild::Look => {}
            FromChild::OfferArena(arena) => self.share_arena(arena, attached.take()?)?,
            FromChild::LifelineSettled(number) => {
                self.withdraw(Kind::ConsistencyManager, Topic::Lifeline(number));
                self.record(Change::LifelineGone(number))?;
            }
            FromChild::Settings(settings) => self.configure(from.post.port, settings)?,
            FromChild::WantLifeline(connection) => {
                self.tell(from.post.port, Topic::LifelineOf(connection))?;
            }
            FromChild::AgentSettled(agent) => self.forget_dead_agent(agent)?,
            FromChild::Caller { is_client, arrival } => {
                self.place_caller(is_client, &arrival, [attached.take()?, attached.take()?])?;
            }
            FromChild::KeepListening(listener) => {
                self.keep_listening(listener, attached.take()?)?
            }
            FromChild::TookOver(pause) => {
                let service = from.post.service;
                let is_switchover =
                    service.kind == Kind::Controller && std::mem::take(&mut self.is_switching);
                self.run.ledger.takeovers().note(Some(service), from.pid, pause, is_switchover);
            }
            FromChild::StopListening(listener) => self.record(Change::ListeningGone(listener))?,
        }
        Ok(())
    }

    fn forget_dead_agent(&mut self, agent: ProcessId) -> io::Result<()> {
        self.withdraw(Kind::ConsistencyManager, Topic::DeadAgent(agent));
        self.record(Change::DeadAgentGone(agent))
    }

    /// Agents are told first, so that they have the arena before the controller hears of it.
    fn share_arena(&mut self, arena: ArenaId, region: OwnedFd) -> io::Result<()> {
        if !self.state.arenas.contains_key(&arena) {
            self.checkpoint(Change::Arena(arena), vec![region])?;
            fault::point("supervisor.sharing_arena");
            self.tell_all(Kind::Agent, Topic::Arena(arena))?;
        }
        let holders = self.holders_of(arena).map(Child::port).collect::<Vec<_>>();
        holders.into_iter().try_for_each(|port| self.tell(port, Topic::Arena(arena)))
    }

    pub(super) fn holders_of(&self, arena: ArenaId) -> impl Iterator<Item = &Child> {
        let cache_managers = self.state.children_of(Kind::CacheManager);
        cache_managers.filter(move |child| child.service().instance == arena.instance)
    }

    /// Tells a child to stop. It is killed if it takes too long.
    pub(super) fn stop_child(&mut self, port: u16) -> io::Result<()> {
        if self.state.children[&port].is_stopping {
            return Ok(());
        }
        self.record(Change::ChildStopping(port))?;
        fault::point("supervisor.stopping");
        self.tell(port, Topic::Stop)
    }

    pub(super) fn kill_child(&mut self, port: u16, grounds: Grounds) -> io::Result<()> {
        if self.watch(port).grounds.is_some() {
            return Ok(());
        }
        self.watch(port).grounds = Some(grounds);
        let child = &self.state.children[&port];
        child.pidfd.signal(Signal::SIGKILL).step(format_args!("kill {}", child.identity))
    }

    pub(super) fn tick_children(&mut self) -> io::Result<()> {
        // Both halves of a pair are counted before either is judged.
        for (child, watch) in self.state.children.values().zip(self.watches.values_mut()) {
            watch.silence.tick(child.slot.take_beat());
            watch.stop_ticks += u32::from(child.is_stopping);
        }
        for port in self.state.children.keys().copied().collect::<Vec<_>>() {
            let child = &self.state.children[&port];
            if self.is_hung(child) {
                self.kill_child(port, Grounds::Hung)?;
            } else if self.watches[&port].stop_ticks >= STOP_TICKS_MAX {
                self.kill_child(port, Grounds::WouldNotStop)?;
            } else if child.slot.is_ready() {
                self.forgive(Subject::Child(child.service()), child.identity.started)?;
            }
            self.send_outbox(port)?;
        }
        Ok(())
    }

    fn is_hung(&self, child: &Child) -> bool {
        let silence = self.watches[&child.port()].silence;
        if child.identity.post.half == Half::Only || !self.state.is_serving() {
            return silence.is_hung();
        }
        let other = (self.state.halves_of(child.service()))
            .filter(|other| other.port() != child.port())
            .map(|other| &self.watches[&other.port()])
            .find(|other| !other.is_doomed());
        let has_the_only_copy = self.state.is_primary(child) && !self.is_backed_up(child.service());
        silence.condemns_half(other.map(|other| other.silence), has_the_only_copy)
    }
}
