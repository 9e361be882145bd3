//! What a broker costs while it has nothing to do, and how long a queue manager takes to start.

use std::thread;
use std::time::{Duration, Instant};

use checker::usage::{cpu_time, memory_kib};
use client::MessageDescriptor;
use serde_json::json;

use super::{is_rival, start_peers};
use crate::Result;
use crate::fixture::{self, Caller};
use crate::table::{self, Samples};

const STARTS: u32 = 20;
const PERIOD: Duration = Duration::from_secs(10);

pub fn run() -> Result {
    let (mut peers, scratch) = (start_peers(true)?, fixture::queue_manager()?);
    table::heading(&format!("Idle for {PERIOD:?}, all processes together"))?;
    let mut brokers = vec![("PairMQ".to_owned(), scratch.processes())];
    for peer in peers.iter_mut().filter(|peer| is_rival(peer.name())) {
        brokers.push((peer.name().to_owned(), peer.nodes().iter().map(|it| it.pid()).collect()));
    }
    let cpu_times = || brokers.iter().map(|(_, pids)| cpu_time(pids));
    let (before, began) = (Vec::from_iter(cpu_times()), Instant::now());
    thread::sleep(PERIOD);
    let (period, mut usages) = (began.elapsed(), Vec::new());
    for (((name, pids), before), after) in brokers.iter().zip(before).zip(cpu_times()) {
        let percent = 100.0 * after.saturating_sub(before).div_duration_f64(period);
        let mebibytes = memory_kib(pids) as f64 / 1024.0;
        let text = format!("{mebibytes:>6.1} MiB of Pss, {percent:.2}% of a core");
        table::row_with(name, text, json!({"pss_mib": mebibytes, "cpu_percent": percent}))?;
        usages.push((name, mebibytes, percent));
    }
    let (_, own_mebibytes, own_percent) = usages[0];
    if let Some((_, mebibytes, _)) = usages.iter().find(|(name, ..)| name.starts_with("NATS")) {
        table::verdict(own_mebibytes / mebibytes, 2.0, "x NATS's memory")?;
    }
    table::verdict(own_percent, 1.0, "% of a core")?;

    table::heading("From strmqm to the first persistent put")?;
    let mut starts = Samples::new()?;
    for _ in 0..STARTS {
        scratch.end("-i")?;
        let began = Instant::now();
        scratch.start()?;
        Caller::new(&scratch, "FIRST", MessageDescriptor::PERSISTENT)?.put()?;
        starts.record(began.elapsed())?;
    }
    starts.print("PairMQ")
}
