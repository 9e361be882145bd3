//! The primary supervisor: one loop, which waits for events and then steers.
//!
//! It may be killed between any two lines. So each change is checkpointed before anyone can see
//! its effect, and each handler is written to be run again, by a successor, from its start.

mod agents;
mod burial;
mod callers;
mod children;
mod events;
mod lifecycle;
mod notices;
mod partner;
mod replica;
mod services;
mod status;
mod tcp;

use std::collections::BTreeMap;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::time::{Duration, Instant};

use ipc::socket::{self, Received};
use ipc::{PidFd, clock};
use process::Step;
use process::slot::Slot;
use protocol::operator::EndMode;
use tracing::{info, warn};

use self::callers::Callers;
use self::children::Watch;
use self::events::{Events, Source};
use self::partner::Partner;
use crate::death::Grounds;
use crate::hangs::Ticker;
use crate::ledger::Seat;
use crate::limits::Limits;
use crate::restart::{FAILURES_MAX, Streak, Verdict};
use crate::run::{Inheritance, Run, Supervisor};
use crate::scribe::Scribe;
use crate::state::{Change, State, Subject};
use crate::table::{self, Kind, Post, Service};

/// While something is missing, the loop looks this often for a filled backup or a delay's end.
const UNPROTECTED_LOOK: Duration = Duration::from_millis(5);

/// What a backup brings with it.
#[derive(Debug)]
pub struct Handover {
    pub state: State,
    pub began: Instant,
    /// Set if the backup killed the primary.
    pub grounds: Option<Grounds>,
}

/// Only `state` is checkpointed. A successor rebuilds the rest, or starts counting afresh.
pub struct Primary {
    run: Run,
    state: State,
    this: Supervisor,
    seat: Seat,
    slot: Slot,
    partner: Option<Partner>,
    reaper: OwnedFd,
    reaper_lives: bool,
    scribe: Scribe,
    events: Events,
    limits: Limits,
    posts: Vec<Post>,
    /// By port, one for each child.
    watches: BTreeMap<u16, Watch>,
    /// By port: when a post fell vacant, until its successor is ready.
    vacancies: BTreeMap<u16, Instant>,
    callers: Callers,
    unprotected_since: Option<Instant>,
    announced_end: Option<EndMode>,
    immediate_end_ticks: u32,
    /// A switchover has begun, and its takeover has not been reported.
    is_switching: bool,
    /// For the cause of failure, if incarnations keep being lost.
    last_controller_death: Option<String>,
}

impl Primary {
    pub fn take_over(
        inheritance: Inheritance,
        handover: Handover,
        scribe: Scribe,
    ) -> io::Result<Self> {
        let Inheritance { run, reaper, seat, started, primary: predecessor } = inheritance;
        let pid = std::process::id();
        let posts = table::posts(handover.state.settings.as_deref());
        let mut primary = Self {
            state: handover.state,
            this: Supervisor { pid, started, pidfd: PidFd::open(pid).step("open a pidfd")? },
            seat,
            slot: run.ledger.slot(seat),
            partner: None,
            reaper,
            reaper_lives: true,
            scribe,
            events: Events::new()?,
            limits: Limits::of_this_process(posts.len()),
            posts,
            watches: BTreeMap::new(),
            vacancies: BTreeMap::new(),
            callers: Callers::default(),
            unprotected_since: Some(handover.began),
            announced_end: None,
            immediate_end_ticks: 0,
            is_switching: false,
            last_controller_death: None,
            run,
        };
        primary.events.watch(&primary.reaper, Source::Reaper)?;
        primary.listen()?;
        primary.welcome_newest_lifeline();
        for port in primary.state.children.keys().copied().collect::<Vec<_>>() {
            primary.adopt(port)?;
        }
        if let Some(predecessor) = predecessor {
            let (from, took) = (predecessor.pid, handover.began.elapsed());
            info!("took over from supervisor {from} in {took:.1?}");
            primary.run.ledger.takeovers().note(None, pid, took, false);
            primary.await_predecessor(predecessor, handover.grounds)?;
        }
        Ok(primary)
    }

    /// Returns when the queue manager has ended.
    pub fn serve(mut self) -> io::Result<()> {
        let mut ticker = Ticker::new(Instant::now());
        loop {
            self.slot.beat();
            if ticker.take_tick(Instant::now()) {
                self.tick()?;
            }
            self.steer()?;
            if self.has_ended() {
                self.finish();
                return Ok(());
            }
            if self.makes_way_for_new_settings() {
                return Ok(());
            }
            let longest = self.unprotected_since.map_or(Duration::MAX, |_| UNPROTECTED_LOOK);
            for source in self.events.wait(ticker.time_left(Instant::now()).min(longest))? {
                self.slot.beat();
                match source {
                    Source::Listener => self.accept_callers()?,
                    Source::Caller(number) => self.hear_caller(number)?,
                    Source::Control(port) => self.hear_child(port)?,
                    Source::Exit(port) => self.bury(port)?,
                    Source::PartnerExit => self.bury_partner()?,
                    Source::Reaper => self.hear_reaper()?,
                }
            }
        }
    }

    fn tick(&mut self) -> io::Result<()> {
        if self.announced_end == Some(EndMode::Immediate) {
            self.immediate_end_ticks += 1;
        }
        self.tick_partner()?;
        self.tick_children()?;
        self.retire_idle_agents()?;
        self.tick_callers()
    }

    /// Tells the backup, and then changes the state.
    fn checkpoint(&mut self, change: Change, descriptors: Vec<OwnedFd>) -> io::Result<()> {
        if let Some(partner) = &mut self.partner {
            let borrowed: Vec<_> = descriptors.iter().map(AsFd::as_fd).collect();
            partner.feed(&change, &borrowed, &self.slot)?;
        }
        self.state.apply(change, descriptors.into())
    }

    fn record(&mut self, change: Change) -> io::Result<()> {
        self.checkpoint(change, Vec::new())
    }

    /// Counts the end of an attempt, and ends the queue manager if there is no hope for the next.
    fn judge(
        &mut self,
        subject: Subject,
        verdict: Verdict,
        started: Duration,
        cause: &str,
    ) -> io::Result<()> {
        // Local applications do well without any worker, so a failing one is only slowed down.
        let is_worker = matches!(subject, Subject::Child(Service { kind: Kind::Worker(_), .. }));
        let is_spared = match verdict {
            Verdict::Blameless => false,
            _ if subject == Subject::Child(Kind::WEB.service()) => true,
            _ => is_worker && verdict == Verdict::Failure && self.run.ledger.last_running() > 0,
        };
        let verdict = if is_spared { Verdict::Shortage } else { verdict };
        let before = self.state.streak(subject);
        let streak = before.after(verdict, started, clock::monotonic());
        if verdict == Verdict::Permanent {
            self.run.ledger.fail(cause);
        } else if streak.is_exhausted() {
            self.run.ledger.fail(&format!("{FAILURES_MAX} failures in a row; the last: {cause}"));
        }
        if streak == before { Ok(()) } else { self.record(Change::Streak(subject, streak)) }
    }

    /// Forgets earlier failures, if an attempt that began at `started` has stayed up.
    fn forgive(&mut self, subject: Subject, started: Duration) -> io::Result<()> {
        if self.state.streak(subject).is_broken_by(started, clock::monotonic()) {
            self.judge(subject, Verdict::Blameless, started, "")?;
        }
        Ok(())
    }

    fn may_start(&self, subject: Subject) -> bool {
        let streak = self.state.streak(subject);
        let is_web = subject == Subject::Child(Kind::WEB.service());
        let delay = if is_web { Streak::long_delay } else { Streak::delay };
        !streak.is_exhausted() && delay(streak, clock::monotonic()).is_zero()
    }

    /// The reaper's byte only wakes the loop, which then finds the news in the ledger.
    fn hear_reaper(&mut self) -> io::Result<()> {
        if let Received::HungUp = socket::receive(&self.reaper, &mut [0]).step("hear the reaper")? {
            warn!("the reaper, {}, has gone; the queue manager carries on", self.run.reaper_pid);
            self.reaper_lives = false;
            self.events.forget(&self.reaper);
        }
        Ok(())
    }
}
