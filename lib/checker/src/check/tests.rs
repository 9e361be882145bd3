//! Each fault is planted, beside the history most like it that is allowed.

use crate::Outcome::{Acknowledged, Undone, Unknown};
use crate::{History, Label, Outcome, Report, Unit};

type Units<'a> = &'a [(Outcome, &'a [u32])];

/// Serials from 100 are non-persistent, and those from 200 have a higher priority too.
fn label(serial: u32) -> Label {
    Label { producer: 0, serial, priority: (serial >= 200).into(), persistent: serial < 100 }
}

fn history(puts: Units, consumers: &[Units]) -> History {
    let unit = |&(outcome, serials): &(Outcome, &[u32])| Unit {
        outcome,
        messages: serials.iter().copied().map(label).collect(),
    };
    History {
        puts: puts.iter().map(unit).collect(),
        gets: consumers.iter().map(|units| units.iter().map(unit).collect()).collect(),
        ..History::default()
    }
}

#[track_caller]
fn faults(history: &History) -> Report {
    let report = history.check();
    assert!(!report.is_clean(), "{report}");
    report
}

#[track_caller]
fn assert_clean(history: &History) {
    let report = history.check();
    assert!(report.is_clean(), "{report}");
}

const PUT_1_2: Units = &[(Acknowledged, &[1]), (Acknowledged, &[2])];

#[test]
fn a_faithful_run_is_clean_and_counted() {
    let puts: Units = &[(Acknowledged, &[1, 2]), (Undone, &[3]), (Acknowledged, &[4])];
    let report = history(puts, &[&[(Undone, &[1, 2]), (Acknowledged, &[1, 2, 4])]]).check();
    assert_eq!((report.is_clean(), report.sent, report.received), (true, 3, 3));
}

#[test]
fn a_lost_message_is_reported() {
    assert_eq!(faults(&history(PUT_1_2, &[&[(Acknowledged, &[1])]])).lost, [label(2)]);
    let never_came_back = history(PUT_1_2, &[&[(Acknowledged, &[1]), (Undone, &[2])]]);
    assert_eq!(faults(&never_came_back).lost, [label(2)]);
    assert_clean(&history(PUT_1_2, &[&[(Acknowledged, &[1]), (Unknown, &[2])]]));
}

#[test]
fn a_blind_get_excuses_one_message() {
    assert_eq!(faults(&History { blind_gets: 1, ..history(PUT_1_2, &[]) }).lost.len(), 1);
    assert_clean(&History { blind_gets: 2, ..history(PUT_1_2, &[]) });
}

#[test]
fn only_non_persistent_messages_are_excused_by_a_notice_or_a_restart() {
    let run = history(&[(Acknowledged, &[100]), (Acknowledged, &[101])], &[]);
    assert_eq!(faults(&History { loss_notices: 1, ..run.clone() }).lost.len(), 1);
    assert_clean(&History { loss_notices: 2, ..run.clone() });
    assert_clean(&History { broken_connections: 1, ..run });
    let persistent = History { loss_notices: 2, broken_connections: 1, ..history(PUT_1_2, &[]) };
    assert_eq!(faults(&persistent).lost.len(), 2);
}

#[test]
fn a_doubled_message_is_reported() {
    let runs: [&[Units]; 3] = [
        &[&[(Acknowledged, &[1, 2])], &[(Acknowledged, &[2])]],
        &[&[(Acknowledged, &[1, 2]), (Undone, &[2])]],
        &[&[(Undone, &[1, 2, 2]), (Acknowledged, &[1, 2])]],
    ];
    for consumers in runs {
        assert_eq!(faults(&history(PUT_1_2, consumers)).doubled, [label(2)]);
    }
    assert_clean(&history(PUT_1_2, &[&[(Acknowledged, &[1, 2])], &[(Unknown, &[2])]]));
}

#[test]
fn a_message_never_put_or_backed_out_is_reported() {
    let run = history(&[(Undone, &[1])], &[&[(Undone, &[1]), (Acknowledged, &[2])]]);
    assert_eq!(faults(&run).phantoms, [label(1), label(2)]);
}

#[test]
fn half_a_unit_of_puts_is_reported() {
    for outcome in [Acknowledged, Unknown] {
        let run = history(&[(outcome, &[1, 2])], &[&[(Acknowledged, &[1])]]);
        assert_eq!(faults(&run).half_units.len(), 1);
    }
    assert_clean(&history(&[(Unknown, &[1, 2])], &[]));
    assert_clean(&history(&[(Unknown, &[1, 2])], &[&[(Acknowledged, &[1, 2])]]));
}

#[test]
fn half_a_unit_of_gets_is_reported() {
    for outcome in [Undone, Unknown] {
        let run = history(PUT_1_2, &[&[(outcome, &[1, 2])], &[(Acknowledged, &[2])]]);
        assert_eq!(faults(&run).half_units.len(), 1);
    }
    assert_clean(&history(PUT_1_2, &[&[(Unknown, &[1, 2])]]));
    assert_clean(&history(PUT_1_2, &[&[(Unknown, &[1, 2])], &[(Acknowledged, &[1, 2])]]));
}

#[test]
fn broken_order_is_reported() {
    let swapped: Units = &[(Acknowledged, &[2]), (Acknowledged, &[1])];
    assert_eq!(faults(&history(PUT_1_2, &[swapped])).out_of_order, [label(1)]);
    let after_own_backout = history(PUT_1_2, &[&[(Undone, &[1]), (Acknowledged, &[2, 1])]]);
    assert_eq!(faults(&after_own_backout).out_of_order, [label(1)]);
    assert_clean(&history(PUT_1_2, &[swapped, &[(Undone, &[1])]]));
    assert_clean(&history(&[(Acknowledged, &[1, 200])], &[&[(Acknowledged, &[200, 1])]]));
}

#[test]
fn a_repeated_get_excuses_one_late_message() {
    let run = history(&[(Acknowledged, &[1, 2, 3])], &[&[(Acknowledged, &[3, 1, 2])]]);
    assert_eq!(faults(&History { repeated_gets: 1, ..run.clone() }).out_of_order.len(), 1);
    assert_clean(&History { repeated_gets: 2, ..run });
}

#[test]
fn corruption_and_errors_are_reported() {
    assert_eq!(faults(&History { corrupt: 1, ..History::default() }).corrupt, 1);
    let errors = vec!["put: reason code 2195".to_owned()];
    assert!(faults(&History { errors, ..History::default() }).to_string().contains("2195"));
}
