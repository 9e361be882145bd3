//! A consumer that is called with its messages, and ends its units of work inside the callback.

use std::mem;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use client::callbacks::{Call, Consumer, Context};
use client::{Blocking, Connection, Get, GetOptions, Queue, SharedConnection};

use super::{Failed, GET_WAIT, Worker};
use crate::Label;

/// What the callback keeps between its calls.
struct Callee {
    worker: Worker,
    /// Those of the open unit of work.
    messages: Vec<Label>,
    size: usize,
    keep: bool,
    failure: Option<Failed>,
}

impl Worker {
    pub(super) fn consume_by_callback(
        &mut self,
        connection: Connection,
        queue: Queue,
    ) -> Result<(), Failed> {
        let mut worker = Self::new(self.shared.clone(), self.turns.clone(), self.random.u64(..));
        worker.history.gets.push(Vec::new());
        // The options are fixed at registration, and so is whether a size is 0.
        let size = usize::from(*self.shared.plan.unit_messages.end() > 0);
        let options = if size == 0 { GetOptions::NO_SYNCPOINT } else { GetOptions::SYNCPOINT };
        let callee = Callee { worker, messages: Vec::new(), size, keep: true, failure: None };
        let callee = Arc::new(Mutex::new(callee));

        let called = Arc::clone(&callee);
        let get = Get::new(options).wait(GET_WAIT);
        let consumer = Consumer::new(queue, get, move |context, call| {
            lock(&called).answer(context, call);
        });
        let connection = SharedConnection::new(connection);
        let ending = (connection.lock(Blocking::Wait).and_then(|mut it| it.register(consumer)))
            .and_then(|()| connection.start_and_wait());

        let failure = lock(&callee).failure.take();
        self.history.merge(mem::take(&mut lock(&callee).worker.history));
        failure.map_or(Ok(()), Err)?;
        ending.map_err(|error| Failed("callbacks", error))?;
        self.timed("disconnect", || connection.disconnect())
    }
}

impl Callee {
    fn answer(&mut self, context: &Context<'_>, call: Call) {
        let result = match call {
            Call::Removed(message) => Ok(message),
            Call::Event(reason) if self.failure.is_none() => Err(reason.into()),
            _ => return,
        };
        let is_last = self.worker.shared.stopping.load(Relaxed);
        let calls = self.worker.note_get(result, &mut self.messages);
        if calls.is_err() || is_last || self.worker.idle || self.messages.len() >= self.size {
            self.failure = self.end_unit(context, calls).err();
        }
        if (is_last || self.failure.is_some())
            && let Err(error) = context.connection.stop()
        {
            self.failure.get_or_insert(Failed("stop", error));
        }
    }

    fn end_unit(&mut self, context: &Context<'_>, calls: Result<(), Failed>) -> Result<(), Failed> {
        let mut connection =
            context.connection.lock(Blocking::Fail).map_err(|error| Failed("lock", error))?;
        let messages = mem::take(&mut self.messages);
        self.worker.settle_gets(&mut connection, calls, messages, self.size, self.keep)?;
        self.worker.turns.fetch_add(1, Relaxed);
        let (size, keep) = self.worker.next_unit();
        (self.size, self.keep) = (size.max(self.size.min(1)), keep);
        Ok(())
    }
}

/// A panic in the callback stops the connection, and is reported from there.
fn lock(callee: &Mutex<Callee>) -> MutexGuard<'_, Callee> {
    callee.lock().unwrap_or_else(PoisonError::into_inner)
}
