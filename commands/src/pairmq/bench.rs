//! `pairmq bench`: measures a queue manager, on queues that it makes and deletes.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

use clap::value_parser;
use client::{
    CloseOptions, Connection, Get, GetOptions, MAX_MESSAGE_BYTES, MessageDescriptor, Open,
    OpenOptions, PutOptions, Queue,
};
use hdrhistogram::Histogram;
use serde_json::json;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::failure::{Code, Failure, say, warn};

#[derive(clap::Args)]
pub struct Bench {
    /// The queue manager; the default one if left out
    #[arg(value_name = "QMGR")]
    queue_manager: Option<String>,
    /// How many connections call at once, each on a queue of its own
    #[arg(long, value_name = "COUNT", default_value_t = 1, value_parser = value_parser!(u16).range(1..=1000))]
    connections: u16,
    /// The length of each message
    #[arg(long, default_value_t = 1024, value_parser = value_parser!(u32).range(..=MAX_MESSAGE_BYTES as i64))]
    bytes: u32,
    /// How long to measure each kind of message
    #[arg(long, default_value_t = 3, value_parser = value_parser!(u16).range(1..=3600))]
    seconds: u16,
    /// The model of the queues, which must have DEFTYPE(PERMDYN)
    #[arg(long, value_name = "QUEUE", default_value = "SYSTEM.DURABLE.MODEL.QUEUE")]
    model: String,
    /// Print a line of JSON for each kind of message
    #[arg(long)]
    json: bool,
}

impl Bench {
    pub fn run(&self) -> Result<(), Failure> {
        let is_interrupted = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            signal_hook::flag::register(signal, Arc::clone(&is_interrupted))
                .map_err(|error| Failure::new(Code::Unexpected, error))?;
        }
        let callers = (0..self.connections).map(|_| Caller::new(self));
        let mut callers = callers.collect::<Result<Vec<_>, _>>()?;
        for is_persistent in [false, true] {
            let began = Instant::now();
            let end = began + Duration::from_secs(self.seconds.into());
            let goes_on = || Instant::now() < end && !is_interrupted.load(Relaxed);
            let times = thread::scope(|scope| {
                let threads =
                    callers.iter_mut().map(|it| scope.spawn(|| it.measure(is_persistent, goes_on)));
                (Vec::from_iter(threads).into_iter()).try_fold(no_times(), |all, one| {
                    Ok(all + one.join().expect("it does not panic")?)
                })
            })?;
            if is_interrupted.load(Relaxed) {
                return Err(Failure::new(Code::Failed, "Interrupted."));
            }
            self.print(is_persistent, &times, began.elapsed());
        }
        Ok(())
    }

    fn print(&self, is_persistent: bool, times: &Histogram<u64>, period: Duration) {
        let rate = (times.len() as f64 / period.as_secs_f64()).round();
        let [median, p99] = [0.5, 0.99].map(|it| times.value_at_quantile(it) as f64 / 1000.0);
        if self.json {
            return say(json!({
                "persistent": is_persistent, "connections": self.connections, "bytes": self.bytes,
                "pairs": times.len(), "pairs_a_second": rate, "median_us": median, "p99_us": p99,
            }));
        }
        let kind = if is_persistent { "persistent" } else { "non-persistent" };
        say(format!(
            "{kind:<14} {rate:>7} pairs of put and get a second; median {median:.1} µs, p99 {p99:.1} µs"
        ));
    }
}

/// In nanoseconds.
fn no_times() -> Histogram<u64> {
    Histogram::new(3).expect("three digits are allowed")
}

/// Dropping it deletes its queue.
struct Caller {
    connection: Connection,
    queue: Queue,
    body: Vec<u8>,
}

impl Caller {
    fn new(bench: &Bench) -> Result<Self, Failure> {
        let name = bench.queue_manager.as_deref().unwrap_or_default();
        let mut connection = Connection::connect(name).map_err(Failure::of_call("MQCONNX"))?;
        let access =
            OpenOptions::OUTPUT | OpenOptions::INPUT_EXCLUSIVE | OpenOptions::NO_READ_AHEAD;
        let open = Open::new(&bench.model, access | OpenOptions::FAIL_IF_QUIESCING)
            .dynamic_name("PAIRMQ.BENCH.*");
        let opened = connection.open_with(&open).map_err(Failure::of_call("MQOPEN"))?;
        // Any other queue's messages are somebody's.
        if opened.name.to_string() == bench.model.trim_end() {
            let _ = connection.disconnect();
            return Err(Failure::new(
                Code::Failed,
                format!("{} is not a model queue.", opened.name),
            ));
        }
        Ok(Self { connection, queue: opened.queue, body: vec![b'x'; bench.bytes as usize] })
    }

    fn measure(
        &mut self,
        is_persistent: bool,
        goes_on: impl Fn() -> bool,
    ) -> Result<Histogram<u64>, Failure> {
        let put =
            PutOptions::NO_SYNCPOINT | PutOptions::SYNC_RESPONSE | PutOptions::FAIL_IF_QUIESCING;
        let (get, mut times) = (Get::new(GetOptions::NO_SYNCPOINT), no_times());
        while goes_on() {
            let began = Instant::now();
            let mut descriptor =
                MessageDescriptor { persistence: is_persistent.into(), ..Default::default() };
            self.connection
                .put(self.queue, &mut descriptor, put, &self.body)
                .map_err(Failure::of_call("MQPUT"))?;
            let message =
                self.connection.get(self.queue, &get).map_err(Failure::of_call("MQGET"))?;
            times += began.elapsed().as_nanos().try_into().unwrap_or(u64::MAX / 2);
            if message.data != self.body {
                return Err(Failure::new(Code::Failed, "A message came back changed."));
            }
        }
        Ok(times)
    }
}

impl Drop for Caller {
    fn drop(&mut self) {
        if let Err(error) = self.connection.close_with(self.queue, CloseOptions::DELETE_PURGE) {
            warn(format!("A queue PAIRMQ.BENCH.* may be left, since MQCLOSE ended with {error}"));
        }
    }
}
