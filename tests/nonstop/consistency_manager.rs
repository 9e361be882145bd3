//! Settling what a failure left open. A has an uncommitted put, B waits, and the primary dies.

use std::io::Write;
use std::process::{Child, Stdio};
use std::thread::{self, JoinHandle};

use checker::Scratch;
use client::Reason;
use nix::sys::signal::Signal;

use crate::fixture::*;

const SETTLED: &str = "went without disconnecting: backed out 1 messages and closed 1 handles";

struct Story {
    a: Application,
    b: JoinHandle<Result<String, Reason>>,
    manager: Manager,
}

fn until_the_takeover() -> Story {
    let manager = Manager::running("");
    let (mut a, mut b) = (manager.application("Q"), manager.application("Q"));
    a.put_uncommitted("from A");
    // B's own get shows that it is under way; its next one waits.
    b.put("for B");
    let b = thread::spawn(move || b.get().and_then(|_| b.get_waiting()));
    wait("B to begin", || manager.depth("Q") == 1);
    manager.kill(CONTROLLER);
    assert!(!b.is_finished());
    Story { a, b, manager }
}

/// A real process that has the queue open.
fn putter(manager: &Manager) -> Child {
    let mut command = manager.command("amqsput");
    command.args(["Q", Scratch::NAME]).stdin(Stdio::piped()).stdout(Stdio::null());
    let mut child = command.spawn().unwrap();
    child.stdin.as_mut().unwrap().write_all(b"line\n").unwrap();
    wait("the put", || manager.depth("Q") == 1);
    child
}

#[test]
fn b_gets_the_message_when_a_commits_and_there_is_nothing_to_settle() {
    let Story { mut a, b, manager } = until_the_takeover();
    a.connection.commit().unwrap();
    a.connection.disconnect().unwrap();
    assert_eq!(b.join().unwrap(), got("from A"));
    assert!(!manager.log().contains("backed out 1"));
}

#[test]
fn b_goes_on_waiting_when_a_backs_out() {
    let Story { mut a, b, manager } = until_the_takeover();
    a.connection.backout().unwrap();
    assert_eq!(manager.depth("Q"), 0);
    a.put("later");
    assert_eq!(b.join().unwrap(), got("later"));
}

#[test]
fn the_put_is_backed_out_and_logged_when_a_dies() {
    let Story { a, b, manager } = until_the_takeover();
    drop(a);
    manager.wait_logged(SETTLED);
    assert_eq!(manager.depth("Q"), 0);
    manager.application("Q").put("later");
    assert_eq!(b.join().unwrap(), got("later"));
}

#[test]
fn an_application_and_its_agent_may_die_together() {
    let manager = Manager::running("");
    manager.mqsc("DEFINE QLOCAL(Q)").unwrap();
    let (mut child, mut survivor) = (putter(&manager), manager.application("Q"));
    let mut holder = manager.application("Q");
    holder.put_uncommitted("never committed");
    let agent = stop(manager.process(AGENT).pid);
    drop(holder);
    child.kill().and_then(|()| child.wait()).unwrap();
    agent.signal(Signal::SIGKILL).unwrap();
    manager.wait_logged(SETTLED);
    manager.wait_logged(&format!("(pid {}) went without disconnecting", child.id()));
    manager.wait_logged("an agent has gone");
    assert_eq!([survivor.get(), survivor.get()], [got("line"), EMPTY]);
    assert_eq!([manager.depth("Q"), manager.queue_status("Q", "OPPROCS")], [0, 1]);
}

#[test]
fn neither_calls_nor_a_takeover_wait_for_it_and_its_successor_settles() {
    let manager = Manager::running("");
    let (mut a, mut b) = (manager.application("Q"), manager.application("Q"));
    a.put_uncommitted("from A");
    let away = stop(manager.process(CONSISTENCY_MANAGER).pid);
    kill_together(&[manager.process(CONTROLLER).pid]);
    drop(a);
    b.put("from B");
    assert_eq!(b.get(), got("from B"));
    away.signal(Signal::SIGKILL).unwrap();
    manager.wait_logged(SETTLED);
    assert_eq!(manager.depth("Q"), 0);
}

#[test]
fn traffic_does_not_wake_it() {
    let manager = Manager::running("");
    let (mut application, pid) =
        (manager.application("Q"), manager.process(CONSISTENCY_MANAGER).pid);
    let wakes = || of_threads(pid, "voluntary_ctxt_switches")[0].parse::<u64>().unwrap();
    let (before, began) = (wakes(), std::time::Instant::now());
    for _ in 0..10_000 {
        application.put("m");
        application.get().unwrap();
    }
    // It wakes four times a second for its heartbeat.
    assert!(wakes() - before <= 20 + 4 * began.elapsed().as_secs());
}
