//! MQSC commands that change definitions.

use mqi::QueueName;
use mqsc::{Attributes, Changes, Command, ObjectType, Response, Value};
use protocol::controller::{Operation, Reply};
use protocol::stored::Key;

use super::Turn;
use super::calls::{Caller, Handled, Refusal};
use crate::creation::{ALTERED, CREATED, default_queue, stamp};
use crate::slab::Slot;
use crate::state::Change;
use crate::state::connection::{AfterSync, CallState};
use crate::state::manager::Manager;
use crate::state::queue::{Definition, Queue};
use crate::{SLICE, stored};

const QUEUES_MAX: usize = 1_000_000;

/// What to make durable and then answer, or the answer to a command that changed nothing.
type Defined = Result<(Vec<Operation>, Response), Response>;

impl<'a> Turn<'a> {
    pub(super) fn command(&mut self, caller: Caller, text: &str, after: Option<&str>) -> Handled {
        let defined = match mqsc::parse(text) {
            Err(error) => Err(error.response()),
            Ok(
                Command::DefineQueue { object_type, .. }
                | Command::AlterQueue { object_type, .. }
                | Command::DeleteQueue { object_type, .. },
            ) if object_type != ObjectType::LocalQueue => {
                Err(Response::refused(&format!("{} is not supported", object_type.keyword())))
            }
            Ok(Command::DefineQueue { name, like, replace, changes, .. }) => {
                match self.find_room(text.len() as u64) {
                    Ok(()) => self.define_queue(name, like, replace, &changes),
                    Err(Refusal::Fail(_)) => Err(Response::refused("the journal's disk is full")),
                    Err(again) => return Err(again),
                }
            }
            Ok(Command::AlterQueue { name, changes, .. }) => self.alter_queue(name, &changes),
            Ok(Command::ClearQueue { name }) => self.clear_queue(name),
            Ok(Command::DeleteQueue { name, ignore_missing: true, .. })
                if self.state.queues.named(name).is_none() =>
            {
                Err(Response::queue_deleted(name))
            }
            Ok(Command::DeleteQueue { name, purge, .. }) => self.delete_queue(name, purge),
            Ok(Command::AlterQueueManager { changes }) => self.alter_manager(&changes),
            Ok(Command::PingQueueManager) => Err(Response::pinged()),
            Ok(display) => {
                let (response, more) = self.state.display(&display, after);
                self.answer(caller, reply(response, more));
                return Ok(());
            }
        };
        match defined {
            Ok((operations, response)) => {
                let (job, answer) = (self.write(operations, None), reply(response, None).into());
                self.set_call(caller, CallState::Syncing { job, then: AfterSync::Nothing, answer });
            }
            Err(response) => self.answer(caller, reply(response, None)),
        }
        Ok(())
    }

    fn existing(&self, name: QueueName) -> Result<(Slot, &'a Queue), Response> {
        self.state.queues.named(name).ok_or_else(|| Response::not_found(name.as_str()))
    }

    fn define_queue(
        &mut self,
        name: QueueName,
        like: Option<QueueName>,
        replace: bool,
        changes: &Changes,
    ) -> Defined {
        let queues = &self.state.queues;
        let model = match like {
            Some(like) => Some(self.existing(like)?),
            None => queues.named(default_queue()),
        };
        let mut attributes = match model {
            Some((_, model)) => model.definition.attributes.clone(),
            None => Attributes::new(ObjectType::LocalQueue),
        };
        let (slot, id) = match queues.named(name) {
            Some(_) if !replace => return Err(Response::already_exists(name)),
            Some((slot, Queue { definition, .. })) => {
                for keyword in CREATED {
                    let created = definition.attributes.text(keyword).to_owned();
                    attributes.set(keyword, Value::Text(created));
                }
                (slot, definition.id)
            }
            None if queues.by_name.len() >= QUEUES_MAX => {
                return Err(Response::refused(&format!("there are {QUEUES_MAX} queues already")));
            }
            None => {
                stamp(&mut attributes, CREATED, self.now.unix_ms);
                (queues.slab.free_slot(), self.next_number())
            }
        };
        let attributes = self.altered(attributes, changes);
        let saved = self.save_queue(slot, Definition { id, name, attributes, deleted: false });
        Ok((vec![saved], Response::queue_created(name)))
    }

    fn alter_queue(&mut self, name: QueueName, changes: &Changes) -> Defined {
        let (slot, queue) = self.existing(name)?;
        let attributes = self.altered(queue.definition.attributes.clone(), changes);
        let saved = self.save_queue(slot, Definition { attributes, ..queue.definition });
        Ok((vec![saved], Response::queue_changed(name)))
    }

    /// An empty twin takes the queue's name, so the command is one short write whatever the depth.
    fn clear_queue(&mut self, name: QueueName) -> Defined {
        let (mut operations, _) = self.delete_queue(name, true)?;
        let twin =
            Definition { id: self.next_number(), ..self.existing(name)?.1.definition.clone() };
        operations.push(self.save_queue(self.state.queues.slab.free_slot(), twin));
        Ok((operations, Response::queue_cleared(name)))
    }

    fn delete_queue(&mut self, name: QueueName, purge: bool) -> Defined {
        let (slot, queue) = self.existing(name)?;
        if queue.is_in_use() {
            return Err(Response::in_use(name));
        }
        if queue.contents.depth > 0 && !purge {
            return Err(Response::not_empty(name));
        }
        let definition = Definition { deleted: true, ..queue.definition.clone() };
        self.record(Change::Queue(slot, Some(definition)));
        Ok((
            vec![Operation::Delete(Key::queue(queue.definition.id))],
            Response::queue_deleted(name),
        ))
    }

    fn alter_manager(&mut self, changes: &Changes) -> Defined {
        let Manager { name, attributes } =
            self.state.manager.clone().ok_or_else(|| Response::not_found("QMGR"))?;
        let attributes = self.altered(attributes, changes);
        let saved = Operation::Put(Key::MANAGER, stored::object(name.field(), &attributes));
        self.record(Change::Manager(Manager { name, attributes }));
        Ok((vec![saved], Response::queue_manager_changed()))
    }

    fn altered(&self, mut attributes: Attributes, changes: &Changes) -> Attributes {
        attributes.apply(changes);
        stamp(&mut attributes, ALTERED, self.now.unix_ms);
        attributes
    }

    fn save_queue(&mut self, slot: Slot, definition: Definition) -> Operation {
        let value = stored::object(definition.name.field(), &definition.attributes);
        let saved = Operation::Put(Key::queue(definition.id), value);
        if let Some(queue) = self.state.queues.slab.get(slot)
            && definition.attributes.text("GET") == "DISABLED"
        {
            queue.users.waiters.iter().for_each(|waiter| self.rouse(waiter.connection));
        }
        self.record(Change::Queue(slot, Some(definition)));
        saved
    }

    /// One slice of emptying a deleted queue, and at last removing it.
    pub(super) fn purge(&mut self, queue: Slot) {
        let messages = self.state.matching(queue, Default::default(), Default::default());
        if messages.take(SLICE).map(|(slot, _)| self.discard(slot)).count() == 0 {
            self.record(Change::Queue(queue, None));
        }
    }
}

fn reply(response: Response, more: Option<String>) -> Reply {
    Reply::Command { outcome: response.outcome, text: response.text, more }
}
