//! A put to a topic: its checks, and its original. The copies are made in later decisions.

use std::sync::Arc;

use mqi::{MAX_MESSAGE_BYTES, MessageDescriptor, OpenOptions, PutOptions, Reason};
use protocol::controller::{
    Again, DESCRIPTOR_BYTES, Operation, Place, Put, Receipt, Reply, Target,
};
use protocol::ids::{ArenaId, ProcessId};
use protocol::topics::TEXT_BYTES_MAX;

use super::tree::system_name;
use crate::decide::Turn;
use crate::decide::calls::{Caller, Handled, Refusal, ensure};
use crate::decide::put::put_receipt;
use crate::state::Change;
use crate::state::message::{Message, Status};
use crate::state::queue::Queue;
use crate::state::topics::fanout::{Fanout, Publishing, Stage, Task, Vital};
use crate::state::topics::shared::{NO_QUEUE, Shared};
use crate::state::topics::{BASE_TOPIC, TopicHandle, TopicsChange};

/// Leaves room for a topic string and user data in which every character has to be escaped.
const PUBLICATION_BYTES_MAX: usize = MAX_MESSAGE_BYTES - 12 * TEXT_BYTES_MAX;

impl<'a> Turn<'a> {
    pub(in crate::decide) fn is_publication(&self, caller: Caller, put: &Put) -> bool {
        let state = self.state;
        match put.target {
            Target::Handle(id) => state.topics.handles.contains_key(&(caller.slot, id)),
            Target::Name(name) => {
                state.topic_alias(name).is_some()
                    && put.queue_manager.is_none_or(|name| state.is_own_name(name))
            }
        }
    }

    pub(in crate::decide) fn put_to_topic(
        &mut self,
        agent: ProcessId,
        caller: Caller,
        put: &Put,
    ) -> Handled {
        let state = self.state;
        let (topic, alias) = self.topic_of(caller, put)?;
        let (lineage, alias) = (state.lineage(&topic), alias.map(|alias| &alias.settings));
        let is_inhibited = lineage.word("PUB") == "DISABLED";
        ensure(!is_inhibited && alias.is_none_or(|it| !it.put_inhibited), Reason::PUT_INHIBITED)?;
        self.check_publication(put)?;
        self.authorize_reports(caller, put, true)?;
        if self.waits_for_async_puts(caller) {
            return Ok(());
        }
        let persistent = match put.persistence {
            MessageDescriptor::PERSISTENCE_AS_Q_DEF => {
                alias.map_or(lineage.word("DEFPSIST") == "YES", |it| it.default_persistent)
            }
            persistence => persistence == MessageDescriptor::PERSISTENT,
        };
        let priority = alias.map_or(lineage.default_priority(), |it| it.default_priority);
        let message = self.new_message(put, NO_QUEUE, priority, persistent);
        let receipt = put_receipt(put, &message);
        let is_wanted = put.options.has(PutOptions::RETAIN)
            || !state.topics.subscriptions.tree.candidates(&topic, 0, 1).is_empty();
        if !is_wanted {
            self.answer_publisher(caller, put, Ok(with_matches(put, receipt, 0)));
            return Ok(());
        }

        let original = message.sequence;
        self.keep_original(agent, put.place, message, &topic)?;
        let vital = match lineage.word(if persistent { "PMSGDLV" } else { "NPMSGDLV" }) {
            "ALL" => Vital::All,
            "ALLAVAIL" => Vital::None,
            _ => Vital::Durable,
        };
        let task = Task::Publish(Publishing {
            original,
            put: Box::new(put.clone()),
            receipt,
            vital,
            after: 0,
        });
        self.begin_fanout(caller, Fanout::new(task, Stage::Matching, false));
        Ok(())
    }

    fn topic_of(
        &mut self,
        caller: Caller,
        put: &Put,
    ) -> Result<(Arc<str>, Option<&'a Queue>), Reason> {
        let state = self.state;
        put.options.check()?;
        self.check_ending(put.options.has(PutOptions::FAIL_IF_QUIESCING))?;
        match put.target {
            Target::Handle(id) => match &state.topics.handles[&(caller.slot, id)] {
                TopicHandle::Publisher { topic, options, alias } => {
                    options.check_context(put.options)?;
                    state.check_topics_enabled()?;
                    Ok((topic.clone(), alias.and_then(|alias| state.topic_alias(alias))))
                }
                TopicHandle::Subscriber(_) => Err(Reason::HOBJ_ERROR),
            },
            Target::Name(name) => {
                let alias = state.topic_alias(name).ok_or(Reason::UNKNOWN_OBJECT_NAME)?;
                let topic = state.aliased_topic(alias)?;
                self.check_publisher(
                    caller,
                    &topic,
                    (OpenOptions::for_put1(put.options), put.alternate_user.as_deref()),
                    Some(name),
                )?;
                Ok((topic.into(), Some(alias)))
            }
        }
    }

    fn check_publication(&self, put: &Put) -> Result<(), Reason> {
        put.refusal.map_or(Ok(()), Err)?;
        if let Some(group) = put.extras.as_ref().and_then(|extras| extras.group) {
            ensure(!group.is_segment(), Reason::SEGMENTATION_NOT_ALLOWED)?;
            return Err(Reason::MSG_NOT_ALLOWED_IN_GROUP);
        }
        let most_bytes = self.state.limits.message_bytes.min(PUBLICATION_BYTES_MAX as u64);
        ensure(u64::from(put.data_bytes) <= most_bytes, Reason::MSG_TOO_BIG_FOR_Q_MGR)
    }

    fn keep_original(
        &mut self,
        agent: ProcessId,
        place: Option<Place>,
        message: Message,
        topic: &Arc<str>,
    ) -> Result<(), Refusal> {
        let state = self.state;
        let arena = if message.persistent {
            self.find_room(u64::from(message.body_bytes + DESCRIPTOR_BYTES) + topic.len() as u64)?;
            ArenaId::JOURNAL
        } else {
            let route = state.routing.as_ref().map(|it| it.route(system_name(BASE_TOPIC)));
            self.find_cache(route.unwrap_or_default().cache)?
        };
        let (place, body) = self
            .written(agent, place, arena, message.body_bytes)
            .ok_or(Refusal::Again(Again::Into(arena)))?;
        let original = Message { place, status: Status::Original, extras: None, ..message };
        if original.persistent {
            let writes = vec![Operation::PutBody(original.sequence, body), self.store(&original)];
            self.write_ahead(writes, place.lease);
        }
        let shared = Shared::Topic(topic.clone());
        self.record_topics(TopicsChange::Shared(original.sequence.0, Some(shared)));
        self.record(Change::Message(state.messages.slab.free_slot(), Some(original)));
        Ok(())
    }

    pub(super) fn answer_publisher(
        &mut self,
        caller: Caller,
        put: &Put,
        result: Result<Receipt, Reason>,
    ) {
        if put.options.has(PutOptions::ASYNC_RESPONSE) {
            self.answer_async(caller, put, result.map(|receipt| receipt.warning));
        } else {
            self.answer(caller, result.map_or_else(Reply::Failed, Reply::Put));
        }
    }
}

/// The receipt, once it is known how many subscribers have had a copy.
pub(super) fn with_matches(put: &Put, receipt: Receipt, copies: u32) -> Receipt {
    let warns = copies == 0 && put.options.has(PutOptions::WARN_IF_NO_SUBS_MATCHED);
    Receipt { warning: if warns { Reason::NO_SUBS_MATCHED } else { receipt.warning }, ..receipt }
}
