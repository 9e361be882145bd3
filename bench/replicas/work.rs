//! The work that every cluster is given.

use std::thread::{self, ScopedJoinHandle};
use std::time::{Duration, Instant};

use checker::PATIENCE;

use super::ledger::Ledger;
use crate::Result;
use crate::fixture::repeat;
use crate::peers::{Broker, Client, Cluster, MEMBERS, Member};

pub const CONNECTIONS: usize = 32;
/// How long every client waits between a refusal and its next attempt.
pub const RETRY_PAUSE: Duration = Duration::from_millis(10);
/// A peer may drop a call in silence while it elects. Its client then connects and calls again.
const SILENCE: Duration = Duration::from_millis(250);
const FILL_BATCH: u64 = 500;
const FILLERS: u64 = 4;
const ROUNDS: usize = 3;
const ROUND: Duration = Duration::from_secs(2);

/// From the leader's SIGKILL to the next success of each call.
#[derive(Debug)]
pub struct Outage {
    pub put: Duration,
    pub get: Duration,
    /// The errors and silences that the two applications had to handle themselves.
    pub failures: u32,
}

/// Puts `depth` messages, rounded up to whole batches.
pub fn fill(broker: &dyn Broker, ledger: &Ledger, depth: u64) -> Result {
    let filler = |_| {
        let mut client = broker.connect(ledger.founder, &ledger.queue, PATIENCE)?;
        (0..depth.div_ceil(FILLERS * FILL_BATCH))
            .try_for_each(|_| ledger.put(&mut *client, FILL_BATCH))
    };
    in_parallel(0..FILLERS, filler).map(drop)
}

/// Kills the leader of a settled cluster, and starts it again once both calls have succeeded.
pub fn outage(cluster: &mut dyn Cluster, ledger: &Ledger) -> Result<Outage> {
    let leader = cluster.settle(&ledger.queue)?;
    // A peer's clients start on a member that survives, which is their best case.
    let survivors: Vec<_> = (0..MEMBERS).filter(|&member| member != leader).collect();
    let broker: &dyn Broker = cluster;
    let eager = || Eager::new(broker, &ledger.queue, &survivors);
    let (mut putter, mut getter) = (eager(), eager());
    let put = |client: &mut dyn Client| ledger.put(client, 1);
    let get = |client: &mut dyn Client| ledger.get(client);
    putter.insist(put)?;
    getter.insist(get)?;
    // The get's acknowledgement has no answer to wait for.
    thread::sleep(SILENCE);
    let killed = cluster.kill(leader)?;
    let (put, get) = thread::scope(|scope| {
        let getting = scope.spawn(|| getter.insist(get));
        (putter.insist(put), join(getting))
    });
    let failures = putter.failures + getter.failures;
    let outage = Outage { put: put? - killed, get: get? - killed, failures };
    drop((putter, getter));
    cluster.restart(leader)?;
    Ok(outage)
}

/// Acknowledged puts a second in the median round, with the connections spread over new queues.
pub fn put_rate(broker: &dyn Broker, queues: usize) -> Result<f64> {
    let create = |index| Ledger::create(broker, &format!("RATE_{index}_OF_{queues}"));
    let ledgers = (0..queues).map(create).collect::<Result<Vec<_>>>()?;
    let mut callers = (ledgers.iter().cycle().take(CONNECTIONS))
        .map(|ledger| Ok((ledger, broker.connect(ledger.founder, &ledger.queue, PATIENCE)?)))
        .collect::<Result<Vec<_>>>()?;
    let mut rates = Vec::new();
    for _ in 0..ROUNDS {
        let began = Instant::now();
        let puts = in_parallel(&mut callers, |(ledger, client)| {
            repeat(began + ROUND, || ledger.put(&mut **client, 1))
        })?;
        rates.push(f64::from(puts.iter().sum::<u32>()) / began.elapsed().as_secs_f64());
    }
    for deliveries in in_parallel(&ledgers, |ledger| ledger.audit(broker))? {
        if deliveries.repeats > 0 {
            return Err(format!("{} messages came twice, with no fault", deliveries.repeats).into());
        }
    }
    rates.sort_by(f64::total_cmp);
    Ok(rates[ROUNDS / 2])
}

/// Gives each input a thread.
pub fn in_parallel<I: Send, O: Send>(
    inputs: impl IntoIterator<Item = I>,
    job: impl Fn(I) -> Result<O> + Sync,
) -> Result<Vec<O>> {
    thread::scope(|scope| {
        let threads: Vec<_> = inputs.into_iter().map(|input| scope.spawn(|| job(input))).collect();
        threads.into_iter().map(join).collect()
    })
}

fn join<T>(thread: ScopedJoinHandle<'_, Result<T>>) -> Result<T> {
    thread.join().map_err(|_| "a caller panicked")?
}

/// A client that tries each of some members in turn.
struct Eager<'a> {
    broker: &'a dyn Broker,
    queue: &'a str,
    members: Vec<Member>,
    client: Option<Box<dyn Client>>,
    failures: u32,
}

impl<'a> Eager<'a> {
    fn new(broker: &'a dyn Broker, queue: &'a str, members: &[Member]) -> Self {
        Self { broker, queue, members: members.to_vec(), client: None, failures: 0 }
    }

    /// Returns when the call succeeded.
    fn insist(&mut self, call: impl Fn(&mut dyn Client) -> Result) -> Result<Instant> {
        let began = Instant::now();
        loop {
            match self.attempt(&call) {
                Ok(()) => return Ok(Instant::now()),
                Err(error) if began.elapsed() > PATIENCE => return Err(error),
                Err(_) => self.failures += 1,
            }
            thread::sleep(RETRY_PAUSE);
        }
    }

    fn attempt(&mut self, call: impl Fn(&mut dyn Client) -> Result) -> Result {
        let mut client = self.client.take().map(Ok).unwrap_or_else(|| {
            self.members.rotate_left(1);
            self.broker.connect(self.members[0], self.queue, SILENCE)
        })?;
        call(&mut *client)?;
        self.client = Some(client);
        Ok(())
    }
}
