//! Starting, suspending and stopping a connection, and who may use it meanwhile.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;

use checker::{PATIENCE, wait_until};
use client::callbacks::{Call, Callback};
use client::{Blocking, Get, GetOptions, Reason, SharedConnection};

use crate::fixture::{Fixture, Gate, any, briefly, inside, is_message, refusal};

#[test]
fn each_state_allows_only_its_own_operations() {
    let fixture = Fixture::new();
    let connection = &fixture.connection;
    assert_eq!(refusal(connection.suspend()), 2534);
    assert_eq!(refusal(connection.resume()), 2534);
    connection.stop().unwrap();
    let _events = fixture.handle_events();
    assert_eq!(refusal(connection.start()), 2446);
    assert_eq!(refusal(connection.start_and_wait()), 2446);

    let calls = fixture.start_idle(any());
    assert_eq!(refusal(connection.lock(Blocking::Wait)), 2500);
    assert_eq!(refusal(connection.lock(Blocking::Fail)), 2500);
    assert_eq!(refusal(connection.start()), 2500);
    assert_eq!(refusal(connection.resume()), 2500);
    assert_eq!(refusal(connection.start_and_wait()), 2534);

    connection.suspend().unwrap();
    connection.suspend().unwrap();
    assert_eq!(refusal(connection.start()), 2534);
    assert_eq!(refusal(connection.start_and_wait()), 2534);
    fixture.put("Q", &["by hand", "by callback"]);
    assert_eq!(fixture.lock().get(fixture.queue, &any().wait_forever()).unwrap().data, b"by hand");
    calls.assert_made(&[]);

    connection.resume().unwrap();
    calls.expect(&["by callback", "event 2033"]);
    connection.suspend().unwrap();
    connection.stop().unwrap();
    calls.assert_made(&["stop 0"]);
}

#[test]
fn a_busy_connection_refuses_or_waits() {
    let fixture = Fixture::new();
    let guard = fixture.lock();
    assert_eq!(fixture.spawn(|it| refusal(it.lock(Blocking::Fail)))(), 2219);
    let waited = fixture.spawn(|it| it.lock(Blocking::Wait).is_ok());
    drop(guard);
    assert!(waited());
}

#[test]
fn stop_suspend_and_disconnect_wait_for_the_callback() {
    type Verb = fn(&SharedConnection) -> Result<(), client::Error>;
    let fixture = Fixture::new();
    for verb in
        [SharedConnection::suspend as Verb, SharedConnection::stop, SharedConnection::disconnect]
    {
        let has_returned = Arc::new(AtomicBool::new(false));
        let (returning, (opener, gate)) = (has_returned.clone(), Gate::new());
        let calls = fixture.consume_with(fixture.queue, any(), move |context, call| {
            if is_message(call, "slow") {
                gate.pass();
                // Long enough for a verb that does not wait to be caught.
                let _ = inside(context).get(context.queue.unwrap(), &briefly());
                returning.store(true, Ordering::SeqCst);
            }
        });
        fixture.put("Q", &["slow"]);
        fixture.connection.start().unwrap();
        wait_until("the message", || (calls.next() == "slow").then_some(())).unwrap();
        let waited = fixture.spawn(move |connection| {
            opener.send(()).unwrap();
            verb(connection).unwrap();
            has_returned.load(Ordering::SeqCst)
        });
        assert!(waited());
        let _ = fixture.connection.stop();
    }
}

#[test]
fn a_stop_in_the_start_call_fails_the_start() {
    let fixture = Fixture::new();
    fixture.put("Q", &["never"]);
    let calls = fixture.consume_with(fixture.queue, any(), |context, call| {
        if let Call::Start = call {
            context.connection.stop().unwrap();
        }
    });
    assert_eq!(refusal(fixture.connection.start()), 2528);
    assert_eq!(refusal(fixture.connection.start_and_wait()), 2528);
    calls.assert_made(&["register", "start", "stop 0", "start", "stop 0"]);
}

#[test]
fn a_callback_can_take_back_its_stop_but_cannot_disconnect() {
    let fixture = Fixture::new();
    fixture.put("Q", &["one", "two", "three", "never"]);
    let calls = fixture.consume_with(fixture.queue, any(), |context, call| {
        let connection = context.connection;
        if is_message(call, "one") {
            connection.stop().unwrap();
            connection.start().unwrap();
            assert_eq!(refusal(connection.disconnect()), 2219);
            assert_eq!(refusal(connection.start_and_wait()), 2012);
        } else if is_message(call, "two") {
            connection.suspend().unwrap();
            connection.resume().unwrap();
        } else if is_message(call, "three") {
            connection.stop().unwrap();
            inside(context).commit().unwrap();
        }
    });
    assert_eq!(fixture.connection.start_and_wait().unwrap(), None);
    calls.assert_made(&["register", "start", "one", "two", "three", "stop 0"]);
}

#[test]
fn start_uses_one_other_thread_and_start_and_wait_borrows_this_one() {
    let fixture = Fixture::new();
    let (sender, threads) = mpsc::channel();
    let calls = fixture.consume_with(fixture.queue, any(), move |context, call| {
        if !matches!(call, Call::Register) {
            sender.send(thread::current().id()).unwrap();
        }
        if is_message(call, "last") {
            context.connection.stop().unwrap();
        }
    });
    fixture.put("Q", &["one", "last", "two", "last"]);
    fixture.connection.start().unwrap();
    calls.expect(&["register", "start", "one", "last", "stop 0"]);
    drop(fixture.lock());
    let used: HashSet<_> = threads.try_iter().collect();
    assert!(used.len() == 1 && !used.contains(&thread::current().id()));

    fixture.connection.start_and_wait().unwrap();
    assert_eq!(threads.try_iter().collect::<Vec<_>>(), [thread::current().id(); 4]);
}

#[test]
fn start_and_wait_returns_on_a_suspension_and_resume_waits_in_its_place() {
    let fixture = Fixture::new();
    let _events = fixture.handle_events();
    let calls = fixture.consume(any());
    let started = fixture.spawn(SharedConnection::start_and_wait);
    fixture.put("Q", &["one"]);
    calls.expect(&["register", "start", "one"]);
    assert_eq!(refusal(fixture.connection.lock(Blocking::Wait)), 2500);
    fixture.connection.suspend().unwrap();
    assert_eq!(started().unwrap(), Some(Reason(2521)));

    let resumed = fixture.spawn(SharedConnection::resume);
    fixture.put("Q", &["two"]);
    calls.expect(&["two"]);
    fixture.connection.stop().unwrap();
    calls.assert_made(&["stop 0"]);
    assert_eq!(resumed().unwrap(), None);
}

/// Node's callback suspends and hands over to the main thread, which does not wait for its return.
#[test]
fn a_callback_suspends_and_another_thread_calls_and_resumes() {
    let fixture = Fixture::new();
    let texts: Vec<_> = (0..300).map(|number| number.to_string()).collect();
    fixture.put("Q", &texts.iter().map(String::as_str).collect::<Vec<_>>());
    let (sender, handed_over) = mpsc::channel();
    let other = fixture.open("OTHER");
    for (queue, get) in [(fixture.queue, any()), (other, briefly())] {
        let sender = sender.clone();
        fixture.consume_with(queue, get, move |context, call| {
            let text = match call {
                Call::Removed(message) => Some(String::from_utf8(message.data.clone()).unwrap()),
                Call::Event(_) => None,
                _ => return,
            };
            context.connection.suspend().unwrap();
            sender.send(text).unwrap();
            thread::yield_now();
        });
    }
    fixture.connection.start().unwrap();
    let mut seen = Vec::new();
    loop {
        let text = handed_over.recv_timeout(PATIENCE).unwrap();
        fixture.connection.lock(Blocking::Fail).unwrap().commit().unwrap();
        assert!(handed_over.try_recv().is_err(), "a call came during the suspension");
        match text {
            None if seen.len() == texts.len() => break,
            text => seen.extend(text),
        }
        fixture.connection.resume().unwrap();
    }
    assert_eq!(seen, texts);

    // This is how it closes a queue, even the last one.
    for queue in [other, fixture.queue] {
        fixture.connection.suspend().unwrap();
        fixture.lock().deregister(Callback::Consumer(queue)).unwrap();
        fixture.lock().close(queue).unwrap();
        fixture.connection.resume().unwrap();
    }
    fixture.connection.disconnect().unwrap();
}

#[test]
fn dropping_a_started_connection_backs_it_out() {
    let fixture = Fixture::new();
    let _events = fixture.handle_events();
    let calls = fixture.start_idle(Get::new(GetOptions::SYNCPOINT));
    fixture.put("Q", &["one"]);
    calls.expect(&["one", "event 2033"]);
    let Fixture { connection, scratch, .. } = fixture;
    drop(connection);
    let mut other = scratch.connect().unwrap();
    let queue = other.open("Q", client::OpenOptions::INPUT_SHARED).unwrap();
    assert_eq!(other.get(queue, &any().wait(PATIENCE)).unwrap().descriptor.backout_count, 1);
}
