//! A supervisor until it is the primary: it applies checkpoints, and watches the primary.

use std::os::fd::OwnedFd;
use std::process::ExitCode;
use std::time::Instant;
use std::{io, mem};

use ipc::socket;
use nix::sys::signal::Signal;
use nix::unistd::setsid;
use process::control::{self, Incoming};
use process::slot::Mark;
use process::{Step, fault};
use tracing::warn;

use crate::death::Grounds;
use crate::hangs::{Silence, TICK, Ticker};
use crate::primary::{Handover, Primary};
use crate::run::{Inheritance, Introduction};
use crate::scribe::Scribe;
use crate::state::State;

/// The whole life of a supervisor. `feed` comes from the primary, or from the reaper.
pub fn main(feed: OwnedFd) -> ExitCode {
    // Before this there is no log, and the parent reports the exit.
    let Ok(Some((introduction, descriptors))) = control::wait_for::<Introduction>(&feed) else {
        return ExitCode::FAILURE;
    };
    let Ok(inheritance) = introduction.accept(descriptors) else { return ExitCode::FAILURE };
    let slot = inheritance.run.ledger.slot(inheritance.seat);
    slot.record_crashes();
    // The reaper kills what is left when this closes, so it has to last until the exit.
    mem::forget(inheritance.reaper.try_clone());

    match supervise(inheritance, &feed) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            slot.leave(Mark::Failed, &error.to_string());
            ExitCode::FAILURE
        }
    }
}

fn supervise(inheritance: Inheritance, feed: &OwnedFd) -> io::Result<()> {
    inheritance.run.lock.hold_until_exit()?;
    if inheritance.primary.is_none() {
        // Ctrl-C then passes them all by, and one signal reaches them all. A mere process group
        // would not do: Linux hangs up on one that has a stopped member and loses its parent.
        setsid().step("start a session")?;
    }
    let scribe = Scribe::start(&inheritance.run.folder)?;
    let Some(handover) = follow(&inheritance, feed)? else {
        warn!("the primary supervisor has gone, and this backup was not yet filled");
        scribe.flush();
        return Ok(());
    };
    let result = Primary::take_over(inheritance, handover, scribe.clone()).and_then(Primary::serve);
    scribe.flush();
    result
}

/// Returns when this process is the primary, or with None if it never can be.
fn follow(inheritance: &Inheritance, feed: &OwnedFd) -> io::Result<Option<Handover>> {
    let Inheritance { run, seat, primary, .. } = inheritance;
    let (slot, primary_slot) = (run.ledger.slot(*seat), run.ledger.slot(seat.other()));
    let (lock, mut ticker) = (run.ledger.lock(), Ticker::new(Instant::now()));
    let (mut state, mut silence, mut grounds) = (State::default(), Silence::default(), None);
    loop {
        slot.beat();
        let woke = Instant::now();
        let catch_up = |state: &mut State| loop {
            match control::receive(feed).step("read a checkpoint")? {
                Incoming::Message(change, descriptors) => state.apply(change, descriptors)?,
                Incoming::Nothing => return io::Result::Ok(false),
                Incoming::HungUp => return Ok(true),
            }
            slot.beat();
        };
        let has_hung_up = catch_up(&mut state)?;
        if state.is_filled {
            slot.set_ready();
            // A primary that gives up on its backup kills it first, so a stale one never gets here.
            let held = if has_hung_up { lock.lock_within(TICK)? } else { lock.try_lock()? };
            if let Some(held) = held {
                // Only this process's death may pass the lock on.
                mem::forget(held);
                catch_up(&mut state)?;
                if primary.is_some() {
                    fault::point("supervisor.taking_over");
                }
                return Ok(Some(Handover { state, began: woke, grounds }));
            }
        } else if has_hung_up {
            return Ok(None);
        }

        if ticker.take_tick(Instant::now())
            && let Some(primary) = primary
        {
            silence.tick(primary_slot.take_beat());
            if silence.is_hung() {
                grounds = Some(Grounds::Hung);
                primary.pidfd.signal(Signal::SIGKILL).step("kill the hung primary")?;
            }
        }
        socket::wait_readable(feed, Some(ticker.time_left(Instant::now())))?;
    }
}
