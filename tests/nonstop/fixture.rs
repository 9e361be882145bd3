//! A queue manager with settings, an application, and the ways to harm them.

use std::io::Write;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;
use std::{fs, thread};

use checker::{PATIENCE, Role, Scratch, wait_until};
use client::{
    Connection, Get, GetOptions, MessageDescriptor, OpenOptions, PutOptions, Queue, Reason,
};
use ipc::{PidFd, socket};
use nix::sys::signal::Signal;
use protocol::operator::Process;

/// An executable, an instance and a role.
pub type Post = (&'static str, &'static str, Role);

pub const SUPERVISOR: Post = ("amqcchsv", "", Role::Primary);
pub const CONFIG_MANAGER: Post = ("amqconfg", "", Role::Single);
pub const CONTROLLER: Post = ("amqzxma0", "", Role::Primary);
pub const BACKUP_CONTROLLER: Post = ("amqzxma0", "", Role::Backup);
pub const CACHE: Post = ("amqcache", "DEFAULT", Role::Single);
pub const PAIRED_CACHE: Post = ("amqcache", "DEFAULT", Role::Primary);
pub const BACKUP_CACHE: Post = ("amqcache", "DEFAULT", Role::Backup);
pub const SIGNALS: Post = ("amqssmgr", "DEFAULT", Role::Primary);
pub const BACKUP_SIGNALS: Post = ("amqssmgr", "DEFAULT", Role::Backup);
pub const CONSISTENCY_MANAGER: Post = ("amqcnmgr", "", Role::Single);
pub const AGENT: Post = ("amqzlga0", "", Role::Single);

pub const CHECKPOINTED: &str = "class CacheManager; object DEFAULT; set CheckpointData T;";
pub const IGNORING_LOSS: &str =
    "class QueuePattern; object all; set pattern *; set IgnoreNPMsgLossErrorOnMQGET T;";
/// Queues whose names begin with `OTHER` have instances of their own.
pub const OTHER_INSTANCES: &str = "
    class CacheManager; object other; set Priority 150;
    class SetSignalManager; object other; set Priority 100;
    class QueuePattern; object others; set pattern OTHER*;
    set CacheManager other; set SetSignalManager other;";

pub const LOST: Result<String, Reason> = Err(Reason::FILE_SYSTEM_ERROR);
pub const EMPTY: Result<String, Reason> = Err(Reason::NO_MSG_AVAILABLE);
pub const FOREVER: Duration = Duration::MAX;

pub struct Manager(Scratch);

impl Manager {
    /// `script` is for `runnscnf`.
    pub fn running(script: &str) -> Self {
        let mut manager = Self::stopped(script);
        manager.start().unwrap();
        manager.0.use_tcp_if_asked().unwrap();
        manager
    }

    pub fn stopped(script: &str) -> Self {
        let executables = Path::new(env!("CARGO_BIN_EXE_pairmq")).parent().unwrap();
        let mut scratch = Scratch::new(executables).unwrap();
        let faults = scratch.home().join("armed-faults");
        fs::create_dir(&faults).unwrap();
        scratch.set_variable("PAIRMQ_FAULTS", faults);
        scratch.create(&[]).unwrap();
        let manager = Self(scratch);
        manager.configure(script);
        manager
    }

    /// Returns what `runnscnf` printed.
    pub fn configure(&self, script: &str) -> String {
        let mut command = self.command("runnscnf");
        command.arg(Scratch::NAME).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        child.stdin.take().unwrap().write_all(script.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success(), "runnscnf refused {script}");
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn restart(&self) {
        self.end("-i").unwrap();
        self.start().unwrap();
    }

    /// A new connection, with the queue defined if need be, and open for everything.
    pub fn application(&self, queue: &str) -> Application {
        self.mqsc(&format!("DEFINE QLOCAL('{queue}') MAXDEPTH(999999) REPLACE")).unwrap();
        let mut connection = self.connect().unwrap();
        let queue = open(&mut connection, queue);
        Application { connection, queue }
    }

    pub fn listed(&self) -> Vec<Process> {
        self.status().unwrap().processes
    }

    pub fn find(&self, post: Post) -> Option<Process> {
        let holds = |it: &Process| (it.executable.as_str(), it.instance.as_str(), it.role) == post;
        self.listed().into_iter().filter(holds).max_by_key(|process| process.connections)
    }

    /// Waits for the post to be filled.
    pub fn process(&self, post: Post) -> Process {
        until(&format!("{post:?}"), || self.find(post).filter(|process| process.ready))
    }

    /// Waits until every process that the settings call for is up.
    pub fn mended(&self) -> checker::Status {
        until("every process", || Some(self.status().unwrap()).filter(|status| status.complete))
    }

    /// Kills one process of a complete queue manager, and waits until it is complete again.
    pub fn kill(&self, post: Post) -> u32 {
        self.mended();
        let pid = self.process(post).pid;
        kill_together(&[pid]);
        self.mended();
        pid
    }

    pub fn kill_together(&self, posts: &[Post]) {
        self.mended();
        kill_together(&posts.iter().map(|&post| self.process(post).pid).collect::<Vec<_>>());
    }

    pub fn arm(&self, point: &str) {
        fs::write(self.fault_file(point), "").unwrap();
    }

    pub fn wait_reached(&self, point: &str) {
        wait(point, || !self.fault_file(point).exists());
    }

    pub fn wait_logged(&self, text: &str) {
        wait(&format!("the log to say {text:?}"), || self.log().contains(text));
    }

    /// A number from `DISPLAY QSTATUS`.
    pub fn queue_status(&self, queue: &str, attribute: &str) -> usize {
        let text = self.mqsc(&format!("DISPLAY QSTATUS('{queue}') {attribute}")).unwrap();
        let (_, rest) = text.split_once(&format!("{attribute}(")).unwrap();
        rest.split_once(')').unwrap().0.parse().unwrap()
    }

    pub fn depth(&self, queue: &str) -> usize {
        self.queue_status(queue, "CURDEPTH")
    }

    fn fault_file(&self, point: &str) -> PathBuf {
        self.home().join("armed-faults").join(point)
    }
}

impl Deref for Manager {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.0
    }
}

impl Drop for Manager {
    fn drop(&mut self) {
        if thread::panicking() {
            let log = self.log();
            let lines: Vec<_> = log.lines().collect();
            println!("The log ends:\n{}", lines[lines.len().saturating_sub(50)..].join("\n"));
        }
    }
}

pub struct Application {
    pub connection: Connection,
    pub queue: Queue,
}

impl Application {
    pub fn try_put(&mut self, data: &str, persistence: i32, how: PutOptions) -> Result<(), Reason> {
        let mut descriptor = MessageDescriptor { persistence, ..MessageDescriptor::default() };
        let put = self.connection.put(self.queue, &mut descriptor, how, data.as_bytes());
        put.map(drop).map_err(|error| error.reason())
    }

    pub fn put(&mut self, data: &str) {
        self.try_put(data, MessageDescriptor::NOT_PERSISTENT, PutOptions::NONE).unwrap();
    }

    pub fn put_persistent(&mut self, data: &str) {
        self.try_put(data, MessageDescriptor::PERSISTENT, PutOptions::NONE).unwrap();
    }

    pub fn put_uncommitted(&mut self, data: &str) {
        self.try_put(data, MessageDescriptor::NOT_PERSISTENT, PutOptions::SYNCPOINT).unwrap();
    }

    pub fn get_as(&mut self, get: Get) -> Result<String, Reason> {
        let message = self.connection.get(self.queue, &get).map_err(|error| error.reason())?;
        Ok(String::from_utf8(message.data).unwrap())
    }

    pub fn get(&mut self) -> Result<String, Reason> {
        self.get_as(Get::default())
    }

    pub fn get_waiting(&mut self) -> Result<String, Reason> {
        self.get_as(Get::default().wait(PATIENCE))
    }

    pub fn arm(&mut self, tag: i32, lifetime: Duration) {
        let armed = self.get_as(Get::new(GetOptions::NONE).wait(lifetime).signal(tag));
        assert_eq!(armed, Err(Reason::SIGNAL_REQUEST_ACCEPTED));
    }

    /// Polls `$RECEIVE` for the next signal's tag and reason.
    pub fn signal(&mut self) -> (i32, Reason) {
        loop {
            let descriptor = self.connection.receive_fd().unwrap();
            assert!(socket::wait_readable(descriptor, Some(PATIENCE)).unwrap(), "no signal came");
            if let Some(signal) = self.connection.receive() {
                return (signal.tag, signal.reason);
            }
        }
    }

    /// Signals come in order, so one that is fired now shows that no other was on its way.
    pub fn assert_no_other_signal(&mut self) {
        self.arm(-1, Duration::from_millis(1));
        assert_eq!(self.signal(), (-1, Reason::NO_MSG_AVAILABLE));
        assert_eq!(self.connection.receive(), None);
    }
}

pub fn open(connection: &mut Connection, queue: &str) -> Queue {
    let options = OpenOptions::INPUT_SHARED | OpenOptions::BROWSE | OpenOptions::OUTPUT;
    connection.open(queue, options).unwrap()
}

pub fn got(data: &str) -> Result<String, Reason> {
    Ok(data.to_owned())
}

/// All are stopped first, so that none can act on another's death.
pub fn kill_together(pids: &[u32]) {
    let processes: Vec<_> = pids.iter().map(|&pid| PidFd::open(pid).unwrap()).collect();
    if pids.len() > 1 {
        pids.iter().for_each(|&pid| _ = stop(pid));
    }
    processes.iter().for_each(|process| process.signal(Signal::SIGKILL).unwrap());
    processes.iter().for_each(wait_exit);
}

/// Returns once every thread has stopped.
pub fn stop(pid: u32) -> PidFd {
    let process = PidFd::open(pid).unwrap();
    process.signal(Signal::SIGSTOP).unwrap();
    wait("a process to stop", || of_threads(pid, "State").iter().all(|it| it.starts_with('T')));
    process
}

pub fn wait_exit(process: &PidFd) {
    assert!(process.wait_exit(Some(PATIENCE)).unwrap(), "a process lives on");
}

/// A field of the kernel's status, for each thread of a process.
pub fn of_threads(pid: u32, field: &str) -> Vec<String> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten();
    let value = |status: String| {
        status.lines().find_map(|line| Some(line.strip_prefix(field)?.strip_prefix(":\t")?.into()))
    };
    threads.filter_map(|it| value(fs::read_to_string(it.path().join("status")).ok()?)).collect()
}

/// The CPUs that this test may use. Settings can name no others and still take effect.
pub fn usable_cpus() -> Vec<usize> {
    let set = nix::sched::sched_getaffinity(nix::unistd::Pid::from_raw(0)).unwrap();
    (0..nix::sched::CpuSet::count()).filter(|&cpu| set.is_set(cpu).unwrap()).collect()
}

/// The properties that ask for no pair.
pub fn equal_cpus() -> String {
    format!("set PrimaryCPU {0}; set BackupCPU {0};", usable_cpus()[0])
}

pub fn until<T>(awaited: &str, attempt: impl FnMut() -> Option<T>) -> T {
    wait_until(awaited, attempt).unwrap()
}

pub fn wait(awaited: &str, mut holds: impl FnMut() -> bool) {
    until(awaited, || holds().then_some(()));
}
