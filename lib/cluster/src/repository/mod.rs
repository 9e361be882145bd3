//! The repository protocol, as one member runs it.
//!
//! A member tells the full repositories its own facts. They pass what is new to each other, every
//! member to everyone, and a queue to the partial repositories that follow its name. Since the
//! higher stamp always holds, a fact may come twice, late or by two ways.

mod defining;
mod hearing;
mod telling;

use std::collections::{BTreeMap, BTreeSet};

use mqi::ChannelName;

use self::telling::Peers;
use crate::{Detail, Fact, INTERESTS_MAX, Key, Kind, Knowledge, Name, Stamp, Standing};

pub struct Repository {
    me: Name,
    knowledge: Knowledge,
    /// The last version given to an own fact.
    clock: u64,
    /// The CLUSSDR channels that the operator has defined, by cluster.
    manual_senders: BTreeSet<(Name, ChannelName)>,
    /// Those that are up to date, but for the `news`.
    told: Peers,
    changes: Vec<Fact>,
    /// Changes that others may need to hear of.
    news: Vec<Fact>,
    /// Own [`Kind::Member`] facts that more than the usual peers must hear of.
    announcements: BTreeSet<Key>,
    warnings: Vec<String>,
}

/// What to do, in the order of the fields. If the doer dies part of the way, a new [`Repository`]
/// makes up for it, provided that the message which was being heard is heard again.
#[derive(Debug, Default)]
pub struct Work {
    pub store_first: Vec<Fact>,
    pub letters: Vec<Letter>,
    pub store_last: Vec<Fact>,
    pub warnings: Vec<String>,
}

/// A message for the command queue at the other end of a channel.
#[derive(Clone, Debug)]
pub struct Letter {
    pub channel: ChannelName,
    pub bytes: Vec<u8>,
}

impl Repository {
    /// [`Self::define`] comes next.
    pub fn new(me: Name, stored: impl IntoIterator<Item = Fact>) -> Self {
        let mut knowledge = Knowledge::default();
        for fact in stored.into_iter().filter(|fact| !fact.key.kind.is_order()) {
            knowledge.store(fact);
        }
        let own = knowledge.all().filter(|fact| fact.key.member == me);
        let mut repository = Self {
            me,
            clock: own.map(|fact| fact.stamp.version).max().unwrap_or(0),
            knowledge,
            manual_senders: BTreeSet::new(),
            told: BTreeMap::new(),
            changes: Vec::new(),
            news: Vec::new(),
            announcements: BTreeSet::new(),
            warnings: Vec::new(),
        };
        if repository.knowledge.get(&repository.unsent()).is_none() {
            repository.told = repository.peers();
        } else {
            let own = repository.knowledge.named(Kind::Member, me);
            repository.announcements = own.map(|fact| fact.key).collect();
        }
        repository
    }

    /// Follows `name` from now on, wherever this member is a partial repository.
    pub fn ask(&mut self, name: Name, unix_ms: u64) {
        for cluster in self.own_clusters() {
            self.follow(cluster, name, unix_ms);
        }
    }

    pub fn take_work(&mut self) -> Work {
        let letters = self.write_letters();
        let mark = |detail| Fact::unstamped(self.unsent(), detail);
        let (marked, unmarked) = (mark(Detail::Asked), mark(Detail::Nothing));
        let was_marked = self.knowledge.store(unmarked.clone()).is_some();
        let mut store_first = std::mem::take(&mut self.changes);
        let is_marked = !letters.is_empty() && !store_first.is_empty();
        if is_marked {
            store_first.insert(0, marked);
        }
        let store_last = Vec::from_iter((is_marked || was_marked).then_some(unmarked));
        Work { store_first, letters, store_last, warnings: std::mem::take(&mut self.warnings) }
    }

    fn follow(&mut self, cluster: Name, name: Name, unix_ms: u64) {
        let key = Key { kind: Kind::Interest, name, cluster, member: self.me };
        if self.standing(cluster) == Standing::Partial && self.knowledge.get(&key).is_none() {
            self.make_room_to_follow(cluster, unix_ms);
            self.publish(key, self.life(cluster), Detail::Asked, unix_ms);
        }
    }

    /// Withdraws the oldest interest, if possible one in a name that no queue has.
    fn make_room_to_follow(&mut self, cluster: Name, unix_ms: u64) {
        let queues = |name| self.queues_named(cluster, name);
        let interests =
            || self.knowledge.of_kind(Kind::Interest).filter(|fact| fact.key.cluster == cluster);
        if interests().count() < INTERESTS_MAX {
            return;
        }
        let is_in_use = |name| queues(name).any(|queue| queue.as_object().is_some());
        let Some(oldest) = interests().min_by_key(|it| (is_in_use(it.key.name), it.stamp)) else {
            return;
        };
        let key = oldest.key;
        let foreign = queues(key.name).map(|it| it.key).filter(|it| it.member != self.me);
        let forgotten: Vec<_> = std::iter::once(key).chain(foreign).collect();
        forgotten.into_iter().for_each(|key| self.forget(key));
        let stamp = Stamp { life: self.life(cluster), version: self.tick(unix_ms) };
        self.news.push(Fact { key, stamp, detail: Detail::Gone });
    }

    fn queues_named(&self, cluster: Name, name: Name) -> impl Iterator<Item = &Fact> {
        self.knowledge.named(Kind::Queue, name).filter(move |fact| fact.key.cluster == cluster)
    }

    /// Those that it has left too.
    fn own_clusters(&self) -> Vec<Name> {
        self.knowledge.named(Kind::Member, self.me).map(|fact| fact.key.cluster).collect()
    }

    fn standing(&self, cluster: Name) -> Standing {
        self.knowledge.standing(cluster, self.me)
    }

    fn life(&self, cluster: Name) -> u64 {
        self.knowledge.get(&Key::member(cluster, self.me)).map_or(0, |fact| fact.stamp.life)
    }

    /// Whether this member keeps another's fact about a queue or an interest.
    fn is_wanted(&self, fact: &Fact) -> bool {
        let interest = Key { kind: Kind::Interest, member: self.me, ..fact.key };
        !self.knowledge.is_void(fact)
            && match self.standing(fact.key.cluster) {
                Standing::Full => true,
                Standing::Partial => {
                    fact.key.kind == Kind::Queue && self.knowledge.get(&interest).is_some()
                }
                Standing::Left => false,
            }
    }

    fn unsent(&self) -> Key {
        Key::first_of(Kind::Unsent)
    }

    fn tick(&mut self, unix_ms: u64) -> u64 {
        self.clock = unix_ms.max(self.clock + 1);
        self.clock
    }

    fn publish(&mut self, key: Key, life: u64, detail: Detail, unix_ms: u64) {
        let fact = Fact { key, stamp: Stamp { life, version: self.tick(unix_ms) }, detail };
        self.news.push(fact.clone());
        self.store(fact);
    }

    fn store(&mut self, fact: Fact) {
        self.knowledge.store(fact.clone());
        self.changes.push(fact);
    }

    fn forget(&mut self, key: Key) {
        self.store(Fact::unstamped(key, Detail::Nothing));
    }

    fn forget_where(&mut self, is_unwanted: impl Fn(&Self, &Fact) -> bool) {
        let unwanted = self.knowledge.all().filter(|fact| is_unwanted(self, fact));
        let keys: Vec<_> = unwanted.map(|fact| fact.key).collect();
        keys.into_iter().for_each(|key| self.forget(key));
    }
}
