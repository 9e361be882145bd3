//! A cache manager's backup, its limit and its memory.

use checker::{Persistence, Plan};
use client::{MessageDescriptor, PutOptions, Reason};

use crate::fixture::*;

/// Spare blocks, and those that are not worth packing.
const CONSTANT_BYTES: u64 = 16 << 20;
const SLOW_MESSAGES: usize = 400;

fn arena_bytes(pid: u32) -> u64 {
    checker::usage::region_bytes(pid, "pairmq-cache").unwrap()
}

fn slow_body(number: usize) -> String {
    format!("{number:08}").repeat(512)
}

/// Leaves a little that stays in each block of 100 MB that passes.
fn mix_slow_with_fast(manager: &Manager, slow: &mut Application) {
    manager.mqsc("DEFINE QLOCAL(FAST)").unwrap();
    let (slow_queue, fast_queue) = (slow.queue, open(&mut slow.connection, "FAST"));
    let passing = "f".repeat(30_000);
    for number in 0..SLOW_MESSAGES {
        slow.put(&slow_body(number));
        slow.queue = fast_queue;
        for _ in 0..8 {
            slow.put(&passing);
            assert!(slow.get() == got(&passing));
        }
        slow.queue = slow_queue;
    }
}

fn assert_packed_and_whole(manager: &Manager, slow: &mut Application, cache: Post) {
    let (pid, live_bytes) = (manager.process(cache).pid, SLOW_MESSAGES * slow_body(0).len());
    wait("the arena to be packed", || arena_bytes(pid) <= 2 * live_bytes as u64 + CONSTANT_BYTES);
    (0..SLOW_MESSAGES).for_each(|number| assert!(slow.get() == Ok(slow_body(number)), "{number}"));
    assert_eq!(slow.get(), EMPTY);
}

#[test]
fn only_checkpoint_data_brings_a_backup() {
    let caches = |script| {
        let listed = Manager::running(script).listed();
        listed.iter().filter(|process| process.executable == "amqcache").count()
    };
    assert_eq!([caches(""), caches(CHECKPOINTED)], [1, 2]);
}

#[test]
fn a_checkpointing_pair_loses_nothing_to_the_death_of_either_half() {
    let manager = Manager::running(CHECKPOINTED);
    let mut application = manager.application("Q");
    application.put("first");
    let plan = Plan { persistence: Persistence::NonPersistent, ..Plan::default() };
    let workload = manager.workload(plan).unwrap();
    for victim in [PAIRED_CACHE, PAIRED_CACHE, BACKUP_CACHE, SUPERVISOR, PAIRED_CACHE, CONTROLLER] {
        let backup = manager.process(BACKUP_CACHE).pid;
        manager.kill(victim);
        assert_eq!(manager.process(PAIRED_CACHE).pid == backup, victim == PAIRED_CACHE);
        workload.wait_for_progress(50).unwrap();
    }
    let report = workload.finish();
    assert!(report.is_clean(), "{report}");
    assert_eq!(application.get(), got("first"));
}

#[test]
fn the_arena_goes_with_its_last_holder() {
    let manager = Manager::running(CHECKPOINTED);
    let mut application = manager.application("Q");
    application.put("lost");
    manager.kill_together(&[PAIRED_CACHE, BACKUP_CACHE]);
    assert_eq!(manager.mended().incarnations, 1);
    application.put("new");
    manager.kill(PAIRED_CACHE);
    assert_eq!([application.get(), application.get()], [LOST, got("new")]);
}

#[test]
fn a_backup_that_dies_before_it_holds_the_arena_is_replaced() {
    let manager = Manager::running(CHECKPOINTED);
    let mut application = manager.application("Q");
    application.put("kept");
    manager.arm("cache.joining");
    manager.kill(PAIRED_CACHE);
    assert_eq!(manager.process(PAIRED_CACHE).restarts, 2);
    manager.kill(PAIRED_CACHE);
    assert_eq!(application.get(), got("kept"));
}

#[test]
fn past_the_memory_limit_a_put_fails_with_2071_and_nothing_dies() {
    let manager = Manager::running("class CacheManager; object DEFAULT; set MemoryLimit 4MB;");
    let (mut application, body) = (manager.application("Q"), "x".repeat(60_000));
    let mut put =
        || application.try_put(&body, MessageDescriptor::NOT_PERSISTENT, PutOptions::NONE);
    let accepted = (0..100).take_while(|_| put().is_ok()).count();
    assert_eq!(put(), Err(Reason::STORAGE_NOT_AVAILABLE));
    assert!((2 << 20..=4 << 20).contains(&(accepted * body.len())), "{accepted} were accepted");
    application.put_persistent(&body);
    (0..=accepted).for_each(|_| assert!(application.get() == got(&body)));
    application.put(&body);
    assert!(manager.listed().iter().all(|process| process.restarts == 0));
}

#[test]
fn memory_returns_to_the_system_after_a_drain() {
    let manager = Manager::running("");
    let (mut application, body) = (manager.application("Q"), "x".repeat(100_000));
    let pid = manager.process(CACHE).pid;
    (0..600).for_each(|_| application.put(&body));
    assert!(arena_bytes(pid) >= 60_000_000);
    (0..600).for_each(|_| assert!(application.get() == got(&body)));
    wait("the memory to be returned", || arena_bytes(pid) <= CONSTANT_BYTES);
}

#[test]
fn a_slow_queue_does_not_pin_a_fast_ones_memory() {
    let manager = Manager::running("");
    let mut slow = manager.application("SLOW");
    mix_slow_with_fast(&manager, &mut slow);
    assert_packed_and_whole(&manager, &mut slow, CACHE);
}

#[test]
fn a_backup_finishes_the_job_that_its_primary_died_in() {
    for point in ["cache.worked", "cache.noted"] {
        let manager = Manager::running(CHECKPOINTED);
        let mut slow = manager.application("SLOW");
        manager.arm(point);
        mix_slow_with_fast(&manager, &mut slow);
        manager.wait_reached(point);
        wait("the takeover", || manager.process(PAIRED_CACHE).restarts == 1);
        assert_packed_and_whole(&manager, &mut slow, PAIRED_CACHE);
    }
}
