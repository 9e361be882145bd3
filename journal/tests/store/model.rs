//! Random work and random faults, checked against a map.

use crate::fixture::*;
use fastrand::Rng;
use pairmq_journal::disk::Fault;
use pairmq_journal::store::{PUT_OVERHEAD_BYTES, Result};

const RUNS: u64 = 24;
const FAULTS: [Fault; 6] = [
    Fault::Crash,
    Fault::Crash,
    Fault::FailedSync,
    Fault::FailedSync,
    Fault::WriteError,
    Fault::ReadError,
];

fn random_change(random: &mut Rng) -> Change {
    // Few keys change often and many seldom, so that old segments stay while newer ones go.
    let id = if random.u8(..4) == 0 { random.u64(..300) } else { random.u64(..10) };
    let length = match random.u8(..100) {
        0..35 => return delete(id),
        35..60 => random.usize(..50),
        60..94 => random.usize(..9000),
        94..99 => random.usize(..40_000),
        _ => random.usize(..2 * SEGMENT_BYTES),
    };
    (key(id), Some(value(random.u64(..1 << 32), length)))
}

fn random_step(fixture: &mut Fixture, random: &mut Rng) -> Result<()> {
    if random.u8(..3) == 0 {
        return fixture.store.maintain().map(drop);
    }
    let mut changes: Vec<_> = (0..random.usize(1..6)).map(|_| random_change(random)).collect();
    let charge = |change: &Change| {
        change.1.as_ref().map_or(0, |value| value.len() as u64 + PUT_OVERHEAD_BYTES)
    };
    if !fixture.store.reserve(changes.iter().map(charge).sum())? {
        changes.retain(|(_, value)| value.is_none());
    }
    let room_bytes = fixture.store.room();
    fixture.try_write(&changes)?;
    assert!(
        fixture.store.room() + changes.iter().map(charge).sum::<u64>() >= room_bytes,
        "promised room was taken back"
    );
    Ok(())
}

fn run(seed: u64) {
    let (mut fixture, mut random) = (Fixture::seeded(seed), Rng::with_seed(seed));
    fixture.disk.set_short_transfers(random.u8(..4) == 0);
    if random.bool() {
        fixture.disk.set_capacity(random.u64(5..9) * SEGMENT_BYTES as u64);
    }
    for _ in 0..40 {
        fixture.disk.inject(random.choice(FAULTS).unwrap(), random.u64(..150));
        let result = (0..100).try_for_each(|_| random_step(&mut fixture, &mut random));
        if let Err(error) = result {
            assert!(matches!(error, pairmq_journal::store::Error::Io { .. }), "{error}");
        }
        loop {
            fixture.disk.cancel_faults();
            if random.bool() {
                fixture.disk.inject(random.choice(FAULTS).unwrap(), random.u64(..30));
            }
            match fixture.try_reopen(random.choice(COMEBACKS).unwrap()) {
                Ok(()) => break,
                Err(error) => assert!(!error.is_permanent(), "{error}"),
            }
        }
        fixture.disk.cancel_faults();
        fixture.check();
    }
}

#[test]
fn acknowledged_batches_survive_and_others_are_whole_or_absent() {
    let first = seed();
    for seed in first..first + RUNS {
        println!("PAIRMQ_SEED={seed}");
        run(seed);
    }
}

#[test]
#[should_panic(expected = "a key is lost")]
fn the_check_sees_half_a_batch() {
    let mut fixture = Fixture::new();
    fixture.disk.inject(Fault::Crash, 0);
    fixture.try_write(&[put(1, 1), put(2, 1)]).unwrap_err();
    fixture.try_reopen(Comeback::Restart).unwrap();
    fixture.store.write(&mut batch_of(&[put(1, 1)])).unwrap();
    fixture.check();
}
