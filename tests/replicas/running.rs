//! `pairmq run` as each member's only command.

use std::fs;

use ipc::PidFd;
use nix::sys::signal::Signal;

use crate::fixture::*;

#[test]
fn three_runs_make_a_group_and_each_is_ready_in_its_turn() {
    let group = Replicas::uncreated(3, &CALM);
    let (script, port) = (group[0].home().join("queues.mqsc"), checker::free_port().unwrap());
    fs::write(&script, "DEFINE QLOCAL(Q) DEFPSIST(YES)").unwrap();
    let run = |member: usize| {
        let (flags, script) = (group.flags(member).join(" "), script.display());
        let line = format!("pairmq run QM1 {flags} --mqsc {script} --listen 127.0.0.1:{port}");
        group[member].begin(&line)
    };
    let ready = || {
        let is_ready = |&member: &usize| group[member].run("chkmqready", &[]).is_ok();
        let member = wait_until("a ready member", || group.members().find(is_ready)).unwrap();
        std::net::TcpStream::connect(("127.0.0.1", port)).unwrap();
        member
    };
    let mut runs: Vec<_> = group.members().map(run).collect();
    assert_eq!((ready(), group.whole()), (0, 0));
    group.put(&["kept"]);

    let first = runs.remove(0);
    PidFd::open(first.child.id()).unwrap().signal(Signal::SIGTERM).unwrap();
    first.finish().expect(0, &["QM1: Ended immediately"]);
    assert_ne!(ready(), 0);
    runs.push(run(0));
    await_state(&group[0], "REPLICA");
    let old = group.whole();
    group[old].kill_all();
    assert_ne!(ready(), old);
    assert_eq!(group.drain(), ["kept"]);
}
