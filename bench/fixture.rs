//! The queue manager and the traffic that the sections share.

use std::ops::Range;
use std::path::Path;
use std::time::Instant;

use checker::Scratch;
use client::{Connection, Get, GetOptions, Id, MessageDescriptor, OpenOptions, PutOptions, Queue};

use crate::Result;

pub const BODY: &[u8] = &[b'x'; 1024];

const A_DAY_IN_TENTHS: i32 = 864_000;

pub fn executables() -> Result<&'static Path> {
    Ok(Path::new(env!("CARGO_BIN_EXE_pairmq")).parent().ok_or("no folder")?)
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

/// A connection with one queue open.
pub struct Caller {
    connection: Connection,
    queue: Queue,
    descriptor: MessageDescriptor,
    holds_message: bool,
}

impl Caller {
    pub fn new(scratch: &Scratch, queue: &str, persistence: i32) -> Result<Self> {
        Self::on(scratch.connect()?, queue, persistence)
    }

    pub fn on(mut connection: Connection, queue: &str, persistence: i32) -> Result<Self> {
        connection.mqsc(&format!("DEFINE QLOCAL({queue}) MAXDEPTH(999999999) REPLACE"))?;
        let queue = connection.open(queue, OpenOptions::OUTPUT | OpenOptions::INPUT_SHARED)?;
        let descriptor = MessageDescriptor { persistence, ..Default::default() };
        Ok(Self { connection, queue, descriptor, holds_message: false })
    }

    pub fn put(&mut self) -> Result {
        self.put_as(self.descriptor)
    }

    /// One call: a put and a get in turn.
    pub fn call(&mut self) -> Result {
        if !self.holds_message {
            self.put()?;
        } else if self.connection.get(self.queue, &Get::new(GetOptions::NO_SYNCPOINT))?.data != BODY
        {
            return Err("a message came back changed".into());
        }
        self.holds_message = !self.holds_message;
        Ok(())
    }

    /// Puts what costs the controller most: each message has its own CorrelId, and expires.
    pub fn fill(&mut self, numbers: Range<u32>) -> Result {
        numbers.into_iter().try_for_each(|number| {
            let mut correl_id = Id([1; 24]);
            correl_id.0[..4].copy_from_slice(&number.to_le_bytes());
            self.put_as(MessageDescriptor { correl_id, expiry: A_DAY_IN_TENTHS, ..self.descriptor })
                .map_err(|error| format!("cannot put message {number}: {error}").into())
        })
    }

    fn put_as(&mut self, mut descriptor: MessageDescriptor) -> Result {
        self.connection.put(self.queue, &mut descriptor, PutOptions::NO_SYNCPOINT, BODY)?;
        Ok(())
    }
}
