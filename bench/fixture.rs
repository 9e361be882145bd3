//! The queue manager and the traffic that the sections share.

use std::ops::Range;
use std::path::Path;
use std::thread::{self, ScopedJoinHandle};
use std::time::Instant;

use checker::Scratch;
use client::{Connection, Get, GetOptions, Id, MessageDescriptor, OpenOptions, PutOptions, Queue};

use crate::Result;

pub const BODY: &[u8] = &[b'x'; 1024];

const A_DAY_IN_TENTHS: i32 = 864_000;
const UNIT_MESSAGES: usize = 4096;

pub fn executables() -> Result<&'static Path> {
    Ok(Path::new(env!("CARGO_BIN_EXE_pairmq")).parent().ok_or("no folder")?)
}

pub fn build_folder() -> Result<&'static Path> {
    Ok(Path::new(env!("CARGO_TARGET_TMPDIR")).parent().ok_or("no folder")?)
}

pub fn queue_manager() -> Result<Scratch> {
    queue_manager_named(Scratch::NAME)
}

/// Its home is in the build folder, because `/tmp` may be memory, where a sync costs nothing.
pub fn queue_manager_named(name: &str) -> Result<Scratch> {
    let scratch = Scratch::named_in(name, Path::new(env!("CARGO_TARGET_TMPDIR")), executables()?)?;
    scratch.create(&[])?;
    scratch.start()?;
    Ok(scratch)
}

/// How many times `step` ran before the end.
pub fn repeat(end: Instant, mut step: impl FnMut() -> Result) -> Result<u32> {
    let mut steps = 0;
    while Instant::now() < end {
        step()?;
        steps += 1;
    }
    Ok(steps)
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

pub fn join<T>(thread: ScopedJoinHandle<'_, Result<T>>) -> Result<T> {
    thread.join().map_err(|_| "a caller panicked")?
}

/// A CorrelId for each number.
pub fn correl_id(number: u32) -> Id {
    let mut id = Id([1; 24]);
    id.0[..4].copy_from_slice(&number.to_le_bytes());
    id
}

/// A connection, and the queue that it is using.
pub struct Caller {
    pub connection: Connection,
    pub descriptor: MessageDescriptor,
    pub body: &'static [u8],
    queue: Queue,
    /// The CorrelId of the message that [`Self::call`] has put, and is to get next.
    held: Option<Id>,
}

impl Caller {
    pub fn new(scratch: &Scratch, queue: &str, persistence: i32) -> Result<Self> {
        Self::on(scratch.connect()?, queue, persistence)
    }

    pub fn on(connection: Connection, queue: &str, persistence: i32) -> Result<Self> {
        let descriptor = MessageDescriptor { persistence, ..Default::default() };
        let mut caller =
            Self { connection, descriptor, body: BODY, queue: Queue::from_number(0), held: None };
        caller.queue = caller.define(queue)?;
        Ok(caller)
    }

    pub fn define(&mut self, queue: &str) -> Result<Queue> {
        self.connection.mqsc(&format!("DEFINE QLOCAL({queue}) MAXDEPTH(999999999) REPLACE"))?;
        Ok(self
            .connection
            .open(queue, OpenOptions::OUTPUT | OpenOptions::INPUT_SHARED | OpenOptions::BROWSE)?)
    }

    /// Unless it still has a message to get.
    pub fn move_to(&mut self, queue: Queue) {
        self.queue = self.held.map_or(queue, |_| self.queue);
    }

    pub fn put(&mut self) -> Result {
        self.put_as(self.descriptor)
    }

    /// One call: a put and a get in turn.
    pub fn call(&mut self) -> Result {
        self.call_by_correl_id(Id::default())
    }

    /// A put has this CorrelId, and a get asks for the last put's.
    pub fn call_by_correl_id(&mut self, correl_id: Id) -> Result {
        let Some(held) = self.held.take() else {
            self.held = Some(correl_id);
            return self.put_as(MessageDescriptor { correl_id, ..self.descriptor });
        };
        self.get_unchanged(&Get::new(GetOptions::NO_SYNCPOINT).correl_id(held))
    }

    /// Reads one of the messages that [`Self::fill`] has put, and leaves it there.
    pub fn browse(&mut self, number: u32) -> Result {
        self.get_unchanged(&Get::new(GetOptions::BROWSE_FIRST).correl_id(correl_id(number)))
    }

    /// Puts what costs the controller most: each message has its own CorrelId, and expires.
    pub fn fill(&mut self, mut numbers: Range<u32>) -> Result {
        let plain = MessageDescriptor { expiry: A_DAY_IN_TENTHS, ..self.descriptor };
        while !numbers.is_empty() {
            let describe = |number| MessageDescriptor { correl_id: correl_id(number), ..plain };
            let unit = Vec::from_iter(numbers.by_ref().take(UNIT_MESSAGES).map(describe));
            let mut rest = &unit[..];
            while let [first, ..] = rest {
                let messages = rest.iter().map(|descriptor| (descriptor, self.body));
                let taken =
                    self.connection.put_batch(self.queue, PutOptions::SYNCPOINT, messages)?;
                if taken == 0 {
                    self.connection.put(
                        self.queue,
                        &mut { *first },
                        PutOptions::SYNCPOINT,
                        self.body,
                    )?;
                }
                rest = &rest[taken.max(1)..];
            }
            self.connection.commit()?;
        }
        Ok(())
    }

    /// Gets what [`Self::fill`] has put.
    pub fn drain(&mut self, mut numbers: Range<u32>) -> Result {
        while !numbers.is_empty() {
            let got = self.connection.get_batch(
                self.queue,
                &Get::new(GetOptions::SYNCPOINT),
                UNIT_MESSAGES,
            )?;
            for message in got {
                if Some(message.descriptor.correl_id) != numbers.next().map(correl_id)
                    || message.data != self.body
                {
                    return Err("a message came back changed".into());
                }
            }
            self.connection.commit()?;
        }
        Ok(())
    }

    fn get_unchanged(&mut self, get: &Get) -> Result {
        let got = self.connection.get(self.queue, get)?;
        if got.data == self.body { Ok(()) } else { Err("a message came back changed".into()) }
    }

    fn put_as(&mut self, mut descriptor: MessageDescriptor) -> Result {
        self.connection.put(self.queue, &mut descriptor, PutOptions::NO_SYNCPOINT, self.body)?;
        Ok(())
    }
}
