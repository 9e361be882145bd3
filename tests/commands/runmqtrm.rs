//! The trigger monitor.

use std::fs;

use crate::fixture::*;

#[test]
fn the_monitor_passes_the_trigger_as_one_argument_that_no_shell_has_seen() {
    let scratch = running();
    let (script, seen) = (scratch.home().join("record it.sh"), scratch.home().join("seen"));
    let hostile = "'; touch $PAIRMQ_HOME/x; $(touch x) \"";
    // It stays until it is released, so a second run shows that the first is in the background.
    let body = r#"printf '%s|' "$@" >>"$PAIRMQ_HOME/seen"
        until [ -e "$PAIRMQ_HOME/release" ]; do sleep 0.05; done"#;
    fs::write(&script, body).unwrap();
    let application = format!("/bin/sh \"{}\" first", script.display());
    for command in [
        format!("DEFINE PROCESS(P) APPLICID('{application}') ENVRDATA('last &') USERDATA('u')"),
        "ALTER QLOCAL(Q) TRIGGER TRIGTYPE(EVERY) INITQ(SYSTEM.DEFAULT.INITIATION.QUEUE)".into(),
        format!("ALTER QLOCAL(Q) PROCESS(P) TRIGDATA('{}')", hostile.replace('\'', "''")),
    ] {
        scratch.mqsc(&command).unwrap();
    }
    let monitor = scratch.begin("runmqtrm -m QM1");
    await_monitor(&scratch);
    scratch.feed("amqsput Q QM1", "one\ntwo\n").expect(0, &[]);

    let names = format!("{:48}{:48}{hostile:64}", "Q", "P");
    let program = format!("{application:256}{:128}{:128}", "last &", "u");
    let expected = format!("first|TMC    2{names}    {program}{:48}|last|", "QM1").repeat(2);
    let read = || fs::read_to_string(&seen).unwrap_or_default();
    eventually("both runs", || read().len() >= expected.len());
    assert_eq!(read(), expected);
    fs::write(scratch.home().join("release"), "").unwrap();
    scratch.end("-w").unwrap();
    monitor.finish().expect(10, &["trigger monitor started", "trigger monitor ended"]);
}

#[test]
fn what_the_monitor_cannot_run_goes_to_the_dead_letter_queue() {
    let scratch = running();
    for command in [
        "ALTER QMGR DEADQ(SYSTEM.DEAD.LETTER.QUEUE)",
        "DEFINE PROCESS(P) APPLICID('/no/such/program')",
        "ALTER QLOCAL(Q) TRIGGER INITQ(SYSTEM.DEFAULT.INITIATION.QUEUE) PROCESS(P)",
    ] {
        scratch.mqsc(command).unwrap();
    }
    scratch.shell("runmqtrm -m QM1 -q MISSING").expect(20, &["2085"]);
    scratch.feed("amqsput SYSTEM.DEFAULT.INITIATION.QUEUE QM1", "rubbish\n").expect(0, &[]);
    scratch.feed("amqsput Q QM1", "work\n").expect(0, &[]);
    let _monitor = scratch.begin("runmqtrm -m QM1");

    let mut connection = scratch.connect().unwrap();
    let dead = connection.open("SYSTEM.DEAD.LETTER.QUEUE", OpenOptions::INPUT_SHARED).unwrap();
    for feedback in [266_i32, 265] {
        let message = connection.get(dead, &Get::default().wait(PATIENCE)).unwrap();
        assert_eq!(
            (&message.data[..4], &message.data[8..12]),
            (&b"DLH "[..], &feedback.to_ne_bytes()[..])
        );
    }
}

fn await_monitor(scratch: &Scratch) {
    let readers = "DISPLAY QSTATUS(SYSTEM.DEFAULT.INITIATION.QUEUE) WHERE(IPPROCS EQ 1)";
    eventually("the monitor to open its queue", || scratch.mqsc(readers).is_ok());
}
