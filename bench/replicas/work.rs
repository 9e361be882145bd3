//! The work that every cluster is given.

use std::thread;
use std::time::{Duration, Instant};

use checker::PATIENCE;

use crate::Result;
use crate::fixture::{in_parallel, join, repeat};
use crate::ledger::{Deliveries, Ledger};
use crate::peers::eager::{Eager, SILENCE};
use crate::peers::{Broker, Client, MEMBERS, Mortal};

pub const CONNECTIONS: usize = 32;
/// How long every client waits between a refusal and its next attempt.
pub const RETRY_PAUSE: Duration = Duration::from_millis(10);

const ROUNDS: usize = 7;
const ROUND: Duration = Duration::from_secs(1);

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

/// Each broker's acknowledged puts a second in its median round, with the connections spread over
/// new queues. The brokers take turns, so that the machine's noise falls on all.
pub fn put_rates(brokers: &[&dyn Broker], queues: usize) -> Result<Vec<f64>> {
    let start = |broker: &&dyn Broker| Putters::new(*broker, queues);
    let mut sides = brokers.iter().map(start).collect::<Result<Vec<_>>>()?;
    for _ in 0..ROUNDS {
        sides.iter_mut().try_for_each(Putters::round)?;
    }
    sides.into_iter().zip(brokers).map(|(side, broker)| side.conclude(*broker)).collect()
}

struct Putters {
    ledgers: Vec<Ledger>,
    /// They are dealt out to the queues in turn.
    clients: Vec<Box<dyn Client>>,
    rates: Vec<f64>,
}

impl Putters {
    fn new(broker: &dyn Broker, queues: usize) -> Result<Self> {
        let create = |index| Ledger::create(broker, &format!("RATE_{index}_OF_{queues}"));
        let ledgers = (0..queues).map(create).collect::<Result<Vec<_>>>()?;
        let clients = (ledgers.iter().cycle().take(CONNECTIONS))
            .map(|ledger| broker.connect(ledger.founder, &ledger.queue, PATIENCE))
            .collect::<Result<_>>()?;
        Ok(Self { ledgers, clients, rates: Vec::new() })
    }

    fn round(&mut self) -> Result {
        let (callers, began) = (self.ledgers.iter().cycle().zip(&mut self.clients), Instant::now());
        let puts = in_parallel(callers, |(ledger, client)| {
            repeat(began + ROUND, || ledger.put(&mut **client, 1))
        })?;
        self.rates.push(f64::from(puts.iter().sum::<u32>()) / began.elapsed().as_secs_f64());
        Ok(())
    }

    fn conclude(mut self, broker: &dyn Broker) -> Result<f64> {
        for Deliveries { repeats, .. } in in_parallel(&self.ledgers, |it| it.audit(broker))? {
            if repeats > 0 {
                return Err(format!("{repeats} messages came twice, with no fault").into());
            }
        }
        self.rates.sort_by(f64::total_cmp);
        Ok(self.rates[ROUNDS / 2])
    }
}
