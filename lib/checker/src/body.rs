//! Message bodies that name themselves and show any change.
//!
//! ```text
//! | checksum of the rest: 4 | producer: 2 | serial: 4 | priority: 1 | persistent: 1 | noise |
//! ```

use crate::Label;

pub fn write(label: Label, bytes: usize, random: &mut fastrand::Rng) -> Vec<u8> {
    let mut body = vec![0; 4];
    body.extend(label.producer.to_le_bytes());
    body.extend(label.serial.to_le_bytes());
    body.extend([label.priority, label.persistent.into()]);
    let header_bytes = body.len();
    body.resize(bytes.max(header_bytes), 0);
    random.fill(&mut body[header_bytes..]);
    let checksum = crc32fast::hash(&body[4..]);
    body[..4].copy_from_slice(&checksum.to_le_bytes());
    body
}

/// None if the body is not as it was written.
pub fn read(body: &[u8]) -> Option<Label> {
    let (checksum, checked) = body.split_first_chunk()?;
    let (producer, rest) = checked.split_first_chunk()?;
    let (serial, rest) = rest.split_first_chunk()?;
    let &[priority, persistent] = rest.first_chunk()?;
    (u32::from_le_bytes(*checksum) == crc32fast::hash(checked)).then_some(Label {
        producer: u16::from_le_bytes(*producer),
        serial: u32::from_le_bytes(*serial),
        priority,
        persistent: persistent != 0,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flipped_bit_or_a_missing_end_is_noticed() {
        let label = Label { producer: 3, serial: 70_000, priority: 9, persistent: true };
        let body = write(label, 100, &mut fastrand::Rng::with_seed(1));
        assert_eq!((body.len(), read(&body)), (100, Some(label)));
        for index in 0..body.len() {
            let mut damaged = body.clone();
            damaged[index] ^= 4;
            assert_eq!(read(&damaged), None);
            assert_eq!(read(&body[..index]), None);
        }
    }
}
