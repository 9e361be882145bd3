//! What both supervisors know. [`State::apply`] is the only code that changes it.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use ipc::PidFd;
use pair::Pair;
use process::control::Descriptors;
use process::slot::Slot;
use process::{Board, Step};
use protocol::ids::{ArenaId, ConnectionId, ListenerId, ProcessId};
use protocol::settings::Settings;
use serde::{Deserialize, Serialize};

use crate::restart::Streak;
use crate::table::{Kind, Post, Service, Terms};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Phase {
    /// The last incarnation's children, if any, are being killed, and the next has not begun.
    #[default]
    Clearing,
    /// The incarnation has not yet been protected.
    Starting,
    Running,
    /// The children are being stopped for good.
    Stopping,
}

/// What can fail again and again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Subject {
    Child(Service),
    Supervisor,
    Incarnation,
}

/// One checkpoint.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Change {
    Settings(Box<Settings>),
    Phase(Phase),
    /// With the board and the journal's arena. It drops all that belonged to
    /// the last incarnation, and begins [`Phase::Starting`].
    Incarnation {
        started: Duration,
    },
    /// With the region.
    Pair(Service),
    Streak(Subject, Streak),
    /// With the eventfd.
    Bell(u16),
    /// With the pidfd and the control socket.
    Child(Identity),
    ChildStopping(u16),
    ChildGone(u16),
    /// With the region.
    Arena(ArenaId),
    ArenaGone(ArenaId),
    /// With the socket.
    Lifeline(u64, ConnectionId),
    LifelineGone(u64),
    DeadAgent(ProcessId),
    DeadAgentGone(ProcessId),
    /// With the socket.
    Listening(ListenerId),
    ListeningGone(ListenerId),
    /// The backup now has everything.
    Filled,
}

#[derive(Debug, Default)]
pub struct State {
    pub is_filled: bool,
    pub phase: Phase,
    /// From the config manager. They outlast every incarnation.
    pub settings: Option<Box<Settings>>,
    pub incarnation: Option<Incarnation>,
    pub pairs: BTreeMap<Service, Pair>,
    streaks: BTreeMap<Subject, Streak>,
    /// By port.
    pub bells: BTreeMap<u16, OwnedFd>,
    /// By port.
    pub children: BTreeMap<u16, Child>,
    /// The cache managers' arenas.
    pub arenas: BTreeMap<ArenaId, OwnedFd>,
    pub lifelines: BTreeMap<u64, Lifeline>,
    /// Agents that the consistency manager has not yet settled. Their ports stay vacant.
    pub dead_agents: BTreeSet<ProcessId>,
    /// Copies of the listener's TCP sockets, so that its death refuses nobody.
    pub listening: BTreeMap<ListenerId, OwnedFd>,
}

#[derive(Debug)]
pub struct Incarnation {
    pub started: Duration,
    pub board: Board,
    pub journal_arena: OwnedFd,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Identity {
    pub post: Post,
    pub launch: u32,
    pub pid: u32,
    pub started: Duration,
}

#[derive(Debug)]
pub struct Child {
    pub identity: Identity,
    /// It has been told to stop, or is about to be, so its exit is no failure.
    pub is_stopping: bool,
    pub pidfd: PidFd,
    pub socket: OwnedFd,
    pub slot: Slot,
}

#[derive(Debug)]
pub struct Lifeline {
    pub connection: ConnectionId,
    pub socket: OwnedFd,
}

impl State {
    pub fn apply(&mut self, change: Change, mut attached: Descriptors) -> io::Result<()> {
        match change {
            Change::Settings(settings) => self.settings = Some(settings),
            Change::Phase(phase) => {
                self.phase = phase;
                if !self.is_serving() {
                    self.listening.clear();
                }
            }
            Change::Incarnation { started } => {
                self.incarnation = Some(Incarnation {
                    started,
                    board: Board::open(attached.take()?)?,
                    journal_arena: attached.take()?,
                });
                self.pairs.clear();
                self.bells.clear();
                self.arenas.clear();
                self.dead_agents.clear();
                self.phase = Phase::Starting;
            }
            Change::Pair(service) => {
                let pair = Pair::open(attached.take()?).step("map a pair's region")?;
                self.pairs.insert(service, pair);
            }
            Change::Streak(subject, streak) => _ = self.streaks.insert(subject, streak),
            Change::Bell(port) => _ = self.bells.insert(port, attached.take()?),
            Change::Child(identity) => {
                let (pidfd, socket) = (attached.take()?.into(), attached.take()?);
                let slot = self.current().board.slot(identity.post.port);
                let child = Child { identity, is_stopping: false, pidfd, socket, slot };
                self.children.insert(identity.post.port, child);
            }
            Change::ChildStopping(port) => {
                self.children.entry(port).and_modify(|child| child.is_stopping = true);
            }
            Change::ChildGone(port) => _ = self.children.remove(&port),
            Change::Arena(arena) => _ = self.arenas.insert(arena, attached.take()?),
            Change::ArenaGone(arena) => _ = self.arenas.remove(&arena),
            Change::Lifeline(number, connection) => {
                self.lifelines.insert(number, Lifeline { connection, socket: attached.take()? });
            }
            Change::LifelineGone(number) => _ = self.lifelines.remove(&number),
            Change::DeadAgent(agent) => _ = self.dead_agents.insert(agent),
            Change::DeadAgentGone(agent) => _ = self.dead_agents.remove(&agent),
            Change::Listening(listener) => _ = self.listening.insert(listener, attached.take()?),
            Change::ListeningGone(listener) => _ = self.listening.remove(&listener),
            Change::Filled => self.is_filled = true,
        }
        Ok(())
    }

    /// The changes that make an empty state equal to this one, short of [`Change::Filled`].
    pub fn snapshot(&self) -> Vec<(Change, Vec<BorrowedFd<'_>>)> {
        let mut changes = Vec::new();
        changes.extend(self.settings.clone().map(|it| (Change::Settings(it), Vec::new())));
        if let Some(Incarnation { started, board, journal_arena }) = &self.incarnation {
            let regions = vec![board.as_fd(), journal_arena.as_fd()];
            changes.push((Change::Incarnation { started: *started }, regions));
        }
        changes.push((Change::Phase(self.phase), Vec::new()));
        for (&service, pair) in &self.pairs {
            changes.push((Change::Pair(service), vec![pair.as_fd()]));
        }
        for (&subject, &streak) in &self.streaks {
            changes.push((Change::Streak(subject, streak), Vec::new()));
        }
        for (&port, bell) in &self.bells {
            changes.push((Change::Bell(port), vec![bell.as_fd()]));
        }
        for (&port, Child { identity, is_stopping, pidfd, socket, .. }) in &self.children {
            changes.push((Change::Child(*identity), vec![pidfd.as_fd(), socket.as_fd()]));
            changes.extend(is_stopping.then(|| (Change::ChildStopping(port), Vec::new())));
        }
        for (&arena, region) in &self.arenas {
            changes.push((Change::Arena(arena), vec![region.as_fd()]));
        }
        for (&number, Lifeline { connection, socket }) in &self.lifelines {
            changes.push((Change::Lifeline(number, *connection), vec![socket.as_fd()]));
        }
        for (&listener, socket) in &self.listening {
            changes.push((Change::Listening(listener), vec![socket.as_fd()]));
        }
        changes.extend(self.dead_agents.iter().map(|&id| (Change::DeadAgent(id), Vec::new())));
        changes
    }

    /// The incarnation, which there always is while there are children or they may be started.
    pub fn current(&self) -> &Incarnation {
        self.incarnation.as_ref().expect("an incarnation has begun")
    }

    /// Whether children that die are replaced.
    pub fn is_serving(&self) -> bool {
        matches!(self.phase, Phase::Starting | Phase::Running)
    }

    pub fn streak(&self, subject: Subject) -> Streak {
        self.streaks.get(&subject).copied().unwrap_or_default()
    }

    pub fn children_of(&self, kind: Kind) -> impl Iterator<Item = &Child> {
        self.children.values().filter(move |child| child.kind() == kind)
    }

    /// A service's processes: two at most, unless they are agents.
    pub fn halves_of(&self, service: Service) -> impl Iterator<Item = &Child> {
        self.children.values().filter(move |child| child.service() == service)
    }

    pub fn terms(&self, service: Service) -> Terms<'_> {
        service.terms(self.settings.as_deref())
    }

    /// False for every kind that is never a pair.
    pub fn is_primary(&self, child: &Child) -> bool {
        match self.pairs.get(&child.service()) {
            Some(pair) => pair.status().primary == Some(child.identity.pid),
            None => child.slot.is_serving(),
        }
    }

    pub fn controllers(&self) -> Option<pair::Status> {
        self.pairs.get(&Kind::Controller.service()).map(Pair::status)
    }

    pub fn ports_of(&self, kind: Kind) -> Vec<u16> {
        self.children_of(kind).map(Child::port).collect()
    }
}

impl Identity {
    pub fn id(self) -> ProcessId {
        ProcessId { launch: self.launch, port: self.post.port }
    }
}

/// As the log names a process.
impl std::fmt::Display for Identity {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}[{}]", self.post.service.kind.executable(), self.pid)
    }
}

impl Child {
    pub fn kind(&self) -> Kind {
        self.service().kind
    }

    pub fn service(&self) -> Service {
        self.identity.post.service
    }

    pub fn port(&self) -> u16 {
        self.identity.post.port
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::Half;

    fn apply(state: &mut State, change: Change, descriptors: &[BorrowedFd]) {
        let copies: Vec<_> =
            descriptors.iter().map(|it| it.try_clone_to_owned().unwrap()).collect();
        state.apply(change, copies.into()).unwrap();
    }

    fn describe(state: &State) -> Vec<String> {
        state
            .snapshot()
            .iter()
            .map(|(change, attached)| format!("{change:?} {}", attached.len()))
            .collect()
    }

    #[test]
    fn a_snapshot_rebuilds_the_state_and_only_lifelines_and_settings_outlive_an_incarnation() {
        let (board, pair) = (Board::create().unwrap(), Pair::create().unwrap());
        let (regions, any) = ([board.as_fd(); 2], [pair.as_fd(); 2]);
        let post = Post { service: Kind::Agent.service(), half: Half::Only, port: 5 };
        let incarnation = Change::Incarnation { started: Duration::ZERO };
        let mut primary = State::default();
        apply(&mut primary, incarnation.clone(), &regions);
        for change in [
            Change::Phase(Phase::Running),
            Change::Settings(Box::default()),
            Change::Pair(Kind::Controller.service()),
            Change::Bell(5),
            Change::Child(Identity { post, launch: 2, pid: 3, started: Duration::ZERO }),
            Change::ChildStopping(5),
            Change::Arena(ArenaId { instance: 1, generation: 1 }),
            Change::Lifeline(1, ConnectionId::default()),
            Change::DeadAgent(ProcessId { launch: 1, port: 6 }),
        ] {
            apply(&mut primary, change, &any);
        }

        let mut backup = State::default();
        for (change, descriptors) in primary.snapshot() {
            apply(&mut backup, change, &descriptors);
        }
        assert_eq!(describe(&backup), describe(&primary));
        assert_eq!((describe(&backup).len(), backup.phase), (10, Phase::Running));

        apply(&mut backup, Change::ChildGone(5), &[]);
        apply(&mut backup, incarnation, &regions);
        assert_eq!((describe(&backup).len(), backup.lifelines.len()), (4, 1));
    }
}
