//! The primary's loop.

use std::io;
use std::time::Duration;

use ipc::clock;
use pair::{Pair, Primary};
use process::{Failure, Member, Notice, Port, Report, Sleeper, fault};
use protocol::controller::{FromController, Job, Lane, SignalId, ToController};
use protocol::ids::JobNumber;
use protocol::link::Notification;

use crate::lifelines::Lifelines;
use crate::timers::{Record, Timers};

/// Jobs or timers in one turn, so that a flood of either cannot starve the other or the heartbeat.
const BATCH_MAX: usize = 256;
/// A backup cannot ring this process's bell, so a pair that lacks one looks for it this often.
const UNPROTECTED_SLEEP: Duration = Duration::from_millis(10);

struct Manager {
    pair: Pair,
    primary: Primary<Timers>,
    member: Member,
    port: Port,
    lifelines: Lifelines,
}

pub fn serve(pair: Pair, mut primary: Primary<Timers>, member: Member) -> Result<(), Failure> {
    if let Some(takeover) = primary.takeover() {
        member.report(Report::TookOver(takeover.duration));
        tracing::info!("the backup signal manager took over, with every timer");
    } else {
        primary.checkpoint([Record::Generation(member.id().launch)]);
    }
    let mut port = Port::attach(&member);
    let lifelines = Lifelines::new(Sleeper::new(&member, &port)?);
    port.send(&ToController::SignalManagerUp {
        instance: member.instance(),
        generation: primary.state().generation(),
        since_us: clock::monotonic_us(),
    });
    port.flush();
    member.report(Report::Ready);
    Ok(Manager { pair, primary, member, port, lifelines }.run()?)
}

impl Manager {
    fn run(mut self) -> io::Result<()> {
        let mut ready = Vec::new();
        loop {
            ready.drain(..).try_for_each(|number| self.lifelines.attend(number))?;
            let is_stopping = self.read_notices()?;
            self.do_jobs()?;
            if is_stopping {
                return Ok(());
            }
            self.expire();
            self.lifelines.ask(&self.member);
            for job in std::mem::take(&mut self.lifelines.done) {
                self.answer(job);
            }
            let timeout = if self.primary.attend() { Duration::ZERO } else { self.time_to_sleep() };
            self.lifelines.sleeper.sleep(&self.member, &mut self.port, timeout, &mut ready);
        }
    }

    /// True if one says to stop.
    fn read_notices(&mut self) -> io::Result<bool> {
        while self.member.has_notice()
            && let Some(notice) = self.member.notice()
        {
            match notice {
                Notice::Stop => return Ok(true),
                Notice::Lifeline { number, connection, socket } => {
                    self.lifelines.add(number, connection, socket)?;
                }
                Notice::NoLifeline(connection) => self.lifelines.close(connection),
                _ => {}
            }
        }
        Ok(false)
    }

    fn do_jobs(&mut self) -> io::Result<()> {
        for _ in 0..BATCH_MAX {
            let Some(message) = self.port.receive() else { break };
            let FromController::Job { number, job, .. } = message else { continue };
            match job {
                Job::StartTimer { signal, deadline_us } => {
                    self.lifelines.want(signal.connection);
                    fault::point("signals.starting");
                    self.primary.checkpoint([Record::Timer(signal, Some(deadline_us))]);
                    fault::point("signals.started");
                    self.answer(number);
                }
                Job::StopTimer { signal } => {
                    self.stop_timer(signal);
                    self.answer(number);
                }
                Job::Notify { signal, reason } => {
                    self.stop_timer(signal);
                    let notification = Notification::new(signal.sync, reason);
                    self.lifelines.notify(signal.connection, number, notification)?;
                }
                other => unreachable!("{other:?} is not for a signal manager"),
            }
        }
        Ok(())
    }

    fn expire(&mut self) {
        let now_us = clock::monotonic_us();
        for _ in 0..BATCH_MAX {
            let due = self.primary.state().earliest().filter(|&(at_us, _)| at_us <= now_us);
            let Some((_, signal)) = due.filter(|_| !self.port.is_backed_up()) else { return };
            fault::point("signals.expiring");
            self.port.send(&ToController::SignalExpired(signal));
            // Only what is in the ring would outlive this process. Otherwise it is said again.
            if !self.port.is_backed_up() {
                fault::point("signals.expired");
                self.stop_timer(signal);
            }
        }
    }

    fn stop_timer(&mut self, signal: SignalId) {
        if self.primary.state().has(signal) {
            self.primary.checkpoint([Record::Timer(signal, None)]);
        }
    }

    fn answer(&mut self, job: JobNumber) {
        self.port.send(&ToController::Done { lane: Lane::Signals(self.member.instance()), job });
    }

    /// The sleeper cuts it short for a heartbeat, or to retry a full ring.
    fn time_to_sleep(&self) -> Duration {
        let awaits_backup = self.member.is_paired() && !self.pair.status().protected;
        let longest = if awaits_backup { UNPROTECTED_SLEEP } else { Duration::MAX };
        let next = self.primary.state().earliest().filter(|_| !self.port.is_backed_up());
        let due_in = |(at_us, _)| Duration::from_micros(at_us).saturating_sub(clock::monotonic());
        next.map_or(longest, due_in).min(longest)
    }
}
