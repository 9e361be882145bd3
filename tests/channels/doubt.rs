//! Cut links, batches in doubt, and ends that are restored from an old copy.

use std::fs;
use std::process::Command;

use checker::{Mishap, Way};

use crate::fixture::*;
use crate::pair::*;

/// A message of five bytes and its offer, which come before the request to commit.
const UP_TO_COMMIT: usize = (8 + 452 + 5) + 24;
/// The answer to the offer, which comes before the confirmation.
const UP_TO_CONFIRMATION: usize = 8;

/// Leaves `doubt` in doubt with the link down, and `later` behind it.
fn in_doubt(is_committed: bool) -> Pair {
    let pair = Pair::new();
    pair.cross("first");
    match is_committed {
        true => pair.proxy.plan(Way::ToClient, UP_TO_CONFIRMATION, Mishap::Outage),
        false => pair.proxy.plan(Way::ToServer, UP_TO_COMMIT, Mishap::Outage),
    }
    pair.a.put("Q", MessageDescriptor { expiry: 6000, ..persistent() }, "doubt");
    pair.a.await_shown(STATUS, "STATUS", "RETRYING");
    pair.a.put("Q", persistent(), "later");
    assert_eq!(pair.a.shown(STATUS, "INDOUBT"), "YES");
    pair.b.await_shown("DISPLAY QSTATUS(Q) UNCOM", "UNCOM", "NO");
    assert_eq!(pair.b.depth("Q"), usize::from(is_committed));
    pair
}

fn stop(pair: &Pair) {
    pair.a.script("STOP CHANNEL(A.B) MODE(FORCE)");
    pair.a.await_shown(STATUS, "STATUS", "STOPPED");
}

#[track_caller]
fn assert_arrivals(pair: &Pair, texts: &[&str]) {
    texts.iter().for_each(|text| pair.expect(text));
    assert_eq!((pair.b.depth("Q"), pair.a.shown(SAVED, "INDOUBT").as_str()), (0, "NO"));
}

#[test]
fn the_link_may_be_cut_at_any_step() {
    let pair = Pair::new();
    pair.cross("first");
    // At the start and in the middle of each frame, from the greeting to the confirmation.
    for (way, offsets) in [
        (Way::ToServer, [0, 16, 32, 100, 168, 400, 642, 654, 666, 678]),
        (Way::ToClient, [0, 6, 12, 80, 148, 172, 196, 200, 204, 212]),
    ] {
        for (offset, persistence) in offsets.into_iter().flat_map(|at| [(at, 0), (at, 1)]) {
            pair.proxy.strike(Mishap::Outage);
            let text = format!("{way:?} {offset:03} {persistence}");
            pair.a.put("Q", MessageDescriptor { persistence, ..persistent() }, &text);
            pair.proxy.plan(way, offset, Mishap::Cut);
            pair.proxy.mend();
            pair.expect(&text);
            assert!(pair.proxy.has_struck(), "{text}");
        }
    }
    assert_arrivals(&pair, &[]);
}

#[test]
fn a_batch_in_doubt_outlasts_a_crash_of_both_ends_and_resolves_by_itself() {
    for is_committed in [true, false] {
        let pair = in_doubt(is_committed);
        stop(&pair);
        pair.a.crash_and_start();
        pair.b.crash_and_start();
        assert_eq!(pair.a.shown(SAVED, "INDOUBT"), "YES");
        assert_eq!(pair.a.depth("B"), 1, "only the later message can be got");
        assert!(pair.a.ask("CLEAR QLOCAL(B)").contains("AMQ8148E"));
        assert!(pair.a.ask("DELETE CHANNEL(A.B)").contains("AMQ9507E"));
        pair.proxy.mend();
        pair.a.script("START CHANNEL(A.B)");
        assert_arrivals(&pair, &["doubt", "later"]);
    }
}

#[test]
fn a_late_request_to_commit_is_fenced_off() {
    let pair = Pair::new();
    pair.cross("first");
    pair.proxy.plan(Way::ToServer, UP_TO_COMMIT, Mishap::Delay);
    pair.cross("doubt");
    assert!(pair.proxy.deliver_late() > 0);
    pair.cross("later");
    assert_arrivals(&pair, &[]);
}

#[test]
fn another_channel_cannot_overtake_a_batch_in_doubt() {
    let pair = in_doubt(false);
    stop(&pair);
    let port = pair.b.listen().unwrap();
    pair.b.script("DEFINE CHANNEL(SPARE) CHLTYPE(RCVR)");
    pair.a.script(&format!(
        "DEFINE CHANNEL(SPARE) CHLTYPE(SDR) LIKE(A.B) CONNAME('127.0.0.1({port})')"
    ));
    pair.a.await_logged("AMQ9507E");
    assert_eq!(pair.b.depth("Q"), 0);
    pair.a.script("RESOLVE CHANNEL(A.B) ACTION(BACKOUT)");
    assert_arrivals(&pair, &["doubt", "later"]);
}

#[test]
fn a_right_resolution_by_hand_carries_on_and_a_wrong_one_stops_the_channel() {
    for action in ["COMMIT", "BACKOUT"] {
        let pair = in_doubt(true);
        stop(&pair);
        pair.a.script(&format!("RESOLVE CHANNEL(A.B) ACTION({action})"));
        pair.proxy.mend();
        pair.a.script("START CHANNEL(A.B)");
        if action == "COMMIT" {
            assert_arrivals(&pair, &["doubt", "later"]);
        } else {
            pair.a.await_logged("AMQ9526E");
            assert_eq!((pair.a.depth("B"), pair.b.depth("Q")), (2, 1));
        }
    }
}

/// Takes a copy of a queue manager's folder, and returns what puts it back.
fn back_up(node: &Node) -> impl FnOnce() {
    let (folder, copy) = (node.folder().path(), node.home().join("copy"));
    node.end("-i").unwrap();
    assert!(Command::new("cp").arg("-a").args([folder, &copy]).status().unwrap().success());
    node.0.start().unwrap();
    move || {
        node.end("-i").unwrap();
        fs::remove_dir_all(folder).unwrap();
        fs::rename(copy, folder).unwrap();
        node.0.start().unwrap();
    }
}

#[test]
fn an_end_restored_from_an_old_copy_stops_the_channel_until_it_is_reset() {
    let pair = Pair::new();
    for (node, verdict) in
        [(&pair.b, "The receiver, B, is behind"), (&pair.a, "The sender is behind")]
    {
        pair.cross("before the copy");
        let restore = back_up(node);
        pair.cross("after the copy");
        restore();
        pair.a.put("Q", persistent(), "held");
        pair.a.await_shown(STATUS, "STATUS", "STOPPED");
        pair.a.await_logged(verdict);
        pair.b.await_logged(verdict);
        assert!(pair.a.log().contains("RESET CHANNEL(A.B) and START CHANNEL(A.B)"));
        assert_eq!((pair.a.depth("B"), pair.b.depth("Q")), (1, 0));
        pair.a.script("RESET CHANNEL(A.B) SEQNUM(70) \n START CHANNEL(A.B)");
        pair.expect("held");
        assert_eq!(pair.b.shown(SAVED, "LSTSEQNO"), "70");
    }
}

#[test]
fn a_batch_in_doubt_with_a_restored_receiver_waits_for_the_operator() {
    let pair = Pair::new();
    let restore = back_up(&pair.b);
    pair.cross("first");
    pair.proxy.plan(Way::ToClient, UP_TO_CONFIRMATION, Mishap::Outage);
    pair.a.put("Q", persistent(), "doubt");
    eventually("the cut", || pair.proxy.has_struck());
    restore();
    pair.proxy.mend();
    pair.a.await_shown(STATUS, "STATUS", "STOPPED");
    pair.a.await_logged("RESOLVE CHANNEL(A.B) ACTION(COMMIT or BACKOUT), RESET");
    assert_eq!(pair.a.shown(STATUS, "INDOUBT"), "YES");
    pair.a
        .script("RESOLVE CHANNEL(A.B) ACTION(BACKOUT) \n RESET CHANNEL(A.B) \n START CHANNEL(A.B)");
    assert_arrivals(&pair, &["doubt"]);
}

#[test]
fn a_first_batch_in_doubt_is_not_sent_again_to_a_receiver_that_was_defined_again() {
    let pair = Pair::new();
    pair.a.script("START CHANNEL(A.B)");
    pair.a.await_shown(STATUS, "STATUS", "RUNNING");
    pair.proxy.plan(Way::ToClient, UP_TO_CONFIRMATION, Mishap::Outage);
    pair.a.put("Q", persistent(), "doubt");
    pair.b.await_shown(STATUS, "STATUS", "");
    pair.b.script("DELETE CHANNEL(A.B) \n DEFINE CHANNEL(A.B) CHLTYPE(RCVR)");
    pair.proxy.mend();
    pair.a.await_logged("AMQ9526E");
    assert_eq!(pair.b.depth("Q"), 1);
}
