//! Messages with a lifetime, which is in tenths of a second.

use std::time::{Duration, Instant};

use crate::fixture::*;

const HOUR: i32 = 36_000;

fn outlive(tenths: u32, put_before: Instant) {
    // One more, since a stored deadline is rounded.
    let lifetime = Duration::from_millis(100) * (tenths + 1);
    eventually("the lifetime to pass", || put_before.elapsed() > lifetime);
}

#[test]
fn an_expired_message_leaves_without_a_get_and_makes_room() {
    let manager = Manager::with_queue("MAXDEPTH(3)");
    let mut application = manager.application();
    application.put(MessageDescriptor { expiry: i32::MAX, ..persistent() }, "lasting");
    for descriptor in either_persistence() {
        application.put(MessageDescriptor { expiry: 1, ..descriptor }, "brief");
    }
    eventually("two messages to expire", || manager.count("CURDEPTH") == 1);
    application.put(persistent(), "new");
    assert_eq!(application.drain(), ["lasting", "new"]);
}

#[test]
fn a_lifetime_runs_from_the_put_and_not_from_the_commit() {
    let manager = Manager::with_queue("");
    let mut application = manager.application();
    let waiter = manager.waiting(Get::default());
    application.put_in_unit(MessageDescriptor { expiry: 1, ..persistent() }, "brief");
    application.put_in_unit(MessageDescriptor { expiry: HOUR, ..persistent() }, "lasting");
    outlive(1, Instant::now());
    application.commit();
    let got = waiter.join().unwrap().unwrap();
    assert_eq!(got.data, b"lasting");
    assert!((HOUR / 2..HOUR).contains(&got.descriptor.expiry), "{got:?}");
}

#[test]
fn a_lifetime_runs_on_while_the_queue_manager_is_down() {
    let manager = Manager::with_queue("");
    let mut application = manager.application();
    for (expiry, data) in [(HOUR, "lasting"), (10, "brief"), (-1, "unlimited")] {
        application.put(MessageDescriptor { expiry, ..persistent() }, data);
    }
    let put_before = Instant::now();
    manager.end("-i").unwrap();
    outlive(10, put_before);
    manager.start().unwrap();

    let mut application = manager.application();
    let left = application.get(GetOptions::NONE).unwrap().descriptor.expiry;
    assert!((HOUR / 2..=HOUR - 10).contains(&left), "{left}");
    assert_eq!(application.drain(), ["unlimited"]);
}
