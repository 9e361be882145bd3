use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::{Duration, Instant};

use pairmq_ipc::{Doorbell, Region};

use crate::fixture::{Child, PATIENCE, child_region, random};

#[test]
fn calls_are_answered_at_once_by_each_successor_of_a_killed_sleeper() {
    let region = child_region();
    let is_child = region.is_some();
    let region = region.unwrap_or_else(|| Region::create("bells", 64).unwrap());
    let (call, answer) = (region.word64(0), region.word64(8));
    let (call_bell, answer_bell) = (Doorbell::at(&region, 16), Doorbell::at(&region, 24));
    if is_child {
        loop {
            answer.store(call.load(Acquire), Release);
            answer_bell.ring();
            call_bell.wait(Duration::MAX, || call.load(Acquire) != answer.load(Acquire));
        }
    }
    let mut random = random();
    for _ in 0..10 {
        let _child = Child::start(&region);
        for _ in 0..random.u32(1..200) {
            let number = call.fetch_add(1, Release) + 1;
            call_bell.ring();
            let start = Instant::now();
            while answer.load(Acquire) != number {
                answer_bell.wait(PATIENCE, || answer.load(Acquire) == number);
                assert!(start.elapsed() < PATIENCE, "a wake-up was lost");
            }
        }
    }
}

#[test]
fn an_unrung_bell_waits_out_its_timeout() {
    let bell = Doorbell::at(&Region::create("bell", 8).unwrap(), 0);
    let (start, timeout) = (Instant::now(), Duration::from_millis(5));
    bell.wait(timeout, || false);
    assert!(start.elapsed() >= timeout);
}
