//! A caller's longest stall when a process is killed.

use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};
use std::{env, thread};

use checker::{Role, Scratch, wait_until};
use client::MessageDescriptor;
use ipc::PidFd;
use nix::sys::signal::Signal;

use crate::Result;
use crate::fixture::{self, Caller};
use crate::table::{self, Samples};

const KILLS: u32 = 50;
const OTHER_KILLS: u32 = 20;
/// Each depth, and its kills. Filling each new backup makes the deep ones slow.
const DEPTHS: [(u32, u32); 2] = [(200_000, 20), (2_000_000, 10)];
const MAX_RATIO: f64 = 10.0;
/// How long before a kill, and after the victim has gone, the stall is watched. As in the baseline.
const SETTLE: Duration = Duration::from_millis(10);

type Victim = (&'static str, Role, i32);

const CONTROLLER: Victim = ("amqzxma0", Role::Primary, MessageDescriptor::NOT_PERSISTENT);
const OTHERS: [(&str, Victim); 3] = [
    ("agent", ("amqzlga0", Role::Single, MessageDescriptor::NOT_PERSISTENT)),
    ("journal, persistent calls", ("amqaudit", Role::Single, MessageDescriptor::PERSISTENT)),
    ("supervisor", ("amqcchsv", Role::Primary, MessageDescriptor::NOT_PERSISTENT)),
];

pub fn when_empty() -> Result {
    table::heading("A caller's longest stall across a SIGKILL, with no messages queued")?;
    let baseline = bare_pair()?;
    let scratch = fixture::queue_manager()?;
    let stalls = measure("controller", &scratch, CONTROLLER, KILLS)?;
    table::verdict(stalls.ratio_to(&baseline), MAX_RATIO, "x the bare pair")?;
    for (what, victim) in OTHERS {
        measure(what, &scratch, victim, OTHER_KILLS)?;
    }
    Ok(())
}

pub fn when_deep() -> Result {
    table::heading("A caller's longest stall across a SIGKILL, with a deep queue (no target)")?;
    bare_pair()?;
    let scratch = fixture::queue_manager()?;
    let mut filler = Caller::new(&scratch, "DEEP", MessageDescriptor::NOT_PERSISTENT)?;
    let mut queued = 0;
    for (depth, kills) in DEPTHS {
        filler.fill(queued..depth)?;
        queued = depth;
        measure(&format!("controller, {depth} queued"), &scratch, CONTROLLER, kills)?;
    }
    Ok(())
}

fn bare_pair() -> Result<Samples> {
    let program = env::var("BARE_PAIR").map_err(|_| "BARE_PAIR is not set: use `make bench`")?;
    let output = (Command::new(&program).arg(KILLS.to_string()).stderr(Stdio::inherit()).output())
        .map_err(|error| format!("cannot run {program}: {error}"))?;
    if !output.status.success() {
        return Err(format!("{program} ended with {}", output.status).into());
    }
    let mut stalls = Samples::new()?;
    for line in String::from_utf8(output.stdout)?.lines() {
        stalls.record(Duration::from_nanos(line.parse()?))?;
    }
    stalls.print("baseline: bare robust-mutex pair")?;
    Ok(stalls)
}

/// Prints the stalls across the kill, which it returns, and those until all is protected again.
fn measure(what: &str, scratch: &Scratch, victim: Victim, kills: u32) -> Result<Samples> {
    let (executable, role, persistence) = victim;
    let mut traffic = Traffic::start(Caller::new(scratch, "CALLS", persistence)?);
    let (mut across, mut until_protected) = (Samples::new()?, Samples::new()?);
    scratch.wait_protected()?;
    for _ in 0..kills {
        let process = PidFd::open(scratch.pid(executable, role)?)?;
        traffic.take_longest_stall()?;
        process.signal(Signal::SIGKILL)?;
        process.wait_exit(Some(checker::PATIENCE))?;
        let stall = traffic.take_longest_stall()?;
        across.record(stall)?;
        scratch.wait_protected()?;
        until_protected.record(stall.max(traffic.take_longest_stall()?))?;
    }
    traffic.stop()?;
    across.print(what)?;
    until_protected.print("  and until protected again")?;
    Ok(across)
}

#[derive(Default)]
struct Meter {
    stopping: AtomicBool,
    calls: AtomicU64,
    longest_stall_ns: AtomicU64,
}

/// One thread that calls without pause.
struct Traffic {
    meter: Arc<Meter>,
    thread: Option<JoinHandle<Result>>,
}

impl Traffic {
    fn start(mut caller: Caller) -> Self {
        let shared = Arc::new(Meter::default());
        let meter = Arc::clone(&shared);
        let thread = thread::spawn(move || {
            while !meter.stopping.load(Relaxed) {
                let began = Instant::now();
                caller.call()?;
                meter.longest_stall_ns.fetch_max(began.elapsed().as_nanos().try_into()?, Relaxed);
                meter.calls.fetch_add(1, Relaxed);
            }
            Ok(())
        });
        Self { meter: shared, thread: Some(thread) }
    }

    /// It includes the call that is in flight after [`SETTLE`].
    fn take_longest_stall(&mut self) -> Result<Duration> {
        thread::sleep(SETTLE);
        let before = self.meter.calls.load(Relaxed);
        let has_failed = wait_until("a call to return", || {
            let has_failed = self.thread.as_ref().is_none_or(JoinHandle::is_finished);
            (has_failed || self.meter.calls.load(Relaxed) > before).then_some(has_failed)
        })?;
        if has_failed {
            self.stop()?;
        }
        Ok(Duration::from_nanos(self.meter.longest_stall_ns.swap(0, Relaxed)))
    }

    fn stop(&mut self) -> Result {
        self.meter.stopping.store(true, Relaxed);
        self.thread
            .take()
            .ok_or("the caller has ended")?
            .join()
            .map_err(|_| "the caller panicked")?
    }
}
