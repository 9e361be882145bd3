//! The work that every cluster is given.

use std::thread;
use std::time::{Duration, Instant};

use checker::PATIENCE;

use crate::Result;
use crate::fixture::{in_parallel, join, repeat};
use crate::ledger::Ledger;
use crate::peers::eager::{Eager, SILENCE};
use crate::peers::{Broker, Client, MEMBERS, Mortal};

pub const CONNECTIONS: usize = 32;
/// How long every client waits between a refusal and its next attempt.
pub const RETRY_PAUSE: Duration = Duration::from_millis(10);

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

/// Kills the leader of a settled cluster, and starts it again once both calls have succeeded.
pub fn outage(cluster: &mut dyn Mortal, ledger: &Ledger) -> Result<Outage> {
    let leader = cluster.settle(&ledger.queue)?;
    // A peer's clients start on a member that survives, which is their best case.
    let survivors: Vec<_> = (0..MEMBERS).filter(|&member| member != leader).collect();
    let eager = || Eager::new(&ledger.queue, &survivors, RETRY_PAUSE);
    let (mut putter, mut getter) = (eager(), eager());
    let put = |client: &mut dyn Client| ledger.put(client, 1);
    let get = |client: &mut dyn Client| ledger.get(client);
    putter.insist(cluster, put)?;
    getter.insist(cluster, get)?;
    // The get's acknowledgement has no answer to wait for.
    thread::sleep(SILENCE);
    let killed = cluster.kill(leader)?;
    let (put, get) = thread::scope(|scope| {
        let getting = scope.spawn(|| getter.insist(cluster, get));
        (putter.insist(cluster, put), join(getting))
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
