//! MQINQ and MQSET.

use mqi::{Attribute, OpenOptions, QueueName, Reason};
use mqsc::{Changes, Namespace, Value};
use protocol::controller::Reply;
use protocol::ids::HandleId;
use protocol::link;
use security::{Authority, ObjectClass};

use super::Turn;
use super::calls::{Caller, Handled, ensure};
use super::display::queue_status;
use crate::state::queue::Definition;

/// Keeps the answer within one message to the agent.
const ANSWER_TEXT_BYTES: usize = 32 * 1024;

impl Turn<'_> {
    pub(super) fn inquire(&mut self, caller: Caller, id: HandleId, selectors: &[i32]) -> Handled {
        let state = self.state;
        let mut elsewhere = None;
        let (name, attributes, queue) = match &state.manager {
            Some(manager) if id == HandleId::MANAGER => {
                self.authorize(caller, ObjectClass::QueueManager, "", Authority::INQ)?;
                (manager.name.as_str(), &manager.attributes, None)
            }
            _ => {
                let handle = self.handle(caller, id)?;
                ensure(handle.options.has(OpenOptions::INQUIRE), Reason::NOT_OPEN_FOR_INQUIRE)?;
                elsewhere = handle.remote.as_deref().filter(|_| handle.named == handle.queue);
                let queue = &state.queues.slab[handle.named];
                (queue.definition.name.as_str(), &queue.definition.attributes, Some(queue))
            }
        };
        let live = |keyword: &str| -> Option<Value> { queue_status(queue?, keyword) };
        let inquired = selectors.iter().map(|&selector| {
            (elsewhere.and_then(|it| it.inquire(selector)))
                .unwrap_or_else(|| attributes.inquire(name, selector, &live))
        });
        self.answer_inquiry(caller, inquired.collect::<Result<_, _>>()?)
    }

    pub(super) fn inquire_definition(
        &mut self,
        caller: Caller,
        (object_type, name): (i32, QueueName),
        selectors: &[i32],
    ) -> Handled {
        let (namespace, class) = match object_type {
            link::Definition::NAMELIST => (Namespace::Namelist, ObjectClass::Namelist),
            link::Definition::PROCESS => (Namespace::Process, ObjectClass::Process),
            _ => return Err(Reason(libmqm_sys::MQRC_OBJECT_TYPE_ERROR).into()),
        };
        let name = name.as_str();
        let object = self.state.objects.get(namespace, name).ok_or(Reason::UNKNOWN_OBJECT_NAME)?;
        self.authorize(caller, class, name, Authority::INQ)?;
        let inquired = selectors.iter().map(|&selector| object.inquire(name, selector, &|_| None));
        self.answer_inquiry(caller, inquired.collect::<Result<_, _>>()?)
    }

    fn answer_inquiry(&mut self, caller: Caller, values: Vec<Attribute>) -> Handled {
        let text_bytes =
            |value: &Attribute| if let Attribute::Text(text) = value { text.len() } else { 0 };
        ensure(
            values.iter().map(text_bytes).sum::<usize>() <= ANSWER_TEXT_BYTES,
            Reason::SELECTOR_LIMIT_EXCEEDED,
        )?;
        self.answer(caller, Reply::Attributes(values));
        Ok(())
    }

    pub(super) fn set(
        &mut self,
        caller: Caller,
        id: HandleId,
        values: &[(i32, Attribute)],
    ) -> Handled {
        ensure(id != HandleId::MANAGER, Reason::NOT_OPEN_FOR_SET)?;
        let handle = self.handle(caller, id)?;
        ensure(handle.options.has(OpenOptions::SET), Reason::NOT_OPEN_FOR_SET)?;
        let queue = &self.state.queues.slab[handle.named];
        let changes = Changes::from_selectors(queue.object_type(), values)?;
        let attributes = self.altered(queue.definition.attributes.clone(), &changes);
        let saved = self.save_queue(handle.named, Definition { attributes, ..queue.definition });
        self.answer_when_durable(caller, saved, Reply::Done);
        Ok(())
    }
}
