//! The byte order that an MQI encoding gives to integers and to UTF-16.

use libmqm_sys as mq;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Order {
    Big,
    Little,
}

impl Order {
    pub fn of(encoding: i32) -> Option<Self> {
        match encoding & mq::MQENC_INTEGER_MASK {
            mq::MQENC_INTEGER_NORMAL => Some(Self::Big),
            mq::MQENC_INTEGER_REVERSED => Some(Self::Little),
            _ => None,
        }
    }

    /// Turns little-endian bytes into this order, or back.
    pub fn arrange<const BYTES: usize>(self, mut bytes: [u8; BYTES]) -> [u8; BYTES] {
        if self == Self::Big {
            bytes.reverse();
        }
        bytes
    }

    /// Takes an MQLONG from the front of `input`.
    pub fn take(self, input: &mut &[u8]) -> Option<i32> {
        let (bytes, rest) = input.split_first_chunk()?;
        *input = rest;
        Some(i32::from_le_bytes(self.arrange(*bytes)))
    }

    pub fn bytes(self, number: i32) -> [u8; 4] {
        self.arrange(number.to_le_bytes())
    }
}
