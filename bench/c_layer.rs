//! What `libmqm` adds to a non-persistent call, against the Rust client that it wraps.

use std::env;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::time::Duration;

use checker::Scratch;
use client::MessageDescriptor;

use crate::Result;
use crate::call::{CALLS_PER_ROUND, ROUNDS, round};
use crate::fixture::{self, Caller};
use crate::table::{self, Samples};

const QUEUE: &str = "CALLS";
const MAX_ADDED_PERCENT: f64 = 10.0;

pub fn run() -> Result {
    table::heading(&format!("One call from C, averaged over each round of {CALLS_PER_ROUND}"))?;
    let program = env::var("C_CALLS").map_err(|_| "C_CALLS is not set: use `make bench`")?;
    let scratch = fixture::queue_manager()?;
    let mut caller = Caller::new(&scratch, QUEUE, MessageDescriptor::NOT_PERSISTENT)?;
    let mut peer = Command::new(&program)
        .args([Scratch::NAME, QUEUE])
        .env("PAIRMQ_HOME", scratch.home())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .map_err(|error| format!("cannot run {program}: {error}"))?;
    let mut orders = peer.stdin.take().ok_or("no pipe")?;
    let mut answers = BufReader::new(peer.stdout.take().ok_or("no pipe")?).lines();

    let (mut from_rust, mut from_c) = (Samples::new()?, Samples::new()?);
    // The rounds alternate, so that whatever else the machine does falls on both.
    for _ in 0..ROUNDS {
        from_rust.record(round(|| caller.call())?)?;
        writeln!(orders, "{CALLS_PER_ROUND}")?;
        let answer = answers.next().ok_or_else(|| format!("{program} ended early"))??;
        from_c.record(Duration::from_nanos(answer.parse()?) / CALLS_PER_ROUND)?;
    }
    drop(orders);
    let status = peer.wait()?;
    if !status.success() {
        return Err(format!("{program} ended with {status}").into());
    }

    from_rust.print("baseline: the Rust client")?;
    from_c.print("through libmqm")?;
    table::verdict((from_c.ratio_to(&from_rust) - 1.0) * 100.0, MAX_ADDED_PERCENT, "% added")
}
