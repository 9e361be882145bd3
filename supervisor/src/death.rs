//! Why a process ended, and whose fault that was.

use std::fmt;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use ipc::{PidFd, clock};
use nix::sys::signal::Signal;
use process::slot::{Mark, Slot};

use crate::restart::{PROBATION, Verdict};

/// Why a supervisor killed a process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grounds {
    Hung,
    FellBehind,
    WouldNotStop,
    IncarnationOver,
    PreemptiveEnd,
}

#[derive(Clone, Debug, Default)]
pub struct Death {
    mark: Option<Mark>,
    last_words: String,
    /// Only a parent can learn it.
    status: Option<ExitStatus>,
    grounds: Option<Grounds>,
    was_ready: bool,
    lifetime: Duration,
}

impl Death {
    /// Reaps a process that has exited, if it is this one's child, and reads what it left.
    pub fn examine(
        pidfd: &PidFd,
        slot: &Slot,
        started: Duration,
        grounds: Option<Grounds>,
    ) -> Self {
        Self {
            mark: slot.mark(),
            last_words: slot.last_words(),
            status: pidfd.reap(),
            grounds,
            was_ready: slot.is_ready(),
            lifetime: clock::monotonic().saturating_sub(started),
        }
    }

    /// Whether the process crashed or gave up.
    pub fn is_failure(&self) -> bool {
        self.mark.is_some_and(|mark| mark != Mark::Stopped)
    }

    /// False if it had ended itself before the kill.
    pub fn is_killed_for(&self, grounds: Grounds) -> bool {
        self.mark.is_none() && self.grounds == Some(grounds)
    }

    pub fn verdict(&self) -> Verdict {
        let is_own_doing = self.mark.is_some() || self.status.is_some_and(|it| it.code().is_some());
        if self.mark == Some(Mark::FailedForGood) {
            Verdict::Permanent
        } else if self.grounds == Some(Grounds::FellBehind) {
            // A busy machine can do this to any number of sound backups in a row.
            if self.was_ready { Verdict::Blameless } else { Verdict::Shortage }
        } else if !self.was_ready || (is_own_doing && self.lifetime < PROBATION) {
            Verdict::Failure
        } else {
            Verdict::Blameless
        }
    }
}

/// Follows the process's name.
impl fmt::Display for Death {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words = &self.last_words;
        match (self.mark, self.grounds, self.status) {
            (Some(Mark::Stopped), ..) => write!(formatter, "stopped"),
            (Some(Mark::Failed | Mark::FailedForGood), ..) => write!(formatter, "failed: {words}"),
            (Some(Mark::Panicked), ..) => write!(formatter, "panicked: {words}"),
            (Some(Mark::FatalSignal(number)), ..) => {
                write!(formatter, "crashed with {}", signal_name(number.cast_signed()))
            }
            (None, Some(grounds), _) => write!(formatter, "was killed because {grounds}"),
            (None, None, Some(status)) => match (status.code(), status.signal()) {
                (_, Some(number)) => write!(formatter, "was killed by {}", signal_name(number)),
                (code, None) => write!(formatter, "exited with code {}", code.unwrap_or_default()),
            },
            (None, None, None) => write!(formatter, "was killed by a signal"),
        }
    }
}

impl fmt::Display for Grounds {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Hung => "it missed its heartbeats",
            Self::FellBehind => "it did not keep up with its primary",
            Self::WouldNotStop => "it did not stop when told to",
            Self::IncarnationOver => "its incarnation is over",
            Self::PreemptiveEnd => "the end is pre-emptive",
        })
    }
}

fn signal_name(number: i32) -> String {
    Signal::try_from(number).map_or_else(|_| format!("signal {number}"), |it| it.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn killed() -> Death {
        Death { status: Some(ExitStatus::from_raw(9)), was_ready: true, ..Death::default() }
    }

    #[test]
    fn a_kill_is_blameless_once_the_process_is_ready() {
        assert_eq!(killed().to_string(), "was killed by SIGKILL");
        assert_eq!(killed().verdict(), Verdict::Blameless);
        assert_eq!(Death { status: None, ..killed() }.verdict(), Verdict::Blameless);
        assert_eq!(Death { was_ready: false, ..killed() }.verdict(), Verdict::Failure);
    }

    #[test]
    fn a_crash_counts_only_soon_after_the_start() {
        let crashed = Death { mark: Some(Mark::Panicked), last_words: "oh".into(), ..killed() };
        assert_eq!(crashed.to_string(), "panicked: oh");
        assert_eq!(crashed.verdict(), Verdict::Failure);
        assert_eq!(Death { lifetime: PROBATION, ..crashed }.verdict(), Verdict::Blameless);
        let exited = Death { status: Some(ExitStatus::from_raw(127 << 8)), ..killed() };
        assert_eq!(exited.to_string(), "exited with code 127");
        assert_eq!(exited.verdict(), Verdict::Failure);
    }

    #[test]
    fn a_permanent_failure_is_final_at_any_age() {
        let damaged = Death { mark: Some(Mark::FailedForGood), lifetime: PROBATION, ..killed() };
        assert_eq!(damaged.verdict(), Verdict::Permanent);
    }
}
