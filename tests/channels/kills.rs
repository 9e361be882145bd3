//! Exactly once and in order, whichever process dies at either end.

use std::collections::BTreeSet;

use checker::{Persistence, Plan, Workload};

use crate::pair::*;

/// More than can be waiting at the far end, so that getting so many shows the channel at work.
const BEYOND_BACKLOG: usize = 60;

fn traffic(pair: &Pair, persistence: Persistence, reconnect: bool) -> Workload {
    let seed = checker::seed();
    let plan = Plan { queue: "Q".to_owned(), seed, persistence, reconnect, ..Plan::default() };
    Workload::across(&pair.a, &pair.b, Plan { producers: 2, consumers: 1, max_depth: 40, ..plan })
        .unwrap()
}

#[track_caller]
fn assert_flawless(pair: &Pair, workload: Workload) {
    let report = workload.finish_when(|| pair.is_settled());
    assert!(report.is_flawless(), "{report}");
}

#[test]
fn any_process_may_be_killed_at_either_end() {
    let pair = Pair::new();
    let workload = traffic(&pair, Persistence::Mixed, false);
    workload.wait_for_progress(1).unwrap();
    for node in [&pair.a, &pair.b] {
        let processes = node.wait_protected().unwrap().processes;
        assert!(processes.iter().any(|process| process.executable == "runmqchl"));
        let mut killed = BTreeSet::new();
        // A cache manager that does not checkpoint is the one exception to the promise.
        for process in processes.iter().filter(|process| process.executable != "amqcache") {
            let post = format!("{} {}", process.role, process.executable);
            if post.starts_with("reaper") || !killed.insert(post.clone()) {
                continue;
            }
            println!("killing {}'s {post}", node.name());
            node.kill(&process.executable, process.role).unwrap();
            node.wait_protected().unwrap();
            workload.wait_for_progress(BEYOND_BACKLOG).unwrap();
            node.wait_protected().unwrap();
        }
        assert_eq!(node.status().unwrap().incarnations, 1);
    }
    assert_flawless(&pair, workload);
}

fn survives(persistence: Persistence) {
    let pair = Pair::new();
    let workload = traffic(&pair, persistence, false);
    let at_sender = ["offered", "doubted", "asked", "confirmed", "resolved"]
        .map(|step| (&pair.a, format!("channel.sender.{step}")));
    let at_receiver =
        ["ready", "asked", "committed"].map(|step| (&pair.b, format!("channel.receiver.{step}")));
    let in_calls = [&pair.a, &pair.b].into_iter().flat_map(|node| {
        ["controller.channel.decided", "controller.channel.checkpointed", "agent.channel.answered"]
            .map(|point| (node, point.to_owned()))
    });
    for (node, point) in at_sender.into_iter().chain(at_receiver).chain(in_calls) {
        println!("{} dies at {point}", node.name());
        node.die_at(&point);
        workload.wait_for_progress(BEYOND_BACKLOG).unwrap();
        node.wait_protected().unwrap();
    }
    assert_flawless(&pair, workload);
}

#[test]
fn a_persistent_batch_survives_a_death_at_each_step() {
    survives(Persistence::Persistent);
}

#[test]
fn a_non_persistent_batch_does_too() {
    survives(Persistence::NonPersistent);
}

#[test]
fn a_whole_queue_manager_may_crash_at_either_end() {
    let pair = Pair::new();
    let workload = traffic(&pair, Persistence::Persistent, true);
    for node in [&pair.a, &pair.b, &pair.a, &pair.b] {
        workload.wait_for_progress(BEYOND_BACKLOG).unwrap();
        node.crash_and_start();
    }
    workload.wait_for_progress(BEYOND_BACKLOG).unwrap();
    assert_flawless(&pair, workload);
}
