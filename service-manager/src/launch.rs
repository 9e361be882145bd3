//! Starting a service's program exactly once.
//!
//! The service manager starts a copy of itself, which claims the order and then becomes the
//! program. So whenever the manager is killed, either there is a claim or nothing has run.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitCode, Stdio};

use ipc::socket;
use process::{BEAT, Heartbeat, Step};
use protocol::services::Order;

use crate::claim;
use crate::tokens::Tokens;

/// Tells the copy from a service manager.
pub const FLAG: &str = "--become";

/// Opening the program's output may block, if it is a pipe that nobody reads.
const BEATS_TO_START: usize = 40;

pub fn start(
    order: &Order,
    tokens: &Tokens,
    claim: &Path,
    heartbeat: &Heartbeat,
) -> Result<Child, String> {
    let words = shlex::split(&order.arguments).ok_or("the arguments have an unclosed quote")?;
    let mut command = Command::new("/proc/self/exe");
    let server = if order.starts_server { &order.service } else { claim::NO_SERVER };
    command.arg0("amqzmgr0").arg(FLAG).arg(claim).arg(server).envs(tokens.environment());
    // Tokens are replaced after the split, so that no value can add an argument.
    for word in [&order.output, &order.errors, &order.program].into_iter().chain(&words) {
        command.arg(tokens.replace(word)?);
    }
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().map_err(|error| format!("cannot start a process: {error}"))?;

    let mut pipe = child.stdout.take().expect("the output is piped");
    let has_spoken = (0..BEATS_TO_START).any(|_| {
        heartbeat.beat();
        socket::wait_readable(&pipe, Some(BEAT)).unwrap_or(false)
    });
    let mut cause = String::new();
    if !has_spoken || pipe.read_to_string(&mut cause).is_err() {
        cause = "cannot open its STDOUT or STDERR in time".to_owned();
    }
    if cause.is_empty() {
        return Ok(child);
    }
    let _ = child.kill().and_then(|()| child.wait());
    Err(cause)
}

/// The `main` of the copy. Its output closes when the program starts, or else says why it cannot.
pub fn become_program(arguments: impl Iterator<Item = OsString>) -> ExitCode {
    let Ok(pipe) = io::stdout().as_fd().try_clone_to_owned() else { return ExitCode::FAILURE };
    let Err(error) = claim_and_execute(&Vec::from_iter(arguments)) else {
        return ExitCode::SUCCESS;
    };
    // The service manager may have gone.
    let _ = File::from(pipe).write_all(error.to_string().as_bytes());
    ExitCode::FAILURE
}

/// Returns without an error only if the order was another's.
fn claim_and_execute(arguments: &[OsString]) -> io::Result<()> {
    let [claim, server, output, errors, program, arguments @ ..] = arguments else {
        return Err(io::Error::other("only the service manager uses this flag"));
    };
    if !claim::make(Path::new(claim), &server.to_string_lossy())? {
        return Ok(());
    }
    // Whatever is left in the queue manager's process group is killed at its end.
    nix::unistd::setsid().step("start a session")?;
    let mut command = Command::new(program);
    command.args(arguments).stdout(appending(output)?).stderr(appending(errors)?);
    Err(command.exec()).step(format_args!("run {}", program.display()))
}

fn appending(path: &OsString) -> io::Result<Stdio> {
    if path.is_empty() {
        return Ok(Stdio::null());
    }
    let file = File::options().append(true).create(true).open(path);
    file.map(Stdio::from).step(format_args!("open {}", path.display()))
}
