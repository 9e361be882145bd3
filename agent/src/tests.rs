//! Seeded fuzzing of all that reads a client's frames.

use mqi::{Context, MessageDescriptor, Text};
use protocol::ids::{ConnectionId, HandleId, SyncId};
use protocol::link::{self, Attach, Header, Kind};
use zerocopy::{FromZeros, IntoBytes};

use crate::peer::{Attaching, Peer};
use crate::requests;

const ROUNDS: usize = 100_000;

/// Sound frames, so that damaging them reaches past the first check.
fn samples() -> Vec<(Kind, Vec<u8>)> {
    let queue = Text::truncating("Q");
    let open = link::Open { queue, ..FromZeros::new_zeroed() };
    let reopen = link::Reopen { kind: Kind::OPEN, handles: [HandleId(1), HandleId(0)] };
    let mut descriptor = MessageDescriptor::default();
    let mut properties = content::Properties::default();
    properties.set("colour", content::Value::String("red".into())).unwrap();
    let (header, _) = content::attach(&mut descriptor, &properties, b"data").unwrap();
    let put = link::Put { handle: HandleId(1), queue, descriptor, ..FromZeros::new_zeroed() };
    let attach =
        Attach { text_bytes: [1, 2, 3], ..Attach::new(ConnectionId::default(), Text::BLANK) };
    vec![
        (Kind::ATTACH, [attach.as_bytes(), b"abbccc"].concat()),
        (Kind::OPEN, [open.as_bytes(), b"colour IN ('red') AND size > 2"].concat()),
        (Kind::REOPEN, [reopen.as_bytes(), open.as_bytes()].concat()),
        (Kind::PUT, [put.as_bytes(), &header, b"data"].concat()),
        (Kind::GET, link::Get::new_zeroed().as_bytes().to_vec()),
        (Kind::INQUIRE, [1_u32, 3, 2016].as_bytes().to_vec()),
        (Kind::SET, [1_u32, 9, 0, 1].as_bytes().to_vec()),
        (Kind::COMMAND, [link::Command::new_zeroed().as_bytes(), b"PING QMGR"].concat()),
    ]
}

#[test]
fn no_frame_makes_a_reader_panic() {
    let seed =
        std::env::var("PAIRMQ_SEED").map_or_else(|_| fastrand::u64(..), |it| it.parse().unwrap());
    println!("PAIRMQ_SEED={seed}");
    let (mut random, samples) = (fastrand::Rng::with_seed(seed), samples());
    let peer =
        Peer::Local { connection: ConnectionId::default(), pid: 1, uid: 1, is_worker: false };
    let mut accepted = 0;
    for _ in 0..ROUNDS {
        let (mut kind, mut payload) = samples[random.usize(..samples.len())].clone();
        for _ in 0..random.usize(..6) {
            let at = random.usize(..=payload.len());
            match random.u8(..8) {
                0 => payload.truncate(at),
                1 => payload.insert(at, random.u8(..)),
                2 => kind = Kind(random.u32(..80)),
                3 => payload[at..].iter_mut().take(4).for_each(|byte| *byte = 0xFF),
                _ => payload[at..].iter_mut().take(1).for_each(|byte| *byte = random.u8(..)),
            }
        }
        let start = &payload[..payload.len().min(Header::BYTES)];
        assert!(Header::missing_bytes(start, 1000).is_none_or(|missing| missing <= 1000));
        accepted += usize::from(match kind {
            Kind::ATTACH => Attaching::read(&payload, SyncId(0), &peer).is_some(),
            _ => requests::read(kind, &mut payload, &Context::new_zeroed()).is_some(),
        });
    }
    assert!((ROUNDS / 10..ROUNDS).contains(&accepted), "{accepted} frames were accepted");
}
