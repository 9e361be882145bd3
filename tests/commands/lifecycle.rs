//! crtmqm, strmqm, dspmq and dltmqm.

use std::fs;

use ipc::PidFd;
use nix::sys::signal::Signal;

use crate::fixture::*;

#[test]
fn a_queue_manager_is_created_started_ended_and_deleted() {
    let scratch = empty_home();
    scratch.shell("crtmqm QM1").expect(0, &["IBM MQ queue manager 'QM1' created."]);
    scratch.shell("crtmqm QM1").expect(8, &["AMQ8110E"]);
    scratch.shell("endmqm QM1").expect(40, &["AMQ8146E"]);
    scratch.shell("runmqsc QM1").expect(20, &["AMQ8146E"]);
    scratch.shell("pairmq status QM1").expect(40, &["not running"]);

    scratch.shell("strmqm QM1").expect(0, &["'QM1' starting.", "'QM1' started."]);
    assert!(scratch.status().unwrap().protected);
    assert_eq!(
        scratch.shell("dspmq").expect(0, &[]),
        format!("{:58}STATUS(Running)\n", "QMNAME(QM1)")
    );
    scratch.shell("dspmq -n").expect(0, &["(RUNNING)"]);
    scratch.shell("dspmq -a").expect(5, &["QMNAME(QM1)"]);
    for line in ["strmqm QM1", "amqcchsv QM1", "dltmqm QM1"] {
        scratch.shell(line).expect(5, &["running"]);
    }

    scratch.shell("endmqm -w QM1").expect(0, &["'QM1' ended."]);
    assert_eq!(scratch.shell("dspmq -a").expect(0, &[]), "");
    scratch.shell("dltmqm QM1").expect(0, &["'QM1' deleted."]);
    assert!(!scratch.folder().path().exists());
    assert_eq!(scratch.shell("dspmq").expect(0, &[]), "");
}

#[test]
fn each_command_has_its_code_for_an_unknown_name_and_a_bad_flag() {
    let scratch = empty_home();
    for (command, unknown, misused) in [
        ("strmqm", 16, 39),
        ("endmqm", 16, 39),
        ("dltmqm", 16, 39),
        ("amqcchsv", 16, 39),
        ("dspmq -m", 72, 36),
        ("runmqsc", 20, 20),
        ("pairmq status", 16, 2),
        ("amqsput Q", 1, 2),
        ("amqsget Q", 1, 2),
    ] {
        scratch.shell(&format!("{command} MISSING")).expect(unknown, &["MISSING"]);
        scratch.shell(&format!("{command} QM1 -k")).expect(misused, &[]);
    }
}

#[test]
fn crtmqm_sets_attributes_and_the_default_queue_manager() {
    let scratch = empty_home();
    scratch.shell("strmqm").expect(16, &["no default"]);
    assert_eq!(
        scratch.shell("crtmqm -z -q -c Orders -u DEAD -x 7 -h 9 -lc QM1").expect(0, &[]),
        ""
    );
    scratch.shell("crtmqm ANOTHER").expect(0, &[]);
    scratch.shell("dspmq -o default").expect(0, &["ANOTHER", "(no)", "QM1", "(yes)"]);
    scratch.shell("strmqm").expect(0, &["'QM1' started."]);
    let attributes = ["DEADQ(DEAD)", "DESCR(Orders)", "MAXHANDS(9)", "MAXUMSGS(7)"];
    scratch.feed("runmqsc", "DISPLAY QMGR").expect(0, &attributes);
}

#[test]
fn of_several_starts_at_once_exactly_one_succeeds() {
    let scratch = empty_home();
    scratch.create(&[]).unwrap();
    let starts = [(); 4].map(|()| scratch.begin("strmqm QM1"));
    let mut codes = starts.map(|mut start| start.child.wait().unwrap().code().unwrap());
    codes.sort_unstable();
    assert_eq!(codes, [0, 5, 5, 5]);
}

#[test]
fn no_stale_file_blocks_a_start_after_every_process_was_killed() {
    let scratch = running();
    scratch.feed("amqsput Q QM1", "kept").expect(0, &[]);
    // Stopped first, so that none outlives another long enough to tidy up.
    let processes: Vec<_> = scratch.processes().into_iter().flat_map(PidFd::open).collect();
    for signal in [Signal::SIGSTOP, Signal::SIGKILL] {
        processes.iter().for_each(|process| process.signal(signal).unwrap());
    }
    await_state(&scratch, "Ended unexpectedly");
    assert!(fs::exists(scratch.folder().socket()).unwrap());
    scratch.shell("strmqm QM1").expect(0, &[]);
    assert_eq!(drain(&scratch), ["kept"]);
}
