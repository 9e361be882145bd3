//! The sorted tables that hold rules and records.

use mqsc::Attributes;

/// A key and its new value, or None to delete it.
pub type Write = (String, Option<Attributes>);

pub trait Table<'a>: Copy {
    /// The entries whose keys are above `key`, in order.
    fn after(self, key: &str) -> impl Iterator<Item = (&'a str, &'a Attributes)> + use<'a, Self>;

    fn get(self, key: &str) -> Option<&'a Attributes>;

    /// The entries whose keys go on from `start`.
    fn under(self, start: String) -> impl Iterator<Item = (&'a str, &'a Attributes)> {
        self.after(&start).take_while(move |(key, _)| key.starts_with(&start))
    }
}
