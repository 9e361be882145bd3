//! What a topic inherits from the TOPIC objects at and above it.

use mqi::{QueueName, Reason, Text};
use mqsc::{Attributes, Namespace, ValueRef};

use crate::State;
use crate::decide::calls::ensure;
use crate::state::topics::BASE_TOPIC;

/// The objects on a topic's way to the root, nearest first.
pub(super) struct Lineage<'a>(Vec<(&'a str, &'a Attributes)>);

impl<'a> Lineage<'a> {
    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.0.iter().map(|(name, _)| *name)
    }

    pub fn nearest(&self) -> &'a str {
        self.0.first().map_or(BASE_TOPIC, |(name, _)| name)
    }

    pub fn value(&self, keyword: &str) -> Option<ValueRef<'a>> {
        let mut values = self.0.iter().filter_map(|&(_, object)| object.get(keyword));
        values.find(|value| !matches!(value, ValueRef::Text("ASPARENT" | "")))
    }

    /// Blank if not even the root says.
    pub fn word(&self, keyword: &str) -> &'a str {
        match self.value(keyword) {
            Some(ValueRef::Text(word)) => word,
            _ => "",
        }
    }

    pub fn default_priority(&self) -> u8 {
        match self.value("DEFPRTY") {
            Some(ValueRef::Integer(priority)) => priority.try_into().unwrap_or(0),
            _ => 0,
        }
    }

    /// How much of the topic a subscription has to spell out, because of WILDCARD(BLOCK).
    pub fn guarded_bytes(&self) -> usize {
        let blocking = self.0.iter().find(|(_, object)| object.text("WILDCARD") == "BLOCK");
        blocking.map_or(0, |(_, object)| object.text("TOPICSTR").len())
    }
}

impl State {
    pub(super) fn lineage(&self, topic: &str) -> Lineage<'_> {
        let ends = [topic.len()].into_iter().chain(topic.rmatch_indices('/').map(|(at, _)| at));
        let names = ends.filter_map(|end| self.topics.objects.get(&topic[..end]));
        let names = names.map(String::as_str).chain([BASE_TOPIC]);
        Lineage(
            names.filter_map(|it| Some((it, self.objects.get(Namespace::Topic, it)?))).collect(),
        )
    }

    /// An object's topic string and the caller's, with a `/` between them if there are both.
    pub(super) fn whole_topic(&self, object: &str, string: &str) -> Result<String, Reason> {
        let start = match object {
            "" => "",
            _ => (self.objects.get(Namespace::Topic, object))
                .ok_or(Reason::UNKNOWN_OBJECT_NAME)?
                .text("TOPICSTR"),
        };
        ensure(!object.is_empty() || !string.is_empty(), Reason::UNKNOWN_OBJECT_NAME)?;
        let joint = if start.is_empty() || string.is_empty() { "" } else { "/" };
        Ok([start, joint, string].concat())
    }

    pub(super) fn check_topics_enabled(&self) -> Result<(), Reason> {
        let mode = self.manager.as_ref().map(|manager| manager.attributes.text("PSMODE"));
        ensure(mode != Some("DISABLED"), Reason::PUBSUB_INHIBITED)
    }
}

pub(super) fn system_name(name: &str) -> QueueName {
    QueueName::from_field(&Text::truncating(name)).expect("the name is valid")
}
