//! DISPLAY SUB, SBSTATUS, TPSTATUS and PUBSUB.

use std::ops::Bound::{self, Excluded, Included, Unbounded};
use std::sync::Arc;

use mqsc::{Display, Namespace, TopicStatus, TopicsCommand, Value};
use protocol::ids::{HandleId, Sequence};
use protocol::link::BOOKMARK_BYTES;

use super::commands::TEMPLATE;
use crate::State;
use crate::decide::Turn;
use crate::decide::calls::{Caller, Handled};
use crate::decide::paging::Row;
use crate::slab::Slot;
use crate::state::topics::pattern::Pattern;
use crate::state::topics::subscription::Entry;
use crate::state::topics::{BASE_TOPIC, TopicHandle};

impl Turn<'_> {
    pub(super) fn display_topics(
        &mut self,
        caller: Caller,
        command: &TopicsCommand,
        after: Option<&str>,
    ) -> Handled {
        let state = self.state;
        match command {
            TopicsCommand::Display { display, id, as_defined } => {
                self.show(caller, display, after, |after| {
                    let template = state.objects.get(Namespace::Subscription, TEMPLATE);
                    let template = template.filter(|_| after.is_none() && id.is_none());
                    let chosen = state.subscriptions(display, id.as_deref(), after);
                    let rows =
                        chosen.map(|entry| state.row(entry, &entry.subscription.name, *as_defined));
                    template
                        .map(|it| Row::new(TEMPLATE, it).at("0".to_owned()))
                        .into_iter()
                        .chain(rows)
                })
            }
            TopicsCommand::DisplayStatus { display, id } => {
                self.show(caller, display, after, |after| {
                    let chosen = state.subscriptions(display, id.as_deref(), after);
                    chosen.map(|entry| state.row(entry, &entry.subscription.name, false))
                })
            }
            TopicsCommand::DisplayTopicStatus { display, topic, of } => {
                let pattern = &Pattern::of_levels(topic);
                match of {
                    TopicStatus::Nodes => {
                        self.show(caller, display, after, |at| state.node_rows(pattern, at))
                    }
                    TopicStatus::Subscribers => {
                        self.show(caller, display, after, |at| state.subscriber_rows(pattern, at))
                    }
                    TopicStatus::Publishers => {
                        self.show(caller, display, after, |at| state.publisher_rows(pattern, at))
                    }
                }
            }
            TopicsCommand::DisplayEngine(display) => self.show(caller, display, after, |_| {
                let names = state.manager.iter().map(|manager| manager.name.as_str());
                names.map(|name| Row::status(name).live(|keyword| state.engine_status(keyword)))
            }),
            other => unreachable!("{other:?} is no display"),
        }
    }
}

impl State {
    /// A place is a subscription's number.
    fn subscriptions_after(&self, after: Option<&str>) -> impl Iterator<Item = &Entry> + use<'_> {
        let after = after.and_then(|place| place.parse().ok()).unwrap_or(0_u64);
        self.topics.subscriptions.entries.range((Excluded(after), Unbounded)).map(|(_, it)| it)
    }

    fn subscriptions<'a>(
        &'a self,
        display: &Display,
        id: Option<&str>,
        after: Option<&str>,
    ) -> impl Iterator<Item = &'a Entry> + use<'a> {
        let pattern = display.pattern();
        let one = match id {
            Some(id) => Some(self.identified(id)),
            None => {
                (!pattern.is_generic()).then(|| self.topics.subscriptions.named(pattern.prefix()))
            }
        };
        let many = one.is_none().then(|| self.subscriptions_after(after));
        one.flatten().filter(|_| after.is_none()).into_iter().chain(many.into_iter().flatten())
    }

    fn row<'a>(&'a self, entry: &'a Entry, name: &'a str, as_defined: bool) -> Row<'a> {
        let (subscription, activity) = (&entry.subscription, entry.subscription.activity);
        let last = move |layout| {
            let moment = jiff::Timestamp::from_millisecond(activity.last_unix_ms).ok();
            Some(Value::Text(
                moment.filter(|_| activity.messages > 0)?.strftime(layout).to_string(),
            ))
        };
        let row = Row::new(name, &subscription.attributes).at(entry.id.to_string());
        row.live(move |keyword| match keyword {
            "ACTCONN" => {
                self.active_connection(self.topics.subscriptions.holders.get(&entry.id)?.0)
            }
            "DISTYPE" if as_defined => Some("DEFINED".into()),
            "LMSGDATE" => last("%Y-%m-%d"),
            "LMSGTIME" => last("%H:%M:%S"),
            "NUMMSGS" => count(activity.messages),
            "TOPICSTR" if !as_defined => Some((*subscription.topic).into()),
            _ => None,
        })
    }

    fn active_connection(&self, slot: Slot) -> Option<Value> {
        let Value::Text(tag) = self.connection_status(slot, "EXTCONN")? else { return None };
        Some(Value::Text(tag + &self.connection_name(slot)))
    }

    fn subscriber_rows<'a>(
        &'a self,
        pattern: &'a Pattern,
        after: Option<&str>,
    ) -> impl Iterator<Item = Row<'a>> + use<'a> {
        self.subscriptions_after(after).map(|entry| match entry.settings.pattern.stem() {
            node if pattern.matches(node) => self.row(entry, node, false),
            _ => Row::skipped(entry.id.to_string()),
        })
    }

    /// A place is a connection's slot and a handle.
    fn publisher_rows<'a>(
        &'a self,
        pattern: &'a Pattern,
        after: Option<&str>,
    ) -> impl Iterator<Item = Row<'a>> + use<'a> {
        let after = after.and_then(|place| place.split_once(' '));
        let after =
            after.and_then(|(slot, id)| Some((slot.parse().ok()?, HandleId(id.parse().ok()?))));
        let handles = self.topics.handles.range((after.map_or(Unbounded, Excluded), Unbounded));
        handles.map(move |(&(slot, id), handle)| {
            let place = format!("{slot} {}", id.0);
            match handle {
                TopicHandle::Publisher { topic, .. } if pattern.matches(topic) => {
                    Row::status(&**topic).at(place).live(move |_| self.active_connection(slot))
                }
                _ => Row::skipped(place),
            }
        })
    }

    /// With wildcards, the topics that are in use. Without, the one that is named.
    fn node_rows<'a>(
        &'a self,
        pattern: &'a Pattern,
        after: Option<&str>,
    ) -> impl Iterator<Item = Row<'a>> + use<'a> {
        let first = match after {
            Some(place) if pattern.has_wildcard() => self.next_node(Excluded(place)),
            None if pattern.has_wildcard() => self.next_node(Included(pattern.stem())),
            _ => after.is_none().then(|| pattern.stem()),
        };
        let next = |last: &&str| self.next_node(Excluded(last)).filter(|_| pattern.has_wildcard());
        let nodes = std::iter::successors(first, next);
        nodes.take_while(|node| node.starts_with(pattern.stem())).map(move |node| {
            // Of topics that differ only beyond a bookmark's length, a page may miss some.
            let place = match node.floor_char_boundary(BOOKMARK_BYTES - 8) {
                kept if kept < node.len() => format!("{}{}", &node[..kept], char::MAX),
                _ => node.to_owned(),
            };
            match pattern.matches(node) {
                true => Row::status(node).at(place).live(move |it| self.node_status(node, it)),
                false => Row::skipped(place),
            }
        })
    }

    fn next_node(&self, from: Bound<&str>) -> Option<&str> {
        let (topics, range) = (&self.topics, (from, Unbounded));
        let retained = match from {
            Excluded(topic) => Excluded((Arc::from(topic), Sequence(u64::MAX))),
            _ => from.map(|topic| (Arc::from(topic), Sequence(0))),
        };
        [
            topics.objects.range::<str, _>(range).next().map(|(topic, _)| topic),
            topics.publishers.range::<str, _>(range).next().map(|(topic, _)| topic),
            topics.subscriptions.per_stem.range::<str, _>(range).next().map(|(topic, _)| topic),
            topics.sharing.retained.range((retained, Unbounded)).next().map(|((it, _), _)| it),
        ]
        .into_iter()
        .flatten()
        .min()
        .map(|topic| &**topic)
    }

    fn node_status(&self, node: &str, keyword: &str) -> Option<Value> {
        let topics = &self.topics;
        match keyword {
            "ADMIN" if node.is_empty() => Some(BASE_TOPIC.into()),
            "ADMIN" => topics.objects.get(node).map(|name| name.as_str().into()),
            "PUBCOUNT" => count(*topics.publishers.get(node)?),
            "SUBCOUNT" => count(*topics.subscriptions.per_stem.get(node)?),
            "RETAINED" => {
                Some(Value::Flag(topics.sharing.retained_on(&node.into()).next().is_some()))
            }
            inherited => self.lineage(node).value(inherited).map(Value::from),
        }
    }

    fn engine_status(&self, keyword: &str) -> Option<Value> {
        let subscriptions = &self.topics.subscriptions;
        match keyword {
            "STATUS" => self.check_topics_enabled().is_err().then(|| "INACTIVE".into()),
            "SUBCOUNT" => count(subscriptions.entries.len() as u64),
            "TPCOUNT" => count(subscriptions.per_stem.len() as u64),
            _ => None,
        }
    }
}

fn count(number: u64) -> Option<Value> {
    number.try_into().ok().map(Value::Integer)
}
