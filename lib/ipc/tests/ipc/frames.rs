use std::sync::atomic::Ordering::{Acquire, Release};
use std::thread;

use pairmq_ipc::Region;
use pairmq_ipc::ring::{self, Consumer, Producer};

use crate::fixture::{Child, child_region, random, wait_until};

#[test]
fn a_frame_fits_exactly_when_free_bytes_says_so() {
    let region = Region::create("frames", 64 + ring::bytes(64)).unwrap();
    let mut producer = Producer::attach(&region, 64, 64);
    let mut consumer = Consumer::attach(&region, 64, 64);
    assert!(producer.push(b"first"));
    let room = producer.free_bytes();
    assert_eq!(room, 51);
    assert!(!producer.push(&vec![1; room + 1]));
    assert!(producer.push(&vec![1; room]));
    assert!(!producer.push(b""));

    consumer.skip_all();
    assert!(consumer.is_empty() && !consumer.peek(&mut Vec::new()));
    assert_eq!(producer.free_bytes(), 60);
}

#[test]
fn a_peeked_frame_is_left_for_a_successor() {
    let region = Region::create("frames", ring::bytes(64)).unwrap();
    assert!(Producer::attach(&region, 0, 64).push(b"one"));
    assert!(Producer::attach(&region, 0, 64).push(b""));
    let mut frame = Vec::new();
    assert!(Consumer::attach(&region, 0, 64).peek(&mut frame));

    let mut successor = Consumer::attach(&region, 0, 64);
    for expected in [&b"one"[..], b""] {
        assert!(successor.peek(&mut frame));
        assert_eq!(frame, expected);
        successor.advance();
    }
    assert!(successor.is_empty());
}

#[test]
fn producers_killed_at_random_leave_only_whole_frames_in_order() {
    const CAPACITY: usize = 1 << 18;
    const NEXT_NUMBER: usize = ring::bytes(CAPACITY);
    let frame_of = |number: u32| number.to_le_bytes().repeat(1 + number as usize * 7919 % 5000);
    if let Some(region) = child_region() {
        let mut producer = Producer::attach(&region, 0, CAPACITY);
        for number in region.word32(NEXT_NUMBER).load(Acquire).. {
            let frame = frame_of(number);
            while !producer.push(&frame) {
                thread::yield_now();
            }
        }
    }
    let region = Region::create("frames", NEXT_NUMBER + 4).unwrap();
    let mut consumer = Consumer::attach(&region, 0, CAPACITY);
    let (mut random, mut frame) = (random(), Vec::new());
    let mut take = || {
        consumer.peek(&mut frame) && {
            assert!(frame == frame_of(region.word32(NEXT_NUMBER).fetch_add(1, Release)));
            consumer.advance();
            true
        }
    };
    for _ in 0..20 {
        let child = Child::start(&region);
        for _ in 0..random.u32(1..100) {
            wait_until("a frame arrives", &mut take);
        }
        drop(child);
        while take() {}
    }
}
