//! Putting a message.

use mqi::{Id, MAX_PRIORITY, MessageDescriptor, OpenOptions, PutOptions, Reason};
use protocol::controller::{
    Again, DESCRIPTOR_BYTES, Demand, Extent, Operation, Place, Put, Receipt, Reply, Target,
};
use protocol::ids::{ArenaId, ProcessId, Sequence};
use protocol::message::Envelope;

use super::Turn;
use super::calls::{Caller, Handled, Refusal, ensure};
use super::reports::Occasion;
use super::routing::Asker;
use crate::slab::Slot;
use crate::state::Change;
use crate::state::connection::{AfterSync, CallState};
use crate::state::message::{Message, NEVER, Status};
use crate::state::queue::Lifetime;
use crate::state::route::Route;
use crate::state::space::Holder;
use crate::state::tombstone::Outcome;

/// The unit of the MQMD's Expiry.
pub(super) const TENTH_US: u64 = 100_000;

impl Turn<'_> {
    pub(super) fn put(&mut self, agent: ProcessId, caller: Caller, put: &Put) -> Handled {
        if let Some((queue, manager)) = put.reply_to.and_then(|it| self.state.reply_to_alias(it)) {
            return Err(Again::ReplyingTo(queue, manager).into());
        }
        if self.is_publication(caller, put) {
            return self.put_to_topic(agent, caller, put);
        }
        let route = self.route(caller, put)?;
        let Route { named, queue, .. } = route;
        let queues = &self.state.queues.slab;
        let instance = route.instance_settings();
        let defaults = instance.as_ref().unwrap_or(&queues[named].settings);
        let persistent = match put.persistence {
            MessageDescriptor::PERSISTENCE_AS_Q_DEF => defaults.default_persistent,
            persistence => persistence == MessageDescriptor::PERSISTENT,
        };
        // Visible at once, it would overtake asynchronous puts that the journal has yet to sync.
        if !persistent
            && !put.options.has(PutOptions::SYNCPOINT)
            && self.waits_for_async_puts(caller)
        {
            return Ok(());
        }
        self.check_puttable(&route, put.data_bytes, persistent).inspect_err(|&reason| {
            let owner = match reason {
                Reason::MSG_TOO_BIG_FOR_Q => "its",
                Reason::MSG_TOO_BIG_FOR_Q_MGR => "the queue manager's",
                _ => return,
            };
            let (name, bytes) = (queues[queue].definition.name, put.data_bytes);
            self.decision.warnings.push(format!(
                "{name} refused a message of {bytes} bytes, which exceeds {owner} MAXMSGL"
            ));
        })?;
        if put.options.has(PutOptions::SYNCPOINT) {
            self.check_unit_room(caller)?;
        }
        let body_bytes = DESCRIPTOR_BYTES + put.data_bytes;
        let arena = if persistent {
            let may_report = put.extras.as_ref().is_some_and(|it| it.wanted_reports.is_some());
            self.find_room(u64::from(body_bytes) << u8::from(may_report))?;
            ArenaId::JOURNAL
        } else {
            self.find_cache(queues[queue].route.cache)?
        };
        let (place, body) = self
            .written(agent, put.place, arena, body_bytes)
            .ok_or(Refusal::Again(Again::Into(arena)))?;

        let mut message = self.new_message(put, queue, defaults.default_priority, persistent);
        message.place = place;
        let (resolved, resolved_manager) =
            self.state.resolved_names(&route, put.options.has(PutOptions::RESOLVE_LOCAL_Q));
        let is_routed = route.remote.is_some() || route.choice.is_some();
        let receipt = Receipt {
            resolved: (named != queue || is_routed || put.queue_manager.is_some())
                .then_some(resolved),
            resolved_manager,
            ..put_receipt(put, &message)
        };
        let header_bytes =
            if put.needs_extension { Envelope::EXTENDED_BYTES } else { Envelope::PLAIN_BYTES };
        self.use_route(caller, put, &route);
        self.address_as(&mut message, &route, header_bytes);
        self.enqueue(caller, put, message, body, receipt);
        Ok(())
    }

    /// It has yet to be given its place, and to be addressed.
    pub(super) fn new_message(
        &mut self,
        put: &Put,
        queue: Slot,
        default_priority: u8,
        persistent: bool,
    ) -> Message {
        let priority = match put.priority {
            MessageDescriptor::PRIORITY_AS_Q_DEF => default_priority,
            stated => u8::try_from(stated).unwrap_or(MAX_PRIORITY).min(MAX_PRIORITY),
        };
        let sequence = Sequence(self.next_number());
        let new_msg_id = put.msg_id.is_none() || put.options.has(PutOptions::NEW_MSG_ID);
        let new_correl_id = put.options.has(PutOptions::NEW_CORREL_ID).then(|| self.next_number());
        Message {
            sequence,
            queue,
            msg_id: if new_msg_id { self.unique_id(sequence.0) } else { put.msg_id },
            correl_id: new_correl_id.map_or(put.correl_id, |number| self.unique_id(number)),
            expires_us: u64::try_from(put.expiry)
                .map_or(NEVER, |tenths| self.now.steady_us + tenths * TENTH_US),
            place: Place::default(),
            body_bytes: DESCRIPTOR_BYTES + put.data_bytes,
            property_bytes: put.property_bytes,
            has_compatible_properties: put.has_compatible_properties,
            backout_count: 0,
            priority,
            queued_priority: priority,
            persistent,
            status: Status::Available,
            extras: put.extras.clone(),
        }
    }

    pub(super) fn find_cache(&mut self, instance: u16) -> Result<ArenaId, Refusal> {
        self.state.space.current(instance).ok_or_else(|| {
            self.decision.demands.push(Demand::Cache(instance));
            Refusal::Again(Again::Soon)
        })
    }

    pub(super) fn route(&mut self, caller: Caller, put: &Put) -> Result<Route, Refusal> {
        put.options.check()?;
        ensure(!put.options.has(PutOptions::RETAIN), Reason::OPTIONS_ERROR)?;
        self.check_ending(put.options.has(PutOptions::FAIL_IF_QUIESCING))?;
        let route = match put.target {
            Target::Name(name) => {
                let identity = self.acting_for(caller, put.alternate_user.as_deref())?;
                // The command server gives a reply its requester's identity, who need not be able to.
                let options = match self.state.connection(caller.slot).application.is_worker {
                    true => put.options.without(PutOptions::SET_IDENTITY_CONTEXT),
                    false => put.options,
                };
                let needed = security::Authority::to_open(OpenOptions::for_put1(options));
                self.authorize_queue(caller, &identity, (name, put.queue_manager), needed)?;
                self.resolve(Asker::Put1(caller), name, put.queue_manager)?
            }
            Target::Handle(id) => {
                let handle = self.handle(caller, id)?;
                ensure(handle.options.has(OpenOptions::OUTPUT), Reason::NOT_OPEN_FOR_OUTPUT)?;
                handle.options.check_context(put.options)?;
                self.handle_route(caller, handle)?
            }
        };
        let route = self.follow_group(caller, put, route);
        self.authorize_reports(caller, put, route.remote.is_some())?;
        put.refusal.map_or(Ok(route), |reason| Err(reason.into()))
    }

    pub(super) fn check_puttable(
        &self,
        route: &Route,
        data_bytes: u32,
        persistent: bool,
    ) -> Result<(), Reason> {
        let header_bytes = if route.remote.is_some() { Envelope::PLAIN_BYTES } else { 0 };
        let (state, data_bytes) = (self.state, u64::from(data_bytes + header_bytes));
        let (queue, named) = (&state.queues.slab[route.queue], &state.queues.slab[route.named]);
        let via = route.remote.as_ref().and_then(|remote| state.queues.named(remote.via?));
        ensure(via.is_none_or(|(_, via)| !via.settings.put_inhibited), Reason::PUT_INHIBITED)?;
        let is_temporary = queue.settings.lifetime == Lifetime::Temporary;
        ensure(
            !queue.settings.put_inhibited && !named.settings.put_inhibited,
            Reason::PUT_INHIBITED,
        )?;
        ensure(!(persistent && is_temporary), Reason::PERSISTENT_NOT_ALLOWED)?;
        ensure(data_bytes <= queue.settings.message_bytes, Reason::MSG_TOO_BIG_FOR_Q)?;
        ensure(data_bytes <= state.limits.message_bytes, Reason::MSG_TOO_BIG_FOR_Q_MGR)?;
        ensure(queue.contents.depth < queue.settings.max_depth, Reason::Q_FULL)
    }

    /// Where the body is, if the agent has written it into a lease of its own in `arena`.
    pub(super) fn written(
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

    fn enqueue(
        &mut self,
        caller: Caller,
        put: &Put,
        mut message: Message,
        body: Extent,
        receipt: Receipt,
    ) {
        let held = match put.options.has(PutOptions::SYNCPOINT) {
            true => Some(Status::PutBy(caller.slot)),
            false => message.persistent.then_some(Status::SyncingPut),
        };
        message.status = held.unwrap_or_else(|| self.arrive(&message));
        let (slot, lease) = (self.state.messages.slab.free_slot(), message.place.lease);
        let mut operations = self.first_writes(&message, body);
        let report = self.report(Occasion::Arrival, &message, body, held).map(|(slot, writes)| {
            operations.extend(writes);
            slot
        });
        self.record(Change::Message(slot, Some(message)));

        let published = [Some(slot), report];
        let is_async = put.options.has(PutOptions::ASYNC_RESPONSE);
        if held == Some(Status::SyncingPut) && !is_async {
            operations.push(self.outcome(caller, &Outcome::Put(receipt)));
            let job = self.write(operations, Some(lease));
            let (then, answer) =
                (AfterSync::Move { removed: None, published }, Reply::Put(receipt).into());
            return self.set_call(caller, CallState::Syncing { job, then, answer });
        }
        if held == Some(Status::SyncingPut) {
            self.write_behind(caller, operations, lease, published);
        } else if !operations.is_empty() {
            self.write_ahead(operations, lease);
        }
        match is_async {
            true => self.answer_async(caller, put, Ok(receipt.warning)),
            false => self.answer(caller, Reply::Put(receipt)),
        }
    }

    /// What the journal gets at once of a new message. In a unit of work the descriptor waits.
    pub(super) fn first_writes(&self, message: &Message, body: Extent) -> Vec<Operation> {
        let body = message.persistent.then_some(Operation::PutBody(message.sequence, body));
        body.into_iter()
            .chain((message.status == Status::SyncingPut).then(|| self.store(message)))
            .collect()
    }

    /// As IBM's: `AMQ `, twelve characters of the queue manager's name, and a number.
    pub(super) fn unique_id(&self, number: u64) -> Id {
        let mut id = Id([b' '; 24]);
        id.0[..3].copy_from_slice(b"AMQ");
        if let Some(manager) = &self.state.manager {
            id.0[4..16].copy_from_slice(&manager.name.field().0[..12]);
        }
        id.0[16..].copy_from_slice(&number.to_be_bytes());
        id
    }
}

/// That of a put whose queue is the one that it named.
pub(super) fn put_receipt(put: &Put, message: &Message) -> Receipt {
    let too_high = put.priority > MAX_PRIORITY.into();
    Receipt {
        warning: if too_high { Reason::PRIORITY_EXCEEDS_MAXIMUM } else { Reason::NONE },
        msg_id: message.msg_id,
        correl_id: message.correl_id,
        put_unix_ms: put.put_unix_ms,
        resolved: None,
        resolved_manager: None,
    }
}
