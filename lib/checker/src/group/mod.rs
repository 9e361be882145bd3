//! The replicas of one throwaway queue manager, each in a home of its own, on loopback.

mod serving;

use std::io::{self, Write};
use std::ops::{Index, IndexMut, Range};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{env, fs, thread};

use nix::sys::signal::Signal;

use crate::{Scratch, free_port, wait_until};

const NAMES: [&str; 5] = ["a", "b", "c", "d", "e"];
/// How `strmqm` ends for a replica.
const STARTED_AS_REPLICA: i32 = 94;

struct Member {
    scratch: Scratch,
    /// Where the other members call it.
    port: u16,
    is_paused: AtomicBool,
}

/// Members are numbered from 0, and named from `a`. Dropping it leaves no process and no file.
pub struct Group {
    members: Vec<Member>,
    flags: Vec<String>,
    client_port: OnceLock<u16>,
}

impl Group {
    /// A group that is created, started, settled and open to clients.
    pub fn running(executables: &Path, size: usize, flags: &[&str]) -> io::Result<Self> {
        let group = Self::new_in(&env::temp_dir(), executables, size, flags)?;
        group.start()?;
        Ok(group)
    }

    /// Homes that hold only the secret. Every `crtmqm` is given these further `flags`.
    pub fn new_in(
        parent: &Path,
        executables: &Path,
        size: usize,
        flags: &[&str],
    ) -> io::Result<Self> {
        let flags = flags.iter().map(|&flag| flag.to_owned()).collect();
        let mut group = Self { members: Vec::new(), flags, client_port: OnceLock::new() };
        let secret = format!("{:032x}", fastrand::u128(..));
        for member in 0..size {
            let (scratch, port) = (Scratch::new_in(parent, executables)?, free_port()?);
            group.members.push(Member { scratch, port, is_paused: AtomicBool::new(false) });
            let mut options = fs::OpenOptions::new();
            let mut file =
                options.write(true).create_new(true).mode(0o600).open(group.secret_file(member))?;
            file.write_all(secret.as_bytes())?;
        }
        Ok(group)
    }

    /// Creates and starts every member, waits until they have settled, and admits clients.
    pub fn start(&self) -> io::Result<()> {
        thread::scope(|scope| {
            let begin = |member| self.create(member).and_then(|()| self.start_member(member));
            let starts: Vec<_> =
                self.members().map(|member| scope.spawn(move || begin(member))).collect();
            starts.into_iter().try_for_each(|start| start.join().expect("it does not panic"))
        })?;
        self.admit_clients()
    }

    pub fn size(&self) -> usize {
        self.members.len()
    }

    pub fn members(&self) -> Range<usize> {
        0..self.size()
    }

    pub fn name(member: usize) -> &'static str {
        NAMES[member]
    }

    /// Where the other members call this one.
    pub fn address(&self, member: usize) -> String {
        format!("127.0.0.1:{}", self.members[member].port)
    }

    pub fn secret_file(&self, member: usize) -> PathBuf {
        self[member].home().join("group-secret")
    }

    /// What makes this member, for `crtmqm`, `pairmq run` or `pairmq replicate`.
    pub fn flags(&self, member: usize) -> Vec<String> {
        let peer = |member| format!("{}={}", Self::name(member), self.address(member));
        let peers = self.members().map(peer).collect::<Vec<_>>().join(",");
        let secret = self.secret_file(member).display().to_string();
        let own = ["--replica", Self::name(member), "--peers", &peers, "--secret-file", &secret];
        own.into_iter().map(str::to_owned).chain(self.flags.iter().cloned()).collect()
    }

    pub fn create(&self, member: usize) -> io::Result<()> {
        self[member].create(&self.flags(member).iter().map(String::as_str).collect::<Vec<_>>())
    }

    /// Returns once its journal is up, which may be before it has met the others.
    pub fn start_member(&self, member: usize) -> io::Result<()> {
        self.members[member].is_paused.store(false, Relaxed);
        let output = self[member].command("strmqm").arg(Scratch::NAME).output()?;
        if output.status.code() == Some(STARTED_AS_REPLICA) {
            return Ok(());
        }
        let (name, errors) = (Self::name(member), String::from_utf8_lossy(&output.stderr));
        Err(io::Error::other(format!("strmqm on {name}: {}\n{errors}", output.status)))
    }

    /// Stops every process of a member, as if its host had vanished.
    pub fn pause(&self, member: usize) -> io::Result<()> {
        self.members[member].is_paused.store(true, Relaxed);
        wait_until("every process to stop", || {
            self[member].signal_all(Signal::SIGSTOP);
            self[member].processes().into_iter().all(is_stopped).then_some(())
        })
    }

    pub fn resume(&self, member: usize) {
        self[member].signal_all(Signal::SIGCONT);
        self.members[member].is_paused.store(false, Relaxed);
    }

    /// Kills a member, loses its disk, and creates it again. It is still to be started.
    pub fn wipe(&self, member: usize) -> io::Result<()> {
        self[member].kill_all();
        fs::remove_dir_all(self[member].folder().path())?;
        self.create(member)
    }

    /// Gives a member another address from its next creation. The others are not told.
    pub fn readdress(&mut self, member: usize) -> io::Result<()> {
        self.members[member].port = free_port()?;
        Ok(())
    }
}

impl Index<usize> for Group {
    type Output = Scratch;

    fn index(&self, member: usize) -> &Scratch {
        &self.members[member].scratch
    }
}

impl IndexMut<usize> for Group {
    fn index_mut(&mut self, member: usize) -> &mut Scratch {
        &mut self.members[member].scratch
    }
}

/// Whether no thread of it runs.
fn is_stopped(pid: u32) -> bool {
    fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten().all(|thread| {
        let status = fs::read_to_string(thread.path().join("status"));
        status.map_or(true, |status| status.contains("State:\tT"))
    })
}
