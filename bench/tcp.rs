//! What connections over TCP cost in memory.

use std::fs;

use checker::Scratch;
use client::{MessageDescriptor, OpenOptions, PutOptions};
use nix::sys::resource::{Resource, getrlimit, setrlimit};

use crate::fixture::{self, BODY};
use crate::{Result, table};

const CONNECTIONS: u32 = 2000;
const MAX_KIB_PER_CONNECTION: f64 = 256.0;

pub fn memory() -> Result {
    table::heading(&format!("{CONNECTIONS} TCP connections that have each put a message; Pss"))?;
    let (_, most) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, most, most)?;
    let scratch = fixture::queue_manager()?;
    scratch.mqsc("DEFINE QLOCAL(HELD)")?;
    let connect = scratch.client(scratch.admit_clients()?);
    let (server_before, client_before) = (server_kib(&scratch), pss_kib(std::process::id()));
    let hold = |_| {
        let mut connection = connect.connect()?;
        let queue = connection.open("HELD", OpenOptions::OUTPUT)?;
        connection.put(queue, &mut MessageDescriptor::default(), PutOptions::NONE, BODY)?;
        Ok(connection)
    };
    let held = (0..CONNECTIONS).map(hold).collect::<Result<Vec<_>>>()?;
    let each = |kib: f64| kib / f64::from(CONNECTIONS);
    let (server, client) =
        (server_kib(&scratch) - server_before, pss_kib(std::process::id()) - client_before);
    table::row("baseline: no connection", format!("{server_before} KiB in the queue manager"))?;
    table::row("in the client", format!("{:.0} KiB each", each(client)))?;
    drop(held);
    table::verdict(each(server), MAX_KIB_PER_CONNECTION, "KiB each")
}

fn server_kib(scratch: &Scratch) -> f64 {
    scratch.processes().into_iter().map(pss_kib).sum()
}

/// A process that has just ended has none.
fn pss_kib(pid: u32) -> f64 {
    let rollup = fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).unwrap_or_default();
    let line = rollup.lines().find_map(|line| line.strip_prefix("Pss:"));
    line.and_then(|line| line.split_whitespace().next()?.parse().ok()).unwrap_or(0.0)
}
