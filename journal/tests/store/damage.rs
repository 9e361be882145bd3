//! Faults 11 and 12: bytes that are not what was written.

use crate::fixture::*;
use pairmq_journal::disk::Disk;
use pairmq_journal::store::{Error, Options, Store};

/// One batch, and so one block, for each key.
fn with_batches(count: u64) -> Fixture {
    let mut fixture = Fixture::new();
    (0..count).for_each(|id| fixture.write(&[put(id, 3000)]));
    fixture
}

#[track_caller]
fn assert_damaged(fixture: &mut Fixture, comebacks: &[Comeback], name: &str, at: usize) {
    for &comeback in comebacks {
        let (names, before) = (fixture.disk.names(), fixture.disk.counters());
        let error = fixture.try_reopen(comeback).expect_err("the damage went unnoticed");
        let is_named = matches!(&error, Error::Damaged { path, offset, .. } if path.ends_with(name) && *offset == at as u64);
        assert!(
            is_named && error.is_permanent(),
            "{comeback:?} should name {name} at {at}: {error}"
        );
        assert_eq!((fixture.disk.names(), fixture.disk.counters().writes), (names, before.writes));
    }
}

/// Turns the log over, so that every segment there is now gets compacted or dies.
fn churn(fixture: &mut Fixture) {
    for _ in 0..600 {
        fixture.write_under_load(&[put(1_000_000, 3000)]);
    }
    fixture.settle();
}

/// Six segments with three small live values each, the first holding the least.
fn sparse() -> Fixture {
    let mut fixture = Fixture::new();
    for id in 0..18 {
        fixture.write(&[put(id, if id < 3 { 100 } else { 1000 })]);
        fixture.write(&[put(99, 75_000)]);
    }
    fixture
}

#[test]
fn values_that_are_read_together_share_a_read_but_not_their_damage() {
    let mut fixture = Fixture::new();
    fixture.write(&Vec::from_iter((0..40).map(|id| put(id, 1000))));
    fixture.write(&[delete(5), put(6, 900), put(7, 30_000)]);
    let (name, offset) = fixture.find(&value(20, 1000));
    fixture.disk.flip_bit(&name, offset + 500, 0);
    let (before, mut found) = (fixture.disk.counters().operations, Vec::new());
    let ids = Vec::from_iter((0..40).chain([39, 3, 2]));
    fixture.store.read_each(ids.iter().map(|&id| key(id)), |value| {
        found.push(value.map(|value| value.map(std::rc::Rc::from)));
    });
    assert!(fixture.disk.counters().operations - before < 15);
    assert_eq!(found.len(), ids.len());
    for (id, found) in ids.into_iter().zip(found) {
        match id {
            20 => assert!(matches!(found, Err(Error::BadValue { .. }))),
            _ => assert_eq!(found.unwrap().as_ref(), fixture.acknowledged.get(&key(id)), "{id}"),
        }
    }
}

#[test]
fn fault_11_a_torn_tail_is_cut() {
    for offset_in_batch in [0, 20, 47, 60, 2000] {
        let mut fixture = with_batches(3);
        let (name, end) = fixture.end();
        fixture.disk.flip_bit(&name, end - BLOCK_BYTES + offset_in_batch, 0);
        fixture.acknowledged.remove(&key(2));
        fixture.come_back(Comeback::PowerLoss);
        assert_eq!(fixture.end(), (name, end - BLOCK_BYTES));
    }
}

#[test]
fn fault_11_a_cut_batch_cannot_be_completed_by_a_later_torn_one() {
    let mut fixture = with_batches(1);
    let (name, start) = fixture.end();
    fixture.write(&[put(7, 6000)]);
    let second_block = fixture.disk.contents(&name)[start + BLOCK_BYTES..][..BLOCK_BYTES].to_vec();
    fixture.disk.misplace(&name, start + BLOCK_BYTES, &[0; BLOCK_BYTES]);
    fixture.acknowledged.remove(&key(7));
    fixture.come_back(Comeback::PowerLoss);
    fixture.disk.misplace(&name, start + BLOCK_BYTES, &second_block);
    fixture.come_back(Comeback::PowerLoss);
}

#[test]
fn fault_11_a_bad_batch_before_a_good_one_is_damage() {
    for (block, offset_in_batch) in [(0, 5), (1, 33), (1, 60), (30, 2000), (63, 0)] {
        let mut fixture = with_batches(64);
        fixture.disk.flip_bit(&segment_name(1), block * BLOCK_BYTES + offset_in_batch, 3);
        assert_damaged(&mut fixture, &COMEBACKS, &segment_name(1), block * BLOCK_BYTES);
    }
}

#[test]
fn fault_11_a_bad_last_batch_is_damage_if_it_is_known_to_have_been_synced() {
    let mut fixture = with_batches(3);
    let (name, end) = fixture.end();
    fixture.disk.flip_bit(&name, end - 2000, 0);
    assert_damaged(&mut fixture, &[Comeback::Restart], &name, end - BLOCK_BYTES);
}

#[test]
fn fault_11_a_missing_or_truncated_segment_is_damage() {
    let mut whole = with_batches(300);
    whole.write(&(63..140).map(delete).collect::<Vec<_>>());
    whole.settle();
    let in_use: Vec<_> =
        whole.disk.names().into_iter().filter(|name| *name <= whole.end().0).collect();
    assert!(in_use.len() >= 4 && !in_use.contains(&segment_name(2)), "{in_use:?}");
    for name in in_use.iter().map(String::as_str).chain(["store"]) {
        let mut fixture = whole.fork(0);
        fixture.disk.remove(name).unwrap();
        assert_damaged(&mut fixture, &[Comeback::Cold], name, 0);
        assert!(matches!(
            Store::create(fixture.disk, Options::small()),
            Err(Error::AlreadyExists { .. })
        ));

        let mut fixture = whole.fork(0);
        fixture.disk.truncate(name, 512);
        assert_damaged(&mut fixture, &COMEBACKS, name, 512);
    }
}

#[test]
fn fault_11_losing_the_newest_segment_is_damage_with_or_without_the_spares() {
    for removed_count in [1, usize::MAX] {
        let mut fixture = with_batches(100);
        let newest = fixture.end().0;
        let names =
            fixture.disk.names().into_iter().filter(|name| *name >= newest && name != "store");
        names.take(removed_count).for_each(|name| fixture.disk.remove(&name).unwrap());
        assert_damaged(&mut fixture, &[Comeback::Restart, Comeback::Cold], &newest, 0);
    }
}

#[test]
fn fault_11_a_flipped_bit_in_the_identity_is_damage() {
    let mut fixture = with_batches(1);
    fixture.disk.flip_bit("store", 20, 0);
    assert_damaged(&mut fixture, &COMEBACKS, "store", 0);
}

#[test]
fn fault_11_a_flipped_bit_in_a_body_harms_one_key_and_survives_compaction() {
    let mut fixture = sparse();
    let (name, offset) = fixture.find(&value(1, 100));
    fixture.disk.flip_bit(&name, offset + 50, 0);
    let is_bad = |fixture: &mut Fixture| {
        matches!(fixture.store.read(key(1), &mut Vec::new()), Err(Error::BadValue { .. }))
    };
    assert!(is_bad(&mut fixture));
    churn(&mut fixture);
    assert!(!fixture.disk.names().contains(&name), "the segment was not compacted");
    fixture.try_reopen(Comeback::PowerLoss).unwrap();
    assert!(is_bad(&mut fixture));
    fixture.write(&[delete(1)]);
    fixture.check();
}

#[test]
fn fault_11_a_flipped_bit_in_a_record_header_does_not_stop_compaction_of_the_rest() {
    let mut fixture = sparse();
    let (name, offset) = fixture.find(&value(1, 100));
    fixture.disk.flip_bit(&name, offset - 30, 0);
    churn(&mut fixture);
    assert!(
        fixture.disk.names().contains(&name)
            && fixture.store.disk_bytes() <= 10 * SEGMENT_BYTES as u64
    );
    assert!(matches!(fixture.store.read(key(1), &mut Vec::new()), Err(Error::BadValue { .. })));
    fixture.write(&[delete(1)]);
    fixture.check();
}

#[test]
fn fault_12_an_old_block_after_the_end_is_not_a_batch() {
    let mut fixture = with_batches(1);
    fixture.write(&[delete(0)]);
    let (name, end) = fixture.end();
    let old_put = fixture.disk.contents(&name)[BLOCK_BYTES..2 * BLOCK_BYTES].to_vec();
    for (name, offset) in [(name, end), (segment_name(2), BLOCK_BYTES)] {
        fixture.disk.misplace(&name, offset, &old_put);
    }
    fixture.come_back(Comeback::Cold);
}

#[test]
fn fault_12_an_old_block_in_the_middle_is_damage_and_is_never_read_as_a_value() {
    let mut fixture = with_batches(1);
    fixture.write(&[(key(0), Some(value(77, 3000)))]);
    fixture.write(&[put(1, 1)]);
    let name = segment_name(1);
    let old_put = fixture.disk.contents(&name)[BLOCK_BYTES..2 * BLOCK_BYTES].to_vec();
    fixture.disk.misplace(&name, 2 * BLOCK_BYTES, &old_put);
    assert!(matches!(fixture.store.read(key(0), &mut Vec::new()), Err(Error::BadValue { .. })));
    assert_damaged(&mut fixture, &COMEBACKS, &name, 2 * BLOCK_BYTES);
}

#[test]
fn fault_12_a_body_that_imitates_a_batch_for_that_very_place_is_not_one() {
    let mut other = Fixture::seeded(seed() + 1);
    (0..2).for_each(|id| other.write(&[put(id, 10)]));
    let imitation = &other.disk.contents(&segment_name(1))[2 * BLOCK_BYTES..3 * BLOCK_BYTES];
    let headers_bytes = 48 + 36;
    let body = [&[0; BLOCK_BYTES][headers_bytes..], imitation].concat();

    let mut fixture = Fixture::new();
    fixture.write(&[(key(5), Some(body.into()))]);
    assert_eq!(fixture.find(imitation), (segment_name(1), 2 * BLOCK_BYTES));
    fixture.disk.misplace(&segment_name(1), BLOCK_BYTES, &[0; 512]);
    fixture.acknowledged.clear();
    fixture.come_back(Comeback::PowerLoss);
    fixture.write(&[put(6, 10)]);
    fixture.come_back(Comeback::PowerLoss);
}

#[test]
fn fault_12_a_recycled_segment_does_not_bring_back_its_old_batches() {
    let mut fixture = with_batches(60);
    fixture.write(&(0..60).map(delete).collect::<Vec<_>>());
    churn(&mut fixture);
    let (name, end) = fixture.end();
    assert!(
        fixture.disk.contents(&name)[end..].iter().any(|&byte| byte != 0),
        "the segment is not a recycled one"
    );
    fixture.come_back(Comeback::PowerLoss);
}

#[test]
fn fault_12_a_retired_segment_restored_from_a_copy_is_damage() {
    let mut fixture = with_batches(70);
    let copy = fixture.disk.contents(&segment_name(1));
    fixture.write(&(0..70).map(delete).collect::<Vec<_>>());
    churn(&mut fixture);
    fixture.disk.create(&segment_name(1), copy.len() as u64).unwrap();
    fixture.disk.misplace(&segment_name(1), 0, &copy);
    assert_damaged(&mut fixture, &[Comeback::Restart, Comeback::Cold], &segment_name(1), 0);
}
