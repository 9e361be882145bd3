//! Answering the commands on this host.

use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::sync::atomic::Ordering::Acquire;
use std::time::Duration;
use std::{io, thread};

use ipc::socket;
use process::control::{self, Incoming};
use protocol::operator::{MemberRole, Replica, Replication};
use replica::desk::{Answer, Request};

use crate::net::messages::{Pulse, Stage};
use crate::node::Node;
use crate::steward::has_quorum;
use crate::storage::{Changes, publication};

const REQUEST_TIME: Duration = Duration::from_secs(5);

/// Only the owner can reach the socket. Each caller has a thread, since a change may have to wait.
pub fn serve(node: &Arc<Node>, listener: &OwnedFd) -> io::Result<()> {
    loop {
        socket::wait_readable(listener, None)?;
        if let Some(caller) = socket::accept(listener)? {
            let node = Arc::clone(node);
            // A caller that is not answered asks again.
            let _ = thread::Builder::new().spawn(move || attend(&node, &caller));
        }
    }
}

fn attend(node: &Node, caller: &OwnedFd) -> io::Result<()> {
    socket::wait_readable(caller, Some(REQUEST_TIME))?;
    let Incoming::Message(request, _) = control::receive(caller)? else { return Ok(()) };
    let changes = match request {
        Request::Status => return control::send(caller, &Answer::Status(status(node)), &[]),
        Request::Publish(file) => publication(&node.folder, file),
        Request::Flush => Ok(Changes::default()),
    };
    let answer = changes.and_then(|changes| commit(node, changes));
    control::send(caller, &answer.unwrap_or_else(|error| Answer::Failed(error.to_string())), &[])
}

fn commit(node: &Node, changes: Changes) -> journal::store::Result<Answer> {
    if !node.is_serving.load(Acquire) {
        return Ok(match status(node) {
            Replication { role: MemberRole::Leader, .. } => Answer::Soon,
            Replication { leader: Some(leader), .. } => Answer::Failed(format!(
                "this replica does not lead; do it on replica {leader}, which does"
            )),
            _ => Answer::Failed("this replica does not lead, and knows of no leader".to_owned()),
        });
    }
    let core = node.core();
    if !core.runtime.block_on(node.propose(changes)) {
        let cause = "this replica stopped leading meanwhile; look on the new leader, and try again";
        return Ok(Answer::Failed(cause.to_owned()));
    }
    core.machine.flush().map(|()| Answer::Done)
}

/// While the voters are changing, a new one cannot yet make up for another loss.
fn is_voter(membership: &crate::raft::Membership, id: replica::MemberId) -> bool {
    let sets = membership.get_joint_config();
    !sets.is_empty() && sets.iter().all(|voters| voters.contains(&id))
}

fn status(node: &Node) -> Replication {
    let (own, metrics) = (*node.pulse.borrow(), node.core.get().map(|core| core.metrics()));
    let membership = metrics.as_ref().map(|it| it.membership_config.membership());
    let role_of = |pulse: Option<Pulse>| match (pulse, membership) {
        (Some(Pulse { leads: true, .. }), _) => MemberRole::Leader,
        (Some(Pulse { stage: Stage::Opening | Stage::Damaged, .. }), _) => MemberRole::Unknown,
        (Some(pulse), Some(membership)) if is_voter(membership, pulse.identity.id) => {
            MemberRole::Follower
        }
        (Some(_), Some(_)) => MemberRole::Learner,
        _ => MemberRole::Unknown,
    };
    let peers = node.roll.peers().into_iter().map(|(name, it)| (name, it.address, it.pulse));
    let mut all = Vec::from_iter(peers);
    all.push((node.config.name.clone(), node.config.address().to_owned(), Some(own)));
    all.sort_by(|one, other| one.0.cmp(&other.0));

    let claims =
        all.iter().filter_map(|(name, _, pulse)| Some((name, pulse.filter(|it| it.leads)?)));
    let leader = claims.max_by_key(|(_, pulse)| pulse.vote.map(|it| it.leader_id));
    // A leader knows better than pulses that are a moment old, and knows of those that are gone.
    let progress =
        metrics.as_ref().and_then(|it| Some((it.last_log_index?, it.replication.as_ref()?)));
    let lag_of = |name: &String, pulse: Option<Pulse>| {
        let (last, had) = match (progress, membership) {
            (Some((last, matched)), Some(membership)) => {
                let named = membership.nodes().find(|(_, it)| *it == name).map(|(id, _)| *id);
                (last, *matched.get(&pulse.map(|it| it.identity.id).or(named)?)?)
            }
            _ => (leader?.1.last_entry?.index, pulse?.last_entry),
        };
        Some(last.saturating_sub(had.map_or(0, |it| it.index)))
    };
    let describe = |(name, address, pulse): &(String, String, Option<Pulse>)| Replica {
        name: name.clone(),
        address: address.clone(),
        role: role_of(*pulse),
        connected: Some(pulse.is_some()),
        lag_entries: lag_of(name, *pulse),
    };
    Replication {
        name: node.config.name.clone(),
        role: role_of(Some(own)),
        term: metrics.as_ref().map(|it| it.current_term).or(node.office()).unwrap_or(0),
        quorum: has_quorum(node, membership, &node.roll.pulses(), |_| true),
        leader: leader.map(|(name, _)| name.clone()),
        members: all.iter().map(describe).collect(),
    }
}
