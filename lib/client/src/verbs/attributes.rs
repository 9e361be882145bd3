//! MQINQ and MQSET.

use protocol::attribute_list::{self, ITEMS_MAX};
use protocol::ids::HandleId;
use protocol::link::{Kind, MAX_COMMAND_BYTES};
use zerocopy::IntoBytes;

use crate::{Attribute, Connection, Error, Queue, Reason};

impl Connection {
    /// The attributes that up to 256 selectors (`MQIA_*`, `MQCA_*`) name, in their order (MQINQ).
    pub fn inquire(&mut self, object: Queue, selectors: &[i32]) -> Result<Vec<Attribute>, Error> {
        self.check_selectors(object, selectors.len())?;
        let definition = self.definitions.get(&object.0).copied();
        let (kind, subject) = match &definition {
            Some(definition) => (Kind::INQUIRE_DEFINITION, definition.as_bytes()),
            None => (Kind::INQUIRE, object.0.as_bytes()),
        };
        let list =
            self.call::<()>((kind, Kind::ATTRIBUTES), [subject, selectors.as_bytes(), &[]])?;
        let items = attribute_list::read(&list.data).ok_or(Reason::UNEXPECTED_ERROR)?;
        Ok(items.into_iter().map(|(_, attribute)| attribute).collect())
    }

    /// Sets attributes of a queue, all or none (MQSET).
    pub fn set(&mut self, queue: Queue, values: &[(i32, Attribute)]) -> Result<(), Error> {
        self.check_selectors(queue, values.len())?;
        if self.definitions.contains_key(&queue.0) {
            return Err(Reason::NOT_OPEN_FOR_SET.into());
        }
        let mut request = queue.0.as_bytes().to_vec();
        values
            .iter()
            .for_each(|(selector, value)| attribute_list::write(&mut request, *selector, value));
        if request.len() > MAX_COMMAND_BYTES {
            return Err(Reason::SELECTOR_LIMIT_EXCEEDED.into());
        }
        self.call_plainly(Kind::SET, &request)
    }

    /// For the queue manager's own repository manager.
    #[doc(hidden)]
    pub fn repository_call(&mut self, request: &[u8]) -> Result<Vec<u8>, Error> {
        Ok(self.call::<()>((Kind::REPOSITORY, Kind::REPOSITORY_DONE), [request, &[], &[]])?.data)
    }

    fn check_selectors(&self, object: Queue, count: usize) -> Result<(), Reason> {
        if object.0 == HandleId::MANAGER && self.manager_opens == 0 {
            return Err(Reason::HOBJ_ERROR);
        }
        if count > ITEMS_MAX { Err(Reason::SELECTOR_LIMIT_EXCEEDED) } else { Ok(()) }
    }
}
