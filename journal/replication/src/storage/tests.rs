use std::collections::{BTreeMap, BTreeSet};

use journal::store::Key;
use openraft::storage::{RaftLogStorage, RaftLogStorageExt, RaftStateMachine};
use openraft::testing::{StoreBuilder, Suite};
use openraft::{CommittedLeaderId, EntryPayload, RaftLogReader, RaftSnapshotBuilder};
use protocol::home::Home;
use tempfile::TempDir;

use super::machine::Applied;
use super::*;
use crate::raft::{Entry, LogId, Membership, StoredMembership, Types, Vote};

fn new_folder() -> (TempDir, Folder) {
    let home = tempfile::tempdir().unwrap();
    let folder = Home::at(home.path()).unwrap().folder("QM".parse().unwrap());
    for path in [folder.journal(), replica::log_path(&folder)] {
        Store::create(RealDisk::new(path), Options::small()).unwrap();
    }
    (home, folder)
}

fn reopen(folder: &Folder) -> (Machine, Log) {
    open(folder, [Bookmark::none(), Bookmark::none()]).unwrap()
}

fn log_id(index: u64) -> LogId {
    LogId::new(CommittedLeaderId::new(2, 300), index)
}

fn key(id: u128) -> Key {
    Key { kind: 9, id }
}

fn entry(index: u64, changes: &[(u128, Option<&[u8]>)]) -> Entry {
    let changes = changes.iter().map(|&(id, value)| (key(id), value)).collect();
    Entry { log_id: log_id(index), payload: EntryPayload::Normal(changes) }
}

fn contents(machine: &Machine) -> BTreeMap<u128, Vec<u8>> {
    machine.flush().unwrap();
    let (mut parts, mut all) = (Parts::of(machine.clone()), BTreeMap::new());
    while let Some(part) = parts.read().unwrap() {
        let own = part.iter().filter(|(key, _)| key.kind == 9);
        all.extend(own.map(|(key, value)| (key.id, value.unwrap().to_vec())));
    }
    all
}

struct Builder;

impl StoreBuilder<Types, Log, Machine, TempDir> for Builder {
    async fn build(&self) -> Result<(TempDir, Log, Machine), StorageError> {
        let (home, folder) = new_folder();
        let (machine, log) = reopen(&folder);
        Ok((home, log, machine))
    }
}

#[test]
fn openrafts_own_suite_passes() {
    Suite::test_all(Builder).unwrap();
}

#[tokio::test]
async fn the_log_and_the_vote_outlive_the_process_and_a_win_does_not() {
    let (_home, folder) = new_folder();
    let (mut machine, mut log) = reopen(&folder);
    let entries = Vec::from_iter((1..=5).map(|index| entry(index, &[(1, Some(&[7; 9000]))])));
    log.blocking_append(entries.clone()).await.unwrap();
    log.save_vote(&Vote::new_committed(2, 300)).await.unwrap();
    log.truncate(log_id(5)).await.unwrap();
    machine.apply(entries[..1].to_vec()).await.unwrap();
    machine.flush().unwrap();
    log.purge(log_id(1)).await.unwrap();

    let (_, mut log) = reopen(&folder);
    assert_eq!(log.try_get_log_entries(..).await.unwrap(), entries[1..4]);
    assert_eq!([0, 10_000, 20_000].map(|bytes| log.index_behind(bytes)), [Some(3), Some(2), None]);
    log.forget_winning(301);
    assert_eq!(log.read_vote().await.unwrap(), Some(Vote::new_committed(2, 300)));
    log.forget_winning(300);
    assert_eq!(log.read_vote().await.unwrap(), Some(Vote::new(2, 300)));
}

#[tokio::test]
async fn an_image_read_during_changes_is_mended_by_the_log() {
    let [(_one, source), (_other, target)] = [new_folder(), new_folder()];
    let ((mut leader, _), (mut follower, _)) = (reopen(&source), reopen(&target));
    let long = Some(&[1; 600_000][..]);
    leader.apply([entry(1, &[(1, long), (2, long), (3, long), (4, long)])]).await.unwrap();
    let meta = leader.build_snapshot().await.unwrap().meta;

    let (mut parts, mut intake) = (Parts::of(leader.clone()), Intake::begin(&target).unwrap());
    intake.add(&parts.read().unwrap().unwrap()).unwrap();
    let later = [entry(2, &[(1, None), (3, None), (0, Some(b"behind")), (5, Some(b"ahead"))])];
    leader.apply(later.clone()).await.unwrap();
    leader.flush().unwrap();
    while let Some(part) = parts.read().unwrap() {
        intake.add(&part).unwrap();
    }
    follower.install_snapshot(&meta, intake.finish(&meta).unwrap().into()).await.unwrap();
    assert_eq!(follower.applied().last, Some(log_id(1)));
    assert_eq!(Vec::from_iter(contents(&follower).into_keys()), [1, 2, 4, 5]);
    follower.apply(later).await.unwrap();
    assert!(contents(&follower) == contents(&leader));
}

#[tokio::test]
async fn a_start_installs_a_received_image_only_if_the_log_was_purged_for_it() {
    for is_purged in [false, true] {
        let (_home, folder) = new_folder();
        let (_, mut log) = reopen(&folder);
        let mut intake = Intake::begin(&folder).unwrap();
        intake.add(&Changes::from_iter([(key(1), Some(b"new"))])).unwrap();
        intake.finish(&Applied { last: Some(log_id(8)), ..Applied::default() }.meta()).unwrap();
        if is_purged {
            log.purge(log_id(8)).await.unwrap();
        }
        assert_eq!(contents(&reopen(&folder).0).len(), usize::from(is_purged));
    }
}

#[tokio::test]
async fn a_journal_that_is_older_than_the_log_is_damage() {
    let (_home, folder) = new_folder();
    reopen(&folder).1.purge(log_id(8)).await.unwrap();
    let error = open(&folder, [Bookmark::none(), Bookmark::none()]).err().unwrap();
    assert!(error.is_permanent() && error.to_string().contains("older than the replica's log"));
}

#[track_caller]
fn assert_stored_as<T>(value: T, bytes: &[u8])
where
    T: Serialize + DeserializeOwned + PartialEq + std::fmt::Debug,
{
    assert_eq!(encode(&value), bytes);
    assert_eq!(decode::<T>(bytes, Path::new("golden")).unwrap(), value);
}

#[test]
fn stored_values_keep_the_bytes_of_format_1() {
    let nodes = BTreeMap::from([(5, "a".to_owned()), (300, "b".to_owned())]);
    let membership = Membership::new(vec![BTreeSet::from([300])], nodes);
    let changes = entry(7, &[(1, Some(b"xy")), (2, None)]);
    assert_stored_as(changes, b"\x02\xac\x02\x07\x01\x09\x09\x01\x01\x02xy\x09\x02\x00");
    let members = b"\x01\x01\xac\x02\x02\x05\x01a\xac\x02\x01b";
    let change = Entry { log_id: log_id(7), payload: EntryPayload::Membership(membership.clone()) };
    assert_stored_as(change, &[b"\x02\xac\x02\x07\x02", &members[..]].concat());
    let membership = StoredMembership::new(Some(log_id(6)), membership);
    assert_stored_as(
        Applied { last: Some(log_id(7)), membership },
        &[b"\x01\x02\xac\x02\x07\x01\x02\xac\x02\x06", &members[..]].concat(),
    );
    assert_stored_as(Vote::new_committed(2, 300), b"\x02\xac\x02\x01");
}
