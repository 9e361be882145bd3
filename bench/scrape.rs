//! What scraping the metrics of many queues costs an application.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;
use std::{fs, thread};

use checker::{Scratch, free_port};
use client::MessageDescriptor;

use crate::Result;
use crate::fixture::{self, Caller};
use crate::table::{self, Samples};

const QUEUES: usize = 10_000;
const ROUNDS: usize = 31;

pub fn run() -> Result {
    table::heading(&format!("Single calls, while the metrics of {QUEUES} queues are scraped"))?;
    let (scratch, port) = (fixture::queue_manager()?, free_port()?);
    serve_metrics(&scratch, port)?;
    // Each holds a message, so that its age has to be looked up.
    for number in 0..QUEUES {
        let queue = format!("Q.{number}");
        Caller::new(&scratch, &queue, MessageDescriptor::NOT_PERSISTENT)?.put()?;
    }
    let mut caller = Caller::new(&scratch, "CALLS", MessageDescriptor::NOT_PERSISTENT)?;

    let (mut quiet, mut scraped, mut scrapes) = (Samples::new()?, Samples::new()?, Samples::new()?);
    let (mut quiet_worst, mut scraped_worst) = (Samples::new()?, Samples::new()?);
    // The rounds alternate and are equally long, so that the machine's noise falls on both.
    for _ in 0..ROUNDS {
        let (began, is_over) = (Instant::now(), AtomicBool::new(false));
        thread::scope(|scope| {
            let scraper = scope.spawn(|| (scrape(port), is_over.store(true, Relaxed)).0);
            call_until(&mut caller, [&mut scraped, &mut scraped_worst], || is_over.load(Relaxed))?;
            scraper.join().map_err(|_| "the scraper panicked")?
        })?;
        let (took, began) = (began.elapsed(), Instant::now());
        scrapes.record(took)?;
        call_until(&mut caller, [&mut quiet, &mut quiet_worst], || began.elapsed() >= took)?;
    }

    scrapes.print("one scrape")?;
    quiet.print("baseline: a call, with no scrape")?;
    scraped.print("a call, during a scrape")?;
    quiet_worst.print("baseline: a round's longest call")?;
    scraped_worst.print("a scrape's longest call")?;
    table::row(
        "ratio of the longest calls",
        format!("{:.2}", scraped_worst.ratio_to(&quiet_worst)),
    )?;
    table::verdict(scraped.ratio_to(&quiet), 2.0, "x with no scrape")
}

fn serve_metrics(scratch: &Scratch, port: u16) -> Result {
    let script = scratch.home().join("metrics.script");
    fs::write(
        &script,
        format!("class WebServer; object amqweb; set MetricsAddress localhost:{port};"),
    )?;
    scratch.run("runnscnf", &[scratch.name(), &script.to_string_lossy()])?;
    scratch.end("-w")?;
    Ok(scratch.start()?)
}

/// Records each call's time, and then the longest.
fn call_until(
    caller: &mut Caller,
    [each, worst]: [&mut Samples; 2],
    is_over: impl Fn() -> bool,
) -> Result {
    let mut longest = Default::default();
    while !is_over() {
        let began = Instant::now();
        caller.call()?;
        let took = began.elapsed();
        longest = took.max(longest);
        each.record(took)?;
    }
    worst.record(longest)
}

fn scrape(port: u16) -> Result {
    let (mut socket, mut page) = (TcpStream::connect((Ipv4Addr::LOCALHOST, port))?, String::new());
    socket.write_all(b"GET /metrics HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")?;
    socket.read_to_string(&mut page)?;
    match page.matches("pairmq_queue_depth{queue=\"Q.").count() {
        QUEUES => Ok(()),
        listed => Err(format!("a scrape listed {listed} of the {QUEUES} queues").into()),
    }
}
