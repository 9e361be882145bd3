//! Each way to end a queue manager, with applications connected.

use ipc::PidFd;
use nix::sys::signal::Signal;

use crate::fixture::*;

fn with_open_unit(scratch: &Scratch) -> Connection {
    let (mut connection, mut descriptor) = (scratch.connect().unwrap(), Default::default());
    connection.put1("Q", &mut descriptor, PutOptions::SYNCPOINT, b"in the unit").unwrap();
    connection
}

#[track_caller]
fn expect_gone(scratch: &Scratch, state: &str) {
    assert_eq!(scratch.processes(), [0; 0]);
    expect_state(scratch, state);
    assert!(!scratch.log().contains("took over"), "an end is no failure:\n{}", scratch.log());
}

#[test]
fn a_controlled_end_returns_at_once_and_lets_applications_finish() {
    let scratch = running();
    let connection = with_open_unit(&scratch);
    scratch.shell("endmqm -c QM1").expect(0, &["Quiesce request accepted."]);
    expect_state(&scratch, "Quiescing");
    assert_eq!(scratch.connect().unwrap_err().reason().0, 2161);
    for line in ["endmqm QM1", "strmqm QM1", "dltmqm QM1"] {
        scratch.shell(line).expect(49, &["quiescing"]);
    }
    connection.disconnect().unwrap();
    await_state(&scratch, "Ended normally");
    scratch.start().unwrap();
    assert_eq!(drain(&scratch), ["in the unit"]);
}

#[test]
fn a_waiting_end_returns_when_the_last_application_has_gone() {
    let scratch = running();
    let mut connection = with_open_unit(&scratch);
    let getter = scratch.begin("amqsget Q QM1 --wait 600");
    await_waiting_get(&scratch);
    let mut end = scratch.begin("endmqm -w QM1");
    getter.finish().expect(1, &["2161"]);
    connection.commit().unwrap();
    assert!(end.child.try_wait().unwrap().is_none());
    drop(connection);
    end.finish().expect(0, &["Waiting for", "'QM1' ended."]);
    expect_gone(&scratch, "Ended normally");
}

#[test]
fn a_forced_end_waits_for_nobody_and_backs_out() {
    let scratch = running();
    for (flag, state) in [("-i", "Ended immediately"), ("-p", "Ended pre-emptively")] {
        let mut connection = with_open_unit(&scratch);
        let getter = scratch.begin("amqsget Q QM1 --wait 600");
        await_waiting_get(&scratch);
        scratch.shell(&format!("endmqm {flag} QM1")).expect(0, &["'QM1' ended."]);
        getter.finish().expect(1, &["MQGET ended with reason code"]);
        expect_gone(&scratch, state);
        assert_eq!(connection.commit().unwrap_err().reason().0, 2009);
        scratch.start().unwrap();
        assert_eq!(drain(&scratch), [""; 0]);
    }
}

#[test]
fn a_quiesce_that_an_application_holds_up_can_be_overtaken() {
    let scratch = running();
    for line in ["endmqm -i QM1", "endmqm -w -tp 1 QM1"] {
        let _connection = with_open_unit(&scratch);
        scratch.shell("endmqm QM1").expect(0, &[]);
        scratch.shell(line).expect(0, &["'QM1' ended."]);
        assert_eq!(scratch.processes(), [0; 0]);
        scratch.start().unwrap();
    }
}

#[test]
fn a_queue_manager_in_the_foreground_ends_on_a_signal() {
    let scratch = empty_home();
    scratch.create(&[]).unwrap();
    for signal in [Signal::SIGTERM, Signal::SIGINT] {
        let foreground = scratch.begin("amqcchsv QM1");
        await_state(&scratch, "Running");
        let _connection = scratch.connect().unwrap();
        PidFd::open(foreground.child.id()).unwrap().signal(signal).unwrap();
        foreground.finish().expect(0, &[]);
        expect_gone(&scratch, "Ended immediately");
    }
}
