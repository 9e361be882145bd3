//! Keeping the log short. A member that has missed more than it holds gets a snapshot.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crate::node::Node;
use crate::raft::Metrics;

const TICK: Duration = Duration::from_millis(100);
const KEPT_BYTES: u64 = 16 << 20;
/// So that each purge is worth its sync.
const SLACK_BYTES: u64 = 2 << 20;
/// For a member that is in touch and behind, a leader keeps this and as much again as a snapshot.
/// With less, one that is taking a snapshot would need another by the end of it.
const CATCH_UP_BYTES: u64 = 256 << 20;

/// Ends only with Raft.
pub async fn keep_short(node: Arc<Node>) -> Option<()> {
    let core = node.core();
    loop {
        tokio::time::sleep(TICK).await;
        let metrics = core.metrics();
        let Some(last) = last_unwanted(&node, &metrics) else { continue };
        if metrics.purged.is_some_and(|purged| purged.index >= last) {
            continue;
        }
        // openraft purges only what a snapshot has, and the next tick sees this one.
        if metrics.snapshot.is_none_or(|snapshot| snapshot.index < last) {
            core.raft.trigger().snapshot().await.ok()?;
        }
        core.raft.trigger().purge_log(last).await.ok()?;
    }
}

fn last_unwanted(node: &Node, metrics: &Metrics) -> Option<u64> {
    let core = node.core();
    // The founder's first entry goes at once, which makes everyone else start from a snapshot.
    let applied = metrics.last_applied.map(|it| it.index);
    if metrics.purged.is_none() {
        return applied;
    }
    let is_full = node.spare_mebibytes.load(Relaxed) == 0;
    if !is_full {
        core.log.index_behind(KEPT_BYTES + SLACK_BYTES)?;
    }
    let pulses = node.roll.pulses();
    let is_present = |id| pulses.values().any(|it| it.identity.id == id);
    let followers = metrics.replication.iter().flatten().filter(|(id, _)| is_present(**id));
    let had_by_all = followers.map(|(_, matched)| matched.map(|it| it.index)).min();
    let usual = core.log.index_behind(KEPT_BYTES);
    match had_by_all {
        // On a full disk the log keeps only what spares a follower a snapshot.
        had if is_full => had.unwrap_or(applied).max(usual).min(applied),
        Some(had) if had < usual => {
            had.max(core.log.index_behind(CATCH_UP_BYTES + core.machine.sizes().0))
        }
        _ => usual,
    }
}
