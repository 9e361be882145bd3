//! Reading a caller's first bytes, a few at a time, and telling what it is.

use std::io::{ErrorKind, Read};

use protocol::link::{MAGIC, Purpose, VERSION};
use protocol::network::Greeting;
use zerocopy::FromBytes;

use super::complaints::Complaint;

#[derive(Default)]
pub struct Opening {
    bytes: [u8; size_of::<Greeting>()],
    length: usize,
}

#[derive(Debug)]
pub enum Heard {
    TooLittle,
    /// It hung up without a word, as a check of the port does.
    Gone,
    Greeting(Greeting),
    Stranger(Complaint),
}

impl Opening {
    /// Never reads past the greeting, since the rest is for whoever serves the caller.
    pub fn read(&mut self, mut socket: impl Read) -> Heard {
        match socket.read(&mut self.bytes[self.length..]) {
            Ok(count @ 1..) => self.length += count,
            Err(error) if error.kind() == ErrorKind::WouldBlock => return Heard::TooLittle,
            _ if self.length == 0 => return Heard::Gone,
            _ => return Heard::Stranger(Complaint::Rubbish),
        }
        let bytes = &self.bytes[..self.length];
        let complaint = match bytes {
            _ if bytes.len() < MAGIC.len() => return Heard::TooLittle,
            [b'T', b'S', b'H', ..] => Complaint::IbmProtocol,
            [0x16, 0x03, ..] => Complaint::BareTls,
            _ if !bytes.starts_with(&MAGIC) => Complaint::Rubbish,
            [_, _, _, _, low, high, ..] if [*low, *high] != VERSION.to_le_bytes() => {
                Complaint::OtherVersion
            }
            _ => return Greeting::read_from_bytes(bytes).map_or(Heard::TooLittle, whole),
        };
        Heard::Stranger(complaint)
    }
}

fn whole(greeting: Greeting) -> Heard {
    let is_sound = [Purpose::LINK, Purpose::CHANNEL].contains(&greeting.purpose)
        && greeting.flags & !Greeting::WANTS_TLS == 0;
    if is_sound { Heard::Greeting(greeting) } else { Heard::Stranger(Complaint::Rubbish) }
}

#[cfg(test)]
mod tests {
    use mqi::Text;
    use zerocopy::IntoBytes;

    use super::*;

    #[test]
    fn a_greeting_may_come_a_byte_at_a_time_and_what_follows_is_left() {
        let greeting = Greeting::new(Purpose::LINK, Text::truncating("APP"), true);
        let (last, first) = greeting.as_bytes().split_last().unwrap();
        let mut opening = Opening::default();
        for byte in first.chunks(1) {
            assert!(matches!(opening.read(byte), Heard::TooLittle));
        }
        let mut rest = &[*last, 7][..];
        let Heard::Greeting(heard) = opening.read(&mut rest) else { panic!("it is whole") };
        assert_eq!(heard.as_bytes(), greeting.as_bytes());
        assert_eq!(rest, [7]);
    }

    #[test]
    fn a_stranger_is_known_by_its_first_bytes() {
        let operator = Greeting::new(Purpose::OPERATOR, Text::BLANK, false);
        for (bytes, complaint) in [
            (&b"TSHM"[..], Complaint::IbmProtocol),
            (b"\x16\x03\x01\x02", Complaint::BareTls),
            (b"GET ", Complaint::Rubbish),
            (b"PMQL\xff\x00", Complaint::OtherVersion),
            (operator.as_bytes(), Complaint::Rubbish),
        ] {
            let heard = Opening::default().read(bytes);
            assert!(matches!(&heard, Heard::Stranger(it) if *it == complaint), "{heard:?}");
        }
    }
}
