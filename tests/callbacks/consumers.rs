//! One consumer's life: its control calls, its messages and its states.

use std::time::{Duration, Instant};

use checker::wait_until;
use client::callbacks::{Call, Callback, Consumer};
use client::{Blocking, Get, GetOptions, Id, MessageDescriptor, OpenOptions, PutOptions, Reason};

use crate::fixture::{Fixture, any, briefly, inside, is_message, refusal, reporting};

#[test]
fn control_calls_surround_the_messages() {
    let fixture = Fixture::new();
    let calls = fixture.consume(any());
    calls.assert_made(&["register"]);
    for text in ["first run", "second run"] {
        fixture.connection.start().unwrap();
        calls.assert_made(&["start"]);
        fixture.put("Q", &[text]);
        calls.expect(&[text]);
        fixture.connection.stop().unwrap();
        calls.assert_made(&["stop 0"]);
    }
    let consumer = Callback::Consumer(fixture.queue);
    fixture.lock().deregister(consumer).unwrap();
    calls.assert_made(&["deregister"]);
    assert_eq!(refusal(fixture.lock().deregister(consumer)), 2448);
    assert_eq!(refusal(fixture.lock().suspend_callback(consumer)), 2448);
    assert_eq!(refusal(fixture.lock().resume_callback(Callback::EventHandler)), 2448);
}

#[test]
fn the_librarys_thread_leaves_control_calls_to_their_cause() {
    let fixture = Fixture::new();

    for _ in 0..200 {
        let (function, calls) = reporting(|_, _| {});
        let mut guard = fixture.lock();
        // This wakes the library's thread, and the put gives it time.
        guard.register_event_handler(function).unwrap();
        guard.put1("Q", &mut MessageDescriptor::default(), PutOptions::NONE, b"").unwrap();
        calls.assert_made(&[]);
        drop(guard);
        calls.assert_made(&["register"]);
        fixture.lock().deregister(Callback::EventHandler).unwrap();
        calls.assert_made(&["deregister"]);
    }
}

#[test]
fn a_close_deregisters_without_the_queue() {
    let fixture = Fixture::new();
    let calls = fixture.consume_with(fixture.queue, any(), |context, call| {
        assert_eq!(context.queue.is_none(), matches!(call, Call::Deregister | Call::Stop(_)));
        if is_message(call, "close") {
            inside(context).close(context.queue.unwrap()).unwrap();
        }
    });
    let other = fixture.open("OTHER");
    let others = fixture.consume_with(other, any(), |_, _| {});
    fixture.lock().close(other).unwrap();
    others.assert_made(&["register", "deregister"]);

    fixture.put("Q", &["close", "never"]);
    assert_eq!(refusal(fixture.connection.start_and_wait()), 2446);
    calls.assert_made(&["register", "start", "close", "stop 0", "deregister"]);
}

#[test]
fn a_disconnect_stops_and_deregisters() {
    let fixture = Fixture::new();
    let events = fixture.handle_events();
    let calls = fixture.start_idle(any());
    fixture.connection.disconnect().unwrap();
    calls.assert_made(&["stop 0", "deregister"]);
    events.assert_made(&["deregister"]);
    assert_eq!(refusal(fixture.connection.lock(Blocking::Wait)), 2018);
    assert_eq!(refusal(fixture.connection.stop()), 2018);
}

#[test]
fn registering_again_replaces_and_a_failure_deregisters() {
    let fixture = Fixture::new();
    let old = fixture.start_idle(any().correl_id(Id([7; 24])));
    fixture.connection.suspend().unwrap();
    let new = fixture.consume(any());
    fixture.connection.resume().unwrap();
    fixture.put("Q", &["one"]);
    new.expect(&["one"]);
    old.assert_made(&[]);

    fixture.connection.suspend().unwrap();
    let refused = Consumer::new(fixture.queue, any().signal(1), |_, _| {});
    assert_eq!(refusal(fixture.lock().register(refused)), 2046);
    new.assert_made(&["stop 0", "deregister"]);
}

#[test]
fn a_consumer_needs_a_queue_that_is_open_for_its_get() {
    let fixture = Fixture::new();
    let output = fixture.lock().open("Q", OpenOptions::OUTPUT).unwrap();
    let register = |queue, options| {
        refusal(fixture.lock().register(Consumer::new(queue, Get::new(options), |_, _| {})))
    };
    assert_eq!(register(output, GetOptions::NONE), 2037);
    assert_eq!(register(output, GetOptions::BROWSE_NEXT), 2036);
    assert_eq!(register(fixture.queue, GetOptions::MSG_UNDER_CURSOR), 2046);
    fixture.lock().close(output).unwrap();
    assert_eq!(register(output, GetOptions::NONE), 2019);
}

#[test]
fn registrations_inside_a_callback_are_reported_after_it() {
    let fixture = Fixture::new();
    let other = fixture.open("OTHER");
    let (successor, successors) = reporting(|context, call| {
        if is_message(call, "two") {
            context.connection.stop().unwrap();
        }
    });
    let mut successor = Some(successor);
    let calls = fixture.consume_with(fixture.queue, any(), move |context, call| {
        if is_message(call, "one") {
            // A call made now would deadlock on this closure.
            inside(context).deregister(Callback::Consumer(context.queue.unwrap())).unwrap();
            inside(context)
                .register(Consumer::new(other, any(), successor.take().unwrap()))
                .unwrap();
        }
    });
    fixture.put("Q", &["one", "never"]);
    fixture.put("OTHER", &["two"]);
    assert_eq!(fixture.connection.start_and_wait().unwrap(), None);
    calls.assert_made(&["register", "start", "one", "stop 0", "deregister"]);
    successors.assert_made(&["register", "start", "two", "stop 0"]);
}

#[test]
fn a_suspended_consumer_has_only_its_control_calls() {
    let fixture = Fixture::new();
    let calls = fixture.consume(any());
    let clock = fixture.consume_with(fixture.open("OTHER"), briefly(), |_, _| {});
    let consumer = Callback::Consumer(fixture.queue);
    fixture.lock().suspend_callback(consumer).unwrap();
    fixture.put("Q", &["one"]);
    fixture.connection.start().unwrap();
    clock.expect(&["register", "start", "event 2033"]);
    fixture.connection.stop().unwrap();
    calls.assert_made(&["register", "start", "stop 0"]);

    fixture.lock().resume_callback(consumer).unwrap();
    fixture.connection.start().unwrap();
    calls.expect(&["start", "one"]);
}

#[test]
fn busy_consumers_take_turns() {
    let fixture = Fixture::new();
    fixture.put("Q", &["a", "b", "c"]);
    fixture.put("OTHER", &["1", "2", "3"]);
    let (function, calls) = reporting(|_, _| {});
    let function = std::sync::Arc::new(std::sync::Mutex::new(function));
    for queue in [fixture.queue, fixture.open("OTHER")] {
        let function = function.clone();
        // `try_lock` fails if two callbacks overlap.
        let consumer =
            Consumer::new(queue, any(), move |it, call| function.try_lock().unwrap()(it, call));
        fixture.lock().register(consumer).unwrap();
    }
    fixture.connection.start().unwrap();
    calls.expect(&["register", "register", "start", "start", "a", "1", "b", "2", "c", "3"]);
}

#[test]
fn an_idle_consumer_is_told_after_each_interval_and_stays() {
    let fixture = Fixture::new();
    let interval = Duration::from_millis(40);
    let calls = fixture.consume(any().wait(interval));
    let began = Instant::now();
    fixture.connection.start().unwrap();
    calls.expect(&["register", "start", "event 2033", "event 2033", "event 2033"]);
    assert!(began.elapsed() >= 3 * interval);
    fixture.put("Q", &["one"]);
    assert_eq!(calls.next_busy(), "one");
    calls.expect(&["event 2033"]);
}

#[test]
fn no_wait_is_never_told_and_a_zero_wait_is_told_once() {
    let fixture = Fixture::new();
    let silent = fixture.consume_with(fixture.open("OTHER"), any(), |_, _| {});
    let calls = fixture.start_idle(any());
    fixture.put("Q", &["one"]);
    calls.expect(&["one", "event 2033"]);
    fixture.put("OTHER", &["two"]);
    silent.expect(&["register", "start", "two"]);
    calls.assert_made(&[]);
}

#[test]
fn a_browser_leaves_the_messages() {
    let fixture = Fixture::new();
    fixture.put("Q", &["one", "two"]);
    fixture.lock().get(fixture.queue, &Get::new(GetOptions::BROWSE_NEXT)).unwrap();
    let calls = fixture.consume(Get::new(GetOptions::BROWSE_FIRST | GetOptions::BROWSE_NEXT));
    fixture.connection.start().unwrap();
    calls.expect(&["register", "start", "left one", "left two"]);
    fixture.put("Q", &["three"]);
    calls.expect(&["left three"]);
    assert_eq!(fixture.depth("Q"), 3);
}

#[test]
fn accepted_truncation_removes_the_message() {
    let fixture = Fixture::new();
    fixture.put("Q", &["too long", "ok"]);
    let calls = fixture.consume(Get::new(GetOptions::ACCEPT_TRUNCATED_MSG).buffer_length(3));
    fixture.connection.start().unwrap();
    calls.expect(&["register", "start", "too 2079 of 8", "ok"]);
}

#[test]
fn a_long_message_suspends_until_it_is_removed_by_its_token() {
    let fixture = Fixture::new();
    fixture.put("Q", &["too long", "ok", "left alone"]);
    let calls = fixture.consume_with(fixture.queue, any().buffer_length(3), |context, call| {
        if let (Call::NotRemoved(message), Some(queue)) = (call, context.queue)
            && message.data == b"too"
        {
            assert_eq!(
                inside(context).get(queue, &any().token(message.token)).unwrap().data,
                b"too long"
            );
            inside(context).resume_callback(Callback::Consumer(queue)).unwrap();
        }
    });
    assert_eq!(refusal(fixture.connection.start_and_wait()), 2446);
    calls.expect(&["register", "start", "left too 2080 of 8 SuspendedForAction", "ok"]);
    calls.assert_made(&["left lef 2080 of 10 SuspendedForAction", "stop 2446"]);
}

#[test]
fn inhibited_gets_hold_a_consumer_up_and_the_handler_is_not_told() {
    let fixture = Fixture::new();
    let events = fixture.handle_events();
    let calls = fixture.start_idle(any());
    fixture.scratch.mqsc("ALTER QLOCAL(Q) GET(DISABLED)").unwrap();
    calls.expect(&["event 2016 SuspendedTemporarily"]);
    fixture.put("Q", &["one"]);
    fixture.scratch.mqsc("ALTER QLOCAL(Q) GET(ENABLED)").unwrap();
    calls.expect(&["one"]);
    events.assert_made(&[]);
}

#[test]
fn a_deleted_queue_suspends_its_consumer() {
    let fixture = Fixture::new();
    fixture.scratch.mqsc("DEFINE QMODEL(MODEL) DEFTYPE(TEMPDYN) SHARE").unwrap();
    let mut owner = fixture.scratch.connect().unwrap();
    let request = client::Open::new("MODEL", OpenOptions::OUTPUT).dynamic_name("BRIEF");
    owner.open_with(&request).unwrap();
    let calls = fixture.consume_with(fixture.open("BRIEF"), briefly(), |_, _| {});
    fixture.connection.start().unwrap();
    calls.expect(&["register", "start", "event 2033"]);
    owner.disconnect().unwrap();
    assert_eq!(calls.next_busy(), "event 2052 Suspended");
}

#[test]
fn one_unit_of_work_covers_every_consumer() {
    let fixture = Fixture::new();
    let syncpoint = Get::new(GetOptions::SYNCPOINT);
    let calls = fixture.consume(syncpoint);
    let verdicts =
        fixture.consume_with(fixture.open("OTHER"), syncpoint, |context, call| match call {
            Call::Removed(it) if it.descriptor.backout_count == 0 => {
                inside(context).backout().unwrap()
            }
            Call::Removed(_) => inside(context).commit().unwrap(),
            _ => {}
        });
    fixture.put("Q", &["order"]);
    fixture.put("OTHER", &["verdict"]);
    fixture.connection.start().unwrap();
    calls.expect(&["register", "start", "order", "order"]);
    verdicts.expect(&["register", "start", "verdict", "verdict"]);
    fixture.connection.stop().unwrap();
    fixture.lock().backout().unwrap();
    assert_eq!((fixture.depth("Q"), fixture.depth("OTHER")), (0, 0));
}

#[test]
fn a_callback_may_wait_on_a_handle_whose_consumer_is_armed() {
    let fixture = Fixture::new();
    let calls = fixture.consume_with(fixture.queue, briefly(), |context, call| {
        if let Call::Event(_) = call {
            let result =
                inside(context).get(context.queue.unwrap(), &briefly().msg_id(Id([7; 24])));
            assert_eq!(refusal(result), 2033);
        }
    });
    fixture.connection.start().unwrap();
    calls.expect(&["register", "start", "event 2033", "event 2033"]);
    fixture.put("Q", &["one"]);
    assert_eq!(calls.next_busy(), "one");
}

#[test]
fn the_applications_own_signals_stay_apart() {
    let fixture = Fixture::new();
    let other = fixture.open("OTHER");
    assert_eq!(refusal(fixture.lock().get(other, &any().wait_forever().signal(42))), 2070);
    let calls = fixture.start_idle(any());
    fixture.put("OTHER", &["theirs"]);
    fixture.put("Q", &["ours"]);
    calls.expect(&["ours"]);
    fixture.connection.stop().unwrap();
    let signal = wait_until("the signal", || fixture.lock().receive()).unwrap();
    assert_eq!((signal.tag, signal.reason), (42, Reason::NONE));
    assert_eq!(fixture.lock().receive(), None);
}

#[test]
fn a_consumer_wakes_on_the_commit() {
    let fixture = Fixture::new();
    let calls = fixture.start_idle(any());
    let mut putter = fixture.scratch.connect().unwrap();
    putter.put1("Q", &mut MessageDescriptor::default(), PutOptions::SYNCPOINT, b"held").unwrap();
    fixture.put("Q", &["free"]);
    calls.expect(&["free", "event 2033"]);
    putter.commit().unwrap();
    calls.expect(&["held"]);
}

#[test]
fn a_panic_backs_out_and_stops() {
    let fixture = Fixture::new();
    let calls = fixture.consume_with(fixture.queue, Get::new(GetOptions::SYNCPOINT), |_, call| {
        assert!(!is_message(call, "poison"), "on purpose");
    });
    fixture.put("Q", &["poison"]);
    assert_eq!(refusal(fixture.connection.start_and_wait()), 2486);
    calls.assert_made(&["register", "start", "poison", "stop 2486"]);
    fixture.connection.disconnect().unwrap();
    assert_eq!(fixture.depth("Q"), 1);
}

#[test]
fn a_consumer_that_reads_ahead_misses_nothing_at_a_suspension() {
    let fixture = Fixture::new();
    let options = OpenOptions::INPUT_SHARED | OpenOptions::READ_AHEAD;
    let queue = fixture.lock().open("Q", options).unwrap();
    let calls = fixture.consume_with(queue, any(), |context, call| {
        if is_message(call, "two") {
            context.connection.suspend().unwrap();
        }
    });
    fixture.put("Q", &["one", "two", "three"]);
    fixture.connection.start().unwrap();
    calls.expect(&["register", "start", "one", "two"]);
    wait_until("the suspension", || fixture.connection.lock(Blocking::Fail).ok()?.commit().ok())
        .unwrap();
    assert_eq!(fixture.depth("Q"), 0);
    fixture.connection.resume().unwrap();
    calls.expect(&["three"]);
    fixture.put("Q", &["four"]);
    calls.expect(&["four"]);
}
