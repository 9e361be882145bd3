//! Following a call from stage to stage, and the rules for handles, puts and units of work.

use std::cmp::Reverse;

use mqi::Reason;
use protocol::controller::{Opened, Reply};
use protocol::ids::{ConnectionId, JobNumber, SyncId};
use queues::inspection::Stage;

use super::contents::{Message, Status};
use super::durable::Effect;
use super::{Handle, Model, Progress};
use crate::Event;
use crate::requests::{Put, Request};
use crate::shared::Arenas;

/// The moment at which a call's reply is decided.
#[derive(Clone, Copy)]
pub struct Decided<'a> {
    pub id: ConnectionId,
    pub sync: SyncId,
    pub reply: &'a Reply,
    /// The write that the reply waits for.
    pub job: Option<JobNumber>,
}

impl Model {
    pub(super) fn follow_call(
        &mut self,
        id: ConnectionId,
        sync: SyncId,
        stage: Stage,
        arenas: &Arenas,
    ) {
        let Some(call) = &mut self.connection(id).call else { return };
        let (request, before) = (call.request, call.progress);
        if sync != call.sync {
            assert!(sync.next() == call.sync, "{id} has gone from {call:?} to {sync:?}");
            if before != Progress::Asked {
                self.take_back_reply(id, None);
            }
            return;
        }
        let (progress, reply, job) = match stage {
            Stage::Acknowledged | Stage::Closing => return,
            Stage::Answered(reply) if before >= Progress::Answered => {
                if call.reply.as_ref() != Some(reply) {
                    self.take_back_reply(id, Some(reply));
                }
                return;
            }
            Stage::Stalled => (Progress::Stalled, None, None),
            Stage::Waiting => (Progress::Waiting, None, None),
            Stage::Staging => (Progress::Staging, None, None),
            Stage::Syncing(job, reply) => (Progress::Syncing, Some(reply), Some(job)),
            Stage::Settling => (Progress::Settling, Some(&Reply::Done), None),
            Stage::Answered(reply) => (Progress::Answered, Some(reply), None),
        };
        if progress == before {
            return;
        }
        assert!(progress > before || before == Progress::Waiting, "{id} has gone back: {call:?}");
        if let (Request::Get(get), Progress::Asked) = (request, before) {
            self.begin_get(id, get, reply);
        }
        match reply {
            Some(reply) if before < Progress::Syncing => {
                self.decide(Decided { id, sync, reply, job }, request, arenas);
                self.call(id).reply = Some(reply.clone());
            }
            _ => assert!(self.call(id).reply.as_ref() == reply, "{id}'s reply has changed"),
        }
        if before <= Progress::Syncing && progress > Progress::Syncing {
            self.take_effect(id, request);
        }
        match progress {
            Progress::Staging => self.reached.note(Event::LongCommit),
            Progress::Settling => self.reached.note(Event::LongRelease),
            _ => {}
        }
        self.call(id).progress = progress;
    }

    fn decide(&mut self, decided: Decided, request: Request, arenas: &Arenas) {
        let Decided { id, reply, .. } = decided;
        match (request, reply) {
            (Request::Open(queue), &Reply::Opened(Opened { handle, .. }))
                if self.is_defined(queue) =>
            {
                let old =
                    self.connection(id).handles.insert(handle, Handle { queue, cursor: None });
                assert!(old.is_none(), "{id} is given {handle:?} twice");
            }
            (Request::Open(queue), Reply::Failed(Reason::UNKNOWN_OBJECT_NAME))
                if !self.is_defined(queue) => {}
            (Request::Close(handle), Reply::Done) => {
                self.connection(id).handles.remove(&handle);
                self.close_signals(id, handle);
            }
            (Request::Put(put), _) => self.put(decided, put),
            (Request::Get(get), _) => self.get(decided, get, arenas),
            (Request::Commit, Reply::Done) => self.commit(decided),
            (Request::Backout, Reply::Done) => {}
            (Request::Command(queue, command), _) => self.command(decided, queue, command),
            _ => panic!("{id} is told {reply:?} of {request:?}"),
        }
    }

    /// Others may now see what the call did, so it must be durable.
    fn take_effect(&mut self, id: ConnectionId, request: Request) {
        self.durable.check_synced(id);
        match request {
            Request::Commit => self.release(id, true),
            Request::Backout => self.release(id, false),
            Request::Put(put) => {
                let landed =
                    self.contents.find(put.tag).filter(|it| it.status == Status::Landing(id));
                landed.into_iter().for_each(|message| message.status = Status::Visible);
            }
            _ => {}
        }
    }

    fn put(&mut self, decided: Decided, put: Put) {
        let Decided { id, reply, .. } = decided;
        let Some(definition) = self.contents.definitions[put.queue] else {
            return assert_eq!(*reply, Reply::Failed(Reason::UNKNOWN_OBJECT_NAME), "{put:?}");
        };
        let (attributes, (least, most)) = (definition.attributes, self.depth(put.queue));
        let is_unit_full = put.syncpoint && self.is_unit_full(id);
        let may_succeed =
            !attributes.put_inhibited && least < attributes.max_depth && !is_unit_full;
        let receipt = match *reply {
            Reply::Put(receipt) if may_succeed => receipt,
            Reply::Failed(Reason::PUT_INHIBITED) if attributes.put_inhibited => return,
            Reply::Failed(Reason::Q_FULL) if most >= attributes.max_depth => {
                return self.reached.note(Event::QueueFull);
            }
            Reply::Failed(Reason::SYNCPOINT_LIMIT_REACHED) if is_unit_full => {
                return self.reached.note(Event::UnitFull);
            }
            Reply::Failed(Reason::RESOURCE_PROBLEM) if put.persistent && self.may_lack_disk => {
                return self.reached.note(Event::DiskFull);
            }
            Reply::Failed(Reason::STORAGE_NOT_AVAILABLE)
                if !put.persistent && self.may_lack_memory =>
            {
                return self.reached.note(Event::CacheFull);
            }
            _ => panic!("{id} is told {reply:?} of {put:?}, at depth {least} of {attributes:?}"),
        };
        let is_msg_id_right = match put.msg_id.is_none() {
            true => self.generated_msg_ids.insert(receipt.msg_id),
            false => receipt.msg_id == put.msg_id,
        };
        assert!(is_msg_id_right, "{put:?} has a wrong or repeated MsgId: {receipt:?}");
        let mut message = Message {
            put,
            queue_identity: definition.identity,
            rank: (Reverse(if attributes.fifo { 0 } else { put.priority }), self.next_number()),
            msg_id: receipt.msg_id,
            expires_us: put.expiry_tenths.map(|tenths| self.now_us + u64::from(tenths) * 100_000),
            cache_generation: self.cache_generation(put.queue),
            status: Status::Visible,
            is_restored: false,
            told: Vec::new(),
        };
        if put.syncpoint {
            message.status = Status::PutBy(id);
        } else if put.persistent {
            self.durable.write(decided, [Effect::Add(message.clone()), Effect::outcome(decided)]);
            message.status = Status::Landing(id);
        }
        self.contents.messages.push(message);
        self.reached.note(Event::Put);
    }

    pub(super) fn is_unit_full(&self, id: ConnectionId) -> bool {
        self.unit(id).count() >= self.unit_messages_max
    }

    fn commit(&mut self, decided: Decided) {
        let persistent = self.unit(decided.id).filter(|message| message.put.persistent);
        let mut effects: Vec<_> = persistent
            .map(|message| match message.status {
                Status::PutBy(_) => {
                    Effect::Add(Message { status: Status::Visible, ..message.clone() })
                }
                _ => Effect::Remove(message.put.tag),
            })
            .collect();
        if !effects.is_empty() {
            effects.push(Effect::outcome(decided));
            self.durable.write(decided, effects);
        }
    }

    /// Ends a unit of work, all at once.
    pub(super) fn release(&mut self, id: ConnectionId, commits: bool) {
        if self.unit(id).next().is_some() {
            self.reached.note(if commits { Event::Commit } else { Event::Backout });
        }
        let (put, got) = (Status::PutBy(id), Status::GotBy(id));
        let (shown, dropped) = if commits { (put, got) } else { (got, put) };
        self.contents.messages.retain(|message| message.status != dropped);
        for message in self.contents.messages.iter_mut().filter(|it| it.status == shown) {
            message.status = Status::Visible;
            message.told.clear();
        }
    }
}
