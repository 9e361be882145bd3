//! What the kernel says of a process. A pidfd reports a death only once it is complete.

use std::fs;
use std::time::Duration;

use ipc::PidFd;
use nix::sys::signal::Signal;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Health {
    Sound,
    Stopped,
    /// Or dead.
    Dying,
}

impl Health {
    pub fn of(pid: u32, pidfd: &PidFd) -> Self {
        let health = Self::of_pid(pid);
        // Asked second, since only a process that still lives was sure to have that ID.
        if has_exited(pidfd) { Self::Dying } else { health }
    }

    /// For a process that is known in some other way to have had this ID until now.
    pub fn of_pid(pid: u32) -> Self {
        let status = fs::read(format!("/proc/{pid}/status")).unwrap_or_default();
        Self::from_status(&String::from_utf8_lossy(&status))
    }

    fn from_status(status: &str) -> Self {
        let (mut state, mut pending) = ("", 0);
        for (name, value) in status.lines().filter_map(|line| line.split_once(":\t")) {
            match name {
                "State" => state = value,
                "SigPnd" | "ShdPnd" => pending |= u128::from_str_radix(value, 16).unwrap_or(0),
                _ => {}
            }
        }
        let is_pending = |signal: Signal| pending >> (signal as u32 - 1) & 1 == 1;
        let is_killed = is_pending(Signal::SIGKILL) || is_pending(Signal::SIGTERM);
        if state.starts_with(['Z', 'X']) || is_killed {
            Self::Dying
        } else if state.starts_with(['T', 't']) || is_pending(Signal::SIGSTOP) {
            Self::Stopped
        } else {
            Self::Sound
        }
    }
}

pub fn has_exited(pidfd: &PidFd) -> bool {
    pidfd.wait_exit(Some(Duration::ZERO)).unwrap_or(false)
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn a_signal_counts_from_when_it_is_pending() {
        let health = |state, pending| {
            Health::from_status(&format!("State:\t{state}\nSigPnd:\t0\nShdPnd:\t{pending:016x}\n"))
        };
        assert_eq!(health("S (sleeping)", 0), Health::Sound);
        assert_eq!(health("R (running)", 0x100), Health::Dying);
        assert_eq!(health("R (running)", 0x4_0000), Health::Stopped);
        assert_eq!(health("T (stopped)", 0), Health::Stopped);
        assert_eq!(health("Z (zombie)", 0), Health::Dying);
    }

    #[test]
    fn a_killed_process_is_dying_at_once() {
        let mut child = Command::new("sleep").arg("60").spawn().unwrap();
        let pidfd = PidFd::open(child.id()).unwrap();
        assert_eq!(Health::of(child.id(), &pidfd), Health::Sound);
        child.kill().unwrap();
        assert_eq!(Health::of(child.id(), &pidfd), Health::Dying);
        child.wait().unwrap();
        assert_eq!(Health::of(child.id(), &pidfd), Health::Dying);
    }
}
