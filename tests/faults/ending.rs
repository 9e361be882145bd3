//! Nothing outlives `endmqm`, whatever dies meanwhile.

use std::thread;

use crate::fixture::*;
use crate::messages::Application;

const MODES: [(&str, &str); 3] =
    [("-w", "Ended normally"), ("-i", "Ended immediately"), ("-p", "Ended pre-emptively")];

fn assert_ends(fixture: &Fixture, (flag, state): (&str, &str)) {
    fixture.end(flag).unwrap();
    assert_eq!(fixture.processes(), [0; 0], "these outlived endmqm {flag}");
    let shown = fixture.run("dspmq", &[]).unwrap();
    assert!(shown.contains(state), "after endmqm {flag}: {shown}");
}

#[test]
fn an_end_survives_the_supervisors_death_at_each_named_point() {
    let (fixture, mut count) = (Fixture::running(), 0);
    for mode in MODES {
        for stage in ["end_requested", "ending", "stopping", "ended"] {
            // A pre-emptive end asks nobody to stop.
            if (mode.0, stage) == ("-p", "stopping") {
                continue;
            }
            Application::connect(&fixture).fill(count..count + 1);
            count += 1;
            let point = format!("supervisor.{stage}");
            fixture.arm(&point);
            assert_ends(&fixture, mode);
            fixture.wait_reached(&point);
            fixture.start().unwrap();
        }
    }
    Application::connect(&fixture).assert_drains(0..count);
}

#[test]
fn a_quiescing_queue_manager_keeps_the_promise_and_still_ends() {
    let fixture = Fixture::running();
    let mut application = Application::connect(&fixture);
    fixture.end("-c").unwrap();
    let victims = [CONTROLLER, SUPERVISOR, JOURNAL, AGENT, CONSISTENCY_MANAGER, CACHE_MANAGER];
    for (number, victim) in (0..).zip(victims) {
        application.put_uncommitted(number..number + 1);
        fixture.wait_protected().unwrap();
        fixture.kill(victim);
        application.commit().unwrap();
    }
    application.connection.disconnect().unwrap();
    assert!(fixture.wait_ended().contains("Ended normally"));
    fixture.start().unwrap();
    Application::connect(&fixture).assert_drains(0..6);
}

#[test]
fn an_immediate_end_survives_each_death() {
    let fixture = Fixture::running();
    let victims =
        [CONTROLLER, BACKUP_CONTROLLER, SUPERVISOR, JOURNAL, AGENT, CACHE_MANAGER, REAPER];
    for (number, victim) in (0..).zip(victims) {
        let mut application = Application::connect(&fixture);
        application.fill(number..number + 1);
        application.put_uncommitted(100..110);
        // Stopped, it holds the end up until it is killed.
        let victim = fixture.process(victim);
        victim.stop();
        thread::scope(|scope| {
            let end = scope.spawn(|| assert_ends(&fixture, MODES[1]));
            wait("the end to begin", || {
                end.is_finished() || fixture.run("dspmq", &[]).unwrap().contains("End")
            });
            victim.kill();
        });
        fixture.start().unwrap();
    }
    Application::connect(&fixture).assert_drains(0..7);
}

#[test]
fn a_stopped_child_does_not_outlive_an_end() {
    let fixture = Fixture::running();
    let _application = Application::connect(&fixture);
    [AGENT, JOURNAL, BACKUP_SUPERVISOR]
        .map(|post| fixture.process(post))
        .iter()
        .for_each(Process::stop);
    assert_ends(&fixture, MODES[2]);
}
