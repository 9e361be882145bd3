use libmqm_sys as mq;
use mqi::{Id, MessageDescriptor, Text};
use pairmq_content::into_report;

use crate::fixture::*;

fn report(mut original: MessageDescriptor, feedback: i32, has_data: bool) -> MessageDescriptor {
    into_report(&mut original, feedback, 500, has_data, Text::truncating("QM1"), 1_709_168_523_459);
    original
}

#[test]
fn a_report_keeps_the_identity_and_names_the_queue_manager_as_its_origin() {
    let kept = MessageDescriptor {
        priority: 7,
        persistence: 1,
        user_identifier: Text::truncating("alice"),
        accounting_token: [3; 32],
        group_id: Id([4; 24]),
        ..descriptor("MQSTR", LATIN)
    };
    let original = MessageDescriptor {
        report: mq::MQRO_COA | mq::MQRO_DISCARD_MSG,
        expiry: 50,
        backout_count: 2,
        reply_to_q: Text::truncating("REPLIES"),
        appl_origin_data: Text::truncating("mine"),
        ..kept
    };
    let expected = MessageDescriptor {
        msg_type: mq::MQMT_REPORT,
        feedback: mq::MQFB_COA,
        reply_to_q_mgr: Text::truncating("QM1"),
        put_appl_type: mq::MQAT_QMGR,
        put_appl_name: Text::truncating("QM1"),
        put_date: Text(*b"20240229"),
        put_time: Text(*b"01020345"),
        original_length: 500,
        ..kept
    };
    assert_eq!(report(original, mq::MQFB_COA, true), expected);
    assert_eq!(report(original, mq::MQFB_COA, false).format, Text::BLANK);
}

#[test]
fn discard_expiry_and_a_segments_length_are_passed_on() {
    let original = MessageDescriptor {
        report: mq::MQRO_COD | mq::MQRO_DISCARD_MSG | mq::MQRO_PASS_DISCARD_AND_EXPIRY,
        expiry: 50,
        original_length: 9,
        ..MessageDescriptor::default()
    };
    let passed = report(original, mq::MQFB_COD, false);
    assert_eq!((passed.report, passed.expiry), (mq::MQRO_DISCARD_MSG, 50));
    assert_eq!(passed.original_length, 9);
    assert_eq!(report(original, mq::MQFB_EXPIRATION, false).expiry, 600);
}
