//! Sends the outbox's jobs. How far it has got is not checkpointed: a new primary, or a lane's new
//! server, starts again from the first job that is not done.

use std::collections::BTreeMap;

use protocol::controller::{FromController, Lane};
use protocol::ids::{JobNumber, ProcessId};

use crate::State;

#[derive(Default)]
pub struct Courier {
    sent: BTreeMap<Lane, (ProcessId, JobNumber)>,
}

impl Courier {
    /// False if a server's ring is full, and jobs are left.
    pub fn deliver(
        &mut self,
        state: &State,
        mut try_send: impl FnMut(ProcessId, &FromController) -> bool,
    ) -> bool {
        let (mut is_complete, mut lanes) = (true, 0);
        for (lane, server) in state.lanes() {
            lanes += 1;
            let (receiver, last) = self.sent.entry(lane).or_default();
            if *receiver != server {
                (*receiver, *last) = (server, JobNumber::default());
            }
            for (number, job) in state.jobs(lane, *last) {
                let job = FromController::Job { lane, number, job: job.clone() };
                if !try_send(server, &job) {
                    is_complete = false;
                    break;
                }
                *last = number;
            }
        }
        if self.sent.len() > lanes {
            self.sent.retain(|sent, _| state.lanes().any(|(lane, _)| lane == *sent));
        }
        is_complete
    }
}
