//! Publish and subscribe.

mod authority;
mod collection;
mod commands;
mod copies;
mod fanout;
mod handles;
mod publish;
mod recall;
mod status;
mod subscribe;
mod subscriptions;
mod tree;

use self::fanout::Verdicts;
use super::Turn;
use crate::slab::Slot;
use crate::state::Change;
use crate::state::topics::TopicsChange;
use crate::{Now, Phase, State};

#[derive(Clone, Copy, Debug)]
pub(super) enum TopicsStep {
    Fanout(Slot),
    DropUnreferenced,
    DropSuperseded,
    RemoveAbandonedQueues,
    ExpireSubscriptions,
}

impl State {
    /// What each call leaves to do, which has to keep pace with the calls.
    pub(super) fn urgent_topics_step(&self) -> Option<TopicsStep> {
        let topics = &self.topics;
        if self.progress.phase != Phase::Running {
            None
        } else if let Some(&(false, slot)) = topics.fanouts.ready.first() {
            Some(TopicsStep::Fanout(slot))
        } else if let Some(slot) = self.unblocked_fanout() {
            Some(TopicsStep::Fanout(slot))
        } else if !topics.sharing.superseded.is_empty() {
            Some(TopicsStep::DropSuperseded)
        } else if !topics.sharing.unreferenced.is_empty() {
            Some(TopicsStep::DropUnreferenced)
        } else {
            (!topics.abandoned_queues.is_empty()).then_some(TopicsStep::RemoveAbandonedQueues)
        }
    }

    pub(super) fn long_topics_step(&self, now: Now) -> Option<TopicsStep> {
        if self.next_subscription_expiry_us().is_some_and(|at_us| at_us <= now.steady_us) {
            return Some(TopicsStep::ExpireSubscriptions);
        }
        self.topics.fanouts.ready.first().map(|&(_, slot)| TopicsStep::Fanout(slot))
    }

    pub(super) fn next_subscription_expiry_us(&self) -> Option<u64> {
        self.topics.subscriptions.by_expiry.first().map(|(at_us, _)| *at_us)
    }
}

impl Turn<'_> {
    pub(super) fn do_topics_step(&mut self, step: TopicsStep) {
        match step {
            TopicsStep::Fanout(slot) => self.fan_out(slot, &Verdicts::default()),
            TopicsStep::DropUnreferenced => self.drop_unreferenced(),
            TopicsStep::DropSuperseded => self.drop_superseded(),
            TopicsStep::RemoveAbandonedQueues => self.remove_abandoned_queues(),
            TopicsStep::ExpireSubscriptions => self.expire_subscriptions(),
        }
    }

    fn record_topics(&mut self, change: TopicsChange) {
        self.record(Change::Topics(change));
    }
}
