//! Opening a topic, and closing a topic or a subscription.

use mqi::{CloseOptions, OpenOptions, QueueName, Reason};
use mqsc::ObjectType;
use protocol::controller::{Open, OpenTopic, Operation, Reply};
use protocol::ids::HandleId;
use security::Authority;

use crate::decide::Turn;
use crate::decide::calls::{Caller, Handled, ensure};
use crate::slab::Slot;
use crate::state::handle::HandleKey;
use crate::state::queue::Queue;
use crate::state::topics::pattern::check_topic;
use crate::state::topics::{TopicHandle, TopicsChange};
use crate::{SLICE, State};

impl Queue {
    pub(crate) fn is_topic_alias(&self) -> bool {
        self.object_type() == ObjectType::AliasQueue
            && self.definition.attributes.text("TARGTYPE") == "TOPIC"
    }
}

impl State {
    pub(super) fn topic_alias(&self, name: QueueName) -> Option<&Queue> {
        self.queues.named(name).map(|(_, queue)| queue).filter(|queue| queue.is_topic_alias())
    }

    pub(super) fn aliased_topic(&self, alias: &Queue) -> Result<String, Reason> {
        let target = alias.definition.attributes.text("TARGET");
        self.whole_topic(target, "").map_err(|_| Reason::UNKNOWN_ALIAS_BASE_Q)
    }
}

impl Turn<'_> {
    pub(in crate::decide) fn open_topic(&mut self, caller: Caller, open: &OpenTopic) -> Handled {
        let OpenTopic { object, string, options, alternate_user } = open;
        options.check()?;
        ensure(!options.has(OpenOptions::INQUIRE), Reason::OPTION_NOT_VALID_FOR_TYPE)?;
        self.check_ending(options.has(OpenOptions::FAIL_IF_QUIESCING))?;
        self.check_handle_room(caller, 1)?;
        let topic = self.state.whole_topic(object, string)?;
        self.add_publisher(caller, topic, (*options, alternate_user.as_deref()), None)
    }

    /// None unless it opens an alias of a topic, for output.
    pub(in crate::decide) fn open_aliased(
        &mut self,
        caller: Caller,
        open: &Open,
    ) -> Option<Handled> {
        let is_here = open.queue_manager.is_none_or(|name| self.state.is_own_name(name));
        let alias = self.state.topic_alias(open.queue)?;
        (is_here && open.options.has(OpenOptions::OUTPUT)).then(|| {
            let topic = self.state.aliased_topic(alias)?;
            self.add_publisher(
                caller,
                topic,
                (open.options, open.alternate_user.as_deref()),
                Some(open.queue),
            )
        })
    }

    fn add_publisher(
        &mut self,
        caller: Caller,
        topic: String,
        (options, alternate_user): (OpenOptions, Option<&str>),
        alias: Option<QueueName>,
    ) -> Handled {
        let reads = options.is_input() || options.has(OpenOptions::BROWSE | OpenOptions::SET);
        ensure(!reads, Reason::OPTION_NOT_VALID_FOR_TYPE)?;
        self.check_publisher(caller, &topic, (options, alternate_user), alias)?;
        let (handle, state) = (self.new_handle_id(caller), self.state);
        let lineage = state.lineage(&topic);
        let (puts_async, puts_persistent) = match alias.and_then(|it| state.topic_alias(it)) {
            Some(Queue { settings, .. }) => (settings.default_async, settings.default_persistent),
            None => (lineage.word("DEFPRESP") == "ASYNC", lineage.word("DEFPSIST") == "YES"),
        };
        let publisher = TopicHandle::Publisher { topic: topic.as_str().into(), options, alias };
        self.record_topics(TopicsChange::Handle((caller.slot, handle), Some(publisher)));
        self.answer(caller, Reply::OpenedTopic { handle, topic, puts_async, puts_persistent });
        Ok(())
    }

    pub(super) fn check_publisher(
        &mut self,
        caller: Caller,
        topic: &str,
        (options, alternate_user): (OpenOptions, Option<&str>),
        alias: Option<QueueName>,
    ) -> Result<(), Reason> {
        self.state.check_topics_enabled()?;
        check_topic(topic)?;
        let identity = self.acting_for(caller, alternate_user)?;
        let needed = Authority::to_open(options);
        if let Some(alias) = alias {
            self.authorize_queue(caller, &identity, (alias, None), needed)?;
        }
        let needed = needed.without(Authority::PUT | Authority::INQ) | Authority::PUB;
        self.authorize_topic(caller, &identity, &self.state.lineage(topic), needed)
    }

    pub(super) fn check_handle_room(&self, caller: Caller, wanted: u64) -> Result<(), Reason> {
        let open = self.state.connections.slab[caller.slot].handles;
        ensure(open + wanted <= self.state.limits.handles, Reason::HANDLE_NOT_AVAILABLE)
    }

    /// None if the handle is not a topic's or a subscription's.
    pub(in crate::decide) fn close_in_topics(
        &mut self,
        caller: Caller,
        id: HandleId,
        options: CloseOptions,
    ) -> Option<Handled> {
        let (topics, key) = (&self.state.topics, (caller.slot, id));
        let is_durable =
            |id| topics.subscriptions.entries.get(id).map(|it| it.subscription.is_durable);
        let refused = CloseOptions::DELETE
            | CloseOptions::DELETE_PURGE
            | match topics.handles.get(&key)? {
                TopicHandle::Publisher { .. } => CloseOptions::KEEP_SUB | CloseOptions::REMOVE_SUB,
                TopicHandle::Subscriber(id) if is_durable(id) == Some(false) => {
                    CloseOptions::KEEP_SUB
                }
                TopicHandle::Subscriber(_) => CloseOptions::NONE,
            };
        if options.has(refused) {
            return Some(Err(Reason::OPTION_NOT_VALID_FOR_TYPE.into()));
        }
        let removal = self.drop_topic_handle(key, options.has(CloseOptions::REMOVE_SUB));
        self.answer_when_durable(caller, removal, Reply::Done);
        Some(Ok(()))
    }

    /// One slice of a connection's closing.
    pub(in crate::decide) fn close_topic_handles(&mut self, connection: Slot) {
        let all = (connection, HandleId(0))..=(connection, HandleId(u32::MAX));
        for (&key, _) in self.state.topics.handles.range(all).take(SLICE) {
            self.drop_topic_handle(key, false);
        }
    }

    fn drop_topic_handle(&mut self, key: HandleKey, removes_durable: bool) -> Option<Operation> {
        let topics = &self.state.topics;
        self.record_topics(TopicsChange::Handle(key, None));
        let TopicHandle::Subscriber(id) = &topics.handles[&key] else { return None };
        let entry = topics.subscriptions.entries.get(id)?;
        (removes_durable || !entry.subscription.is_durable)
            .then(|| self.remove_subscription(entry))?
    }
}
