//! Telling children things, without ever waiting for them.
//!
//! An outbox holds topics, and a message is made from the state only when there is room for it.
//! So an outbox is never larger than the state, and a successor can tell everything again.

use std::collections::BTreeSet;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};

use process::control::{self, Setup, Share, ToChild};
use protocol::ids::{ArenaId, ConnectionId, ListenerId, ProcessId};

use super::Primary;
use super::events::Source;
use crate::state::{Child, Lifeline};
use crate::table::{Kind, Needs};

/// In the order of telling.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Topic {
    Setup,
    Stop,
    Bell(u16),
    Arenas,
    Arena(ArenaId),
    LinksThrough,
    DeadAgent(ProcessId),
    Lifeline(u64),
    LifelineOf(ConnectionId),
    Configured,
    Listening(ListenerId),
    AllListening,
}

impl Primary {
    /// All that a child should know.
    pub(super) fn briefing(&self, child: &Child) -> BTreeSet<Topic> {
        let (state, mut topics) = (&self.state, BTreeSet::new());
        topics.extend((!child.slot.is_ready()).then_some(Topic::Setup));
        topics.extend(child.is_stopping.then_some(Topic::Stop));
        let arenas = state.arenas.keys().copied();
        match child.kind() {
            // The last two ask until they are answered.
            Kind::Journal | Kind::ConfigManager | Kind::SignalManager => {}
            Kind::Controller => topics.extend(state.bells.keys().copied().map(Topic::Bell)),
            Kind::CacheManager => {
                let instance = child.service().instance;
                topics.extend(arenas.filter(|arena| arena.instance == instance).map(Topic::Arena));
            }
            Kind::ConsistencyManager => {
                topics.extend(state.dead_agents.iter().copied().map(Topic::DeadAgent));
                topics.extend(state.lifelines.keys().copied().map(Topic::Lifeline));
            }
            Kind::Agent => {
                topics.extend([Topic::Arenas, Topic::LinksThrough]);
                topics.extend(arenas.map(Topic::Arena));
            }
            Kind::LISTENER => {
                topics.extend(state.listening.keys().copied().map(Topic::Listening));
                topics.insert(Topic::AllListening);
            }
            Kind::Worker(_) => {}
        }
        topics
    }

    pub(super) fn tell(&mut self, port: u16, topic: Topic) -> io::Result<()> {
        self.watch(port).outbox.insert(topic);
        self.send_outbox(port)
    }

    pub(super) fn tell_all(&mut self, kind: Kind, topic: Topic) -> io::Result<()> {
        self.state.ports_of(kind).into_iter().try_for_each(|port| self.tell(port, topic))
    }

    /// For a topic that is about to leave the state.
    pub(super) fn withdraw(&mut self, kind: Kind, topic: Topic) {
        for port in self.state.ports_of(kind) {
            self.watch(port).outbox.remove(&topic);
        }
    }

    /// Sends what fits. The rest waits for room in the socket, or else for the next tick.
    pub(super) fn send_outbox(&mut self, port: u16) -> io::Result<()> {
        let mut wants_room = false;
        while let Some(&topic) = self.watches[&port].outbox.first() {
            let child = &self.state.children[&port];
            if let Some((message, descriptors)) = self.compose(child, topic)
                && let Err(error) = self.send(child, &message, &descriptors)
            {
                wants_room = error.kind() == io::ErrorKind::WouldBlock;
                break;
            }
            self.watch(port).outbox.pop_first();
        }
        let watch = self.watch(port);
        if std::mem::replace(&mut watch.wants_room, wants_room) != wants_room && !watch.is_deaf {
            let socket = &self.state.children[&port].socket;
            self.events.want_room(socket, Source::Control(port), wants_room)?;
        }
        Ok(())
    }

    pub(super) fn send(
        &self,
        child: &Child,
        message: &ToChild,
        descriptors: &[BorrowedFd],
    ) -> io::Result<()> {
        control::send(&child.socket, message, descriptors)?;
        child.slot.count_notice();
        if child.kind() == Kind::Controller {
            self.state.current().board.doorbell().ring();
        }
        Ok(())
    }

    /// None if the topic has left the state.
    fn compose(&self, child: &Child, topic: Topic) -> Option<(ToChild, Vec<BorrowedFd<'_>>)> {
        let state = &self.state;
        Some(match topic {
            Topic::Setup => self.setup(child),
            Topic::Stop => (ToChild::Stop, Vec::new()),
            Topic::Bell(port) => (ToChild::Bell(port), vec![state.bells.get(&port)?.as_fd()]),
            Topic::Arenas => (ToChild::Arenas(state.arenas.keys().copied().collect()), Vec::new()),
            Topic::Arena(arena) => (ToChild::Arena(arena), vec![state.arenas.get(&arena)?.as_fd()]),
            Topic::LinksThrough => (ToChild::LinksThrough(child.slot.links_handed()), Vec::new()),
            Topic::DeadAgent(agent) => (ToChild::DeadAgent(agent), Vec::new()),
            Topic::Configured => (ToChild::Configured, Vec::new()),
            Topic::Listening(id) => {
                (ToChild::Listening(id), vec![state.listening.get(&id)?.as_fd()])
            }
            Topic::AllListening => (ToChild::AllListening, Vec::new()),
            Topic::LifelineOf(connection) => {
                // A client that had to call again listens to its newest.
                match state.lifelines.iter().rfind(|(_, it)| it.connection == connection) {
                    Some((&number, _)) => self.compose(child, Topic::Lifeline(number))?,
                    None => (ToChild::NoLifeline(connection), Vec::new()),
                }
            }
            Topic::Lifeline(number) => {
                let Lifeline { connection, socket } = state.lifelines.get(&number)?;
                (ToChild::Lifeline { number, connection: *connection }, vec![socket.as_fd()])
            }
        })
    }

    fn setup(&self, child: &Child) -> (ToChild, Vec<BorrowedFd<'_>>) {
        let (terms, share) = (self.state.terms(child.service()), self.share(child));
        let replica_port = self.run.replica_port.as_ref().filter(|_| child.kind() == Kind::Journal);
        let setup = Setup {
            queue_manager: self.run.folder.name(),
            id: child.identity.id(),
            instance: child.service().instance,
            is_paired: terms.is_pair,
            cpu: child.identity.post.cpu(terms.placement),
            nice: terms.placement.nice,
            limit_bytes: terms.limit_bytes,
            share: share.map(|(share, _)| share),
            has_replica_port: replica_port.is_some(),
            web: (self.state.settings.as_ref().filter(|_| child.kind() == Kind::WEB))
                .map(|settings| Box::new(settings.web.clone())),
        };
        let (board, bell) = (&self.state.current().board, &self.state.bells[&child.port()]);
        let mut descriptors = vec![self.run.lock.as_fd(), board.as_fd(), bell.as_fd()];
        descriptors.extend(share.map(|(_, region)| region));
        descriptors.extend(replica_port.map(AsFd::as_fd));
        (ToChild::Setup(setup), descriptors)
    }

    fn share(&self, child: &Child) -> Option<(Share, BorrowedFd<'_>)> {
        let (state, service) = (&self.state, child.service());
        Some(match service.kind.needs() {
            Needs::Nothing => return None,
            Needs::FrozenSettings => (Share::FrozenSettings, self.run.frozen_settings.as_fd()),
            Needs::JournalArena => (Share::JournalArena, state.current().journal_arena.as_fd()),
            Needs::Pair => (Share::Pair, state.pairs[&service].as_fd()),
            Needs::CacheArena => {
                let mut arenas = state.arenas.iter();
                let (&arena, region) = arenas.find(|(it, _)| it.instance == service.instance)?;
                (Share::CacheArena(arena), region.as_fd())
            }
        })
    }
}
