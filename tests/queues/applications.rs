//! Who may connect, who serves them, and what is left when they die.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, io};

use nix::unistd::geteuid;

use crate::fixture::*;

const VICTIM: &str = "PAIRMQ_TEST_VICTIM";
const NOBODY: u32 = 65_534;

/// The connections of each agent, from the busiest down.
fn agent_loads(manager: &Manager) -> Vec<u32> {
    let processes = manager.status().unwrap().processes;
    let agents = processes.iter().filter(|process| process.executable == "amqzlga0");
    let mut loads: Vec<_> = agents.map(|agent| agent.connections).collect();
    loads.sort_by(|one, other| other.cmp(one));
    loads
}

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

/// Holds a unit of work and exclusive input, and waits in a get.
fn be_the_victim() {
    let options = OpenOptions::INPUT_EXCLUSIVE | OpenOptions::OUTPUT;
    let mut victim = Application::of(Connection::connect("QM1").unwrap(), options).unwrap();
    for descriptor in either_persistence() {
        victim.get(GetOptions::SYNCPOINT).unwrap();
        victim.put_in_unit(descriptor, "never committed");
    }
    victim.get_with(Get::default().wait_forever()).unwrap();
}

#[test]
fn a_killed_application_is_backed_out_and_its_handles_are_closed() {
    if env::var_os(VICTIM).is_some() {
        return be_the_victim();
    }
    let manager = Manager::with_queue("");
    let mut putter = manager.opening(OpenOptions::OUTPUT).unwrap();
    putter.put(persistent(), "a");
    putter.put(non_persistent(), "b");
    let mut victim = Command::new(env::current_exe().unwrap())
        .arg("a_killed_application_is_backed_out")
        .env(VICTIM, "1")
        .env("PAIRMQ_HOME", manager.home())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    eventually("the victim to wait", || manager.waiters() == 1);
    assert_eq!(reason(manager.opening(OpenOptions::INPUT_SHARED)), 2042);
    victim.kill().unwrap();
    victim.wait().unwrap();

    eventually("its handle to close", || manager.count("IPPROCS") == 0);
    let mut heir = manager.application();
    assert_eq!(heir.get(GetOptions::BROWSE_FIRST).unwrap().descriptor.backout_count, 1);
    assert_eq!(heir.drain(), ["a", "b"]);
    assert_eq!(manager.count("CURDEPTH"), 0);
}

#[test]
fn an_agent_is_started_for_each_ten_connections_and_retired_when_idle() {
    let manager = Manager::with_queue("");
    eventually("the definer's link to close", || agent_loads(&manager).iter().sum::<u32>() == 0);
    let mut applications = Vec::new();
    for (count, loads) in [(10, &[10][..]), (11, &[10, 1]), (25, &[10, 10, 5])] {
        applications.resize_with(count, || manager.application());
        assert_eq!(agent_loads(&manager), loads);
    }
    applications[24].put(non_persistent(), "outlives its agent");
    let processes = manager.processes().len();

    applications.truncate(1);
    eventually("two agents to retire", || agent_loads(&manager) == [1]);
    eventually("their processes to end", || manager.processes().len() == processes - 2);
    assert_eq!(applications[0].drain(), ["outlives its agent"]);
    let status = manager.status().unwrap();
    assert!(status.protected && status.processes.iter().all(|process| process.restarts == 0));
}

#[test]
fn connecting_says_whether_the_queue_manager_is_unknown_or_stopped() {
    let manager = Manager::with_queue("");
    for name in ["QM2", "qm1", "", "no name"] {
        assert_eq!(reason(Connection::connect_in(manager.home(), name)), 2058, "{name}");
    }
    manager.end("-i").unwrap();
    assert_eq!(
        reason(manager.connect()),
        if checker::Scratch::tests_use_tcp() { 2538 } else { 2059 }
    );
}

#[test]
fn another_user_is_refused_with_2035() -> io::Result<()> {
    let manager = Manager::with_queue("");
    let folder = manager.folder().path();
    assert_eq!(fs::metadata(folder)?.permissions().mode() & 0o777, 0o700);
    if !geteuid().is_root() {
        // Only root can be someone else, so the owner meets the closed folder instead.
        set_mode(folder, 0);
        let refused = manager.connect();
        set_mode(folder, 0o700);
        assert_eq!(reason(refused), 2035);
        return Ok(());
    }

    // The build folder may be closed to others. A copy made in this process could stay open for
    // writing in another test's fork, and then would not run.
    let amqsput = manager.home().join("amqsput-copy");
    assert!(
        Command::new("cp").arg(executables().join("amqsput")).arg(&amqsput).status()?.success()
    );
    set_mode(&amqsput, 0o755);
    set_mode(manager.home(), 0o755);
    let mut stranger = Command::new(amqsput);
    stranger.args(["Q", "QM1"]).env("PAIRMQ_HOME", manager.home()).uid(NOBODY).gid(NOBODY);
    let mut complaint = || String::from_utf8(stranger.output().unwrap().stderr).unwrap();
    assert!(complaint().contains("2035"));

    // The queue manager does not rely on the files' modes.
    set_mode(folder, 0o755);
    set_mode(&manager.folder().socket(), 0o777);
    assert!(complaint().contains("2035"));
    eventually("the refusal to be logged", || manager.log().contains("CONNECT is needed"));
    Ok(())
}
