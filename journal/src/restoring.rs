//! Giving a new incarnation what the store holds, a slice of one kind at a time.

use std::collections::{BTreeMap, BTreeSet};

use protocol::controller::ToController;
use protocol::ids::JobNumber;
use protocol::stored::{Key, Kind, Slice};

use crate::disk::{Disk, activity};
use crate::service::{LAST_WRITE, stored};
use crate::store::{self, Batch, Result, Store};

const RESTORED_BYTES: usize = 24 << 10;
const LEARNT_KEYS: usize = 1024;

/// What a recovery wants to know of the messages, in memory. A follower keeps one, so that the
/// time it takes to succeed a leader does not depend on its disk.
pub struct Memo {
    messages: BTreeMap<u128, Box<[u8]>>,
    /// The bodies that have no message.
    lone_bodies: BTreeSet<u128>,
    /// The last key that has been read. None once all have been.
    learnt_through: Option<store::Key>,
}

impl Default for Memo {
    fn default() -> Self {
        let before_messages = store::Key { kind: Kind::Message as u8 - 1, id: u128::MAX };
        Self {
            messages: BTreeMap::new(),
            lone_bodies: BTreeSet::new(),
            learnt_through: Some(before_messages),
        }
    }
}

impl Memo {
    /// Reads a little more of the store, and says whether there is still more.
    pub fn learn<D: Disk>(&mut self, store: &mut Store<D>) -> Result<bool> {
        let Some(last) = self.learnt_through else { return Ok(false) };
        let keys = store.keys_after(last).take_while(|key| key.kind <= Kind::Body as u8);
        let keys = Vec::from_iter(keys.take(LEARNT_KEYS));
        let (messages, bodies) =
            keys.split_at(keys.partition_point(|it| it.kind < Kind::Body as u8));
        read_all(store, messages, |id, value| _ = self.messages.insert(id, value.into()))?;
        bodies.iter().for_each(|&key| self.note(store, key, None));
        self.learnt_through = keys.last().copied();
        Ok(!keys.is_empty())
    }

    /// The store has just written the batch.
    pub fn follow<D: Disk>(&mut self, store: &Store<D>, batch: &Batch) {
        batch.changes().for_each(|(key, value)| self.note(store, key, value));
    }

    fn note<D: Disk>(&mut self, store: &Store<D>, key: store::Key, value: Option<&[u8]>) {
        let id = key.id;
        match (Kind::from_number(key.kind), value) {
            (Some(Kind::Message), Some(value)) => _ = self.messages.insert(id, value.into()),
            (Some(Kind::Message), None) => _ = self.messages.remove(&id),
            (Some(Kind::Body), _) => {}
            _ => return,
        }
        if is_lone_body(store, id) {
            self.lone_bodies.insert(id);
        } else {
            self.lone_bodies.remove(&id);
        }
    }

    /// None for a kind that it does not have.
    fn slice_from(&self, Key { kind, id }: Key) -> Option<Slice> {
        let all: &mut dyn Iterator<Item = (&u128, &[u8])> = match kind {
            _ if self.learnt_through.is_some() => return None,
            Kind::Message => &mut self.messages.range(id..).map(|(id, value)| (id, &**value)),
            Kind::Body => &mut self.lone_bodies.range(id..).map(|id| (id, &[][..])),
            _ => return None,
        };
        let mut slice = Slice::new(kind);
        while slice.bytes() <= RESTORED_BYTES
            && let Some((&id, value)) = all.next()
        {
            slice.push(id, value);
        }
        Some(slice)
    }
}

fn read_all<D: Disk>(
    store: &mut Store<D>,
    keys: &[store::Key],
    mut take: impl FnMut(u128, &[u8]),
) -> Result<()> {
    let (mut ids, mut result) = (keys.iter().map(|key| key.id), Ok(()));
    store.read_each(keys.iter().copied(), |found| match (ids.next(), found) {
        (Some(id), Ok(Some(value))) => take(id, value),
        (_, Err(error)) if result.is_ok() => result = Err(error),
        _ => {}
    });
    result
}

fn is_lone_body<D: Disk>(store: &Store<D>, id: u128) -> bool {
    let has = |kind| store.contains(stored(Key { kind, id }));
    !has(Kind::Message) && has(Kind::Body)
}

/// A body is listed only if it has no message, and without its value.
pub fn restore<D: Disk>(
    store: &mut Store<D>,
    memo: Option<&Memo>,
    job: JobNumber,
    after: Option<Key>,
) -> Result<ToController> {
    let mut last = after.map_or(LAST_WRITE, stored);
    while let Some(next) = store.key_after(Some(last)) {
        if let Some(kind) = Kind::from_number(next.kind) {
            let known = memo.and_then(|memo| memo.slice_from(Key { kind, id: next.id }));
            let entries = known.map_or_else(|| read_slice(store, kind, last), Ok)?;
            if entries.bytes() > 0 {
                return Ok(ToController::Restored { job, entries, last: false });
            }
        }
        last = store::Key { id: u128::MAX, ..next };
    }
    Ok(ToController::Restored { job, entries: Slice::new(Kind::Counter), last: true })
}

fn read_slice<D: Disk>(store: &mut Store<D>, kind: Kind, after: store::Key) -> Result<Slice> {
    let (mut slice, mut bytes) = (Slice::new(kind), 0);
    let is_wanted = |key: &store::Key| {
        activity::step();
        kind != Kind::Body || is_lone_body(store, key.id)
    };
    let fits = |&key: &store::Key| {
        let had_room = bytes <= RESTORED_BYTES as u64;
        bytes +=
            size_of::<Key>() as u64 + if kind == Kind::Body { 0 } else { store.value_bytes(key) };
        had_room
    };
    let of_kind = store.keys_after(after).take_while(|key| key.kind == kind as u8);
    let keys = Vec::from_iter(of_kind.filter(is_wanted).take_while(fits));
    if kind == Kind::Body {
        keys.iter().for_each(|key| slice.push(key.id, &[]));
    } else {
        read_all(store, &keys, |id, value| slice.push(id, value))?;
    }
    Ok(slice)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::disk::RealDisk;
    use crate::store::{Opening, Options};

    fn all(store: &mut Store<RealDisk>, memo: Option<&Memo>) -> Vec<(Key, Vec<u8>)> {
        let mut all = Vec::<(Key, _)>::new();
        loop {
            let after = all.last().map(|(key, _)| *key);
            let Ok(ToController::Restored { entries, last, .. }) =
                restore(store, memo, JobNumber(1), after)
            else {
                panic!("the store is sound");
            };
            all.extend(entries.iter().map(|(key, value)| (key, value.to_vec())));
            if last {
                return all;
            }
        }
    }

    #[test]
    fn a_memo_that_learns_during_changes_restores_what_the_store_does() {
        let folder = tempfile::tempdir().unwrap();
        let (disk, options) = (|| RealDisk::new(folder.path()), Options::default());
        Store::create(disk(), options).unwrap();
        let mut store = Store::open(disk(), options, Opening::Cold, Box::new(|_| {})).unwrap();
        let (mut random, mut memo) = (fastrand::Rng::with_seed(1), Memo::default());
        for round in 0..12 {
            let mut batch = Batch::new();
            for _ in 0..if round == 0 { 9000 } else { 300 } {
                let kind = random.choice([Kind::Outcome, Kind::Message, Kind::Body, Kind::Fact]);
                let key = stored(Key { kind: kind.unwrap(), id: random.u128(..3000) });
                match random.u8(..) {
                    0..64 => batch.delete(key),
                    byte => batch.put(key, &[byte; 80]),
                }
            }
            store.write(&mut batch).unwrap();
            if round > 0 {
                memo.follow(&store, &batch);
            }
            assert!(memo.learn(&mut store).unwrap() || round > 0);
            assert!(all(&mut store, Some(&memo)) == all(&mut store, None), "round {round}");
        }
        assert!(memo.learnt_through.is_none() && !memo.lone_bodies.is_empty());
    }
}
