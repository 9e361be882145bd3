//! What arrives, what comes back, and what becomes of messages that cannot be delivered.

use client::Properties;

use crate::fixture::*;
use crate::pair::*;

const DEADQ: &str = "DEFINE QLOCAL(DEAD) \n ALTER QMGR DEADQ(DEAD)";

#[test]
fn a_message_arrives_as_it_was_put_by_way_of_a_third_queue_manager() {
    let (pair, c) = (Pair::new(), Node::start("C", "DEFINE QLOCAL(Q)"));
    join(&pair.b, &c, c.listen().unwrap());
    pair.a.script("ALTER QMGR DEFXMITQ(B)");
    let mut properties = Properties::new();
    properties.set("colour", "red").unwrap();
    let mut sent = MessageDescriptor {
        priority: 7,
        correl_id: Id([3; 24]),
        group_id: Id([4; 24]),
        msg_seq_number: 5,
        msg_flags: MessageDescriptor::MSG_IN_GROUP,
        format: MessageDescriptor::FORMAT_STRING,
        coded_char_set_id: 819,
        ..asking_for(0, "REPLIES@A")
    };
    let (data, put) = (vec![b'x'; 1 << 20], Put::default().properties(&properties));
    let open = opening("Q@C", OpenOptions::OUTPUT);
    pair.a.connect().unwrap().put1_with(&open, &mut sent, &put, &data).unwrap();

    let mut connection = c.connect().unwrap();
    let queue = connection.open("Q", OpenOptions::INPUT_SHARED).unwrap();
    let got = connection.get(queue, &Get::default().with_handle().wait(PATIENCE)).unwrap();
    assert_eq!((got.descriptor, got.properties), (sent, properties));
    assert!(got.data == data);
}

#[test]
fn a_programs_own_mqxqh_is_sent_and_rubbish_is_set_aside() {
    let pair = Pair::with("MAXMSGL(1000)", "");
    pair.a.script(&format!("{DEADQ} \n STOP CHANNEL(A.B)"));
    pair.a.put("Q", persistent(), "wrapped");
    let wrapped = pair.a.get("B");
    pair.a.put("B", wrapped.descriptor, &wrapped.data);
    pair.a.script("DEFINE QLOCAL(BACK)");
    pair.a.put("B", asking_for(mq::MQRO_EXCEPTION, "BACK"), "bare");
    pair.a.put("Q", asking_for(mq::MQRO_EXCEPTION, "BACK"), [b'x'; 1000]);
    pair.a.put("Q", persistent(), "last");
    pair.a.script("START CHANNEL(A.B)");
    pair.expect("wrapped");
    pair.expect("last");
    assert_eq!(dead_letter(&pair.a.get("DEAD")), (271, "B@".to_owned(), &b"bare"[..]));
    assert_eq!(dead_letter(&pair.a.get("DEAD")), (2218, "Q@B".to_owned(), &[b'x'; 1000][..]));
    assert_eq!(pair.a.get("BACK").descriptor.feedback, 2218, "the bare one earns no report");

    pair.a.script("ALTER QMGR DEADQ(Q)");
    pair.a.put("Q", persistent(), [b'x'; 1000]);
    pair.a.await_logged("no local DEADQ");
}

#[test]
fn reports_and_replies_find_their_way_back() {
    let pair = Pair::new().both_ways();
    pair.a.script("DEFINE QLOCAL(BACK)");
    let expect_report = |feedback: i32, msg_id: Id, by: &str| {
        let Message { descriptor: report, data, .. } = pair.a.get("BACK");
        assert_eq!((report.feedback, report.correl_id), (feedback, msg_id));
        assert_eq!((report.msg_type, report.original_length), (mq::MQMT_REPORT, 7));
        assert_eq!((report.reply_to_q_mgr.to_string().as_str(), &data[..]), (by, &b"request"[..]));
    };
    let wanted = asking_for(mq::MQRO_COA_WITH_DATA | mq::MQRO_COD_WITH_DATA, "BACK");
    let msg_id = pair.a.put("Q", wanted, "request");
    expect_report(mq::MQFB_COA, msg_id, "B");
    let MessageDescriptor { reply_to_q, reply_to_q_mgr, .. } = pair.b.get("Q").descriptor;
    expect_report(mq::MQFB_COD, msg_id, "B");
    pair.b.put(&format!("{reply_to_q}@{reply_to_q_mgr}"), persistent(), "reply");
    assert_eq!(pair.a.get("BACK").data, b"reply");

    let fleeting =
        MessageDescriptor { expiry: 1, ..asking_for(mq::MQRO_EXPIRATION_WITH_DATA, "BACK@A") };
    expect_report(mq::MQFB_EXPIRATION, pair.b.put("Q", fleeting, "request"), "B");
    pair.a.script("STOP CHANNEL(A.B)");
    pair.a.await_shown(STATUS, "STATUS", "STOPPED");
    expect_report(mq::MQFB_EXPIRATION, pair.a.put("Q", fleeting, "request"), "A");
}

#[test]
fn an_undeliverable_message_is_buried_or_discarded_and_reported() {
    let pair = Pair::new().both_ways();
    pair.a.script("DEFINE QLOCAL(BACK)");
    pair.b.script(DEADQ);
    for discards in [mq::MQRO_DISCARD_MSG, 0] {
        let wanted = asking_for(mq::MQRO_EXCEPTION_WITH_DATA | mq::MQRO_COA | discards, "BACK");
        let msg_id = pair.a.put("NONE@B", wanted, [b'x'; 300]);
        let Message { descriptor: report, data, .. } = pair.a.get("BACK");
        assert_eq!((report.feedback, report.correl_id, data.len()), (2085, msg_id, 100));
        assert_eq!(pair.b.depth("DEAD"), usize::from(discards == 0));
    }
    assert_eq!(dead_letter(&pair.b.get("DEAD")), (2085, "NONE@B".to_owned(), &[b'x'; 300][..]));
    pair.cross("and the channel goes on");
}

#[test]
fn with_no_dead_letter_queue_the_channel_waits_at_the_culprit() {
    let pair = Pair::with("", "USEDLQ(NO)");
    pair.b.script(DEADQ);
    pair.a.script("STOP CHANNEL(A.B)");
    pair.a.put("NONE@B", MessageDescriptor::default(), "not persistent, and dropped");
    for queue in ["Q@B", "LATE@B", "Q@B"] {
        pair.a.put(queue, persistent(), queue);
    }
    pair.a.script("START CHANNEL(A.B)");
    assert_eq!(pair.b.get("Q").data, b"Q@B");
    pair.a.await_logged("AMQ9527E");
    assert_eq!((pair.b.shown("DISPLAY QLOCAL(DEAD)", "CURDEPTH")), "0");
    pair.b.script("DEFINE QLOCAL(LATE)");
    pair.expect("Q@B");
    assert_eq!(["Q", "LATE", "DEAD"].map(|queue| pair.b.depth(queue)), [0, 1, 0]);
}

#[test]
fn a_full_queue_is_tried_again_before_the_dead_letter_queue() {
    let pair = Pair::with("", "MRRTY(999999) MRTMR(10)");
    pair.b.script(&format!("{DEADQ} \n ALTER QLOCAL(Q) MAXDEPTH(0)"));
    pair.a.put("Q", persistent(), "patient");
    pair.a.await_shown(STATUS, "INDOUBT", "YES");
    pair.b.script("ALTER QLOCAL(Q) MAXDEPTH(1)");
    pair.expect("patient");

    pair.b.script("ALTER QLOCAL(Q) MAXDEPTH(0) \n ALTER CHANNEL(A.B) CHLTYPE(RCVR) MRRTY(2)");
    pair.b.script("STOP CHANNEL(A.B) MODE(FORCE) STATUS(INACTIVE)");
    pair.a.put("Q", persistent(), "hasty");
    assert_eq!(dead_letter(&pair.b.get("DEAD")), (2053, "Q@B".to_owned(), &b"hasty"[..]));
}

#[test]
fn a_sender_converts_to_its_partners_character_set_if_asked() {
    let pair = Pair::with("CONVERT(YES)", "");
    let format = MessageDescriptor::FORMAT_STRING;
    pair.a.put(
        "Q",
        MessageDescriptor { format, coded_char_set_id: 819, ..persistent() },
        b"caf\xe9",
    );
    pair.expect("café");
}

#[test]
fn a_long_message_that_allows_it_is_cut_to_fit_the_transmission_queue() {
    let pair = Pair::new();
    pair.a.script("ALTER QLOCAL(B) MAXMSGL(1000)");
    let msg_flags = MessageDescriptor::SEGMENTATION_ALLOWED;
    pair.a.put("Q", MessageDescriptor { msg_flags, ..persistent() }, [b'x'; 3000]);
    let mut connection = pair.b.connect().unwrap();
    let queue = connection.open("Q", OpenOptions::INPUT_SHARED).unwrap();
    let whole = connection.get(queue, &Get::new(GetOptions::COMPLETE_MSG).wait(PATIENCE)).unwrap();
    assert_eq!(whole.data, [b'x'; 3000]);
}

#[test]
fn a_publication_reaches_a_subscriber_on_another_queue_manager_after_a_restart() {
    let pair = Pair::new();
    pair.a.script(
        "DEFINE TOPIC(NEWS) TOPICSTR('news')
         DEFINE QALIAS(PUBLISH) TARGET(NEWS) TARGTYPE(TOPIC)
         DEFINE SUB(FAR) TOPICOBJ(NEWS) DEST(Q) DESTQMGR(B) PSPROP(NONE)
         STOP CHANNEL(A.B)",
    );
    pair.a.put("PUBLISH", persistent(), "headline");
    pair.a.restart();
    pair.a.script("START CHANNEL(A.B)");
    pair.expect("headline");
}
