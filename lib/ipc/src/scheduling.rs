//! Where and how urgently the calling thread runs. Threads and processes that it starts inherit both.

use std::io;

use nix::errno::Errno;
use nix::sched::{CpuSet, sched_setaffinity};
use nix::unistd::Pid;

/// Fails, and changes nothing, if none of `cpus` is there to be used.
pub fn keep_to(cpus: &[u16]) -> io::Result<()> {
    let mut set = CpuSet::new();
    cpus.iter().try_for_each(|&cpu| set.set(cpu.into()))?;
    Ok(sched_setaffinity(Pid::from_raw(0), &set)?)
}

/// Only a privileged user may lower the value.
pub fn set_nice(nice: i8) -> io::Result<()> {
    // SAFETY: the call takes only integers.
    Errno::result(unsafe { libc::setpriority(libc::PRIO_PROCESS, 0, nice.into()) })?;
    Ok(())
}
