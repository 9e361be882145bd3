//! Rates. The brokers take turns at each round, so that the machine's noise falls on all.

use std::thread;

use checker::Scratch;

use super::{is_rival, short, start_peers, work};
use crate::load::Kind::{Pairs, Puts, Request, Stream};
use crate::load::{Round, Work};
use crate::peers::Peer;
use crate::peers::node::Node;
use crate::table::{self, Samples};
use crate::{Result, bare_disk, fixture};

const ROUNDS: usize = 3;
const LOCAL: &str = "PairMQ, local";
const OVER_TCP: &str = "PairMQ, TCP";
const CONNECTIONS: [usize; 2] = [1, 32];

pub fn in_memory() -> Result {
    let mut field = Field::new(start_peers(false)?)?;
    for connections in CONNECTIONS {
        let rates = field.measure("Non-persistent put and get", Work::new(Pairs, connections))?;
        rates.lead(&format!("put and get, local, {connections}"), LOCAL, "", 3.0)?;
        for (peer, target) in [("Valkey", 0.9), ("NATS", 2.0), ("RabbitMQ", 2.0)] {
            rates.lead(&format!("put and get, TCP, {connections}"), OVER_TCP, peer, target)?;
        }
    }
    let rates = field.measure("Asynchronous puts to a consumer", Work::new(Stream, 1))?;
    rates.lead("streaming, local", LOCAL, "", 1.5)
}

pub fn durable() -> Result {
    let mut field = Field::new(start_peers(true)?)?;
    for (connections, target) in CONNECTIONS.into_iter().zip([1.2, 3.0]) {
        let rates = field.measure("Durable puts", Work::new(Puts, connections).durable())?;
        let syncs = bare_disk::syncs_a_second(field.scratch.home())?;
        let share = rates.of(LOCAL) / syncs;
        table::row("the disk's own syncs", format!("{syncs:>8.0} a second; PairMQ {share:.2} x"))?;
        rates.lead(&format!("durable puts, local, {connections}"), LOCAL, "", target)?;
    }
    Ok(())
}

pub fn sizes() -> Result {
    let mut field = Field::new(start_peers(false)?)?;
    [64, 1_000_000].into_iter().try_for_each(|bytes| {
        field.measure("Non-persistent put and get", Work::new(Pairs, 1).of_bytes(bytes)).map(drop)
    })
}

/// IBM's usual workload. No peer has a get by CorrelId, or a unit of work.
pub fn request_and_reply() -> Result {
    let mut field = Field::new(Vec::new())?;
    for work in [1, 16].map(|requesters| Work::new(Request, requesters).of_bytes(2048)) {
        field.measure("Non-persistent request and reply", work)?;
        field.measure("Persistent request and reply under syncpoint", work.durable())?;
    }
    Ok(())
}

pub fn busy() -> Result {
    let mut field = Field::new(start_peers(false)?)?;
    let spin = |_| {
        let mut command = Node::command("/bin/sh");
        Node::start(command.args(["-c", "while :; do :; done"]), "/dev/null".into())
    };
    let _spinners =
        (0..thread::available_parallelism()?.get()).map(spin).collect::<Result<Vec<_>>>()?;
    CONNECTIONS.into_iter().try_for_each(|connections| {
        let title = "Non-persistent put and get beside a busy program on each core";
        let rates = field.measure(title, Work::new(Pairs, connections))?;
        rates.lead(&format!("busy cores, local, {connections}"), LOCAL, "", 1.0)
    })
}

struct Field {
    scratch: Scratch,
    port: u16,
    peers: Vec<Box<dyn Peer>>,
    /// Each round has new queues.
    rounds: usize,
}

/// Each broker's name, and its rate in its median round.
struct Rates(Vec<(String, f64)>);

impl Field {
    fn new(peers: Vec<Box<dyn Peer>>) -> Result<Self> {
        let scratch = fixture::queue_manager()?;
        Ok(Self { port: scratch.admit_clients()?, scratch, peers, rounds: 0 })
    }

    fn measure(&mut self, title: &str, work: Work) -> Result<Rates> {
        let Work { connections, body_bytes, .. } = work;
        table::heading(&format!("{title}: {body_bytes} bytes, connections: {connections}"))?;
        let mut rounds = (0..ROUNDS).map(|_| self.round(work)).collect::<Result<Vec<_>>>()?;
        let names = [LOCAL, OVER_TCP].into_iter().chain(self.peers.iter().map(|peer| peer.name()));
        let mut rates = Vec::new();
        for (broker, name) in names.enumerate() {
            let mut times = Samples::new()?;
            rounds
                .iter()
                .flat_map(|it| &it[broker].times)
                .try_for_each(|&time| times.record(time))?;
            rounds.sort_by(|a, b| a[broker].steps_a_second.total_cmp(&b[broker].steps_a_second));
            let rate = rounds[ROUNDS / 2][broker].steps_a_second;
            times.print_with_rate(name, rate)?;
            rates.push((name.to_owned(), rate));
        }
        Ok(Rates(rates))
    }

    fn round(&mut self, work: Work) -> Result<Vec<Round>> {
        self.rounds += 1;
        let queue = |binding| format!("{binding}{}", self.rounds);
        let own = [("L", None), ("T", Some(self.port))];
        let own = own.map(|(binding, port)| work.run(&self.scratch, port, &queue(binding)));
        let peers = self.peers.iter().map(|peer| {
            work::run(peer, work, &queue("T"))
                .map_err(|error| format!("{}: {error}", peer.name()).into())
        });
        own.into_iter().chain(peers).collect()
    }
}

impl Rates {
    fn of(&self, name: &str) -> f64 {
        self.0.iter().find(|it| it.0 == name).map_or(f64::NAN, |it| it.1)
    }

    /// Against the best of the peers whose names start so.
    fn lead(&self, label: &str, own: &str, peers: &str, target: f64) -> Result {
        let rivals = self.0.iter().filter(|(name, _)| is_rival(name) && name.starts_with(peers));
        let best = rivals.max_by(|a, b| a.1.total_cmp(&b.1));
        best.map_or(Ok(()), |(name, rate)| {
            table::lead(label, short(name), self.of(own) / rate, target)
        })
    }
}
