//! A signal fires exactly once, whichever process is killed and when.

use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Duration;

use checker::Role;
use client::Reason;

use crate::fixture::*;
use crate::signals::fill_lifeline;

const EVERY_POST: [Post; 12] = [
    SIGNALS,
    BACKUP_SIGNALS,
    CONTROLLER,
    BACKUP_CONTROLLER,
    SUPERVISOR,
    ("amqcchsv", "", Role::Backup),
    ("amqaudit", "", Role::Single),
    AGENT,
    PAIRED_CACHE,
    BACKUP_CACHE,
    CONFIG_MANAGER,
    CONSISTENCY_MANAGER,
];

/// Has an odd tag's signal fired by a message, and an even one's by its timer.
fn one_round(application: &mut Application, putter: &mut Application, tag: i32) {
    if tag % 2 == 0 {
        application.arm(tag, Duration::from_millis(1));
        assert_eq!(application.signal(), (tag, Reason::NO_MSG_AVAILABLE));
    } else {
        application.arm(tag, Duration::from_secs(3600));
        putter.put("m");
        assert_eq!(application.signal(), (tag, Reason::NONE));
        assert_eq!(application.get(), got("m"));
    }
}

#[test]
fn an_armed_signal_outlives_every_process_without_firing() {
    let manager = Manager::running(CHECKPOINTED);
    let (mut application, mut putter) = (manager.application("Q"), manager.application("Q"));
    application.arm(1, Duration::from_secs(3600));
    for post in EVERY_POST {
        manager.kill(post);
    }
    application.queue = open(&mut application.connection, "Q");
    application.assert_no_other_signal();
    putter.put("m");
    assert_eq!(application.signal(), (1, Reason::NONE));
}

#[test]
fn signals_fire_once_each_while_every_process_is_killed() {
    let manager = Manager::running(CHECKPOINTED);
    let (mut application, mut putter) = (manager.application("Q"), manager.application("Q"));
    let rounds = AtomicI32::new(0);
    thread::scope(|scope| {
        let killer = scope.spawn(|| {
            for post in EVERY_POST.into_iter().flat_map(|post| [post, SIGNALS, post]) {
                manager.kill(post);
                let before = rounds.load(Relaxed);
                wait("more signals", || rounds.load(Relaxed) > before + 4);
            }
        });
        while !killer.is_finished() {
            one_round(&mut application, &mut putter, rounds.fetch_add(1, Relaxed));
        }
    });
    application.assert_no_other_signal();
    assert_eq!(manager.mended().incarnations, 1);
}

#[test]
fn the_manager_may_die_at_any_step() {
    let manager = Manager::running("");
    let (mut application, mut putter) = (manager.application("Q"), manager.application("Q"));
    let steps = ["starting", "started", "expiring", "expired", "notifying", "notified"];
    for (deaths, step) in (1..).zip(steps) {
        manager.arm(&format!("signals.{step}"));
        (0..2).for_each(|tag| one_round(&mut application, &mut putter, tag));
        wait(step, || manager.process(SIGNALS).restarts == deaths);
        manager.mended();
        application.assert_no_other_signal();
    }
}

#[test]
fn a_supervisor_may_die_while_a_lifeline_is_wanted() {
    let manager = Manager::running("");
    let mut application = manager.application("Q");
    let supervisor = stop(manager.process(SUPERVISOR).pid);
    application.arm(1, Duration::from_millis(1));
    supervisor.signal(nix::sys::signal::Signal::SIGKILL).unwrap();
    assert_eq!(application.signal(), (1, Reason::NO_MSG_AVAILABLE));
}

#[test]
fn an_unpaired_instances_death_wakes_its_own_applications_to_get_again() {
    let script =
        format!("{OTHER_INSTANCES} class SetSignalManager; object other; {}", equal_cpus());
    let manager = Manager::running(&script);
    let (mut plain, mut other) = (manager.application("Q"), manager.application("OTHER"));
    plain.arm(1, Duration::from_secs(3600));
    other.arm(2, Duration::from_secs(3600));
    manager.kill(("amqssmgr", "other", Role::Single));
    assert_eq!(other.signal(), (2, Reason::NONE));
    other.assert_no_other_signal();
    plain.queue = open(&mut plain.connection, "Q");
    plain.assert_no_other_signal();
}

#[test]
fn the_death_of_both_halves_wakes_applications_and_keeps_the_incarnation() {
    let manager = Manager::running("");
    let mut application = manager.application("Q");
    for tag in 0..3 {
        application.arm(tag, FOREVER);
        manager.kill_together(&[SIGNALS, BACKUP_SIGNALS]);
        assert_eq!(application.signal(), (tag, Reason::NONE));
    }
    application.assert_no_other_signal();
    assert_eq!(manager.wait_protected().unwrap().incarnations, 1);
}

#[test]
fn a_lost_incarnation_fires_every_signal_with_2009_even_through_a_full_lifeline() {
    let manager = Manager::running("");
    let (mut plain, mut full) = (manager.application("OTHER"), manager.application("Q"));
    full.queue = open(&mut full.connection, "OTHER");
    full.arm(-2, FOREVER);
    fill_lifeline(&manager, &mut full);
    plain.assert_no_other_signal();
    plain.arm(1, FOREVER);
    manager.kill_together(&[CONTROLLER, BACKUP_CONTROLLER]);
    assert_eq!(plain.signal(), (1, Reason::CONNECTION_BROKEN));
    manager.mended();
    let last = std::iter::repeat_with(|| full.signal()).find(|&(tag, _)| tag == -2);
    assert_eq!(last, Some((-2, Reason::CONNECTION_BROKEN)));
}
