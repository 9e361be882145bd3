//! Open processes and namelists. The queue manager keeps no handle: each MQINQ names the object.

use mqi::QueueName;
use protocol::ids::HandleId;
use protocol::link::{Definition, Kind};
use zerocopy::IntoBytes;

use crate::{Connection, Error, OpenOptions, Opened, Queue, Reason, Text};

impl Connection {
    pub(super) fn open_definition(
        &mut self,
        object_type: i32,
        name: &str,
        options: OpenOptions,
    ) -> Result<Opened, Error> {
        super::open::check_only_inquires(options)?;
        let name = name.parse::<QueueName>();
        let name =
            name.map_err(|error| Error::because(Reason::UNKNOWN_OBJECT_NAME, error))?.field();
        let mut numbers = (HandleId::FIRST_DEFINITION.0..HandleId::MANAGER.0).map(HandleId);
        let free = numbers.find(|handle| !self.definitions.contains_key(handle));
        let handle = free.ok_or(Reason::HANDLE_NOT_AVAILABLE)?;
        let definition = Definition { object_type, name };
        let kinds = (Kind::INQUIRE_DEFINITION, Kind::ATTRIBUTES);
        self.call::<()>(kinds, [definition.as_bytes(), &[], &[]])?;
        self.definitions.insert(handle, definition);
        Ok(Opened {
            queue: Queue(handle),
            name,
            resolved_name: Text::BLANK,
            resolved_queue_manager: self.context.queue_manager,
        })
    }
}
