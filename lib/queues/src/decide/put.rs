//! Putting a message.

use mqi::{Id, MAX_PRIORITY, MessageDescriptor, OpenOptions, PutOptions, Reason};
use protocol::controller::{
    Again, DESCRIPTOR_BYTES, Demand, Extent, Operation, Place, Put, Receipt, Reply, Target,
};
use protocol::ids::{ArenaId, ProcessId, Sequence};

use super::Turn;
use super::calls::{Caller, Handled, Refusal, ensure};
use crate::slab::Slot;
use crate::state::Change;
use crate::state::connection::{AfterSync, CallState};
use crate::state::message::{Message, NEVER, Status};
use crate::state::space::Holder;
use crate::state::tombstone::Outcome;

/// The unit of the MQMD's Expiry.
pub(super) const TENTH_US: u64 = 100_000;

impl Turn<'_> {
    pub(super) fn put(&mut self, agent: ProcessId, caller: Caller, put: &Put) -> Handled {
        let queue = self.admit(caller, put)?;
        let settings = &self.state.queues.slab[queue].settings;
        let persistent = match put.persistence {
            MessageDescriptor::PERSISTENCE_AS_Q_DEF => settings.default_persistent,
            persistence => persistence == MessageDescriptor::PERSISTENT,
        };
        let body_bytes = DESCRIPTOR_BYTES + put.data_bytes;
        let arena = if persistent {
            self.find_room(body_bytes.into())?;
            ArenaId::JOURNAL
        } else {
            self.find_cache(queue)?
        };
        let (place, body) = self
            .written(agent, put.place, arena, body_bytes)
            .ok_or(Refusal::Again(Again::Into(arena)))?;

        let priority = match put.priority {
            MessageDescriptor::PRIORITY_AS_Q_DEF => settings.default_priority,
            stated => u8::try_from(stated).unwrap_or(MAX_PRIORITY).min(MAX_PRIORITY),
        };
        let sequence = Sequence(self.next_number());
        let new_msg_id = put.msg_id.is_none() || put.options.has(PutOptions::NEW_MSG_ID);
        let new_correl_id = put.options.has(PutOptions::NEW_CORREL_ID).then(|| self.next_number());
        let message = Message {
            sequence,
            queue,
            msg_id: if new_msg_id { self.unique_id(sequence.0) } else { put.msg_id },
            correl_id: new_correl_id.map_or(put.correl_id, |number| self.unique_id(number)),
            expires_us: u64::try_from(put.expiry)
                .map_or(NEVER, |tenths| self.now.steady_us + tenths * TENTH_US),
            place,
            body_bytes,
            backout_count: 0,
            priority,
            queued_priority: if settings.fifo { settings.default_priority } else { priority },
            persistent,
            status: match (put.options.has(PutOptions::SYNCPOINT), persistent) {
                (true, _) => Status::PutBy(caller.slot),
                (false, true) => Status::SyncingPut,
                (false, false) => self.available_on(queue),
            },
        };
        let too_high = put.priority > MAX_PRIORITY.into();
        let receipt = Receipt {
            warning: if too_high { Reason::PRIORITY_EXCEEDS_MAXIMUM } else { Reason::NONE },
            msg_id: message.msg_id,
            correl_id: message.correl_id,
            put_unix_ms: put.put_unix_ms,
        };
        self.enqueue(caller, message, body, receipt);
        Ok(())
    }

    fn find_cache(&mut self, queue: Slot) -> Result<ArenaId, Refusal> {
        let instance = self.state.queues.slab[queue].route.cache;
        self.state.space.current(instance).ok_or_else(|| {
            self.decision.demands.push(Demand::Cache(instance));
            Refusal::Again(Again::Soon)
        })
    }

    /// The queue, if it takes this message.
    fn admit(&self, caller: Caller, put: &Put) -> Result<Slot, Reason> {
        let state = self.state;
        put.options.check()?;
        self.check_ending(put.options.has(PutOptions::FAIL_IF_QUIESCING))?;
        let slot = match put.target {
            Target::Name(name) => state.queues.named(name).ok_or(Reason::UNKNOWN_OBJECT_NAME)?.0,
            Target::Handle(id) => {
                let handle = self.handle(caller, id)?;
                check_access(handle.options, put.options)?;
                handle.queue
            }
        };
        let (queue, data_bytes) = (&state.queues.slab[slot], u64::from(put.data_bytes));
        ensure(!queue.settings.put_inhibited, Reason::PUT_INHIBITED)?;
        ensure(data_bytes <= queue.settings.message_bytes, Reason::MSG_TOO_BIG_FOR_Q)?;
        ensure(data_bytes <= state.limits.message_bytes, Reason::MSG_TOO_BIG_FOR_Q_MGR)?;
        ensure(queue.contents.depth < queue.settings.max_depth, Reason::Q_FULL)?;
        if put.options.has(PutOptions::SYNCPOINT) {
            self.check_unit_room(caller)?;
        }
        Ok(slot)
    }

    /// Where the body is, if the agent has written it into a lease of its own in `arena`.
    fn written(
        &self,
        agent: ProcessId,
        place: Option<Place>,
        arena: ArenaId,
        bytes: u32,
    ) -> Option<(Place, Extent)> {
        let (place, space) = (place?, &self.state.space);
        let holder = space.leases.get(&place.lease)?.lease.holder;
        let body = space.locate(place, bytes)?;
        let is_held = matches!(holder, Holder::Agent { process, .. } if process == agent);
        (is_held && body.arena == arena).then_some((place, body))
    }

    fn enqueue(&mut self, caller: Caller, message: Message, body: Extent, receipt: Receipt) {
        let slot = self.state.messages.slab.free_slot();
        self.record(Change::Message(slot, Some(message)));
        let (put_body, lease) = (Operation::PutBody(message.sequence, body), message.place.lease);
        if message.status == Status::SyncingPut {
            let outcome = self.outcome(caller, &Outcome::Put(receipt));
            let job = self.write(vec![put_body, self.store(&message), outcome], Some(lease));
            let (then, answer) = (AfterSync::Publish(slot), Reply::Put(receipt).into());
            return self.set_call(caller, CallState::Syncing { job, then, answer });
        }
        if message.persistent {
            self.write_ahead(put_body, lease);
        }
        self.answer(caller, Reply::Put(receipt));
    }

    /// As IBM's: `AMQ `, twelve characters of the queue manager's name, and a number.
    fn unique_id(&self, number: u64) -> Id {
        let mut id = Id([b' '; 24]);
        id.0[..3].copy_from_slice(b"AMQ");
        if let Some(manager) = &self.state.manager {
            id.0[4..16].copy_from_slice(&manager.name.field().0[..12]);
        }
        id.0[16..].copy_from_slice(&number.to_be_bytes());
        id
    }
}

fn check_access(open: OpenOptions, put: PutOptions) -> Result<(), Reason> {
    let sets_all = open.has(OpenOptions::SET_ALL_CONTEXT);
    let sets_identity = sets_all || open.has(OpenOptions::SET_IDENTITY_CONTEXT);
    ensure(open.has(OpenOptions::OUTPUT), Reason::NOT_OPEN_FOR_OUTPUT)?;
    ensure(sets_all || !put.has(PutOptions::SET_ALL_CONTEXT), Reason::NOT_OPEN_FOR_SET_ALL)?;
    let may_set_identity = sets_identity || !put.has(PutOptions::SET_IDENTITY_CONTEXT);
    ensure(may_set_identity, Reason::NOT_OPEN_FOR_SET_IDENT)
}
