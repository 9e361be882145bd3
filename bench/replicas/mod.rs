//! A group of three replicas, beside three-node clusters of the peers.

mod group;
mod work;

use std::time::{Duration, Instant};

use checker::PATIENCE;

use self::group::PairMq;
use self::work::CONNECTIONS;
use crate::ledger::{self, Ledger};
use crate::peers::{Broker, MEMBERS, Mortal, Shape, Start, nats, rabbitmq};
use crate::{Result, fixture, table};

const DEPTH: u64 = 200_000;
/// RabbitMQ takes a quarter of a minute to recover from each.
const KILLS: usize = 3;
const MIN_RATE_RATIO: f64 = 2.0;
const MAX_VANISHED_SECONDS: f64 = 2.0;
const CALM_PERIOD: Duration = Duration::from_secs(600);

const PEERS: [(&str, Start); 2] = [("NATS", nats::start), ("RabbitMQ", rabbitmq::start)];

/// A cluster with its deep queue.
struct Entrant<'a> {
    cluster: &'a mut dyn Mortal,
    ledger: Ledger,
}

/// The medians.
struct Outages {
    put: Duration,
    get: Duration,
}

pub fn run() -> Result {
    let (mut pairmq, mut peers, mut missing) = (PairMq::start()?, Vec::new(), Vec::new());
    for (name, start) in PEERS {
        let shape = Shape { members: MEMBERS, is_durable: true };
        match start(shape).map_err(|error| format!("{name}: {error}"))? {
            Some(peer) => peers.push(peer),
            None => {
                table::heading(&format!("{name} is missing: bench/install-peers.sh installs it"))?;
                missing.push(name);
            }
        }
    }
    let others = peers.iter_mut().map(|peer| peer as &mut dyn Mortal);
    let mut entrants = ([&mut pairmq as &mut dyn Mortal].into_iter().chain(others))
        .map(|cluster| Ok(Entrant { ledger: deep_queue(cluster)?, cluster }))
        .collect::<Result<Vec<_>>>()?;
    // The kills come first, so that a peer has only one queue's leader to elect.
    let outages = entrants.iter_mut().map(measure_outages).collect::<Result<Vec<_>>>()?;
    let rates = measure_rates(&entrants)?;
    // The peers promise only at least once, and their clients repeat a call that had no answer.
    entrants.drain(1..).try_for_each(|peer| audit(peer.cluster, &peer.ledger).map(drop))?;
    let ledger = entrants.remove(0).ledger;
    drop(peers);
    measure_vanishing(&pairmq, &ledger)?;
    audit_exactly_once(&pairmq, &ledger)?;
    compare(&outages, &rates, &missing)
}

/// Counts the elections of a busy, healthy group.
pub fn calm() -> Result {
    table::heading(&format!("Three busy replicas, {DEPTH} durable messages queued"))?;
    let pairmq = PairMq::start()?;
    let ledger = deep_queue(&pairmq)?;
    let first_term = pairmq.term()?;
    let began = Instant::now();
    let pairs = fixture::in_parallel(0..CONNECTIONS, |_| {
        let mut client = pairmq.connect(ledger.founder, &ledger.queue, PATIENCE)?;
        fixture::repeat(began + CALM_PERIOD, || {
            ledger.put(&mut *client, 1)?;
            ledger.get(&mut *client)
        })
    })?;
    let rate = f64::from(pairs.iter().sum::<u32>()) / began.elapsed().as_secs_f64();
    let elections = u32::try_from(pairmq.term()? - first_term)?;
    let load = format!("{rate:.0} a second for {CALM_PERIOD:?}");
    table::row(&format!("put and get, {CONNECTIONS} connections"), load)?;
    audit_exactly_once(&pairmq, &ledger)?;
    table::verdict(elections.into(), 0.0, "elections")
}

fn deep_queue(broker: &dyn Broker) -> Result<Ledger> {
    let ledger = Ledger::create(broker, "DEEP")?;
    ledger.fill(broker, DEPTH)?;
    Ok(ledger)
}

fn measure_outages(Entrant { cluster, ledger }: &mut Entrant) -> Result<Outages> {
    table::heading(&format!("{}: three members, {DEPTH} durable messages queued", cluster.name()))?;
    let outages = (0..KILLS).map(|_| work::outage(*cluster, ledger)).collect::<Result<Vec<_>>>()?;
    let (puts, gets) = outages.iter().map(|outage| (outage.put, outage.get)).unzip();
    let put = print_times("leader's SIGKILL to a put", puts)?;
    let get = print_times("leader's SIGKILL to a get", gets)?;
    table::row("  calls that failed meanwhile", outages.iter().map(|it| it.failures).sum::<u32>())?;
    cluster.settle(&ledger.queue)?;
    Ok(Outages { put, get })
}

/// Each one's puts a second, with the queues that suit it better.
fn measure_rates(entrants: &[Entrant]) -> Result<Vec<f64>> {
    let mut best_rates = vec![0.0; entrants.len()];
    let brokers = Vec::from_iter(entrants.iter().map(|it| &*it.cluster as &dyn Broker));
    for (queues, layout) in [(1, "one queue"), (CONNECTIONS, "a queue each")] {
        table::heading(&format!("Replicated puts on {CONNECTIONS} connections, {layout}"))?;
        let rates = work::put_rates(&brokers, queues)?;
        for ((broker, rate), best) in brokers.iter().zip(rates).zip(&mut best_rates) {
            table::row(broker.name(), format!("{rate:.0} a second"))?;
            *best = rate.max(*best);
        }
    }
    Ok(best_rates)
}

fn measure_vanishing(pairmq: &PairMq, ledger: &Ledger) -> Result {
    table::heading("A leader of PairMQ's that falls silent")?;
    let outages = (0..KILLS).map(|_| pairmq.vanish(ledger)).collect::<Result<Vec<_>>>()?;
    let slowest = outages.iter().max().map_or(0.0, Duration::as_secs_f64);
    print_times("leader's SIGSTOP to a put", outages)?;
    table::verdict(slowest, MAX_VANISHED_SECONDS, "s, the slowest")
}

/// Returns their median.
fn print_times(what: &str, mut times: Vec<Duration>) -> Result<Duration> {
    times.sort();
    let median = times[times.len() / 2];
    table::row(what, format!("median {median:.2?} of {times:.2?}"))?;
    Ok(median)
}

/// Returns how many deliveries were repeats.
fn audit(broker: &dyn Broker, ledger: &Ledger) -> Result<usize> {
    let ledger::Deliveries { messages, repeats } = ledger.audit(broker)?;
    let what = format!("{}'s deep queue delivered", broker.name());
    table::row(&what, format!("{messages}: none lost, {repeats} twice"))?;
    Ok(repeats)
}

fn audit_exactly_once(pairmq: &PairMq, ledger: &Ledger) -> Result {
    match audit(pairmq, ledger)? {
        0 => Ok(()),
        repeats => Err(format!("PairMQ delivered {repeats} messages twice").into()),
    }
}

/// PairMQ's figures come first.
fn compare(outages: &[Outages], rates: &[f64], missing: &[&str]) -> Result {
    table::heading("PairMQ's replicas against the better peer")?;
    // Losing to a peer that is there is a miss, whoever else is missing.
    let judge = |target: &str, ratio: Option<f64>, is_met: fn(f64) -> bool| {
        let outcome = match ratio {
            Some(ratio) if !is_met(ratio) => format!("{ratio:.2} x: MISSED"),
            Some(ratio) if missing.is_empty() => format!("{ratio:.2} x: met"),
            _ => format!("not judged without {}", missing.join(" and ")),
        };
        table::row(&format!("target: {target}"), outcome)
    };
    let outage = |of: fn(&Outages) -> Duration| {
        outages[1..].iter().map(of).min().map(|best| of(&outages[0]).div_duration_f64(best))
    };
    judge("a shorter outage of puts", outage(|it| it.put), |ratio| ratio < 1.0)?;
    judge("a shorter outage of gets", outage(|it| it.get), |ratio| ratio < 1.0)?;
    let ratio = rates[1..].iter().copied().reduce(f64::max).map(|best| rates[0] / best);
    judge(&format!("at least {MIN_RATE_RATIO} x the puts"), ratio, |ratio| ratio >= MIN_RATE_RATIO)
}
