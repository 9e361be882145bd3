//! Who gets into a group, and who does not.

use std::fs;

use crate::fixture::*;

#[test]
fn an_existing_queue_manager_becomes_replicated_with_its_messages() {
    let group = Replicas::uncreated(3, &CALM);
    // Not the first name, which would found a new group.
    let old = &group[1];
    old.create(&[]).unwrap();
    old.start().unwrap();
    old.mqsc(DEFINE_Q).unwrap();
    old.feed("amqsput Q QM1", "one\ntwo\n").expect(0, &[]);
    old.feed("pairmq user add QM1 ann", "her password\n").expect(0, &[]);
    let identity = |member: usize| group[member].mqsc("DISPLAY QMGR QMID").unwrap();
    let before = identity(1);

    let replicate = format!("pairmq replicate {} QM1", group.flags(1).join(" "));
    old.shell(&replicate).expect(5, &["running"]);
    old.end("-i").unwrap();
    old.shell(&replicate).expect(0, &["is now replica b"]);
    old.shell(&replicate.replace("--replica b", "--replica c")).expect(39, &["already"]);
    for member in [0, 2] {
        group.create(member).unwrap();
        group.restart(member);
    }
    group.restart(1);
    assert_eq!(group.whole(), 1);

    group.wipe(1).unwrap();
    let leader = group.leader().unwrap();
    assert_eq!(identity(leader), before);
    group[leader].shell("pairmq user list QM1").expect(0, &["ann"]);
    assert_eq!(group.drain(), ["one", "two"]);
}

#[test]
fn every_member_is_replaced_by_an_empty_one_under_load() {
    let mut group = Replicas::three();
    group.put(&["from before"]);
    let workload = group.traffic();
    let [leader, first, second] = group.roles();
    for (member, moves) in [(first, false), (leader, true), (second, true)] {
        if moves {
            group.readdress(member).unwrap();
        }
        group.wipe(member).unwrap();
        group.moves(&workload);
        group.restart(member);
        let members = group.replication(group.whole()).unwrap().members;
        let addresses: Vec<_> = members.into_iter().map(|it| it.address).collect();
        assert_eq!(addresses, group.members().map(|it| group.address(it)).collect::<Vec<_>>());
    }
    // `first` was created with addresses that are gone, and must remember the new ones.
    group.cut_power();
    group.restart(first);
    group.restart(second);
    group.moves(&workload);
    group.assert_clean(workload);
    assert_eq!(group.drain(), ["from before"]);
}

#[track_caller]
fn assert_absent(group: &Replicas, leader: usize, member: usize) {
    let members = group.replication(leader).unwrap().members;
    assert_eq!(members[member].connected, Some(false), "{members:#?}");
    assert_eq!(group.replication(member).unwrap().leader, None);
}

#[test]
fn a_member_with_another_secret_is_refused() {
    let group = Replicas::three();
    let [leader, _, outsider] = group.roles();
    fs::write(group.secret_file(outsider), "not what the others know").unwrap();
    group.wipe(outsider).unwrap();
    group.restart(outsider);
    for member in [leader, outsider] {
        group.await_log(member, "has another secret");
        let secret = fs::read_to_string(group.secret_file(member)).unwrap();
        assert!(!group[member].log().contains(&secret));
    }
    assert_absent(&group, leader, outsider);
    group.put(&["the other two go on"]);
}

#[test]
fn a_member_of_another_group_is_refused_and_keeps_its_files() {
    let group = Replicas::three();
    group.put(&["of the old group"]);
    // The same names, addresses and secret make another group, and one member's old disk returns.
    let (outsider, kept) = (2, group[2].home().join("old-disk"));
    let folder = group[outsider].folder().path();
    group.cut_power();
    fs::rename(folder, &kept).unwrap();
    group.create(outsider).unwrap();
    (0..2).for_each(|member| group.wipe(member).unwrap());
    group.members().for_each(|member| group.restart(member));
    let leader = group.whole();
    group[outsider].kill_all();
    fs::remove_dir_all(folder).and_then(|()| fs::rename(&kept, folder)).unwrap();

    group.restart(outsider);
    group.await_log(leader, "belongs to another group");
    group.await_log(outsider, "belongs to another group");
    assert_absent(&group, leader, outsider);
    assert!(!files(folder).iter().any(|path| path.to_string_lossy().contains("damaged-")));
    assert!(group[leader].mqsc("DISPLAY QLOCAL(Q)").is_err());
}

#[test]
fn a_second_member_of_one_name_is_refused_while_the_first_answers() {
    let group = Replicas::three();
    let [leader, _, member] = group.roles();
    let (twin, elsewhere) = (Scratch::new(executables()).unwrap(), checker::free_port().unwrap());
    let elsewhere = format!("127.0.0.1:{elsewhere}");
    let flags = group.flags(member).join(" ").replace(&group.address(member), &elsewhere);
    twin.shell(&format!("crtmqm {flags} QM1")).expect(0, &[]);
    twin.shell("strmqm QM1").expect(94, &[]);
    eventually("the refusal", || twin.log().contains("still answers"));
    assert_eq!(group.whole(), leader);
    let address = || group.replication(leader).unwrap().members[member].address.clone();
    assert_eq!(address(), group.address(member));

    group[member].kill_all();
    eventually("the twin to take its place", || address() == elsewhere);
}
