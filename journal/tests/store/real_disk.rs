//! The store on real filesystems.

use crate::fixture::*;
use crossbeam::atomic::AtomicCell;
use pairmq_journal::disk::RealDisk;
use pairmq_journal::store::{Opening, Options, Store, VALUE_BYTES_MAX};
use std::path::{Path, PathBuf};
use std::sync::Arc;

fn work_and_reopen(parent: &Path, new_disk: fn(PathBuf) -> RealDisk) {
    let folder = tempfile::tempdir_in(parent).unwrap();
    let disk = || new_disk(folder.path().join("not/yet/there"));
    Store::create(disk(), Options::small()).unwrap();
    let synced = Arc::new(AtomicCell::new(None));
    let shared = synced.clone();
    let on_synced = Box::new(move |position| shared.store(Some(position)));
    let mut store = Store::open(disk(), Options::small(), Opening::Cold, on_synced).unwrap();

    // More files than the disk keeps open.
    let mut expected = Contents::new();
    let traffic = (1..150).map(|id| vec![put(id, 1500), put(1000, 20_000), delete(id / 2 + 1)]);
    for changes in [vec![put(0, 70 * SEGMENT_BYTES)]].into_iter().chain(traffic) {
        store.write(&mut batch_of(&changes)).unwrap();
        apply(&mut expected, &changes);
        store.maintain().unwrap();
    }
    assert!(contents_of(&mut store) == expected);
    store.write(&mut batch_of(&[delete(0)])).unwrap();
    expected.remove(&key(0));
    while store.maintain().unwrap() {}
    assert!(store.disk_bytes() <= 10 * SEGMENT_BYTES as u64);

    let restart = Opening::Restart(synced.load().unwrap());
    store.write(&mut batch_of(&[put(2000, 1)])).unwrap();
    for opening in [restart, Opening::Cold] {
        store = Store::open(disk(), Options::small(), opening, Box::new(|_| {})).unwrap();
        assert!(contents_of(&mut store) == expected, "{opening:?}");
    }
}

#[test]
fn with_direct_writes() {
    work_and_reopen(Path::new(env!("CARGO_TARGET_TMPDIR")), RealDisk::new);
}

#[test]
fn with_buffered_writes() {
    work_and_reopen(Path::new(env!("CARGO_TARGET_TMPDIR")), RealDisk::buffered);
}

#[test]
fn on_tmpfs() {
    work_and_reopen(Path::new("/dev/shm"), RealDisk::new);
}

#[test]
fn a_production_store_starts_small_and_takes_the_longest_value() {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let open = || {
        Store::open(
            RealDisk::new(folder.path()),
            Options::default(),
            Opening::Cold,
            Box::new(|_| {}),
        )
        .unwrap()
    };
    Store::create(RealDisk::new(folder.path()), Options::default()).unwrap();
    let mut store = open();
    assert!(store.disk_bytes() <= 16 << 20 && !store.wants_maintenance());
    assert_eq!(store.room(), Options::default().room_bytes);

    let longest = value(1, VALUE_BYTES_MAX);
    store.write(&mut batch_of(&[(key(1), Some(longest.clone()))])).unwrap();
    let mut found = Vec::new();
    assert!(open().read(key(1), &mut found).unwrap() && found == *longest);
}
