//! A stopped process is found, killed and replaced.

use std::time::Duration;

use client::Reason;

use crate::fixture::*;

/// Hangs the process, and returns once it is replaced. Nothing else may have died.
fn hang(manager: &Manager, post: Post) {
    let pid = manager.process(post).pid;
    let hung = stop(pid);
    assert!(!manager.status().unwrap().protected);
    wait_exit(&hung);
    manager.wait_logged(&format!("[{pid}] was killed because it missed its heartbeats"));
    let status = manager.wait_protected().unwrap();
    assert!(status.processes.iter().all(|it| it.restarts == u32::from(it.executable == post.0)));
}

#[test]
fn a_hung_process_that_holds_nothing_costs_nothing() {
    std::thread::scope(|scope| {
        for post in [CONFIG_MANAGER, CONSISTENCY_MANAGER, BACKUP_CACHE, BACKUP_SIGNALS] {
            scope.spawn(move || hang(&Manager::running(CHECKPOINTED), post));
        }
    });
}

#[test]
fn a_hung_cache_manager_loses_its_messages_only_without_a_backup() {
    for (script, post, expected) in [("", CACHE, LOST), (CHECKPOINTED, PAIRED_CACHE, got("m"))] {
        let manager = Manager::running(script);
        let mut application = manager.application("Q");
        application.put("m");
        hang(&manager, post);
        assert_eq!(application.get(), expected);
    }
}

#[test]
fn a_hung_signal_managers_backup_fires_its_timer() {
    let manager = Manager::running("");
    let mut application = manager.application("Q");
    application.arm(1, Duration::from_secs(1));
    hang(&manager, SIGNALS);
    assert_eq!(application.signal(), (1, Reason::NO_MSG_AVAILABLE));
    application.assert_no_other_signal();
}
