//! A message wakes only one consumer, so one that stops looking must pass its turn on.

use client::callbacks::{Call, Callback, Consumer, Context};
use client::{Blocking, OpenOptions, Queue, SharedConnection};

use crate::fixture::{Calls, Fixture, Gate, any, inside, is_message, reporting};

/// A second connection whose consumer of Q is armed.
fn rival(fixture: &Fixture) -> (SharedConnection, Calls) {
    let mut connection = fixture.scratch.connect().unwrap();
    let queue = connection.open("Q", OpenOptions::INPUT_SHARED).unwrap();
    let connection = SharedConnection::new(connection);
    let (function, calls) = reporting(|_, _| {});
    let consumer = Consumer::new(queue, any(), function).tell_when_empty();
    connection.lock(Blocking::Wait).unwrap().register(consumer).unwrap();
    connection.start().unwrap();
    calls.expect(&["register", "start", "event 2033"]);
    (connection, calls)
}

/// The first consumer is told of a message while another callback holds its thread, and `leave`
/// then takes it away.
fn the_rival_is_told_after(leave: fn(&Context<'_>, Queue)) {
    let fixture = Fixture::new();
    let (queue, (opener, gate)) = (fixture.queue, Gate::new());
    let blocker = fixture.consume_with(fixture.open("OTHER"), any(), move |context, call| {
        if is_message(call, "block") {
            gate.pass();
            leave(context, queue);
        }
    });
    let _first = fixture.start_idle(any());
    let (_connection, second) = rival(&fixture);
    fixture.put("OTHER", &["block"]);
    blocker.expect(&["register", "start", "block"]);
    fixture.put("Q", &["one"]);
    opener.send(()).unwrap();
    second.expect(&["one"]);
}

#[test]
fn a_stop_passes_the_turn_on() {
    the_rival_is_told_after(|context, _| context.connection.stop().unwrap());
}

#[test]
fn a_suspended_connection_passes_the_turn_on() {
    the_rival_is_told_after(|context, _| context.connection.suspend().unwrap());
}

#[test]
fn a_suspended_consumer_passes_the_turn_on() {
    the_rival_is_told_after(|it, queue| {
        inside(it).suspend_callback(Callback::Consumer(queue)).unwrap()
    });
}

#[test]
fn a_deregistration_passes_the_turn_on() {
    the_rival_is_told_after(|it, queue| inside(it).deregister(Callback::Consumer(queue)).unwrap());
}

#[test]
fn a_close_passes_the_turn_on() {
    the_rival_is_told_after(|context, queue| inside(context).close(queue).unwrap());
}

#[test]
fn a_replacement_for_other_messages_passes_the_turn_on() {
    the_rival_is_told_after(|context, queue| {
        let choosy = any().correl_id(client::Id([7; 24]));
        inside(context).register(Consumer::new(queue, choosy, |_, _: Call| {})).unwrap();
    });
}

#[test]
fn a_message_too_long_for_one_goes_to_another() {
    let fixture = Fixture::new();
    let first = fixture.start_idle(any().buffer_length(3));
    let (_connection, second) = rival(&fixture);
    fixture.put("Q", &["too long"]);
    first.expect(&["left too 2080 of 8 SuspendedForAction"]);
    second.expect(&["too long"]);
}
