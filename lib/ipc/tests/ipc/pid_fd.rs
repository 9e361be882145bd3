use std::os::unix::process::ExitStatusExt;
use std::process::{self, Command, Stdio};
use std::time::Duration;

use nix::sys::signal::Signal;
use pairmq_ipc::PidFd;

use crate::fixture::PATIENCE;

#[test]
#[expect(clippy::zombie_processes, reason = "the pidfd reaps it")]
fn a_child_is_signalled_awaited_and_reaped() {
    let child = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
    let process = PidFd::open(child.id()).unwrap();
    assert!(!process.wait_exit(Some(Duration::ZERO)).unwrap());
    assert_eq!(process.reap(), None);

    process.signal(Signal::SIGKILL).unwrap();
    assert!(process.wait_exit(Some(PATIENCE)).unwrap());
    assert_eq!(process.reap().unwrap().signal(), Some(Signal::SIGKILL as i32));
    assert_eq!(process.reap(), None);
    process.signal(Signal::SIGKILL).unwrap();
}

#[test]
#[expect(clippy::zombie_processes, reason = "the pidfd reaps it")]
fn only_a_child_has_an_exit_code() {
    let child = Command::new("sh").args(["-c", "exit 7"]).spawn().unwrap();
    let process = PidFd::open(child.id()).unwrap();
    assert!(process.wait_exit(Some(Duration::MAX)).unwrap());
    assert_eq!(process.reap().unwrap().code(), Some(7));
    assert_eq!(PidFd::open(process::id()).unwrap().reap(), None);
}
