//! `pairmq switch`.

use std::io;

use checker::{Plan, Scratch};
use nix::sys::signal::Signal;

use crate::fixture::*;

fn switch(manager: &Manager) -> io::Result<String> {
    manager.run("pairmq", &["switch", Scratch::NAME])
}

fn assert_refused(manager: &Manager) {
    let refusal = switch(manager).unwrap_err().to_string();
    assert!(refusal.contains("Nothing was switched: QM1 has no filled backup"), "{refusal}");
    assert_eq!(manager.status().unwrap().controller_epoch, 1);
}

#[test]
fn the_backup_becomes_the_primary_and_nothing_has_failed() {
    let manager = Manager::running("");
    let workload = manager.workload(Plan::default()).unwrap();
    for epoch in 2..=4 {
        let [old, new] = [CONTROLLER, BACKUP_CONTROLLER].map(|post| manager.process(post).pid);
        let printed = switch(&manager).unwrap();
        assert!(printed.contains(&format!("was {old}, is {new}")), "{printed}");
        let (status, primary) = (manager.status().unwrap(), manager.process(CONTROLLER));
        assert_eq!((status.protected, status.controller_epoch), (true, epoch));
        assert_eq!((primary.pid, primary.restarts), (new, 0));
        manager.wait_logged(&format!("amqzxma0[{old}] stopped, for a switchover"));
        workload.wait_for_progress(20).unwrap();
    }
    let report = workload.finish();
    assert!(report.is_clean(), "{report}");
    assert!(manager.log().lines().all(|line| line.contains(" INFO ")));
}

#[test]
fn a_supervisors_death_does_not_switch_twice() {
    for point in ["supervisor.stopping", "supervisor.switching", "supervisor.burying"] {
        let manager = Manager::running("");
        let backup = manager.process(BACKUP_CONTROLLER).pid;
        manager.arm(point);
        switch(&manager).unwrap();
        assert_eq!(manager.process(SUPERVISOR).restarts, 1, "{point}");
        let primary = manager.process(CONTROLLER);
        assert_eq!((primary.pid, primary.restarts), (backup, 0), "{point}");
        assert_eq!(manager.mended().controller_epoch, 2, "{point}");
    }
}

#[test]
fn it_is_refused_while_the_backup_is_unfit() {
    let manager = Manager::running("");
    let backup = stop(manager.process(BACKUP_CONTROLLER).pid);
    assert_refused(&manager);
    backup.signal(Signal::SIGKILL).unwrap();
    manager.wait_protected().unwrap();
    switch(&manager).unwrap();
}

#[test]
fn it_is_refused_without_a_pair_or_a_run() {
    let manager = Manager::stopped(&format!("class Processes; object EC; {}", equal_cpus()));
    assert!(switch(&manager).unwrap_err().to_string().contains("is not running"));
    manager.start().unwrap();
    assert_refused(&manager);
}
