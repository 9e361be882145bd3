//! Damaged and missing files.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use crate::fixture::*;

const SEGMENT: &str = "segment-0000000001";
const MESSAGES: [&str; 3] = ["first", "precious", "last"];

fn end_with_messages(group: &Replicas, member: usize) {
    await_messages(group, member);
    group[member].end("-i").unwrap();
}

/// Waits until a member's journal has the messages, and a later batch: a bad last one would count
/// as torn, and not as damage.
fn await_messages(group: &Replicas, member: usize) {
    let await_written = |text: &str| {
        let has_it = |path| position(&fs::read(path).unwrap_or_default(), text).is_some();
        eventually(text, || files(&group[member].folder().journal()).into_iter().any(has_it));
    };
    await_written("precious");
    let mark = format!("before the end of {}", Group::name(member));
    group.define(&format!("ALTER QLOCAL(Q) DESCR('{mark}')"));
    await_written(&mark);
}

fn position(bytes: &[u8], text: &str) -> Option<usize> {
    bytes.windows(text.len()).position(|window| window == text.as_bytes())
}

fn flip_a_bit(store: &Path) {
    let segment = store.join(SEGMENT);
    let at = position(&fs::read(&segment).unwrap(), "precious").unwrap();
    let file = fs::File::options().write(true).open(segment).unwrap();
    file.write_all_at(&[b'p' ^ 1], at as u64).unwrap();
}

fn stores(group: &Replicas, member: usize) -> BTreeMap<PathBuf, Vec<u8>> {
    let folders = [group[member].folder().journal(), group.replica_folder(member)];
    let paths = folders.iter().flat_map(|folder| files(folder));
    paths
        .filter(|path| path.is_file())
        .map(|path| (path.clone(), fs::read(path).unwrap()))
        .collect()
}

fn set_aside(group: &Replicas, member: usize) -> Vec<PathBuf> {
    let mut paths = files(&group.replica_folder(member));
    paths.retain(|path| path.to_string_lossy().contains("/damaged-"));
    paths
}

#[test]
fn damage_on_a_minority_is_repaired_and_the_damaged_files_are_kept() {
    let harms: [fn(&Replicas, usize); 3] = [
        |group, member| flip_a_bit(&group[member].folder().journal()),
        |group, member| fs::remove_dir_all(group.replica_folder(member).join("log")).unwrap(),
        |group, member| fs::remove_file(group[member].folder().journal().join(SEGMENT)).unwrap(),
    ];
    let group = Replicas::three();
    group.put(&MESSAGES);
    let roles = group.roles();
    // In the end every member has been repaired, so only repaired copies are left.
    for (harm, member) in harms.into_iter().zip(roles) {
        end_with_messages(&group, member);
        harm(&group, member);
        group.restart(member);
        group.whole();
        assert!(!set_aside(&group, member).is_empty());
    }
    group.make_leader(roles[0]);
    assert_eq!(group.drain(), MESSAGES);
}

#[test]
fn a_damaged_member_moves_nothing_and_makes_no_quorum_until_there_is_a_leader() {
    let group = Replicas::three();
    let [leader, damaged, stale] = group.roles();
    group[stale].kill_all();
    group.put(&MESSAGES);
    end_with_messages(&group, damaged);
    group[leader].kill_all();
    flip_a_bit(&group.replica_folder(damaged).join("log"));

    let before = stores(&group, damaged);
    group.restart(stale);
    group.restart(damaged);
    group.await_log(damaged, "is damaged at offset");
    group.assert_nobody_serves();
    assert!(stores(&group, damaged) == before);

    group.restart(leader);
    group.make_leader(damaged);
    assert_eq!(group.drain(), MESSAGES);
}

#[test]
fn a_member_without_its_configuration_does_not_start_and_loses_nothing() {
    let group = Replicas::three();
    let [_, member, _] = group.roles();
    group.put(&MESSAGES);
    end_with_messages(&group, member);
    let path = group.replica_folder(member).join("config.json");
    let configuration = fs::read(&path).unwrap();

    for remains in [Some(&configuration[..configuration.len() / 2]), None] {
        remains.map_or_else(|| fs::remove_file(&path), |half| fs::write(&path, half)).unwrap();
        let before = stores(&group, member);
        group[member].shell("strmqm QM1").expect(71, &["config.json"]);
        assert_eq!(group[member].processes(), [0; 0]);
        assert!(stores(&group, member) == before);
    }
    fs::write(&path, configuration).unwrap();
    group.restart(member);
    group.make_leader(member);
    assert_eq!(
        (group.drain(), set_aside(&group, member)),
        (MESSAGES.map(String::from).into(), vec![])
    );
}

#[test]
fn a_follower_that_has_lost_its_last_writes_gets_them_again_and_joins_the_next_quorum() {
    let group = Replicas::three();
    let [leader, forgetful, other] = group.roles();
    group[forgetful].kill_all();
    let earlier = stores(&group, forgetful);
    group.restart(forgetful);
    group[other].kill_all();
    group.put(&MESSAGES);
    group[forgetful].kill_all();
    stores(&group, forgetful).keys().for_each(|path| fs::remove_file(path).unwrap());
    earlier.iter().for_each(|(path, bytes)| fs::write(path, bytes).unwrap());

    group.restart(forgetful);
    group.put(&["needs it"]);
    group[leader].kill_all();
    group.restart(other);
    assert_eq!(group.drain(), [&MESSAGES[..], &["needs it"]].concat());
}

#[test]
fn a_leader_that_finds_damage_while_it_sends_a_snapshot_makes_way() {
    let group = Replicas::running(5, &CALM);
    let leader = group.whole();
    group.put(&MESSAGES);
    await_messages(&group, leader);
    flip_a_bit(&group[leader].folder().journal());
    let new = (leader + 1) % 5;
    group.wipe(new).unwrap();
    group.restart(new);
    eventually("another leader", || group.serving().is_some_and(|it| it != leader));
    assert_eq!(group.drain(), MESSAGES);
}
