//! The side thread that does all of this process's writing to disk.
//!
//! A disk that is slow or full costs log lines, and nothing else.

use std::time::{Duration, Instant};
use std::{io, iter, thread};

use crossbeam::channel::{Receiver, Sender, bounded};
use process::Step;
use process::logging::{self, Line};
use process::run_state::{self, RunState};
use protocol::home::Folder;

use crate::log_file;
use crate::table::SUPERVISOR_EXECUTABLE;

const QUEUED_JOBS_MAX: usize = 4096;
const BATCH_JOBS_MAX: usize = 256;
/// Less than a hang, so that a supervisor may wait this long without a heartbeat.
const PATIENCE: Duration = Duration::from_secs(2);

enum Job {
    Log {
        executable: &'static str,
        pid: u32,
        line: Line,
    },
    Ending(RunState, Option<String>),
    /// Dropped once all earlier jobs are done.
    Flush(Sender<()>),
}

#[derive(Clone, Debug)]
pub struct Scribe(Sender<Job>);

impl Scribe {
    /// Starts the thread, and sends this process's own `tracing` events to it.
    pub fn start(folder: &Folder) -> io::Result<Self> {
        let (sender, jobs) = bounded(QUEUED_JOBS_MAX);
        let folder = folder.clone();
        let thread = thread::Builder::new().name("scribe".into());
        thread.spawn(move || work(&folder, &jobs)).step("start the log's thread")?;
        let (scribe, pid) = (Self(sender.clone()), std::process::id());
        logging::install(move |line| scribe.log(SUPERVISOR_EXECUTABLE, pid, line));
        Ok(Self(sender))
    }

    /// False if the line was dropped.
    pub fn log(&self, executable: &'static str, pid: u32, line: Line) -> bool {
        self.0.try_send(Job::Log { executable, pid, line }).is_ok()
    }

    /// Writes the state file, and waits for it as [`Self::flush`] does.
    pub fn record_ending(&self, state: RunState, cause: Option<String>) {
        let deadline = Instant::now() + PATIENCE;
        let _ = self.0.send_deadline(Job::Ending(state, cause), deadline);
        self.flush_by(deadline);
    }

    /// Waits, within reason, until everything so far is written.
    pub fn flush(&self) {
        self.flush_by(Instant::now() + PATIENCE);
    }

    fn flush_by(&self, deadline: Instant) {
        let (done, wait) = bounded(0);
        let _ = self.0.send_deadline(Job::Flush(done), deadline);
        let _ = wait.recv_deadline(deadline);
    }
}

fn work(folder: &Folder, jobs: &Receiver<Job>) {
    while let Ok(first) = jobs.recv() {
        let (mut text, mut waiters) = (String::new(), Vec::new());
        for job in iter::once(first).chain(jobs.try_iter()).take(BATCH_JOBS_MAX) {
            match job {
                Job::Log { executable, pid, line } => {
                    log_file::format(executable, pid, &line, &mut text);
                }
                Job::Ending(state, cause) => {
                    if let Err(error) = run_state::write_ending(folder, state, cause.as_deref()) {
                        tracing::warn!("{error}");
                    }
                }
                Job::Flush(done) => waiters.push(done),
            }
        }
        if !text.is_empty() {
            // There is nowhere to report that the log cannot be written.
            let _ = log_file::append(folder, &text);
        }
    }
}
