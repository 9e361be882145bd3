//! Packing a cache's sparse blocks, so that a few slow messages do not keep much memory in use.
//! The cache manager copies the bodies, and their messages then move to the copies.

use protocol::controller::{BLOCK_BYTES, Copy, Job, Place};
use protocol::ids::{ArenaId, LeaseId};

use super::Turn;
use crate::State;
use crate::state::Change;
use crate::state::outbox::{Entry, Moves, lane_of};
use crate::state::space::{ArenaEntry, Holder};

/// Less unused memory than this is not worth any copying.
const WASTE_BYTES: u64 = 4 << 20;
/// Four blocks into three leaves them three quarters full.
const SOURCES_CONSIDERED: usize = 4;
const SOURCES_MAX: usize = 16;

impl State {
    /// Whether packing is worth it, and is sure to free a block, so that it comes to an end.
    pub(super) fn is_sparse(&self, id: ArenaId, entry: &ArenaEntry) -> bool {
        let usage = &entry.usage;
        let waste_bytes = usage.packable.len() as u64 * BLOCK_BYTES - usage.packable_live_bytes;
        if waste_bytes < WASTE_BYTES.max(usage.packable_live_bytes / 3)
            || self.outbox.lane(lane_of(id)).next().is_some()
        {
            return false;
        }
        let (mut live_bytes, mut longest_bytes) = (0, 0);
        (0_u64..).zip(&usage.packable).take(SOURCES_CONSIDERED).any(|(blocks, (live, lease))| {
            live_bytes += live;
            longest_bytes = longest_bytes.max(self.space.leases[lease].longest_body_bytes.into());
            // Each block but the last may end in a gap that is just too short for a body.
            live_bytes + blocks.saturating_sub(1) * longest_bytes <= blocks * BLOCK_BYTES
        })
    }
}

impl Turn<'_> {
    /// Fills one new block from the sparsest ones.
    pub(super) fn pack(&mut self, id: ArenaId) {
        let state = self.state;
        let Some((lease, block)) = self.allocate_beyond_limit(id) else { return };
        let (mut copies, mut moves, mut used_bytes) = (Vec::new(), Moves::default(), 0);
        'filling: for &(_, source) in
            state.space.arenas[&id].usage.packable.iter().take(SOURCES_MAX)
        {
            moves.sources.push(source);
            let entry = &state.space.leases[&source];
            let mut residents = entry.residents.clone();
            residents.sort_unstable();
            residents.dedup();
            for slot in residents {
                let Some(message) = state.messages.slab.get(slot).map(|node| &node.message) else {
                    continue;
                };
                let (place, bytes) = (message.place, message.body_bytes);
                if place.lease != source {
                    continue;
                }
                if used_bytes + bytes > block.bytes {
                    break 'filling;
                }
                let from = entry.lease.extent.offset + u64::from(place.offset);
                copies.push(Copy { from, to: block.offset + u64::from(used_bytes), bytes });
                moves.messages.push((slot, message.sequence));
                used_bytes += bytes;
            }
        }
        let entry = Entry { lease: Some(lease), moves, ..Job::Move { copies }.into() };
        self.post(lane_of(id), entry);
    }

    pub(super) fn packed(&mut self, lease: LeaseId, copies: &[Copy], moves: &Moves) {
        let mut offset = 0;
        for (copy, &(slot, sequence)) in copies.iter().zip(&moves.messages) {
            if let Some(message) = self.state.messages.still(slot, sequence) {
                let place = Place { lease, offset };
                self.record(Change::MessageState(
                    slot,
                    message.status,
                    message.backout_count,
                    place,
                ));
            }
            offset += copy.bytes;
        }
        self.set_holder(lease, Holder::Nobody);
    }
}
