//! MQGMO_SET_SIGNAL, while nothing fails.

use std::collections::BTreeSet;
use std::fs;
use std::time::Duration;

use client::{Get, GetOptions, Reason};

use crate::fixture::*;

#[test]
fn an_arrival_fires_the_signal_once_and_leaves_the_message() {
    let manager = Manager::running("");
    let mut application = manager.application("Q");
    application.arm(7, FOREVER);
    let again = Get::default().wait_forever().signal(8);
    assert_eq!(application.get_as(again), Err(Reason::SIGNAL_OUTSTANDING));
    assert_eq!(application.connection.receive(), None);
    let mut putter = manager.application("Q");
    putter.put("first");
    putter.put("second");
    assert_eq!(application.signal(), (7, Reason::NONE));
    assert_eq!([application.get_as(again), application.get()], [got("first"), got("second")]);
    application.assert_no_other_signal();
}

#[test]
fn the_end_of_the_wait_inhibiting_and_quiescing_each_give_their_reason() {
    let manager = Manager::running("");
    let mut application = manager.application("Q");
    application.arm(1, Duration::from_millis(20));
    assert_eq!(application.signal(), (1, Reason::NO_MSG_AVAILABLE));

    application.arm(2, FOREVER);
    manager.mqsc("ALTER QLOCAL(Q) GET(DISABLED)").unwrap();
    assert_eq!(application.signal(), (2, Reason::GET_INHIBITED));
    manager.mqsc("ALTER QLOCAL(Q) GET(ENABLED)").unwrap();

    let mut stayer = manager.application("Q");
    stayer.arm(4, FOREVER);
    let get = Get::new(GetOptions::FAIL_IF_QUIESCING).wait_forever().signal(3);
    assert_eq!(application.get_as(get), Err(Reason::SIGNAL_REQUEST_ACCEPTED));
    manager.end("-c").unwrap();
    assert_eq!(application.signal(), (3, Reason::Q_MGR_QUIESCING));
    manager.end("-i").unwrap();
    assert_eq!(stayer.signal(), (4, Reason::CONNECTION_BROKEN));
}

#[test]
fn an_application_that_does_not_read_holds_up_nobody_and_misses_nothing() {
    let manager = Manager::running("");
    let (mut deaf, mut other) = (manager.application("Q"), manager.application("OTHER"));
    fill_lifeline(&manager, &mut deaf);
    other.assert_no_other_signal();
    manager.kill(SIGNALS);
    other.assert_no_other_signal();
    let fired: BTreeSet<_> = (0..MORE_THAN_FIT).map(|_| deaf.signal().0).collect();
    assert_eq!(fired, (0..MORE_THAN_FIT).collect());
    manager.mqsc("ALTER QLOCAL(Q) GET(ENABLED)").unwrap();
    deaf.assert_no_other_signal();
}

#[test]
fn the_manager_lets_go_of_a_lifeline_that_hangs_up() {
    let manager = Manager::running("");
    let pid = manager.process(SIGNALS).pid;
    let descriptors = || fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count();
    let (before, mut application) = (descriptors(), manager.application("Q"));
    application.arm(1, Duration::from_secs(3600));
    wait("the lifeline to be fetched", || descriptors() == before + 1);
    drop(application);
    wait("the lifeline to be dropped", || descriptors() == before);
}

/// A lifeline holds about 280 notifications.
const MORE_THAN_FIT: i32 = 1000;

/// Fires a signal on each of many handles of `Q`, with tags from 0.
pub fn fill_lifeline(manager: &Manager, application: &mut Application) {
    manager.mqsc(&format!("ALTER QMGR MAXHANDS({})", 2 * MORE_THAN_FIT)).unwrap();
    for tag in 0..MORE_THAN_FIT {
        application.queue = open(&mut application.connection, "Q");
        application.arm(tag, FOREVER);
    }
    manager.mqsc("ALTER QLOCAL(Q) GET(DISABLED)").unwrap();
}
