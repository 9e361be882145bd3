//! One application with one queue of numbered messages.

use std::ops::Range;

use checker::Scratch;
use client::{
    Connection, Error, Get, GetOptions, Message, MessageDescriptor, OpenOptions, PutOptions, Queue,
    Reason,
};

pub const QUEUE: &str = "NUMBERS";
const UNIT_MESSAGES: u32 = 1000;

pub struct Application {
    pub connection: Connection,
    queue: Queue,
    pub body_bytes: usize,
    pub persistence: i32,
}

impl Application {
    pub fn connect(scratch: &Scratch) -> Self {
        Self::on_queue(scratch, QUEUE)
    }

    /// The queue is defined only if it is missing, so that a lost definition shows as an empty one.
    pub fn on_queue(scratch: &Scratch, name: &str) -> Self {
        let mut connection = scratch.connect().unwrap();
        connection.mqsc(&format!("DEFINE QLOCAL({name}) MAXDEPTH(999999999)")).unwrap();
        Self::over(connection, name)
    }

    pub fn over(mut connection: Connection, name: &str) -> Self {
        let queue = connection.open(name, OpenOptions::OUTPUT | OpenOptions::INPUT_SHARED).unwrap();
        Self { connection, queue, body_bytes: 64, persistence: MessageDescriptor::PERSISTENT }
    }

    pub fn put(&mut self, number: u32, options: PutOptions) -> Result<(), Reason> {
        let mut descriptor =
            MessageDescriptor { persistence: self.persistence, ..Default::default() };
        let body = number.to_le_bytes().repeat(self.body_bytes / 4);
        reason(self.connection.put(self.queue, &mut descriptor, options, &body)).map(drop)
    }

    pub fn get(&mut self, options: GetOptions) -> Result<Message, Reason> {
        reason(self.connection.get(self.queue, &Get::new(options)))
    }

    pub fn commit(&mut self) -> Result<(), Reason> {
        reason(self.connection.commit())
    }

    pub fn put_uncommitted(&mut self, numbers: Range<u32>) {
        numbers.for_each(|number| self.put(number, PutOptions::SYNCPOINT).unwrap());
    }

    pub fn fill(&mut self, numbers: Range<u32>) {
        for first in numbers.clone().step_by(UNIT_MESSAGES as usize) {
            self.put_uncommitted(first..numbers.end.min(first + UNIT_MESSAGES));
            self.commit().unwrap();
        }
    }

    /// Takes messages in units of work until the queue is empty.
    pub fn drain(&mut self) -> Vec<u32> {
        let mut numbers = Vec::new();
        loop {
            match self.get(GetOptions::SYNCPOINT) {
                Ok(message) => numbers.push(number(&message)),
                Err(reason) => {
                    assert_eq!(reason, Reason::NO_MSG_AVAILABLE);
                    self.commit().unwrap();
                    return numbers;
                }
            }
            if numbers.len() % UNIT_MESSAGES as usize == 0 {
                self.commit().unwrap();
            }
        }
    }

    #[track_caller]
    pub fn assert_drains(&mut self, expected: Range<u32>) {
        let numbers = self.drain();
        let (count, first, last) = (numbers.len(), numbers.first(), numbers.last());
        assert!(
            numbers.iter().copied().eq(expected.clone()),
            "expected {expected:?}, and got {count} messages from {first:?} to {last:?}"
        );
    }
}

/// It checks the whole body too.
pub fn number(message: &Message) -> u32 {
    let (words, rest) = message.data.as_chunks::<4>();
    assert!(rest.is_empty() && words.iter().all(|word| *word == words[0]), "a body is damaged");
    u32::from_le_bytes(words[0])
}

fn reason<T>(result: Result<T, Error>) -> Result<T, Reason> {
    result.map_err(|error| error.reason())
}
