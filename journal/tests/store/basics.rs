//! What the store does when nothing goes wrong.

use crate::fixture::*;
use pairmq_journal::disk::FakeDisk;
use pairmq_journal::store::{Batch, Error, Key, Options, Store, VALUE_BYTES_MAX};

#[test]
fn a_batch_applies_in_order() {
    let mut fixture = Fixture::new();
    fixture.write(&[
        put(1, 10),
        delete(1),
        delete(9),
        put(2, 0),
        put(3, 5),
        put(3, 6),
        delete(4),
        put(4, 1),
    ]);
    let lengths: Vec<_> =
        contents_of(&mut fixture.store).iter().map(|(key, value)| (key.id, value.len())).collect();
    assert_eq!(lengths, [(2, 0), (3, 6), (4, 1)]);
    let mut value = vec![1];
    assert!(!fixture.store.read(key(1), &mut value).unwrap() && value.is_empty());
    fixture.come_back(Comeback::PowerLoss);
}

#[test]
fn keys_are_ordered_by_kind_and_then_id() {
    let keys =
        [(0, 1), (0, 256), (0, u128::MAX), (1, 0), (255, 0)].map(|(kind, id)| Key { kind, id });
    let mut fixture = Fixture::new();
    fixture.write(&keys.map(|key| (key, Some(value(0, 1)))));
    let found: Vec<_> = std::iter::successors(fixture.store.key_after(None), |&key| {
        fixture.store.key_after(Some(key))
    })
    .collect();
    assert_eq!(found, keys);
}

#[test]
fn a_batch_takes_one_write_and_one_sync() {
    let mut fixture = Fixture::new();
    let before = fixture.disk.counters();
    fixture.write(&[put(1, 120), put(2, 1400)]);
    fixture.write(&[]);
    let after = fixture.disk.counters();
    assert_eq!((after.operations - before.operations, after.syncs - before.syncs), (2, 1));
    assert_eq!(after.written_bytes - before.written_bytes, BLOCK_BYTES as u64);
}

#[test]
fn a_value_can_grow_and_shrink_across_pieces_and_segments() {
    let mut fixture = Fixture::new();
    for length in [8191, 8192, 8193, 3 * SEGMENT_BYTES, 16384, 0, 20_000] {
        fixture.write(&[put(1, length), put(2, 30_000), delete(2), put(3, 30_000), put(3, 1)]);
        fixture.check();
        fixture.settle();
        fixture.come_back(Comeback::PowerLoss);
    }
    fixture.write(&[delete(1), delete(3)]);
    assert_eq!(fixture.store.live_bytes(), 0);
}

#[test]
fn a_value_over_the_limit_fails_its_batch_and_poisons_the_store() {
    let mut fixture = Fixture::new();
    let mut batch = batch_of(&[put(1, 1)]);
    batch.put_with(key(2), VALUE_BYTES_MAX + 1, |_| unreachable!());
    assert!(matches!(fixture.store.write(&mut batch), Err(Error::ValueTooLong { .. })));
    assert!(matches!(fixture.store.write(&mut Batch::new()), Err(Error::Poisoned { .. })));
    fixture.come_back(Comeback::Cold);
}

#[test]
fn a_cleared_batch_holds_nothing_of_its_past() {
    let mut fixture = Fixture::new();
    let mut batch = batch_of(&[put(1, 100)]);
    fixture.store.write(&mut batch).unwrap();
    fixture.write(&[delete(1)]);
    batch.clear();
    assert!(batch.is_empty());
    batch.delete(key(2));
    fixture.store.write(&mut batch).unwrap();
    fixture.come_back(Comeback::Cold);
}

#[test]
fn create_and_open_refuse_the_wrong_folder() {
    let error = open_cold(FakeDisk::new(0)).err().unwrap();
    assert!(matches!(error, Error::NotAStore { .. }) && error.is_permanent());
    let odd = Options { segment_bytes: 300_000, ..Options::small() };
    assert!(matches!(Store::create(FakeDisk::new(0), odd), Err(Error::BadSegmentSize { .. })));
    assert!(matches!(
        Store::create(Fixture::new().disk, Options::small()),
        Err(Error::AlreadyExists { .. })
    ));
}
