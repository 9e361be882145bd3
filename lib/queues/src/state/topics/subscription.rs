//! Subscriptions, and the indexes that find them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use mqi::{Id, QueueManagerName, QueueName, Reason};
use mqsc::{Attributes, ValueRef};
use protocol::message::Copied;
use protocol::topics::Terms;
use serde::{Deserialize, Serialize};

use super::pattern::{Pattern, Tree, check_topic};
use crate::state::handle::HandleKey;
use crate::state::message::NEVER;
use crate::state::{Indexing, State};

pub const SUBSCRIPTIONS_MAX: usize = 1_000_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Subscription {
    /// Empty only if it is not durable.
    pub name: Arc<str>,
    /// TOPICOBJ's topic string and TOPICSTR together, as they were when it was made.
    pub topic: Arc<str>,
    pub attributes: Attributes,
    pub is_durable: bool,
    pub expires_us: u64,
    /// The shared entry that its messages refer to, or 0.
    pub stamp: u64,
    pub activity: Activity,
}

/// What it has been sent in this incarnation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Activity {
    pub messages: u64,
    pub last_unix_ms: i64,
}

/// The attributes that each publication consults.
pub struct Settings {
    pub pattern: Pattern,
    pub destination: Option<QueueName>,
    pub destination_manager: Option<QueueManagerName>,
    pub is_managed: bool,
    /// [`Id::NONE`] keeps the publisher's.
    pub correl_id: Id,
    /// As in [`Terms`].
    pub priority: i32,
    pub has_selector: bool,
    pub is_on_request: bool,
    pub shows_header: bool,
    /// Those of its copies.
    pub flags: u64,
}

pub struct Entry {
    pub id: u64,
    pub subscription: Subscription,
    pub settings: Settings,
}

#[derive(Default)]
pub struct Subscriptions {
    /// By numbers that rise with time, as sequences do.
    pub entries: BTreeMap<u64, Entry>,
    pub by_name: BTreeMap<Arc<str>, u64>,
    /// How many there are at each topic, counting each at the levels before its wildcards.
    pub per_stem: BTreeMap<Arc<str>, u64>,
    pub by_expiry: BTreeSet<(u64, u64)>,
    pub tree: Tree,
    /// The handle of each that is open.
    pub holders: BTreeMap<u64, HandleKey>,
    pub(super) managed_queues: BTreeSet<QueueName>,
}

impl Subscription {
    pub fn pattern(&self) -> Result<Pattern, Reason> {
        check_topic(&self.topic)?;
        match self.attributes.text("WSCHEMA") {
            "CHAR" => Pattern::of_characters(&self.topic),
            _ => Ok(Pattern::of_levels(&self.topic)),
        }
    }

    pub fn settings(&self) -> Settings {
        let text = |keyword| self.attributes.text(keyword);
        Settings {
            pattern: self.pattern().unwrap_or_else(|_| Pattern::of_levels(&self.topic)),
            destination: text("DEST").parse().ok(),
            destination_manager: text("DESTQMGR").parse().ok(),
            is_managed: text("DESTCLAS") == "MANAGED",
            correl_id: Id(from_hex(text("DESTCORL"))),
            priority: match self.attributes.get("PUBPRTY") {
                Some(ValueRef::Integer(priority)) => priority.try_into().unwrap_or_default(),
                Some(ValueRef::Text("ASQDEF")) => Terms::PRIORITY_AS_Q_DEF,
                _ => Terms::PRIORITY_AS_PUBLISHED,
            },
            has_selector: !text("SELECTOR").is_empty(),
            is_on_request: text("REQONLY") == "YES",
            shows_header: text("PSPROP") == "RFH2",
            flags: if text("PSPROP") == "NONE" { Copied::WITHOUT_PROPERTIES } else { 0 },
        }
    }
}

impl Subscriptions {
    pub fn named(&self, name: &str) -> Option<&Entry> {
        self.entries.get(self.by_name.get(name)?)
    }
}

impl State {
    pub(super) fn set_subscription(&mut self, id: u64, subscription: Option<Subscription>) {
        if let Some(old) = self.topics.subscriptions.entries.remove(&id) {
            self.index_subscription(&old, Indexing::Remove);
        }
        if let Some(subscription) = subscription {
            let entry = Entry { id, settings: subscription.settings(), subscription };
            self.index_subscription(&entry, Indexing::Add);
            self.topics.subscriptions.entries.insert(id, entry);
        }
    }

    fn index_subscription(&mut self, entry: &Entry, indexing: Indexing) {
        let Entry { id, subscription, settings } = entry;
        let all = &mut self.topics.subscriptions;
        match indexing {
            _ if subscription.name.is_empty() => None,
            Indexing::Add => all.by_name.insert(subscription.name.clone(), *id),
            Indexing::Remove => all.by_name.remove(&subscription.name),
        };
        indexing.tally(&mut all.per_stem, settings.pattern.stem().into());
        if subscription.expires_us != NEVER {
            indexing.member(&mut all.by_expiry, (subscription.expires_us, *id));
        }
        if !settings.is_on_request {
            all.tree.index(&settings.pattern, *id, indexing);
        }
        self.topics.sharing.refer(subscription.stamp, indexing);
        if let Some(queue) = settings.destination.filter(|_| settings.is_managed) {
            indexing.member(&mut all.managed_queues, queue);
            if let Some(&slot) = self.queues.by_name.get(&queue) {
                self.index_managed_queue(slot);
            }
        }
    }
}

/// Zeros stand in for what is missing.
pub fn from_hex<const BYTES: usize>(text: &str) -> [u8; BYTES] {
    std::array::from_fn(|index| {
        let digits = text.get(2 * index..2 * index + 2);
        digits.and_then(|digits| u8::from_str_radix(digits, 16).ok()).unwrap_or(0)
    })
}
