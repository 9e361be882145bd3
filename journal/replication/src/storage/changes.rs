//! What a log entry does: puts and deletes, which happen together.

use std::fmt;
use std::sync::Arc;

use journal::store::{Batch, Key, PUT_OVERHEAD_BYTES};
use serde::{Deserialize, Serialize};
use serde_bytes::{ByteBuf, Bytes};

/// A key's kind and id, and its value or None for a delete.
type Change<'a> = (u8, u128, Option<&'a Bytes>);

/// Encoded changes, end to end. No change reads a value, so repeating some does no harm.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Changes(Arc<ByteBuf>);

impl Changes {
    pub fn bytes(&self) -> usize {
        self.0.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = (Key, Option<&[u8]>)> {
        let mut rest: &[u8] = &self.0;
        std::iter::from_fn(move || {
            let (kind, id, value): Change;
            ((kind, id, value), rest) = (!rest.is_empty())
                .then(|| postcard::take_from_bytes(rest).expect("a member has encoded them"))?;
            Some((Key { kind, id }, value.map(|value| &**value)))
        })
    }

    /// What they take of a store's room.
    pub fn room_bytes(&self) -> u64 {
        let puts = self.iter().filter_map(|(_, value)| value);
        puts.map(|value| value.len() as u64 + PUT_OVERHEAD_BYTES).sum()
    }

    pub fn add_to(&self, batch: &mut Batch) {
        for (key, value) in self.iter() {
            match value {
                Some(value) => batch.put(key, value),
                None => batch.delete(key),
            }
        }
    }
}

impl<V: AsRef<[u8]>> FromIterator<(Key, Option<V>)> for Changes {
    fn from_iter<I: IntoIterator<Item = (Key, Option<V>)>>(changes: I) -> Self {
        let mut bytes = Vec::new();
        for (key, value) in changes {
            let change: Change =
                (key.kind, key.id, value.as_ref().map(|it| Bytes::new(it.as_ref())));
            postcard::to_io(&change, &mut bytes).expect("a vector takes any length");
        }
        Self(Arc::new(bytes.into()))
    }
}

/// They hold messages and password hashes.
impl fmt::Debug for Changes {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} bytes of changes", self.bytes())
    }
}
