//! SERVICE objects, and the programs that they run.

use std::fs;

use crate::fixture::*;

/// Each start of the server `S` adds a line to the file `starts`.
fn define_server(scratch: &Scratch, control: &str) {
    let script = scratch.home().join("server.sh");
    fs::write(&script, "printf '%s|' \"$@\" \"$COLOUR\"; echo; exec sleep 600").unwrap();
    fs::write(scratch.folder().path().join("service.env"), "COLOUR=deep red\r\n").unwrap();
    let command = format!(
        "DEFINE SERVICE(S) SERVTYPE(SERVER) CONTROL({control}) STDOUT('+MQ_DATA_PATH+starts') \
         STARTCMD('/bin/sh') STARTARG('+MQ_DATA_PATH+server.sh +QMNAME+ +COLOUR+ \"$(a b)\" >x') \
         STOPCMD('/bin/sh') STOPARG('-c \"kill $0\" +MQ_SERVER_PID+')"
    );
    scratch.mqsc(&command).unwrap();
}

fn server(scratch: &Scratch) -> Option<u32> {
    let status = scratch.mqsc("DISPLAY SVSTATUS(S)").ok()?;
    values(&status, " PID(", ")")[0].parse().ok()
}

#[track_caller]
fn await_starts(scratch: &Scratch, count: usize) {
    let starts = || fs::read_to_string(scratch.home().join("starts")).unwrap_or_default();
    eventually("the server to start", || starts().matches('\n').count() >= count);
    assert_eq!(starts(), "QM1|deep red|$(a b)|>x|deep red|\n".repeat(count));
}

#[track_caller]
fn await_end(scratch: &Scratch, pid: u32) {
    eventually("the server to end", || !scratch.processes().contains(&pid));
}

#[test]
fn a_server_is_started_shown_and_stopped() {
    let scratch = running();
    define_server(&scratch, "MANUAL");
    let script = "STOP SERVICE(S)\nSTOP SERVICE(S) IGNSTATE(YES)\nSTART SERVICE(S)\n\
                  START SERVICE(S)\nDELETE SERVICE(S)\nDISPLAY SVSTATUS(*) STARTCMD\n";
    let answers =
        ["AMQ8738E", "AMQ8732I", "AMQ8733I", "AMQ8737E", "AMQ8148E", "/bin/sh", "STATUS(RUNNING)"];
    scratch.feed("runmqsc -e QM1", script).expect(10, &answers);
    await_starts(&scratch, 1);
    let pid = server(&scratch).unwrap();
    scratch.mqsc("STOP SERVICE(S)").unwrap();
    await_end(&scratch, pid);
    eventually("the status to go", || server(&scratch).is_none());

    let script = "DEFINE SERVICE(T)\nSTART SERVICE(T)\nALTER SERVICE(T) STARTCMD('/no/such')\n\
                  START SERVICE(T)\nDELETE SERVICE(S)\nDISPLAY QMSTATUS ALL\n";
    let answers = ["AMQ8740E", "AMQ8734E", "/no/such: No such file", "AMQ8627I", "STATUS(RUNNING)"];
    scratch.feed("runmqsc -e QM1", script).expect(10, &answers);
}

#[test]
fn control_says_whether_a_server_starts_and_ends_with_the_queue_manager() {
    let scratch = running();
    define_server(&scratch, "QMGR");
    scratch.end("-i").and_then(|()| scratch.start()).unwrap();
    await_starts(&scratch, 1);
    let first = wait_for_server(&scratch);
    scratch.end("-w").unwrap();
    await_end(&scratch, first);

    scratch.start().unwrap();
    await_starts(&scratch, 2);
    let second = wait_for_server(&scratch);
    scratch.mqsc("ALTER SERVICE(S) CONTROL(STARTONLY)").unwrap();
    scratch.end("-w").and_then(|()| scratch.start()).unwrap();
    assert_eq!(wait_for_server(&scratch), second);
    scratch.mqsc("STOP SERVICE(S)").unwrap();
    await_end(&scratch, second);
    await_starts(&scratch, 2);
}

#[test]
fn no_kill_starts_a_program_twice() {
    let (mut scratch, faults) = (empty_home(), tempfile::tempdir().unwrap());
    scratch.set_variable("PAIRMQ_FAULTS", faults.path());
    scratch.create(&[]).and_then(|()| scratch.start()).unwrap();
    define_server(&scratch, "MANUAL");
    let fault = faults.path().join("services.launched");
    // A command is not watched as a server is, so only its claim keeps it from running again.
    for (count, kind) in [(1, "COMMAND"), (2, "SERVER")] {
        scratch.mqsc(&format!("ALTER SERVICE(S) SERVTYPE({kind})")).unwrap();
        fs::write(&fault, "").unwrap();
        scratch.mqsc("START SERVICE(S)").unwrap();
        await_starts(&scratch, count);
        eventually("the kill", || !fault.exists() || !cfg!(debug_assertions));
    }
    let pid = wait_for_server(&scratch);
    for (executable, role) in [("amqzmgr0", Role::Single), ("amqzxma0", Role::Primary)] {
        scratch.wait_protected().unwrap();
        scratch.kill(executable, role).unwrap();
        assert_eq!(server(&scratch), Some(pid));
    }
    scratch.mqsc("STOP SERVICE(S)").unwrap();
    await_end(&scratch, pid);
    await_starts(&scratch, 2);
}

fn wait_for_server(scratch: &Scratch) -> u32 {
    checker::wait_until("the server's status", || server(scratch)).unwrap()
}
