//! The journal's values as the commands see them while no controller runs.

use mqi::{QueueManagerName, QueueName};
use protocol::ids::Sequence;
use protocol::stored::{Key, Kind};

use crate::stored::{self, Read};
use crate::{Now, stored_topics};

/// A restored copy skips at least this many numbers, which is 4,096 starts of the original.
const LEAP_MIN: u64 = 1 << 48;
/// What is random in the leap keeps two copies of one backup apart.
const LEAP_RANDOM_BITS: u32 = 54;

/// What a sound value asks of the things around it.
#[derive(Debug, PartialEq, Eq)]
pub enum Expects {
    Nothing,
    Name(QueueManagerName),
    /// A body of at least this length.
    Body(Key, u32),
}

/// Reads a value as recovery would, or says what is wrong with it.
pub fn check(key: Key, value: &[u8]) -> Read<Expects> {
    let number = || u64::try_from(key.id).map_err(|error| error.to_string());
    if key.kind != Kind::Outcome {
        number()?;
    }
    match key.kind {
        Kind::Counter => _ = stored::read_counter(value)?,
        Kind::Manager => {
            let name = QueueManagerName::from_field(&stored::read_object(value)?.0);
            return name.map(Expects::Name).map_err(|error| error.to_string());
        }
        Kind::Queue => {
            let name = QueueName::from_field(&stored::read_object(value)?.0);
            name.map_err(|error| error.to_string())?;
        }
        Kind::Object => _ = stored::read_named_object(value)?,
        Kind::Shared => _ = stored_topics::read_shared(value)?,
        Kind::Subscription => _ = stored_topics::read_subscription(value, Now::default())?,
        Kind::Ledger => _ = stored::read_ledger(number()?, value)?,
        Kind::Fact => _ = cluster::wire::read_one(value).map_err(|error| error.to_string())?,
        Kind::Outcome => _ = stored::read_outcome(value)?,
        Kind::Message => {
            let (sequence, message) = (Sequence(number()?), stored::read_message(value)?);
            // A publication's copies have no body of their own.
            if message.copy().is_none() {
                let bytes = message.message(sequence, 0, Now::default()).body_bytes;
                return Ok(Expects::Body(Key::body(sequence), bytes));
            }
        }
        Kind::Body => {}
    }
    Ok(Expects::Nothing)
}

/// The counter for a restored copy. The original went on counting after the backup, and every
/// MsgId, dynamic queue's name and channel batch is made from such a number.
pub fn counter_after_restore(value: &[u8], random: u64) -> Read<Vec<u8>> {
    let leap = LEAP_MIN + (random >> (u64::BITS - LEAP_RANDOM_BITS));
    let limit = stored::read_counter(value)?.checked_add(leap);
    let limit = limit.filter(|&limit| limit < u64::MAX - LEAP_MIN);
    limit.map(stored::counter).ok_or_else(|| "it has no numbers left".to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_restored_counter_leaps_and_never_wraps() {
        let after = |limit, random| {
            stored::read_counter(&counter_after_restore(&stored::counter(limit), random)?)
        };
        assert_eq!(after(7, 0), Ok(7 + (1 << 48)));
        assert_eq!(after(7, u64::MAX), Ok(6 + (1 << 48) + (1 << 54)));
        assert!(after(u64::MAX - (1 << 49), 0).is_err());
    }
}
