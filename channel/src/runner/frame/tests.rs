use protocol::channel::Mark;

use super::*;

const MESSAGE_BYTES: u32 = 100;

fn words(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn names(first: &str, second: &str) -> Vec<u8> {
    format!("{first:48}{second:48}").into_bytes()
}

/// Each kind of frame, and its bytes in version 1.
fn golden() -> Vec<(Frame, Vec<u8>)> {
    let hello = Hello {
        magic: MAGIC,
        version: VERSION,
        flags: Hello::IS_PING,
        queue_manager: Text::truncating("M"),
        queue_manager_id: Text::truncating("I"),
        coded_char_set_id: 2,
        batch_messages: 3,
        message_bytes: 4,
        heartbeat_s: 5,
        sequence_wrap: 6,
    };
    let hello_bytes = [
        words(&[1, 128]),
        b"PMQC".into(),
        words(&[1, 1]),
        names("M", "I"),
        words(&[2, 3, 4, 5, 6]),
    ];
    let durable = Mark { id: 1, count: 2 };
    let position = Position { durable, latest: 3, era: 4, sequence: 5, reset_to: 6 };
    let to = Transit { queue: Text::truncating("Q"), queue_manager: Text::truncating("M") };
    let descriptor = MessageDescriptor::default();
    let parcel = Parcel { to, descriptor, bytes: b"--hi".into(), data_offset: 2 };
    let message = [words(&[3, 454]), names("Q", "M"), descriptor.as_bytes().into(), b"hi".into()];
    vec![
        (Frame::Hello(hello), hello_bytes.concat()),
        (Frame::Position(position), words(&[2, 40, 1, 0, 2, 0, 3, 0, 4, 0, 5, 6])),
        (Frame::Message(parcel.into()), message.concat()),
        (Frame::Offer(Batch { id: 1, last_sequence: 2, messages: 3 }), words(&[4, 16, 1, 0, 2, 3])),
        (Frame::Ready, words(&[5, 0])),
        (Frame::Commit(Commit { batch: 2, is_durable: 1 }), words(&[6, 16, 2, 0, 1, 0])),
        (Frame::Committed(2), words(&[7, 8, 2, 0])),
        (Frame::Rejected("no".into()), [words(&[8, 2]), b"no".into()].concat()),
        (Frame::Refused("no".into()), [words(&[9, 2]), b"no".into()].concat()),
        (Frame::Heartbeat, words(&[10, 0])),
        (Frame::Paused, words(&[11, 0])),
        (Frame::Close, words(&[12, 0])),
    ]
}

fn encoded(frame: &Frame) -> Vec<u8> {
    let mut bytes = Vec::new();
    frame.encode(&mut bytes);
    bytes
}

/// The frame at the start of `bytes`, and its length.
fn decoded(bytes: &[u8]) -> Result<(Frame, usize), Malformed> {
    let (header, rest) = bytes.split_at_checked(Header::BYTES).ok_or(Malformed("cut"))?;
    let (header, payload_bytes) = Header::read(header, MESSAGE_BYTES)?;
    let payload = rest.get(..payload_bytes).ok_or(Malformed("cut"))?;
    Ok((Frame::decode(header, payload.to_vec())?, Header::BYTES + payload_bytes))
}

#[test]
fn version_1_has_these_bytes() {
    for (frame, bytes) in golden() {
        assert_eq!(encoded(&frame), bytes, "{frame:?}");
        assert_eq!(encoded(&decoded(&bytes).unwrap().0), bytes);
    }
}

#[test]
fn a_long_frame_and_another_version_are_refused_by_name() {
    for header in [[MESSAGE, 452 + MESSAGE_BYTES + 1], [REFUSED, 2049], [HELLO, u32::MAX]] {
        assert_eq!(decoded(&words(&header)).unwrap_err(), Malformed("a frame is too long"));
    }
    let later = [words(&[HELLO, 8]), b"PMQC".into(), words(&[2])].concat();
    assert!(decoded(&later).unwrap_err().0.contains("version"));
}

#[test]
fn damaged_frames_are_refused_or_read_as_they_lie() {
    let seed = std::env::var("PAIRMQ_SEED").map_or(fastrand::u64(..), |it| it.parse().unwrap());
    println!("PAIRMQ_SEED={seed}");
    let (mut random, golden, mut refused) = (fastrand::Rng::with_seed(seed), golden(), 0);
    for _ in 0..20_000 {
        let mut bytes = golden[random.usize(..golden.len())].1.clone();
        bytes.extend(std::iter::repeat_with(|| random.u8(..)).take(8));
        for _ in 0..random.usize(1..4) {
            let span = if random.bool() { Header::BYTES } else { bytes.len() };
            bytes[random.usize(..span)] =
                if random.bool() { random.u8(..16) } else { random.u8(..) };
        }
        match decoded(&bytes) {
            Err(_) => refused += 1,
            Ok((Frame::Rejected(text) | Frame::Refused(text), _)) => {
                assert!(!text.contains(char::is_control));
            }
            Ok((frame, length)) => assert_eq!(encoded(&frame), bytes[..length]),
        }
    }
    assert!((1..20_000).contains(&refused));
}
