//! Whether a connection may open, put and delete. A handle keeps what it was opened with.

use std::borrow::Cow;

use libmqm_sys as mq;
use mqi::{QueueManagerName, QueueName, Reason};
use mqsc::{Namespace, ObjectType};
use protocol::controller::{Operation, Put};
use security::{Authority, Denial, Identity, ObjectClass, Write, grants, quoted};

use super::Turn;
use super::calls::Caller;
use crate::State;
use crate::state::queue::Lifetime;

impl<'a> Turn<'a> {
    pub(super) fn identity(&self, caller: Caller) -> &'a Identity {
        &self.state.connection(caller.slot).identity
    }

    pub(super) fn authorize(
        &mut self,
        caller: Caller,
        class: ObjectClass,
        name: &str,
        needed: Authority,
    ) -> Result<(), Reason> {
        self.authorize_as(caller, self.identity(caller), class, name, needed)
    }

    pub(super) fn authorize_as(
        &mut self,
        caller: Caller,
        identity: &Identity,
        class: ObjectClass,
        name: &str,
        needed: Authority,
    ) -> Result<(), Reason> {
        let Err(denial) = self.state.grants().check(identity, class, name, needed) else {
            return Ok(());
        };
        let is_plain = needed & (Authority::SETALL | Authority::SETID) == Authority::NONE;
        if class == ObjectClass::Queue && is_plain && self.has_made(identity, name) {
            return Ok(());
        }
        Err(self.deny_call(caller, &denial))
    }

    pub(super) fn deny_call(&mut self, caller: Caller, denial: &Denial) -> Reason {
        let connection = self.state.connection(caller.slot);
        let application = quoted(&connection.application.name);
        let place = match &connection.remote {
            None => format!("{application} (pid {})", connection.application.pid),
            Some(it) => {
                format!("{application} at {} on channel {}", it.address, quoted(&it.channel))
            }
        };
        self.deny(denial, &place)
    }

    /// Whose authority an open or a put1 goes by: the connection's, or the MQOD's alternate user's.
    pub(super) fn acting_for(
        &mut self,
        caller: Caller,
        alternate: Option<&str>,
    ) -> Result<Cow<'a, Identity>, Reason> {
        let Some(user) = alternate else { return Ok(Cow::Borrowed(self.identity(caller))) };
        self.authorize(caller, ObjectClass::QueueManager, "", Authority::ALTUSR)?;
        Ok(Cow::Owned(Identity::stamped(&self.state.security.directory, user)))
    }

    /// A temporary queue needs no record for its creator, whose handle lasts as long as it does.
    fn has_made(&self, identity: &Identity, name: &str) -> bool {
        let state = self.state;
        let queue = name.parse().ok().and_then(|name| state.queues.named(name));
        queue.is_some_and(|(_, queue)| {
            queue.settings.lifetime == Lifetime::Temporary
                && queue.users.handles.iter().any(|key| {
                    state.handles[key].is_creator
                        && state.connection(key.0).identity.user() == identity.user()
                })
        })
    }

    /// Gives a new object's maker every authority on it.
    pub(super) fn grant_ownership(
        &mut self,
        identity: &Identity,
        class: ObjectClass,
        name: &str,
    ) -> Option<Operation> {
        let write = || grants::ownership(identity.user(), class, name);
        (!identity.is_administrator()).then(|| self.save_grant(write()))
    }

    /// So that a later object of the same name does not inherit them.
    pub(super) fn forget_grants(&mut self, class: ObjectClass, name: &str) -> Vec<Operation> {
        let writes = self.state.grants().forget(class, name);
        writes.into_iter().map(|write| self.save_grant(write)).collect()
    }

    fn save_grant(&mut self, (key, record): Write) -> Operation {
        self.save_object(Namespace::AuthorityRecord, &key, record)
    }

    /// An alias or a remote queue's definition is judged by its own name. A queue on another queue
    /// manager needs authority on that one's RQMNAME, or on the local object of its name.
    pub(super) fn authorize_queue(
        &mut self,
        caller: Caller,
        identity: &Identity,
        (queue, manager): (QueueName, Option<QueueManagerName>),
        needed: Authority,
    ) -> Result<(), Reason> {
        let state = self.state;
        if identity.is_administrator() {
            return Ok(());
        }
        let Some(manager) = manager.filter(|&name| !state.leads_here(name)) else {
            return self.authorize_as(caller, identity, ObjectClass::Queue, queue.as_str(), needed);
        };
        let name = manager.as_str();
        let by_namesake = state.queues.named(manager.into()).is_some()
            && state.grants().check(identity, ObjectClass::Queue, name, needed).is_ok();
        if by_namesake {
            return Ok(());
        }
        self.authorize_as(caller, identity, ObjectClass::RemoteQueueManager, name, needed)
    }

    /// A report is put for whoever asks for it, so they must be able to put it themselves. It is
    /// checked now, since it may be made later and elsewhere.
    pub(super) fn authorize_reports(
        &mut self,
        caller: Caller,
        put: &Put,
        may_leave: bool,
    ) -> Result<(), Reason> {
        let Some(wanted) = put.extras.as_ref().and_then(|it| it.wanted_reports) else {
            return Ok(());
        };
        let identity = self.identity(caller);
        let made_here = mq::MQRO_COA | mq::MQRO_COD | mq::MQRO_EXPIRATION;
        if identity.is_administrator() || (!may_leave && wanted.options & made_here == 0) {
            return Ok(());
        }
        // A report with no valid destination would go to the dead-letter queue.
        let queue =
            QueueName::from_field(&wanted.reply_to).map_err(|_| Reason::MISSING_REPLY_TO_Q)?;
        let manager = QueueManagerName::from_field(&wanted.reply_to_manager)
            .map_err(|_| Reason::UNKNOWN_REMOTE_Q_MGR)?;
        self.authorize_queue(caller, identity, (queue, Some(manager)), Authority::PUT)
    }
}

impl State {
    /// Whether it is this queue manager's name, or an alias by which any local queue is reached.
    fn leads_here(&self, manager: QueueManagerName) -> bool {
        let alias = self.queues.named(manager.into()).map(|(_, it)| &it.definition.attributes);
        let alias = alias.filter(|it| it.object_type() == ObjectType::RemoteQueue);
        self.is_own_name(manager)
            || alias.is_some_and(|it| {
                it.text("RQMNAME").parse().map_or(true, |it| self.is_own_name(it))
            })
    }
}
