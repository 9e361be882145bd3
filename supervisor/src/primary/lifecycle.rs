//! Moving the queue manager from phase to phase.
//!
//! ```text
//! Clearing ──► Starting ──► Running
//!    ▲────────────┴────────────┘       the controllers' state is lost
//!
//! any phase ──► Stopping               a failure, or an end that may go ahead
//! ```

use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::time::Instant;

use ipc::{Region, clock, socket};
use mqi::Reason;
use nix::sys::socket::{Shutdown, shutdown};
use process::board::Milestone;
use process::run_state::RunState;
use process::{Board, JOURNAL_ARENA_BYTES, Step, fault};
use protocol::ids::SyncId;
use protocol::link::Notification;
use protocol::operator::EndMode;
use tracing::{error, info, warn};
use zerocopy::IntoBytes;

use super::Primary;
use crate::death::Grounds;
use crate::restart::Verdict;
use crate::state::{Change, Child, Phase, Subject};
use crate::table::Kind;

/// An immediate end waits 30 seconds for calls in progress, which a stalled disk could hold up.
const IMMEDIATE_END_TICKS_MAX: u32 = 120;

impl Primary {
    /// Does whatever the state calls for. It runs after every batch of events.
    pub(super) fn steer(&mut self) -> io::Result<()> {
        self.announce_end()?;
        self.step_down_if_deposed()?;
        if self.state.is_serving() && self.is_state_lost() {
            self.abandon_incarnation()?;
        }
        if self.state.phase != Phase::Stopping && self.must_stop() {
            self.record(Change::Phase(Phase::Stopping))?;
            fault::point("supervisor.ending");
        }
        if !self.has_ended() {
            self.keep_a_backup()?;
        }
        if self.state.phase == Phase::Clearing {
            self.run.lock.set_replica(self.is_replica())?;
            self.kill_all(Grounds::IncarnationOver)?;
            if self.state.children.is_empty() && self.may_start(Subject::Incarnation) {
                self.begin_incarnation()?;
            }
        }
        if self.state.is_serving() {
            self.kill_evicted_backups()?;
            self.fill_vacant_posts()?;
        } else if self.state.phase == Phase::Stopping {
            self.stop_the_last_kind()?;
        }
        self.note_protection()
    }

    /// The primary lock is free both when the state is lost and just before a takeover. Only a
    /// controller that joins can tell which, unless there is no controller left at all.
    fn is_state_lost(&self) -> bool {
        let Some(pair) = self.state.controllers() else { return false };
        let is_reported = self.state.current().board.has_reached(Milestone::StateLost);
        let is_deserted = pair.epoch > 0 && pair.primary.is_none() && pair.backup.is_none();
        is_deserted && (is_reported || self.state.children_of(Kind::Controller).next().is_none())
    }

    fn abandon_incarnation(&mut self) -> io::Result<()> {
        let mut cause = "the controllers' state is lost".to_owned();
        error!("{cause}; ending every process, to recover from the journal");
        cause.extend(self.last_controller_death.iter().map(|death| format!(" (earlier, {death})")));
        let incarnation = self.state.current();
        let has_run = incarnation.board.has_reached(Milestone::Running);
        let verdict = if has_run { Verdict::Blameless } else { Verdict::Failure };
        self.judge(Subject::Incarnation, verdict, incarnation.started, &cause)?;
        self.vacancies.clear();
        self.is_switching = false;
        self.record(Change::Phase(Phase::Clearing))?;
        fault::point("supervisor.clearing");
        Ok(())
    }

    /// An application that waits for a signal makes no call, and would never learn of the loss.
    fn wake_applications(&self) {
        let broken = Notification::new(SyncId(0), Reason::CONNECTION_BROKEN);
        for lifeline in self.state.lifelines.values() {
            if socket::send(&lifeline.socket, broken.as_bytes(), &[]).is_err() {
                // It is full, or its application has gone. An end of file needs no room.
                let _ = shutdown(lifeline.socket.as_raw_fd(), Shutdown::Write);
            }
        }
    }

    /// For callbacks, which hear of an end without making a call. A successor warns again.
    fn warn_applications(&self, mode: EndMode) {
        let warning = Notification::new(Notification::ENDING, mode.reason());
        for lifeline in self.state.lifelines.values() {
            // An application that lets its lifeline fill is not listening.
            let _ = socket::send(&lifeline.socket, warning.as_bytes(), &[]);
        }
    }

    fn begin_incarnation(&mut self) -> io::Result<()> {
        if self.state.incarnation.is_some() {
            self.wake_applications();
        }
        let started = clock::monotonic();
        match create_regions() {
            Ok(regions) => {
                info!("incarnation {} begins", self.run.ledger.next_incarnation());
                self.checkpoint(Change::Incarnation { started }, regions)?;
                fault::point("supervisor.incarnated");
                Ok(())
            }
            Err(error) => {
                error!("{error}");
                self.judge(Subject::Incarnation, Verdict::Failure, started, &error.to_string())
            }
        }
    }

    fn note_protection(&mut self) -> io::Result<()> {
        if !self.is_complete() {
            self.unprotected_since.get_or_insert_with(Instant::now);
            return Ok(());
        }
        let Some(since) = self.unprotected_since.take() else { return Ok(()) };
        if self.is_standby() {
            self.run.ledger.note_running();
            return Ok(());
        }
        let standing = if self.has_controller_pair() { "protected" } else { "complete" };
        if self.state.phase == Phase::Running {
            info!("{standing} again after {:.1?}", since.elapsed());
            return Ok(());
        }
        // In this order, whoever sees "Running" can connect.
        self.run.ledger.note_running();
        self.run.lock.advance(RunState::Running)?;
        self.run.lock.set_replica(false)?;
        info!("running and {standing} after {:.1?}", since.elapsed());
        self.record(Change::Phase(Phase::Running))
    }

    /// Passes an end that the ledger holds on to the run state and the controller.
    pub(super) fn announce_end(&mut self) -> io::Result<()> {
        let Some(mode) = self.run.ledger.end_mode().filter(|&it| Some(it) != self.announced_end)
        else {
            return Ok(());
        };
        let state = match mode {
            EndMode::Controlled => RunState::Quiescing,
            EndMode::Immediate => RunState::EndingImmediately,
            EndMode::Preemptive => RunState::EndingPreemptively,
        };
        info!("an end has been asked for: {state}");
        self.run.lock.advance(state)?;
        if let Some(incarnation) = &self.state.incarnation {
            incarnation.board.request_end(mode);
        }
        self.announced_end = Some(mode);
        self.warn_applications(mode);
        fault::point("supervisor.end_requested");
        Ok(())
    }

    fn must_stop(&self) -> bool {
        if self.immediate_end_ticks >= IMMEDIATE_END_TICKS_MAX {
            warn!("calls in progress have not finished in time; stopping all the same");
            return true;
        }
        match self.announced_end {
            _ if self.run.ledger.has_failed() => true,
            None => false,
            Some(EndMode::Preemptive) => true,
            // Until the controller runs there are no connections to wait for.
            Some(EndMode::Controlled | EndMode::Immediate) => {
                !self.state.is_serving()
                    || !self.has_reached(Milestone::Running)
                    || self.has_reached(Milestone::Finished)
            }
        }
    }

    fn stop_the_last_kind(&mut self) -> io::Result<()> {
        if self.run.ledger.has_failed() {
            self.run.lock.advance(RunState::EndingImmediately)?;
        }
        if self.announced_end == Some(EndMode::Preemptive) {
            return self.kill_all(Grounds::PreemptiveEnd);
        }
        let Some(kind) = self.state.children.values().map(Child::kind).max() else { return Ok(()) };
        let (primaries, others) = self.ports_by_role(self.state.children_of(kind));
        let ports = if others.is_empty() { primaries } else { others };
        ports.into_iter().try_for_each(|port| self.stop_child(port))
    }

    fn kill_all(&mut self, grounds: Grounds) -> io::Result<()> {
        let (primaries, others) = self.ports_by_role(self.state.children.values().rev());
        others.into_iter().chain(primaries).try_for_each(|port| self.kill_child(port, grounds))
    }

    /// The primaries' ports, and the others. Primaries go last, so that nobody takes over.
    fn ports_by_role<'a>(&self, children: impl Iterator<Item = &'a Child>) -> (Vec<u16>, Vec<u16>) {
        children
            .map(Child::port)
            .partition(|port| self.state.is_primary(&self.state.children[port]))
    }

    pub(super) fn has_ended(&self) -> bool {
        self.state.phase == Phase::Stopping && self.state.children.is_empty()
    }

    /// The reaper records the ending too, but it may have been killed. The backup goes last, so
    /// that it can finish this if the primary dies.
    pub(super) fn finish(mut self) {
        let (state, cause) = self.run.ledger.ending().expect("only an ending stops the children");
        info!("queue manager {}: {state}", self.run.folder.name());
        fault::point("supervisor.ended");
        crate::strangers::remove_sockets(&self.run.folder);
        self.scribe.record_ending(state, cause);
        self.dismiss_partner();
    }
}

/// The descriptors of a new board and a new journal arena.
fn create_regions() -> io::Result<Vec<OwnedFd>> {
    let board = Board::create()?;
    let arena = (usize::try_from(JOURNAL_ARENA_BYTES).map_err(io::Error::other))
        .and_then(|bytes| Region::create("pairmq-journal-arena", bytes))
        .step("create the journal's arena")?;
    let regions = [board.as_fd(), arena.as_fd()];
    regions.iter().map(|region| region.try_clone_to_owned().step("copy a descriptor")).collect()
}
