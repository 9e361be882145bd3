//! Processes that stop without dying.

use std::fs::File;
use std::thread;
use std::time::Duration;

use checker::{Persistence, Plan};
use pair::Pair;

use crate::fixture::*;
use crate::messages::Application;

/// Well past the 3 seconds of silence after which a process counts as hung.
const LONG_PAUSE: Duration = Duration::from_secs(5);

/// They hang together, since each hang takes seconds to be found.
fn are_replaced(posts: &[Post]) {
    let fixture = Fixture::running();
    let workload =
        fixture.workload(Plan { persistence: Persistence::Persistent, ..plan() }).unwrap();
    let hung: Vec<_> = posts.iter().map(|&post| fixture.process(post)).collect();
    hung.iter().for_each(Process::stop);
    hung.iter().for_each(Process::wait_exit);
    assert_eq!(fixture.mended(&workload).incarnations, 1);
    for process in hung {
        fixture.wait_logged(&[&format!("[{}] was killed because it", process.pid)]);
    }
    assert_flawless(workload);
}

#[test]
fn a_hung_controller_is_replaced() {
    are_replaced(&[CONTROLLER]);
}

#[test]
fn a_hung_supervisor_is_replaced() {
    are_replaced(&[SUPERVISOR]);
}

#[test]
fn hung_backups_are_replaced() {
    are_replaced(&[BACKUP_CONTROLLER, BACKUP_SIGNAL_MANAGER, BACKUP_SUPERVISOR]);
}

#[test]
fn a_hung_agent_is_replaced() {
    are_replaced(&[AGENT]);
}

#[test]
fn a_hung_journal_and_hung_managers_are_replaced() {
    are_replaced(&[JOURNAL, CACHE_MANAGER, CONFIG_MANAGER, CONSISTENCY_MANAGER, SIGNAL_MANAGER]);
}

#[test]
fn a_pause_of_everything_kills_nothing() {
    let fixture = Fixture::running();
    let workload = fixture.traffic();
    let everything = fixture.listed();
    everything.iter().for_each(Process::stop);
    // The length of the pause is the subject.
    thread::sleep(LONG_PAUSE);
    // The watchers come first in the list, and so wake before those they watch.
    everything.iter().for_each(Process::resume);
    fixture.mended(&workload);
    fixture.assert_nothing_died();
    assert_flawless(workload);
}

#[test]
fn a_backup_that_is_slow_but_has_missed_nothing_takes_over() {
    let fixture = Fixture::running();
    let workload = fixture.traffic();
    for pair in [CONTROLLERS, SUPERVISORS] {
        let [primary, backup] = pair.map(|post| fixture.process(post));
        backup.stop();
        Application::connect(&fixture).fill(0..10);
        primary.kill();
        backup.resume();
        assert_eq!(fixture.mended(&workload).incarnations, 1);
        assert_eq!(fixture.process(pair[0]).pid, backup.pid);
        Application::connect(&fixture).assert_drains(0..10);
    }
    assert_flawless(workload);
}

#[test]
fn a_stale_backup_never_takes_over() {
    let fixture = Fixture::running();
    let mut application = Application::connect(&fixture);
    let plan = Plan { persistence: Persistence::NonPersistent, reconnect: true, ..plan() };
    let workload = fixture.workload(plan).unwrap();
    let [primary, backup] = CONTROLLERS.map(|post| fixture.process(post));
    let region = File::options().read(true).write(true).open(primary.region("pair")).unwrap();
    let pair = Pair::open(region.into()).unwrap();

    // A supervisor would kill the backup before it had the chance.
    let supervisors = SUPERVISORS.map(|post| fixture.process(post));
    supervisors.iter().for_each(Process::stop);
    backup.stop();
    while pair.status().evicted != Some(backup.pid) {
        workload.wait_for_progress(100).unwrap();
    }
    application.fill(0..10);
    primary.kill();
    backup.resume();
    backup.wait_exit();
    assert_eq!(pair.status().epoch, 1);

    supervisors.iter().for_each(Process::resume);
    assert_eq!(fixture.mended(&workload).incarnations, 2);
    let _ = assert_clean(workload);
    Application::connect(&fixture).assert_drains(0..10);
}

#[test]
fn a_stopped_process_does_not_make_the_reapers_death_fatal() {
    let fixture = Fixture::running();
    let (workload, stopped) = (fixture.traffic(), fixture.process(CONFIG_MANAGER));
    let controller = fixture.process(CONTROLLER);
    stopped.stop();
    fixture.kill(REAPER);
    stopped.resume();
    fixture.mended(&workload);
    assert!(!controller.has_exited());
    assert_flawless(workload);
}
