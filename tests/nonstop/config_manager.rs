//! The config manager, and the settings that are frozen for a run.

use std::fs;
use std::os::unix::fs::MetadataExt;

use checker::{Plan, Role};
use nix::sys::signal::Signal;

use crate::fixture::*;

const BACKUP_SUPERVISOR: Post = ("amqcchsv", "", Role::Backup);

/// Whether the controller and the supervisor, in that order, act on the edit of the test below.
fn is_edit_active(manager: &Manager) -> [bool; 2] {
    manager.mended();
    let mut application = manager.application("Q");
    application.put("lost");
    let is_paired = manager.find(BACKUP_CACHE).is_some();
    manager.kill_together(if is_paired { &[PAIRED_CACHE, BACKUP_CACHE] } else { &[CACHE] });
    manager.mended();
    [application.get() == EMPTY, is_paired]
}

#[test]
fn its_death_causes_no_outage() {
    let manager = Manager::running("");
    let workload = manager.workload(Plan::default()).unwrap();
    for restarts in 1..=3 {
        manager.kill(CONFIG_MANAGER);
        assert_eq!(manager.process(CONFIG_MANAGER).restarts, restarts);
        workload.wait_for_progress(20).unwrap();
    }
    let report = workload.finish();
    assert!(report.is_clean(), "{report}");
}

#[test]
fn an_instance_is_started_on_demand_while_it_is_away() {
    let manager = Manager::running(OTHER_INSTANCES);
    manager.kill(SUPERVISOR);
    let mut application = manager.application("OTHER");
    let away = stop(manager.process(CONFIG_MANAGER).pid);
    application.put("m");
    assert!(manager.find(("amqcache", "other", Role::Single)).is_some());
    away.signal(Signal::SIGKILL).unwrap();
    assert_eq!(application.get(), got("m"));
}

#[test]
fn only_a_restart_activates_an_edit() {
    let manager = Manager::running("");
    manager.configure(&format!("{IGNORING_LOSS} {CHECKPOINTED}"));
    let deaths: [&[Post]; 5] = [
        &[CONFIG_MANAGER],
        &[CONTROLLER],
        &[SUPERVISOR],
        &[CONTROLLER, BACKUP_CONTROLLER],
        &[SUPERVISOR, BACKUP_SUPERVISOR],
    ];
    for victims in deaths {
        manager.kill_together(victims);
        assert_eq!(is_edit_active(&manager), [false; 2], "{victims:?}");
    }
    let pending = manager.configure("list;");
    manager.restart();
    assert_eq!(is_edit_active(&manager), [true; 2]);
    assert!(pending.contains("restart"), "{pending}");
    assert!(!manager.configure("list;").contains("restart"));
}

#[test]
fn nothing_else_starts_before_it_has_served_the_settings() {
    let manager = Manager::stopped(CHECKPOINTED);
    manager.arm("config.resolved");
    manager.start().unwrap();
    assert_eq!(manager.process(CONFIG_MANAGER).restarts, 1);
    manager.wait_logged("running and protected");
    let log = manager.log();
    let started: Vec<_> = log.split("started ").skip(1).map(|rest| &rest[..8]).collect();
    assert_eq!(started[..3], ["amqconfg", "amqconfg", "amqaudit"]);
    assert!(manager.find(BACKUP_CACHE).is_some());
}

#[test]
fn a_supervisor_may_die_with_the_settings_in_its_hands() {
    let manager = Manager::stopped(CHECKPOINTED);
    manager.arm("supervisor.configuring");
    manager.start().unwrap();
    manager.wait_reached("supervisor.configuring");
    assert!(manager.find(BACKUP_CACHE).is_some());
}

#[test]
fn a_bad_settings_file_stops_the_start_with_its_message() {
    let manager = Manager::stopped("");
    let path = manager.folder().settings();
    fs::write(&path, "not settings").unwrap();
    let refusal = manager.start().unwrap_err().to_string();
    assert!(refusal.contains(path.to_str().unwrap()), "{refusal}");
    assert_eq!(manager.processes(), [0_u32; 0]);
}

#[test]
fn freezing_takes_no_disk_space() {
    let manager = Manager::running(CHECKPOINTED);
    let inode = |path| fs::metadata(path).unwrap().ino();
    assert_eq!(inode(manager.folder().active_settings()), inode(manager.folder().settings()));
}

#[test]
fn the_start_goes_on_if_the_active_settings_cannot_be_noted() {
    let manager = Manager::stopped(CHECKPOINTED);
    fs::create_dir(manager.folder().active_settings()).unwrap();
    manager.start().unwrap();
    manager.wait_logged("cannot note the active settings");
    assert!(manager.find(BACKUP_CACHE).is_some());
}
