//! What the supervisor tells the operator, and when it gives up.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use tempfile::TempDir;

use crate::fixture::*;
use crate::messages::Application;

#[test]
fn deaths_and_takeovers_are_logged_with_cause_and_duration() {
    let fixture = Fixture::running();
    for post in [JOURNAL, CACHE_MANAGER, CONSISTENCY_MANAGER, CONTROLLER] {
        let pid = fixture.kill(post);
        fixture.wait_logged(&[post.0, &format!("[{pid}] was killed by SIGKILL")]);
        fixture.wait_logged(&[post.0, "is ready", "s after its predecessor's exit"]);
        fixture.wait_protected().unwrap();
    }
    fixture.wait_logged(&["the backup controller took over in ", " ms, as epoch 2"]);
    fixture.wait_logged(&["protected again after "]);

    let pid = fixture.kill(SUPERVISOR);
    fixture.wait_logged(&[&format!("took over from supervisor {pid} in ")]);
    fixture.wait_logged(&[&format!("amqcchsv[{pid}] was killed by SIGKILL")]);
}

#[test]
fn the_status_answers_during_a_takeover_and_never_lists_the_dead() {
    let fixture = Fixture::running();
    let workload = fixture.traffic();
    for post in [SUPERVISORS, CONTROLLERS, [JOURNAL, AGENT]].concat().repeat(5) {
        let victim = fixture.process(post);
        victim.begin_killing();
        let status = fixture.status().unwrap();
        assert!(status.processes.iter().all(|it| it.pid != victim.pid), "{post:?}: {status:#?}");
        if status.protected && post != AGENT {
            let is_holder = |it: &&protocol::operator::Process| (&*it.executable, it.role) == post;
            assert!(status.processes.iter().find(is_holder).is_some_and(|it| it.ready));
        }
        fixture.mended(&workload);
    }
    assert_flawless(workload);
}

#[test]
fn a_stopped_process_is_no_protection() {
    let fixture = Fixture::running();
    for post in [BACKUP_CONTROLLER, BACKUP_SUPERVISOR, JOURNAL] {
        let process = fixture.process(post);
        process.stop();
        assert!(!fixture.status().unwrap().protected, "{post:?}");
        process.resume();
        fixture.wait_protected().unwrap();
    }
}

#[test]
fn a_child_that_cannot_stay_up_ends_the_queue_manager_with_the_cause() {
    // These two look for the others beside their real files. Another process copies them, since a
    // file that one of this process's forks holds open for writing cannot be run.
    let installation = TempDir::new().unwrap();
    let copied = ["strmqm", SUPERVISOR.0].map(|name| executables().join(name));
    assert!(Command::new("cp").args(&copied).arg(installation.path()).status().unwrap().success());
    for file in fs::read_dir(executables()).unwrap().flatten() {
        if !copied.contains(&file.path()) {
            symlink(file.path(), installation.path().join(file.file_name())).unwrap();
        }
    }
    let fixture = Fixture::running_from(installation.path());
    Application::connect(&fixture).fill(0..10);

    let (journal, aside) = (installation.path().join(JOURNAL.0), installation.path().join("aside"));
    fs::rename(&journal, &aside).unwrap();
    symlink("/bin/false", &journal).unwrap();
    fixture.kill(JOURNAL);
    assert!(fixture.wait_ended().contains("Ended unexpectedly"));
    fixture.wait_logged(&["failures in a row", JOURNAL.0, "exited with code 1"]);
    assert_eq!(fixture.processes(), [0; 0]);

    fs::rename(&aside, &journal).unwrap();
    fixture.start().unwrap();
    Application::connect(&fixture).assert_drains(0..10);
}
