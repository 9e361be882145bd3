//! Open queues.

use std::sync::Arc;

use mqi::{GetOptions, Id, OpenOptions, QueueManagerName, QueueName, Reason};
use protocol::controller::{Get, GroupMatch, Open};
use protocol::ids::{HandleId, SyncId};
use serde::{Deserialize, Serialize};

use super::message::{Rank, Status};
use super::queue::Settings;
use super::route::{Destination, Route};
use super::{Indexing, State};
use crate::slab::Slot;

/// A connection and one of its handles.
pub type HandleKey = (Slot, HandleId);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Handle {
    /// What was opened: an alias, a remote queue's definition, or the local queue itself.
    pub named: Slot,
    pub queue: Slot,
    pub remote: Option<Arc<Destination>>,
    /// The names that were opened, if the cluster is to choose for them again at each put.
    pub unbound: Option<Box<(QueueName, Option<QueueManagerName>)>>,
    pub options: OpenOptions,
    pub exclusive: bool,
    /// Opening it made its dynamic queue.
    pub is_creator: bool,
    pub selector: Option<Arc<str>>,
    pub cursor: Option<Cursor>,
    pub scan: Option<Scan>,
    /// A TCP client's last signal, which is told again on each new link.
    pub fired: Option<(SyncId, Reason)>,
}

/// The message last browsed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cursor {
    pub message: Slot,
    pub rank: Rank,
    pub locks: bool,
}

/// How far a search that no index serves has got, so that it is sliced and is not repeated.
/// Nothing from `start` to `position` is what it seeks. A message that arrives there winds it back.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scan {
    pub sought: Sought,
    pub start: Rank,
    pub position: Rank,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sought(Id, Id, Option<GroupMatch>, GetOptions);

impl Sought {
    pub fn by(get: &Get) -> Self {
        Self(get.msg_id, get.correl_id, get.group, get.options.wholeness())
    }
}

impl Handle {
    pub fn new(route: Route, open: Open, settings: &Settings) -> Self {
        let Route { named, queue, remote, choice } = route;
        let unbound =
            choice.filter(|it| !it.is_fixed).map(|_| Box::new((open.queue, open.queue_manager)));
        let options = open.options;
        let exclusive = options.has(OpenOptions::INPUT_EXCLUSIVE)
            || (options.has(OpenOptions::INPUT_AS_Q_DEF) && settings.default_exclusive)
            || (options.is_input() && !settings.shareable);
        let selector = open.selector.map(Arc::from);
        Self {
            named,
            queue,
            remote,
            unbound,
            options,
            exclusive,
            is_creator: false,
            selector,
            cursor: None,
            scan: None,
            fired: None,
        }
    }

    pub fn route(&self) -> Route {
        Route { named: self.named, queue: self.queue, remote: self.remote.clone(), choice: None }
    }
}

impl State {
    /// The message that a handle has locked.
    pub(crate) fn locked_by(&self, key: HandleKey) -> Option<Slot> {
        let cursor = self.handles[&key].cursor.filter(|cursor| cursor.locks)?;
        let message = &self.messages.slab.get(cursor.message)?.message;
        (message.rank() == cursor.rank && message.status == Status::Locked)
            .then_some(cursor.message)
    }

    pub(super) fn set_handle(&mut self, key: HandleKey, handle: Option<Handle>) {
        if let Some(old) = self.handles.remove(&key) {
            self.index_handle(key, &old, Indexing::Remove);
        }
        if let Some(handle) = handle {
            self.index_handle(key, &handle, Indexing::Add);
            self.handles.insert(key, handle);
        }
    }

    pub(super) fn set_cursor(&mut self, key: HandleKey, cursor: Option<Cursor>) {
        self.handles.entry(key).and_modify(|handle| handle.cursor = cursor);
    }

    pub(super) fn set_scan(&mut self, key: HandleKey, scan: Scan) {
        if let Some(handle) = self.handles.get_mut(&key)
            && handle.scan.replace(scan).is_none()
        {
            self.queues.slab[handle.queue].users.scanning.insert(key);
        }
    }

    fn index_handle(&mut self, key: HandleKey, handle: &Handle, indexing: Indexing) {
        indexing.member(&mut self.queues.slab[handle.named].users.handles, key);
        let users = &mut self.queues.slab[handle.queue].users;
        indexing.member(&mut users.handles, key);
        indexing.count(&mut users.inputs, handle.options.is_input());
        indexing.count(&mut users.exclusive_inputs, handle.exclusive);
        indexing.count(&mut users.outputs, handle.options.has(OpenOptions::OUTPUT));
        if handle.scan.is_some() {
            indexing.member(&mut users.scanning, key);
        }
        indexing.count(&mut self.connections.slab[key.0].handles, 1_u64);
        self.index_managed_queue(handle.queue);
    }
}
