//! A member's facts, and the questions that are asked of them.

use std::collections::BTreeMap;
use std::ops::Bound::{self, Included, Unbounded};

use crate::{Detail, Fact, Key, Kind, Member, Name, Standing};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Knowledge {
    facts: BTreeMap<Key, Fact>,
    members: usize,
}

impl Knowledge {
    /// Returns the fact that it replaces.
    pub fn store(&mut self, fact: Fact) -> Option<Fact> {
        let (key, stays) = (fact.key, fact.detail != Detail::Nothing);
        let old = if stays { self.facts.insert(key, fact) } else { self.facts.remove(&key) };
        if key.kind == Kind::Member {
            self.members = self.members + usize::from(stays) - usize::from(old.is_some());
        }
        old
    }

    pub fn get(&self, key: &Key) -> Option<&Fact> {
        self.facts.get(key)
    }

    pub fn has_room_for(&self, key: &Key) -> bool {
        let is_crowded = key.kind == Kind::Member && self.members >= crate::MEMBERS_MAX;
        self.facts.contains_key(key) || (self.facts.len() < crate::FACTS_MAX && !is_crowded)
    }

    pub fn from(&self, start: Bound<Key>) -> impl Iterator<Item = &Fact> + use<'_> {
        self.facts.range((start, Unbounded)).map(|(_, fact)| fact)
    }

    pub fn all(&self) -> impl Iterator<Item = &Fact> {
        self.facts.values()
    }

    pub fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Fact> {
        self.from(Included(Key::first_of(kind))).take_while(move |fact| fact.key.kind == kind)
    }

    /// In every cluster.
    pub fn named(&self, kind: Kind, name: Name) -> impl Iterator<Item = &Fact> {
        (self.from(Included(Key::first(kind, name))))
            .take_while(move |fact| fact.key.kind == kind && fact.key.name == name)
    }

    /// None if it is unknown or has left.
    pub fn member(&self, cluster: Name, name: Name) -> Option<&Member> {
        self.get(&Key::member(cluster, name))?.as_present()
    }

    pub fn standing(&self, cluster: Name, name: Name) -> Standing {
        self.member(cluster, name).map_or(Standing::Left, |member| member.standing)
    }

    /// The clusters that `name` is in.
    pub fn clusters_of(&self, name: Name) -> impl Iterator<Item = (Name, &Member)> {
        self.named(Kind::Member, name)
            .filter_map(|fact| Some((fact.key.cluster, fact.as_present()?)))
    }

    /// Whether its owner has since left the cluster, or begun a new life in it.
    pub fn is_void(&self, fact: &Fact) -> bool {
        self.get(&Key::member(fact.key.cluster, fact.key.member)).is_some_and(|owner| {
            fact.stamp.life < owner.stamp.life
                || (owner.as_present().is_none() && fact.stamp <= owner.stamp)
        })
    }
}
