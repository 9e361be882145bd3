//! A handle on a process that, unlike its ID, can never come to mean another.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;
use std::{io, mem, ptr};

use nix::errno::Errno;
use nix::sys::signal::Signal;

use crate::readiness::wait_readable;

/// A pidfd. It becomes readable once every thread of the process has ended.
#[derive(Debug)]
pub struct PidFd(OwnedFd);

impl PidFd {
    /// Opens the process that has this ID now.
    pub fn open(pid: u32) -> io::Result<PidFd> {
        // SAFETY: the call takes two integers and touches no memory.
        let result = Errno::result(unsafe { libc::syscall(libc::SYS_pidfd_open, pid, 0) })?;
        let descriptor = RawFd::try_from(result).map_err(io::Error::other)?;
        // SAFETY: the kernel has just made this descriptor, so nothing else owns it.
        Ok(PidFd(unsafe { OwnedFd::from_raw_fd(descriptor) }))
    }

    /// Sends `signal`. It is no error if the process has already ended.
    pub fn signal(&self, signal: Signal) -> io::Result<()> {
        let (descriptor, details) = (self.0.as_raw_fd(), ptr::null::<libc::siginfo_t>());
        // SAFETY: the only pointer is null, which asks for the details that `kill` would give.
        let result = unsafe {
            libc::syscall(libc::SYS_pidfd_send_signal, descriptor, signal as i32, details, 0)
        };
        match Errno::result(result) {
            Ok(_) | Err(Errno::ESRCH) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }

    /// Waits for the process to end. False means that `timeout` passed.
    pub fn wait_exit(&self, timeout: Option<Duration>) -> io::Result<bool> {
        wait_readable(self, timeout)
    }

    /// Collects the exit status, if the process is a child of this one and has ended.
    pub fn reap(&self) -> Option<ExitStatus> {
        const CORE_DUMPED: i32 = 0x80;
        let descriptor = self.0.as_raw_fd().cast_unsigned();
        let options = libc::WEXITED | libc::WNOHANG;
        // nix would reap a child killed by a real-time signal and then fail to report it.
        // SAFETY: `siginfo_t` is plain integers, for which zero is valid. `waitid` either leaves
        // it so or fills in the variant for a child, which is the one that `si_status` reads.
        let (code, status) = unsafe {
            let mut details: libc::siginfo_t = mem::zeroed();
            libc::waitid(libc::P_PIDFD, descriptor, &raw mut details, options);
            (details.si_code, details.si_status())
        };
        match code {
            libc::CLD_EXITED => Some(ExitStatus::from_raw(status << 8)),
            libc::CLD_KILLED => Some(ExitStatus::from_raw(status)),
            libc::CLD_DUMPED => Some(ExitStatus::from_raw(status | CORE_DUMPED)),
            _ => None,
        }
    }
}

impl From<OwnedFd> for PidFd {
    fn from(descriptor: OwnedFd) -> PidFd {
        PidFd(descriptor)
    }
}

impl AsFd for PidFd {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
