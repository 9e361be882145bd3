//! `pairmq bench`, which must leave a queue manager as it found it, however it ends.

use ipc::PidFd;
use nix::sys::signal::Signal;
use serde_json::Value;

use crate::fixture::*;

const DISPLAY_QUEUES: &str = "DISPLAY QLOCAL(PAIRMQ.BENCH.*)";

#[track_caller]
fn expect_no_queue(scratch: &Scratch) {
    scratch.feed("runmqsc QM1", format!("{DISPLAY_QUEUES}\n")).expect(10, &["AMQ8147E"]);
}

#[test]
fn each_kind_of_message_gets_a_line_of_json() {
    let scratch = running();
    let text = scratch.shell("pairmq bench QM1 --seconds 1 --connections 2 --json").expect(0, &[]);
    let lines: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(lines.len(), 2, "{text}");
    for (line, is_persistent) in lines.iter().zip([false, true]) {
        assert_eq!(line["persistent"].as_bool(), Some(is_persistent), "{text}");
        assert_eq!(line["connections"].as_u64(), Some(2), "{text}");
        assert!(line["pairs"].as_u64().unwrap() > 0, "{text}");
    }
    expect_no_queue(&scratch);
}

#[test]
fn a_local_queue_named_as_the_model_keeps_its_message() {
    let scratch = running();
    scratch.feed("amqsput Q QM1", "kept\n").expect(0, &[]);
    scratch.shell("pairmq bench QM1 --seconds 1 --model Q").expect(1, &["Q is not a model queue"]);
    assert_eq!(drain(&scratch), ["kept"]);
}

#[test]
fn a_temporary_model_fails_at_the_persistent_messages() {
    let scratch = running();
    let line = "pairmq bench QM1 --seconds 1 --model SYSTEM.DEFAULT.MODEL.QUEUE";
    scratch.shell(line).expect(1, &["MQPUT ended with reason code 2048"]);
    expect_no_queue(&scratch);
}

#[test]
fn an_interrupt_deletes_the_queue() {
    let scratch = running();
    let bench = scratch.begin("pairmq bench QM1 --seconds 600");
    // The handlers are in place before the queue is made.
    eventually("the queue to exist", || scratch.mqsc(DISPLAY_QUEUES).is_ok());
    PidFd::open(bench.child.id()).unwrap().signal(Signal::SIGINT).unwrap();
    bench.finish().expect(1, &["Interrupted."]);
    expect_no_queue(&scratch);
}
