//! `amqaudit` on a replica: "synced" means on a Raft quorum. The consensus is openraft's.
//!
//! | Thread | Does |
//! |---|---|
//! | main | Opens the stores and, once this member leads, does the controller's jobs |
//! | raft | Runs openraft and its connections, and writes the log |
//! | pulse | Watches the other members, and holds the `steward`. It never waits for the disk |
//! | upkeep | Writes the queue manager's own journal behind the log |
//! | desk | Answers commands |
//!
//! It tells the supervisor only that it is leading or deposed. `docs/replication.md` has the argument.

mod desk;
mod members;
mod net;
mod node;
mod office;
mod raft;
mod repair;
mod roll;
mod settled;
mod steward;
mod storage;
mod trimming;

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;
use std::{io, thread};

use journal::store::{Opening, Position};
use process::board::Milestone;
use process::{Board, Failure, Member, Notice, Port, Report, Step};
use replica::Config;
use tokio::runtime::{Builder, Runtime};
use tracing::error;

use crate::node::{Core, Node};
use crate::raft::Raft;
use crate::storage::{Bookmark, Log, Machine};

const DAMAGED_LOOK: Duration = Duration::from_millis(50);

pub fn serve(mut member: Member, port: std::net::TcpListener) -> Result<(), Failure> {
    journal::beat_while_busy(&member)?;
    let config = Config::load(member.folder())?.ok_or(io::Error::other("it is no replica"))?;
    let node = Arc::new(Node::new(member.folder().clone(), config, member.herald())?);
    start_pulse(&node, port)?;
    let path = replica::desk::socket_path(&node.folder);
    let desk = ipc::socket::listen(&path).step(format_args!("listen at {}", path.display()))?;
    spawn(&node, "desk", move |node| Ok(desk::serve(node, &desk)?))?;

    let mut port = Port::attach(&member);
    let Some((machine, log)) = open_stores(&node, &mut member, &mut port)? else { return Ok(()) };
    if member.board().has_reached(Milestone::Running) {
        machine.take_memo();
    }
    // So that a member which counts as caught up is quick to succeed the leader. Without a leader,
    // the others may be waiting for this one.
    while node.roll.pulses().values().any(|it| it.leads) && machine.learn()? {}
    start_raft(&node, machine.clone(), log.clone())?;
    let written = machine.clone();
    spawn(&node, "upkeep", move |node| {
        Ok(storage::upkeep::run(&written, &log, |spare| {
            node.spare_mebibytes.store(spare, Relaxed)
        })?)
    })?;

    // A leader's new journal is ready only once it can commit.
    if node.office().is_none() {
        member.report(Report::Ready);
    }
    if wait_until(&node, (&mut member, &mut port), process::BEAT, || is_set(&node.is_serving))? {
        journal::serve_from(office::Quorum::new(Arc::clone(&node)), member, port)?;
    }
    Ok(machine.flush()?)
}

fn is_set(flag: &AtomicBool) -> bool {
    flag.load(Acquire)
}

/// False if the process is told to stop first.
fn wait_until(
    node: &Node,
    (member, port): (&mut Member, &mut Port),
    pause: Duration,
    is_over: impl Fn() -> bool,
) -> Result<bool, Failure> {
    while !is_over() {
        node.check()?;
        port.wait(member, pause);
        while let Some(notice) = member.notice() {
            if matches!(notice, Notice::Stop) {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

/// None if the process is told to stop first.
fn open_stores(
    node: &Node,
    member: &mut Member,
    port: &mut Port,
) -> Result<Option<(Machine, Log)>, Failure> {
    let positions = [Board::journal_position, Board::log_position];
    let open = |member: &Member| {
        storage::open(&node.folder, positions.map(|it| bookmark(member.board(), it)))
    };
    let damage = match open(member) {
        Err(error) if error.is_damage() && node.identity().group.is_some() => error,
        opened => return Ok(Some(opened?)),
    };
    error!("{damage}; this replica takes no part until it hears a leader to copy from");
    node.is_damaged.store(true, Relaxed);
    node.news.notify_one();
    member.report(Report::Ready);
    let may_repair = || node.office().is_none() && repair::has_source(node);
    if !wait_until(node, (member, port), DAMAGED_LOOK, may_repair)? {
        return Ok(None);
    }
    positions.iter().for_each(|position| position(member.board()).store(0, Release));
    repair::start_afresh(node)?;
    node.is_damaged.store(false, Relaxed);
    Ok(Some(open(member)?))
}

/// After a predecessor, only what it saw synced is believed.
fn bookmark(board: &Board, position: fn(&Board) -> &AtomicU64) -> Bookmark {
    let opening =
        Position::new(position(board).load(Acquire)).map_or(Opening::Cold, Opening::Restart);
    let board = board.clone();
    Bookmark { opening, note: Arc::new(move |synced| position(&board).store(synced, Release)) }
}

fn start_pulse(node: &Arc<Node>, port: std::net::TcpListener) -> io::Result<()> {
    let runtime = new_runtime()?;
    port.set_nonblocking(true)?;
    spawn(node, "pulse", move |node| {
        runtime.block_on(async {
            tokio::spawn(net::server::serve(Arc::clone(node), port.try_into()?));
            for name in node.roll.peers().into_keys() {
                tokio::spawn(net::watcher::watch(Arc::clone(node), name));
            }
            steward::run(Arc::clone(node)).await;
            Ok(())
        })
    })
}

fn start_raft(node: &Arc<Node>, machine: Machine, log: Log) -> Result<(), Failure> {
    let (runtime, id) = (new_runtime()?, node.identity().id);
    if node.office().is_none() {
        log.forget_winning(id);
    }
    let callers = net::Callers(Arc::clone(node));
    let started = runtime.block_on(async {
        let raft = Raft::new(id, raft::config(), callers, log.clone(), machine.clone()).await?;
        // Its metrics are true only once it has answered something.
        raft.is_initialized().await.map(|_| raft)
    });
    let raft = started.map_err(|error| Failure::Transient(error.to_string()))?;
    node.core.get_or_init(|| Core { raft, machine, log, runtime: runtime.handle().clone() });
    node.news.notify_one();
    Ok(spawn(node, "raft", move |node| {
        runtime.spawn(trimming::keep_short(Arc::clone(node)));
        let (members, office) = (members::keep(Arc::clone(node)), office::take(Arc::clone(node)));
        runtime.block_on(async { tokio::try_join!(members, office) }).map(drop)
    })?)
}

fn new_runtime() -> io::Result<Runtime> {
    Builder::new_current_thread().enable_all().build()
}

/// Its failure ends the process.
fn spawn(
    node: &Arc<Node>,
    name: &str,
    work: impl FnOnce(&Arc<Node>) -> Result<(), Failure> + Send + 'static,
) -> io::Result<()> {
    let node = Arc::clone(node);
    let run = move || work(&node).unwrap_or_else(|failure| node.fail(failure));
    thread::Builder::new().name(name.to_owned()).spawn(run).map(drop)
}
