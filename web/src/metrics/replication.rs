//! The metrics of a replica. A queue manager that is not replicated has no series of them.

use std::fmt;

use protocol::operator::{MemberRole, Replica, Replication};

use super::exposition::{Exposition, Family, Gauge};

/// A family, and how to read its value if this replica knows it.
type Row<T> = (Family, fn(&T) -> Option<u64>);

#[rustfmt::skip]
const OWN: [Row<Replication>; 3] = [
    ((Gauge, "replica_leading", "1 if this replica is the leader."), |it| Some((it.role == MemberRole::Leader).into())),
    ((Gauge, "replica_quorum", "1 if it is in touch with a majority of the voters."), |it| Some(it.quorum.into())),
    ((Gauge, "replica_term", "Rises with each election."), |it| (it.term > 0).then_some(it.term)),
];

#[rustfmt::skip]
const MEMBERS: [Row<Replica>; 3] = [
    ((Gauge, "replica_member_connected", "1 if this replica is in touch with the member."), |it| it.connected.map(u64::from)),
    ((Gauge, "replica_member_voting", "0 until a new member has caught up."), is_voting),
    ((Gauge, "replica_member_lag_entries", "How many of the leader's entries it lacks."), |it| it.lag_entries),
];

fn is_voting(member: &Replica) -> Option<u64> {
    match member.role {
        MemberRole::Leader | MemberRole::Follower => Some(1),
        MemberRole::Learner => Some(0),
        MemberRole::Unknown => None,
    }
}

pub fn encode(out: &mut Exposition, replication: Option<&Replication>) -> fmt::Result {
    for (family, read) in OWN {
        out.each(family, replication.and_then(read).map(|value| ([], value)))?;
    }
    let members = replication.map_or(&[][..], |it| &it.members);
    MEMBERS.iter().try_for_each(|&(family, read)| {
        out.each(family, members.iter().filter_map(|it| Some(([("member", &*it.name)], read(it)?))))
    })
}
