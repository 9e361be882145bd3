//! Publish and subscribe while processes die.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::{env, fs, thread};

use checker::Scratch;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::topic_fixture::*;

/// More than a slice, so that a publication takes several decisions.
const WIDTH: usize = 140;

fn with_named_points() -> Manager {
    let mut scratch = Scratch::new(executables()).unwrap();
    let faults = scratch.home().join("faults");
    fs::create_dir(&faults).unwrap();
    scratch.set_variable("PAIRMQ_FAULTS", faults);
    scratch.create(&[]).unwrap();
    scratch.start().unwrap();
    let manager = Manager(scratch);
    manager.run_mqsc("DEFINE QLOCAL(Q)");
    manager
}

/// Each round publishes once, and checks every subscriber, a new one included.
fn publish_until(manager: &Manager, seed: u64, rounds: &AtomicUsize, stops: &AtomicBool) {
    let mut random = fastrand::Rng::with_seed(seed);
    let (mut publisher, mut application) = (manager.publisher("t/1"), manager.application());
    let mut red = manager.subscriber(&managed("t/+").selector("colour = 'red'"));
    while !stops.load(Relaxed) {
        let data = rounds.load(Relaxed).to_string();
        let (name, mut descriptor) =
            (["red", "grey"][random.usize(..2)], either_persistence()[random.usize(..2)]);
        let unit = [PutOptions::NONE, PutOptions::SYNCPOINT][random.usize(..2)];
        let response = [PutOptions::NONE, PutOptions::ASYNC_RESPONSE][random.usize(..2)];
        let (properties, queue) = (colour(name), publisher.queue);
        let put = Put::new(unit | response | PutOptions::RETAIN).properties(&properties);
        publisher.connection.put_with(queue, &mut descriptor, &put, data.as_bytes()).unwrap();
        publisher.commit();

        let get = Get::new(GetOptions::SYNCPOINT).with_handle();
        assert_eq!(application.gather(get), vec![data.clone(); WIDTH]);
        application.commit();
        assert_eq!(
            red.gather(Get::default().with_handle()),
            Vec::from_iter((name == "red").then_some(&*data))
        );
        let late = red.connection.subscribe(&durable("LATE", "t/#")).unwrap();
        assert_eq!(text(red.connection.get(late.queue, &Get::default().with_handle())), data);
        assert_eq!(reason(red.connection.get(late.queue, &Get::default())), 2033);
        red.connection.close_with(late.handle, CloseOptions::REMOVE_SUB).unwrap();
        red.connection.close(late.queue).unwrap();
        rounds.fetch_add(1, Relaxed);
    }
}

struct Stopper<'a>(&'a AtomicBool);

impl Drop for Stopper<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

/// Runs each of `deaths` under that traffic, with a whole round after it.
fn survives<T>(
    deaths: impl IntoIterator<Item = T>,
    mut die: impl FnMut(&Manager, T, &mut fastrand::Rng),
) {
    let seed = env::var("PAIRMQ_SEED").map_or_else(|_| fastrand::u64(..), |it| it.parse().unwrap());
    println!("PAIRMQ_SEED={seed}");
    let (manager, mut random) = (with_named_points(), fastrand::Rng::with_seed(seed));
    manager.fan_out_to_q(WIDTH, "t/#", "");
    let (rounds, stops) = (AtomicUsize::new(0), AtomicBool::new(false));
    thread::scope(|scope| {
        let traffic = scope.spawn(|| publish_until(&manager, seed, &rounds, &stops));
        let _stopper = Stopper(&stops);
        for death in deaths {
            let before = rounds.load(Relaxed);
            eventually("a round", || rounds.load(Relaxed) > before || traffic.is_finished());
            assert!(!traffic.is_finished(), "the traffic has failed");
            manager.wait_protected().unwrap();
            die(&manager, death, &mut random);
        }
    });
    assert_eq!(manager.wait_protected().unwrap().incarnations, 1);
}

#[test]
fn no_publication_is_lost_or_doubled_by_random_kills() {
    let victims =
        [("amqzxma0", Role::Primary), ("amqzlga0", Role::Single), ("amqaudit", Role::Single)];
    survives(0..24, |manager, _, random| {
        let (executable, role) = victims[random.usize(..victims.len())];
        manager.kill(executable, role).unwrap();
    });
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "a release build has no named points")]
fn a_process_may_die_at_each_stage_of_a_publication() {
    let points = [
        "controller.put.checkpointed",
        "controller.subscribe.decided",
        "controller.subscribe.checkpointed",
        "controller.sifted.decided",
        "controller.sifted.checkpointed",
        "controller.fanout.done",
        "agent.sifting",
        "agent.put.answered",
        "journal.writing",
        "journal.written",
    ];
    survives(points, |manager, point, _| {
        let armed = manager.home().join("faults").join(point);
        fs::write(&armed, "").unwrap();
        eventually(point, || !armed.exists());
    });
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "a release build has no named points")]
fn a_publication_that_a_crash_interrupts_reaches_nobody() {
    let manager = with_named_points();
    manager.fan_out_to_q(WIDTH, "t", "");
    manager.run_mqsc("DEFINE SUB(LAST) TOPICSTR('t') DEST(Q) SELECTOR('colour IS NULL')");
    let mut publisher = manager.publisher("t");
    publisher.put(persistent(), "whole");
    // The last slice's question goes unanswered, with the first slice's copies already stored.
    fs::write(manager.home().join("faults/agent.never_sifts"), "").unwrap();
    let interrupted =
        thread::spawn(move || publisher.put_with(persistent(), PutOptions::NONE, "part"));
    eventually("the first slice", || manager.count("CURDEPTH") > WIDTH + 1);
    manager.using("SYSTEM.DEAD.LETTER.QUEUE").put(persistent(), "syncs what came before");
    let halves = [Role::Backup, Role::Primary].map(|role| manager.pid("amqzxma0", role).unwrap());
    for signal in [Signal::SIGSTOP, Signal::SIGKILL] {
        halves.iter().for_each(|&pid| kill(Pid::from_raw(pid.cast_signed()), signal).unwrap());
    }
    assert_eq!(reason(interrupted.join().unwrap()), 2009);
    manager.wait_protected().unwrap();
    let copies = manager.application().gather(Get::new(GetOptions::SYNCPOINT));
    assert_eq!(copies, ["whole"; WIDTH + 1]);
}
