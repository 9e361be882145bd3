//! A store on a fake disk, beside a map of what it has acknowledged.

use crossbeam::atomic::AtomicCell;
use pairmq_journal::disk::{Disk, FakeDisk};
use pairmq_journal::store::{Batch, Key, Opening, Options, Position, Result, Store};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

pub const SEGMENT_BYTES: usize = 256 << 10;
pub const BLOCK_BYTES: usize = pairmq_journal::disk::BLOCK_BYTES;

pub type Contents = BTreeMap<Key, Rc<[u8]>>;
pub type Change = (Key, Option<Rc<[u8]>>);

/// A fixed seed, or `PAIRMQ_SEED`. A failing test shows what it printed.
pub fn seed() -> u64 {
    let seed = std::env::var("PAIRMQ_SEED")
        .map_or(1, |text| text.parse().expect("PAIRMQ_SEED is a number"));
    println!("PAIRMQ_SEED={seed}");
    seed
}

pub fn key(id: u64) -> Key {
    Key { kind: 1, id: id.into() }
}

/// Bytes that differ with `id` and `length`.
pub fn value(id: u64, length: usize) -> Rc<[u8]> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(id << 32 | length as u64).fill(&mut bytes);
    bytes.into()
}

pub fn put(id: u64, length: usize) -> Change {
    (key(id), Some(value(id, length)))
}

pub fn delete(id: u64) -> Change {
    (key(id), None)
}

pub fn batch_of(changes: &[Change]) -> Batch {
    let mut batch = Batch::new();
    for (key, value) in changes {
        match value {
            Some(value) => batch.put(*key, value),
            None => batch.delete(*key),
        }
    }
    batch
}

pub fn apply(contents: &mut Contents, changes: &[Change]) {
    for (key, value) in changes {
        match value {
            Some(value) => contents.insert(*key, value.clone()),
            None => contents.remove(key),
        };
    }
}

pub fn contents_of<D: Disk>(store: &mut Store<D>) -> Contents {
    let (mut contents, mut last, mut value) = (Contents::new(), None, Vec::new());
    while let Some(key) = store.key_after(last) {
        assert!(store.read(key, &mut value).unwrap());
        contents.insert(key, value[..].into());
        last = Some(key);
    }
    contents
}

pub fn open_cold<D: Disk>(disk: D) -> Result<Store<D>> {
    Store::open(disk, Options::small(), Opening::Cold, Box::new(|_| {}))
}

pub fn segment_name(segment: u64) -> String {
    format!("segment-{segment:010}")
}

/// How a store comes back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comeback {
    /// The synced position and the page cache are both intact.
    Restart,
    /// Only the page cache is intact.
    Cold,
    PowerLoss,
}

pub const COMEBACKS: [Comeback; 3] = [Comeback::Restart, Comeback::Cold, Comeback::PowerLoss];

pub struct Fixture {
    pub disk: FakeDisk,
    pub store: Store<FakeDisk>,
    pub acknowledged: Contents,
    in_doubt: Vec<Change>,
    synced: Arc<AtomicCell<Option<Position>>>,
}

impl Fixture {
    pub fn new() -> Self {
        Self::seeded(seed())
    }

    pub fn seeded(seed: u64) -> Self {
        let disk = FakeDisk::new(seed);
        Store::create(disk.clone(), Options { store_id: Some(seed.into()), ..Options::small() })
            .unwrap();
        Self::on(disk, Contents::new())
    }

    pub fn fork(&self, seed: u64) -> Self {
        Self::on(self.disk.fork(seed), self.acknowledged.clone())
    }

    fn on(disk: FakeDisk, acknowledged: Contents) -> Self {
        let synced = Arc::default();
        let store = Self::open(&disk, &synced).unwrap();
        Self { disk, store, acknowledged, in_doubt: Vec::new(), synced }
    }

    fn open(
        disk: &FakeDisk,
        synced: &Arc<AtomicCell<Option<Position>>>,
    ) -> Result<Store<FakeDisk>> {
        let (opening, synced) =
            (synced.load().map_or(Opening::Cold, Opening::Restart), synced.clone());
        let on_synced = move |position| assert!(synced.swap(Some(position)) <= Some(position));
        Store::open(disk.clone(), Options::small(), opening, Box::new(on_synced))
    }

    /// The file and offset at which the next batch will start.
    pub fn end(&self) -> (String, usize) {
        let position = self.synced.load().unwrap().get();
        (segment_name(position >> 32), (position & 0xffff_ffff) as usize)
    }

    pub fn try_write(&mut self, changes: &[Change]) -> Result<()> {
        self.in_doubt = changes.to_vec();
        self.store.write(&mut batch_of(changes))?;
        apply(&mut self.acknowledged, &std::mem::take(&mut self.in_doubt));
        Ok(())
    }

    pub fn write(&mut self, changes: &[Change]) {
        self.try_write(changes).unwrap();
    }

    /// Writes as a process under constant load does.
    pub fn write_under_load(&mut self, changes: &[Change]) {
        self.write(changes);
        if self.store.is_behind() {
            self.store.maintain().unwrap();
        }
    }

    pub fn try_settle(&mut self) -> Result<()> {
        for _ in 0..100_000 {
            if !self.store.maintain()? {
                return Ok(());
            }
        }
        panic!("maintenance never ends");
    }

    pub fn settle(&mut self) {
        self.try_settle().unwrap();
    }

    pub fn try_reopen(&mut self, comeback: Comeback) -> Result<()> {
        match comeback {
            Comeback::PowerLoss => self.disk.lose_power(),
            _ => self.disk.restart_process(),
        }
        if comeback != Comeback::Restart {
            self.synced.store(None);
        }
        self.store = Self::open(&self.disk, &self.synced)?;
        Ok(())
    }

    /// Opens the store again and checks it.
    pub fn come_back(&mut self, comeback: Comeback) {
        self.try_reopen(comeback).unwrap();
        self.check();
    }

    /// Everything acknowledged is there, and a batch in doubt is whole or absent. From now on it must stay so.
    pub fn check(&mut self) {
        let found = contents_of(&mut self.store);
        let in_doubt = std::mem::take(&mut self.in_doubt);
        if found != self.acknowledged {
            apply(&mut self.acknowledged, &in_doubt);
        }
        let wrong = found
            .keys()
            .chain(self.acknowledged.keys())
            .find(|key| found.get(key) != self.acknowledged.get(key));
        assert_eq!(wrong, None, "a key is lost, has come back or has the wrong value");
    }

    /// The file and offset of the newest copy of a value.
    pub fn find(&self, value: &[u8]) -> (String, usize) {
        let search = |name: String| {
            let offset = self
                .disk
                .contents(&name)
                .windows(value.len())
                .rposition(|window| window == value)?;
            Some((name, offset))
        };
        self.disk
            .names()
            .into_iter()
            .filter(|name| *name <= self.end().0)
            .rev()
            .find_map(search)
            .unwrap()
    }
}
