//! What a call and a restart cost with ten times the messages, the queues and the connections.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

use checker::Scratch;
use checker::usage::memory_kib;
use client::MessageDescriptor;

use crate::call::{ROUNDS, round};
use crate::fixture::{self, Caller};
use crate::table::{self, Samples};
use crate::{Result, tcp};

const MAX_RATIO: f64 = 1.5;
const GROWTH: u32 = 10;
/// Ten million of the usual size would need more disk than many machines have free.
const SHORT_BODY: &[u8] = &[b'x'; 64];
const CAP_MEBIBYTES: u32 = 512;
const LONG_BODY: &[u8] = &[b'x'; 8192];
const LOOK_PAUSE: Duration = Duration::from_millis(100);

pub fn run() -> Result {
    queues()?;
    connections()?;
    beyond_memory()?;
    depth()
}

/// The two queue managers take turns, so that the machine's noise falls on both.
fn compare(what: &str, mut calls: [impl FnMut() -> Result; 2]) -> Result {
    let mut samples = [Samples::new()?, Samples::new()?];
    for _ in 0..ROUNDS {
        (samples.iter_mut().zip(&mut calls))
            .try_for_each(|(times, call)| times.record(round(call)?))?;
    }
    samples[0].print(what)?;
    samples[1].print(&format!("  with {GROWTH} times as many"))?;
    table::verdict(samples[1].ratio_to(&samples[0]), MAX_RATIO, "times")
}

/// A queue manager with so many of something, and one with ten times as many.
fn both<T>(count: u32, set_up: impl Fn(&Scratch, u32) -> Result<T>) -> Result<[(T, Scratch); 2]> {
    let one = |count| fixture::queue_manager().and_then(|it| Ok((set_up(&it, count)?, it)));
    Ok([one(count)?, one(count * GROWTH)?])
}

fn queues() -> Result {
    table::heading("1,000 queues, which are all in use")?;
    let mut sides = both(1000, |scratch, count| {
        let mut caller = Caller::new(scratch, "Q", MessageDescriptor::NOT_PERSISTENT)?;
        caller.connection.mqsc("ALTER QMGR MAXHANDS(20000)")?;
        let queues = (0..count).map(|number| caller.define(&format!("Q{number}")));
        Ok((queues.collect::<Result<Vec<_>>>()?, caller))
    })?;
    let calls = sides.each_mut().map(|((queues, caller), _)| {
        || {
            caller.move_to(queues[fastrand::usize(..queues.len())]);
            caller.call()
        }
    });
    compare("a put or get, on any of them", calls)
}

fn connections() -> Result {
    table::heading("200 local connections")?;
    tcp::allow_many_descriptors()?;
    let mut sides = both(200, |scratch, count| {
        let held = (0..count).map(|_| Ok(scratch.connect()?)).collect::<Result<Vec<_>>>()?;
        Ok((held, Caller::new(scratch, "Q", MessageDescriptor::NOT_PERSISTENT)?))
    })?;
    compare("a put or get, on one more", sides.each_mut().map(|((_, caller), _)| || caller.call()))
}

fn depth() -> Result {
    table::heading(&format!("1,000,000 persistent messages of {} bytes", SHORT_BODY.len()))?;
    let mut sides = both(1_000_000, |scratch, count| {
        let mut caller = Caller::new(scratch, "DEEP", MessageDescriptor::PERSISTENT)?;
        caller.body = SHORT_BODY;
        caller.fill(0..count)?;
        caller.descriptor.persistence = MessageDescriptor::NOT_PERSISTENT;
        Ok((caller, count))
    })?;
    let calls = sides.each_mut().map(|((caller, count), _)| {
        || caller.call_by_correl_id(fixture::correl_id(fastrand::u32(*count..)))
    });
    compare("a put, or its get by CorrelId", calls)?;
    let calls =
        sides.each_mut().map(|((caller, count), _)| || caller.browse(fastrand::u32(..*count)));
    compare("a browse of any of them by CorrelId", calls)?;

    let mut restarts = Vec::new();
    for ((caller, count), scratch) in sides {
        drop(caller);
        scratch.end("-i")?;
        let began = Instant::now();
        scratch.start()?;
        restarts.push(began.elapsed());
        table::row(&format!("strmqm with {count}"), format!("{:.2?}", began.elapsed()))?;
        expect_depth(&scratch, count)?;
    }
    table::verdict(restarts[1].div_duration_f64(restarts[0]), GROWTH.into(), "times")
}

fn expect_depth(scratch: &Scratch, count: u32) -> Result {
    let shown = scratch.mqsc("DISPLAY QLOCAL(DEEP) CURDEPTH")?;
    if shown.contains(&format!("CURDEPTH({count})")) { Ok(()) } else { Err(shown.into()) }
}

/// It weighs the processes, since an ordinary user cannot set a cap. The page cache is not counted,
/// since a cap would only make the kernel drop it.
fn beyond_memory() -> Result {
    table::heading(&format!("A persistent queue of {} MiB fills and drains", 2 * CAP_MEBIBYTES))?;
    let (scratch, is_over) = (fixture::queue_manager()?, AtomicBool::new(false));
    let count = ((2 * CAP_MEBIBYTES) << 20) / u32::try_from(LONG_BODY.len())?;
    let mut caller = Caller::new(&scratch, "DEEP", MessageDescriptor::PERSISTENT)?;
    caller.body = LONG_BODY;
    let peak_kib = thread::scope(|scope| {
        let looks = std::iter::repeat_with(|| {
            thread::sleep(LOOK_PAUSE);
            memory_kib(&scratch.processes())
        });
        let looks = looks.take_while(|_| !is_over.load(Relaxed));
        let watch = scope.spawn(move || Ok(looks.max()));
        let worked = caller.fill(0..count).and_then(|()| caller.drain(0..count));
        is_over.store(true, Relaxed);
        worked.and(fixture::join(watch))
    })?;
    expect_depth(&scratch, 0)?;
    let peak_mebibytes =
        peak_kib.filter(|&it| it > 0).ok_or("no process could be weighed")? as f64 / 1024.0;
    table::verdict(peak_mebibytes, CAP_MEBIBYTES.into(), "MiB of Pss at the peak")
}
