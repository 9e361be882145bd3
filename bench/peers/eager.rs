//! A client that keeps trying, at each of some members in turn.

use std::thread;
use std::time::{Duration, Instant};

use checker::PATIENCE;

use super::{Broker, Client, Member};
use crate::Result;

/// A peer may drop a call in silence while it elects. Its client then connects and calls again.
pub const SILENCE: Duration = Duration::from_millis(250);

pub struct Eager<'a> {
    queue: &'a str,
    members: Vec<Member>,
    pause: Duration,
    client: Option<Box<dyn Client>>,
    pub failures: u32,
}

impl<'a> Eager<'a> {
    /// It waits for the `pause` after each failure.
    pub fn new(queue: &'a str, members: &[Member], pause: Duration) -> Self {
        Self { queue, members: members.to_vec(), pause, client: None, failures: 0 }
    }

    /// Returns when the call succeeded.
    pub fn insist(
        &mut self,
        broker: &dyn Broker,
        call: impl Fn(&mut dyn Client) -> Result,
    ) -> Result<Instant> {
        let began = Instant::now();
        loop {
            match self.attempt(broker, &call) {
                Ok(()) => return Ok(Instant::now()),
                Err(error) if began.elapsed() > PATIENCE => {
                    return Err(format!("no call succeeded in {PATIENCE:?}: {error}").into());
                }
                Err(_) => self.failures += 1,
            }
            thread::sleep(self.pause);
        }
    }

    fn attempt(&mut self, broker: &dyn Broker, call: impl Fn(&mut dyn Client) -> Result) -> Result {
        let mut client = self.client.take().map(Ok).unwrap_or_else(|| {
            self.members.rotate_left(1);
            broker.connect(self.members[0], self.queue, SILENCE)
        })?;
        call(&mut *client)?;
        self.client = Some(client);
        Ok(())
    }
}
