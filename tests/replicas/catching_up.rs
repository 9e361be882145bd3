//! A follower that has missed more than the leader's log holds.

use std::fs;

use crate::fixture::*;

const MIB: usize = 1 << 20;

/// A message of a mebibyte that shows its number all through.
fn large(number: usize) -> String {
    format!("{number:8}").repeat(MIB / 8)
}

fn put_large(group: &Replicas, numbers: std::ops::Range<usize>) {
    numbers.for_each(|number| group.put(&[&large(number)]));
}

#[track_caller]
fn assert_holds(group: &Replicas, numbers: std::ops::Range<usize>) {
    let mut application = Application::on(group[group.leader().unwrap()].connect().unwrap());
    for number in numbers {
        assert!(application.get(GetOptions::BROWSE_NEXT).unwrap() == large(number), "{number}");
    }
    assert_eq!(application.get(GetOptions::BROWSE_NEXT).err(), Some(2033));
}

fn log_mebibytes(group: &Replicas, member: usize) -> u64 {
    let paths = files(&group.replica_folder(member));
    paths.iter().filter_map(|path| fs::metadata(path).ok()).map(|it| it.len()).sum::<u64>() >> 20
}

/// Passes messages through `Q` until the leader's log is too small to hold them all. No fixed
/// amount will do, as a purge waits for the call in flight to a member that is down.
fn outgrow_the_log(group: &Replicas, leader: usize) {
    let mut application = Application::on(group[leader].connect().unwrap());
    let mut passed_mebibytes = 0;
    eventually("a purge", || {
        application.put(PutOptions::NO_SYNCPOINT, &large(0)).unwrap();
        application.get(GetOptions::NO_SYNCPOINT).unwrap();
        passed_mebibytes += 1;
        log_mebibytes(group, leader) < passed_mebibytes
    });
}

#[test]
fn the_log_stays_bounded_while_a_follower_is_down_and_it_catches_up_under_load() {
    let group = Replicas::three();
    let [leader, _, late] = group.roles();
    group.put(&["taken while it is away"]);
    group[late].kill_all();
    let mut application = Application::on(group[leader].connect().unwrap());
    for number in 0..128 {
        application.get(GetOptions::NO_SYNCPOINT).unwrap();
        application.put(PutOptions::NO_SYNCPOINT, &large(number)).unwrap();
    }
    put_large(&group, 128..136);
    // The log's 16 MiB, as much again that awaits compaction, and the store's spare segments.
    assert!(log_mebibytes(&group, leader) <= 80, "{} MiB", log_mebibytes(&group, leader));

    let workload = group.traffic();
    let snapshots = group[late].log().matches("received a snapshot").count();
    group.restart(late);
    group.whole();
    assert!(group[late].log().matches("received a snapshot").count() > snapshots);
    group.make_leader(late);
    group.moves(&workload);
    group.assert_clean(workload);
    assert_holds(&group, 127..136);
}

#[test]
fn a_follower_that_dies_while_it_catches_up_and_starts_first_does_not_lead() {
    let group = Replicas::three();
    let [leader, current, stale] = group.roles();
    group[stale].kill_all();
    outgrow_the_log(&group, leader);
    put_large(&group, 0..32);

    group.die_at(stale, "replica.receiving", || group.restart(stale));
    group.cut_power();
    group.restart(stale);
    group.restart(current);
    group.settle().unwrap();
    assert_holds(&group, 0..32);

    group.restart(leader);
    group.make_leader(stale);
    assert_holds(&group, 0..32);
}

#[test]
fn a_journal_may_die_at_each_step_of_a_snapshot() {
    let group = Replicas::three();
    let [leader, _, new] = group.roles();
    put_large(&group, 0..3);
    let workload = group[leader].workload(plan()).unwrap();
    let steps = ["receiving", "received", "installing", "installed"].map(|step| (new, step));
    for (member, step) in [(leader, "sending")].into_iter().chain(steps) {
        group.wipe(new).unwrap();
        group.die_at(member, &format!("replica.{step}"), || group.restart(new));
        assert_eq!(group.whole(), leader);
    }
    group.assert_clean(workload);
    group.make_leader(new);
    assert_holds(&group, 0..3);
}

#[test]
fn a_unit_of_work_that_is_longer_than_the_log_survives_the_leader() {
    let group = Replicas::three();
    let mut application = Application::on(group[group.whole()].connect().unwrap());
    (0..40).for_each(|number| application.put(PutOptions::SYNCPOINT, &large(number)).unwrap());
    application.commit().unwrap();
    group.kill_leader();
    assert_holds(&group, 0..40);
}
