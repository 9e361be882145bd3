//! The journal process's loop.

use std::net::TcpListener;
use std::process::ExitCode;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::thread;
use std::time::Duration;

use ipc::Region;
use ipc::clock::monotonic;
use process::{BEAT, Failure, Member, Notice, Port, Report};
use protocol::controller::FromController;

use crate::disk::{RealDisk, activity};
use crate::service::Service;
use crate::storage::Storage;
use crate::store::{self, Opening, Options, Position, Store};

/// Upkeep that can wait does so until no job has come for this long.
const QUIET: Duration = Duration::from_millis(2);

impl From<store::Error> for Failure {
    fn from(error: store::Error) -> Self {
        if error.is_permanent() {
            Self::Permanent(error.to_string())
        } else {
            Self::Transient(error.to_string())
        }
    }
}

/// A replica is left to `replicate`, with the port at which its peers call.
pub fn main(replicate: fn(Member, TcpListener) -> Result<(), Failure>) -> ExitCode {
    process::run(|mut member| match member.take_replica_port() {
        Some(port) => replicate(member, port),
        None => serve(member),
    })
}

fn serve(member: Member) -> Result<(), Failure> {
    beat_while_busy(&member)?;
    let (store, port) = (open(&member)?, Port::attach(&member));
    crate::refuse_replicas(&store, member.folder()).map_err(Failure::Permanent)?;
    serve_from(store, member, port)
}

/// Does the controller's jobs until the process is told to stop.
pub fn serve_from(
    storage: impl Storage,
    mut member: Member,
    mut port: Port,
) -> Result<(), Failure> {
    let arena =
        member.take_journal_arena().ok_or(Failure::Transient("no arena was set up".into()))?;
    let mut service = Service::new(storage, Region::open(arena)?)?;
    let figures = member.board().journal_figures();
    service.figures = Some(figures.clone());

    member.report(Report::Ready);
    let mut last_job = monotonic();
    loop {
        while let Some(message) = port.receive() {
            if let FromController::Job { lane, number, job } = message {
                activity::step();
                last_job = monotonic();
                service.accept(lane, number, job, last_job)?;
                send_replies(&mut service, &mut port);
            }
        }
        service.storage.check()?;
        service.attend(monotonic())?;
        send_replies(&mut service, &mut port);
        let is_due = |store: &mut Store<_>| store.is_behind() || monotonic() >= last_job + QUIET;
        if service.storage.in_care().is_some_and(is_due) {
            service.maintain()?;
            send_replies(&mut service, &mut port);
        }

        let (live_bytes, disk_bytes) = service.storage.sizes();
        figures.set_sizes(live_bytes, disk_bytes);

        let upkeep = service.storage.in_care().filter(|store| store.wants_maintenance());
        let upkeep = upkeep.map(|_| last_job + QUIET);
        let deadline = service.next_deadline().into_iter().chain(upkeep).min();
        port.wait(&member, deadline.map_or(BEAT, |at| at.saturating_sub(monotonic())));
        while member.has_notice()
            && let Some(notice) = member.notice()
        {
            if matches!(notice, Notice::Stop) {
                return Ok(service.close()?);
            }
        }
    }
}

/// After a predecessor, only what it saw synced is believed. The board remembers how far that is.
fn open(member: &Member) -> store::Result<Store<RealDisk>> {
    let board = member.board().clone();
    let opening = Position::new(board.journal_position().load(Acquire))
        .map_or(Opening::Cold, Opening::Restart);
    let on_synced =
        move |position: Position| board.journal_position().store(position.get(), Release);
    Store::open(
        RealDisk::new(member.folder().journal()),
        Options::default(),
        opening,
        Box::new(on_synced),
    )
}

/// A slow disk is not a hang: a successor would only wait for the same disk.
pub fn beat_while_busy(member: &Member) -> std::io::Result<()> {
    let (mut watcher, heartbeat) = (activity::Watcher::default(), member.heartbeat());
    thread::Builder::new().name("heartbeat".to_owned()).spawn(move || {
        loop {
            thread::sleep(BEAT);
            if watcher.sees_life() {
                heartbeat.beat();
            }
        }
    })?;
    Ok(())
}

fn send_replies(service: &mut Service<impl Storage>, port: &mut Port) {
    service.replies.drain(..).for_each(|reply| port.send(&reply));
    port.flush();
}
