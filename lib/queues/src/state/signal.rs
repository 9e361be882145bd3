//! Armed signals, and the processes that deliver them.

use std::collections::{BTreeMap, BTreeSet};

use mqi::GetOptions;
use protocol::ids::{ProcessId, SyncId};
use serde::{Deserialize, Serialize};

use super::connection::Wait;
use super::handle::HandleKey;
use super::{Indexing, State};
use crate::slab::Slot;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Signal {
    /// The get that armed it.
    pub sync: SyncId,
    pub wait: Wait,
    pub manager: u16,
    pub generation: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SignalManager {
    pub server: ProcessId,
    pub since_us: u64,
    /// Rises when the instance has lost its timers.
    pub generation: u32,
}

#[derive(Default)]
pub struct Signals {
    pub managers: BTreeMap<u16, SignalManager>,
    pub armed: BTreeMap<HandleKey, Signal>,
    pub failing_if_quiescing: BTreeSet<HandleKey>,
    /// The queues that have signals, though they are deleted or gets are inhibited.
    pub inhibited: BTreeSet<Slot>,
    by_generation: BTreeSet<(u16, u32, HandleKey)>,
}

impl Signals {
    /// Those armed with a generation of their manager that has since died.
    pub fn orphans(&self) -> impl Iterator<Item = HandleKey> {
        let lowest = HandleKey::default();
        self.managers.iter().flat_map(move |(&instance, manager)| {
            let older = (instance, 0, lowest)..(instance, manager.generation, lowest);
            self.by_generation.range(older).map(|(_, _, key)| *key)
        })
    }
}

impl State {
    pub(super) fn set_signal(&mut self, key: HandleKey, signal: Option<Signal>) {
        let old = match signal {
            Some(signal) => self.signals.armed.insert(key, signal),
            None => self.signals.armed.remove(&key),
        };
        for (signal, indexing) in [(old, Indexing::Remove), (signal, Indexing::Add)] {
            let Some(Signal { wait, manager, generation, .. }) = signal else { continue };
            indexing.member(&mut self.signals.by_generation, (manager, generation, key));
            if wait.get.options.has(GetOptions::FAIL_IF_QUIESCING) {
                indexing.member(&mut self.signals.failing_if_quiescing, key);
            }
            indexing.member(&mut self.queues.slab[wait.queue].users.signals, wait.waiter(key.0));
            self.index_inhibition(wait.queue);
        }
    }

    pub(super) fn index_inhibition(&mut self, slot: Slot) {
        let queue = self.queues.slab.get(slot);
        let is_due = queue.is_some_and(|it| {
            (it.settings.get_inhibited || it.definition.deleted) && !it.users.signals.is_empty()
        });
        let indexing = if is_due { Indexing::Add } else { Indexing::Remove };
        indexing.member(&mut self.signals.inhibited, slot);
    }
}
