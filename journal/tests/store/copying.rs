//! Copies made beside a writer, which gets a turn before each of the copier's reads.

use crate::fixture::*;
use pairmq_journal::disk::{Disk, FakeDisk, RealDisk, Source};
use pairmq_journal::store::{self, Error, Inspection, Opening, Options, Part, Position, Store};
use std::io;
use std::path::PathBuf;

/// A disk that can only be read.
struct Beside<F>(FakeDisk, F);

impl<F: FnMut()> Disk for Beside<F> {
    fn path(&self, name: &str) -> PathBuf {
        self.0.path(name)
    }

    fn list(&mut self) -> io::Result<Vec<(String, u64)>> {
        self.0.list()
    }

    fn read(&mut self, name: &str, at: u64, into: &mut [u8], from: Source) -> io::Result<usize> {
        (self.1)();
        if !self.0.names().iter().any(|other| other == name) {
            return Err(io::ErrorKind::NotFound.into());
        }
        self.0.read(name, at, into, from)
    }

    fn create_folder(&mut self) -> io::Result<()> {
        unreachable!()
    }

    fn create(&mut self, _: &str, _: u64) -> io::Result<bool> {
        unreachable!()
    }

    fn write(&mut self, _: &str, _: u64, _: &[u8]) -> io::Result<usize> {
        unreachable!()
    }

    fn sync(&mut self, _: &str) -> io::Result<()> {
        unreachable!()
    }

    fn rename(&mut self, _: &str, _: &str) -> io::Result<()> {
        unreachable!()
    }

    fn remove(&mut self, _: &str) -> io::Result<()> {
        unreachable!()
    }

    fn sync_folder(&mut self) -> io::Result<()> {
        unreachable!()
    }
}

fn copied_contents(disk: impl Disk) -> store::Result<Contents> {
    let mut files = Vec::<(String, Vec<u8>)>::new();
    store::copy(disk, &mut |part| {
        match part {
            Part::File(name) => files.push((name.to_owned(), Vec::new())),
            Part::Bytes(bytes) => files.last_mut().unwrap().1.extend(bytes),
            Part::Zeros(count) => files.last_mut().unwrap().1.extend(vec![0; count]),
        }
        Ok(())
    })?;
    let mut copy = FakeDisk::new(0);
    for (name, bytes) in files {
        copy.create(&name, bytes.len() as u64).unwrap();
        copy.misplace(&name, 0, &bytes);
    }
    Ok(contents_of(&mut open_cold(copy).unwrap()))
}

#[test]
fn a_copy_is_one_instant_or_fails_while_segments_are_recycled_under_it() {
    let (mut fixture, mut random) = (Fixture::new(), fastrand::Rng::with_seed(seed()));
    let (mut whole, mut failed) = (0, 0);
    for round in 0..90 {
        let mut instants = vec![fixture.acknowledged.clone()];
        let disk = Beside(fixture.disk.clone(), || {
            for _ in 0..random.usize(..=round % 3) {
                let length = if random.u8(..12) == 0 { 300_000 } else { random.usize(..20_000) };
                fixture.write(&[put(random.u64(..20), length), delete(random.u64(..20))]);
                fixture.settle();
                instants.push(fixture.acknowledged.clone());
            }
        });
        match copied_contents(disk) {
            Ok(contents) => {
                assert!(instants.contains(&contents), "round {round}");
                whole += usize::from(instants.len() > 1);
            }
            Err(Error::Overtaken { .. } | Error::Damaged { .. }) if instants.len() > 1 => {
                failed += 1;
            }
            Err(error) => panic!("{error}"),
        }
    }
    assert!(whole > 0 && failed > 0, "{whole} whole and {failed} failed");
}

#[test]
fn a_batch_that_a_restart_replaces_is_never_mixed_with_its_successor() {
    for reads_before in 0..16 {
        let mut fixture = Fixture::new();
        fixture.write(&[put(1, 100)]);
        let synced = Position::new(1 << 32 | fixture.end().1 as u64).unwrap();
        let mut instants = vec![fixture.acknowledged.clone(); 2];
        fixture.write(&[put(2, 2 * SEGMENT_BYTES)]);
        instants.push(fixture.acknowledged.clone());
        let successor = [put(3, 2 * SEGMENT_BYTES)];
        apply(&mut instants[1], &successor);

        let mut reads = 0..;
        let disk = Beside(fixture.disk.clone(), || {
            if reads.next() == Some(reads_before) {
                let (disk, opening) = (fixture.disk.clone(), Opening::Restart(synced));
                let store = Store::open(disk, Options::small(), opening, Box::new(|_| {}));
                store.unwrap().write(&mut batch_of(&successor)).unwrap();
            }
        });
        match copied_contents(disk) {
            Ok(contents) => assert!(instants.contains(&contents), "after {reads_before} reads"),
            Err(error) => assert!(matches!(error, Error::Overtaken { .. }), "{error}"),
        }
    }
}

#[test]
fn a_hold_stops_reuse_until_it_is_dropped_or_the_store_has_grown_by_its_limit() {
    let folder = tempfile::tempdir_in("/dev/shm").unwrap();
    let disk = || RealDisk::new(folder.path());
    Store::create(disk(), Options::small()).unwrap();
    let mut store = open_cold(disk()).unwrap();
    let mut files_after = |segments| {
        for _ in 0..segments {
            store.write(&mut batch_of(&[put(1, SEGMENT_BYTES)])).unwrap();
        }
        while store.maintain().unwrap() {}
        store.disk_bytes() / SEGMENT_BYTES as u64
    };
    let hold = store::hold(disk()).unwrap();
    assert!(files_after(30) > 30 && folder.path().join(segment_name(1)).exists());
    drop(hold);
    assert!(files_after(0) < 15);

    // Enough to pass the limit, with a lock that ends early to keep the test small.
    let _hold = disk().lock("store", 60).unwrap();
    assert!(files_after(20) > 20);
    assert!(files_after(20) < 15);
}

#[test]
fn a_copy_and_an_inspection_find_damage_and_pass_over_a_torn_tail() {
    let mut fixture = Fixture::new();
    let mut places = Vec::new();
    for id in 0..5 {
        places.push(fixture.end());
        fixture.write(&[put(id, 100_000)]);
    }
    let disk = || Beside(fixture.disk.clone(), || {});
    let flip = |batch: usize, at| fixture.disk.flip_bit(&places[batch].0, places[batch].1 + at, 0);
    assert_eq!(Inspection::open(disk()).unwrap().torn_tail(), None);

    flip(4, 500);
    fixture.acknowledged.remove(&key(4));
    assert!(copied_contents(disk()).unwrap() == fixture.acknowledged);
    assert_eq!(Inspection::open(disk()).unwrap().torn_tail().unwrap().1, places[4].1 as u64);

    flip(0, 500);
    flip(3, 0);
    let faults = [0, 3].map(|batch| {
        let (name, offset) = &places[batch];
        format!(
            "fake-disk/{name} is damaged at offset {offset}: a bad batch comes before a good one"
        )
    });
    assert_eq!(copied_contents(disk()).unwrap_err().to_string(), faults[0]);
    let found = Inspection::open(disk()).err().unwrap();
    assert_eq!(found.iter().map(Error::to_string).collect::<Vec<_>>(), faults);
}
