//! Disk use, copying, and fault 14's full disk.

use crate::fixture::*;
use pairmq_journal::disk::Fault;
use pairmq_journal::store::{Error, PUT_OVERHEAD_BYTES};

const SEGMENT: u64 = SEGMENT_BYTES as u64;

#[track_caller]
fn assert_compact(fixture: &Fixture, spare_segments: u64) {
    let (used_bytes, live_bytes) = (fixture.disk.used_bytes(), fixture.store.live_bytes());
    assert_eq!(used_bytes, fixture.store.disk_bytes() + BLOCK_BYTES as u64);
    assert!(
        used_bytes <= 2 * live_bytes + spare_segments * SEGMENT,
        "{used_bytes} bytes hold {live_bytes}"
    );
}

fn fill(fixture: &mut Fixture, count: u64) {
    for first in (0..count).step_by(100) {
        fixture.write_under_load(&(first..first + 100).map(|id| put(id, 1500)).collect::<Vec<_>>());
    }
    fixture.settle();
}

/// Puts values in batches of `batch_count` until the store refuses, and returns their ids.
fn fill_disk(fixture: &mut Fixture, value_bytes: usize, batch_count: u64) -> Vec<u64> {
    fixture.disk.set_capacity(12 * SEGMENT);
    let mut count = 0;
    while fixture.store.reserve(batch_count * (value_bytes as u64 + PUT_OVERHEAD_BYTES)).unwrap() {
        fixture.write(
            &(count..count + batch_count).map(|id| put(id, value_bytes)).collect::<Vec<_>>(),
        );
        count += batch_count;
    }
    assert!(fixture.store.live_bytes() > 5 * SEGMENT, "the store gave up early");
    (0..count).collect()
}

#[test]
fn steady_traffic_past_an_old_key_recycles_a_few_segments() {
    let mut fixture = Fixture::new();
    fixture.write(&[put(0, 1500)]);
    let traffic = |fixture: &mut Fixture, ids: std::ops::Range<u64>| {
        for id in ids {
            fixture.write_under_load(&[put(id + 10, 1500), delete(id)]);
            assert_compact(fixture, 12);
        }
    };
    traffic(&mut fixture, 1..1000);
    let before = fixture.disk.counters();
    traffic(&mut fixture, 1000..6000);
    let after = fixture.disk.counters();
    assert_eq!(after.created_files, before.created_files);
    assert!(after.written_bytes - before.written_bytes < 5500 * BLOCK_BYTES as u64);
    fixture.come_back(Comeback::PowerLoss);
}

#[test]
fn a_copier_s_hold_gives_way_on_a_full_disk() {
    let mut fixture = Fixture::new();
    fixture.disk.set_locked(true);
    let count = fill_disk(&mut fixture, 1500, 10).len() as u64;
    fixture.write(&(0..20).map(delete).collect::<Vec<_>>());
    for id in 20..2000 {
        fixture.write_under_load(&[delete(id), put(count + id, 1500)]);
    }
    fixture.come_back(Comeback::PowerLoss);
}

#[test]
fn a_backlog_of_one_message_batches_stays_within_twice_its_size() {
    let mut fixture = Fixture::new();
    for id in 0..8000 {
        fixture.write_under_load(&[put(id, 1000)]);
        assert_compact(&fixture, 12);
    }
    fixture.come_back(Comeback::PowerLoss);
}

#[test]
fn draining_a_backlog_copies_next_to_nothing_and_gives_the_disk_back() {
    let mut fixture = Fixture::new();
    fill(&mut fixture, 8000);
    let before = fixture.disk.counters().written_bytes;
    for id in 0..8000 {
        fixture.write(&[delete(id)]);
        fixture.settle();
        assert_compact(&fixture, 10);
    }
    let extra_bytes = fixture.disk.counters().written_bytes - before - 8000 * BLOCK_BYTES as u64;
    assert!(extra_bytes < 8000 * 1500 / 4, "{extra_bytes} bytes were written beyond the deletes");
    fixture.come_back(Comeback::PowerLoss);
}

#[test]
fn deleted_keys_stay_deleted_when_their_deletes_are_compacted_before_their_values() {
    let mut fixture = Fixture::new();
    fill(&mut fixture, 300);
    for change in
        (0..8).flat_map(|id| [put(id, 10), delete(id), delete(id + 8)]).chain([put(8, 20)])
    {
        fixture.write(&[change]);
        (0..70).for_each(|_| fixture.write(&[put(1000, 10)]));
    }
    for _ in 0..10 {
        (0..200).for_each(|_| fixture.write_under_load(&[put(1000, 10)]));
        fixture.come_back(Comeback::PowerLoss);
    }
    assert_eq!(fixture.find(&value(0, 1500)).0, segment_name(1));
    assert!(
        (3..30).filter(|&segment| fixture.disk.names().contains(&segment_name(segment))).count()
            < 5
    );
}

#[test]
fn a_huge_value_is_compacted_in_slices() {
    let mut fixture = Fixture::new();
    for id in 0..8 {
        fixture.write(&[put(id, 2 * SEGMENT_BYTES + 1000), put(100, SEGMENT_BYTES * 3 / 4)]);
    }
    fixture.write(&(1..8).map(delete).collect::<Vec<_>>());
    while fixture.store.wants_maintenance() {
        let before = fixture.disk.counters().written_bytes;
        fixture.store.maintain().unwrap();
        assert!(fixture.disk.counters().written_bytes - before < SEGMENT * 2 / 3);
    }
    assert_compact(&fixture, 10);
    fixture.come_back(Comeback::PowerLoss);
}

#[test]
fn fault_14_reserved_room_outlasts_maintenance_a_full_disk_and_any_batch_size() {
    for value_bytes in [200, 4100, 8193, 6 * SEGMENT_BYTES] {
        let mut fixture = Fixture::new();
        let charge_bytes = value_bytes as u64 + PUT_OVERHEAD_BYTES;
        let count = 6 * SEGMENT / charge_bytes + 1;
        assert!(fixture.store.reserve(count * charge_bytes).unwrap());
        fixture.settle();
        fixture.disk.set_capacity(0);
        for id in 0..count {
            assert!(fixture.store.room() >= (count - id) * charge_bytes);
            fixture.write(&[put(id, value_bytes)]);
        }
        fixture.come_back(Comeback::PowerLoss);
    }
}

#[test]
fn fault_14_a_full_disk_drains_one_message_at_a_time_in_any_order() {
    let orders: [fn(&mut [u64]); 3] =
        [|_| {}, <[u64]>::reverse, |ids| fastrand::Rng::with_seed(seed()).shuffle(ids)];
    for (order, value_bytes) in orders.into_iter().flat_map(|order| [(order, 300), (order, 9000)]) {
        let mut fixture = Fixture::new();
        let mut ids = fill_disk(&mut fixture, value_bytes, 10);
        fixture.disk.set_capacity(0);
        fixture.come_back(Comeback::PowerLoss);
        order(&mut ids);
        for id in ids {
            fixture.write_under_load(&[delete(id), put(u64::MAX, 100)]);
        }
        assert!(fixture.store.reserve(SEGMENT / 2).unwrap());
        fixture.come_back(Comeback::PowerLoss);
    }
}

#[test]
fn fault_14_a_full_disk_takes_one_batch_that_deletes_everything() {
    let mut fixture = Fixture::new();
    let ids = fill_disk(&mut fixture, 0, 500);
    fixture.write(
        &ids.into_iter().chain(1 << 40..(1 << 40) + 100_000).map(delete).collect::<Vec<_>>(),
    );
    assert!(fixture.store.reserve(5 * SEGMENT).unwrap());
    fixture.come_back(Comeback::PowerLoss);
}

#[test]
fn fault_14_crashes_during_compaction_on_a_full_disk_do_not_use_up_the_reserve() {
    let mut fixture = Fixture::new();
    let mut ids = fill_disk(&mut fixture, 20, 100);
    let mut random = fastrand::Rng::with_seed(seed());
    random.shuffle(&mut ids);
    for chunk in ids.chunks(20) {
        let changes: Vec<_> = chunk.iter().copied().map(delete).collect();
        fixture.disk.inject(Fault::Crash, random.u64(2..12));
        while let Err(error) = fixture.try_write(&changes) {
            assert!(matches!(error, Error::Io { .. }), "{error}");
            fixture.try_reopen(Comeback::Restart).unwrap();
            fixture.disk.inject(Fault::Crash, random.u64(..12));
        }
        fixture.disk.cancel_faults();
    }
    fixture.come_back(Comeback::PowerLoss);
}

#[test]
fn fault_14_room_returns_when_the_disk_is_freed_and_a_batch_beyond_it_harms_nothing() {
    let mut fixture = Fixture::new();
    fill_disk(&mut fixture, 1500, 10);
    assert!(matches!(
        fixture.try_write(&[put(u64::MAX, 6 * SEGMENT_BYTES)]),
        Err(Error::Full { .. })
    ));
    fixture.come_back(Comeback::Restart);
    assert!(!fixture.store.reserve(SEGMENT).unwrap());
    fixture.disk.set_capacity(u64::MAX);
    assert!(!fixture.store.reserve(u64::MAX).unwrap());
    assert!(fixture.store.reserve(SEGMENT).unwrap() && fixture.store.room() >= SEGMENT);
}
