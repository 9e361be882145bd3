//! Puts that do not wait for their answer, and MQBEGIN.

use std::thread;

use checker::wait_until;
use nix::sys::signal::Signal;

use crate::fixture::*;
use crate::segments::divisible;

const ASYNC: PutOptions = PutOptions::ASYNC_RESPONSE;

fn numbers(count: usize) -> Vec<String> {
    (0..count).map(|number| number.to_string()).collect()
}

/// The counts of successes, warnings and failures, and the first reason.
fn status(application: &mut Application) -> ([u32; 3], Option<i32>) {
    let status = application.connection.async_status().unwrap();
    ([status.succeeded, status.warned, status.failed], status.first.map(|(reason, _)| reason.0))
}

#[test]
fn the_status_counts_what_happened_since_it_was_last_asked_for() {
    let manager = Manager::with_queue("MAXDEPTH(3) DEFPRESP(ASYNC)");
    let mut application = manager.application();
    application.put(MessageDescriptor { priority: 10, ..persistent() }, "warned");
    let msg_ids = ["a", "b", "c", "d"].map(|data| application.put(persistent(), data));
    assert_eq!(status(&mut application), ([2, 1, 2], Some(2053)));
    assert_eq!(reason(application.put_with(persistent(), PutOptions::SYNC_RESPONSE, "e")), 2053);
    assert_eq!(status(&mut application), ([0; 3], None));
    assert_eq!(text(application.get_with(Get::default().msg_id(msg_ids[1]))), "b");
}

#[test]
fn one_failed_put_backs_out_its_unit_and_no_other() {
    let manager = Manager::with_queue("MAXMSGL(20)");
    let (mut application, options) = (manager.application(), ASYNC | PutOptions::SYNCPOINT);
    for data in ["a", &"too long".repeat(3), "b"] {
        application.put_with(persistent(), options, data).unwrap();
    }
    assert_eq!(reason(application.connection.commit()), 2003);
    application.put_with(persistent(), options, "c").unwrap();
    application.commit();
    assert_eq!(application.drain(), ["c"]);
}

#[test]
fn a_failed_put_is_not_forgotten_by_a_call_that_would_use_a_unit_of_its_own() {
    let manager = Manager::with_queue("MAXMSGL(20)");
    let (mut application, data) = (manager.application(), [b'x'; 40]);
    application.put(divisible(persistent()), data);
    application.put_with(persistent(), ASYNC | PutOptions::SYNCPOINT, data).unwrap();
    assert_eq!(reason(application.get(GetOptions::COMPLETE_MSG)), 2255);
    assert_eq!(reason(application.put_with(divisible(persistent()), PutOptions::NONE, data)), 2255);
    assert_eq!(reason(application.connection.begin()), 2128);
    assert_eq!(reason(application.connection.commit()), 2003);
}

#[test]
fn a_waiting_getter_sees_them_in_order_whatever_their_persistence() {
    let manager = Manager::with_queue("");
    let (mut putter, mut getter) = (manager.application(), manager.application());
    let getting = thread::spawn(move || {
        Vec::from_iter((0..600).map(|_| text(getter.get_with(Get::default().wait(PATIENCE)))))
    });
    for number in 0..600 {
        putter.put_with(either_persistence()[number / 20 % 2], ASYNC, number.to_string()).unwrap();
    }
    assert_eq!(getting.join().unwrap(), numbers(600));
}

#[test]
fn persistent_ones_are_durable_once_a_later_call_returns() {
    let manager = Manager::with_queue("");
    let mut application = manager.application();
    for data in numbers(600) {
        application.put_with(persistent(), ASYNC, data).unwrap();
    }
    assert_eq!(status(&mut application), ([600, 0, 0], None));
    manager.end("-p").unwrap();
    manager.start().unwrap();
    assert_eq!(manager.application().gather(Get::new(GetOptions::SYNCPOINT)), numbers(600));
}

#[test]
fn puts_that_a_killed_agent_never_read_arrive_while_the_putter_is_idle() {
    let manager = Manager::with_queue("");
    let mut putter = manager.application();
    manager.signal("amqzlga0", Role::Single, Signal::SIGSTOP).unwrap();
    for (number, data) in numbers(20).iter().enumerate() {
        putter.put_with(either_persistence()[number % 2], ASYNC, data).unwrap();
    }
    manager.kill("amqzlga0", Role::Single).unwrap();
    eventually("the puts to arrive", || manager.count("CURDEPTH") == 20);
    assert_eq!(status(&mut putter), ([20, 0, 0], None));
    assert_eq!(putter.drain(), numbers(20));
}

#[test]
fn odd_puts_in_the_middle_of_a_run_are_treated_as_they_are_alone() {
    let manager = Manager::with_queue("MAXDEPTH(56) MAXMSGL(10) MSGDLVSQ(FIFO)");
    manager.run_mqsc("DEFINE QREMOTE(ALIAS) RNAME(REPLIES) RQMNAME(OTHER)");
    let mut putter = manager.application();
    putter.put(non_persistent(), "first");
    manager.signal("amqzlga0", Role::Single, Signal::SIGSTOP).unwrap();
    let mut sent = vec!["first".to_owned()];
    for (number, data) in numbers(60).into_iter().enumerate() {
        let descriptor = match number {
            12 => MessageDescriptor { priority: 10, ..non_persistent() },
            24 => MessageDescriptor { reply_to_q: Text::truncating("ALIAS"), ..non_persistent() },
            36 => persistent(),
            _ => non_persistent(),
        };
        putter.put_with(descriptor, ASYNC, data.repeat(if number == 48 { 6 } else { 1 })).unwrap();
        sent.extend((number != 48 && sent.len() < 56).then_some(data));
    }
    manager.signal("amqzlga0", Role::Single, Signal::SIGCONT).unwrap();
    assert_eq!(status(&mut putter), ([54, 1, 5], Some(2030)));
    for data in sent {
        let message = putter.get(GetOptions::NONE).unwrap();
        let reply_to = if data == "24" { "REPLIES" } else { "" };
        assert_eq!(
            (message.descriptor.reply_to_q, message.data),
            (Text::truncating(reply_to), data.into_bytes())
        );
    }
}

#[test]
fn a_stream_arrives_once_and_in_order_whichever_process_is_killed() {
    let manager = Manager::with_queue("MAXDEPTH(999999999)");
    let (mut putter, mut getter) = (manager.application(), manager.application());
    let mut sent = 0;
    thread::scope(|scope| {
        let killing = scope.spawn(|| {
            for (executable, role) in
                [("amqzxma0", Role::Primary), ("amqzlga0", Role::Single)].repeat(6)
            {
                manager.wait_protected().unwrap();
                wait_until("a victim", || manager.kill(executable, role).ok()).unwrap();
            }
        });
        while !killing.is_finished() {
            for number in sent..sent + 500 {
                putter.put_with(non_persistent(), ASYNC, number.to_string()).unwrap();
            }
            sent += 500;
        }
    });
    assert_eq!(status(&mut putter), ([sent, 0, 0], None));
    let got = std::iter::from_fn(|| {
        getter.connection.get_batch(getter.queue, &Get::new(GetOptions::BROWSE_NEXT), 128).ok()
    });
    assert!(got.flatten().map(|it| it.data).eq((0..sent).map(|it| it.to_string().into_bytes())));
}

#[test]
fn a_begin_warns_and_cannot_nest() {
    let manager = Manager::with_queue("");
    let mut application = manager.application();
    assert_eq!(application.connection.begin().unwrap().unwrap().0, 2121);
    assert_eq!(reason(application.connection.begin()), 2128);
    application.commit();
    application.put_in_unit(persistent(), "a");
    assert_eq!(reason(application.connection.begin()), 2128);
    application.backout();
    assert_eq!(application.connection.begin().unwrap().unwrap().0, 2121);
}
