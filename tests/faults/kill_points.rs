//! Deaths at the named points of a running queue manager.

use std::fs;

use crate::fixture::*;
use crate::messages::Application;

fn traffic_survives(points: impl IntoIterator<Item = String>) {
    let fixture = Fixture::running();
    let workload = fixture.traffic();
    for point in points {
        // More than once, since a point meets whichever kind of call comes first.
        for _ in 0..3 {
            fixture.die_at(&point, || ());
            assert_eq!(fixture.mended(&workload).incarnations, 1);
        }
    }
    assert_flawless(workload);
}

fn stages_of_calls(process: &str, stages: [&str; 3]) -> Vec<String> {
    let of_call = |call| stages.map(|stage| format!("{process}.{call}.{stage}"));
    ["put", "get", "commit"].map(of_call).concat()
}

#[test]
fn the_controller_may_die_at_each_stage_of_a_call() {
    let mut points = stages_of_calls("controller", ["decided", "checkpointed", "consumed"]);
    points.push("controller.chore.checkpointed".to_owned());
    traffic_survives(points);
}

#[test]
fn an_agent_may_die_at_each_stage_of_a_call() {
    traffic_survives(stages_of_calls("agent", ["read", "sent", "answered"]));
}

#[test]
fn the_journal_may_die_on_either_side_of_a_write() {
    traffic_survives(["journal.writing", "journal.written"].map(str::to_owned));
}

#[test]
fn the_supervisor_may_die_while_it_admits_an_application() {
    let fixture = Fixture::running();
    let workload = fixture.traffic();
    for point in ["supervisor.accepted", "supervisor.welcoming", "supervisor.handing_link"] {
        let mut application = fixture.die_at(point, || Application::connect(&fixture));
        fixture.mended(&workload);
        application.fill(0..3);
        application.assert_drains(0..3);
    }
    assert_flawless(workload);
}

#[test]
fn the_supervisor_may_die_while_it_replaces_a_child() {
    let fixture = Fixture::running();
    let workload = fixture.traffic();
    for point in ["supervisor.burying", "supervisor.spawned", "supervisor.checkpointed"] {
        for child in [JOURNAL, CONTROLLER, AGENT, CONSISTENCY_MANAGER, CACHE_MANAGER] {
            fixture.die_at(point, || fixture.kill(child));
            fixture.mended(&workload);
        }
    }
    fixture.die_at("supervisor.sharing_arena", || fixture.kill(CACHE_MANAGER));
    assert_eq!(fixture.mended(&workload).incarnations, 1);
    let _ = assert_clean(workload);
    wait("every stray to exit", || {
        fixture.processes().len() == fixture.status().unwrap().processes.len()
    });
}

#[test]
fn the_consistency_manager_may_die_with_a_dead_application_in_hand() {
    let fixture = Fixture::running();
    let (mut leaver, mut stayer) = (Application::connect(&fixture), Application::connect(&fixture));
    leaver.fill(0..1);
    leaver.get(client::GetOptions::SYNCPOINT).unwrap();
    fixture.die_at("consistency.found", || drop(leaver));
    let message = until("the backout", || stayer.get(client::GetOptions::NO_SYNCPOINT).ok());
    assert_eq!(message.descriptor.backout_count, 1);
}

#[test]
fn the_journal_may_die_after_each_slice_of_a_compaction() {
    let fixture = Fixture::running();
    let mut kept = Application::connect(&fixture);
    let mut bulk = Application::on_queue(&fixture, "BULK");
    (kept.body_bytes, bulk.body_bytes) = (20_000, 250_000);
    // Each segment gets a few messages that stay, so none can go without being copied from.
    for number in 0..40 {
        kept.fill(number..number + 1);
        bulk.fill(number * 4..number * 4 + 4);
    }
    let journal_bytes = || -> u64 {
        let files = fs::read_dir(fixture.folder().journal()).unwrap().flatten();
        files.filter_map(|file| file.metadata().ok()).map(|metadata| metadata.len()).sum()
    };
    let before = journal_bytes();

    fixture.die_at("journal.written", || bulk.assert_drains(0..160));
    for _ in 0..30 {
        fixture.arm("journal.maintained");
        fixture.wait_reached("journal.maintained");
    }
    wait("the journal to shrink", || journal_bytes() < before * 3 / 4);

    fixture.wait_protected().unwrap();
    fixture.end("-p").unwrap();
    fixture.start().unwrap();
    Application::connect(&fixture).assert_drains(0..40);
    Application::on_queue(&fixture, "BULK").assert_drains(0..0);
}
