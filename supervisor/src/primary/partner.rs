//! The other supervisor: the backup, or just after a takeover, the dying predecessor.

use std::os::fd::{BorrowedFd, OwnedFd};
use std::time::Duration;
use std::{io, thread};

use ipc::{clock, socket};
use nix::libc::ETOOMANYREFS;
use nix::sys::signal::Signal;
use process::slot::Slot;
use process::{Step, control, fault};
use serde::Serialize;
use tracing::{error, warn};

use super::Primary;
use super::children::launch_verdict;
use super::events::Source;
use crate::death::{Death, Grounds};
use crate::hangs::{Silence, TICK};
use crate::run::Supervisor;
use crate::state::{Change, Subject};
use crate::table::SUPERVISOR_EXECUTABLE;
use crate::{health, launch};

/// The primary waits for its backup to read for 2 seconds, counted in its own pauses.
const FEED_PAUSE: Duration = Duration::from_millis(10);
const FEED_PAUSES_MAX: u32 = 200;

#[derive(Debug)]
pub struct Partner {
    pub process: Supervisor,
    slot: Slot,
    /// None for one that is dead or has been killed.
    feed: Option<OwnedFd>,
    silence: Silence,
    grounds: Option<Grounds>,
}

impl Partner {
    pub fn is_backup(&self) -> bool {
        self.feed.is_some()
    }

    pub fn is_filled_backup(&self) -> bool {
        self.is_backup() && self.slot.is_ready()
    }

    /// When this returns, the message is in the backup's socket, or the backup can never run again.
    pub fn feed(
        &mut self,
        message: &impl Serialize,
        descriptors: &[BorrowedFd],
        own_slot: &Slot,
    ) -> io::Result<()> {
        let Some(feed) = &self.feed else { return Ok(()) };
        for _ in 0..FEED_PAUSES_MAX {
            own_slot.beat();
            let Err(error) = control::send(feed, message, descriptors) else { return Ok(()) };
            match error.kind() {
                io::ErrorKind::WouldBlock => _ = socket::wait_writable(feed, Some(FEED_PAUSE))?,
                io::ErrorKind::BrokenPipe | io::ErrorKind::ConnectionReset => {
                    return self.kill(None);
                }
                _ if error.raw_os_error() == Some(ETOOMANYREFS) => thread::sleep(FEED_PAUSE),
                _ => {
                    error!("cannot send a checkpoint to the backup supervisor: {error}");
                    break;
                }
            }
        }
        self.kill(Some(Grounds::FellBehind))
    }

    /// The signal goes first. A hang-up alone would leave a stale backup waiting for the lock.
    fn kill(&mut self, grounds: Option<Grounds>) -> io::Result<()> {
        self.process.pidfd.signal(Signal::SIGKILL).step("kill the backup supervisor")?;
        self.feed = None;
        self.grounds = self.grounds.or(grounds);
        Ok(())
    }
}

impl Primary {
    /// Its seat is free for a new backup only once it has exited.
    pub(super) fn await_predecessor(
        &mut self,
        process: Supervisor,
        grounds: Option<Grounds>,
    ) -> io::Result<()> {
        self.events.watch(&process.pidfd, Source::PartnerExit)?;
        let slot = self.run.ledger.slot(self.seat.other());
        let silence = Silence::default();
        self.partner = Some(Partner { process, slot, feed: None, silence, grounds });
        Ok(())
    }

    pub(super) fn keep_a_backup(&mut self) -> io::Result<()> {
        if self.partner.is_some() || !self.may_start(Subject::Supervisor) {
            return Ok(());
        }
        let seat = self.seat.other();
        let slot = self.run.ledger.slot(seat);
        slot.assign(self.run.ledger.next_launch());
        let launch::Launched { pid, started, pidfd, socket } =
            match launch::launch(launch::supervisor_command(&self.run)) {
                Ok(launched) => launched,
                Err(error) => {
                    error!("{error}");
                    let (verdict, now) = (launch_verdict(&error), clock::monotonic());
                    return self.judge(Subject::Supervisor, verdict, now, &error.to_string());
                }
            };
        let process = Supervisor { pid, started, pidfd: pidfd.into() };
        self.events.watch(&process.pidfd, Source::PartnerExit)?;
        let (feed, silence) = (Some(socket), Silence::default());
        let backup = self.partner.insert(Partner { process, slot, feed, silence, grounds: None });

        let (introduction, descriptors) =
            self.run.introduction(&self.reaper, seat, started, Some(&self.this));
        backup.feed(&introduction, &descriptors, &self.slot)?;
        for (change, descriptors) in self.state.snapshot() {
            backup.feed(&change, &descriptors, &self.slot)?;
        }
        fault::point("supervisor.filling");
        backup.feed(&Change::Filled, &[], &self.slot)
    }

    pub(super) fn tick_partner(&mut self) -> io::Result<()> {
        let Some(backup) = self.partner.as_mut().filter(|partner| partner.is_backup()) else {
            return Ok(());
        };
        backup.silence.tick(backup.slot.take_beat());
        if backup.silence.is_hung() {
            backup.kill(Some(Grounds::Hung))
        } else if backup.is_filled_backup() {
            let started = backup.process.started;
            self.forgive(Subject::Supervisor, started)
        } else {
            Ok(())
        }
    }

    pub(super) fn bury_partner(&mut self) -> io::Result<()> {
        let Some(Partner { process, slot, grounds, .. }) =
            self.partner.take_if(|partner| health::has_exited(&partner.process.pidfd))
        else {
            return Ok(());
        };
        self.events.forget(&process.pidfd);
        let death = Death::examine(&process.pidfd, &slot, process.started, grounds);
        let cause = format!("{SUPERVISOR_EXECUTABLE}[{}] {death}", process.pid);
        warn!("{cause}");
        self.run.ledger.count_restart(None);
        self.judge(Subject::Supervisor, death.verdict(), process.started, &cause)
    }

    /// For the end of the run, when there is nothing left to take over.
    pub(super) fn dismiss_partner(&mut self) {
        if let Some(mut partner) = self.partner.take() {
            let _ = partner.kill(None).and_then(|()| partner.process.pidfd.wait_exit(Some(TICK)));
            partner.process.pidfd.reap();
        }
    }
}
