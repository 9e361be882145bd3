//! A queue manager, and the ways to harm it.

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;
use std::{env, fs, thread};

use checker::{PATIENCE, Persistence, Plan, Report, Role, Scratch, Status, Workload, wait_until};
use ipc::PidFd;
use nix::sys::signal::Signal;

/// An executable in one role.
pub type Post = (&'static str, Role);

pub const SUPERVISOR: Post = ("amqcchsv", Role::Primary);
pub const BACKUP_SUPERVISOR: Post = ("amqcchsv", Role::Backup);
pub const REAPER: Post = ("amqcchsv", Role::Single);
pub const CONTROLLER: Post = ("amqzxma0", Role::Primary);
pub const BACKUP_CONTROLLER: Post = ("amqzxma0", Role::Backup);
pub const JOURNAL: Post = ("amqaudit", Role::Single);
pub const CACHE_MANAGER: Post = ("amqcache", Role::Single);
pub const CONSISTENCY_MANAGER: Post = ("amqcnmgr", Role::Single);
pub const CONFIG_MANAGER: Post = ("amqconfg", Role::Single);
pub const SIGNAL_MANAGER: Post = ("amqssmgr", Role::Primary);
pub const BACKUP_SIGNAL_MANAGER: Post = ("amqssmgr", Role::Backup);
pub const AGENT: Post = ("amqzlga0", Role::Single);

pub const SUPERVISORS: [Post; 2] = [SUPERVISOR, BACKUP_SUPERVISOR];
pub const CONTROLLERS: [Post; 2] = [CONTROLLER, BACKUP_CONTROLLER];

const LOG_LINES_SHOWN: usize = 60;

pub struct Fixture {
    scratch: Scratch,
}

impl Fixture {
    pub fn running() -> Self {
        Self::running_from(executables())
    }

    pub fn running_from(executables: &Path) -> Self {
        let mut scratch = Scratch::new(executables).unwrap();
        let faults = scratch.home().join("armed-faults");
        fs::create_dir(&faults).unwrap();
        scratch.set_variable("PAIRMQ_FAULTS", faults);
        scratch.create(&[]).unwrap();
        scratch.start().unwrap();
        Self { scratch }
    }

    /// Mixed traffic, in which any failed call is an error.
    pub fn traffic(&self) -> Workload {
        self.workload(plan()).unwrap()
    }

    /// Mixed traffic that connects again after a new incarnation.
    pub fn reconnecting_traffic(&self) -> Workload {
        self.workload(Plan { reconnect: true, ..plan() }).unwrap()
    }

    /// Waits until the queue manager is protected and every thread of the workload has moved.
    pub fn mended(&self, workload: &Workload) -> Status {
        self.wait_protected().unwrap();
        workload.wait_for_progress(20).unwrap();
        self.wait_protected().unwrap()
    }

    pub fn process(&self, (executable, role): Post) -> Process {
        Process::open(self.pid(executable, role).unwrap())
    }

    /// Every process that the status lists.
    pub fn listed(&self) -> Vec<Process> {
        self.status().unwrap().processes.iter().map(|process| Process::open(process.pid)).collect()
    }

    pub fn kill(&self, post: Post) -> u32 {
        let process = self.process(post);
        process.kill();
        process.pid
    }

    pub fn kill_together<const COUNT: usize>(&self, posts: [Post; COUNT]) {
        kill_together(&posts.map(|post| self.process(post)));
    }

    /// How many of this executable's processes have died in this run. It waits for one to exist.
    pub fn deaths(&self, executable: &str) -> u32 {
        until(executable, || {
            let processes = self.status().unwrap().processes.into_iter();
            processes.filter(|it| it.executable == executable).map(|it| it.restarts).max()
        })
    }

    pub fn assert_nothing_died(&self) {
        let status = self.wait_protected().unwrap();
        assert!(status.processes.iter().all(|process| process.restarts == 0), "{status:#?}");
        assert_eq!((status.incarnations, status.controller_epoch), (1, 1));
    }

    pub fn arm(&self, fault: &str) {
        println!("arming {fault}");
        fs::write(self.fault_file(fault), "").unwrap();
    }

    pub fn disarm(&self, fault: &str) {
        fs::remove_file(self.fault_file(fault)).unwrap();
    }

    pub fn wait_reached(&self, point: &str) {
        wait(point, || !self.fault_file(point).exists());
    }

    /// Runs `trigger`, which must bring a process to `point`, and waits until that death is known.
    pub fn die_at<T>(&self, point: &str, trigger: impl FnOnce() -> T) -> T {
        let executable = executable_of(point);
        let before = self.deaths(executable);
        self.arm(point);
        let result = trigger();
        self.wait_reached(point);
        wait("the death to be counted", || self.deaths(executable) > before);
        result
    }

    /// The first line of the log that has all these parts.
    pub fn wait_logged(&self, parts: &[&str]) -> String {
        until(&format!("the log to say {parts:?}"), || {
            let has_all = |line: &&str| parts.iter().all(|part| line.contains(part));
            self.log().lines().find(has_all).map(str::to_owned)
        })
    }

    /// Waits until no process is left, as `dspmq` sees it.
    pub fn wait_ended(&self) -> String {
        until("the queue manager to end", || {
            Some(self.run("dspmq", &[]).unwrap()).filter(|state| state.contains("Ended"))
        })
    }

    fn fault_file(&self, fault: &str) -> PathBuf {
        self.home().join("armed-faults").join(fault)
    }
}

impl Deref for Fixture {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.scratch
    }
}

impl Drop for Fixture {
    fn drop(&mut self) {
        if thread::panicking() {
            let log = self.log();
            let lines: Vec<_> = log.lines().collect();
            let last = &lines[lines.len().saturating_sub(LOG_LINES_SHOWN)..];
            println!("The log ends:\n{}", last.join("\n"));
        }
    }
}

pub struct Process {
    pub pid: u32,
    pidfd: PidFd,
}

impl Process {
    pub fn open(pid: u32) -> Self {
        Self { pid, pidfd: PidFd::open(pid).unwrap() }
    }

    /// Returns once every thread has stopped.
    pub fn stop(&self) {
        self.pidfd.signal(Signal::SIGSTOP).unwrap();
        wait("a process to stop", || {
            let threads = fs::read_dir(format!("/proc/{}/task", self.pid));
            threads.into_iter().flatten().flatten().all(|thread| {
                let status = fs::read_to_string(thread.path().join("status")).unwrap_or_default();
                status.contains("State:\tT") || self.has_exited()
            })
        });
    }

    pub fn resume(&self) {
        self.pidfd.signal(Signal::SIGCONT).unwrap();
    }

    /// Returns before the process has gone.
    pub fn begin_killing(&self) {
        self.pidfd.signal(Signal::SIGKILL).unwrap();
    }

    pub fn kill(&self) {
        self.begin_killing();
        self.wait_exit();
    }

    pub fn wait_exit(&self) {
        assert!(self.pidfd.wait_exit(Some(PATIENCE)).unwrap(), "process {} lives on", self.pid);
    }

    pub fn has_exited(&self) -> bool {
        self.pidfd.wait_exit(Some(Duration::ZERO)).unwrap()
    }

    /// Each open descriptor's path under `/proc`, and what it names.
    pub fn descriptors(&self) -> Vec<(PathBuf, String)> {
        let entries = fs::read_dir(format!("/proc/{}/fd", self.pid)).into_iter().flatten();
        let describe = |path: PathBuf| {
            let target = fs::read_link(&path).ok()?.display().to_string();
            Some((path, target))
        };
        entries.flatten().filter_map(|entry| describe(entry.path())).collect()
    }

    /// The path of the shared region that has this name.
    pub fn region(&self, name: &str) -> PathBuf {
        let wanted = format!("/memfd:{name} (deleted)");
        let found = self.descriptors().into_iter().find(|(_, target)| *target == wanted);
        found.unwrap_or_else(|| panic!("process {} has no {name}", self.pid)).0
    }
}

/// All are stopped first, so that none can act on another's death.
pub fn kill_together(processes: &[Process]) {
    processes.iter().for_each(Process::stop);
    processes.iter().for_each(Process::begin_killing);
    processes.iter().for_each(Process::wait_exit);
}

pub fn executables() -> &'static Path {
    Path::new(env!("CARGO_BIN_EXE_strmqm")).parent().unwrap()
}

fn executable_of(point: &str) -> &'static str {
    match point.split('.').next() {
        Some("agent") => AGENT.0,
        Some("consistency") => CONSISTENCY_MANAGER.0,
        Some("controller") => CONTROLLER.0,
        Some("journal") => JOURNAL.0,
        Some("supervisor") => SUPERVISOR.0,
        _ => panic!("no process has the point {point}"),
    }
}

/// One for the whole run. Each test prints it, since only a failed test's output is shown.
pub fn seed() -> u64 {
    static SEED: LazyLock<u64> = LazyLock::new(|| {
        env::var("PAIRMQ_SEED").map_or_else(|_| fastrand::u64(..), |seed| seed.parse().unwrap())
    });
    println!("PAIRMQ_SEED={}", *SEED);
    *SEED
}

pub fn plan() -> Plan {
    Plan { seed: seed(), persistence: Persistence::Mixed, ..Plan::default() }
}

/// The checker finds nothing wrong, and no non-persistent message was reported lost.
#[track_caller]
pub fn assert_flawless(workload: Workload) {
    assert_eq!(assert_clean(workload).loss_notices, 0);
}

#[track_caller]
pub fn assert_clean(workload: Workload) -> Report {
    let report = workload.finish();
    assert!(report.is_clean(), "{report}");
    report
}

#[track_caller]
pub fn until<T>(awaited: &str, attempt: impl FnMut() -> Option<T>) -> T {
    wait_until(awaited, attempt).unwrap()
}

#[track_caller]
pub fn wait(awaited: &str, mut condition: impl FnMut() -> bool) {
    until(awaited, || condition().then_some(()));
}
