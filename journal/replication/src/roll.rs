//! What this member knows of the others: where they are, and the last pulse of each that is there.

use std::collections::BTreeMap;

use replica::{Config, Identity, MemberId};
use tokio::sync::watch;

use crate::net::messages::{Pulse, Stage};

#[derive(Clone)]
pub struct Peer {
    pub address: String,
    configured_address: String,
    /// Where it last said that it listens.
    announced_address: Option<String>,
    /// None while it is out of touch.
    pub pulse: Option<Pulse>,
}

/// By name.
pub type Peers = BTreeMap<String, Peer>;

pub struct Roll(watch::Sender<Peers>);

impl Pulse {
    /// Whether others must hear of the difference at once. Under a leader, a growing log is not
    /// news, and nor is a disk that is filling until it is full.
    pub fn is_news_after(&self, earlier: &Self) -> bool {
        let last_entry = if self.has_leader { earlier.last_entry } else { self.last_entry };
        *earlier != Self { last_entry, spare_mebibytes: earlier.spare_mebibytes, ..*self }
            || (earlier.spare_mebibytes == 0) != (self.spare_mebibytes == 0)
    }
}

impl Roll {
    pub fn new(config: &Config) -> Self {
        let others = config.members.iter().filter(|(name, _)| **name != config.name);
        let peer = |address: &String| Peer {
            address: address.clone(),
            configured_address: address.clone(),
            announced_address: None,
            pulse: None,
        };
        Self(watch::Sender::new(others.map(|(name, it)| (name.clone(), peer(it))).collect()))
    }

    pub fn subscribe(&self) -> watch::Receiver<Peers> {
        self.0.subscribe()
    }

    pub fn peers(&self) -> Peers {
        self.0.borrow().clone()
    }

    /// Of those that are in touch.
    pub fn pulses(&self) -> BTreeMap<String, Pulse> {
        self.0.borrow().iter().filter_map(|(name, it)| Some((name.clone(), it.pulse?))).collect()
    }

    pub fn address_of(&self, name: &str) -> String {
        self.0.borrow()[name].address.clone()
    }

    pub fn hear(&self, name: &str, pulse: Pulse) {
        self.change(name, |peer| {
            peer.pulse.replace(pulse).is_none_or(|it| pulse.is_news_after(&it))
        });
    }

    /// The tries take turns between the address that it announced and the configured one.
    pub fn lose(&self, name: &str) {
        self.change(name, |peer| {
            let announced = peer.announced_address.as_ref().filter(|it| **it != peer.address);
            peer.address = announced.unwrap_or(&peer.configured_address).clone();
            peer.pulse.take().is_some()
        });
    }

    /// A member has called. It cannot take the place of a namesake that still answers.
    pub fn meet(&self, name: &str, id: MemberId, address: &str) -> Result<(), String> {
        let is_wildcard = address.starts_with("0.0.0.0:") || address.starts_with("[::]:");
        let mut verdict = Err(format!("there is no replica {name:?}"));
        self.change(name, |peer| {
            let is_another = peer.pulse.is_some_and(|it| it.identity.id != id);
            verdict = if is_another && peer.address != address {
                Err(format!(
                    "another replica {name} still answers at {}; end it first",
                    peer.address
                ))
            } else {
                peer.announced_address = (!is_wildcard).then(|| address.to_owned());
                Ok(())
            };
            false
        });
        verdict
    }

    /// Waits until this very member can take Raft's calls, or until it cannot.
    pub async fn until_ready(&self, name: &str, id: MemberId, wanted: bool) {
        let is_ready = |peers: &Peers| {
            let pulse = peers.get(name).and_then(|peer| peer.pulse);
            pulse.is_some_and(|it| (it.identity.id, it.stage) == (id, Stage::Ready))
        };
        // The sender is this.
        let _ = self.0.subscribe().wait_for(|peers| is_ready(peers) == wanted).await;
    }

    fn change(&self, name: &str, is_news: impl FnOnce(&mut Peer) -> bool) {
        self.0.send_if_modified(|peers| peers.get_mut(name).is_some_and(is_news));
    }
}

/// Fails if two replicas, each with its name, must not be in one group.
pub fn check_kinship(one: (&str, Identity), other: (&str, Identity)) -> Result<(), String> {
    for ((name, own), (other_name, other)) in [(other, one), (one, other)] {
        if own.group.is_some() && other.group.is_some() && own.group != other.group {
            return Err(format!(
                "replica {name} belongs to another group than replica {other_name}"
            ));
        }
        if own.is_converted && own.group.is_none() && (other.is_converted || other.group.is_some())
        {
            return Err(format!(
                "replica {name} was a single queue manager, and joining replica {other_name} would \
                 lose its messages; make every member but the first with crtmqm"
            ));
        }
    }
    Ok(())
}
