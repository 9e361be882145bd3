//! Keeps this member's pulse, decides when it stands for election, and ends its incarnation when it
//! may lead no longer. It never waits for the disk.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use openraft::ServerState;
use process::Failure;
use process::board::Milestone;
use tracing::{info, warn};

use crate::net::messages::{Pulse, Stage};
use crate::node::Node;
use crate::raft::{Membership, Metrics, Vote, is_quorum};
use crate::settled::Settled;

const TICK: Duration = Duration::from_millis(100);
/// Tells an idle follower what is committed, and an outvoted leader that it is.
const HEARTBEAT: Duration = Duration::from_millis(400);
/// How long the better candidate has the field to itself, and how long a first election may take.
const ELECTION_TIME: Duration = Duration::from_millis(300);
const ELECTION_DOUBLINGS_MAX: u32 = 4;
/// A leader that cannot commit makes way, even if everybody answers.
const STALL: Duration = Duration::from_secs(30);

type Pulses = BTreeMap<String, Pulse>;

struct Steward {
    node: Arc<Node>,
    started: Instant,
    /// Since there was last a leader, or this member's vote changed.
    undecided_since: Instant,
    lost_elections: u32,
    next_election: Instant,
    next_heartbeat: Instant,
    is_deposed: bool,
}

pub async fn run(node: Arc<Node>) {
    let (mut peers, now) = (node.roll.subscribe(), Instant::now());
    let mut steward = Steward {
        node: Arc::clone(&node),
        started: now,
        undecided_since: now,
        lost_elections: 0,
        next_election: now,
        next_heartbeat: now,
        is_deposed: false,
    };
    loop {
        let mut raft_news = node.core.get().map(|core| core.raft.server_metrics());
        raft_news.iter_mut().for_each(|it| it.mark_unchanged());
        steward.look().await;
        tokio::select! {
            _ = peers.changed() => {}
            Some(()) = async { raft_news.as_mut()?.changed().await.ok() } => {}
            () = node.news.notified() => {}
            () = tokio::time::sleep(TICK) => {}
        }
    }
}

/// Whether this member and the others whose pulses `count` are a quorum. Until its stores are
/// open it can go only by their number.
pub fn has_quorum(
    node: &Node,
    membership: Option<&Membership>,
    pulses: &Pulses,
    counts: impl Fn(&Pulse) -> bool,
) -> bool {
    let counted = pulses.values().filter(|it| it.stage != Stage::Damaged && counts(it));
    let mut ids = Vec::from_iter(counted.map(|it| it.identity.id));
    ids.push(node.identity().id);
    match membership {
        Some(membership) => is_quorum(membership, |id| ids.contains(&id)),
        None => 2 * ids.len() > node.config.members.len(),
    }
}

/// Without a quorum in touch nothing commits anyway, and no disk is to blame.
fn common_spare_mebibytes(node: &Node, membership: &Membership, pulses: &Pulses) -> u32 {
    let is_common =
        |&spare: &u32| has_quorum(node, Some(membership), pulses, |it| it.spare_mebibytes >= spare);
    pulses.values().map(|it| it.spare_mebibytes).filter(is_common).max().unwrap_or(u32::MAX)
}

/// Whether this member's vote went to the other, whose pulse has yet to tell of a win. A winner's
/// entries may come before its pulse does, and make this member look the better candidate.
fn may_have_won(other: &Pulse, own_vote: Option<Vote>) -> bool {
    own_vote.is_some_and(|vote| {
        vote.leader_id.voted_for() == Some(other.identity.id)
            && other.vote < Some(Vote { committed: true, ..vote })
            // A leader that restarts forgets its win, but keeps the entries of its term.
            && other.last_entry.is_none_or(|it| it.leader_id < vote.leader_id)
    })
}

impl Steward {
    async fn look(&mut self) {
        let node = Arc::clone(&self.node);
        let (core, pulses) = (node.core.get(), node.roll.pulses());
        // Read first, since an office is taken only after the election that the metrics show.
        let office = node.office();
        let (metrics, last_entry) = match core {
            Some(core) => {
                let settled = Settled::of(&core.raft).await;
                (Some(settled.metrics), settled.last_entry)
            }
            None => (None, None),
        };
        if let Some(Err(fatal)) = metrics.as_ref().map(|it| &it.running_state) {
            return node.fail(Failure::Transient(fatal.to_string()));
        }
        let objection = self.objection(office, metrics.as_ref(), &pulses);
        if let (Some(term), Some(cause), false) = (office, objection, self.is_deposed) {
            warn!("this replica stops leading in term {term}: {cause}");
            self.is_deposed = true;
            node.herald.announce(Milestone::Deposed);
        }
        let leads = objection.is_none() && !self.is_deposed;
        let pulse = Pulse {
            identity: node.identity(),
            stage: match core {
                Some(_) => Stage::Ready,
                None if node.is_damaged.load(Relaxed) => Stage::Damaged,
                None => Stage::Opening,
            },
            vote: metrics.as_ref().map(|it| it.vote),
            last_entry,
            leads,
            has_leader: leads || pulses.values().any(|it| it.leads),
            spare_mebibytes: node.spare_mebibytes.load(Relaxed),
        };
        let (earlier, now) = (*node.pulse.borrow(), Instant::now());
        node.pulse.send_if_modified(|own| pulse.is_news_after(&std::mem::replace(own, pulse)));
        if pulse.has_leader || earlier.has_leader || pulse.vote != earlier.vote {
            self.undecided_since = now;
        }
        if pulse.has_leader {
            (self.lost_elections, self.next_election) = (0, now);
        }

        let (Some(core), Some(metrics)) = (core, metrics) else { return };
        let membership = metrics.membership_config.membership();
        let spare = common_spare_mebibytes(&node, membership, &pulses).min(pulse.spare_mebibytes);
        node.common_spare_mebibytes.store(spare, Relaxed);
        // A fatal error shows in the next metrics.
        if metrics.state == ServerState::Leader {
            if now >= self.next_heartbeat {
                self.next_heartbeat = now + HEARTBEAT;
                let _ = core.raft.trigger().heartbeat().await;
            }
        } else if office.is_none() && self.should_stand(&pulse, membership, &pulses) {
            info!(
                "there is no leader, and this replica stands in term {}",
                metrics.current_term + 1
            );
            let time = ELECTION_TIME * (1 << self.lost_elections.min(ELECTION_DOUBLINGS_MAX));
            self.next_election = now + time.mul_f32(1.0 + fastrand::f32());
            self.lost_elections += 1;
            let _ = core.raft.trigger().elect().await;
        }
    }

    /// Why this member does not lead, if it does not.
    fn objection(
        &self,
        office: Option<u64>,
        metrics: Option<&Metrics>,
        pulses: &Pulses,
    ) -> Option<&'static str> {
        let node = &self.node;
        let is_elected = match metrics {
            Some(it) => {
                it.state == ServerState::Leader && office.is_none_or(|term| term == it.current_term)
            }
            None => office.is_some(),
        };
        let membership = metrics.map(|it| it.membership_config.membership());
        let is_loyal = |pulse: &Pulse| {
            metrics.zip(pulse.vote).is_none_or(|(own, its)| its.leader_id <= own.vote.leader_id)
        };
        // The successor of a journal that led has heard nobody yet.
        let is_new = office.is_some() && self.started.elapsed() < node.config.patience();
        if node.is_damaged.load(Relaxed) {
            Some("its stores are damaged")
        } else if !is_elected {
            Some("there has been a newer election")
        } else if !is_new && !has_quorum(node, membership, pulses, is_loyal) {
            Some("it hears no quorum")
        } else if node.proposed_at().is_some_and(|at| at.elapsed() > STALL) {
            Some("a write has found no quorum of disks for too long")
        } else {
            None
        }
    }

    /// Only with the votes in sight, so that a member that is cut off disturbs nobody.
    fn should_stand(&self, own: &Pulse, membership: &Membership, pulses: &Pulses) -> bool {
        let is_voter = |pulse: &Pulse| membership.voter_ids().any(|id| id == pulse.identity.id);
        let is_free = |pulse: &Pulse| pulse.stage == Stage::Ready && !pulse.has_leader;
        let would_vote = |pulse: &Pulse| is_free(pulse) && pulse.last_entry <= own.last_entry;
        let is_better = |(name, pulse): (&String, &Pulse)| {
            let is_ahead = (pulse.last_entry, &self.node.config.name) > (own.last_entry, name);
            is_voter(pulse)
                && pulse.stage == Stage::Ready
                && (is_ahead || may_have_won(pulse, own.vote))
        };
        let betters = pulses.iter().filter(|&peer| is_better(peer)).map(|_| ELECTION_TIME * 2);
        is_voter(own)
            && !own.has_leader
            && Instant::now() >= self.next_election
            && self.undecided_since.elapsed() >= betters.sum::<Duration>()
            && has_quorum(&self.node, Some(membership), pulses, would_vote)
    }
}

#[cfg(test)]
mod tests {
    use replica::Identity;

    use super::*;
    use crate::raft::LogId;

    #[test]
    fn only_the_member_that_has_our_vote_and_has_not_told_its_outcome_is_waited_for() {
        let of_member_7 = |vote, writer: Vote| Pulse {
            identity: Identity { id: 7, group: None, is_converted: false },
            stage: Stage::Ready,
            vote: Some(vote),
            last_entry: Some(LogId::new(writer.leader_id, 20)),
            leads: false,
            has_leader: false,
            spare_mebibytes: 0,
        };
        let (earlier, standing, won) =
            (Vote::new_committed(3, 9), Vote::new(4, 7), Vote::new_committed(4, 7));
        for (own, its, is_waited_for) in [
            (standing, earlier, true),
            (standing, standing, true),
            (won, earlier, true),
            (won, standing, true),
            // It has led and leads no longer, or has voted for another since.
            (won, won, false),
            (won, Vote::new(5, 9), false),
            (earlier, earlier, false),
            (Vote::new(4, 9), earlier, false),
        ] {
            let other = of_member_7(its, earlier);
            assert_eq!(may_have_won(&other, Some(own)), is_waited_for, "{own}, {its}");
        }
        let restarted_leader = of_member_7(standing, won);
        assert!(!may_have_won(&restarted_leader, Some(won)));
    }
}
