//! Rerouting a backlog, against rerouting one a tenth as long.

use std::path::Path;
use std::time::{Duration, Instant};

use checker::{Scratch, wait_until};
use client::{Connection, MessageDescriptor, OpenOptions, PutOptions};

use crate::fixture::BODY;
use crate::{Result, table};

const COUNTS: [u32; 2] = [10_000, 100_000];
const ROUNDS: usize = 3;
const UNIT_MESSAGES: u32 = 1_000;

pub fn run() -> Result {
    table::heading("Rerouting persistent messages that are stuck behind a channel")?;
    let mut medians = Vec::new();
    for count in COUNTS {
        let mut rounds = (0..ROUNDS).map(|_| time_each(count)).collect::<Result<Vec<_>>>()?;
        rounds.sort();
        let (each, slowest_call) = rounds[ROUNDS / 2];
        let figures = format!("{each:>9.2?} each; the slowest other call took {slowest_call:.2?}");
        table::row(&format!("{count} messages"), figures)?;
        medians.push(each);
    }
    table::verdict(medians[1].div_duration_f64(medians[0]), 2.0, "x for each")
}

/// The messages wait for a stopped channel until a local instance appears, so that only their
/// moving is timed, and no sending. The time runs from the first move that is seen.
fn time_each(count: u32) -> Result<(Duration, Duration)> {
    let (host, near) = (member("HOST")?, member("NEAR")?);
    let (host_port, near_port) = (host.listen()?, near.listen()?);
    let channel = |name: &str, kind: &str, port: u16| {
        format!("DEFINE CHANNEL({name}) CHLTYPE({kind}) CLUSTER(C) CONNAME('127.0.0.1({port})')")
    };
    host.mqsc("ALTER QMGR REPOS(C)")?;
    host.mqsc("DEFINE QLOCAL(Q) CLUSTER(C)")?;
    host.mqsc(&channel("TO.HOST", "CLUSRCVR", host_port))?;
    near.mqsc(&channel("TO.NEAR", "CLUSRCVR", near_port))?;
    near.mqsc(&channel("TO.HOST", "CLUSSDR", host_port))?;

    let mut connection = near.connect()?;
    let options = OpenOptions::OUTPUT | OpenOptions::BIND_NOT_FIXED;
    let queue = wait_until("the cluster", || connection.open("Q", options).ok())?;
    near.mqsc("STOP CHANNEL(TO.HOST)")?;
    let is_stopped = || near.mqsc("DISPLAY CLUSQMGR(HOST) WHERE(STATUS EQ STOPPED)").ok();
    wait_until("the channel to stop", is_stopped)?;
    for number in 1..=count {
        let mut descriptor =
            MessageDescriptor { persistence: MessageDescriptor::PERSISTENT, ..Default::default() };
        connection.put(
            queue,
            &mut descriptor,
            PutOptions::SYNCPOINT | PutOptions::ASYNC_RESPONSE,
            BODY,
        )?;
        if number % UNIT_MESSAGES == 0 {
            connection.commit()?;
        }
    }

    near.mqsc("DEFINE QLOCAL(Q) CLUSTER(C) MAXDEPTH(999999999)")?;
    let local = connection.open("Q", OpenOptions::INQUIRE)?;
    let (deadline, mut first, mut slowest) =
        (Instant::now() + checker::PATIENCE, None, Duration::ZERO);
    while Instant::now() < deadline {
        let asked = Instant::now();
        let moved = depth(&mut connection, local)?;
        slowest = slowest.max(asked.elapsed());
        match first {
            Some((began, before)) if moved == count => {
                return Ok((Instant::elapsed(&began) / (count - before), slowest));
            }
            None if moved == count => return Err("they all moved between two looks".into()),
            None if moved > 0 => first = Some((Instant::now(), moved)),
            _ => {}
        }
    }
    Err("the messages were not all rerouted".into())
}

fn member(name: &str) -> Result<Scratch> {
    let executables = Path::new(env!("CARGO_BIN_EXE_pairmq")).parent().ok_or("no folder")?;
    let scratch = Scratch::named_in(name, Path::new(env!("CARGO_TARGET_TMPDIR")), executables)?;
    scratch.create(&[])?;
    scratch.start()?;
    Ok(scratch)
}

fn depth(connection: &mut Connection, queue: client::Queue) -> Result<u32> {
    match connection.inquire(queue, &[libmqm_sys::MQIA_CURRENT_Q_DEPTH])?[..] {
        [client::Attribute::Integer(depth)] => Ok(depth.try_into()?),
        _ => Err("the depth is not a number".into()),
    }
}
