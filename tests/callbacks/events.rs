//! Quiescing, stopping and a broken connection.

use checker::{Role, wait_until};
use client::callbacks::{Call, Callback};
use client::{Blocking, Get, GetOptions};
use nix::sys::signal::Signal;

use crate::fixture::{Fixture, any, refusal};

#[test]
fn a_lone_consumer_hears_of_each_end_with_its_own_queue() {
    let fixture = Fixture::new();
    let queue = fixture.queue;
    let calls = fixture.consume_with(queue, any(), move |it, _| assert_eq!(it.queue, Some(queue)));
    let waited = fixture.spawn(|it| refusal(it.start_and_wait()));
    calls.expect(&["register", "start"]);
    let mut putter = fixture.scratch.connect().unwrap();

    fixture.scratch.end("-c").unwrap();
    calls.expect(&["event 2161"]);
    putter.put1("Q", &mut Default::default(), Default::default(), b"late").unwrap();
    calls.expect(&["late"]);

    fixture.scratch.end("-i").unwrap();
    assert_eq!(waited(), 2162);
    calls.assert_made(&["event 2162 Stopped", "stop 2162"]);
    assert_eq!(refusal(fixture.connection.start()), 2162);
}

#[test]
fn quiescing_suspends_a_consumer_that_asked_for_it() {
    let fixture = Fixture::new();
    let calls = fixture.start_idle(Get::new(GetOptions::FAIL_IF_QUIESCING));
    fixture.scratch.end("-c").unwrap();
    calls.expect(&["event 2161 Suspended"]);
    fixture.connection.stop().unwrap();
    assert_eq!(refusal(fixture.lock().fail_if_quiescing()), 2161);
    fixture.connection.disconnect().unwrap();
    calls.assert_made(&["stop 0", "deregister"]);
    wait_until("the end", || fixture.scratch.processes().is_empty().then_some(())).unwrap();
}

#[test]
fn a_lone_handler_hears_each_event_once_although_the_supervisor_dies() {
    let fixture = Fixture::new();
    let events = fixture.handle_events();
    fixture.scratch.end("-c").unwrap();
    events.expect(&["event 2161"]);
    fixture.scratch.kill("amqcchsv", Role::Primary).unwrap();
    fixture.scratch.end("-i").unwrap();
    events.expect(&["event 2162 Stopped", "event 2009 Stopped"]);
    assert_eq!(refusal(fixture.connection.disconnect()), 2009);
    events.assert_made(&["deregister"]);
}

#[test]
fn the_handler_is_told_while_another_thread_holds_the_connection() {
    let fixture = Fixture::new();
    let events = fixture.handle_events();
    let guard = fixture.lock();
    fixture.scratch.end("-c").unwrap();
    events.expect(&["event 2161"]);
    drop(guard);
}

#[test]
fn a_suspended_handler_loses_its_events() {
    let fixture = Fixture::new();
    let events = fixture.handle_events();
    fixture.lock().suspend_callback(Callback::EventHandler).unwrap();
    fixture.scratch.end("-c").unwrap();
    // Over TCP the word of it may still be on its way.
    wait_until("2161", || fixture.lock().fail_if_quiescing().err()).unwrap();
    fixture.lock().resume_callback(Callback::EventHandler).unwrap();
    fixture.scratch.end("-i").unwrap();
    events.expect(&["event 2162 Stopped"]);
}

#[test]
fn a_suspended_connections_consumers_are_told_when_it_resumes() {
    let fixture = Fixture::new();
    let events = fixture.handle_events();
    let calls = fixture.consume_with(fixture.queue, any(), |context, call| {
        if let Call::Event(_) = call {
            context.connection.suspend().unwrap();
        }
    });
    fixture.connection.start().unwrap();
    fixture.connection.suspend().unwrap();
    fixture.scratch.end("-i").unwrap();
    events.expect(&["event 2162 Stopped", "event 2009 Stopped"]);
    calls.assert_made(&["register", "start"]);
    fixture.connection.resume().unwrap();
    calls.expect(&["event 2162 Stopped"]);
    fixture.connection.stop().unwrap();
    assert!(fixture.connection.lock(Blocking::Fail).is_ok());
}

#[test]
fn losing_both_controllers_breaks_the_connection() {
    let fixture = Fixture::new();
    let events = fixture.handle_events();
    let calls = fixture.start_idle(any());
    let scratch = &fixture.scratch;
    scratch.wait_protected().unwrap();
    let backup = scratch.signal("amqzxma0", Role::Backup, Signal::SIGSTOP).unwrap();
    let backup = ipc::PidFd::open(backup).unwrap();
    scratch.kill("amqzxma0", Role::Primary).unwrap();
    // The supervisor may have killed it already, for not taking over.
    let _ = backup.signal(Signal::SIGKILL);
    events.expect(&["event 2009 Stopped"]);
    calls.expect(&["event 2009 Stopped", "stop 2009"]);
}
