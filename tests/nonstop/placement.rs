//! CPUs, priorities, and pairs that the settings turn down.

use std::fs;

use checker::Role;
use client::Reason;
use settings::{Class, Edit, Editor, Key, Value};

use crate::fixture::*;

/// No machine that runs these tests has it.
const ABSENT_CPU: u16 = 1023;

/// As if the CPU had gone since it was set. `runnscnf` would refuse it now.
fn set_to_absent_cpu(manager: &Manager, class: Class, object: &str, property: &str) {
    let key = Key { class, object: object.into(), property: class.property(property).unwrap() };
    let mut stored = settings::load(manager.folder()).unwrap();
    stored.apply(&Edit::Set(key, Value::Cpus(vec![ABSENT_CPU])));
    Editor::begin(manager.folder()).unwrap().save(&stored).unwrap();
}

/// Every thread must keep to this one.
fn assert_on(manager: &Manager, post: Post, cpu: usize) {
    let lists = of_threads(manager.process(post).pid, "Cpus_allowed_list");
    assert!(lists.iter().all(|list| *list == cpu.to_string()), "{post:?} is on {lists:?}");
}

fn nice(pid: u32) -> i32 {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    stat.rsplit_once(") ").unwrap().1.split(' ').nth(16).unwrap().parse().unwrap()
}

#[test]
fn a_replacement_takes_the_cpu_that_the_survivor_is_not_on() {
    let usable = usable_cpus();
    let (first, second) = (usable[0], usable[usable.len() - 1]);
    let cpus = format!("set PrimaryCPU {first}; set BackupCPU {second};");
    // With one CPU, naming it twice would ask for no pair.
    let cpus = if first == second { format!("set PrimaryCPU {first};") } else { cpus };
    let manager = Manager::running(&format!(
        "class Processes; object EC; {cpus} {CHECKPOINTED} {cpus}
         class SetSignalManager; object DEFAULT; {cpus}"
    ));
    for (primary, backup) in
        [(CONTROLLER, BACKUP_CONTROLLER), (PAIRED_CACHE, BACKUP_CACHE), (SIGNALS, BACKUP_SIGNALS)]
    {
        for (victim, expected) in
            [(backup, [first, second]), (primary, [second, first]), (primary, [first, second])]
        {
            manager.kill(victim);
            assert_on(&manager, primary, expected[0]);
            assert_on(&manager, backup, expected[1]);
        }
    }
}

#[test]
fn whatever_has_no_cpu_of_its_own_keeps_to_the_allowed_ones() {
    let usable = usable_cpus();
    let (own, allowed) = (usable[0], usable[usable.len() - 1]);
    let manager = Manager::running(&format!(
        "class Processes; object EC; set AllowedCPUs {allowed};
         class CacheManager; object DEFAULT; set PrimaryCPU {own};"
    ));
    manager.kill(SUPERVISOR);
    let _application = manager.application("Q");
    for post in [AGENT, SUPERVISOR, CONFIG_MANAGER, CONTROLLER, BACKUP_CONTROLLER, SIGNALS] {
        assert_on(&manager, post, allowed);
    }
    assert_on(&manager, CACHE, own);
}

#[test]
fn a_cpu_that_is_gone_is_logged_and_the_process_still_runs() {
    let manager = Manager::stopped("");
    set_to_absent_cpu(&manager, Class::Processes, "EC", "AllowedCPUs");
    set_to_absent_cpu(&manager, Class::CacheManager, "DEFAULT", "PrimaryCPU");
    manager.start().unwrap();
    manager.wait_logged(&format!("cannot keep to CPUs [{ABSENT_CPU}]"));
    manager.wait_logged(&format!("cannot move to CPU {ABSENT_CPU}"));
    manager.application("Q").put("m");
}

#[test]
fn a_priority_is_a_nice_value() {
    let manager = Manager::running("class SetSignalManager; object DEFAULT; set Priority 1;");
    manager.kill(SIGNALS);
    let nices = [SIGNALS, BACKUP_SIGNALS, CONTROLLER].map(|post| nice(manager.process(post).pid));
    assert_eq!(nices, [19, 19, nice(std::process::id())]);
}

#[test]
fn equal_cpus_leave_the_controller_unprotected_and_its_death_is_a_new_incarnation() {
    let manager = Manager::running(&format!("class Processes; object EC; {}", equal_cpus()));
    let status = manager.status().unwrap();
    assert_eq!((status.complete, status.protected), (true, false));
    assert!(manager.find(BACKUP_CONTROLLER).is_none());
    let mut application = manager.application("Q");
    application.put_persistent("kept");
    manager.kill(("amqzxma0", "", Role::Single));
    assert_eq!(manager.mended().incarnations, 2);
    assert_eq!(application.get(), Err(Reason::CONNECTION_BROKEN));
    assert_eq!(manager.application("Q").get(), got("kept"));
}
