//! The controller's part in clusters. It keeps the facts and routes by them. What to learn and
//! whom to tell is the repository manager's business.

mod binding;
mod candidates;
mod choosing;
mod commands;
mod display;
mod repository;
mod rerouting;

use cluster::Name;

use super::Turn;
use crate::slab::Slot;
use crate::state::Change;
use crate::state::cluster::ClusterChange;
use crate::{Now, State};

#[derive(Clone, Copy, Debug)]
pub(super) enum ClusterChore {
    DemandManager,
    /// Ends the repository manager's wait for a message, so that it polls.
    RouseManager(Slot),
    Reroute,
}

impl State {
    pub(super) fn cluster_chore(&self, now: Now) -> Option<ClusterChore> {
        let clusters = &self.clusters;
        if !clusters.is_involved() {
            return None;
        }
        if !clusters.is_manager_demanded {
            return Some(ClusterChore::DemandManager);
        }
        (self.idle_manager().map(ClusterChore::RouseManager)).or_else(|| {
            let is_due = self.next_sweep_us().is_some_and(|at_us| at_us <= now.steady_us);
            is_due.then_some(ClusterChore::Reroute)
        })
    }

    fn own_name(&self) -> Option<Name> {
        self.manager.as_ref().map(|manager| manager.name.into())
    }

    fn system_queue(&self, name: &str) -> Option<Slot> {
        self.queues.named(name.parse().ok()?).map(|(slot, _)| slot)
    }
}

impl Turn<'_> {
    pub(super) fn do_cluster_chore(&mut self, chore: ClusterChore) {
        match chore {
            ClusterChore::DemandManager => self.demand_manager(),
            ClusterChore::RouseManager(slot) => self.rouse_manager(slot),
            ClusterChore::Reroute => self.reroute(),
        }
    }

    fn record_cluster(&mut self, change: ClusterChange) {
        self.record(Change::Cluster(change));
    }
}
