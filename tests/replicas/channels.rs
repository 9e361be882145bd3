//! Channels and a cluster through a group. Messages go from A through the group to B, and the
//! applications at both ends notice nothing.

use crate::fixture::*;

const RETRIES: &str = "SHORTTMR(1) SHORTRTY(999999999)";
const DEPTH: usize = 40;

struct Chain {
    group: Replicas,
    a: Scratch,
    b: Scratch,
}

impl Chain {
    fn new() -> Self {
        let [a, b] = ["A", "B"].map(|name| {
            let scratch = Scratch::named(name, executables()).unwrap();
            scratch.create(&[]).and_then(|()| scratch.start()).unwrap();
            scratch
        });
        a.mqsc("DEFINE QREMOTE(WORKLOAD) RNAME(WORKLOAD) RQMNAME(QM1)").unwrap();
        let group = Replicas::three();
        group.define("DEFINE QREMOTE(WORKLOAD) RNAME(WORKLOAD) RQMNAME(B)");
        Self { group, a, b }
    }

    /// `queues` are the transmission queues of A and of the group.
    fn assert_exactly_once(&self, queues: [&str; 2]) {
        let Self { group, a, b } = self;
        let workload = Workload::across(a, b, Plan { max_depth: DEPTH, ..plan() }).unwrap();
        // More than can be waiting on B, so that getting so many shows both channels at work.
        let flows = || workload.wait_for_progress(2 * DEPTH).unwrap();
        for _ in 0..2 {
            flows();
            let (old, _) = group.kill_leader();
            group.restart(old);
            group.whole();
        }
        flows();
        let is_empty = |scratch: &Scratch, queue| {
            let status = scratch.mqsc(&format!("DISPLAY QSTATUS({queue}) CURDEPTH UNCOM")).unwrap();
            status.contains("CURDEPTH(0)") && status.contains("UNCOM(NO)")
        };
        let leader = &group[group.whole()];
        let report = workload.finish_when(|| is_empty(a, queues[0]) && is_empty(leader, queues[1]));
        assert!(report.is_clean(), "{report}");
    }
}

#[test]
fn a_receiver_and_a_sender_carry_on_exactly_once() {
    let chain = Chain::new();
    let leader = &chain.group[chain.group.whole()];
    let hops =
        [(&chain.a, leader, chain.group.port()), (leader, &chain.b, chain.b.listen().unwrap())];
    for (from, to, port) in hops {
        let (channel, queue) = (format!("CHANNEL({}.{})", from.name(), to.name()), to.name());
        to.mqsc(&format!("DEFINE {channel} CHLTYPE(RCVR)")).unwrap();
        from.mqsc(&format!("DEFINE QLOCAL({queue}) USAGE(XMITQ)")).unwrap();
        let route = format!("XMITQ({queue}) CONNAME('127.0.0.1({port})')");
        from.mqsc(&format!("DEFINE {channel} CHLTYPE(SDR) {route} {RETRIES}")).unwrap();
    }
    chain.assert_exactly_once(["QM1", "B"]);
}

#[test]
fn a_cluster_member_carries_on_exactly_once_and_stays_one_member() {
    let chain = Chain::new();
    let Chain { group, a, b } = &chain;
    let members =
        [(a, a.listen().unwrap()), (b, b.listen().unwrap()), (&group[group.whole()], group.port())];
    a.mqsc("ALTER QMGR REPOS(C)").and_then(|_| b.mqsc("ALTER QMGR REPOS(C)")).unwrap();
    for (index, (member, _)) in members.iter().enumerate() {
        for (kind, (to, port)) in
            [("CLUSRCVR", members[index]), ("CLUSSDR", members[(index + 1) % 2])]
        {
            let place = format!("CONNAME('127.0.0.1({port})') CLUSTER(C) {RETRIES}");
            member
                .mqsc(&format!("DEFINE CHANNEL(TO.{}) CHLTYPE({kind}) {place}", to.name()))
                .unwrap();
        }
    }
    let known = |scratch: &Scratch| {
        scratch.mqsc("DISPLAY CLUSQMGR(*)").unwrap_or_default().matches("CLUSQMGR(").count()
    };
    eventually("the cluster to form", || members.iter().all(|(member, _)| known(member) == 3));

    chain.assert_exactly_once(["SYSTEM.CLUSTER.TRANSMIT.QUEUE"; 2]);
    group.define("DEFINE QLOCAL(LATER) CLUSTER(C)");
    eventually("the new leader's queue to be known", || b.mqsc("DISPLAY QCLUSTER(LATER)").is_ok());
    assert_eq!([a, b].map(known), [3, 3]);
}
