//! What connections over TCP cost in memory.

use checker::usage::memory_kib;
use client::{MessageDescriptor, OpenOptions, PutOptions};
use nix::sys::resource::{Resource, getrlimit, setrlimit};

use crate::fixture::{self, BODY};
use crate::{Result, table};

const CONNECTIONS: u32 = 2000;
const MAX_KIB_PER_CONNECTION: f64 = 256.0;

pub fn memory() -> Result {
    table::heading(&format!("{CONNECTIONS} TCP connections that have each put a message; Pss"))?;
    allow_many_descriptors()?;
    let scratch = fixture::queue_manager()?;
    scratch.mqsc("DEFINE QLOCAL(HELD)")?;
    let connect = scratch.client(scratch.admit_clients()?);
    let weigh = || [scratch.processes(), vec![std::process::id()]].map(|it| memory_kib(&it) as f64);
    let [server_before, client_before] = weigh();
    let hold = |_| {
        let mut connection = connect.connect()?;
        let queue = connection.open("HELD", OpenOptions::OUTPUT)?;
        connection.put(queue, &mut MessageDescriptor::default(), PutOptions::NONE, BODY)?;
        Ok(connection)
    };
    let held = (0..CONNECTIONS).map(hold).collect::<Result<Vec<_>>>()?;
    let each = |kib: f64| kib / f64::from(CONNECTIONS);
    let [server, client] = weigh();
    let (server, client) = (server - server_before, client - client_before);
    table::row("baseline: no connection", format!("{server_before} KiB in the queue manager"))?;
    table::row("in the client", format!("{:.0} KiB each", each(client)))?;
    drop(held);
    table::verdict(each(server), MAX_KIB_PER_CONNECTION, "KiB each")
}

pub fn allow_many_descriptors() -> Result {
    let (_, most) = getrlimit(Resource::RLIMIT_NOFILE)?;
    Ok(setrlimit(Resource::RLIMIT_NOFILE, most, most)?)
}
