//! Failures in the middle of a unit of work.

use std::ops::Range;
use std::thread;

use client::{GetOptions, MessageDescriptor, PutOptions, Reason};

use crate::fixture::*;
use crate::messages::{Application, number};

const LONG: u32 = 2000;

fn get_uncommitted(application: &mut Application, numbers: Range<u32>, backouts: i32) {
    for expected in numbers {
        let message = application.get(GetOptions::SYNCPOINT).unwrap();
        assert_eq!((number(&message), message.descriptor.backout_count), (expected, backouts));
    }
}

#[test]
fn an_open_unit_of_work_outlives_each_process() {
    let fixture = Fixture::running();
    let (mut application, mut other) =
        (Application::connect(&fixture), Application::connect(&fixture));
    application.fill(0..5);
    for (number, victim) in (0..).zip([CONTROLLER, AGENT, JOURNAL, SUPERVISOR, CONSISTENCY_MANAGER])
    {
        get_uncommitted(&mut application, number..number + 1, 0);
        application.persistence =
            [MessageDescriptor::PERSISTENT, MessageDescriptor::NOT_PERSISTENT][number as usize % 2];
        application.put_uncommitted(10 + number..11 + number);
        fixture.wait_protected().unwrap();
        fixture.kill(victim);
    }
    other.assert_drains(0..0);
    application.commit().unwrap();
    other.assert_drains(10..15);
}

#[test]
fn a_long_unit_of_work_is_whole_after_a_death_in_its_commit_or_backout() {
    let fixture = Fixture::running();
    let mut application = Application::connect(&fixture);
    for point in ["controller.commit.checkpointed", "agent.commit.sent", "journal.written"] {
        application.put_uncommitted(0..LONG);
        fixture.die_at(point, || application.commit().unwrap());
        fixture.wait_protected().unwrap();

        get_uncommitted(&mut application, 0..LONG, 0);
        fixture
            .die_at("controller.chore.checkpointed", || application.connection.backout().unwrap());
        fixture.wait_protected().unwrap();

        get_uncommitted(&mut application, 0..LONG, 1);
        fixture.die_at("controller.chore.checkpointed", || application.commit().unwrap());
        fixture.wait_protected().unwrap();
        application.assert_drains(0..0);
    }
    fixture.kill_together(CONTROLLERS);
    assert_eq!(fixture.wait_protected().unwrap().incarnations, 2);
    Application::connect(&fixture).assert_drains(0..0);
}

#[test]
fn a_long_unit_of_work_is_whole_or_absent_after_both_controllers_die_in_its_commit() {
    let fixture = Fixture::running();
    for point in ["agent.commit.sent", "journal.writing", "journal.written"] {
        let mut application = Application::connect(&fixture);
        application.fill(0..LONG);
        get_uncommitted(&mut application, 0..LONG, 0);
        application.put_uncommitted(LONG..2 * LONG);
        let controllers = CONTROLLERS.map(|post| fixture.process(post));
        fixture.arm(point);
        let outcome = thread::scope(|scope| {
            let commit = scope.spawn(|| application.commit());
            fixture.wait_reached(point);
            kill_together(&controllers);
            commit.join().unwrap()
        });
        fixture.wait_protected().unwrap();
        Application::connect(&fixture).assert_drains(match outcome {
            Ok(()) => LONG..2 * LONG,
            Err(Reason::BACKED_OUT) => 0..LONG,
            Err(reason) => panic!("the commit failed with {reason}"),
        });
    }
}

#[test]
fn a_request_that_crashes_the_primary_fails_once_and_spares_the_backup() {
    let fixture = Fixture::running();
    let mut application = Application::connect(&fixture);
    application.put_uncommitted(0..2);
    let [primary, backup] = CONTROLLERS.map(|post| fixture.process(post));

    fixture.arm("controller.poison");
    assert_eq!(application.put(9, PutOptions::SYNCPOINT), Err(Reason::UNEXPECTED_ERROR));
    primary.wait_exit();
    let status = fixture.wait_protected().unwrap();
    assert_eq!((status.incarnations, status.controller_epoch), (1, 2));
    assert_eq!(fixture.process(CONTROLLER).pid, backup.pid);
    fixture.wait_logged(&[&format!("[{}] panicked", primary.pid), "poisoned every put"]);

    fixture.disarm("controller.poison");
    application.fill(2..3);
    application.assert_drains(0..3);
}
