//! The region that the halves of a pair share. Each row is a cache line.
//!
//! ```text
//!   0 ┌────────────────────────────────────────────────────────────────┐
//!     │ u64 format │ u64 epoch │ u64 primary's name │ u64 backup's name │
//!  64 ├────────────────────────────────────────────────────────────────┤
//!     │ primary lock                                                   │
//! 128 │ seat lock, held by the backup's calling thread                 │
//! 192 │ reader lock, held by the backup's reading thread               │
//! 256 │ u32 standing                                                   │
//! 320 │ the reader's doorbell                                          │
//! 384 │ the doorbell of a primary that waits for room                  │
//! 448 │ u32 crash cause │ u32 token is valid │ 3 × u64 token           │
//! 512 ├────────────────────────────────────────────────────────────────┤
//!     │ the checkpoint ring, 8 MiB                                     │
//!     └────────────────────────────────────────────────────────────────┘
//! ```

use std::io;
use std::os::fd::OwnedFd;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};

use ipc::ring::{self, Consumer, Producer};
use ipc::{Doorbell, LivenessLock, Region};

use crate::office::Office;
use crate::poison::HandWords;
use crate::standing::StandingWord;

pub const RING_CAPACITY: usize = 8 << 20;

const FORMAT: usize = 0;
const EPOCH: usize = 8;
const PRIMARY_NAME: usize = 16;
const BACKUP_NAME: usize = 24;
const PRIMARY_LOCK: usize = 64;
const SEAT_LOCK: usize = 128;
const READER_LOCK: usize = 192;
const STANDING: usize = 256;
const READER_BELL: usize = 320;
const ROOM_BELL: usize = 384;
const HAND: HandWords = HandWords { cause: 448, valid: 452, token: [456, 464, 472] };
const RING: usize = 512;
const BYTES: usize = RING + ring::bytes(RING_CAPACITY);

const THIS_FORMAT: u64 = u64::from_le_bytes(*b"pair v1\0");

/// The parts of the region, by name.
#[derive(Clone, Debug)]
pub struct Shared {
    pub region: Region,
    pub primary: Office,
    pub seat: Office,
    pub reader_lock: LivenessLock,
    pub standing: StandingWord,
    pub reader_bell: Doorbell,
    pub room_bell: Doorbell,
    pub hand: HandWords,
}

impl Shared {
    pub fn create() -> io::Result<Shared> {
        let region = Region::create("pair", BYTES)?;
        for offset in [PRIMARY_LOCK, SEAT_LOCK, READER_LOCK] {
            LivenessLock::init(&region, offset)?;
        }
        region.word64(FORMAT).store(THIS_FORMAT, Release);
        Ok(Shared::over(region))
    }

    pub fn open(descriptor: OwnedFd) -> io::Result<Shared> {
        let region = Region::open(descriptor)?;
        if region.len() != BYTES || region.word64(FORMAT).load(Acquire) != THIS_FORMAT {
            let problem = "the descriptor is not a pair of this version";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, problem));
        }
        Ok(Shared::over(region))
    }

    fn over(region: Region) -> Shared {
        Shared {
            primary: Office::at(&region, PRIMARY_LOCK, PRIMARY_NAME),
            seat: Office::at(&region, SEAT_LOCK, BACKUP_NAME),
            reader_lock: LivenessLock::at(&region, READER_LOCK),
            standing: StandingWord::at(&region, STANDING),
            reader_bell: Doorbell::at(&region, READER_BELL),
            room_bell: Doorbell::at(&region, ROOM_BELL),
            hand: HAND,
            region,
        }
    }

    pub fn epoch(&self) -> &AtomicU64 {
        self.region.word64(EPOCH)
    }

    pub fn producer(&self) -> Producer {
        Producer::attach(&self.region, RING, RING_CAPACITY)
    }

    pub fn consumer(&self) -> Consumer {
        Consumer::attach(&self.region, RING, RING_CAPACITY)
    }
}
