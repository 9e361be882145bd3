//! IBM's name resolution: from a queue and a queue manager to a local queue, and a destination
//! beyond it. Each kind of definition is passed at most once, so there are no loops.

use std::sync::Arc;

use libmqm_sys as mq;
use mqi::{OpenOptions, QueueManagerName, QueueName, Reason};
use mqsc::ObjectType;

use super::Turn;
use super::calls::{Caller, Refusal, ensure};
use crate::State;
use crate::slab::Slot;
use crate::state::queue::Queue;
use crate::state::route::{Destination, Route};

const REMOTE_Q_NAME_ERROR: Reason = Reason(mq::MQRC_REMOTE_Q_NAME_ERROR);

/// The reasons for a transmission queue that is missing, is not local, or has another USAGE.
type Faults = [i32; 3];
const STATED: Faults =
    [mq::MQRC_UNKNOWN_XMIT_Q, mq::MQRC_XMIT_Q_TYPE_ERROR, mq::MQRC_XMIT_Q_USAGE_ERROR];
const DEFAULT: Faults =
    [mq::MQRC_UNKNOWN_DEF_XMIT_Q, mq::MQRC_DEF_XMIT_Q_TYPE_ERROR, mq::MQRC_DEF_XMIT_Q_USAGE_ERROR];

#[derive(Clone, Copy)]
pub(super) enum Asker {
    Open(Caller, OpenOptions),
    Put1(Caller),
    /// For a report or a publication, which cannot wait.
    QueueManager,
}

/// What a remote queue definition says.
struct RemoteDefinition {
    queue: Option<QueueName>,
    queue_manager: Option<QueueManagerName>,
    transmission_queue: Option<QueueName>,
}

impl RemoteDefinition {
    fn of(object: &Queue) -> Option<Self> {
        let attributes = &object.definition.attributes;
        (object.object_type() == ObjectType::RemoteQueue).then(|| Self {
            queue: attributes.text("RNAME").parse().ok(),
            queue_manager: attributes.text("RQMNAME").parse().ok(),
            transmission_queue: attributes.text("XMITQ").parse().ok(),
        })
    }
}

impl Turn<'_> {
    pub(super) fn resolve(
        &mut self,
        asker: Asker,
        queue: QueueName,
        queue_manager: Option<QueueManagerName>,
    ) -> Result<Route, Refusal> {
        match queue_manager {
            None => self.resolve_queue(asker, queue, true),
            Some(own) if self.state.is_own_name(own) => self.resolve_queue(asker, queue, false),
            Some(other) => self.resolve_manager(asker, queue, other),
        }
    }

    /// `may_roam` lets the cluster choose an instance elsewhere.
    fn resolve_queue(
        &mut self,
        asker: Asker,
        name: QueueName,
        may_roam: bool,
    ) -> Result<Route, Refusal> {
        let queues = &self.state.queues;
        let found = queues.named(name);
        if may_roam && let Some(route) = self.cluster_queue(asker, name, found.map(|it| it.0))? {
            return Ok(route);
        }
        let (named, object) = found.ok_or(Reason::UNKNOWN_OBJECT_NAME)?;
        if object.object_type() != ObjectType::AliasQueue {
            return self.resolve_object(asker, named, Reason::Q_TYPE_ERROR);
        }
        if object.is_topic_alias() {
            // It is opened as a queue only to inquire about it or set it.
            let reads = |it: OpenOptions| it.is_input() || it.has(OpenOptions::BROWSE);
            let inspects = matches!(asker, Asker::Open(_, options) if !reads(options));
            ensure(inspects, Reason::ALIAS_BASE_Q_TYPE_ERROR)?;
            return Ok(Route::local(named));
        }
        let target = object.settings.target.ok_or(Reason::UNKNOWN_ALIAS_BASE_Q)?;
        let base = queues.named(target).map(|(slot, _)| slot);
        // MQSET is for the alias itself, wherever its target is.
        let roamer = match asker {
            Asker::Open(caller, options) => Asker::Open(caller, options.without(OpenOptions::SET)),
            putter => putter,
        };
        if let Some(route) = self.cluster_queue(roamer, target, base)? {
            return Ok(route.through(named));
        }
        let base = base.ok_or(Reason::UNKNOWN_ALIAS_BASE_Q)?;
        let mut route = self.resolve_object(asker, base, Reason::ALIAS_BASE_Q_TYPE_ERROR)?;
        if let Some(remote) = &mut route.remote {
            Arc::make_mut(remote).via = Some(target);
        }
        Ok(route.through(named))
    }

    /// A local queue or a remote queue's definition. Any other type fails with `wrong_type`.
    fn resolve_object(
        &mut self,
        asker: Asker,
        slot: Slot,
        wrong_type: Reason,
    ) -> Result<Route, Refusal> {
        let object = &self.state.queues.slab[slot];
        let Some(definition) = RemoteDefinition::of(object) else {
            ensure(object.object_type() == ObjectType::LocalQueue, wrong_type)?;
            return Ok(Route::local(slot));
        };
        if let Asker::Open(_, options) = asker {
            let reads = options.is_input() || options.has(OpenOptions::BROWSE);
            ensure(!reads, Reason::OPTION_NOT_VALID_FOR_TYPE)?;
            if !options.has(OpenOptions::OUTPUT) {
                return Ok(Route::local(slot));
            }
        }
        let queue = definition.queue.ok_or(REMOTE_Q_NAME_ERROR)?;
        let route = match definition.queue_manager {
            None => self.cluster_queue(asker, queue, None)?,
            Some(own) if self.state.is_own_name(own) => None,
            Some(other) => Some(self.leave(asker, queue, other, definition.transmission_queue)?),
        };
        Ok(route.ok_or(Reason::UNKNOWN_REMOTE_Q_MGR)?.through(slot))
    }

    fn resolve_manager(
        &mut self,
        asker: Asker,
        queue: QueueName,
        queue_manager: QueueManagerName,
    ) -> Result<Route, Refusal> {
        let namesake = self.state.queues.named(queue_manager.into());
        let alias = namesake.and_then(|(slot, object)| Some((slot, RemoteDefinition::of(object)?)));
        let route = match alias {
            None => self.leave(asker, queue, queue_manager, None)?,
            Some((_, RemoteDefinition { queue: Some(_), .. })) => {
                return Err(Reason::UNKNOWN_REMOTE_Q_MGR.into());
            }
            Some((slot, RemoteDefinition { queue_manager, transmission_queue, .. })) => {
                let is_inhibited = self.state.queues.slab[slot].settings.put_inhibited;
                match queue_manager.filter(|&name| !self.state.is_own_name(name)) {
                    Some(other) => {
                        self.leave(asker, queue, other, transmission_queue)?.through(slot)
                    }
                    None if is_inhibited => return Err(Reason::PUT_INHIBITED.into()),
                    None => return self.resolve_queue(asker, queue, queue_manager.is_none()),
                }
            }
        };
        if let Asker::Open(_, options) = asker {
            let others = OpenOptions::BROWSE | OpenOptions::INQUIRE | OpenOptions::SET;
            ensure(!options.is_input() && !options.has(others), Reason::OPTION_NOT_VALID_FOR_TYPE)?;
        }
        Ok(route)
    }

    /// The way out: the transmission queue that is `stated`, or one that is named after the queue
    /// manager, or the cluster, or DEFXMITQ.
    fn leave(
        &mut self,
        asker: Asker,
        queue: QueueName,
        queue_manager: QueueManagerName,
        stated: Option<QueueName>,
    ) -> Result<Route, Refusal> {
        let (state, destination) = (self.state, Destination::new(queue, Some(queue_manager)));
        let namesake = Some(queue_manager.into()).filter(|&name| {
            let found = state.queues.named(name);
            found.is_some_and(|(_, object)| object.object_type() == ObjectType::LocalQueue)
        });
        if let Some(name) = stated.or(namesake) {
            return Ok(destination.by(state.transmission_queue(name, STATED)?));
        }
        if let Some(route) = self.cluster_manager(asker, queue, queue_manager)? {
            return Ok(route);
        }
        let default = state.manager_queue("DEFXMITQ").ok_or(Reason::UNKNOWN_REMOTE_Q_MGR)?;
        Ok(destination.by(state.transmission_queue(default, DEFAULT)?))
    }
}

impl State {
    pub(super) fn is_own_name(&self, name: QueueManagerName) -> bool {
        self.manager.as_ref().is_some_and(|manager| manager.name == name)
    }

    /// The queue that one of the queue manager's attributes names.
    pub(super) fn manager_queue(&self, keyword: &str) -> Option<QueueName> {
        self.manager.as_ref()?.attributes.text(keyword).parse().ok()
    }

    fn transmission_queue(&self, name: QueueName, faults: Faults) -> Result<Slot, Reason> {
        let [unknown, wrong_type, wrong_usage] = faults.map(Reason);
        let (slot, queue) = self.queues.named(name).ok_or(unknown)?;
        ensure(queue.object_type() == ObjectType::LocalQueue, wrong_type)?;
        ensure(queue.settings.is_transmission, wrong_usage).map(|()| slot)
    }

    /// What a ReplyToQ stands for, if it names a reply-to alias.
    pub(super) fn reply_to_alias(&self, name: QueueName) -> Option<(QueueName, QueueManagerName)> {
        let definition = RemoteDefinition::of(self.queues.named(name)?.1)?;
        let own = self.manager.as_ref()?.name;
        Some((definition.queue?, definition.queue_manager.unwrap_or(own)))
    }

    /// The queue and queue manager that a caller is told of. None is this queue manager.
    pub(super) fn resolved_names(
        &self,
        route: &Route,
        wants_local: bool,
    ) -> (QueueName, Option<QueueManagerName>) {
        match &route.remote {
            Some(remote) if !wants_local => (remote.queue, remote.queue_manager),
            _ => (self.queues.slab[route.queue].definition.name, None),
        }
    }
}
