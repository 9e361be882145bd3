//! The loss of one process of the leader, and of the leader's host.

use std::{fs, thread};

use checker::{Mishap, Proxy, Way};
use client::MessageDescriptor;

use crate::fixture::*;

const WRITING_POINTS: [&str; 3] = ["replica.appending", "replica.appended", "replica.applied"];

#[test]
fn the_death_of_one_process_of_the_leader_is_invisible() {
    let group = Replicas::three();
    let leader = group.whole();
    let term = group.replication(leader).unwrap().term;
    // Neither may reconnect, and for both any failure is an error.
    let connect = Some(group[leader].client(group.port()));
    let workloads = [plan(), Plan { queue: "REMOTE".to_owned(), connect, ..plan() }]
        .map(|plan| group[leader].workload(plan).unwrap());

    let status = group[leader].wait_protected().unwrap();
    let mut posts: Vec<_> = status.processes.iter().map(|it| (&*it.executable, it.role)).collect();
    posts.retain(|&post| post != ("amqcchsv", Role::Single));
    posts.dedup();
    posts.extend([("amqaudit", Role::Single); 2]);
    let mends = || {
        workloads.iter().for_each(|workload| workload.wait_for_progress(20).unwrap());
        assert_eq!(group.whole(), leader);
    };
    for (executable, role) in posts {
        println!("killing the {role} {executable}");
        wait_until(executable, || group[leader].kill(executable, role).ok()).unwrap();
        mends();
    }
    for point in WRITING_POINTS.into_iter().chain(["replica.committed"]) {
        group.die_at(leader, point, || {});
        mends();
    }
    for workload in workloads {
        group.assert_clean(workload);
    }
    assert_eq!(group.replication(leader).unwrap().term, term);
    assert_eq!(group[leader].status().unwrap().incarnations, status.incarnations);
}

#[test]
fn the_death_of_any_process_of_a_follower_is_invisible() {
    let group = Replicas::three();
    let [leader, follower, absent] = group.roles();
    let term = group.replication(leader).unwrap().term;
    let workload = group[leader].workload(plan()).unwrap();
    // Now nothing commits without the follower.
    group[absent].kill_all();
    let mends = || {
        workload.wait_for_progress(20).unwrap();
        assert_eq!(group.settle().unwrap(), leader);
    };
    for role in [Role::Primary, Role::Backup] {
        group[follower].kill("amqcchsv", role).unwrap();
        mends();
    }
    for point in WRITING_POINTS {
        group.die_at(follower, point, || {});
        mends();
    }
    group.assert_clean(workload);
    assert_eq!(group.replication(leader).unwrap().term, term);
}

#[test]
fn traffic_outlasts_one_leader_after_another() {
    let group = Replicas::three();
    let competing = Plan { queue: "SHARED".to_owned(), consumers: 3, ..plan() };
    let workloads = [group.traffic(), group.workload(competing).unwrap()];
    for round in 0..6 {
        let (old, _) = group.kill_leader();
        // In the other rounds the leader dies as soon as it serves, before the last one is back.
        if round % 3 != 1 {
            workloads.iter().for_each(|workload| group.moves(workload));
        }
        group.restart(old);
    }
    group.whole();
    let reports = workloads.map(|workload| group.clean_report(workload));
    assert!(reports.iter().any(|it| it.interrupted_units > 0), "no kill met a unit of work");
}

/// Makes the call, loses it or its reply, and lets the client through again to a new leader.
fn interrupted<T: Send>(
    group: &Replicas,
    proxy: &Proxy,
    way: Way,
    call: impl FnOnce() -> T + Send,
) -> T {
    proxy.plan(way, 0, Mishap::Outage);
    thread::scope(|scope| {
        let call = scope.spawn(call);
        eventually("the cut", || proxy.has_struck());
        let (old, _) = group.kill_leader();
        proxy.mend();
        group.restart(old);
        group.whole();
        call.join().unwrap()
    })
}

#[test]
fn an_interrupted_call_has_its_true_outcome_on_the_next_leader() {
    let group = Replicas::three();
    let proxy = Proxy::to(group.port()).unwrap();
    let mut application = Application::new(&group.client_at(proxy.port()));
    for (way, outcome) in [(Way::ToClient, Ok(())), (Way::ToServer, Err(2003))] {
        application.put(PutOptions::SYNCPOINT, &format!("lost {way:?}")).unwrap();
        assert_eq!(interrupted(&group, &proxy, way, || application.commit()), outcome);
    }
    assert_eq!(group.drain(), ["lost ToClient"]);

    let put = || application.put(PutOptions::NO_SYNCPOINT, "once");
    assert_eq!(interrupted(&group, &proxy, Way::ToClient, put), Ok(()));
    let get = || application.get(GetOptions::NO_SYNCPOINT);
    assert_eq!(interrupted(&group, &proxy, Way::ToClient, get).unwrap(), "once");
    assert_eq!(group.drain(), [""; 0]);
}

#[test]
fn an_open_unit_and_non_persistent_messages_go_with_the_leader() {
    let group = Replicas::three();
    group.put(&["held"]);
    let mut application = Application::new(&group.client());
    assert_eq!(application.get(GetOptions::SYNCPOINT).unwrap(), "held");
    application.put(PutOptions::SYNCPOINT, "never committed").unwrap();
    let persistence = MessageDescriptor::NOT_PERSISTENT;
    let mut descriptor = MessageDescriptor { persistence, ..Default::default() };
    application.connection.put1("Q", &mut descriptor, PutOptions::NO_SYNCPOINT, b"gone").unwrap();
    let mut unprepared = Application::new(&group[0].client(group.port()));

    group.kill_leader();
    assert_eq!(application.put(PutOptions::SYNCPOINT, "nor this"), Err(2003));
    assert_eq!(application.commit(), Err(2003));
    application.put(PutOptions::SYNCPOINT, "afresh").unwrap();
    assert_eq!(application.commit(), Ok(()));
    assert_eq!(unprepared.get(GetOptions::NONE), Err(2009));
    assert_eq!(group.drain(), ["held", "afresh"]);
}

#[test]
fn endmqm_s_hands_over_under_load() {
    let group = Replicas::three();
    let workload = group.traffic();
    for _ in 0..3 {
        let old = group.whole();
        group[old].shell("endmqm -s QM1").expect(0, &["ended"]);
        assert_eq!(group[old].processes(), [0; 0]);
        // The successor finds the port free, so nobody has to reopen it.
        workload.wait_for_progress(20).unwrap();
        group.restart(old);
        assert_ne!(group.whole(), old);
    }
    group.assert_clean(workload);
}

#[test]
fn users_settings_and_definitions_outlast_the_leader_and_its_disk() {
    let group = Replicas::three();
    let [old, follower, absent] = group.roles();
    let (add_user, runnscnf) = ("pairmq user add QM1 ann --group mqm", "runnscnf QM1");
    let settings = "class CacheManager; object fast; set MemoryLimit 64MB;";
    let elsewhere = format!("do it on replica {}", Group::name(old));
    group[follower].feed(add_user, "not hers\n").expect(71, &[&elsewhere]);
    group[follower].feed(runnscnf, settings).expect(20, &[&elsewhere]);

    group[absent].kill_all();
    group[old].feed(add_user, "her password\n").expect(0, &[]);
    group[old].feed(runnscnf, settings).expect(0, &[]);
    group.define(
        "DEFINE QLOCAL(KEPT) DESCR('from the old leader')
         ALTER AUTHINFO(SYSTEM.DEFAULT.AUTHINFO.IDPWOS) AUTHTYPE(IDPWOS) CHCKCLNT(REQUIRED)
         ALTER QMGR CONNAUTH(SYSTEM.DEFAULT.AUTHINFO.IDPWOS)",
    );
    group.wipe(old).unwrap();
    group.restart(absent);
    let assert_has_the_settings = |leader: &Scratch| {
        let listed = leader.feed(runnscnf, "list;").expect(0, &["object fast", "MemoryLimit"]);
        assert!(!listed.contains("awaits a restart"), "{listed}");
    };
    let successor = &group[group.leader().unwrap()];
    assert_has_the_settings(successor);
    group.restart(old);
    // A winner that must first restart for them would throw the election open again.
    let stored = fs::read(successor.folder().settings()).unwrap();
    for member in group.members() {
        let active = || fs::read(group[member].folder().active_settings());
        eventually("the new settings", || active().is_ok_and(|it| it == stored));
    }

    // One had them at once, one from the log, and one from a snapshot.
    for member in [follower, absent, old] {
        group.make_leader(member);
        let leader = &group[member];
        assert!(leader.mqsc("DISPLAY QLOCAL(KEPT)").unwrap().contains("from the old leader"));
        assert_has_the_settings(leader);
        let login = |password| reason(group.client().credentials("ann", password).connect());
        assert_eq!(["her password", "not hers"].map(|it| login(it).err()), [None, Some(2035)]);
    }
}
