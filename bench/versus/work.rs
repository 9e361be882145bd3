//! The peers' side of the work that `load.c` does for PairMQ.

use std::sync::Barrier;
use std::thread;
use std::time::Instant;

use checker::PATIENCE;

use crate::Result;
use crate::fixture::{in_parallel, join, repeat};
use crate::load::{Kind, Round, Work};
use crate::peers::{Broker, Client, WINDOW};

/// Each body starts with its number, and must arrive in order.
struct Bodies {
    outgoing: Vec<Vec<u8>>,
    sent: u64,
    expected: Vec<u8>,
    received: u64,
}

impl Bodies {
    fn new(bytes: usize, at_a_time: usize) -> Self {
        let expected = vec![b'x'; bytes];
        Self { outgoing: vec![expected.clone(); at_a_time], sent: 0, expected, received: 0 }
    }

    fn put(&mut self, client: &mut dyn Client) -> Result {
        self.outgoing.iter_mut().for_each(|body| number(body, &mut self.sent));
        client.put(&self.outgoing)
    }

    fn verify(&mut self, body: &[u8]) -> Result {
        number(&mut self.expected, &mut self.received);
        if body == self.expected { Ok(()) } else { Err("a message came back changed".into()) }
    }

    fn drain(&mut self, client: &mut dyn Client, count: u64) -> Result {
        client.drain(&mut |body| self.verify(body).map(|()| self.received < count))
    }
}

fn number(body: &mut [u8], count: &mut u64) {
    body[..size_of::<u64>()].copy_from_slice(&count.to_le_bytes());
    *count += 1;
}

pub fn run(broker: &dyn Broker, work: Work, queue: &str) -> Result<Round> {
    let mut clients = Vec::new();
    for queue in (0..work.connections).map(|number| format!("{queue}_{number}")) {
        broker.create(&queue)?;
        if work.kind == Kind::Pairs {
            broker.settle(&queue)?;
        }
        clients.push(broker.connect(0, &queue, PATIENCE)?);
        if work.kind == Kind::Stream {
            return stream(work, &mut *clients[0], &mut *broker.connect(0, &queue, PATIENCE)?);
        }
    }
    let ready = Barrier::new(work.connections);
    let callers = in_parallel(clients, |mut client| {
        let (mut bodies, mut times) = (Bodies::new(work.body_bytes, 1), Vec::new());
        ready.wait();
        let began = Instant::now();
        repeat(began + Work::PERIOD, || {
            let before = Instant::now();
            bodies.put(&mut *client)?;
            if work.kind == Kind::Pairs {
                bodies.verify(&client.get()?)?;
            }
            times.push(before.elapsed());
            Ok(())
        })?;
        Ok((client, bodies, times, began..Instant::now()))
    })?;
    let spans = || callers.iter().map(|(.., span)| span);
    let (began, ended) = (spans().map(|it| it.start).min(), spans().map(|it| it.end).max());
    let period = ended.zip(began).map(|(ended, began)| ended - began).ok_or("no connection")?;
    let times = in_parallel(callers, |(mut client, mut bodies, times, _)| {
        if bodies.received < bodies.sent {
            bodies.drain(&mut *client, bodies.sent)?;
        }
        Ok(times)
    })?;
    let times = times.concat();
    Ok(Round { steps_a_second: times.len() as f64 / period.as_secs_f64(), times })
}

fn stream(work: Work, producer: &mut dyn Client, consumer: &mut dyn Client) -> Result<Round> {
    let began = Instant::now();
    thread::scope(|scope| {
        let consuming =
            scope.spawn(|| Bodies::new(work.body_bytes, 0).drain(consumer, Work::STREAMED));
        let mut bodies = Bodies::new(work.body_bytes, WINDOW);
        while bodies.sent < Work::STREAMED {
            bodies.put(producer)?;
        }
        join(consuming)
    })?;
    let steps_a_second = Work::STREAMED as f64 / began.elapsed().as_secs_f64();
    Ok(Round { steps_a_second, times: Vec::new() })
}
