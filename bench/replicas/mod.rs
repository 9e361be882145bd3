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

/// The median outages, and the rate with the queues that suit the broker better.
struct Figures {
    put_outage: Duration,
    get_outage: Duration,
    puts_a_second: f64,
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
    let mut figures = entrants.iter_mut().map(measure_outages).collect::<Result<Vec<_>>>()?;
    measure_rates(&entrants, &mut figures)?;
    // The peers promise only at least once, and their clients repeat a call that had no answer.
    entrants.drain(1..).try_for_each(|peer| audit(peer.cluster, &peer.ledger).map(drop))?;
    let ledger = entrants.remove(0).ledger;
    drop(peers);
    measure_vanishing(&pairmq, &ledger)?;
    audit_exactly_once(&pairmq, &ledger)?;
    compare(&figures[0], &figures[1..], &missing)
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

fn measure_outages(Entrant { cluster, ledger }: &mut Entrant) -> Result<Figures> {
    table::heading(&format!("{}: three members, {DEPTH} durable messages queued", cluster.name()))?;
    let outages = (0..KILLS).map(|_| work::outage(*cluster, ledger)).collect::<Result<Vec<_>>>()?;
    let (puts, gets) = outages.iter().map(|outage| (outage.put, outage.get)).unzip();
    let put_outage = print_times("leader's SIGKILL to a put", puts)?;
    let get_outage = print_times("leader's SIGKILL to a get", gets)?;
    table::row("  calls that failed meanwhile", outages.iter().map(|it| it.failures).sum::<u32>())?;
    cluster.settle(&ledger.queue)?;
    Ok(Figures { put_outage, get_outage, puts_a_second: 0.0 })
}

fn measure_rates(entrants: &[Entrant], figures: &mut [Figures]) -> Result {
    let brokers = Vec::from_iter(entrants.iter().map(|it| &*it.cluster as &dyn Broker));
    for (queues, layout) in [(1, "one queue"), (CONNECTIONS, "a queue each")] {
        table::heading(&format!("Replicated puts on {CONNECTIONS} connections, {layout}"))?;
        let rates = work::put_rates(&brokers, queues)?;
        for ((broker, rate), figures) in brokers.iter().zip(rates).zip(&mut *figures) {
            table::row(broker.name(), format!("{rate:.0} a second"))?;
            figures.puts_a_second = rate.max(figures.puts_a_second);
        }
    }
    Ok(())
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

fn compare(own: &Figures, peers: &[Figures], missing: &[&str]) -> Result {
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
    let outage = |of: fn(&Figures) -> Duration| {
        peers.iter().map(of).min().map(|best| of(own).div_duration_f64(best))
    };
    judge("a shorter outage of puts", outage(|it| it.put_outage), |ratio| ratio < 1.0)?;
    judge("a shorter outage of gets", outage(|it| it.get_outage), |ratio| ratio < 1.0)?;
    let best_rate = peers.iter().map(|peer| peer.puts_a_second).reduce(f64::max);
    let ratio = best_rate.map(|best| own.puts_a_second / best);
    judge(&format!("at least {MIN_RATE_RATIO} x the puts"), ratio, |ratio| ratio >= MIN_RATE_RATIO)
}
