//! All the processes, and the rounds in which they take their steps.

use protocol::controller::Leftover;
use protocol::ids::ArenaId;

use crate::processes::AGENT_PORTS;
use crate::processes::agent::Agent;
use crate::processes::cache_manager::CacheManager;
use crate::processes::client::Client;
use crate::processes::consistency_manager::ConsistencyManager;
use crate::processes::controller::{Controller, Died};
use crate::processes::journal::Journal;
use crate::processes::signal_manager::SignalManager;
use crate::shared::{Arenas, Board, Shared};
use crate::workload::Workload;
use crate::{Event, Trace};

#[derive(Clone, Copy, Debug)]
pub enum Actor {
    Clients,
    Agent(usize),
    Primary,
    Backup,
    Journal,
    Cache(usize),
    SignalManager(usize),
    ConsistencyManager,
}

pub const ACTORS: [Actor; 11] = [
    Actor::Clients,
    Actor::Agent(0),
    Actor::Agent(1),
    Actor::Primary,
    Actor::Backup,
    Actor::Journal,
    Actor::Cache(0),
    Actor::Cache(1),
    Actor::SignalManager(0),
    Actor::SignalManager(1),
    Actor::ConsistencyManager,
];

pub struct World {
    pub shared: Shared,
    pub journal: Journal,
    pub clients: Vec<Client>,
    pub incarnation: Incarnation,
    /// The rounds that each actor has yet to sit out.
    pub pauses: [u32; ACTORS.len()],
}

/// The processes that keep nothing from one incarnation to the next.
pub struct Incarnation {
    /// Absent only during a takeover.
    controller: Option<Controller>,
    pub agents: [Agent; 2],
    pub caches: [CacheManager; 2],
    pub signal_managers: [SignalManager; 2],
    pub consistency_manager: ConsistencyManager,
}

impl Incarnation {
    fn start(shared: &mut Shared) -> Self {
        (shared.board, shared.arenas) = (Board::default(), Arenas::default());
        shared.arenas.create(ArenaId::JOURNAL);
        Self {
            controller: Some(Controller::start()),
            agents: AGENT_PORTS.map(|port| Agent::start(port, shared)),
            caches: [1, 2].map(CacheManager::new),
            signal_managers: [1, 2].map(SignalManager::new),
            consistency_manager: ConsistencyManager::default(),
        }
    }

    pub fn controller(&mut self) -> &mut Controller {
        self.controller.as_mut().expect("a takeover ends within its step")
    }
}

impl World {
    pub fn new(seed: u64, trace: Option<Trace>) -> Self {
        let mut shared = Shared::new(seed, trace);
        Self {
            journal: Journal::create(&mut shared),
            clients: Vec::new(),
            incarnation: Incarnation::start(&mut shared),
            pauses: [0; ACTORS.len()],
            shared,
        }
    }

    pub fn round(&mut self) {
        let interval_us = self.shared.random.u64(20..400);
        self.shared.pass_time(interval_us);
        for (index, actor) in ACTORS.into_iter().enumerate() {
            if self.pauses[index] > 0 {
                self.pauses[index] -= 1;
            } else if !self.shared.one_in(8) {
                self.step(actor);
            }
        }
    }

    fn step(&mut self, actor: Actor) {
        let Self { shared, incarnation, .. } = self;
        match actor {
            Actor::Clients => self.step_clients(),
            Actor::Agent(index) => incarnation.agents[index].step(shared),
            Actor::Primary => {
                if let Err(Died) = incarnation.controller().step(shared) {
                    self.bury_primary();
                }
            }
            Actor::Backup => incarnation.controller().step_backup(shared),
            Actor::Journal => self.journal.step(shared),
            Actor::Cache(index) => incarnation.caches[index].step(shared),
            Actor::SignalManager(index) => {
                incarnation.signal_managers[index].step(&mut self.clients, shared);
            }
            Actor::ConsistencyManager => incarnation.consistency_manager.step(shared),
        }
    }

    fn step_clients(&mut self) {
        let Self { shared, incarnation, clients, .. } = self;
        if clients.len() < shared.plan.clients && !shared.is_ending {
            clients.push(Client::new(Workload::default(), shared));
        }
        for client in clients.iter_mut().filter(|client| !client.has_ended) {
            if !shared.one_in(8) {
                client.step(&mut incarnation.agents, shared);
            }
            // Nothing else may ever end such a wait.
            client.has_ended |= shared.one_in(60) && shared.model.waits_without_limit(client.id);
        }
        for client in clients.extract_if(.., |client| client.has_ended) {
            trace!(shared, "client {} has gone", client.id);
            shared.model.gone(client.id);
            incarnation.consistency_manager.add(Leftover::Connection(client.id));
        }
    }

    pub fn bury_primary(&mut self) {
        let controller = &mut self.incarnation.controller;
        *controller = controller.take().and_then(|dead| dead.take_over(&mut self.shared));
        if controller.is_some() {
            self.shared.note(Event::Takeover);
        } else {
            self.shared.note(Event::DeathWithoutFilledBackup);
            self.reincarnate();
        }
    }

    /// Stops everything but the clients, and starts again from the journal.
    pub fn reincarnate(&mut self) {
        self.shared.model.end_incarnation();
        self.journal.end_incarnation();
        self.incarnation = Incarnation::start(&mut self.shared);
    }
}
