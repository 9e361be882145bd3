//! The order in which a group's channels are tried: CLNTWGHT and AFFINITY.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::process;
use std::sync::{Mutex, MutexGuard, PoisonError};

use fastrand::Rng;

use crate::{Affinity, Channel};

/// This process's lists, by table and group.
static PREFERENCES: Mutex<BTreeMap<(PathBuf, String), Preference>> = Mutex::new(BTreeMap::new());

struct Preference {
    /// As the table had them when the list was drawn.
    members: Vec<Channel>,
    list: Vec<Channel>,
}

/// Those of no weight by name, and then the others as chance and their weights have it.
pub fn draw(members: Vec<Channel>, random: &mut Rng) -> Vec<Channel> {
    let (mut list, mut weighted): (Vec<_>, Vec<_>) =
        members.into_iter().partition(|channel| channel.weight == 0);
    list.sort_by(|one, other| one.name.cmp(&other.name));
    while !weighted.is_empty() {
        let mut lot = random.u32(..weighted.iter().map(|channel| channel.weight).sum::<u32>());
        let mut winner = 0;
        while lot >= weighted[winner].weight {
            lot -= weighted[winner].weight;
            winner += 1;
        }
        list.push(weighted.remove(winner));
    }
    list
}

pub fn afresh(members: Vec<Channel>) -> Vec<Channel> {
    // Forked workers inherit their parent's generator.
    draw(members, &mut Rng::with_seed(seed((fastrand::u64(..), process::id()))))
}

/// The process's own list, unless a member has AFFINITY(NONE). Every process on `host` begins
/// with the same one.
pub fn preferred(table: &Path, group: &str, members: Vec<Channel>, host: &str) -> Vec<Channel> {
    if members.iter().any(|channel| channel.weight > 0 && channel.affinity == Affinity::None) {
        return afresh(members);
    }
    let mut preferences = preferences();
    let key = (table.to_owned(), group.to_owned());
    if let Some(known) = preferences.get(&key).filter(|known| known.members == members) {
        return known.list.clone();
    }
    let list = draw(members.clone(), &mut Rng::with_seed(seed(host)));
    preferences.insert(key, Preference { members, list: list.clone() });
    list
}

/// Moves a weighted channel to the end of the process's list.
pub fn demote(table: &Path, channel: &Channel) {
    let key = (table.to_owned(), channel.queue_manager.clone());
    if let Some(preference) = preferences().get_mut(&key).filter(|_| channel.weight > 0) {
        preference.list.sort_by_key(|member| member == channel);
    }
}

fn seed(value: impl std::hash::Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

fn preferences() -> MutexGuard<'static, BTreeMap<(PathBuf, String), Preference>> {
    PREFERENCES.lock().unwrap_or_else(PoisonError::into_inner)
}
