//! MQSC against a running queue manager.

use crate::fixture::*;

fn script(scratch: &Scratch, lines: &[&str]) -> Ended {
    scratch.feed("runmqsc -e QM1", lines.join("\n"))
}

#[test]
fn a_bad_command_names_its_line_and_the_script_goes_on() {
    let input = "* A comment\ndefine ql(a) +\n  maxdepth(7)\nalter ql(a) put(no)\ndef ql(a)\n\
                 dis ql(a) maxdepth\nend\ndelete ql(a)\n";
    let expected = "Starting MQSC for queue manager QM1.

     1 : define ql(a) maxdepth(7)
AMQ8006I: IBM MQ queue created. [A]
     2 : alter ql(a) put(no)
AMQ8405I: Syntax error detected: PUT(NO) is not valid: use ENABLED or DISABLED. (line 4)
     3 : def ql(a)
AMQ8150E: IBM MQ object already exists. Add REPLACE to define A again. (line 5)
     4 : dis ql(a) maxdepth
AMQ8409I: Display Queue details.
   QUEUE(A)                                TYPE(QLOCAL)
   MAXDEPTH(7)
4 MQSC commands read.
One command has a syntax error.
One valid MQSC command could not be processed.
";
    assert_eq!(running().feed("runmqsc QM1", input).expect(10, &[]), expected);
}

#[test]
fn a_character_that_cannot_be_seen_is_named_in_its_error() {
    let input = "DISPLAY\u{a0}QLOCAL(Q)\nDISPLAY QLOCAL(Q) DESCR\u{200b}";
    empty_home().feed("runmqsc -v", input).expect(10, &["DISPLAY<U+00A0>QLOCAL", "DESCR<U+200B>"]);
}

#[test]
fn verifying_changes_nothing() {
    let scratch = running();
    scratch.feed("runmqsc -v QM1", "DEFINE QLOCAL(A)").expect(0, &["One MQSC command read."]);
    script(&scratch, &["DISPLAY QLOCAL(A*)"]).expect(10, &["AMQ8147E"]);
}

#[test]
fn a_definition_starts_from_the_default_queue_or_from_like() {
    let lines = [
        "ALTER QLOCAL(SYSTEM.DEFAULT.LOCAL.QUEUE) MAXDEPTH(11)",
        "DEFINE QLOCAL(A.PLAIN)",
        "DEFINE QLOCAL(A.LIKE) LIKE(Q) DEFPRTY(3)",
        "DEFINE QLOCAL(A.ORPHAN) LIKE(MISSING)",
        "DISPLAY QLOCAL(A.*) DEFPRTY DEFPSIST MAXDEPTH",
    ];
    let text = script(&running(), &lines).expect(10, &["AMQ8147E", "MISSING"]);
    assert_eq!(values(&text, " QUEUE(", ")"), ["A.LIKE", "A.PLAIN"]);
    assert_eq!(values(&text, "MAXDEPTH(", ")"), ["5000", "11"]);
    assert_eq!(values(&text, "DEFPSIST(", ")"), ["YES", "NO"]);
    assert_eq!(values(&text, "DEFPRTY(", ")"), ["3", "0"]);
}

#[test]
fn replace_resets_the_attributes_and_keeps_the_messages() {
    let scratch = running();
    scratch.feed("amqsput Q QM1", "kept").expect(0, &[]);
    script(&scratch, &["DEFINE QLOCAL(Q) REPLACE MAXDEPTH(9)", "DISPLAY QLOCAL(Q)"])
        .expect(0, &["AMQ8006I", "CURDEPTH(1)", "DEFPSIST(NO)", "MAXDEPTH(9)"]);
    assert_eq!(drain(&scratch), ["kept"]);
}

#[test]
fn clear_and_delete_spare_a_queue_in_use_and_last_beyond_a_restart() {
    let scratch = running();
    let mut connection = scratch.connect().unwrap();
    let queue = connection.open("Q", OpenOptions::OUTPUT).unwrap();
    let removals = ["CLEAR QLOCAL(Q)", "DELETE QLOCAL(Q) PURGE"];
    script(&scratch, &removals).expect(10, &["AMQ8148E", "AMQ8148E"]);
    connection
        .put(queue, &mut MessageDescriptor::default(), PutOptions::SYNCPOINT, b"old")
        .unwrap();
    connection.close(queue).unwrap();
    script(&scratch, &removals).expect(10, &["AMQ8148E", "AMQ8148E"]);
    connection.disconnect().unwrap();
    script(&scratch, &["DELETE QLOCAL(Q)"]).expect(10, &["AMQ8143E"]);

    for lines in [&removals[..1], &[removals[1], "DEFINE QLOCAL(Q) DEFPSIST(YES)"]] {
        scratch.feed("amqsput Q QM1", "old\n".repeat(500)).expect(0, &[]);
        script(&scratch, lines).expect(0, &[]);
        scratch.feed("amqsput Q QM1", "new").expect(0, &[]);
        scratch.end("-p").and_then(|()| scratch.start()).unwrap();
        assert_eq!(drain(&scratch), ["new"]);
    }
}

#[test]
fn definitions_survive_a_restart_to_the_letter() {
    let scratch = running();
    let changes = [
        "DEFINE QLOCAL('a/b%c_d.e') DESCR('it''s naïve') NOSHARE TRIGGER BOQNAME(LATER)",
        "ALTER QLOCAL(Q) GET(DISABLED)",
        "DEFINE QLOCAL(GONE)",
        "DELETE QLOCAL(GONE)",
        "ALTER QMGR DESCR('changed') MAXUMSGS(3)",
    ];
    script(&scratch, &changes).expect(0, &["AMQ8006I", "AMQ8008I", "AMQ8007I", "AMQ8005I"]);
    let display = || {
        script(&scratch, &["DISPLAY QLOCAL(*) ALL", "DISPLAY QMGR ALL"])
            .expect(0, &["GET(DISABLED)", "QUEUE(a/b%c_d.e)", "s naïve)", "MAXUMSGS(3)"])
    };
    let before = display();
    scratch.end("-p").and_then(|()| scratch.start()).unwrap();
    assert_eq!(display(), before);
}

#[test]
fn a_display_of_many_pages_shows_each_queue_once_and_in_order() {
    let scratch = running();
    let names: Vec<_> = (0..700).map(|number| format!("MANY.{number:043}")).collect();
    let definitions: String = names.iter().map(|name| format!("DEF QL({name})\n")).collect();
    scratch.feed("runmqsc QM1", definitions).expect(0, &["700 MQSC commands read."]);
    for display in ["DISPLAY QLOCAL(MANY*)", "DISPLAY QUEUE(M*) ALL", "DISPLAY QSTATUS(MANY.*)"] {
        assert_eq!(values(&script(&scratch, &[display]).expect(0, &[]), " QUEUE(", ")"), names);
    }
    // Every page but the first, or the last, is empty.
    for name in [&names[0], &names[699]] {
        scratch.feed(&format!("amqsput {name} QM1"), "one").expect(0, &[]);
        let lines = ["DISPLAY QLOCAL(*) WHERE(CURDEPTH GT 0)", &format!("CLEAR QLOCAL({name})")];
        assert_eq!(values(&script(&scratch, &lines).expect(0, &[]), " QUEUE(", ")"), [&name[..]]);
    }
}

#[test]
fn a_display_of_many_handles_shows_each_once() {
    let scratch = running();
    let mut connections = [(); 3].map(|()| scratch.connect().unwrap());
    let uses = [OpenOptions::OUTPUT, OpenOptions::INPUT_SHARED, OpenOptions::BROWSE];
    for (connection, options) in connections.iter_mut().zip(uses) {
        for _ in 0..250 {
            connection.open("Q", options).unwrap();
        }
    }
    script(&scratch, &["DISPLAY QSTATUS(Q)"]).expect(0, &["IPPROCS(250)", "OPPROCS(250)"]);
    let text = script(&scratch, &["DISPLAY QSTATUS(*) TYPE(HANDLE) ALL"]).expect(0, &[]);
    assert_eq!(text.matches(&format!(" PID({})", std::process::id())).count(), 750);
    for item in ["OUTPUT(YES)", "INPUT(SHARED)", "BROWSE(YES)"] {
        assert_eq!(text.matches(item).count(), 250, "{item}");
    }
}
