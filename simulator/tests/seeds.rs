//! `SEEDS=N` or `SEEDS=FIRST..END` runs other seeds, and `SEED=N` replays one with its trace.

use std::ops::Range;
use std::sync::{Mutex, mpsc};
use std::{env, thread};

use pairmq_simulator::{Event, Reached, Trace, run};

const DEFAULT_SEEDS: Range<u64> = 0..400;
/// One bug often fails many seeds, and the first few say enough.
const FAILURES_MAX: usize = 10;

/// A process can hold only 64 primaries, and a seed has two when it starts again.
const CORES_MAX: usize = 24;

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn number(text: &str) -> u64 {
    text.parse().unwrap_or_else(|_| panic!("{text:?} is not a seed: use N or FIRST..END"))
}

/// What the seeds reached, and those that failed.
fn run_all(seeds: Range<u64>) -> (Reached, Vec<u64>) {
    let (seeds, results) = (Mutex::new(seeds), Mutex::new((Reached::default(), Vec::new())));
    let next_seed = || seeds.lock().unwrap().next();
    let work = || {
        while results.lock().unwrap().1.len() < FAILURES_MAX
            && let Some(seed) = next_seed()
        {
            // The thread's name puts the seed into the message of a panic.
            let thread = thread::Builder::new().name(format!("seed {seed}"));
            match thread.spawn(move || run(seed, None)).unwrap().join() {
                Ok(reached) => results.lock().unwrap().0.add(&reached),
                Err(_) => results.lock().unwrap().1.push(seed),
            }
        }
    };
    let cores = thread::available_parallelism().map_or(1, usize::from).min(CORES_MAX);
    thread::scope(|scope| (0..cores).for_each(|_| _ = scope.spawn(work)));
    results.into_inner().unwrap()
}

#[test]
fn every_seed_keeps_every_promise() {
    if let Some(seed) = variable("SEED") {
        run(number(&seed), Some(Box::new(|line| println!("{line}"))));
        return;
    }
    let seeds = variable("SEEDS").map_or(DEFAULT_SEEDS, |text| match text.split_once("..") {
        Some((first, end)) => number(first)..number(end),
        None => 0..number(&text),
    });
    assert!(!seeds.is_empty(), "there are no seeds in {seeds:?}");
    let (reached, failed) = run_all(seeds.clone());
    assert!(failed.is_empty(), "seeds {failed:?} failed: replay one with `make simulate SEED=N`");
    println!("seeds {seeds:?} passed, and reached:");
    Event::ALL.iter().for_each(|&event| println!("{:>12} {event:?}", reached.count(event)));
    if seeds.start == 0 && seeds.end >= DEFAULT_SEEDS.end {
        let missed: Vec<_> = Event::ALL.iter().filter(|&&it| reached.count(it) == 0).collect();
        assert!(missed.is_empty(), "the seeds never reach {missed:?}");
    }
}

#[test]
fn a_seed_gives_the_same_trace_each_time() {
    let trace = |seed| {
        let (sender, lines) = mpsc::channel();
        let sink: Trace = Box::new(move |line| sender.send(line).unwrap());
        run(seed, Some(sink));
        lines.into_iter().collect::<Vec<_>>()
    };
    for seed in 0..8 {
        assert!(trace(seed) == trace(seed), "seed {seed} took two courses");
    }
    assert!(trace(0) != trace(1));
}
