//! amqsput and amqsget.

use std::fs::File;

use crate::fixture::*;

#[test]
fn each_line_up_to_an_empty_one_is_a_string_message() {
    let scratch = running();
    let put = scratch.feed("amqsput Q QM1", "\u{feff}one\r\n two \nné\n\nunread\n").expect(0, &[]);
    assert_eq!(put, "Sample AMQSPUT0 start\ntarget queue is Q\nSample AMQSPUT0 end\n");

    let mut connection = scratch.connect().unwrap();
    let queue = connection.open("Q", OpenOptions::BROWSE).unwrap();
    let first = connection.get(queue, &Get::new(GetOptions::BROWSE_FIRST).wait(PATIENCE)).unwrap();
    assert_eq!(first.descriptor.format, MessageDescriptor::FORMAT_STRING);
    assert_eq!(first.descriptor.put_appl_name.to_string(), "amqsput");
    assert_eq!(
        scratch.shell("amqsget Q QM1 --wait 0").expect(0, &[]),
        "Sample AMQSGET0 start\nmessage <one>\nmessage < two >\nmessage <né>\n\
         no more messages\nSample AMQSGET0 end\n"
    );
    assert_eq!(drain(&scratch), [""; 0]);
}

#[test]
fn many_lines_pass_in_order_whatever_the_limit_on_a_unit() {
    let scratch = running();
    let lines: Vec<_> = (1..=1000).map(|number| format!("{number:0>number$}")).collect();
    for limit in [10_000, 3] {
        scratch.mqsc(&format!("ALTER QMGR MAXUMSGS({limit})")).unwrap();
        scratch.feed("amqsput Q QM1", lines.join("\n")).expect(0, &[]);
        assert_eq!(drain(&scratch), lines);
    }
}

#[test]
fn amqsget_waits_for_a_message() {
    let scratch = running();
    let getter = scratch.begin("amqsget Q QM1 --wait 600");
    await_waiting_get(&scratch);
    scratch.feed("amqsput Q QM1", "late").expect(0, &[]);
    eventually("the get's commit", || scratch.mqsc("DIS QL(Q) WHERE(CURDEPTH EQ 0)").is_ok());
    scratch.mqsc("ALTER QLOCAL(Q) GET(DISABLED)").unwrap();
    getter.finish().expect(1, &["message <late>", "2016"]);
}

#[test]
fn a_failure_names_its_call_line_and_reason() {
    let scratch = running();
    scratch.shell("amqsput MISSING QM1").expect(1, &["MQOPEN", "2085"]);
    scratch.shell("amqsget MISSING QM1").expect(1, &["MQOPEN", "2085"]);
    scratch.mqsc("ALTER QLOCAL(Q) MAXDEPTH(2)").unwrap();
    scratch.feed("amqsput Q QM1", "a\nb\nc\nd\n").expect(1, &["line 3", "MQPUT", "2053"]);
    assert_eq!(drain(&scratch), ["a", "b"]);
}

#[test]
fn a_message_that_cannot_be_printed_stays_on_its_queue() {
    let scratch = running();
    scratch.feed("amqsput Q QM1", "kept").expect(0, &[]);
    let full = File::options().write(true).open("/dev/full").unwrap();
    let ended = scratch.prepare("amqsget Q QM1 --wait 0").stdout(full).output().unwrap();
    assert_eq!(ended.status.code(), Some(1));
    assert_eq!(drain(&scratch), ["kept"]);
}

#[test]
fn amqssub_prints_what_amqspub_publishes() {
    let scratch = running();
    let subscriber = scratch.begin("amqssub price/# QM1 --wait 600");
    eventually("the subscription", || scratch.mqsc("DIS SUB(*) SUBTYPE(API)").is_ok());
    scratch.feed("amqspub price/leek QM1", "120").expect(0, &["target topic is price/leek"]);
    eventually("the get's commit", || {
        scratch
            .mqsc("DIS QSTATUS(SYSTEM.MANAGED.*) CURDEPTH UNCOM")
            .is_ok_and(|status| status.contains("CURDEPTH(0)") && status.contains("UNCOM(NO)"))
    });
    scratch.end("-i").unwrap();
    subscriber.finish().expect(1, &["message <120>"]);
}
