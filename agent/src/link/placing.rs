//! Writing the bodies of the call in hand into an arena.

use std::slice;

use process::Port;
use protocol::controller::{Call, Grant, Put};
use protocol::ids::ArenaId;
use protocol::link::{self, Header};

use super::{Held, Link, Stage};
use crate::bodies::{Bodies, Placing, Size};
use crate::requests::BODY_OFFSET;

const HINTS_MAX: usize = 1024;

impl Stage {
    fn puts(&mut self) -> &mut [Put] {
        match self {
            Self::Calling(Call::Put(put)) => slice::from_mut(put),
            Self::Calling(Call::PutBatch(puts) | Call::PutRun(puts)) => puts,
            _ => &mut [],
        }
    }
}

impl Link {
    /// The call is held if its first body has to wait. A batch just ends at any other that has.
    pub(super) fn place_bodies(&mut self, port: &mut Port, bodies: &mut Bodies) {
        let is_batch = matches!(self.stage, Stage::Calling(Call::PutBatch(_)));
        let (puts, mut end) = (self.stage.puts(), Header::BYTES);
        puts.iter_mut().for_each(|put| put.place = None);
        for (index, put) in puts.iter_mut().enumerate() {
            let start = if is_batch || index > 0 { end + Header::BYTES } else { end };
            end = start + size_of::<link::Put>() + put.data_bytes as usize;
            let hint = (put.target, put.persistence);
            let Some(&arena) = self.hints.get(&hint).filter(|_| put.refusal.is_none()) else {
                return;
            };
            match bodies.place(arena, &self.input[start + BODY_OFFSET..end], port) {
                Placing::Placed(place) => put.place = Some(place),
                _ if index > 0 => return,
                Placing::Asked(size) => return self.held = Some(Held::ForLease(size)),
                Placing::NoArena => {
                    self.hints.remove(&hint);
                    return self.held = Some(Held::ForAMoment);
                }
            }
        }
    }

    pub(super) fn learn_arena(&mut self, arena: ArenaId) {
        let Some(put) = self.stage.puts().first() else { return };
        if self.hints.len() == HINTS_MAX {
            self.hints.clear();
        }
        self.hints.insert((put.target, put.persistence), arena);
        self.is_arena_certain = true;
    }

    pub fn lease_answered(
        &mut self,
        size: Size,
        grant: Grant,
        port: &mut Port,
        bodies: &mut Bodies,
    ) {
        if self.held != Some(Held::ForLease(size)) {
            return;
        }
        match grant {
            Grant::Leased { .. } => {}
            Grant::Soon => return self.held = Some(Held::ForAMoment),
            Grant::Refused(reason) if self.is_arena_certain => {
                self.stage.puts().iter_mut().for_each(|put| put.refusal = Some(reason));
            }
            Grant::ArenaEnded | Grant::Refused(_) => self.hints.retain(|_, arena| *arena != size.0),
        }
        self.send(port, bodies);
    }
}
