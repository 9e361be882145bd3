//! Faults 1, 10, 13 and 14 at every single step of creating, writing, compacting and recovering.

use crate::fixture::*;
use pairmq_journal::disk::{FakeDisk, Fault};
use pairmq_journal::store::{Error, Options, Result, Store};

/// A store that has segments to compact and to retire, with deletes that matter to older ones.
fn untidy() -> Fixture {
    let mut fixture = Fixture::new();
    fixture.write(&(100..140).map(|id| put(id, 3000)).collect::<Vec<_>>());
    for id in 0..14 {
        fixture.write(&[put(id, 500), put(99, 100_000), delete(100 + id)]);
    }
    fixture
}

fn compact(fixture: &mut Fixture) -> Result<()> {
    fixture.try_settle()
}

fn write_and_grow(fixture: &mut Fixture) -> Result<()> {
    fixture.try_write(&[put(1, 6000)])?;
    fixture.try_write(&[delete(1), put(2, 2 * SEGMENT_BYTES), put(3, 10)])?;
    fixture.store.reserve(SEGMENT_BYTES as u64)?;
    fixture.try_write(&[delete(3)])
}

/// Long enough for the store to stop filling its spares with zeros.
fn stream(fixture: &mut Fixture) -> Result<()> {
    for first in (0..10).map(|batch| batch * 20) {
        fixture.try_write(&Vec::from_iter((first..first + 20).map(|id| put(id, 7000))))?;
        fixture.store.maintain()?;
    }
    Ok(())
}

/// Whatever a comeback showed must outlast more work and a power loss.
fn assert_recovers(fixture: &mut Fixture, comeback: Comeback) {
    fixture.come_back(comeback);
    fixture.come_back(Comeback::PowerLoss);
    fixture.write(&[put(500, 10)]);
    fixture.settle();
    fixture.come_back(Comeback::PowerLoss);
}

fn sweep(start: &Fixture, work: fn(&mut Fixture) -> Result<()>, fault: Fault, comeback: Comeback) {
    let seed = seed();
    for step in 0.. {
        let mut fixture = start.fork(seed + step);
        fixture.disk.inject(fault, step);
        let result = work(&mut fixture);
        if fixture.disk.cancel_faults() {
            assert!(step > 5, "the work took only {step} steps");
            return result.unwrap();
        }
        println!("{fault:?} at step {step}, then {comeback:?}: {result:?}");
        if let Err(error) = result {
            assert!(!error.is_permanent());
            assert!(matches!(fixture.store.maintain(), Err(Error::Poisoned { .. })));
        } else {
            assert_ne!(fault, Fault::FailedSync, "a failed sync went unreported");
        }
        assert_recovers(&mut fixture, comeback);
    }
}

/// Interrupts a batch of several frames at each step, and then its recovery at each step.
fn sweep_recovery(fault: Fault, comeback: Comeback) {
    let (seed, mut start) = (seed(), Fixture::new());
    start.write(&[put(1, 10)]);
    for write_step in 0..6 {
        for recovery_step in 0.. {
            let mut fixture = start.fork(seed + 100 * write_step + recovery_step);
            fixture.disk.inject(Fault::Crash, write_step);
            fixture.try_write(&[delete(1), put(2, 2 * SEGMENT_BYTES)]).unwrap_err();
            fixture.disk.inject(fault, recovery_step);
            let result = fixture.try_reopen(comeback);
            if fixture.disk.cancel_faults() {
                break;
            }
            println!(
                "a crash at step {write_step}, and {fault:?} at step {recovery_step} of {comeback:?}"
            );
            assert!(!result.unwrap_err().is_permanent());
            fixture.come_back(comeback);
            fixture.come_back(Comeback::PowerLoss);
        }
    }
}

#[test]
fn the_untidy_store_has_values_to_move() {
    let mut fixture = untidy();
    let places =
        |fixture: &Fixture| (0..14).map(|id| fixture.find(&value(id, 500))).collect::<Vec<_>>();
    let before = places(&fixture);
    fixture.settle();
    assert_ne!(places(&fixture), before);
}

#[test]
fn only_a_stream_of_long_batches_has_spares_without_written_zeros() {
    let mut fixture = Fixture::new();
    let bytes_per_spare = |fixture: &mut Fixture| {
        let before = fixture.disk.counters();
        assert!(fixture.store.reserve(fixture.store.room() + 8 * SEGMENT_BYTES as u64).unwrap());
        let after = fixture.disk.counters();
        (after.written_bytes - before.written_bytes) / (after.created_files - before.created_files)
    };
    stream(&mut fixture).unwrap();
    fixture.settle();
    assert_eq!(bytes_per_spare(&mut fixture), BLOCK_BYTES as u64);
    (0..10).for_each(|id| fixture.write(&[put(id, 100)]));
    assert_eq!(bytes_per_spare(&mut fixture), SEGMENT_BYTES as u64);
}

#[test]
fn a_stream_survives_a_power_cut_at_every_step() {
    sweep(&Fixture::new(), stream, Fault::Crash, Comeback::PowerLoss);
}

#[test]
fn fault_1_a_kill_during_compaction() {
    sweep(&untidy(), compact, Fault::Crash, Comeback::Restart);
    sweep(&untidy(), compact, Fault::Crash, Comeback::Cold);
}

#[test]
fn fault_1_a_kill_during_a_write() {
    sweep(&Fixture::new(), write_and_grow, Fault::Crash, Comeback::Restart);
    sweep(&Fixture::new(), write_and_grow, Fault::Crash, Comeback::Cold);
}

#[test]
fn fault_1_a_kill_during_recovery() {
    sweep_recovery(Fault::Crash, Comeback::Restart);
    sweep_recovery(Fault::Crash, Comeback::Cold);
}

#[test]
fn fault_10_power_loss_during_a_write_compaction_or_recovery() {
    sweep(&Fixture::new(), write_and_grow, Fault::Crash, Comeback::PowerLoss);
    sweep(&untidy(), compact, Fault::Crash, Comeback::PowerLoss);
    sweep_recovery(Fault::Crash, Comeback::PowerLoss);
}

#[test]
fn fault_10_a_retired_segment_cannot_return_once_its_deletes_are_gone() {
    let (seed, mut start) = (seed(), Fixture::new());
    // The second segment holds only what keeps the first one's value dead, so they are retired in turn.
    start.write(&[put(1, 10), put(2, SEGMENT_BYTES)]);
    start.write(&[delete(1), put(2, SEGMENT_BYTES)]);
    start.write(&[delete(2)]);
    assert!(start.store.reserve(2 * SEGMENT_BYTES as u64).unwrap());
    // Retiring takes four steps: write the list, sync it, rename the file, sync the folder.
    for (fault, step) in [(Fault::Crash, 3), (Fault::NoSpace, 2)] {
        for attempt in 0..80 {
            let mut fixture = start.fork(seed + attempt);
            fixture.disk.inject(fault, step);
            if fixture.store.maintain().is_err() {
                fixture.come_back(Comeback::Restart);
            }
            fixture.disk.inject(Fault::Crash, attempt % 4);
            fixture.try_settle().unwrap_err();
            fixture.come_back(Comeback::PowerLoss);
        }
    }
}

#[test]
fn fault_10_power_loss_during_creation_leaves_a_whole_store_or_none() {
    let seed = seed();
    for attempt in 0..300 {
        let disk = FakeDisk::new(seed + attempt);
        if attempt >= 150 {
            disk.inject(Fault::Crash, 21);
            Store::create(disk.clone(), Options::small()).unwrap_err();
            disk.lose_power();
        }
        disk.inject(Fault::Crash, attempt % 30);
        let created = Store::create(disk.clone(), Options::small());
        disk.cancel_faults();
        disk.lose_power();
        if let Err(error) = open_cold(disk.clone()) {
            assert!(
                created.is_err() && matches!(error, Error::NotAStore { .. }),
                "attempt {attempt}: {error}"
            );
            Store::create(disk.clone(), Options::small()).unwrap();
        }
        assert!(open_cold(disk).unwrap().room() > 0);
    }
}

#[test]
fn fault_13_a_failed_sync_then_a_restart_then_power_loss() {
    sweep(&Fixture::new(), write_and_grow, Fault::FailedSync, Comeback::Restart);
    sweep(&untidy(), compact, Fault::FailedSync, Comeback::Restart);
    sweep_recovery(Fault::FailedSync, Comeback::Restart);
}

#[test]
fn fault_13_a_failed_sync_then_a_cold_start_with_the_cache_intact_then_power_loss() {
    sweep(&Fixture::new(), write_and_grow, Fault::FailedSync, Comeback::Cold);
    sweep(&untidy(), compact, Fault::FailedSync, Comeback::Cold);
    sweep_recovery(Fault::FailedSync, Comeback::Cold);
}

#[test]
fn fault_13_a_restart_distrusts_a_whole_batch_after_the_synced_position() {
    let mut fixture = Fixture::new();
    fixture.disk.inject(Fault::Crash, 1);
    fixture.try_write(&[put(1, 100)]).unwrap_err();
    assert_eq!(fixture.find(&value(1, 100)).0, segment_name(1));
    fixture.come_back(Comeback::Restart);
    assert!(!fixture.store.contains(key(1)));
}

#[test]
fn fault_14_enospc_at_any_step() {
    sweep(&Fixture::new(), write_and_grow, Fault::NoSpace, Comeback::Restart);
    sweep(&untidy(), compact, Fault::NoSpace, Comeback::Restart);
    sweep_recovery(Fault::NoSpace, Comeback::Restart);
}

#[test]
fn fault_14_eio_on_write() {
    sweep(&Fixture::new(), write_and_grow, Fault::WriteError, Comeback::Restart);
    sweep(&untidy(), compact, Fault::WriteError, Comeback::Restart);
}

#[test]
fn fault_14_eio_on_read_stops_neither_traffic_nor_compaction() {
    let mut fixture = untidy();
    fixture.disk.inject(Fault::ReadError, 0);
    assert!(!fixture.store.read(key(1), &mut Vec::new()).unwrap_err().is_permanent());
    fixture.disk.inject(Fault::ReadError, 0);
    fixture.settle();
    assert!(!fixture.disk.cancel_faults(), "compaction read nothing");
    fixture.write(&[put(1, 1)]);
    fixture.come_back(Comeback::PowerLoss);
}

#[test]
fn fault_14_eio_on_read_during_recovery_is_not_taken_for_a_torn_tail() {
    sweep_recovery(Fault::ReadError, Comeback::Cold);
}

#[test]
fn fault_14_short_and_interrupted_transfers() {
    let mut fixture = untidy();
    fixture.disk.set_short_transfers(true);
    write_and_grow(&mut fixture).unwrap();
    assert_recovers(&mut fixture, Comeback::PowerLoss);
}

#[test]
fn fault_14_a_stalled_sync_holds_back_the_acknowledgement() {
    let mut fixture = Fixture::new();
    let disk = fixture.disk.clone();
    let (sender, positions) = std::sync::mpsc::channel();
    let on_synced = Box::new(move |position| sender.send(position).unwrap());
    fixture.store = Store::open(
        disk.clone(),
        Options::small(),
        pairmq_journal::store::Opening::Cold,
        on_synced,
    )
    .unwrap();
    let opened = positions.recv().unwrap();
    disk.inject(Fault::Stall, 1);
    let watcher = std::thread::spawn(move || {
        disk.wait_until_stalled();
        let early = positions.try_recv().ok();
        disk.resume();
        (early, positions.recv().unwrap())
    });
    fixture.write(&[put(1, 10)]);
    assert!(!fixture.disk.cancel_faults(), "the write had no second step to stall");
    let (early, late) = watcher.join().unwrap();
    assert!(early.is_none() && late > opened);
    fixture.come_back(Comeback::PowerLoss);
}
