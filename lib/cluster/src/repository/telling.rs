//! Who is told what.

use std::collections::BTreeMap;

use mqi::ChannelName;

use super::{Letter, Repository};
use crate::{Detail, Fact, Key, Kind, Name, Standing, wire};

/// Those that this member keeps up to date, by cluster and channel.
pub(super) type Peers = BTreeMap<(Name, ChannelName), Peer>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Peer {
    /// None at the far end of a manual sender, until it has introduced itself.
    member: Option<Name>,
    is_full: bool,
    /// Its own and this member's. After a new life on either side, it is told everything again.
    lives: [u64; 2],
}

/// The facts for each channel, in the order in which they must go.
type Post = BTreeMap<ChannelName, BTreeMap<Key, Fact>>;

impl Repository {
    pub(super) fn peers(&self) -> Peers {
        let mut peers = Peers::new();
        for cluster in self.own_clusters() {
            let (life, serves_all) = (self.life(cluster), self.standing(cluster) == Standing::Full);
            let manual = self.manual_senders.iter().filter(|(it, _)| *it == cluster);
            let stranger = Peer { member: None, is_full: true, lives: [0, life] };
            peers.extend(manual.map(|&sender| (sender, stranger)));
            for (fact, channel) in self.others(cluster) {
                let is_full = self.knowledge.standing(cluster, fact.key.member) == Standing::Full;
                if is_full || serves_all {
                    let (member, lives) = (Some(fact.key.member), [fact.stamp.life, life]);
                    peers.insert((cluster, channel), Peer { member, is_full, lives });
                }
            }
        }
        peers
    }

    /// The other members, each with the channel that its letters take.
    fn others(&self, cluster: Name) -> impl Iterator<Item = (&Fact, ChannelName)> {
        (self.knowledge.of_kind(Kind::Member))
            .filter(move |fact| fact.key.cluster == cluster && fact.key.member != self.me)
            .filter_map(|fact| {
                let receivers = fact.as_present()?.receivers.iter().rev();
                Some((fact, receivers.max_by_key(|(_, it)| it.integer("NETPRTY"))?.0))
            })
    }

    pub(super) fn write_letters(&mut self) -> Vec<Letter> {
        let (peers, news) = (self.peers(), std::mem::take(&mut self.news));
        let mut post = Post::new();
        for (&(cluster, channel), peer) in &peers {
            let is_new = self.told.get(&(cluster, channel)) != Some(peer);
            let known = is_new.then(|| self.knowledge.all()).into_iter().flatten();
            let mut facts = BTreeMap::new();
            for fact in news.iter().chain(known).filter(|fact| fact.key.cluster == cluster) {
                self.tell(peer, fact, &mut facts);
            }
            // It may have been created again, and have nobody to ask who this is.
            if let Some(own) = self.knowledge.get(&Key::member(cluster, self.me))
                && !facts.is_empty()
            {
                facts.insert(own.key, own.clone());
            }
            post.entry(channel).or_default().append(&mut facts);
        }
        for key in std::mem::take(&mut self.announcements) {
            let Some(own) = self.knowledge.get(&key) else { continue };
            for (_, channel) in self.others(key.cluster) {
                post.entry(channel).or_default().insert(key, own.clone());
            }
        }
        self.told = peers;
        let letters = post.iter().flat_map(|(&channel, facts)| {
            let lists = wire::write(facts.values(), usize::MAX);
            lists.into_iter().map(move |bytes| Letter { channel, bytes })
        });
        letters.collect()
    }

    /// Adds what `peer` needs on account of `fact`.
    fn tell(&self, peer: &Peer, fact: &Fact, facts: &mut BTreeMap<Key, Fact>) {
        let Key { kind, name, cluster, member: owner } = fact.key;
        let (is_own, is_theirs) = (owner == self.me, Some(owner) == peer.member);
        let mut add = |fact: &Fact| {
            if Some(fact.key.member) != peer.member || fact.key.kind == Kind::Interest {
                facts.insert(fact.key, fact.clone());
            }
        };
        let is_followed = |member| {
            self.knowledge.get(&Key { kind: Kind::Interest, member, ..fact.key }).is_some()
        };
        match kind {
            Kind::Interest if is_own && fact.detail == Detail::Gone => add(fact),
            Kind::Interest if is_own => add(&Fact { detail: Detail::Asked, ..*fact }),
            _ if !is_own && self.standing(cluster) != Standing::Full => {}
            Kind::Interest if is_theirs => {
                self.queues_named(cluster, name).for_each(&mut add);
                add(&Fact { detail: Detail::Answered, ..*fact });
            }
            Kind::Queue if peer.is_full || peer.member.is_some_and(is_followed) => add(fact),
            Kind::Member => add(fact),
            _ => {}
        }
    }
}
