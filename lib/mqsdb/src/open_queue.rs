//! The queue that is being dumped or loaded, as one connection has it open.

use client::{Connection, Get, GetOptions, Message, Open, OpenOptions, Queue, Reason, Text};

use crate::{Error, Event, Row, inquire};

pub struct OpenQueue<'a> {
    pub connection: &'a mut Connection,
    pub queue: Queue,
    name: &'a str,
    access: OpenOptions,
    /// The name is a model's, so opening it again would make another queue.
    is_new: bool,
    /// The queue and the queue manager that it leads to.
    resolved: [Text<48>; 2],
}

impl<'a> OpenQueue<'a> {
    pub fn new(
        connection: &'a mut Connection,
        name: &'a str,
        access: OpenOptions,
    ) -> Result<Self, Error> {
        let opened = (connection
            .open_with(&Open::new(name, access | OpenOptions::FAIL_IF_QUIESCING)))
        .map_err(Error::of_call(format!("MQOPEN of {name}")))?;
        let is_new = opened.name != Text::truncating(name);
        let resolved = [opened.resolved_name, opened.resolved_queue_manager];
        Ok(Self { connection, queue: opened.queue, name, access, is_new, resolved })
    }

    /// None if the queue is not shared, or if a cluster chooses another instance this time.
    pub fn share(&self, connection: &'a mut Connection) -> Option<Self> {
        let other = (!self.is_new).then(|| Self::new(connection, self.name, self.access).ok())?;
        other.filter(|other| other.resolved == self.resolved)
    }

    pub fn expect(&mut self, moved: u64, tell: &mut dyn FnMut(Event)) {
        let queue = Open::new(self.name, OpenOptions::INQUIRE);
        if let Some(depth) = inquire(self.connection, &queue, libmqm_sys::MQIA_CURRENT_Q_DEPTH) {
            tell(Event::Expecting(moved + depth as u64));
        }
        tell(Event::Moved(moved));
    }

    /// None at the end of the queue.
    pub fn next(
        &mut self,
        how: GetOptions,
        most: usize,
        tell: &mut dyn FnMut(Event),
    ) -> Result<Option<Vec<Row>>, Error> {
        let get =
            Get::new(how | GetOptions::PROPERTIES_FORCE_MQRFH2 | GetOptions::FAIL_IF_QUIESCING);
        let row = |Message { descriptor, data, .. }| Row { descriptor, data };
        loop {
            match self.connection.get_batch(self.queue, &get, most) {
                Ok(messages) => return Ok(Some(messages.into_iter().map(row).collect())),
                Err(error) if error.reason() == Reason::NO_MSG_AVAILABLE => return Ok(None),
                Err(error) if error.reason() == Reason::FILE_SYSTEM_ERROR => {
                    tell(Event::Remark("A non-persistent message was lost with its cache."));
                }
                Err(error) => return Err(Error::of_call("MQGET")(error)),
            }
        }
    }
}

impl Drop for OpenQueue<'_> {
    fn drop(&mut self) {
        let _ = self.connection.close(self.queue);
    }
}
