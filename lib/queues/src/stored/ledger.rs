//! A channel's saved status: [`StoredLedger`], then the sequence of each message in doubt.

use mqi::{ChannelName, QueueManagerName, QueueName, Text};
use protocol::channel::{Batch, Mark, Position};
use protocol::ids::Sequence;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use super::{Read, exactly, prefix};
use crate::state::channel::{Doubt, End, Ledger, Side};

#[derive(FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
struct StoredLedger {
    channel: Text<20>,
    is_receiver: u32,
    partner_id: Text<48>,
    partner_name: Text<48>,
    queue: Text<48>,
    durable: Mark,
    sequence: u32,
    reset_to: u32,
    /// All zeros if nothing is in doubt.
    doubt: Batch,
}

pub fn ledger(end: End, ledger: &Ledger) -> Vec<u8> {
    let Position { durable, sequence, reset_to, .. } = ledger.position;
    let doubt = ledger.doubt.as_ref().filter(|doubt| doubt.is_durable);
    let fixed = StoredLedger {
        channel: end.channel.field(),
        is_receiver: (end.side == Side::Receiver).into(),
        partner_id: end.partner,
        partner_name: ledger.partner_name.map_or(Text::BLANK, |name| name.field()),
        queue: ledger.queue.map_or(Text::BLANK, |name| name.field()),
        durable,
        sequence,
        reset_to,
        doubt: doubt.map(|doubt| doubt.batch).unwrap_or_default(),
    };
    let mut bytes = fixed.as_bytes().to_vec();
    bytes.extend(doubt.iter().flat_map(|it| &it.messages).flat_map(|it| it.0.to_le_bytes()));
    bytes
}

pub fn read_ledger(id: u64, bytes: &[u8]) -> Read<(End, Ledger)> {
    let (fixed, rest) = prefix::<StoredLedger>(bytes)?;
    let StoredLedger { durable, sequence, reset_to, doubt: batch, .. } = fixed;
    let messages = rest.chunks(8).map(|bytes| exactly(bytes).map(Sequence)).collect::<Read<_>>()?;
    let end = End {
        channel: ChannelName::from_field(&fixed.channel).map_err(|error| error.to_string())?,
        side: if fixed.is_receiver == 0 { Side::Sender } else { Side::Receiver },
        partner: fixed.partner_id,
    };
    let ledger = Ledger {
        id,
        partner_name: QueueManagerName::from_field(&fixed.partner_name).ok(),
        queue: QueueName::from_field(&fixed.queue).ok(),
        position: Position { durable, sequence, reset_to, latest: 0, era: 0 },
        doubt: (batch.id != 0).then_some(Doubt { batch, is_durable: true, messages }),
    };
    Ok((end, ledger))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_has_these_bytes() {
        let end = End { partner: Text::truncating("I"), ..End::sender("C".parse().unwrap()) };
        let durable = Mark { id: 1, count: 2 };
        let batch = Batch { id: 5, last_sequence: 6, messages: 7 };
        let saved = Ledger {
            id: 9,
            partner_name: "M".parse().ok(),
            queue: "Q".parse().ok(),
            position: Position { durable, sequence: 3, reset_to: 4, latest: 0, era: 0 },
            doubt: Some(Doubt { batch, is_durable: true, messages: vec![Sequence(8)] }),
        };
        let names = format!("{:20}\0\0\0\0{:48}{:48}{:48}", "C", "I", "M", "Q");
        let numbers: [u32; 12] = [1, 0, 2, 0, 3, 4, 5, 0, 6, 7, 8, 0];
        let golden = [names.as_bytes(), numbers.map(u32::to_le_bytes).as_flattened()].concat();
        assert_eq!(ledger(end, &saved), golden);
        assert_eq!(read_ledger(9, &golden), Ok((end, saved)));
        assert!(read_ledger(9, &golden[..golden.len() - 1]).is_err());
    }
}
