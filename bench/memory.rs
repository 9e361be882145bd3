//! The controller's memory for each queued message.

use std::fs;

use checker::Role;
use client::MessageDescriptor;

use crate::fixture::{self, Caller};
use crate::{Result, table};

const MESSAGES: u32 = 2_000_000;
const MAX_BYTES_PER_MESSAGE: f64 = 200.0;

pub fn run() -> Result {
    table::heading("The primary controller's RssAnon; each message has a CorrelId and an expiry")?;
    let scratch = fixture::queue_manager()?;
    let mut caller = Caller::new(&scratch, "DEEP", MessageDescriptor::NOT_PERSISTENT)?;
    let controller = scratch.pid("amqzxma0", Role::Primary)?;
    let empty = status_kib(controller, "RssAnon")?;
    table::row("baseline: empty", format!("{empty} KiB"))?;
    caller.fill(0..MESSAGES)?;
    let full = status_kib(controller, "RssAnon")?;
    table::row(&format!("{MESSAGES} queued"), format!("{full} KiB"))?;
    let bytes_per_message = (full - empty) * 1024.0 / f64::from(MESSAGES);
    table::verdict(bytes_per_message, MAX_BYTES_PER_MESSAGE, "bytes a message")
}

pub fn status_kib(pid: u32, field: &str) -> Result<f64> {
    let path = format!("/proc/{pid}/status");
    let status =
        fs::read_to_string(&path).map_err(|error| format!("cannot read {path}: {error}"))?;
    let line = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
    let number = line.and_then(|line| line.split_whitespace().next());
    Ok(number.ok_or_else(|| format!("{path} has no {field}"))?.parse()?)
}
