//! The cost of a non-persistent call, against a Unix-socket echo between two processes.

use std::env;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::Command;
use std::time::{Duration, Instant};

use client::MessageDescriptor;

use crate::Result;
use crate::fixture::{self, BODY, Caller};
use crate::table::{self, Samples};

/// Makes this program the other end of the echo.
pub const ECHO_FLAG: &str = "--echo";

pub const ROUNDS: u32 = 31;
pub const CALLS_PER_ROUND: u32 = 10_000;

pub fn run() -> Result {
    table::heading(&format!("One call, averaged over each round of {CALLS_PER_ROUND}"))?;
    let scratch = fixture::queue_manager()?;
    let mut caller = Caller::new(&scratch, "CALLS", MessageDescriptor::NOT_PERSISTENT)?;
    let (mut socket, far_end) = UnixStream::pair()?;
    let mut peer =
        Command::new(env::current_exe()?).arg(ECHO_FLAG).stdin(OwnedFd::from(far_end)).spawn()?;

    let (mut echoes, mut calls) = (Samples::new()?, Samples::new()?);
    let mut buffer = [0; BODY.len()];
    // The rounds alternate, so that whatever else the machine does falls on both.
    for _ in 0..ROUNDS {
        echoes.record(round(|| {
            socket.write_all(BODY)?;
            Ok(socket.read_exact(&mut buffer)?)
        })?)?;
        calls.record(round(|| caller.call())?)?;
    }
    drop(socket);
    peer.wait()?;

    echoes.print("baseline: Unix-socket echo")?;
    calls.print("non-persistent put or get")?;
    table::verdict(calls.ratio_to(&echoes), 1.0, "x the echo")
}

/// Echoes the socket on standard input, and ends when that closes.
pub fn echo() -> Result {
    let mut socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let mut buffer = [0; BODY.len()];
    while socket.read_exact(&mut buffer).is_ok() {
        socket.write_all(&buffer)?;
    }
    Ok(())
}

/// The average time of one call.
pub fn round(mut call: impl FnMut() -> Result) -> Result<Duration> {
    let began = Instant::now();
    (0..CALLS_PER_ROUND).try_for_each(|_| call())?;
    Ok(began.elapsed() / CALLS_PER_ROUND)
}
