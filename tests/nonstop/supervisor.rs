//! Starting on demand, restarting, and stopping everything.

use checker::Role;
use ipc::PidFd;

use crate::fixture::*;

const OTHER_CACHE: Post = ("amqcache", "other", Role::Single);
const OTHER_SIGNALS: Post = ("amqssmgr", "other", Role::Primary);
const OTHER_BACKUP_SIGNALS: Post = ("amqssmgr", "other", Role::Backup);

#[test]
fn a_named_instance_starts_on_demand_and_then_stays() {
    let manager = Manager::running(OTHER_INSTANCES);
    let running = || {
        manager.mended();
        [OTHER_CACHE, OTHER_SIGNALS, OTHER_BACKUP_SIGNALS].map(|post| manager.find(post).is_some())
    };
    let mut application = manager.application("OTHER");
    application.put_persistent("m");
    assert_eq!((application.get(), running()), (got("m"), [false; 3]));
    application.assert_no_other_signal();
    assert_eq!(running(), [false, true, true]);
    application.put("m");
    drop(application);
    for victim in [SUPERVISOR, OTHER_CACHE, OTHER_SIGNALS, CONTROLLER] {
        manager.kill(victim);
        assert_eq!(running(), [true; 3]);
    }
}

#[test]
fn a_demand_outlives_the_supervisor_that_was_meeting_it() {
    let manager = Manager::running(OTHER_INSTANCES);
    let mut application = manager.application("OTHER");
    manager.arm("supervisor.spawned");
    application.put("m");
    assert_eq!(application.get(), got("m"));
    wait("the death to be counted", || manager.process(SUPERVISOR).restarts == 1);
}

#[test]
fn restarts_are_counted_for_each_instance() {
    let manager = Manager::running(OTHER_INSTANCES);
    manager.application("OTHER").put("m");
    for victim in [OTHER_CACHE, CACHE, OTHER_CACHE] {
        manager.kill(victim);
    }
    assert_eq!([CACHE, OTHER_CACHE].map(|post| manager.process(post).restarts), [1, 2]);
}

#[test]
fn every_process_ends_before_a_new_incarnation_recovers() {
    let manager = Manager::running(&format!("{CHECKPOINTED} {OTHER_INSTANCES}"));
    let mut application = manager.application("OTHER");
    application.put("m");
    manager.mended();
    let mut children = manager.listed();
    children.retain(|process| process.executable != "amqcchsv");
    manager.kill_together(&[CONTROLLER, BACKUP_CONTROLLER]);
    manager.wait_logged("incarnation 2 begins");
    let log = manager.log();
    let (before, _) = log.split_once("incarnation 2 begins").unwrap();
    for process in children {
        let death = format!("{}[{}] was killed", process.executable, process.pid);
        assert!(before.contains(&death), "{death}");
    }
}

#[test]
fn an_end_stops_every_process_and_announces_no_takeover() {
    for flag in ["-w", "-i", "-p"] {
        let manager = Manager::running(&format!("{CHECKPOINTED} {OTHER_INSTANCES}"));
        manager.application("OTHER").assert_no_other_signal();
        for victim in [CONTROLLER, PAIRED_CACHE, SIGNALS] {
            manager.kill(victim);
        }
        let processes = manager.listed().into_iter().map(|it| PidFd::open(it.pid).unwrap());
        let processes: Vec<_> = processes.collect();
        manager.end(flag).unwrap();
        processes.iter().for_each(wait_exit);
        assert_eq!(manager.processes(), [0_u32; 0]);
        assert_eq!(manager.log().matches("took over").count(), 3, "{flag}");
    }
}

#[test]
fn an_agent_serves_ten_connections() {
    let manager = Manager::running("");
    let _connections: Vec<_> = (0..25).map(|_| manager.connect().unwrap()).collect();
    let agents = manager.listed().into_iter().filter(|process| process.executable == AGENT.0);
    assert_eq!(agents.map(|agent| agent.connections).collect::<Vec<_>>(), [10, 10, 5]);
}
