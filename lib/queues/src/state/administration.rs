//! What the controller keeps for the command server, and each queue's statistics.

use std::collections::BTreeMap;

use protocol::controller::Reply;
use protocol::figures::Counts;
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
    pub counts: Counts,
    /// What RESET QSTATS measures from.
    pub since_us: u64,
    pub counts_then: Counts,
    pub highest_depth: u64,
}

/// Why messages have left a queue, where their records alone would miscount them.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Fate {
    /// The removal of these three has just been counted as a get.
    Expired,
    Lost,
    Purged,
    /// It expired, and has become its own report.
    Reported,
    /// A get took it in an earlier decision, and then could not read it.
    LostOnItsWay,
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
            (None, Some(_)) => self.count(queue, |counts| counts.puts += 1),
            (Some(from), None | Some(Status::GotBy(_) | Status::SyncingGet))
                if from.is_visible() || from == Status::Locked =>
            {
                self.count(queue, |counts| counts.gets += 1);
            }
            _ => {}
        }
    }

    pub(super) fn count_fate(&mut self, queue: Slot, fate: Fate, messages: u64) {
        self.count(queue, |counts| {
            if matches!(fate, Fate::Expired | Fate::Lost | Fate::Purged) {
                counts.gets = counts.gets.saturating_sub(messages);
            }
            match fate {
                Fate::Expired | Fate::Reported => counts.expired += messages,
                Fate::Lost | Fate::LostOnItsWay => counts.lost += messages,
                Fate::Purged => {}
            }
        });
    }

    #[inline]
    fn count(&mut self, queue: Slot, change: impl Fn(&mut Counts)) {
        change(&mut self.queues.slab[queue].contents.statistics.counts);
        change(&mut self.counts);
    }

    /// The last number that was given out. No message's sequence is higher.
    pub fn counter(&self) -> u64 {
        self.counter
    }
}
