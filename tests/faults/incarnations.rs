//! When more fails than a takeover can mend.

use std::thread;

use checker::Workload;
use client::{Get, GetOptions, Open, OpenOptions, PutOptions, Reason, Subscribe, SubscribeOptions};

use crate::fixture::*;
use crate::messages::Application;

/// `harm` must cost exactly one incarnation and no persistent message.
fn recovers_from(harm: impl Fn(&Fixture)) {
    let fixture = Fixture::running();
    Application::connect(&fixture).fill(0..2000);
    let workload = fixture.reconnecting_traffic();
    for incarnation in 2..5 {
        let old =
            [JOURNAL, CACHE_MANAGER, CONSISTENCY_MANAGER, AGENT].map(|it| fixture.process(it));
        harm(&fixture);
        wait("a new incarnation", || fixture.status().unwrap().incarnations >= incarnation);
        assert!(old.iter().all(Process::has_exited), "recovery began beside an old process");
        fixture.mended(&workload);
    }
    assert_recovered(workload);
    Application::connect(&fixture).assert_drains(0..2000);
}

fn assert_recovered(workload: Workload) {
    assert!(assert_clean(workload).broken_connections > 0);
}

#[test]
fn both_controllers_die() {
    recovers_from(|fixture| {
        // Stopped, it can go only by being killed.
        fixture.process(JOURNAL).stop();
        fixture.kill_together(CONTROLLERS);
    });
}

#[test]
fn both_supervisors_die() {
    recovers_from(|fixture| {
        fixture.process(JOURNAL).stop();
        fixture.kill_together(SUPERVISORS);
    });
}

#[test]
fn the_controller_dies_while_it_fills_a_backup() {
    recovers_from(|fixture| {
        fixture.arm("controller.filling");
        fixture.kill(BACKUP_CONTROLLER);
        fixture.wait_reached("controller.filling");
    });
}

#[test]
fn the_supervisor_dies_while_it_fills_a_backup() {
    recovers_from(|fixture| {
        fixture.arm("supervisor.filling");
        fixture.kill(BACKUP_SUPERVISOR);
        fixture.wait_reached("supervisor.filling");
    });
}

#[test]
fn a_supervisor_dies_while_it_takes_over() {
    recovers_from(|fixture| {
        fixture.arm("supervisor.taking_over");
        fixture.kill(SUPERVISOR);
        fixture.wait_reached("supervisor.taking_over");
    });
}

#[test]
fn the_supervisor_dies_while_it_begins_a_new_incarnation() {
    for point in ["supervisor.clearing", "supervisor.incarnated"] {
        recovers_from(|fixture| fixture.die_at(point, || fixture.kill_together(CONTROLLERS)));
    }
}

#[test]
fn everything_is_killed_and_then_started() {
    let fixture = Fixture::running();
    let workload = fixture.reconnecting_traffic();
    for _ in 0..4 {
        fixture.mended(&workload);
        kill_together(&fixture.listed());
        assert!(fixture.wait_ended().contains("Ended unexpectedly"));
        fixture.start().unwrap();
    }
    fixture.mended(&workload);
    assert_recovered(workload);
}

#[test]
fn the_reaper_is_not_needed_for_the_promise_or_for_an_end() {
    let fixture = Fixture::running();
    let workload = fixture.traffic();
    for victim in [REAPER, SUPERVISOR, CONTROLLER, JOURNAL] {
        fixture.kill(victim);
        fixture.mended(&workload);
    }
    assert_flawless(workload);
    fixture.end("-i").unwrap();
    assert_eq!(fixture.processes(), [0; 0]);
}

#[test]
fn children_that_nobody_supervises_end_themselves() {
    let fixture = Fixture::running();
    let workload = fixture.reconnecting_traffic();
    fixture.kill_together([REAPER, SUPERVISOR, BACKUP_SUPERVISOR]);
    fixture.wait_ended();
    fixture.start().unwrap();
    fixture.mended(&workload);
    assert_recovered(workload);
}

/// Makes `call`, whose agent dies at `point`, and loses both controllers before it can link again.
fn interrupted<T: Send>(fixture: &Fixture, point: &str, call: impl FnOnce() -> T + Send) -> T {
    let [supervisors, controllers] =
        [SUPERVISORS, CONTROLLERS].map(|pair| pair.map(|post| fixture.process(post)));
    supervisors.iter().for_each(Process::stop);
    fixture.arm(point);
    let result = thread::scope(|scope| {
        let caller = scope.spawn(call);
        fixture.wait_reached(point);
        kill_together(&controllers);
        supervisors.iter().for_each(Process::resume);
        caller.join().unwrap()
    });
    fixture.wait_protected().unwrap();
    result
}

#[test]
fn an_interrupted_commit_learns_its_true_outcome() {
    let fixture = Fixture::running();
    for (point, outcome, kept) in [
        ("agent.commit.read", Err(Reason::BACKED_OUT), 0..2),
        ("agent.commit.answered", Ok(()), 1..5),
    ] {
        let mut application = Application::connect(&fixture);
        application.fill(0..2);
        application.get(GetOptions::SYNCPOINT).unwrap();
        application.put_uncommitted(2..5);
        assert_eq!(interrupted(&fixture, point, || application.commit()), outcome);
        assert_eq!(application.put(9, PutOptions::NO_SYNCPOINT), Err(Reason::CONNECTION_BROKEN));
        Application::connect(&fixture).assert_drains(kept);
    }
}

#[test]
fn an_interrupted_persistent_put_learns_its_true_outcome() {
    let fixture = Fixture::running();
    for (point, outcome, kept) in [
        ("agent.put.read", Err(Reason::CONNECTION_BROKEN), 0..1),
        ("agent.put.answered", Ok(()), 0..2),
    ] {
        let mut application = Application::connect(&fixture);
        application.fill(0..1);
        let put = || application.put(1, PutOptions::NO_SYNCPOINT);
        assert_eq!(interrupted(&fixture, point, put), outcome);
        Application::connect(&fixture).assert_drains(kept);
    }
}

#[test]
fn an_interrupted_get_of_a_publications_last_copy_goes_back_with_its_body() {
    let fixture = Fixture::running();
    fixture.mqsc("DEFINE TOPIC(T) TOPICSTR('t') DEFPSIST(YES)").unwrap();
    let options = SubscribeOptions::CREATE | SubscribeOptions::RESUME | SubscribeOptions::MANAGED;
    let subscribe = Subscribe::new("t", options | SubscribeOptions::DURABLE).name("S");
    let mut connection = fixture.connect().unwrap();
    let queue = connection.subscribe(&subscribe).unwrap().queue;
    let topic = Open::topic("T", "", OpenOptions::OUTPUT);
    connection.put1_with(&topic, &mut Default::default(), &Default::default(), b"only").unwrap();
    let get = || connection.get(queue, &Get::default()).map_err(|error| error.reason()).map(drop);
    assert_eq!(interrupted(&fixture, "agent.get.answered", get), Err(Reason::CONNECTION_BROKEN));

    let mut connection = fixture.connect().unwrap();
    let queue = connection.subscribe(&subscribe).unwrap().queue;
    assert_eq!(connection.get(queue, &Get::default()).unwrap().data, b"only");
}

#[test]
fn an_interrupted_persistent_get_goes_back_on_its_queue() {
    let fixture = Fixture::running();
    for restarts in [false, true] {
        let mut application = Application::connect(&fixture);
        application.fill(0..3);
        let get = || application.get(GetOptions::NO_SYNCPOINT).map(drop);
        let outcome = interrupted(&fixture, "agent.get.answered", get);
        assert_eq!(outcome, Err(Reason::CONNECTION_BROKEN));
        if restarts {
            fixture.end("-p").unwrap();
            fixture.start().unwrap();
        }
        Application::connect(&fixture).assert_drains(0..3);
    }
}
