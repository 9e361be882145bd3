//! No sleeper sleeps on while there is work.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use loom::thread;

use super::memory::{ModelRing, ModelWord};
use crate::ring::{Consumer, Producer};
use crate::word::Word;
use crate::{Doorbell, SleepFlag};

fn doorbell() -> Doorbell<ModelWord> {
    Doorbell { nap: ModelWord::default(), rings: ModelWord::default() }
}

fn ring() -> (Producer<ModelRing>, Consumer<ModelRing>) {
    let ring = ModelRing::new(16);
    (Producer::over(ring.clone()), Consumer::over(ring))
}

fn wait_for_frame(bell: &Doorbell<ModelWord>, consumer: &mut Consumer<ModelRing>) {
    while !consumer.peek(&mut Vec::new()) {
        bell.wait(Duration::MAX, || !consumer.is_empty());
    }
    consumer.advance();
}

fn model_with_preemptions(bound: usize, scenario: fn()) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(bound);
    builder.check(scenario);
}

#[test]
fn a_doorbell_wakes_its_sleeper_for_every_frame() {
    model_with_preemptions(4, || {
        let (bell, (mut producer, mut consumer)) = (doorbell(), ring());
        let writer_bell = bell.clone();
        thread::spawn(move || {
            for _ in 0..2 {
                assert!(producer.push(b""));
                writer_bell.ring();
            }
        });
        wait_for_frame(&bell, &mut consumer);
        wait_for_frame(&bell, &mut consumer);
    });
}

#[test]
fn a_sleeper_that_outlives_its_hand_over_does_not_silence_the_bell() {
    model_with_preemptions(3, || {
        let (bell, (mut producer, mut consumer)) = (doorbell(), ring());
        let (old_bell, writer_bell) = (bell.clone(), bell.clone());
        thread::spawn(move || old_bell.wait(Duration::MAX, || true));
        thread::spawn(move || {
            assert!(producer.push(b""));
            writer_bell.ring();
        });
        wait_for_frame(&bell, &mut consumer);
    });
}

#[test]
fn a_bell_left_by_a_killed_sleeper_serves_its_successor() {
    loom::model(|| {
        let (bell, (mut producer, mut consumer)) = (doorbell(), ring());
        bell.nap.store(u32::MAX, Relaxed);
        let writer_bell = bell.clone();
        thread::spawn(move || {
            assert!(producer.push(b""));
            writer_bell.ring();
        });
        wait_for_frame(&bell, &mut consumer);
    });
}

#[test]
fn either_the_writer_sees_the_flag_or_the_sleeper_sees_the_frame() {
    loom::model(|| {
        let (flag, (mut producer, consumer)) = (SleepFlag(ModelWord::default()), ring());
        let writer_flag = flag.clone();
        let writer = thread::spawn(move || producer.push(b"") && writer_flag.is_asleep());
        flag.announce();
        let sleeps = consumer.is_empty();
        let wakes = writer.join().unwrap();
        assert!(wakes || !sleeps);
    });
}
