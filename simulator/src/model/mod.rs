//! The reference model: queues as one plain list, which every reply must agree with.
//!
//! It shares no code with the state machine. After each checkpoint it looks only at how far each
//! call has got, which tells it *when* the call takes effect, and works out for itself what the
//! reply may be. A client must then receive that same reply, with the right bytes.

mod calls;
mod commands;
mod contents;
mod durable;
mod gets;
mod signals;

use std::collections::{BTreeMap, BTreeSet};

use mqi::Id;
use protocol::controller::{Reply, SignalId, ToController};
use protocol::ids::{ConnectionId, HandleId, JobNumber, SyncId};
use queues::inspection::Stage;
use queues::{Input, Now, State};

use self::contents::{Contents, Rank};
use self::durable::Durable;
use self::gets::Search;
use self::signals::Signal;
use crate::Reached;
use crate::plan::Plan;
use crate::requests::{Put, Queue, Request, Tag};
use crate::shared::Arenas;

#[derive(Default)]
pub struct Model {
    pub reached: Reached,
    pub may_lack_disk: bool,
    may_lack_memory: bool,
    unit_messages_max: usize,
    now_us: u64,
    last_number: u64,
    contents: Contents,
    durable: Durable,
    connections: BTreeMap<ConnectionId, Connection>,
    signals: BTreeMap<SignalId, Signal>,
    /// The newest generation that the controller has heard of, by instance.
    cache_generations: BTreeMap<u16, u32>,
    signal_generations: BTreeMap<u16, u32>,
    last_signal_job: JobNumber,
    generated_msg_ids: BTreeSet<Id>,
    /// How often each message has been got under syncpoint.
    takings: BTreeMap<Tag, i32>,
    /// How far an expiry may have moved on its way through the disk.
    drift_us: u64,
}

#[derive(Default)]
struct Connection {
    life: Life,
    has_client: bool,
    /// An incarnation has ended during its life.
    has_outlived: bool,
    handles: BTreeMap<HandleId, Handle>,
    call: Option<Call>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Life {
    #[default]
    Unborn,
    Open,
    Closing,
    Closed,
    /// It belonged to an earlier incarnation.
    Outlived,
}

#[derive(Clone, Copy)]
struct Handle {
    queue: Queue,
    cursor: Option<Rank>,
}

#[derive(Debug)]
struct Call {
    sync: SyncId,
    request: Request,
    progress: Progress,
    search: Option<Search>,
    reply: Option<Reply>,
    /// The put whose message the reply names.
    delivered: Option<Put>,
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Progress {
    Asked,
    Stalled,
    Waiting,
    Staging,
    Syncing,
    Settling,
    Answered,
    Received,
}

impl Model {
    pub fn new(plan: &Plan) -> Self {
        Self {
            may_lack_memory: plan.has_small_caches,
            unit_messages_max: plan.unit_messages_max,
            ..Self::default()
        }
    }

    pub fn new_tag(&mut self) -> Tag {
        self.next_number()
    }

    fn next_number(&mut self) -> u64 {
        self.last_number += 1;
        self.last_number
    }

    pub fn connect(&mut self, id: ConnectionId) {
        self.connections.insert(id, Connection { has_client: true, ..Connection::default() });
    }

    pub fn gone(&mut self, id: ConnectionId) {
        self.connection(id).has_client = false;
    }

    pub fn asked(&mut self, id: ConnectionId, sync: SyncId, request: Request) {
        let progress = Progress::Asked;
        self.connection(id).call =
            Some(Call { sync, request, progress, search: None, reply: None, delivered: None });
    }

    pub fn received(&mut self, id: ConnectionId, reply: &Reply, body: &[u8]) {
        let call = self.call(id);
        assert!(call.progress == Progress::Answered, "{id} is answered too soon: {call:?}");
        assert!(call.reply.as_ref() == Some(reply), "{id} is told {reply:?} of {call:?}");
        let expected = call.delivered.map(|put| put.body()).unwrap_or_default();
        assert!(body == expected, "{id} receives the wrong bytes for {call:?}");
        call.progress = Progress::Received;
    }

    pub fn is_in_long_commit(&self) -> bool {
        let is_committing = |id: &ConnectionId, call: &Call| {
            matches!(call.request, Request::Commit)
                && call.progress < Progress::Answered
                && self.unit(*id).count() > 128
        };
        self.open_calls().any(|(id, call)| is_committing(&id, call))
    }

    fn open_calls(&self) -> impl Iterator<Item = (ConnectionId, &Call)> {
        let open = self.connections.iter().filter(|(_, it)| it.life == Life::Open);
        open.filter_map(|(&id, connection)| Some((id, connection.call.as_ref()?)))
    }

    fn connection(&mut self, id: ConnectionId) -> &mut Connection {
        self.connections.get_mut(&id).expect("the connection is known")
    }

    fn call(&mut self, id: ConnectionId) -> &mut Call {
        self.connection(id).call.as_mut().expect("the client has made a call")
    }

    /// Follows one checkpoint.
    pub fn observe(&mut self, input: &Input, state: &State, now: Now, arenas: &Arenas) {
        self.now_us = now.steady_us;
        match *input {
            Input::Message(_, ToController::CacheUp { arena, .. }) => {
                raise(&mut self.cache_generations, arena.instance, arena.generation);
            }
            Input::Message(_, ToController::SignalManagerUp { instance, generation, .. }) => {
                raise(&mut self.signal_generations, instance, generation);
            }
            Input::Message(_, ToController::Attach { link, unanswered, .. }) => {
                self.put_back(link.connection, unanswered, state);
            }
            _ => {}
        }
        let living = self.connections.iter().filter(|(_, it)| !it.is_over());
        for id in living.map(|(&id, _)| id).collect::<Vec<_>>() {
            match state.stage_of(id) {
                Some((_, Stage::Closing)) => self.begin_closing(id),
                Some((sync, stage)) => {
                    self.connection(id).life = Life::Open;
                    self.follow_call(id, sync, stage, arenas);
                }
                None => self.finish_closing(id),
            }
        }
        self.follow_signals(state);
    }

    fn begin_closing(&mut self, id: ConnectionId) {
        let connection = self.connection(id);
        if std::mem::replace(&mut connection.life, Life::Closing) != Life::Closing {
            assert!(connection.is_leaving() || !connection.has_client, "{id} is closed unasked");
            self.release(id, false);
        }
    }

    fn finish_closing(&mut self, id: ConnectionId) {
        let connection = self.connection(id);
        if connection.life == Life::Unborn {
            return;
        }
        assert!(connection.life == Life::Closing, "{id} has vanished");
        connection.life = Life::Closed;
        let handles = std::mem::take(&mut connection.handles);
        if connection.is_leaving() {
            let call = self.call(id);
            (call.progress, call.reply) = (Progress::Answered, Some(Reply::Done));
        }
        handles.into_keys().for_each(|handle| self.close_signals(id, handle));
    }

    /// Long work goes in slices, so counts are between two values while it lasts.
    fn is_releasing(&self) -> bool {
        self.connections.values().any(|connection| connection.life == Life::Closing)
            || self.open_calls().any(|(_, call)| call.progress == Progress::Settling)
    }
}

impl Connection {
    fn is_over(&self) -> bool {
        matches!(self.life, Life::Closed | Life::Outlived)
    }

    fn is_leaving(&self) -> bool {
        matches!(self.call, Some(Call { request: Request::Disconnect, .. }))
    }
}

fn raise(generations: &mut BTreeMap<u16, u32>, instance: u16, generation: u32) {
    let known = generations.entry(instance).or_default();
    *known = generation.max(*known);
}
