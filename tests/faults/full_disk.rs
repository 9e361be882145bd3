//! A disk that is really full.

use std::fs::{self, File};
use std::io::{self, ErrorKind};

use client::{MessageDescriptor, PutOptions, Reason};

use crate::fixture::*;
use crate::messages::Application;

#[test]
fn a_full_disk_refuses_persistent_puts_and_nothing_else() {
    checker::on_a_small_disk(48, fill_and_drain);
}

/// Returns how many messages fitted.
fn put_until_refused(application: &mut Application) -> u32 {
    application.body_bytes = 50_000;
    let refusal = |number| Some((number, application.put(number, PutOptions::NO_SYNCPOINT).err()?));
    let (count, reason) = (0..2000).find_map(refusal).expect("the disk took more than it holds");
    assert_eq!(reason, Reason::RESOURCE_PROBLEM);
    assert!(count > 200, "only {count} messages fitted");
    count
}

fn fill_and_drain() {
    let fixture = Fixture::running();
    let mut application = Application::connect(&fixture);
    let mut volatile = Application::on_queue(&fixture, "VOLATILE");
    volatile.persistence = MessageDescriptor::NOT_PERSISTENT;

    let count = put_until_refused(&mut application);
    fixture.wait_logged(&["disk is full"]);
    volatile.fill(0..10);
    volatile.assert_drains(0..10);
    application.assert_drains(0..count);
    wait("puts to work again", || application.put(0, PutOptions::NO_SYNCPOINT).is_ok());
    application.assert_drains(0..1);
    fixture.assert_nothing_died();

    // Now another program takes the last byte, so that not even the log can grow.
    let count = put_until_refused(&mut application);
    let ballast = fixture.home().join("other-data");
    let filled = io::copy(&mut io::repeat(1), &mut File::create(&ballast).unwrap());
    assert_eq!(filled.unwrap_err().kind(), ErrorKind::StorageFull);
    for victim in [JOURNAL, CONTROLLER, SUPERVISOR] {
        fixture.kill(victim);
        fixture.wait_protected().unwrap();
    }
    fixture.end("-i").unwrap();
    assert!(fixture.wait_ended().contains("Ended immediately"));
    fixture.start().unwrap();
    kill_together(&fixture.listed());
    assert!(fixture.wait_ended().contains("Ended unexpectedly"));
    fixture.start().unwrap();
    let mut application = Application::connect(&fixture);
    application.assert_drains(0..count);

    fs::remove_file(ballast).unwrap();
    wait("puts to work again", || application.put(0, PutOptions::NO_SYNCPOINT).is_ok());
    application.assert_drains(0..1);
}
