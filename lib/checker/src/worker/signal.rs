//! A consumer that waits for messages with MQGMO_SET_SIGNAL.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use client::{Connection, Error, Get, GetOptions, Message, Queue, Reason, Signal};
use ipc::socket;

use super::{GET_WAIT, Worker};

/// Short enough for the timer to race the next message.
const SHORT_LIFETIME: Duration = Duration::from_millis(1);

impl Worker {
    /// Half of the signals have no timer, so a wake-up that goes astray stops the consumer.
    pub(super) fn get_after_signal(
        &mut self,
        connection: &mut Connection,
        queue: Queue,
        options: GetOptions,
    ) -> Result<Message, Error> {
        let (tag, has_timer) = (self.random.i32(..), self.random.bool());
        let lifetime = if has_timer { SHORT_LIFETIME } else { Duration::MAX };
        match connection.get(queue, &Get::new(options).wait(lifetime).signal(tag)) {
            Err(error) if error.reason() == Reason::SIGNAL_REQUEST_ACCEPTED => {}
            result => return result,
        }
        let Some(signal) = self.next_signal(connection)? else {
            connection.cancel_signal(queue)?;
            return Err(Reason::NO_MSG_AVAILABLE.into());
        };
        self.history.signals += 1;
        let has_expired = signal.reason == Reason::NO_MSG_AVAILABLE;
        if signal.tag != tag || (has_expired && !has_timer) {
            self.history.errors.push(format!("armed {tag} for {lifetime:?}, and got {signal:?}"));
        }
        match signal.reason {
            Reason::NONE => self.get(connection, queue, Get::new(options), Duration::ZERO),
            reason => Err(reason.into()),
        }
    }

    /// None if the workload stops first.
    fn next_signal(&self, connection: &mut Connection) -> Result<Option<Signal>, Error> {
        while !self.shared.stopping.load(Relaxed) {
            socket::wait_readable(connection.receive_fd()?, Some(GET_WAIT))
                .map_err(|_| Reason::RESOURCE_PROBLEM)?;
            if let Some(signal) = connection.receive() {
                return Ok(Some(signal));
            }
        }
        Ok(None)
    }
}
