//! Taking office, and being the journal's storage while it lasts.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Duration;

use journal::disk::RealDisk;
use journal::storage::Storage;
use journal::store::{Batch, Result};
use process::Failure;
use process::board::Milestone;
use protocol::controller::ToController;
use protocol::ids::JobNumber;
use protocol::stored::Key;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, timeout};
use tracing::info;

use crate::members;
use crate::net::messages::Stage;
use crate::node::Node;
use crate::storage::{Changes, Store, are_settings_outdated, at_disk};

const TICK: Duration = Duration::from_millis(100);
/// Supervisors that can start again with new settings have done so by then.
const RESTART_TIME: Duration = Duration::from_secs(2);
const MEMO_KEPT: Duration = Duration::from_secs(1);
const SETTINGS_LOOK: Duration = Duration::from_secs(1);

/// Returns once this member leads and has applied all that was ever committed.
pub async fn take(node: Arc<Node>) -> std::result::Result<(), Failure> {
    let core = node.core();
    await_election(&node).await;
    if !node.propose(Changes::default()).await {
        // The steward is about to end the incarnation.
        return Ok(());
    }
    let machine = core.machine.clone();
    at_disk(move || machine.flush()).await?;
    if !node.herald.board().has_reached(Milestone::Leading) {
        take_up_settings(&node).await;
        info!("this replica leads in term {}", node.office().unwrap_or_default());
        node.herald.announce(Milestone::Leading);
    }
    node.is_serving.store(true, Release);
    node.herald.wake();
    Ok(())
}

async fn await_election(node: &Node) {
    let (mut pulse, mut next_look) = (node.pulse.subscribe(), Instant::now());
    // Followers restart in turn, so that the leader is never without them all.
    let turn = node.config.members.keys().take_while(|name| **name != node.config.name).count();
    let mut outdated_looks = 0;
    while node.office().is_none() {
        let metrics = node.core().metrics();
        // The metrics may be older than the win that the pulse tells of.
        let own = *pulse.borrow_and_update();
        if let Some(won) = own.vote.filter(|_| own.leads)
            && members::is_founded(node, &metrics)
        {
            return node.take_office(won.leader_id.term);
        }
        if Instant::now() >= next_look && members::is_founded(node, &metrics) {
            next_look = Instant::now() + SETTINGS_LOOK;
            let are_ready = node.roll.pulses().values().all(|it| it.stage != Stage::Opening);
            outdated_looks += usize::from(are_ready && are_settings_outdated(&node.folder));
            if outdated_looks == turn + 1 {
                node.herald.announce(Milestone::Outdated);
            }
        }
        let _ = timeout(TICK, pulse.changed()).await;
    }
}

/// A new leader is a start, and so runs with the settings that are stored.
async fn take_up_settings(node: &Node) {
    if are_settings_outdated(&node.folder) {
        node.herald.announce(Milestone::Outdated);
        sleep(RESTART_TIME).await;
    }
}

pub struct Quorum {
    node: Arc<Node>,
    proposals: mpsc::UnboundedSender<Changes>,
    unsynced: Arc<AtomicUsize>,
}

impl Quorum {
    pub fn new(node: Arc<Node>) -> Self {
        // The controller bounds what is unsynced.
        let (proposals, mut proposed) = mpsc::unbounded_channel();
        let quorum = Self { node: Arc::clone(&node), proposals, unsynced: Arc::default() };
        let unsynced = Arc::clone(&quorum.unsynced);
        quorum.node.core().runtime.spawn(async move {
            while let Some(changes) = proposed.recv().await
                && node.propose(changes).await
            {
                process::fault::point("replica.committed");
                unsynced.fetch_sub(1, Release);
                node.herald.wake();
            }
        });
        quorum
    }

    /// A member keeps a message in both stores, and the last one may not be in its pulse yet.
    fn common_room_bytes(&self) -> u64 {
        (u64::from(self.node.common_spare_mebibytes.load(Relaxed)) << 20) / 3
    }
}

impl Storage for Quorum {
    type Disk = RealDisk;

    fn write(&mut self, batch: &mut Batch) -> Result<()> {
        self.unsynced.fetch_add(1, Relaxed);
        // After a proposal has failed, nothing is ever synced again.
        let _ = self.proposals.send(batch.changes().collect());
        Ok(())
    }

    fn unsynced(&self) -> usize {
        self.unsynced.load(Acquire)
    }

    fn read<T>(&mut self, action: impl FnOnce(&mut Store) -> Result<T>) -> Result<T> {
        self.node.core().machine.with_store(action)
    }

    fn restore(&mut self, job: JobNumber, after: Option<Key>) -> Result<ToController> {
        let machine = &self.node.core().machine;
        let slice = machine.restore(job, after)?;
        if matches!(slice, ToController::Restored { last: true, .. }) {
            let memo = machine.take_memo();
            // Freeing it takes a while, and clients are waiting.
            self.node.core().runtime.spawn(async move {
                sleep(MEMO_KEPT).await;
                at_disk(|| drop(memo)).await;
            });
        }
        Ok(slice)
    }

    fn room(&self) -> u64 {
        let core = self.node.core();
        core.machine.room_bytes().min(core.log.room_bytes()).min(self.common_room_bytes())
    }

    fn reserve(&mut self, bytes: u64) -> Result<bool> {
        let core = self.node.core();
        Ok(self.common_room_bytes() >= bytes
            && core.machine.with_store(|store| store.reserve(bytes))?
            && core.log.with_store(|store| store.reserve(bytes))?)
    }

    fn sizes(&self) -> (u64, u64) {
        self.node.core().machine.sizes()
    }

    fn check(&self) -> std::result::Result<(), Failure> {
        self.node.check()
    }
}
