//! Gets that wait, and what ends the wait.

use std::time::{Duration, Instant};

use crate::fixture::*;

#[test]
fn a_wait_lasts_its_whole_interval_and_ends_with_2033() {
    let manager = Manager::with_queue("");
    let mut application = manager.application();
    let (began, interval) = (Instant::now(), Duration::from_millis(150));
    assert_eq!(reason(application.get_with(Get::default().wait(interval))), 2033);
    assert!(began.elapsed() >= interval);
}

#[test]
fn the_commit_wakes_a_waiter_and_the_put_does_not() {
    let manager = Manager::with_queue("");
    let mut putter = manager.application();
    for descriptor in either_persistence() {
        let waiter = manager.waiting(Get::default());
        putter.put_in_unit(descriptor, "backed out");
        putter.backout();
        putter.put_in_unit(descriptor, "committed");
        assert_eq!(manager.waiters(), 1);
        putter.commit();
        assert_eq!(text(waiter.join().unwrap()), "committed");
    }
}

#[test]
fn another_getters_backout_wakes_a_waiter() {
    let manager = Manager::with_queue("");
    let mut application = manager.application();
    application.put(persistent(), "again");
    application.get(GetOptions::SYNCPOINT).unwrap();
    let waiter = manager.waiting(Get::default());
    application.backout();
    assert_eq!(waiter.join().unwrap().unwrap().descriptor.backout_count, 1);
}

#[test]
fn one_message_wakes_every_browser_and_only_the_longest_waiting_getter() {
    let manager = Manager::with_queue("");
    let [first, second] = [(); 2].map(|()| manager.waiting(Get::default()));
    let browsers = [(); 2].map(|()| manager.waiting(Get::new(GetOptions::BROWSE_NEXT)));
    manager.application().put(non_persistent(), "one");
    assert_eq!(browsers.map(|browser| text(browser.join().unwrap())), ["one", "one"]);
    assert_eq!(text(first.join().unwrap()), "one");
    assert_eq!(manager.waiters(), 1);
    manager.application().put(persistent(), "two");
    assert_eq!(text(second.join().unwrap()), "two");
}

#[test]
fn a_message_too_long_for_one_waiter_goes_to_the_next() {
    let manager = Manager::with_queue("");
    let short = manager.waiting(Get::default().buffer_length(1));
    let long = manager.waiting(Get::default());
    manager.application().put(persistent(), "long");
    assert_eq!(reason(short.join().unwrap()), 2080);
    assert_eq!(text(long.join().unwrap()), "long");
}

#[test]
fn inhibiting_gets_ends_every_wait_with_2016() {
    let manager = Manager::with_queue("");
    let waiters =
        [GetOptions::NONE, GetOptions::BROWSE_FIRST].map(|it| manager.waiting(Get::new(it)));
    manager.run_mqsc("ALTER QLOCAL(Q) GET(DISABLED)");
    assert_eq!(waiters.map(|waiter| reason(waiter.join().unwrap())), [2016; 2]);
}

#[test]
fn quiescing_ends_only_the_waits_that_asked_for_it() {
    let manager = Manager::with_queue("");
    let mut putter = manager.application();
    let willing = manager.waiting(Get::new(GetOptions::FAIL_IF_QUIESCING));
    let stubborn = manager.waiting(Get::default());
    manager.end("-c").unwrap();
    assert_eq!(reason(willing.join().unwrap()), 2161);
    assert_eq!(reason(putter.put_with(persistent(), PutOptions::FAIL_IF_QUIESCING, "")), 2161);
    putter.put(persistent(), "last");
    assert_eq!(text(stubborn.join().unwrap()), "last");
}

#[test]
fn each_of_many_waiters_gets_the_reply_with_its_correl_id() {
    let manager = Manager::with_queue("");
    let waiters: Vec<_> =
        (1..=40).map(|number| manager.waiting(Get::default().correl_id(id(number)))).collect();
    let mut replier = manager.application();
    for number in (1..=41).rev() {
        let descriptor = either_persistence()[usize::from(number % 2)];
        replier.put(MessageDescriptor { correl_id: id(number), ..descriptor }, number.to_string());
    }
    for (number, waiter) in (1..).zip(waiters) {
        assert_eq!(text(waiter.join().unwrap()), format!("{number}"));
    }
    assert_eq!(replier.drain(), ["41"]);
}
