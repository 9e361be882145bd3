//! Founding the group, and keeping its voters the same as its living members.
//!
//! The founder begins as the only voter, and serves nobody. It takes in the others just as a leader
//! later takes in a replacement: as learners, which vote once they have caught up.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::sync::Arc;
use std::time::Duration;

use openraft::ChangeMembers;
use process::Failure;
use replica::{Identity, MemberId};
use tracing::info;

use crate::net::messages::Stage;
use crate::node::Node;
use crate::raft::Metrics;
use crate::storage::at_disk;

const TICK: Duration = Duration::from_millis(100);

pub async fn keep(node: Arc<Node>) -> Result<(), Failure> {
    join_or_found(&node).await?;
    let core = node.core();
    // A learner that has all that the leader had a tick ago has caught up.
    let mut horizon = None;
    loop {
        let metrics = core.metrics();
        if node.pulse.borrow().leads
            && let Some(change) = next_change(&node, &metrics, horizon)
        {
            // It fails if the leadership has gone, or an earlier change has yet to commit.
            if core.raft.change_membership(change, false).await.is_ok() {
                log_members(&core.metrics());
            }
        }
        horizon = core.metrics().last_log_index;
        tokio::time::sleep(TICK).await;
    }
}

/// Whether every member's name is among the voters, as it is from the end of the founding on.
pub fn is_founded(node: &Node, metrics: &Metrics) -> bool {
    let sets = metrics.membership_config.membership().get_joint_config();
    !sets.is_empty() && sets.iter().all(|voters| voters.len() == node.config.members.len())
}

async fn join_or_found(node: &Arc<Node>) -> Result<(), Failure> {
    let mut peers = node.roll.subscribe();
    if node.identity().group.is_none() {
        info!("the group forms once every member has been started");
    }
    while node.identity().group.is_none() {
        let Some(group) = choose_group(node) else {
            let _ = peers.changed().await;
            continue;
        };
        let node = Arc::clone(node);
        at_disk(move || {
            // An editor of the settings or the users then knows whose files they are.
            let folder = File::open(node.folder.path())?;
            folder.lock()?;
            node.change_identity(Identity { group: Some(group), ..node.identity() })
        })
        .await?;
    }
    let (core, own) = (node.core(), node.identity());
    if own.group == Some(own.id) && core.raft.is_initialized().await == Ok(false) {
        info!("this replica founds the group");
        core.machine.take_in_files()?;
        let founder = BTreeMap::from([(own.id, node.config.name.clone())]);
        let founded = core.raft.initialize(founder).await;
        founded.map_err(|error| Failure::Transient(format!("cannot found the group: {error}")))?;
    }
    Ok(())
}

/// Founding needs every member: two empty ones cannot know that the third has no messages.
fn choose_group(node: &Node) -> Option<MemberId> {
    let (own, pulses) = (node.identity(), node.roll.pulses());
    let is_first =
        pulses.iter().all(|(name, it)| !it.identity.is_converted && *name > node.config.name);
    let are_all_here = pulses.len() + 1 == node.config.members.len();
    (pulses.values().find_map(|it| it.identity.group))
        .or((are_all_here && (own.is_converted || is_first)).then_some(own.id))
}

fn next_change(
    node: &Node,
    metrics: &Metrics,
    horizon: Option<u64>,
) -> Option<ChangeMembers<MemberId, String>> {
    let (membership, own) = (metrics.membership_config.membership(), node.identity());
    let sets = membership.get_joint_config();
    if let [_, unfinished] = &sets[..] {
        return Some(ChangeMembers::ReplaceAllVoters(unfinished.clone()));
    }
    let mut present = node.roll.pulses();
    present.retain(|_, it| it.stage == Stage::Ready && it.identity.group == own.group);
    let holder_of = |name: &String| present.get(name).map(|it| it.identity.id);

    let is_replaced =
        |id: &MemberId| membership.get_node(id).and_then(holder_of).is_some_and(|it| it != *id);
    let replaced = BTreeSet::from_iter(membership.learner_ids().filter(is_replaced));
    if !replaced.is_empty() {
        return Some(ChangeMembers::RemoveNodes(replaced));
    }
    let mut newcomers =
        BTreeMap::from_iter(present.iter().map(|(name, it)| (it.identity.id, name.clone())));
    newcomers.retain(|id, _| membership.get_node(id).is_none());
    // The log lacks what the founder began with, so a newcomer must start from a snapshot.
    if !newcomers.is_empty() && metrics.purged.is_some() {
        return Some(ChangeMembers::AddNodes(newcomers));
    }

    let has_caught_up = |id: &MemberId| {
        let matched = metrics.replication.as_ref().and_then(|all| *all.get(id)?);
        matched.is_some_and(|it| Some(it.index) >= horizon)
    };
    let voter_named =
        |name: &String| membership.voter_ids().find(|id| membership.get_node(id) == Some(name));
    let choose = |name| holder_of(name).filter(has_caught_up).or_else(|| voter_named(name));
    let voters: BTreeSet<_> = node.config.members.keys().map(choose).collect::<Option<_>>()?;
    (sets.first() != Some(&voters)).then_some(ChangeMembers::ReplaceAllVoters(voters))
}

fn log_members(metrics: &Metrics) {
    let membership = metrics.membership_config.membership();
    let names = |ids: &mut dyn Iterator<Item = MemberId>| {
        BTreeSet::from_iter(ids.filter_map(|id| membership.get_node(&id)))
    };
    let (voters, learners) =
        (names(&mut membership.voter_ids()), names(&mut membership.learner_ids()));
    info!("the group's voters are {voters:?}, and its learners {learners:?}");
}
