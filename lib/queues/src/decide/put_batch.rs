//! Many puts in one decision: a batch under syncpoint, or a run of non-persistent asynchronous ones.
//!
//! It takes only the plain case, and stops at the first message that is anything else or would
//! fail. The client puts that one in the ordinary way, which is where it learns of a reason.

use mqi::{MAX_PRIORITY, MessageDescriptor, PutOptions};
use protocol::controller::{Again, DESCRIPTOR_BYTES, Operation, Put, Reply};
use protocol::ids::{ArenaId, ProcessId, SyncId};

use super::Turn;
use super::calls::{Caller, Handled, Refusal};
use super::journal::DESCRIPTOR_DISK_BYTES;
use crate::state::Change;
use crate::state::connection::CallState;
use crate::state::message::{Message, Status};
use crate::state::trigger::TriggerType;

impl Turn<'_> {
    pub(super) fn put_batch(&mut self, agent: ProcessId, caller: Caller, puts: &[Put]) -> Handled {
        let taken = match self.take_plain(agent, caller, puts, true) {
            Err(Refusal::Fail(_)) => 0,
            taken => taken?,
        };
        self.answer(caller, Reply::PutBatch(taken));
        Ok(())
    }

    /// False if not even the first is plain.
    pub(super) fn take_run(&mut self, agent: ProcessId, caller: Caller, puts: &[Put]) -> bool {
        let unsynced = self.state.connections.slab[caller.slot].last_async_write;
        if self.state.outbox.has_write(unsynced) {
            return false;
        }
        let Ok(taken @ 1..) = self.take_plain(agent, caller, puts, false) else { return false };
        let last =
            Caller { sync: SyncId(caller.sync.0.wrapping_add((taken - 1).into())), ..caller };
        self.drop_kept_body(caller.slot);
        self.set_call(last, CallState::Answered(Reply::Done.into()));
        self.reply(caller, Reply::PutRun { followers: taken as usize - 1 });
        true
    }

    fn take_plain(
        &mut self,
        agent: ProcessId,
        caller: Caller,
        puts: &[Put],
        in_unit: bool,
    ) -> Result<u32, Refusal> {
        let state = self.state;
        let first = puts.first().filter(|first| {
            first.options.has(PutOptions::SYNCPOINT) == in_unit
                && !self.is_publication(caller, first)
        });
        let Some(first) = first else { return Ok(0) };
        let route = self.route(caller, first)?;
        if route.remote.is_some() || route.choice.is_some() {
            return Ok(0);
        }
        let (queue, defaults) =
            (&state.queues.slab[route.queue], &state.queues.slab[route.named].settings);
        let persistent = match first.persistence {
            MessageDescriptor::PERSISTENCE_AS_Q_DEF => defaults.default_persistent,
            persistence => persistence == MessageDescriptor::PERSISTENT,
        };
        let held = state.connections.slab[caller.slot].unit.messages.len() as u64;
        // A trigger message counts in the unit too.
        let triggers = queue.triggering().is_some_and(|it| it.kind == TriggerType::Every);
        let room = match in_unit {
            true => {
                state.limits.unit_messages.saturating_sub(held).div_ceil(1 + u64::from(triggers))
            }
            false if persistent => 0,
            false => u64::MAX,
        };
        let room = room.min(queue.settings.max_depth.saturating_sub(queue.contents.depth));
        // A run has no place for the warning of too high a priority.
        let is_plain = |put: &Put| {
            (put.target, put.options, put.persistence)
                == (first.target, first.options, first.persistence)
                && put.refusal.is_none()
                && (in_unit || put.priority <= MAX_PRIORITY.into())
                && put.reply_to.is_none_or(|name| state.reply_to_alias(name).is_none())
                && self.check_puttable(&route, put.data_bytes, persistent).is_ok()
        };
        let puts = &puts[..puts.iter().zip(0..room).take_while(|(put, _)| is_plain(put)).count()];
        if puts.is_empty() {
            return Ok(0);
        }

        let body_bytes = |put: &Put| DESCRIPTOR_BYTES + put.data_bytes;
        let arena = if persistent {
            // One for its descriptor, and one that covers its body's overhead.
            let disk_bytes = |put| u64::from(body_bytes(put)) + 2 * DESCRIPTOR_DISK_BYTES;
            self.find_room(puts.iter().map(disk_bytes).sum())?;
            ArenaId::JOURNAL
        } else {
            self.find_cache(queue.route.cache)?
        };
        let (mut taken, mut writes) = (0, Vec::with_capacity(puts.len()));
        for (put, slot) in puts.iter().zip(state.messages.slab.free_slots()) {
            let Some((place, body)) = self.written(agent, put.place, arena, body_bytes(put)) else {
                break;
            };
            let new = self.new_message(put, route.queue, defaults.default_priority, persistent);
            let mut message = Message {
                place,
                queued_priority: queue.settings.queued_priority(new.priority),
                status: Status::PutBy(caller.slot),
                ..new
            };
            if !in_unit {
                message.status = self.arrive(&message);
            }
            writes.extend(persistent.then_some((place.lease, message.sequence, body)));
            self.record(Change::Message(slot, Some(message)));
            taken += 1;
        }
        for same_lease in writes.chunk_by(|one, next| one.0 == next.0) {
            let bodies = same_lease.iter().map(|&(_, id, body)| Operation::PutBody(id, body));
            self.write_ahead(bodies.collect(), same_lease[0].0);
        }
        if taken == 0 { Err(Again::Into(arena).into()) } else { Ok(taken) }
    }
}
