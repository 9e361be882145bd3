//! Starting, stopping, retrying and watching a channel.

use checker::{Mishap, free_port};

use crate::fixture::*;
use crate::pair::*;

#[test]
fn a_stopped_sender_stays_stopped_until_it_is_started() {
    let pair = Pair::new();
    assert!(pair.a.ask(STATUS).contains("AMQ8420I"));
    pair.cross("by itself");
    for (node, partner, kind) in [(&pair.a, "B", "SDR"), (&pair.b, "A", "RCVR")] {
        let shown = ["STATUS", "RQMNAME", "CHLTYPE", "MSGS"].map(|it| node.shown(STATUS, it));
        assert_eq!(shown, ["RUNNING", partner, kind, "1"]);
        assert!(node.ask("DELETE CHANNEL(A.B)").contains("AMQ9514E"));
    }
    pair.a.script("STOP CHANNEL(A.B)");
    pair.a.await_shown(STATUS, "STATUS", "STOPPED");
    pair.b.await_shown(STATUS, "STATUS", "");
    pair.a.put("Q", persistent(), "held");
    pair.a.restart();
    assert_eq!((pair.a.shown(STATUS, "STATUS").as_str(), pair.a.depth("B")), ("STOPPED", 1));
    pair.a.script("START CHANNEL(A.B)");
    pair.expect("held");
    assert_eq!([&pair.a, &pair.b].map(|node| node.shown(SAVED, "LSTSEQNO")), ["2", "2"]);
}

#[test]
fn a_stopped_receiver_makes_its_sender_retry() {
    let pair = Pair::new();
    for mode in ["QUIESCE", "FORCE"] {
        pair.cross("first");
        pair.b.script(&format!("STOP CHANNEL(A.B) MODE({mode})"));
        pair.b.await_shown(STATUS, "STATUS", "STOPPED");
        pair.a.await_shown(STATUS, "STATUS", "RETRYING");
        pair.a.put("Q", persistent(), "held");
        assert!(pair.a.ask("PING CHANNEL(A.B)").contains("AMQ9558E"));
        pair.b.script("START CHANNEL(A.B)");
        pair.expect("held");
    }
}

#[test]
fn a_ping_says_what_is_wrong() {
    let pair = Pair::new();
    assert!(pair.a.ask("PING CHANNEL(A.B)").contains("AMQ8020I"));
    assert!(pair.b.ask("PING CHANNEL(A.B)").contains("AMQ9502E"));
    pair.a.script("DEFINE CHANNEL(OTHER) CHLTYPE(SDR) LIKE(A.B)");
    assert!(pair.a.ask("PING CHANNEL(OTHER)").contains("AMQ9520E"));
    pair.b.script("DEFINE CHANNEL(OTHER) CHLTYPE(RCVR) SEQWRAP(100)");
    assert!(pair.a.ask("PING CHANNEL(OTHER)").contains("AMQ9505E"));
    let nobody = free_port().unwrap();
    pair.a.script(&format!("ALTER CHANNEL(OTHER) CHLTYPE(SDR) CONNAME('127.0.0.1({nobody})')"));
    assert!(pair.a.ask("PING CHANNEL(OTHER)").contains("AMQ9202E"));
}

#[test]
fn retries_run_out_and_a_list_of_addresses_is_tried_in_turn() {
    let (pair, nobody) =
        (Pair::with("SHORTRTY(1) LONGRTY(1) LONGTMR(0)", ""), free_port().unwrap());
    pair.a.script(&format!("ALTER CHANNEL(A.B) CHLTYPE(SDR) CONNAME('127.0.0.1({nobody})')"));
    pair.a.put("Q", persistent(), "held");
    pair.a.await_shown(STATUS, "STATUS", "STOPPED");
    let attempts = pair.a.log().matches("AMQ9202E").count();
    assert_eq!(attempts, 1 + 5 + 1 + 1, "the first, the quick, the short and the long");
    let both = format!("127.0.0.1({nobody}),127.0.0.1({})", pair.proxy.port());
    pair.a.script(&format!(
        "ALTER CHANNEL(A.B) CHLTYPE(SDR) CONNAME('{both}') \n START CHANNEL(A.B)"
    ));
    pair.expect("held");
}

#[test]
fn batches_keep_to_their_limits_and_numbers_wrap() {
    let pair = Pair::with("SEQWRAP(100)", "SEQWRAP(100) BATCHSZ(40)");
    for (limits, messages, batches, last) in [("", 110, "3", "10"), ("BATCHLIM(1)", 6, "3", "16")] {
        pair.a.script(&format!("STOP CHANNEL(A.B) \n ALTER CHANNEL(A.B) CHLTYPE(SDR) {limits}"));
        pair.a.await_shown(STATUS, "STATUS", "STOPPED");
        let mut connection = pair.a.connect().unwrap();
        for _ in 0..messages {
            connection.put1("Q", &mut persistent(), PutOptions::SYNCPOINT, &[0; 100]).unwrap();
        }
        connection.disconnect().unwrap();
        pair.a.script("START CHANNEL(A.B)");
        pair.settle();
        assert_eq!(["BATCHES", "LSTSEQNO"].map(|it| pair.a.shown(STATUS, it)), [batches, last]);
    }
    assert_eq!(pair.b.depth("Q"), 116);
}

#[test]
fn a_batch_stays_open_for_batchint() {
    let pair = Pair::with("BATCHSZ(2) BATCHINT(600000)", "");
    pair.a.put("Q", persistent(), "first");
    pair.a.await_shown("DISPLAY QSTATUS(B) UNCOM", "UNCOM", "1");
    pair.a.put("Q", persistent(), "second");
    pair.expect("first");
    assert_eq!(["BATCHES", "MSGS"].map(|it| pair.a.shown(STATUS, it)), ["1", "2"]);
}

#[test]
fn an_idle_channel_ends_after_discint_and_starts_again_for_work() {
    let pair = Pair::with("DISCINT(1)", "");
    pair.cross("first");
    pair.a.await_shown(STATUS, "STATUS", "");
    assert!(pair.a.log().contains("AMQ9545I"));
    pair.cross("second");
}

#[test]
fn heartbeats_find_a_silent_partner_before_anything_is_in_doubt() {
    let pair = Pair::with("HBINT(1)", "HBINT(1)");
    pair.cross("first");
    pair.proxy.strike(Mishap::Silence);
    pair.a.put("Q", persistent(), "second");
    pair.a.await_logged("AMQ9271E");
    pair.b.await_logged("AMQ9271E");
    assert_eq!(pair.a.shown(STATUS, "INDOUBT"), "NO");
    pair.proxy.mend();
    pair.expect("second");
}

#[test]
fn only_the_queue_managers_own_process_may_make_channel_calls() {
    let node = Node::start("A", "");
    let refusal = node.connect().unwrap().channel_call(&protocol::channel::Request::Watch);
    assert_eq!(refusal.unwrap_err().reason().0, 2035);
}
