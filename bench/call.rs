//! The cost of a non-persistent call, against a bare echo between two processes.

use std::env;
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::Command;
use std::time::{Duration, Instant};

use client::{Connection, MessageDescriptor};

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
    let (socket, far_end) = UnixStream::pair()?;
    compare(scratch.connect()?, (socket.into(), far_end.into()), "Unix-socket", 0.6)
}

pub fn over_tcp() -> Result {
    table::heading(&format!(
        "One call over loopback TCP, averaged over each round of {CALLS_PER_ROUND}"
    ))?;
    let scratch = fixture::queue_manager()?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let (socket, (far_end, _)) = (TcpStream::connect(listener.local_addr()?)?, listener.accept()?);
    socket.set_nodelay(true)?;
    far_end.set_nodelay(true)?;
    let connection = scratch.client(scratch.admit_clients()?).connect()?;
    compare(connection, (socket.into(), far_end.into()), "TCP", 1.5)
}

fn compare(
    connection: Connection,
    (socket, far_end): (OwnedFd, OwnedFd),
    kind: &str,
    target: f64,
) -> Result {
    let mut caller = Caller::on(connection, "CALLS", MessageDescriptor::NOT_PERSISTENT)?;
    let mut peer = Command::new(env::current_exe()?).arg(ECHO_FLAG).stdin(far_end).spawn()?;
    // Its reads and writes are the same system calls for any stream socket.
    let mut socket = UnixStream::from(socket);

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

    echoes.print(&format!("baseline: {kind} echo"))?;
    calls.print("non-persistent put or get")?;
    table::verdict(calls.ratio_to(&echoes), target, "x the echo")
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
