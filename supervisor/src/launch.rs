//! Starting a process with a control socket as its standard input.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use ipc::{PidFd, clock, socket};
use process::Step;

use crate::run::Run;
use crate::table::SUPERVISOR_EXECUTABLE;

/// Tells a supervisor from the reaper, whose command line is the same.
pub const SUPERVISOR_VARIABLE: &str = "PAIRMQ_SUPERVISOR";

/// A process that does nothing until it is spoken to, and exits if its socket is closed first.
#[derive(Debug)]
pub struct Launched {
    pub pid: u32,
    pub started: Duration,
    pub pidfd: OwnedFd,
    pub socket: OwnedFd,
}

pub fn child_command(run: &Run, executable: &str) -> Command {
    let mut command = Command::new(run.executables.join(executable));
    command.arg(run.folder.name().as_str()).env_remove(SUPERVISOR_VARIABLE);
    // A pipe that it inherited would stay open for as long as the queue manager runs.
    command.stdout(Stdio::null()).stderr(Stdio::null());
    command
}

pub fn supervisor_command(run: &Run) -> Command {
    let mut command = child_command(run, SUPERVISOR_EXECUTABLE);
    command.env(SUPERVISOR_VARIABLE, "1");
    command
}

/// Takes the command, which holds the child's end of the socket until it is dropped.
pub fn launch(mut command: Command) -> io::Result<Launched> {
    spawn(&mut command).step(format_args!("start {}", Path::new(command.get_program()).display()))
}

fn spawn(command: &mut Command) -> io::Result<Launched> {
    let (socket, child_end) = socket::pair()?;
    let started = clock::monotonic();
    let mut child = command.stdin(child_end).spawn()?;
    match PidFd::open(child.id()).and_then(|pidfd| pidfd.as_fd().try_clone_to_owned()) {
        Ok(pidfd) => Ok(Launched { pid: child.id(), started, pidfd, socket }),
        Err(error) => {
            let _ = child.kill().and_then(|()| child.wait());
            Err(error)
        }
    }
}
