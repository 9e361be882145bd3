//! What a group does with a majority, and without one.

use client::{Get, Id};

use crate::fixture::*;

#[test]
fn without_a_quorum_the_leader_stops_serving_and_with_one_the_group_resumes() {
    let group = Replicas::running(3, &ALERT);
    let workload = group.traffic();
    let [alone, first, second] = group.roles();
    group[first].kill_all();
    group[second].kill_all();
    await_state(&group[alone], "REPLICA");
    assert_eq!(reason(group[alone].connect()).err(), Some(2543));
    eventually("no quorum in the status", || !group.replication(alone).unwrap().quorum);
    group.assert_nobody_serves();

    group.restart(second);
    group.moves(&workload);
    group.restart(first);
    group.whole();
    group.assert_clean(workload);
}

#[test]
fn a_put_is_not_acknowledged_until_a_follower_has_it() {
    let group = Replicas::three();
    let [leader, first, second] = group.roles();
    let mut application = Application::on(group[leader].connect().unwrap());
    group.pause(first).unwrap();
    group[second].kill_all();
    std::thread::scope(|scope| {
        let put = scope.spawn(|| application.put(PutOptions::NO_SYNCPOINT, "waits"));
        eventually("the put to be logged", || {
            let members = group.replication(leader).unwrap().members;
            members.iter().any(|it| it.name == Group::name(first) && it.lag_entries > Some(0))
        });
        let mut reader = Application::on(group[leader].connect().unwrap());
        assert_eq!(reader.get(GetOptions::BROWSE_FIRST), Err(2033));
        assert!(!put.is_finished());
        group.resume(first);
        assert_eq!(put.join().unwrap(), Ok(()));
    });
    group[leader].kill_all();
    group.restart(second);
    assert_eq!(group.drain(), ["waits"]);
}

#[test]
fn a_leader_that_vanishes_is_replaced_and_comes_back_as_a_follower() {
    let group = Replicas::running(3, &ALERT);
    let workload = group.traffic();
    let old = group.whole();
    group.pause(old).unwrap();
    group.define("DEFINE QLOCAL(MEANWHILE) REPLACE");
    group.resume(old);
    group.moves(&workload);
    group.whole();
    group.define("DISPLAY QLOCAL(MEANWHILE)");
    group.assert_clean(workload);
}

#[test]
fn all_may_die_at_once_and_come_back_in_any_order() {
    let group = Replicas::three();
    let workload = group.traffic();
    // The old leader is 0, and the first two to start must serve without the third.
    for order in [[0, 1, 2], [1, 2, 0], [2, 0, 1]] {
        let roles = group.roles();
        group.cut_power();
        let [first, second, third] = order.map(|role| roles[role]);
        group.restart(first);
        group.restart(second);
        group.moves(&workload);
        group.restart(third);
    }
    group.whole();
    group.assert_clean(workload);
}

#[test]
fn a_wiped_member_and_a_stale_one_are_no_quorum() {
    let group = Replicas::three();
    let [leader, wiped, stale] = group.roles();
    group[stale].kill_all();
    group.put(&["on two disks"]);
    group[leader].kill_all();
    group.wipe(wiped).unwrap();
    group.restart(stale);
    group.restart(wiped);
    group.assert_nobody_serves();

    group.restart(leader);
    group.whole();
    assert_eq!(group.drain(), ["on two disks"]);
}

#[test]
fn two_wiped_members_do_not_found_the_group_again() {
    let group = Replicas::three();
    group.put(&["on one disk"]);
    group.cut_power();
    // The first name is the one that founds a new group.
    for member in [0, 1] {
        group.wipe(member).unwrap();
        group.restart(member);
    }
    group.restart(2);
    group.assert_nobody_serves();
}

#[test]
fn five_members_bear_the_loss_of_two_with_their_disks() {
    let group = Replicas::running(5, &CALM);
    let workload = group.traffic();
    let leader = group.whole();
    let lost = [(leader + 1) % 5, leader];
    lost.iter().for_each(|&member| group.wipe(member).unwrap());
    group.moves(&workload);
    lost.iter().for_each(|&member| group.restart(member));
    group.whole();

    // Now a quorum needs both of the new ones.
    let others: Vec<_> = group.members().filter(|member| !lost.contains(member)).collect();
    others[..2].iter().for_each(|&member| group[member].kill_all());
    group.moves(&workload);
    group.assert_clean(workload);
}

#[test]
fn every_replica_holds_the_same_messages() {
    let group = Replicas::three();
    let mut application = Application::new(&group.client());
    let texts: Vec<_> =
        (0..60).map(|number| format!("{number:.<size$}", size = number * 999)).collect();
    texts.iter().for_each(|text| application.put(PutOptions::SYNCPOINT, text).unwrap());
    application.commit().unwrap();

    let browse = |member: usize| -> Vec<(Id, Vec<u8>)> {
        let Application { mut connection, queue } =
            Application::on(group[member].connect().unwrap());
        let next = || connection.get(queue, &Get::new(GetOptions::BROWSE_NEXT)).ok();
        std::iter::from_fn(next).map(|it| (it.descriptor.msg_id, it.data)).collect()
    };
    let roles = group.roles();
    let all = browse(roles[0]);
    assert_eq!(all.len(), texts.len());
    for (turn, member) in roles.into_iter().enumerate() {
        group.make_leader(member);
        assert!(browse(member) == all[turn * 20..], "{} differs", Group::name(member));
        for text in &texts[turn * 20..][..20] {
            assert_eq!(application.get(GetOptions::NO_SYNCPOINT).as_ref(), Ok(text));
        }
    }
    group.make_leader(roles[0]);
    assert_eq!(group.drain(), [""; 0]);
}
