//! Asking for retained publications: MQSUBRQ, and a new subscription.

use mqi::Reason;
use protocol::controller::Operation;
use protocol::ids::HandleId;
use protocol::topics;

use super::copies::RETAINED_QUEUE;
use super::tree::system_name;
use crate::decide::Turn;
use crate::decide::calls::{Caller, Handled, ensure};
use crate::state::topics::TopicHandle;
use crate::state::topics::fanout::{Fanout, Recall, Stage, Task};

impl Turn<'_> {
    pub(in crate::decide) fn request_publications(
        &mut self,
        caller: Caller,
        id: HandleId,
        fails_if_quiescing: bool,
    ) -> Handled {
        let topics = &self.state.topics;
        self.check_ending(fails_if_quiescing)?;
        let Some(&TopicHandle::Subscriber(id)) = topics.handles.get(&(caller.slot, id)) else {
            return Err(Reason::HOBJ_ERROR.into());
        };
        let entry = topics.subscriptions.entries.get(&id).ok_or(Reason::NO_SUBSCRIPTION)?;
        let lineage = self.state.lineage(entry.settings.pattern.stem());
        ensure(lineage.word("SUB") != "DISABLED", Reason::SUB_INHIBITED)?;
        self.recall(caller, id, None, Vec::new());
        Ok(())
    }

    /// With those that are on their way.
    pub(super) fn retained_at_most(&self) -> u64 {
        let queue = self.state.queues.named(system_name(RETAINED_QUEUE));
        let queued = queue.map_or(0, |(_, queue)| queue.contents.depth);
        queued + self.state.topics.fanouts.retaining.len() as u64
    }

    pub(super) fn recall(
        &mut self,
        caller: Caller,
        subscription: u64,
        subscribed: Option<Box<topics::Subscription>>,
        operations: Vec<Operation>,
    ) {
        let since = self.counter;
        self.counter += self.retained_at_most();
        let sequences = since + 1..self.counter + 1;
        let task = Task::Recall(Recall { subscription, since, sequences, after: None, subscribed });
        self.begin_fanout(caller, Fanout::new(task, Stage::Following, !operations.is_empty()));
        self.unhurried.extend(operations);
    }
}
