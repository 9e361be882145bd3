//! Starting a program that outlives its caller and holds nothing of the caller's.

use std::ffi::{CString, OsStr};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::{env, fs, io};

use ipc::PidFd;
use nix::spawn::{PosixSpawnAttr, PosixSpawnFileActions, PosixSpawnFlags, posix_spawn};
use nix::sys::signal::SigSet;

/// Runs `program` in a session of its own, with null standard streams and default signal handling.
/// This process moves to `/`, for the program to inherit, so `home` is passed on in full.
pub fn spawn(program: &Path, argument: &str, home: &Path) -> io::Result<PidFd> {
    let mut actions = PosixSpawnFileActions::init()?;
    let null = fs::File::options().read(true).write(true).open("/dev/null")?;
    for standard in 0..=2 {
        actions.add_dup2(null.as_raw_fd(), standard)?;
    }
    // An inherited pipe or lock would keep whoever waits on it waiting for the whole run.
    for entry in fs::read_dir("/proc/self/fd")? {
        if let Ok(descriptor @ 3..) = entry?.file_name().to_string_lossy().parse() {
            actions.add_close(descriptor)?;
        }
    }

    let mut attributes = PosixSpawnAttr::init()?;
    attributes.set_sigdefault(&SigSet::all())?;
    attributes.set_sigmask(&SigSet::empty())?;
    attributes.set_flags(
        PosixSpawnFlags::from_bits_retain(libc::POSIX_SPAWN_SETSID.into())
            | PosixSpawnFlags::POSIX_SPAWN_SETSIGDEF
            | PosixSpawnFlags::POSIX_SPAWN_SETSIGMASK,
    )?;

    let arguments = [CString::new(program.as_os_str().as_bytes())?, CString::new(argument)?];
    let environment = (env::vars_os().filter(|(name, _)| name != "PAIRMQ_HOME"))
        .chain([("PAIRMQ_HOME".into(), home.into())])
        .map(|(name, value)| CString::new([name, value].join(OsStr::new("=")).as_bytes()))
        .collect::<Result<Vec<_>, _>>()?;
    env::set_current_dir("/")?;
    let pid = posix_spawn(program, &actions, &attributes, &arguments, &environment)?;
    PidFd::open(pid.as_raw().cast_unsigned())
}
