//! What callbacks need of a connection: gets whose signals the application never sees.

use crate::signals::{Listener, Owner, Watch};
use crate::{Connection, Error, Get, GetOptions, Message, OpenOptions, Queue, Reason};

impl Connection {
    /// None unless the queue is open.
    pub(crate) fn open_options(&self, queue: Queue) -> Option<OpenOptions> {
        self.handles.get(&queue.0).map(|handle| handle.options)
    }

    pub(crate) fn listener(&mut self) -> Result<Listener, Error> {
        self.receiver()?.listener().map_err(|error| Error::because(Reason::RESOURCE_PROBLEM, error))
    }

    /// Gets a message or, with 2070, arms a consumer's signal that has no time limit.
    pub(crate) fn consume(&mut self, queue: Queue, get: &Get) -> Result<Message, Error> {
        let options = get.options | GetOptions::SET_SIGNAL;
        self.get(queue, &Get { options, signal: Some(Owner::Consumer), ..get.wait_forever() })
    }

    /// Withdraws the signal of a queue's consumer, if it has had one since the last time.
    pub(crate) fn withdraw_consumer(&mut self, queue: Queue) {
        if self.watch(queue).is_some() && self.cancel_signal(queue).is_err() {
            // The connection is over, and the signal with it.
            self.forget_signal(queue);
        }
    }

    /// A handle cannot have both a signal and a get that waits. The consumer arms again later.
    pub(super) fn make_way_for(&mut self, queue: Queue, get: &Get) {
        let waits = get.wait_ms != 0 || get.options.has(GetOptions::SET_SIGNAL);
        if waits && get.signal != Some(Owner::Consumer) {
            self.withdraw_consumer(queue);
        }
    }

    fn watch(&self, queue: Queue) -> Option<Watch> {
        self.signals.as_ref()?.news().watch(queue)
    }
}
