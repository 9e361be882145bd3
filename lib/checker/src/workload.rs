//! Producer and consumer threads on one queue.

use std::io;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use client::{Connect, MAX_MESSAGE_BYTES};

use crate::scratch::run_mqsc;
use crate::worker::{Job, Worker};
use crate::{History, Report, Scratch, wait_until};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Persistence {
    Persistent,
    NonPersistent,
    Mixed,
}

/// How a consumer that has found the queue empty learns of the next message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Waiting {
    InGet,
    Signal,
    /// Its gets are all under syncpoint, unless `unit_messages` is `0..=0`.
    Callback,
}

/// What a workload does. Each choice within a range follows from the seed.
#[derive(Clone, Debug)]
pub struct Plan {
    /// Defined, or redefined, at the start. It must be empty and have no other user.
    pub queue: String,
    pub seed: u64,
    pub producers: u16,
    pub consumers: u16,
    pub waiting: Waiting,
    pub persistence: Persistence,
    /// Messages in a unit of work. 0 is one call outside syncpoint.
    pub unit_messages: RangeInclusive<usize>,
    /// How many units of work in a hundred are backed out on purpose.
    pub backout_percent: u8,
    pub priorities: RangeInclusive<u8>,
    /// No body is shorter than the 12 bytes that name it.
    pub body_bytes: RangeInclusive<usize>,
    /// Producers pause at about this depth.
    pub max_depth: usize,
    /// Whether 2009 and 2003 lead to a new connection. Otherwise they are errors.
    pub reconnect: bool,
    /// Whether `connect` reconnects by itself, so that 2003 is a unit of work that did not happen.
    pub failover: bool,
    /// How its threads connect, if not locally.
    pub connect: Option<Connect>,
}

impl Default for Plan {
    fn default() -> Self {
        Self {
            queue: "WORKLOAD".to_owned(),
            seed: 0,
            producers: 3,
            consumers: 3,
            waiting: Waiting::InGet,
            persistence: Persistence::Persistent,
            unit_messages: 0..=4,
            backout_percent: 10,
            priorities: 0..=2,
            body_bytes: 16..=2048,
            max_depth: 1000,
            reconnect: false,
            failover: false,
            connect: None,
        }
    }
}

/// Acknowledged messages so far.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    pub sent: usize,
    pub received: usize,
}

/// How far a workload and each of its threads had got at some moment.
#[derive(Clone, Debug)]
pub struct Mark {
    progress: Progress,
    turns: Vec<u64>,
}

pub(crate) struct Shared {
    pub home: PathBuf,
    pub queue_manager: String,
    /// The producers' home and queue manager, if they are others.
    pub source: Option<(PathBuf, String)>,
    pub plan: Plan,
    pub stopping: AtomicBool,
    pub sent: AtomicUsize,
    pub received: AtomicUsize,
    /// An estimate, with the puts in flight. An empty queue corrects it.
    pub depth: AtomicUsize,
    pub longest_stall_ns: AtomicU64,
}

struct Thread {
    handle: JoinHandle<History>,
    turns: Arc<AtomicU64>,
}

/// Traffic that runs until [`Self::finish`].
pub struct Workload {
    shared: Arc<Shared>,
    threads: Vec<Thread>,
}

impl Workload {
    /// Defines the queue, and returns once every thread is at work.
    pub fn start(home: &Path, queue_manager: &str, plan: Plan) -> io::Result<Self> {
        Self::start_from(None, home, queue_manager, plan)
    }

    /// The producers use the queue's name on `source`, where it must lead to `target`.
    pub fn across(source: &Scratch, target: &Scratch, plan: Plan) -> io::Result<Self> {
        let source = Some((source.home().to_owned(), source.name().to_owned()));
        Self::start_from(source, target.home(), target.name(), plan)
    }

    fn start_from(
        source: Option<(PathBuf, String)>,
        home: &Path,
        queue_manager: &str,
        plan: Plan,
    ) -> io::Result<Self> {
        let command = format!(
            "DEFINE QLOCAL('{}') MAXDEPTH(999999999) MAXMSGL({MAX_MESSAGE_BYTES}) REPLACE",
            plan.queue
        );
        run_mqsc(home, queue_manager, &command)?;

        let mut seeds = fastrand::Rng::with_seed(plan.seed);
        let jobs = (0..plan.producers).map(Job::Produce);
        let jobs = jobs.chain((0..plan.consumers).map(|_| Job::Consume));
        let shared = Arc::new(Shared {
            home: home.to_owned(),
            queue_manager: queue_manager.to_owned(),
            source,
            plan,
            stopping: AtomicBool::new(false),
            sent: AtomicUsize::new(0),
            received: AtomicUsize::new(0),
            depth: AtomicUsize::new(0),
            longest_stall_ns: AtomicU64::new(0),
        });
        let mut workload = Self { shared, threads: Vec::new() };
        for job in jobs {
            workload.spawn(job, seeds.u64(..))?;
        }
        workload.wait_for_progress(0)?;
        Ok(workload)
    }

    pub fn progress(&self) -> Progress {
        Progress {
            sent: self.shared.sent.load(Relaxed),
            received: self.shared.received.load(Relaxed),
        }
    }

    /// Waits until every call now in flight has returned, and `messages` more have been both sent
    /// and, if there are consumers, received. It fails if a thread has given up.
    pub fn wait_for_progress(&self, messages: usize) -> io::Result<()> {
        let mark = self.mark();
        wait_until("the workload to move", || {
            if self.has_given_up() {
                return Some(Err(io::Error::other("a call failed; the report has its reason")));
            }
            self.has_moved(&mark, messages).then_some(Ok(()))
        })?
    }

    pub fn mark(&self) -> Mark {
        Mark { progress: self.progress(), turns: self.turns() }
    }

    /// Whether [`Self::wait_for_progress`] would have returned, had it begun at the mark.
    pub fn has_moved(&self, since: &Mark, messages: usize) -> bool {
        let (now, before) = (self.progress(), since.progress);
        self.turns().iter().zip(&since.turns).all(|(now, before)| now > before)
            && now.sent >= before.sent + messages
            && (now.received >= before.received + messages || self.shared.plan.consumers == 0)
    }

    /// Whether a failed call has ended one of the threads.
    pub fn has_given_up(&self) -> bool {
        self.threads.iter().any(|thread| thread.handle.is_finished())
    }

    /// The longest call that has returned since this was last asked, less any wait it asked for.
    pub fn take_longest_stall(&self) -> Duration {
        Duration::from_nanos(self.shared.longest_stall_ns.swap(0, Relaxed))
    }

    /// Stops the threads, drains the queue and checks what happened.
    pub fn finish(self) -> Report {
        self.finish_when(|| true)
    }

    /// The same, but before it drains the queue it waits until all that was put `has_arrived`.
    pub fn finish_when(mut self, mut has_arrived: impl FnMut() -> bool) -> Report {
        self.shared.stopping.store(true, Relaxed);
        let mut history = History::default();
        let drained = self
            .join_into(&mut history)
            .and_then(|()| wait_until("the messages to arrive", || has_arrived().then_some(())))
            .and_then(|()| self.spawn(Job::Drain, 0))
            .and_then(|()| self.join_into(&mut history));
        match drained {
            Ok(()) => history.check(),
            // Without one thread's history, the others' would show faults that never happened.
            Err(error) => {
                let Progress { sent, received } = self.progress();
                history.errors.push(error.to_string());
                Report { sent, received, errors: history.errors, ..Report::default() }
            }
        }
    }

    fn turns(&self) -> Vec<u64> {
        self.threads.iter().map(|thread| thread.turns.load(Relaxed)).collect()
    }

    fn spawn(&mut self, job: Job, seed: u64) -> io::Result<()> {
        let turns = Arc::default();
        let worker = Worker::new(Arc::clone(&self.shared), Arc::clone(&turns), seed);
        let handle = thread::Builder::new().spawn(move || worker.run(job))?;
        self.threads.push(Thread { handle, turns });
        Ok(())
    }

    /// A thread may take as long as it likes, provided that it keeps moving.
    fn join_into(&mut self, history: &mut History) -> io::Result<()> {
        while let Some(Thread { handle, turns }) = self.threads.pop() {
            while !handle.is_finished() {
                let before = turns.load(Relaxed);
                wait_until("a call to return", || {
                    (handle.is_finished() || turns.load(Relaxed) > before).then_some(())
                })?;
            }
            history.merge(handle.join().map_err(|_| io::Error::other("a thread panicked"))?);
        }
        Ok(())
    }
}

impl Drop for Workload {
    fn drop(&mut self) {
        self.shared.stopping.store(true, Relaxed);
    }
}
