//! Consumers go on through the death of any process with no event, gap or repeat.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use checker::{Role, wait_until};
use client::callbacks::Call;
use client::{Get, GetOptions, MessageDescriptor, PutOptions};

use crate::fixture::{Fixture, any, inside};

const VICTIMS: [(&str, Role); 4] = [
    ("amqzxma0", Role::Primary),
    ("amqzlga0", Role::Single),
    ("amqssmgr", Role::Primary),
    ("amqcchsv", Role::Primary),
];

#[test]
fn an_idle_consumer_is_woken_after_each_death() {
    let fixture = Fixture::new();
    let events = fixture.handle_events();
    let calls = fixture.start_idle(any());
    for (executable, role) in VICTIMS {
        fixture.scratch.wait_protected().unwrap();
        fixture.scratch.kill(executable, role).unwrap();
        fixture.put("Q", &[executable]);
        calls.expect(&[executable, "event 2033"]);
    }
    fixture.connection.disconnect().unwrap();
    calls.assert_made(&["stop 0", "deregister"]);
    events.assert_made(&["deregister"]);
}

#[test]
fn busy_consumers_see_every_message_once_and_in_order() {
    let fixture = Fixture::new();
    let events = fixture.handle_events();
    let syncpoint = Get::new(GetOptions::SYNCPOINT);
    let committing = fixture.consume_with(fixture.open("OTHER"), syncpoint, |context, call| {
        if let Call::Removed(_) = call {
            inside(context).commit().unwrap();
        }
    });
    let consumers = [fixture.consume(any()), committing];
    fixture.connection.start().unwrap();
    consumers.iter().for_each(|calls| calls.expect(&["register", "start"]));

    let is_over = Arc::new(AtomicBool::new(false));
    let (mut putter, is_over_there) = (fixture.scratch.connect().unwrap(), is_over.clone());
    // Short bursts, so that the consumers are both busy and armed.
    let traffic = thread::spawn(move || {
        let mut next = 0;
        while !is_over_there.load(Ordering::Relaxed) {
            let burst = next..=next + fastrand::u32(..7);
            for number in burst.clone() {
                for (queue, persistence) in [("Q", 0), ("OTHER", MessageDescriptor::PERSISTENT)] {
                    let mut descriptor = MessageDescriptor { persistence, ..Default::default() };
                    let text = number.to_string();
                    putter.put1(queue, &mut descriptor, PutOptions::NONE, text.as_bytes()).unwrap();
                }
            }
            for number in burst.clone() {
                consumers.iter().for_each(|calls| calls.expect(&[&number.to_string()]));
            }
            next = burst.end() + 1;
        }
        (next, consumers)
    });
    for (executable, role) in VICTIMS.repeat(3) {
        fixture.scratch.wait_protected().unwrap();
        fixture.scratch.kill(executable, role).unwrap();
    }
    fixture.scratch.wait_protected().unwrap();
    is_over.store(true, Ordering::Relaxed);
    let (count, consumers) = traffic.join().unwrap();
    assert!(count > 0);

    fixture.connection.disconnect().unwrap();
    consumers.iter().for_each(|calls| calls.assert_made(&["stop 0", "deregister"]));
    events.assert_made(&["deregister"]);
    assert_eq!((fixture.depth("Q"), fixture.depth("OTHER")), (0, 0));
}

/// The one loss that does show: non-persistent bodies that only a dead cache manager held.
#[test]
fn each_message_lost_with_its_cache_is_one_event() {
    let fixture = Fixture::new();
    let calls = fixture.consume(any());
    fixture.put("Q", &["lost", "lost too"]);
    let scratch = &fixture.scratch;
    let dead = scratch.kill("amqcache", Role::Single).unwrap();
    wait_until("its successor", || {
        let is_new = scratch.pid("amqcache", Role::Single).is_ok_and(|pid| pid != dead);
        (is_new && scratch.status().unwrap().complete).then_some(())
    })
    .unwrap();
    fixture.put("Q", &["new"]);
    fixture.connection.start().unwrap();
    calls.expect(&["register", "start", "event 2208", "event 2208", "new"]);
}
