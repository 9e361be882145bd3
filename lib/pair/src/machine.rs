//! What a state must offer to be kept by a pair.

use serde::Serialize;
use serde::de::DeserializeOwned;

/// An ordered set of keyed entries, changed only by records.
///
/// A backup that is being filled holds just the entries up to some key. So a record must say all
/// about its one entry ("the balance is 7", not "add 2"), and `apply` must not need any entry with
/// a higher key. Indexes that `apply` derives from the entries are fine.
pub trait Machine: Default + Send + 'static {
    /// An upsert or a delete of one entry.
    type Record: Serialize + DeserializeOwned;

    /// What names an entry, and orders the fill.
    type Key: Ord + Clone;

    /// The key of the entry that `record` changes.
    fn key(record: &Self::Record) -> Self::Key;

    /// Changes the state. It runs in both halves, and must do the same in each.
    fn apply(&mut self, record: Self::Record);

    /// The record that recreates the first entry whose key is above `after`.
    fn entry_after(&self, after: Option<&Self::Key>) -> Option<Self::Record>;
}
