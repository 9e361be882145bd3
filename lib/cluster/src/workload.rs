//! The workload algorithm: which of a queue's instances gets the next message, and by which route.

use std::cmp::Reverse;

use mqi::ChannelName;
use serde::{Deserialize, Serialize};

use crate::Name;

/// What a use adds to the load of a channel of weight 1.
const LOAD_STEP: u64 = 1_000_000;

/// A channel's state, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Health {
    /// Running, or inactive.
    Ready,
    Starting,
    Retrying,
    Stopped,
}

/// How much a channel has been chosen, for whichever queue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Usage {
    pub load: u64,
    /// Rises with each choice. 0 for never.
    pub last_turn: u64,
}

/// One instance of the queue, reached by one channel.
#[derive(Clone, Copy, Debug)]
pub struct Candidate {
    pub member: Name,
    pub channel: ChannelName,
    pub is_local: bool,
    pub channel_rank: u8,
    pub queue_rank: u8,
    pub is_put_inhibited: bool,
    pub is_suspended: bool,
    pub health: Health,
    pub network_priority: u8,
    pub channel_priority: u8,
    pub queue_priority: u8,
    pub weight: u8,
    pub usage: Usage,
}

#[derive(Clone, Copy, Debug)]
pub struct Rules {
    /// CLWLUSEQ comes to LOCAL, or the message has arrived over a cluster channel.
    pub prefers_local: bool,
    /// CLWLMRUC.
    pub channels_max: usize,
    /// Above every [`Usage::last_turn`].
    pub turn: u64,
}

/// The winner, with the usage that its channel has from now on. It is put-inhibited only if all of
/// the highest rank are.
pub fn choose(candidates: &[Candidate], rules: Rules) -> Option<Candidate> {
    let mut left: Vec<_> = candidates.iter().collect();
    keep_highest(&mut left, |it| (it.channel_rank, it.queue_rank, !it.is_put_inhibited));
    if let Some(local) = left.iter().find(|it| it.is_local && rules.prefers_local) {
        return Some(**local);
    }
    keep_highest(&mut left, |it| (!it.is_suspended, Reverse(it.health)));
    left.sort_by_key(|it| (it.member, Reverse(it.network_priority)));
    left.dedup_by(|it, kept| {
        it.member == kept.member && it.network_priority < kept.network_priority
    });
    keep_highest(&mut left, |it| (it.channel_priority, it.queue_priority));
    if left.len() > rules.channels_max {
        left.sort_by_key(|it| Reverse(it.usage.last_turn));
        left.truncate(rules.channels_max.max(1));
    }
    // A channel that is new, or was away, joins in level with the rest. It is owed no catching up.
    let level = left.iter().map(|it| it.usage.load.saturating_sub(it.step())).max()?;
    let load = |it: &Candidate| it.usage.load.max(level);
    let winner = *left.into_iter().min_by_key(|it| (load(it), it.usage.last_turn))?;
    let usage = Usage { load: load(&winner) + winner.step(), last_turn: rules.turn };
    Some(Candidate { usage, ..winner })
}

impl Candidate {
    fn step(&self) -> u64 {
        LOAD_STEP / u64::from(self.weight.max(1))
    }
}

fn keep_highest<K: Ord>(left: &mut Vec<&Candidate>, key: impl Fn(&Candidate) -> K) {
    if let Some(highest) = left.iter().map(|it| key(it)).max() {
        left.retain(|it| key(it) == highest);
    }
}
