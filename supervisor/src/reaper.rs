//! The process that the user starts. It is outside the promise, so it does as little as it can.
//!
//! It holds the run together: the lock, the socket, the ledger and the frozen settings are made
//! here, orphans come here, and it exits last. If it is killed, the supervisors carry on without it.

use std::io::{self, Read, Write};
use std::net::TcpListener;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::{env, fs, thread};

use ipc::{clock, socket};
use mqi::QueueManagerName;
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::prctl;
use nix::sys::signal::{Signal, killpg};
use nix::sys::wait::{Id, WaitPidFlag, WaitStatus, waitid, waitpid};
use nix::unistd::Pid;
use process::run_state::{RunLock, RunState};
use process::{Step, control};
use protocol::home::{Folder, Home};
use protocol::operator::EndMode;
use settings::Overrides;
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM};
use tracing::{error, info, warn};

use crate::ledger::{Ledger, Seat};
use crate::restart::{FAILURES_MAX, PROBATION, Streak, Verdict};
use crate::run::Run;
use crate::scribe::Scribe;
use crate::state::Change;
use crate::strangers;
use crate::{freezing, launch, limits};

// The exit codes of IBM's `strmqm`.
const EXIT_RUNNING_ALREADY: u8 = 5;
const EXIT_NO_SUCH_QUEUE_MANAGER: u8 = 16;
const EXIT_INVALID_COMMAND_LINE: u8 = 39;
const EXIT_UNEXPECTED: u8 = 71;
const EXIT_INVALID_NAME: u8 = 72;

/// An exit code, and what to tell the user.
struct Refusal(u8, String);

impl From<io::Error> for Refusal {
    fn from(error: io::Error) -> Self {
        Self(EXIT_UNEXPECTED, error.to_string())
    }
}

pub fn main() -> ExitCode {
    let Err(Refusal(code, cause)) = start() else { return ExitCode::SUCCESS };
    // Whoever started this may have stopped reading long ago.
    let _ = writeln!(io::stderr(), "amqcchsv: {cause}");
    ExitCode::from(code)
}

fn start() -> Result<(), Refusal> {
    let ((name, overrides), home) = (arguments()?, Home::from_environment()?);
    let folder = home.folder(name);
    let must_exist = || {
        let problem = format!("there is no queue manager {name} in {}", home.path().display());
        folder.exists().then_some(()).ok_or(Refusal(EXIT_NO_SUCH_QUEUE_MANAGER, problem))
    };
    must_exist()?;
    let signals = Signals::catch().step("catch signals")?;
    let lock = RunLock::try_take(&folder)?
        .ok_or_else(|| Refusal(EXIT_RUNNING_ALREADY, format!("{name} is running already")))?;
    lock.hold_until_exit()?;
    // `dltmqm` may have held the lock until just now.
    must_exist()?;

    limits::raise();
    prctl::set_child_subreaper(true).step("become a subreaper")?;
    let executable = env::current_exe().step("find this executable")?;
    let frozen = freezing::freeze(&folder, overrides);
    let scribe = Scribe::start(&folder)?;
    info!("queue manager {name} is starting (PairMQ {})", env!("CARGO_PKG_VERSION"));
    let prepared = frozen.and_then(|frozen| Ok((frozen, open_replica_port(&folder)?)));
    let (frozen, replica_port) = prepared.inspect_err(|cause| {
        error!("the queue manager ends: {cause}");
        scribe.record_ending(RunState::EndedUnexpectedly, Some(cause.to_string()));
    })?;
    frozen.warnings.iter().for_each(|warning| warn!("{warning}"));
    let path = folder.socket();
    let mut run = Run {
        executables: executable.parent().unwrap_or(Path::new("/")).to_owned(),
        reaper_pid: std::process::id(),
        ledger: Ledger::create()?,
        lock,
        listener: socket::listen(&path).step(format_args!("listen at {}", path.display()))?,
        frozen_settings: frozen.region,
        replica_port,
        folder,
    };
    strangers::open_door(&run.folder);
    // This is what stays if the whole run is killed.
    scribe.record_ending(RunState::EndedUnexpectedly, None);

    let (state, cause) = Reaper { run: &mut run, home, signals, overrides }.keep_supervisors();
    strangers::remove_sockets(&run.folder);
    scribe.record_ending(state, cause.clone());
    cause.map_or(Ok(()), |cause| Err(Refusal(EXIT_UNEXPECTED, format!("{name} ended: {cause}"))))
}

fn open_replica_port(folder: &Folder) -> io::Result<Option<OwnedFd>> {
    let Some(config) = replica::Config::load(folder)? else { return Ok(None) };
    let address = config.address();
    let port = TcpListener::bind(address).step(format_args!("listen for replicas at {address}"))?;
    info!("this is replica {}, at {address}", config.name);
    Ok(Some(port.into()))
}

fn arguments() -> Result<(QueueManagerName, Overrides), Refusal> {
    let misuse = || {
        let usage = "usage: amqcchsv QMGR [--web ADDR:PORT] [--metrics ADDR:PORT]\n\
                     Runs a queue manager in the foreground.";
        Refusal(EXIT_INVALID_COMMAND_LINE, usage.into())
    };
    let mut words = env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    let name = words.next().filter(|name| !name.starts_with('-')).ok_or_else(misuse)?;
    let mut overrides = Overrides::default();
    while let Some(option) = words.next() {
        let address = match option.as_str() {
            "--web" => &mut overrides.web,
            "--metrics" => &mut overrides.metrics,
            _ => return Err(misuse()),
        };
        let given = settings::parse_address(&words.next().ok_or_else(misuse)?);
        let refusal = |remedy| Refusal(EXIT_INVALID_COMMAND_LINE, format!("{option}: {remedy}"));
        *address = Some(given.map_err(refusal)?);
    }
    let invalid = |error| Refusal(EXIT_INVALID_NAME, format!("{name:?}: {error}"));
    Ok((name.parse().map_err(invalid)?, overrides))
}

struct Signals {
    /// Readable after any of them.
    wake: UnixStream,
    asks_for_end: Arc<AtomicBool>,
}

impl Signals {
    fn catch() -> io::Result<Self> {
        let ((wake, waker), asks_for_end) = (UnixStream::pair()?, Arc::default());
        wake.set_nonblocking(true)?;
        for signal in [SIGTERM, SIGINT, SIGHUP] {
            signal_hook::flag::register(signal, Arc::clone(&asks_for_end))?;
        }
        for signal in [SIGTERM, SIGINT, SIGHUP, SIGCHLD] {
            signal_hook::low_level::pipe::register(signal, waker.try_clone()?)?;
        }
        Ok(Self { wake, asks_for_end })
    }
}

struct Reaper<'a> {
    run: &'a mut Run,
    home: Home,
    signals: Signals,
    overrides: Overrides,
}

impl Reaper<'_> {
    /// Starts supervisors until the run's ending is decided, and returns that.
    fn keep_supervisors(&mut self) -> (RunState, Option<String>) {
        let mut streak = Streak::default();
        loop {
            let ledger = &self.run.ledger;
            self.pass_on_end_request();
            if let Some(ending) = ledger.ending() {
                return ending;
            }
            let (started, last_running) = (clock::monotonic(), ledger.last_running());
            let result = self.run_supervisors();
            if ledger.ending().is_some() {
                continue;
            }

            if ledger.take_outdated() {
                self.freeze_again();
                continue;
            }

            let now = clock::monotonic();
            let slots = [Seat::First, Seat::Second].map(|seat| ledger.slot(seat));
            let failed = slots.iter().find(|slot| slot.mark().is_some());
            let cause = match (result, failed) {
                (Err(error), _) => error.to_string(),
                (Ok(()), Some(slot)) => format!("a supervisor failed: {}", slot.last_words()),
                (Ok(()), None) => "both supervisors were killed".to_owned(),
            };
            error!("{cause}; every other process has been ended too");
            let failed_soon = failed.is_some() && now < started + PROBATION;
            let has_run = ledger.last_running() > last_running;
            let verdict =
                if has_run && !failed_soon { Verdict::Blameless } else { Verdict::Failure };
            streak = streak.after(verdict, started, now);
            if streak.is_exhausted() {
                ledger.fail(&format!("{FAILURES_MAX} starts in a row have failed: {cause}"));
            } else {
                ledger.count_restart(None);
                thread::sleep(streak.delay(now));
            }
        }
    }

    fn freeze_again(&mut self) {
        match freezing::freeze(&self.run.folder, self.overrides) {
            Ok(frozen) => {
                frozen.warnings.iter().for_each(|warning| warn!("{warning}"));
                self.run.frozen_settings = frozen.region;
            }
            Err(cause) => self.run.ledger.fail(&cause.to_string()),
        }
    }

    /// Starts one supervisor, and returns when none of its descendants is left.
    fn run_supervisors(&self) -> io::Result<()> {
        let ledger = &self.run.ledger;
        for seat in [Seat::First, Seat::Second] {
            ledger.slot(seat).assign(ledger.next_launch());
        }
        let (supervisors, their_end) = socket::pair().step("make the supervisors' socket")?;
        let mut command = launch::supervisor_command(self.run);
        command.env("PAIRMQ_HOME", self.home.path());
        let first = launch::launch(command)?;

        let (introduction, descriptors) =
            self.run.introduction(&their_end, Seat::First, first.started, None);
        let result = control::send(&first.socket, &introduction, &descriptors)
            .and_then(|()| control::send(&first.socket, &Change::Filled, &[]))
            .step("set up the supervisor");
        drop(their_end);
        let result = result.and_then(|()| self.wait_for_hang_up(&supervisors));
        end_group(Pid::from_raw(first.pid.cast_signed()));
        result
    }

    fn wait_for_hang_up(&self, supervisors: &OwnedFd) -> io::Result<()> {
        loop {
            let mut waits = [supervisors.as_fd(), self.signals.wake.as_fd()]
                .map(|descriptor| PollFd::new(descriptor, PollFlags::POLLIN));
            match poll(&mut waits, PollTimeout::NONE) {
                Ok(_) | Err(Errno::EINTR) => {}
                Err(error) => return Err(error).step("wait for the supervisors"),
            }
            let _ = (&self.signals.wake).read(&mut [0; 256]);
            if self.pass_on_end_request() {
                // If this is lost, the primary still sees the request at its next tick.
                let _ = socket::send(supervisors, &[0], &[]);
            }
            // They never write, so this is the hang-up.
            if waits[0].any().unwrap_or(true) {
                return Ok(());
            }
            reap_orphans();
        }
    }

    fn pass_on_end_request(&self) -> bool {
        let is_asked = self.signals.asks_for_end.swap(false, SeqCst);
        if is_asked {
            info!("a signal asks for an immediate end");
            self.run.ledger.request_end(EndMode::Immediate);
        }
        is_asked
    }
}

/// Only a parent learns how a process ended, and a supervisor that took over is not the parent.
fn reap_orphans() {
    loop {
        let flags = WaitPidFlag::WEXITED | WaitPidFlag::WNOHANG | WaitPidFlag::WNOWAIT;
        let (pid, ending) = match waitid(Id::All, flags) {
            Ok(WaitStatus::Exited(pid, 0)) => (Some(pid), None),
            Ok(WaitStatus::Exited(pid, code)) => {
                (Some(pid), Some(format!("exited with code {code}")))
            }
            Ok(WaitStatus::Signaled(pid, signal, _)) => {
                (Some(pid), Some(format!("was killed by {signal}")))
            }
            // nix cannot name a real-time signal, nor then say whom it killed.
            Err(Errno::EINVAL) => (None, None),
            _ => return,
        };
        if let (Some(pid), Some(ending)) = (pid, ending) {
            let name = fs::read_to_string(format!("/proc/{pid}/comm")).unwrap_or_default();
            info!("the reaper's child {}[{pid}] {ending}", name.trim_end());
        }
        let _ = waitpid(pid, Some(WaitPidFlag::WNOHANG));
    }
}

/// Kills and reaps every descendant. Each is in the group, and comes here when its parent dies.
fn end_group(group: Pid) {
    let flags = WaitPidFlag::WEXITED | WaitPidFlag::WNOHANG | WaitPidFlag::WNOWAIT;
    // While a member is unreaped, the group's number cannot have passed to strangers.
    if waitid(Id::PGid(group), flags) != Err(Errno::ECHILD) {
        let _ = killpg(group, Signal::SIGKILL);
        loop {
            match waitid(Id::PGid(group), WaitPidFlag::WEXITED) {
                Err(Errno::ECHILD) => return,
                Ok(WaitStatus::Signaled(pid, signal, _)) if signal != Signal::SIGKILL => {
                    info!("the reaper's child {pid} was killed by {signal}")
                }
                _ => {}
            }
        }
    }
}
