//! How a child of the supervisor starts and ends.

use std::os::fd::OwnedFd;
use std::process::ExitCode;
use std::sync::Arc;
use std::{env, fmt, io, mem};

use ipc::scheduling;
use protocol::home::Home;

use crate::control::{self, FromChild, Setup, ToChild};
use crate::slot::Mark;
use crate::{Member, Step, logging};

const EXIT_STARTED_BY_HAND: u8 = 2;

/// Why a process gives up. The text goes to the log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    /// A successor may do better.
    Transient(String),
    /// No successor can, so the queue manager ends.
    Permanent(String),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Transient(error.to_string())
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Transient(cause) | Self::Permanent(cause)) = self;
        formatter.write_str(cause)
    }
}

/// The `main` of a child: waits to be set up, and runs `body` until it returns.
pub fn run(body: impl FnOnce(Member) -> Result<(), Failure>) -> ExitCode {
    // Loading took a while, and a process that serves a call may have been waiting for this core.
    std::thread::yield_now();
    let Some(socket) = control::inherited() else {
        let name = env::args_os().next().unwrap_or_default();
        eprintln!("{}: only the supervisor starts this program; use strmqm", name.display());
        return ExitCode::from(EXIT_STARTED_BY_HAND);
    };
    // The log does not use the disk: the supervisor writes it.
    let socket = Arc::new(socket);
    let log = Arc::clone(&socket);
    logging::install(move |line| control::send(&log, &FromChild::Log(line), &[]).is_ok());

    let member = match join(socket) {
        Ok(Some(member)) => member,
        // The supervisor died before its backup had heard of this process.
        Ok(None) => return ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!("{error}");
            return ExitCode::FAILURE;
        }
    };
    let slot = member.board().slot(member.id().port);
    slot.record_crashes();
    slot.beat();
    let (mark, last_words, code) = match body(member) {
        Ok(()) => (Mark::Stopped, String::new(), ExitCode::SUCCESS),
        Err(Failure::Transient(cause)) => (Mark::Failed, cause, ExitCode::FAILURE),
        Err(Failure::Permanent(cause)) => (Mark::FailedForGood, cause, ExitCode::FAILURE),
    };
    slot.leave(mark, &last_words);
    code
}

fn join(socket: Arc<OwnedFd>) -> io::Result<Option<Member>> {
    let Some((message, mut descriptors)) = control::wait_for(&socket).step("read the setup")?
    else {
        return Ok(None);
    };
    let ToChild::Setup(setup) = message else {
        return Err(io::Error::other("the supervisor's first message is not the setup"));
    };
    // The run lock is held until the very end of the process.
    mem::forget(descriptors.take()?);
    take_place(&setup);
    let folder = Home::from_environment()?.folder(setup.queue_manager);
    Member::new(socket, folder, &setup, descriptors).map(Some)
}

/// This comes before there is a second thread. A process in the wrong place is better than none.
fn take_place(setup: &Setup) {
    if let Some(cpu) = setup.cpu
        && let Err(error) = scheduling::keep_to(&[cpu])
    {
        tracing::warn!("cannot move to CPU {cpu}, and runs on the others: {error}");
    }
    if let Some(nice) = setup.nice
        && let Err(error) = scheduling::set_nice(nice)
    {
        tracing::warn!("cannot take priority {nice}, and runs without it: {error}");
    }
}
