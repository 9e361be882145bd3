//! What an application does next.

use mqi::{GetOptions, Id, Reason};
use protocol::controller::Reply;
use protocol::ids::{ConnectionId, HandleId};

use crate::plan::pick;
use crate::requests::{Attributes, Command, Get, Put, Queue, Request};
use crate::shared::Shared;

/// More than the controller takes in one slice.
const LONG_UNIT: std::ops::Range<u32> = 129..150;

#[derive(Default)]
pub struct Workload {
    handles: Vec<(HandleId, Queue)>,
    /// Requests that are decided already, last first.
    script: Vec<Request>,
    /// The queues that a drainer has still to empty.
    undrained: Vec<Queue>,
    last_msg_id: Id,
}

impl Workload {
    pub fn drainer(queues: Vec<Queue>) -> Self {
        let enable = |&queue| Request::Command(queue, Command::Alter(Attributes::PLAIN));
        Self { script: queues.iter().map(enable).collect(), undrained: queues, ..Self::default() }
    }

    /// None while it waits for a signal.
    pub fn next(&mut self, id: ConnectionId, shared: &mut Shared) -> Option<Request> {
        if let Some(request) = self.script.pop() {
            Some(request)
        } else if let Some(&queue) = self.undrained.last() {
            Some(self.handle_of(queue).map_or(Request::Open(queue), |handle| {
                Request::Get(plain_get(handle, GetOptions::NO_SYNCPOINT))
            }))
        } else if shared.is_ending {
            (!shared.model.is_owed_signal(id)).then_some(Request::Disconnect)
        } else if shared.model.is_owed_signal(id) && shared.percent(80) {
            None
        } else {
            Some(self.choose(shared))
        }
    }

    pub fn hear(&mut self, request: &Request, reply: &Reply) {
        match (request, reply) {
            (&Request::Open(queue), Reply::Opened(opened)) => {
                self.handles.push((opened.handle, queue))
            }
            (Request::Close(closed), _) => self.handles.retain(|(handle, _)| handle != closed),
            (_, Reply::Put(receipt)) => self.last_msg_id = receipt.msg_id,
            (_, Reply::Failed(Reason::NO_MSG_AVAILABLE)) => _ = self.undrained.pop(),
            _ => {}
        }
    }

    fn handle_of(&self, queue: Queue) -> Option<HandleId> {
        self.handles.iter().find(|(_, opened)| *opened == queue).map(|(handle, _)| *handle)
    }

    fn choose(&mut self, shared: &mut Shared) -> Request {
        let queue = shared.random.usize(..shared.plan.queues);
        if !shared.model.is_defined(queue) && shared.percent(80) {
            return Request::Command(queue, Command::Define(attributes(shared)));
        }
        if shared.percent(shared.plan.command_weight) {
            return Request::Command(queue, command(shared));
        }
        if shared.plan.has_long_units && shared.one_in(25) {
            return self.begin_long_unit(queue, shared);
        }
        if shared.percent(shared.plan.put_weight) {
            return Request::Put(self.put(queue, shared));
        }
        let Some(&(handle, _)) = shared.random.choice(&self.handles) else {
            return Request::Open(queue);
        };
        match shared.random.u8(..100) {
            0..12 => Request::Commit,
            12..17 => Request::Backout,
            17..22 if self.handles.len() < 3 => Request::Open(queue),
            22..28 => Request::Close(handle),
            28 => Request::Disconnect,
            _ => Request::Get(self.get(handle, shared)),
        }
    }

    fn begin_long_unit(&mut self, queue: Queue, shared: &mut Shared) -> Request {
        let endings = [Request::Commit, Request::Commit, Request::Backout, Request::Disconnect];
        self.script.push(pick(&mut shared.random, &endings));
        let getter = self.handle_of(queue).filter(|_| shared.model.depth(queue).0 > 128);
        let persistent = shared.percent(70);
        for _ in 0..shared.random.u32(LONG_UNIT) {
            self.script.push(match getter {
                Some(handle) => Request::Get(plain_get(handle, GetOptions::SYNCPOINT)),
                None => {
                    Request::Put(Put { syncpoint: true, persistent, ..self.put(queue, shared) })
                }
            });
        }
        Request::Commit
    }

    fn put(&self, queue: Queue, shared: &mut Shared) -> Put {
        Put {
            tag: shared.model.new_tag(),
            queue,
            handle: self.handle_of(queue),
            persistent: shared.percent(shared.plan.persistent_percent),
            syncpoint: shared.percent(shared.plan.syncpoint_percent),
            priority: pick(&mut shared.random, &[0, 4, 4, 4, 9]),
            expiry_tenths: (shared.percent(shared.plan.expiring_percent))
                .then(|| pick(&mut shared.random, &[1, 1, 3, 600])),
            msg_id: common_id(15, shared),
            correl_id: common_id(50, shared),
            data_bytes: shared.random.u32(..=shared.plan.data_bytes_max),
        }
    }

    fn get(&self, handle: HandleId, shared: &mut Shared) -> Get {
        let mut options = if shared.percent(shared.plan.browse_percent) {
            let browses = [
                GetOptions::BROWSE_FIRST,
                GetOptions::BROWSE_NEXT,
                GetOptions::BROWSE_NEXT,
                GetOptions::BROWSE_MSG_UNDER_CURSOR,
                GetOptions::MSG_UNDER_CURSOR,
                GetOptions::MSG_UNDER_CURSOR | GetOptions::SYNCPOINT,
            ];
            pick(&mut shared.random, &browses)
        } else if shared.percent(shared.plan.syncpoint_percent) {
            pick(&mut shared.random, &[GetOptions::SYNCPOINT, GetOptions::SYNCPOINT_IF_PERSISTENT])
        } else {
            GetOptions::NO_SYNCPOINT
        };
        if !options.is_under_cursor() && shared.percent(shared.plan.signal_percent) {
            options = options | GetOptions::SET_SIGNAL;
        }
        if shared.percent(50) {
            options = options | GetOptions::ACCEPT_TRUNCATED_MSG;
        }
        let endless_percent = if options.has(GetOptions::SET_SIGNAL) { 40 } else { 3 };
        let wait_ms = pick(&mut shared.random, &[0, 0, 1, 3, 10]);
        Get {
            handle,
            options,
            wait_ms: (!shared.percent(endless_percent)).then_some(wait_ms),
            msg_id: if shared.percent(5) { self.last_msg_id } else { common_id(5, shared) },
            correl_id: common_id(25, shared),
            buffer_bytes: if shared.percent(15) { 32 } else { u32::MAX },
        }
    }
}

pub fn plain_get(handle: HandleId, options: GetOptions) -> Get {
    let (msg_id, correl_id) = (Id::NONE, Id::NONE);
    Get { handle, options, wait_ms: Some(0), msg_id, correl_id, buffer_bytes: u32::MAX }
}

/// One of a few identifiers that many messages share, or none.
fn common_id(percent: u32, shared: &mut Shared) -> Id {
    if shared.percent(percent) { Id([shared.random.u8(1..=2); 24]) } else { Id::NONE }
}

fn command(shared: &mut Shared) -> Command {
    match shared.random.u8(..10) {
        0..3 => Command::Alter(attributes(shared)),
        3..5 => Command::Clear,
        5..7 => Command::Delete { purge: shared.percent(70) },
        _ => Command::DisplayDepth,
    }
}

fn attributes(shared: &mut Shared) -> Attributes {
    // Without later commands an inhibited queue would stay so.
    let inhibited_percent = shared.plan.command_weight.min(1) * 15;
    Attributes {
        fifo: shared.percent(25),
        max_depth: if !shared.plan.has_long_units && shared.percent(15) {
            6
        } else {
            Attributes::PLAIN.max_depth
        },
        get_inhibited: shared.percent(inhibited_percent),
        put_inhibited: shared.percent(inhibited_percent / 2),
    }
}
