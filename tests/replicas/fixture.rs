//! A group that has the queue `Q`, and its applications.

use std::ops::{Deref, DerefMut};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, thread};

pub use checker::{Group, Plan, Report, Role, Scratch, Workload, wait_until};
use client::{Connect, Connection, Get, MessageDescriptor, OpenOptions, Queue};
pub use client::{GetOptions, PutOptions};

pub use crate::shell::{Shell, drain, eventually};

/// So long that no load on the machine causes an election. A death is noticed at once all the same.
pub const CALM: [&str; 2] = ["--patience", "30000"];
/// The default, for tests that wait for it to run out. They must bear an election at any time.
pub const ALERT: [&str; 0] = [];

pub const DEFINE_Q: &str = "DEFINE QLOCAL(Q) DEFPSIST(YES) MAXDEPTH(999999) REPLACE";
const FAULTS: &str = "armed-faults";
const LOG_LINES_SHOWN: usize = 50;
const PORT_PAUSE: Duration = Duration::from_millis(20);

pub struct Replicas(Group);

impl Replicas {
    pub fn three() -> Self {
        Self::running(3, &CALM)
    }

    pub fn running(size: usize, flags: &[&str]) -> Self {
        let group = Self::uncreated(size, flags);
        group.start().unwrap();
        group.define(DEFINE_Q);
        group
    }

    pub fn uncreated(size: usize, flags: &[&str]) -> Self {
        let mut group = Group::new_in(&env::temp_dir(), executables(), size, flags).unwrap();
        for member in group.members() {
            let faults = group[member].home().join(FAULTS);
            fs::create_dir(&faults).unwrap();
            group[member].set_variable("PAIRMQ_FAULTS", faults);
        }
        Self(group)
    }

    /// Waits until every member is up and has settled, and returns the leader.
    #[track_caller]
    pub fn whole(&self) -> usize {
        let leader = self.settle().unwrap();
        for member in self.members() {
            assert!(self.is_up(member), "{} has ended", Group::name(member));
        }
        leader
    }

    /// The leader and the two followers of a whole group.
    #[track_caller]
    pub fn roles(&self) -> [usize; 3] {
        let leader = self.whole();
        [leader, (leader + 1) % 3, (leader + 2) % 3]
    }

    /// Runs each line on the leader. Each must be one that can be repeated.
    #[track_caller]
    pub fn define(&self, script: &str) {
        for command in script.lines().map(str::trim) {
            let mut last = Ok(String::new());
            let done = wait_until(command, || {
                last = self[self.serving()?].mqsc(command);
                last.is_ok().then_some(())
            });
            assert!(done.is_ok(), "{done:?}: {last:?}");
        }
    }

    #[track_caller]
    pub fn restart(&self, member: usize) {
        self.start_member(member).unwrap();
    }

    /// Kills the leader's every process, and returns the old leader and the new.
    #[track_caller]
    pub fn kill_leader(&self) -> (usize, usize) {
        let old = self.leader().unwrap();
        self[old].kill_all();
        (old, self.leader().unwrap())
    }

    /// Makes a member of a calm group of three lead, by leaving the only other candidate behind.
    #[track_caller]
    pub fn make_leader(&self, member: usize) {
        let old = self.whole();
        if old != member {
            let stale = 3 - old - member;
            self[stale].kill_all();
            self.define("DEFINE NAMELIST(MISSED) REPLACE");
            self[old].kill_all();
            self.restart(stale);
            assert_eq!(self.leader().unwrap(), member, "a member that missed a commit leads");
            self.restart(old);
            assert_eq!(self.whole(), member);
        }
    }

    pub fn traffic(&self) -> Workload {
        self.workload(plan()).unwrap()
    }

    /// Waits until every thread of the workload has moved.
    #[track_caller]
    pub fn moves(&self, workload: &Workload) {
        self.with_port_open(|| workload.wait_for_progress(20)).unwrap();
    }

    /// Does something that needs the clients' port. See [`Group::reopen_port`].
    pub fn with_port_open<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        thread::scope(|scope| {
            let work = scope.spawn(work);
            while !work.is_finished() {
                self.reopen_port();
                thread::sleep(PORT_PAUSE);
            }
            work.join().unwrap()
        })
    }

    #[track_caller]
    pub fn assert_clean(&self, workload: Workload) {
        _ = self.clean_report(workload);
    }

    #[track_caller]
    pub fn clean_report(&self, workload: Workload) -> Report {
        let report = self.with_port_open(|| workload.finish());
        assert!(report.is_clean(), "{report}");
        report
    }

    /// Puts persistent messages on `Q`.
    #[track_caller]
    pub fn put(&self, texts: &[&str]) {
        let mut application = Application::on(self[self.leader().unwrap()].connect().unwrap());
        texts.iter().for_each(|text| application.put(PutOptions::NO_SYNCPOINT, text).unwrap());
    }

    #[track_caller]
    pub fn drain(&self) -> Vec<String> {
        drain(&self[self.leader().unwrap()])
    }

    /// Runs `trigger`, and returns once a process of the member has died at the point.
    #[track_caller]
    pub fn die_at(&self, member: usize, point: &str, trigger: impl FnOnce()) {
        println!("{} dies at {point}", Group::name(member));
        let armed = self[member].home().join(FAULTS).join(point);
        fs::write(&armed, "").unwrap();
        trigger();
        eventually(point, || !armed.exists());
    }

    /// Kills every member, so that none can act on another's death.
    pub fn cut_power(&self) {
        self.members().for_each(|member| self.pause(member).unwrap());
        self.members().for_each(|member| self[member].kill_all());
    }

    /// Waits until a member's log has this.
    #[track_caller]
    pub fn await_log(&self, member: usize, text: &str) {
        eventually(text, || self[member].log().contains(text));
    }

    /// Watches for several times as long as an election takes. Only time can show that something
    /// does not happen, and a slow machine cannot make this fail.
    #[track_caller]
    pub fn assert_nobody_serves(&self) {
        for _ in 0..100 {
            assert_eq!(self.serving().map(Group::name), None);
            thread::sleep(Duration::from_millis(15));
        }
    }

    pub fn replica_folder(&self, member: usize) -> PathBuf {
        self[member].folder().path().join("replica")
    }
}

impl Deref for Replicas {
    type Target = Group;

    fn deref(&self) -> &Group {
        &self.0
    }
}

impl DerefMut for Replicas {
    fn deref_mut(&mut self) -> &mut Group {
        &mut self.0
    }
}

impl Drop for Replicas {
    fn drop(&mut self) {
        for member in self.members().filter(|_| thread::panicking()) {
            let log = self[member].log();
            let lines: Vec<_> = log.lines().collect();
            let last = &lines[lines.len().saturating_sub(LOG_LINES_SHOWN)..];
            println!("The log of {} ends:\n{}", Group::name(member), last.join("\n"));
        }
    }
}

/// It has `Q` open. A failed call gives its reason code.
pub struct Application {
    pub connection: Connection,
    pub queue: Queue,
}

impl Application {
    #[track_caller]
    pub fn new(connect: &Connect) -> Self {
        Self::on(connect.connect().unwrap())
    }

    #[track_caller]
    pub fn on(mut connection: Connection) -> Self {
        let options = OpenOptions::OUTPUT | OpenOptions::INPUT_SHARED | OpenOptions::BROWSE;
        Self { queue: connection.open("Q", options).unwrap(), connection }
    }

    pub fn put(&mut self, options: PutOptions, text: &str) -> Result<(), i32> {
        let mut descriptor = MessageDescriptor::default();
        reason(self.connection.put(self.queue, &mut descriptor, options, text.as_bytes())).map(drop)
    }

    pub fn get(&mut self, options: GetOptions) -> Result<String, i32> {
        let message = reason(self.connection.get(self.queue, &Get::new(options)))?;
        Ok(String::from_utf8(message.data).unwrap())
    }

    pub fn commit(&mut self) -> Result<(), i32> {
        reason(self.connection.commit())
    }
}

pub fn reason<T>(result: Result<T, client::Error>) -> Result<T, i32> {
    result.map_err(|error| error.reason().0)
}

pub fn executables() -> &'static Path {
    Path::new(env!("CARGO_BIN_EXE_strmqm")).parent().unwrap()
}

/// With one consumer nothing excuses a message that is out of order.
pub fn plan() -> Plan {
    Plan { seed: checker::seed(), producers: 2, consumers: 1, max_depth: 200, ..Plan::default() }
}

/// Every file under a folder.
pub fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

#[track_caller]
pub fn await_state(scratch: &Scratch, state: &str) {
    let item = format!("STATUS({state})");
    eventually(&item, || scratch.shell("dspmq -n").expect(0, &[]).contains(&item));
}
