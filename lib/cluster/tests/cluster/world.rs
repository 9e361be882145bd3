//! Members in one process, with the letters between them in the test's hands.

use std::collections::{BTreeMap, BTreeSet};

use mqsc::{Attributes, ObjectType, Value};
use pairmq_cluster::{Detail, Fact, Key, Kind, Knowledge, Letter, Name, Repository};

pub fn name(text: &str) -> Name {
    text.parse().unwrap()
}

pub fn cluster() -> Name {
    name("C")
}

pub fn member_name(index: usize) -> Name {
    name(&format!("M{index}"))
}

pub fn object(object_type: ObjectType, values: &[(&str, &str)]) -> Attributes {
    let mut attributes = Attributes::new(object_type);
    for &(keyword, text) in values {
        attributes.set(keyword, text.parse().map_or_else(|_| text.into(), Value::Integer));
    }
    attributes
}

pub struct Member {
    /// What the controller holds.
    pub stored: Knowledge,
    pub definitions: BTreeMap<(Kind, Name), Attributes>,
    pub is_down: bool,
    repository: Repository,
    outbox: Vec<Letter>,
    inbox: Vec<Vec<u8>>,
}

pub struct World {
    pub members: Vec<Member>,
    pub random: fastrand::Rng,
    /// How often a repository manager dies part of the way through its work.
    pub crash_percent: u8,
    pub letters: usize,
    pub warnings: Vec<String>,
    pub unix_ms: u64,
}

impl World {
    /// Members 0 and 1 are the full repositories. Nothing has been delivered yet.
    pub fn new(size: usize, seed: u64) -> Self {
        let mut world = Self {
            members: Vec::new(),
            random: fastrand::Rng::with_seed(seed),
            crash_percent: 0,
            letters: 0,
            warnings: Vec::new(),
            unix_ms: 1_000_000,
        };
        (0..size).for_each(|index| world.create(index));
        world
    }

    /// Makes a member, in place of any that had its name.
    pub fn create(&mut self, index: usize) {
        self.unix_ms += 1_000;
        let (me, qmid) = (member_name(index), format!("ID{}", self.unix_ms));
        let repos = if index < 2 { "C" } else { "" };
        let manager = object(ObjectType::QueueManager, &[("QMID", &qmid), ("REPOS", repos)]);
        let sender = object(ObjectType::ClusterSenderChannel, &[("CLUSTER", "C")]);
        let member = Member {
            stored: Knowledge::default(),
            definitions: BTreeMap::from([
                ((Kind::OwnManager, me), manager),
                ((Kind::OwnChannel, name(&format!("TO.M{}", (index + 1) % 2))), sender),
            ]),
            is_down: false,
            repository: Repository::new(me, []),
            outbox: Vec::new(),
            inbox: Vec::new(),
        };
        self.members.splice(index..self.members.len().min(index + 1), [member]);
        self.set_joined(index, true);
    }

    pub fn set_joined(&mut self, index: usize, is_joined: bool) {
        let cluster = if is_joined { "C" } else { "" };
        let receiver = object(ObjectType::ClusterReceiverChannel, &[("CLUSTER", cluster)]);
        self.define(index, Kind::OwnChannel, &format!("TO.M{index}"), Some(receiver));
    }

    pub fn set_full(&mut self, index: usize, is_full: bool) {
        let me = member_name(index);
        let mut manager = self.members[index].definitions[&(Kind::OwnManager, me)].clone();
        manager.set("REPOS", if is_full { "C" } else { "" }.into());
        self.define(index, Kind::OwnManager, me.as_str(), Some(manager));
    }

    /// With None the queue is deleted.
    pub fn share(&mut self, index: usize, queue: &str, rank: Option<u8>) {
        let local = |rank: u8| {
            object(ObjectType::LocalQueue, &[("CLUSTER", "C"), ("CLWLRANK", &rank.to_string())])
        };
        self.define(index, Kind::OwnQueue, queue, rank.map(local));
    }

    pub fn define(&mut self, index: usize, kind: Kind, object: &str, new: Option<Attributes>) {
        let definitions = &mut self.members[index].definitions;
        match new {
            Some(new) => definitions.insert((kind, name(object)), new),
            None => definitions.remove(&(kind, name(object))),
        };
        self.survey(index);
    }

    /// An order about `target`, stored as the controller stores it.
    pub fn order(&mut self, index: usize, kind: Kind, target: usize, detail: Detail) {
        let (stored, about) =
            (&mut self.members[index].stored, Key::member(cluster(), member_name(target)));
        let stamp = stored.get(&about).map(|fact| fact.stamp).unwrap_or_default();
        stored.store(Fact { key: Key { kind, ..about }, stamp, detail });
        self.survey(index);
    }

    pub fn ask(&mut self, index: usize, queue: &str) {
        self.members[index].repository.ask(name(queue), self.unix_ms);
        if !self.work(index) {
            self.ask(index, queue);
        }
    }

    pub fn survey(&mut self, index: usize) {
        self.unix_ms += 1;
        let Member { stored, definitions, repository, .. } = &mut self.members[index];
        let definitions = definitions.iter().map(|(&(kind, name), attributes)| {
            Fact::unstamped(Key::first(kind, name), Detail::Object(attributes.clone()))
        });
        let orders = stored.all().filter(|fact| fact.key.kind.is_order()).cloned();
        repository.define(&orders.chain(definitions).collect::<Vec<_>>(), self.unix_ms);
        self.work(index);
    }

    pub fn restart(&mut self, index: usize) {
        let member = &mut self.members[index];
        member.repository = Repository::new(member_name(index), member.stored.all().cloned());
        self.survey(index);
    }

    /// Does a repository's work. False if it died before its letters were committed.
    fn work(&mut self, index: usize) -> bool {
        let member = &mut self.members[index];
        let work = member.repository.take_work();
        self.warnings.extend(work.warnings);
        let (first, crashes) = (work.store_first.len(), self.random.u8(..100) < self.crash_percent);
        let steps = if crashes { self.random.usize(..=first + 1) } else { usize::MAX };
        work.store_first.into_iter().take(steps).for_each(|fact| _ = member.stored.store(fact));
        if steps > first {
            self.letters += work.letters.len();
            member.outbox.extend(work.letters);
        }
        if crashes {
            self.restart(index);
        } else {
            work.store_last.into_iter().for_each(|fact| _ = member.stored.store(fact));
        }
        steps > first
    }

    /// Moves or hears one letter, in any order. False if none can be.
    pub fn step(&mut self) -> bool {
        let mut order: Vec<_> = (0..self.members.len()).collect();
        self.random.shuffle(&mut order);
        order.into_iter().any(|it| !self.members[it].is_down && (self.send(it) | self.hear(it)))
    }

    pub fn settle(&mut self) {
        assert!((0..1_000_000).any(|_| !self.step()), "the members never fall silent");
    }

    /// A letter needs its channel's definition, and a partner that is up.
    fn send(&mut self, index: usize) -> bool {
        let member = &self.members[index];
        let partner = |letter: &Letter| letter.channel.as_str()["TO.M".len()..].parse().unwrap();
        let can_go = |&at: &usize| {
            let (letter, partner): (_, usize) = (&member.outbox[at], partner(&member.outbox[at]));
            !self.members[partner].is_down
                && (member
                    .definitions
                    .contains_key(&(Kind::OwnChannel, name(letter.channel.as_str())))
                    || member.stored.get(&Key::member(cluster(), member_name(partner))).is_some())
        };
        let ready: Vec<_> = (0..member.outbox.len()).filter(can_go).collect();
        let Some(at) = self.random.choice(ready) else { return false };
        let letter = self.members[index].outbox.swap_remove(at);
        self.members[partner(&letter)].inbox.push(letter.bytes);
        true
    }

    fn hear(&mut self, index: usize) -> bool {
        let member = &mut self.members[index];
        let Some(at) = self.random.choice(0..member.inbox.len()) else { return false };
        member.repository.hear(&member.inbox[at]).unwrap();
        // Now and then it stays, as if it had been sent twice.
        if self.work(index) && self.random.u8(..100) >= self.crash_percent {
            self.members[index].inbox.swap_remove(at);
        }
        true
    }

    /// The members that `index` believes to host the queue, each with its rank.
    pub fn hosts(&self, index: usize, queue: &str) -> BTreeSet<(Name, i64)> {
        (self.members[index].stored.named(Kind::Queue, name(queue)))
            .filter_map(|fact| Some((fact.key.member, fact.as_object()?.integer("CLWLRANK"))))
            .collect()
    }

    pub fn is_answered(&self, index: usize, queue: &str) -> bool {
        let own = Key::member(cluster(), member_name(index));
        let interest = Key { kind: Kind::Interest, name: name(queue), ..own };
        self.members[index].stored.get(&interest).is_some_and(|it| it.detail == Detail::Answered)
    }

    pub fn view(&self, index: usize, of: usize) -> Option<&pairmq_cluster::Member> {
        self.members[index].stored.member(cluster(), member_name(of))
    }
}
