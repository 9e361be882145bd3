//! MQSC commands that change definitions.

use mqi::{QueueName, Reason};
use mqsc::{Attributes, Changes, Command, ObjectType, Outline, Response};
use protocol::controller::{Operation, Reply};
use protocol::stored::Key;

use super::Turn;
use super::calls::{Caller, Handled, Refusal};
use super::paging::Row;
use crate::creation::{ALTERED, CREATED, default_queue, stamp};
use crate::slab::Slot;
use crate::state::Change;
use crate::state::administration::Fate;

use crate::state::manager::Manager;
use crate::state::queue::{Definition, Lifetime, QUEUES_MAX, Queue, Settings};
use crate::{SLICE, State, stored};

type Named = (ObjectType, QueueName);

/// What to make durable and then answer, or the answer to a command that changed nothing.
pub(super) type Defined = Result<(Vec<Operation>, Response), Response>;

/// What a redefinition leaves as it was.
const KEPT: [&str; 3] = [CREATED[0], CREATED[1], "DEFTYPE"];

impl<'a> Turn<'a> {
    pub(super) fn command(
        &mut self,
        caller: Caller,
        (text, after): (&str, Option<&str>),
        on_behalf: Option<&str>,
    ) -> Handled {
        let command = match mqsc::parse(text) {
            Ok(command) => command,
            Err(error) => return self.answer_command(caller, Err(error.response())),
        };
        let outline = Outline::of(text).expect("the command has parsed");
        if let Err(response) = self.authorize_command(caller, on_behalf, &outline) {
            return self.answer_command(caller, Err(response));
        }
        if matches!(command, Command::DefineQueue { .. } | Command::DefineObject { .. }) {
            match self.find_room(text.len() as u64) {
                Err(Refusal::Fail(_)) => {
                    let full = Response::refused("the journal's disk is full");
                    return self.answer_command(caller, Err(full));
                }
                found => found?,
            }
        }
        let state = self.state;
        let mut defined = match command {
            Command::Security(command) => return self.security_command(caller, command, after),
            Command::DefineQueue { object_type, name, like, replace, changes } => {
                self.define_queue((object_type, name), like, replace, &changes)
            }
            Command::AlterQueue { object_type, name, changes } => {
                self.alter_queue((object_type, name), &changes)
            }
            Command::ClearQueue { name } => self.clear_queue(name),
            Command::DeleteQueue { name, ignore_missing: true, .. }
                if state.queues.named(name).is_none() =>
            {
                Err(Response::queue_deleted(name))
            }
            Command::DeleteQueue { object_type, name, purge, .. } => {
                self.delete_queue((object_type, name), purge)
            }
            Command::DisplayQueues(display) | Command::DisplayQueueStatus(display) => {
                return self.show(caller, &display, after, |at| state.all_queue_rows(&display, at));
            }
            Command::DisplayQueueHandles(display) => {
                return self.show(caller, &display, after, |at| state.handle_rows(&display, at));
            }
            Command::AlterQueueManager { changes } => self.alter_manager(&changes),
            Command::DisplayQueueManager(display) => {
                let row = state.manager.iter().map(|it| Row::new(it.name.as_str(), &it.attributes));
                return self.show(caller, &display, after, |_| row);
            }
            Command::Channel(command) => return self.channel_command(caller, &command, after),
            Command::Connection(command) => {
                return self.connection_command(caller, &command, after);
            }
            Command::Listener(command) => return self.listener_command(caller, &command, after),
            Command::Topics(command) => return self.topics_command(caller, &command, after),
            Command::ControlCommandServer { stops } => self.control_command_server(stops),
            Command::ResetStatistics(display) => {
                return self.reset_statistics(caller, &display, after);
            }
            Command::Cluster(command) => return self.cluster_command(caller, command, after),
            Command::PingQueueManager => Err(Response::pinged()),
            Command::DefineObject { object_type, name, like, replace, changes } => {
                self.define_object((object_type, &name), like.as_deref(), replace, &changes)
            }
            Command::AlterObject { object_type, name, changes } => {
                self.alter_object((object_type, &name), &changes)
            }
            Command::DeleteObject { namespace, name, ignore_missing } => {
                self.delete_object((namespace, &name), ignore_missing)
            }
            Command::ControlService { action, name, ignore_state } => {
                return self.control_service(caller, (action, &name), ignore_state);
            }
            Command::DisplayServiceStatus(display) => {
                return self.show(caller, &display, after, |at| state.service_status_rows(at));
            }
            Command::DisplayManagerStatus(display) => {
                return self.show(caller, &display, after, |_| state.manager_status_row());
            }
            Command::DisplayObjects(display) => {
                return self.show(caller, &display, after, |at| state.object_rows(&display, at));
            }
        };
        if let Ok((operations, _)) = &mut defined {
            operations.extend(self.follow_command(&outline));
        }
        self.answer_command(caller, defined)
    }

    pub(super) fn answer_command(&mut self, caller: Caller, defined: Defined) -> Handled {
        let (operations, response) = defined.unwrap_or_else(|response| (Vec::new(), response));
        self.answer_when_durable(caller, operations, reply(response, None));
        Ok(())
    }

    fn existing(&self, (object_type, name): Named) -> Result<(Slot, &'a Queue), Response> {
        match self.state.queues.named(name) {
            None => Err(Response::not_found(name.as_str())),
            Some((_, queue)) if queue.object_type() != object_type => {
                Err(Response::wrong_type(name))
            }
            Some(found) => Ok(found),
        }
    }

    fn define_queue(
        &mut self,
        (object_type, name): Named,
        like: Option<QueueName>,
        replace: bool,
        changes: &Changes,
    ) -> Defined {
        let queues = &self.state.queues;
        let model = match like {
            Some(like) => Some(self.existing((object_type, like))?),
            None => self.existing((object_type, default_queue(object_type))).ok(),
        };
        let mut fresh = Attributes::new(object_type);
        let mut attributes =
            model.map_or_else(|| fresh.clone(), |(_, model)| model.definition.attributes.clone());
        stamp(&mut fresh, CREATED, self.now.unix_ms);
        let (slot, id, before) = match queues.named(name) {
            Some(_) if !replace => return Err(Response::already_exists(name)),
            Some(_) => {
                let (slot, Queue { definition, .. }) = self.existing((object_type, name))?;
                (slot, definition.id, &definition.attributes)
            }
            None if queues.has_room() => (queues.slab.free_slot(), self.next_number(), &fresh),
            None => {
                return Err(Response::refused(&format!("there are {QUEUES_MAX} queues already")));
            }
        };
        for keyword in KEPT {
            if object_type.attribute(keyword).is_some_and(|row| row.effect.is_read_only())
                && let Some(value) = before.get(keyword)
            {
                attributes.set(keyword, value.into());
            }
        }
        let attributes = self.altered(attributes, changes);
        let saved = self.save_queue(slot, Definition { id, name, attributes, deleted: false });
        Ok((Vec::from_iter(saved), Response::queue_created(name)))
    }

    fn alter_queue(&mut self, named: Named, changes: &Changes) -> Defined {
        let (slot, queue) = self.existing(named)?;
        let attributes = self.altered(queue.definition.attributes.clone(), changes);
        let saved = self.save_queue(slot, Definition { attributes, ..queue.definition });
        Ok((Vec::from_iter(saved), Response::queue_changed(named.1)))
    }

    /// An empty twin takes the queue's name, so the command is one short write whatever the depth.
    fn clear_queue(&mut self, name: QueueName) -> Defined {
        let named = (ObjectType::LocalQueue, name);
        let (mut operations, _) = self.delete_queue(named, true)?;
        let (id, slot) = (self.next_number(), self.state.queues.slab.free_slot());
        let (_, old) = self.existing(named)?;
        let (twin, counts) =
            (Definition { id, ..old.definition.clone() }, old.contents.statistics.counts);
        operations.extend(self.save_queue(slot, twin));
        self.start_statistics(slot, counts, 0);
        Ok((operations, Response::queue_cleared(name)))
    }

    fn delete_queue(&mut self, named: Named, purge: bool) -> Defined {
        let (slot, queue) = self.existing(named)?;
        if queue.is_in_use() {
            return Err(Response::in_use(named.1));
        }
        if queue.contents.depth > 0 && !purge {
            return Err(Response::not_empty(named.1));
        }
        Ok((Vec::from_iter(self.remove_queue(slot)), Response::queue_deleted(named.1)))
    }

    fn alter_manager(&mut self, changes: &Changes) -> Defined {
        let Manager { name, attributes } =
            self.state.manager.clone().ok_or_else(|| Response::not_found("QMGR"))?;
        let attributes = self.altered(attributes, changes);
        let saved = Operation::Put(Key::MANAGER, stored::object(name.field(), &attributes));
        self.record(Change::Manager(Manager { name, attributes }));
        Ok((vec![saved], Response::queue_manager_changed()))
    }

    pub(super) fn altered(&self, mut attributes: Attributes, changes: &Changes) -> Attributes {
        attributes.apply(changes);
        stamp(&mut attributes, ALTERED, self.now.unix_ms);
        attributes
    }

    /// Takes a queue's name away. Its messages are purged in the background.
    pub(super) fn remove_queue(&mut self, slot: Slot) -> Option<Operation> {
        self.save_queue(
            slot,
            Definition { deleted: true, ..self.state.queues.slab[slot].definition.clone() },
        )
    }

    /// Returns what makes the change durable, unless the queue is temporary.
    pub(super) fn save_queue(&mut self, slot: Slot, definition: Definition) -> Option<Operation> {
        let (settings, key) = (Settings::of(&definition.attributes), Key::queue(definition.id));
        if let Some(queue) = self.state.queues.slab.get(slot)
            && (settings.get_inhibited || definition.deleted)
        {
            for &handle in &queue.users.handles {
                self.rouse(handle.0);
                // A local queue's own signals are many, and are fired in slices.
                if queue.object_type() == ObjectType::AliasQueue
                    && self.state.signals.armed.contains_key(&handle)
                {
                    self.fire(handle, Reason::GET_INHIBITED);
                }
            }
        }
        self.trigger_settings_change(slot, &settings);
        let saved = (settings.lifetime != Lifetime::Temporary).then(|| match definition.deleted {
            true => Operation::Delete(key),
            false => {
                Operation::Put(key, stored::object(definition.name.field(), &definition.attributes))
            }
        });
        self.record(Change::Queue(slot, Some(definition)));
        if self.state.queues.slab.get(slot).is_none() {
            self.start_statistics(slot, Default::default(), 0);
        }
        saved
    }

    /// One slice of emptying a deleted queue, and at last removing it.
    pub(super) fn purge(&mut self, queue: Slot) {
        let messages = self.state.matching(queue, Default::default(), Default::default());
        match messages.take(SLICE).map(|(slot, _)| self.discard(slot)).count() {
            0 => self.record(Change::Queue(queue, None)),
            purged => self.record(Change::Fate(queue, Fate::Purged, purged as u64)),
        }
    }
}

impl State {
    /// A deleted queue that has messages to purge, or that nothing refers to any more.
    pub(super) fn purgeable_queue(&self) -> Option<Slot> {
        self.queues.deleted.iter().copied().find(|&slot| {
            let queue = &self.queues.slab[slot];
            self.matching(slot, Default::default(), Default::default()).next().is_some()
                || (!queue.is_in_use() && queue.contents.loads == 0)
        })
    }
}

pub(super) fn reply(response: Response, more: Option<String>) -> Reply {
    Reply::Command { outcome: response.outcome, text: response.text, more }
}
