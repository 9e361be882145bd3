//! A model of one signal manager instance: its timers, and its notifications.

use std::collections::BTreeMap;

use protocol::controller::{FromController, Job, SignalId, ToController};
use protocol::ids::ProcessId;

use super::SIGNAL_PORTS;
use super::client::Client;
use crate::shared::Shared;

struct Timer {
    deadline_us: u64,
    is_reported: bool,
}

pub struct SignalManager {
    instance: u16,
    starts: usize,
    process: Option<ProcessId>,
    generation: Option<u32>,
    timers: BTreeMap<SignalId, Timer>,
}

impl SignalManager {
    pub fn new(instance: u16) -> Self {
        Self { instance, starts: 0, process: None, generation: None, timers: BTreeMap::new() }
    }

    pub fn kill(&mut self, has_backup: bool) {
        self.process = None;
        self.timers.values_mut().for_each(|timer| timer.is_reported = false);
        if !has_backup {
            self.generation = None;
            self.timers.clear();
        }
    }

    pub fn step(&mut self, clients: &mut [Client], shared: &mut Shared) {
        let Some(id) = self.process else { return self.start(shared) };
        if let Some(FromController::Job { lane, number, job }) = shared.board.receive(id) {
            match job {
                Job::StartTimer { signal, deadline_us } => {
                    self.timers.insert(signal, Timer { deadline_us, is_reported: false });
                }
                Job::StopTimer { signal } => _ = self.timers.remove(&signal),
                Job::Notify { signal, reason } => {
                    self.timers.remove(&signal);
                    (clients.iter_mut().filter(|client| client.id == signal.connection))
                        .for_each(|client| client.notify(signal, reason));
                }
                other => panic!("a signal manager was given {other:?}"),
            }
            shared.board.send(id, ToController::Done { lane, job: number });
        }
        for (&signal, timer) in &mut self.timers {
            if timer.deadline_us <= shared.now.steady_us && !timer.is_reported {
                timer.is_reported = true;
                shared.board.send(id, ToController::SignalExpired(signal));
            }
        }
    }

    fn start(&mut self, shared: &mut Shared) {
        self.starts += 1;
        let id = shared.launch(SIGNAL_PORTS[usize::from(self.instance) - 1][self.starts % 2]);
        self.process = Some(id);
        let generation = *self.generation.get_or_insert(id.launch);
        let (instance, since_us) = (self.instance, shared.now.steady_us);
        shared.board.send(id, ToController::SignalManagerUp { instance, generation, since_us });
    }
}
