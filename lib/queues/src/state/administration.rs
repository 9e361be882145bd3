//! What the controller keeps for the command server, and each queue's statistics.

use std::collections::BTreeMap;

use protocol::controller::Reply;
use protocol::ids::Sequence;
use serde::{Deserialize, Serialize};

use super::message::Status;
use super::{Phase, State};
use crate::slab::Slot;

/// A request on the command queue, and a hash of one command that was run for it.
pub type AnswerKey = (Sequence, u64);

#[derive(Default)]
pub struct CommandServer {
    pub is_stopped: bool,
    /// With the request's slot. They outlive a command server, so its successor runs nothing twice.
    pub answers: BTreeMap<AnswerKey, (Slot, Reply)>,
}

/// Applying a message's records counts it here, at no cost in records. So this entry's key is
/// above the messages', and replaces what a backup has counted while it was being filled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Statistics {
    pub since_us: u64,
    pub put: u64,
    pub taken: u64,
    pub highest_depth: u64,
}

impl State {
    /// Counts a message whose status has changed. None is not being there.
    pub(super) fn count_move(&mut self, queue: Slot, from: Option<Status>, to: Option<Status>) {
        // A publication's original is on no queue.
        if queue == super::topics::shared::NO_QUEUE {
            return;
        }
        let contents = &mut self.queues.slab[queue].contents;
        let statistics = &mut contents.statistics;
        statistics.highest_depth = statistics.highest_depth.max(contents.depth);
        match (from, to) {
            _ if self.progress.phase != Phase::Running => {}
            (None, Some(_)) => statistics.put += 1,
            (Some(from), None | Some(Status::GotBy(_) | Status::SyncingGet)) => {
                statistics.taken += u64::from(from.is_visible() || from == Status::Locked);
            }
            _ => {}
        }
    }
}
