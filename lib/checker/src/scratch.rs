//! A throwaway queue manager, run through the shipped executables.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{env, fs, io};

use client::{CommandOutcome, Connection};
use ipc::PidFd;
use nix::sys::signal::Signal;
use process::{Step, operator, run_state};
use protocol::home::{Folder, Home};
use protocol::operator::{Answer, Request, Role, Status};
use tempfile::TempDir;

use crate::{PATIENCE, Plan, Workload, wait_until};

/// A queue manager is detached, so Ctrl-C does not reach it, and a signal runs no `Drop`. This
/// shell outlives its parent, sees its input close, and cleans up instead.
const JANITOR: &str = r#"read -r _; PAIRMQ_HOME="$1" "$2" -p "$3"; rm -rf "$1""#;

/// A temporary home for one queue manager. Dropping it leaves no process and no file.
pub struct Scratch {
    executables: PathBuf,
    environment: Vec<(OsString, OsString)>,
    name: String,
    folder: Folder,
    /// Where [`Self::connect`] goes, if the tests are to use TCP.
    port: Option<u16>,
    janitor: Child,
    home: TempDir,
}

impl Scratch {
    /// The queue manager's name, unless another is chosen.
    pub const NAME: &str = "QM1";

    /// A queue manager that is created, started and protected.
    pub fn running(executables: &Path) -> io::Result<Self> {
        let mut scratch = Self::new(executables)?;
        scratch.create(&[])?;
        scratch.start()?;
        scratch.use_tcp_if_asked()?;
        Ok(scratch)
    }

    /// Makes [`Self::connect`] use TCP if [`Self::tests_use_tcp`]. The queue manager is running.
    pub fn use_tcp_if_asked(&mut self) -> io::Result<()> {
        self.port = Self::tests_use_tcp().then(|| self.admit_clients()).transpose()?;
        Ok(())
    }

    /// An empty home in the system's temporary folder.
    pub fn new(executables: &Path) -> io::Result<Self> {
        Self::new_in(&env::temp_dir(), executables)
    }

    pub fn new_in(parent: &Path, executables: &Path) -> io::Result<Self> {
        Self::named_in(Self::NAME, parent, executables)
    }

    /// An empty home for a queue manager of this name.
    pub fn named(name: &str, executables: &Path) -> io::Result<Self> {
        Self::named_in(name, &env::temp_dir(), executables)
    }

    pub fn named_in(name: &str, parent: &Path, executables: &Path) -> io::Result<Self> {
        let home = TempDir::with_prefix_in("pairmq-", parent)
            .step(format_args!("make a home in {}", parent.display()))?;
        let folder = Home::at(home.path())?.folder(name.parse().map_err(io::Error::other)?);
        let janitor = Command::new("/bin/sh")
            .args(["-c", JANITOR, "janitor"])
            .args([home.path(), &executables.join("endmqm"), Path::new(name)])
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .step("run /bin/sh")?;
        let executables = executables.to_owned();
        Ok(Self {
            executables,
            environment: Vec::new(),
            name: name.to_owned(),
            folder,
            port: None,
            janitor,
            home,
        })
    }

    /// Sets a variable for every later command, and so for a later start.
    pub fn set_variable(&mut self, name: impl Into<OsString>, value: impl Into<OsString>) {
        self.environment.push((name.into(), value.into()));
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn home(&self) -> &Path {
        self.home.path()
    }

    pub fn folder(&self) -> &Folder {
        &self.folder
    }

    /// One of the executables, set up for this home.
    pub fn command(&self, executable: &str) -> Command {
        let mut command = Command::new(self.executables.join(executable));
        command.envs(self.environment.iter().cloned()).env("PAIRMQ_HOME", self.home());
        command
    }

    /// Runs a command that must succeed, and returns what it printed.
    pub fn run(&self, executable: &str, arguments: &[&str]) -> io::Result<String> {
        let output = (self.command(executable).args(arguments).output())
            .step(format_args!("run {}", self.executables.join(executable).display()))?;
        let printed = String::from_utf8_lossy(&output.stdout);
        if !output.status.success() {
            let (status, errors) = (output.status, String::from_utf8_lossy(&output.stderr));
            return Err(io::Error::other(format!("{executable}: {status}\n{printed}{errors}")));
        }
        Ok(printed.into_owned())
    }

    /// `flags` are `crtmqm`'s.
    pub fn create(&self, flags: &[&str]) -> io::Result<()> {
        self.run("crtmqm", &[flags, &[self.name()]].concat()).map(drop)
    }

    pub fn start(&self) -> io::Result<()> {
        self.run("strmqm", &[self.name()]).map(drop)
    }

    /// `flag` is one of `endmqm`'s, such as `-i`.
    pub fn end(&self, flag: &str) -> io::Result<()> {
        self.run("endmqm", &[flag, self.name()]).map(drop)
    }

    pub fn connect(&self) -> Result<Connection, client::Error> {
        match self.port {
            Some(port) => self.client(port).connect(),
            None => Connection::connect_in(self.home(), self.name()),
        }
    }

    /// Runs one MQSC command that must succeed, and returns its response.
    pub fn mqsc(&self, command: &str) -> io::Result<String> {
        run_mqsc(self.home(), self.name(), command)
    }

    pub fn workload(&self, plan: Plan) -> io::Result<Workload> {
        Workload::start(self.home(), self.name(), plan)
    }

    pub fn status(&self) -> io::Result<Status> {
        match operator::ask(&self.folder, &Request::Status)? {
            Answer::Status(status) => Ok(status),
            other => Err(io::Error::other(format!("asked for a status and got {other:?}"))),
        }
    }

    /// Fails at once if the queue manager has ended, and otherwise after [`PATIENCE`].
    pub fn wait_protected(&self) -> io::Result<Status> {
        wait_until("the queue manager to be protected", || match self.status() {
            Ok(status) if !status.protected => None,
            result => Some(result),
        })?
    }

    /// Among several, such as agents, the one with the most connections.
    pub fn pid(&self, executable: &str, role: Role) -> io::Result<u32> {
        (self.status()?.processes.iter())
            .filter(|process| process.executable == executable && process.role == role)
            .max_by_key(|process| process.connections)
            .map(|process| process.pid)
            .ok_or_else(|| io::Error::other(format!("no {role} {executable} is running")))
    }

    /// Returns the ID of the process that it signalled.
    pub fn signal(&self, executable: &str, role: Role, signal: Signal) -> io::Result<u32> {
        let pid = self.pid(executable, role)?;
        PidFd::open(pid)?.signal(signal)?;
        Ok(pid)
    }

    /// Sends SIGKILL, and returns the process's ID once it has ended.
    pub fn kill(&self, executable: &str, role: Role) -> io::Result<u32> {
        let pid = self.pid(executable, role)?;
        kill_and_wait(&PidFd::open(pid)?).step(format_args!("kill {executable} {pid}"))?;
        Ok(pid)
    }

    /// Every living process that was started for this home, by the kernel's account.
    pub fn processes(&self) -> Vec<u32> {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        pids.filter(|&pid| self.owns(pid)).collect()
    }

    /// The current log. It is empty before the first start.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.folder.log(1)).unwrap_or_default()).into_owned()
    }

    fn owns(&self, pid: u32) -> bool {
        let mark =
            [OsStr::new("PAIRMQ_HOME="), self.home().as_os_str()].map(OsStr::as_bytes).concat();
        let environment = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
        environment.split(|&byte| byte == 0).any(|variable| variable == mark)
    }
}

impl Scratch {
    /// Returns the processes that it signalled.
    pub(crate) fn signal_all(&self, signal: Signal) -> Vec<PidFd> {
        let processes: Vec<_> = (self.processes().into_iter())
            .filter_map(|pid| PidFd::open(pid).ok().filter(|_| self.owns(pid)))
            .collect();
        for process in &processes {
            let _ = process.signal(signal);
        }
        processes
    }

    /// As a power cut would, but for the page cache.
    pub fn kill_all(&self) {
        // A supervisor may start one more process before it dies, so look until none is found.
        let _ = wait_until("every process to end", || {
            let doomed = self.signal_all(Signal::SIGKILL);
            for process in &doomed {
                let _ = process.wait_exit(Some(PATIENCE));
            }
            (doomed.is_empty() && !run_state::read(&self.folder).0.is_live()).then_some(())
        });
    }
}

impl Drop for Scratch {
    /// It kills rather than asks, since a test may have left the supervisor stopped.
    fn drop(&mut self) {
        self.kill_all();
        let _ = self.janitor.kill();
        let _ = self.janitor.wait();
    }
}

fn kill_and_wait(process: &PidFd) -> io::Result<()> {
    process.signal(Signal::SIGKILL)?;
    if process.wait_exit(Some(PATIENCE))? { Ok(()) } else { Err(io::ErrorKind::TimedOut.into()) }
}

pub(crate) fn run_mqsc(home: &Path, queue_manager: &str, command: &str) -> io::Result<String> {
    let response = Connection::connect_in(home, queue_manager)
        .and_then(|mut connection| {
            let response = connection.mqsc(command)?;
            connection.disconnect().map(|()| response)
        })
        .map_err(|error| io::Error::other(format!("{command}: {error}")))?;
    match response.outcome {
        CommandOutcome::Done => Ok(response.text),
        _ => Err(io::Error::other(format!("{command}: {}", response.text))),
    }
}
