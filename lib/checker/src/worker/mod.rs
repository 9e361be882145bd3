//! One thread of a workload, which writes down each call and its answer.

mod callback;
mod signal;

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

use client::{
    Connection, Error, Get, GetOptions, Message, MessageDescriptor, OpenOptions, PutOptions, Queue,
    Reason,
};

use crate::workload::Shared;
use crate::{History, Label, Outcome, PATIENCE, Persistence, Unit, Waiting, body};

const GET_WAIT: Duration = Duration::from_millis(20);
const DEPTH_PAUSE: Duration = Duration::from_millis(1);
const RECONNECT_PAUSE: Duration = Duration::from_millis(10);
const DRAIN_UNIT_MESSAGES: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Job {
    Produce(u16),
    Consume,
    /// Consumes until the queue is empty.
    Drain,
}

/// A failed call, and its name.
struct Failed(&'static str, Error);

pub struct Worker {
    shared: Arc<Shared>,
    turns: Arc<AtomicU64>,
    random: fastrand::Rng,
    serial: u32,
    /// Whether the last get found nothing.
    idle: bool,
    history: History,
}

impl Worker {
    pub fn new(shared: Arc<Shared>, turns: Arc<AtomicU64>, seed: u64) -> Self {
        let random = fastrand::Rng::with_seed(seed);
        Self { shared, turns, random, serial: 0, idle: false, history: History::default() }
    }

    pub fn run(mut self, job: Job) -> History {
        while let Err(Failed(call, error)) = self.use_one_connection(job) {
            let is_broken =
                matches!(error.reason(), Reason::CONNECTION_BROKEN | Reason::BACKED_OUT);
            if !(is_broken && self.shared.plan.reconnect) {
                self.history.errors.push(format!("{job:?}: {call}: {error}"));
                break;
            }
            self.history.broken_connections += 1;
        }
        self.history
    }

    fn use_one_connection(&mut self, job: Job) -> Result<(), Failed> {
        let mut connection = self.connect(job).map_err(|error| Failed("connect", error))?;
        let options = match job {
            Job::Produce(_) => OpenOptions::OUTPUT,
            _ => OpenOptions::INPUT_SHARED,
        };
        let queue = self.timed("open", || connection.open(&self.shared.plan.queue, options))?;
        if job == Job::Consume && self.shared.plan.waiting == Waiting::Callback {
            return self.consume_by_callback(connection, queue);
        }
        self.history.gets.push(Vec::new());
        self.idle = false;
        while !if job == Job::Drain { self.idle } else { self.shared.stopping.load(Relaxed) } {
            let (size, keep) = self.next_unit();
            let turn = match job {
                Job::Produce(_)
                    if self.shared.depth.load(Relaxed) >= self.shared.plan.max_depth =>
                {
                    thread::sleep(DEPTH_PAUSE);
                    Ok(())
                }
                Job::Produce(number) => self.produce(&mut connection, queue, number, size, keep),
                Job::Consume => self.consume(&mut connection, queue, size, keep),
                Job::Drain => self.consume(&mut connection, queue, DRAIN_UNIT_MESSAGES, true),
            };
            turn.or_else(|failed| self.carry_on(&mut connection, failed))?;
            self.turns.fetch_add(1, Relaxed);
        }
        self.timed("disconnect", || connection.disconnect())
    }

    /// How many messages it is to have, and whether it is to be committed.
    fn next_unit(&mut self) -> (usize, bool) {
        let size = self.random.usize(self.shared.plan.unit_messages.clone());
        (size, self.random.u8(..100) >= self.shared.plan.backout_percent)
    }

    /// Ends a unit of work that a reconnection has lost, if that is what failed.
    fn carry_on(&mut self, connection: &mut Connection, failed: Failed) -> Result<(), Failed> {
        if !(self.shared.plan.failover && failed.1.reason() == Reason::BACKED_OUT) {
            return Err(failed);
        }
        self.history.interrupted_units += 1;
        // What it had got is on the queue again.
        self.idle = false;
        self.timed("backout", || connection.backout())
    }

    fn connect(&self, job: Job) -> Result<Connection, Error> {
        let (home, queue_manager) = match (job, &self.shared.source) {
            (Job::Produce(_), Some((home, queue_manager))) => (home, queue_manager),
            _ => (&self.shared.home, &self.shared.queue_manager),
        };
        let began = Instant::now();
        loop {
            let local = || Connection::connect_in(home, queue_manager);
            match self.shared.plan.connect.as_ref().map_or_else(local, client::Connect::connect) {
                Err(error)
                    if (self.shared.plan.reconnect || self.shared.plan.failover)
                        && error.reason() != Reason::Q_MGR_NAME_ERROR
                        && began.elapsed() < PATIENCE =>
                {
                    thread::sleep(RECONNECT_PAUSE);
                }
                result => return result,
            }
        }
    }

    /// Puts a unit of work of `size` messages, or for 0 one message outside syncpoint.
    fn produce(
        &mut self,
        connection: &mut Connection,
        queue: Queue,
        producer: u16,
        size: usize,
        keep: bool,
    ) -> Result<(), Failed> {
        let options = if size == 0 { PutOptions::NO_SYNCPOINT } else { PutOptions::SYNCPOINT };
        let mut messages = Vec::new();
        // Counted afterwards, they might have been got already, and leave an empty queue looking
        // full while its consumers sleep.
        self.shared.depth.fetch_add(size.max(1), Relaxed);
        let calls = (0..size.max(1)).try_for_each(|_| {
            let label = self.next_label(producer);
            let bytes = self.random.usize(self.shared.plan.body_bytes.clone());
            let data = body::write(label, bytes, &mut self.random);
            let mut descriptor = MessageDescriptor::default();
            (descriptor.priority, descriptor.persistence) = priority_and_persistence(label);
            messages.push(label);
            self.timed("put", || connection.put(queue, &mut descriptor, options, &data)).map(drop)
        });
        let (outcome, result) = self.settle(connection, calls, size, keep);
        if outcome == Outcome::Acknowledged {
            self.shared.sent.fetch_add(messages.len(), Relaxed);
        } else {
            self.lower_depth(size.max(1));
        }
        self.history.puts.push(Unit { messages, outcome });
        result
    }

    /// Gets a unit of work of up to `size` messages, or for 0 one message outside syncpoint.
    fn consume(
        &mut self,
        connection: &mut Connection,
        queue: Queue,
        size: usize,
        keep: bool,
    ) -> Result<(), Failed> {
        let mut messages = Vec::new();
        let calls = self.get_some(connection, queue, size, &mut messages);
        self.settle_gets(connection, calls, messages, size, keep)
    }

    fn settle_gets(
        &mut self,
        connection: &mut Connection,
        calls: Result<(), Failed>,
        messages: Vec<Label>,
        size: usize,
        keep: bool,
    ) -> Result<(), Failed> {
        let (outcome, result) = self.settle(connection, calls, size, keep);
        match outcome {
            Outcome::Acknowledged => {
                self.shared.received.fetch_add(messages.len(), Relaxed);
                self.lower_depth(messages.len());
            }
            Outcome::Unknown if size == 0 => self.history.blind_gets += 1,
            _ => {}
        }
        if !messages.is_empty() {
            let units = self.history.gets.last_mut().expect("each connection starts a list");
            units.push(Unit { messages, outcome });
        }
        result
    }

    fn get_some(
        &mut self,
        connection: &mut Connection,
        queue: Queue,
        size: usize,
        messages: &mut Vec<Label>,
    ) -> Result<(), Failed> {
        let options = if size == 0 { GetOptions::NO_SYNCPOINT } else { GetOptions::SYNCPOINT };
        for _ in 0..size.max(1) {
            let old_id = connection.public_id();
            let result = match (self.idle, self.shared.plan.waiting) {
                // Waiting only after an empty get keeps most calls' whole time in the stall.
                (false, _) => self.get(connection, queue, Get::new(options), Duration::ZERO),
                (true, Waiting::Signal) => self.get_after_signal(connection, queue, options),
                (true, _) => self.get(connection, queue, Get::new(options), GET_WAIT),
            };
            if self.shared.plan.consumers > 1 && connection.public_id() != old_id {
                self.history.repeated_gets += 1;
            }
            self.note_get(result, messages)?;
            if self.idle {
                break;
            }
        }
        Ok(())
    }

    fn get(
        &self,
        connection: &mut Connection,
        queue: Queue,
        get: Get,
        wait: Duration,
    ) -> Result<Message, Error> {
        let began = Instant::now();
        let result = connection.get(queue, &get.wait(wait));
        self.note_stall(began.elapsed().saturating_sub(wait));
        result
    }

    fn note_get(
        &mut self,
        result: Result<Message, Error>,
        messages: &mut Vec<Label>,
    ) -> Result<(), Failed> {
        self.idle = false;
        match result {
            Ok(message) => match intact_label(&message) {
                Some(label) => messages.push(label),
                None => self.history.corrupt += 1,
            },
            Err(error) => match error.reason() {
                Reason::FILE_SYSTEM_ERROR => self.history.loss_notices += 1,
                Reason::NO_MSG_AVAILABLE => {
                    self.idle = true;
                    // Otherwise the rest may still be on their way.
                    if self.shared.source.is_none() {
                        self.shared.depth.store(0, Relaxed);
                    }
                }
                _ => return Err(Failed("get", error)),
            },
        }
        Ok(())
    }

    fn lower_depth(&self, messages: usize) {
        self.shared.depth.update(Relaxed, Relaxed, |depth| depth.saturating_sub(messages));
    }

    /// Ends the unit of work that `calls` made, and says what the application now knows of it.
    fn settle(
        &self,
        connection: &mut Connection,
        calls: Result<(), Failed>,
        size: usize,
        keep: bool,
    ) -> (Outcome, Result<(), Failed>) {
        let result = match calls {
            _ if size == 0 => calls,
            // The caller backs the unit out, or drops the connection, which does.
            Err(_) => return (Outcome::Undone, calls),
            Ok(()) if keep => self.timed("commit", || connection.commit()),
            Ok(()) => return (Outcome::Undone, self.timed("backout", || connection.backout())),
        };
        let outcome = match &result {
            Ok(()) => Outcome::Acknowledged,
            Err(Failed(_, error)) if error.reason() == Reason::CONNECTION_BROKEN => {
                Outcome::Unknown
            }
            Err(_) => Outcome::Undone,
        };
        (outcome, result)
    }

    fn next_label(&mut self, producer: u16) -> Label {
        self.serial += 1;
        let persistent = match self.shared.plan.persistence {
            Persistence::Persistent => true,
            Persistence::NonPersistent => false,
            Persistence::Mixed => self.random.bool(),
        };
        let priority = self.random.u8(self.shared.plan.priorities.clone());
        Label { producer, serial: self.serial, priority, persistent }
    }

    fn timed<T>(
        &self,
        name: &'static str,
        call: impl FnOnce() -> Result<T, Error>,
    ) -> Result<T, Failed> {
        let began = Instant::now();
        let result = call();
        self.note_stall(began.elapsed());
        result.map_err(|error| Failed(name, error))
    }

    fn note_stall(&self, stall: Duration) {
        let nanoseconds = stall.as_nanos().try_into().unwrap_or(u64::MAX);
        self.shared.longest_stall_ns.fetch_max(nanoseconds, Relaxed);
    }
}

fn priority_and_persistence(label: Label) -> (i32, i32) {
    let persistence = match label.persistent {
        true => MessageDescriptor::PERSISTENT,
        false => MessageDescriptor::NOT_PERSISTENT,
    };
    (label.priority.into(), persistence)
}

fn intact_label(message: &Message) -> Option<Label> {
    let described = (message.descriptor.priority, message.descriptor.persistence);
    body::read(&message.data).filter(|&label| priority_and_persistence(label) == described)
}
