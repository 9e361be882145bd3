//! MQOPEN and MQCLOSE.

use content::Selector;
use mqi::{NameError, QueueManagerName, QueueName};
use protocol::ids::HandleId;
use protocol::link::{self, Kind};
use zerocopy::IntoBytes;

use super::Handle;
use crate::session::Reply;
use crate::{CloseOptions, Connection, Error, OpenOptions, Reason, Text};

/// An open queue. Only the connection that opened it can use it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Queue(pub(crate) HandleId);

impl Queue {
    /// Its MQHOBJ, which is above 0.
    pub fn number(self) -> i32 {
        self.0.0.cast_signed()
    }

    /// The queue with this MQHOBJ. Using one that is not open fails with 2019.
    pub fn from_number(number: i32) -> Self {
        Self(HandleId(number.cast_unsigned()))
    }
}

/// What to open (MQOD), for more than [`Connection::open`] says.
#[derive(Clone, Debug)]
#[must_use]
pub struct Open {
    /// None for the queue manager itself.
    queue: Option<String>,
    /// A TOPIC object's name and a topic string, in place of a queue.
    pub(super) topic: Option<(String, String)>,
    /// The type and name of a process or namelist, in place of a queue.
    definition: Option<(i32, String)>,
    pub(super) options: OpenOptions,
    queue_manager: String,
    dynamic_name: String,
    selector: String,
    pub(super) alternate_user: Text<12>,
}

impl Open {
    /// A local or remote queue, an alias, or a model to make a dynamic queue from.
    pub fn new(queue: &str, options: OpenOptions) -> Self {
        Self { queue: Some(queue.trim_end().to_owned()), ..Self::queue_manager(options) }
    }

    /// A topic to publish to: a TOPIC object's string, then `string`. Either may be empty.
    pub fn topic(object: &str, string: &str, options: OpenOptions) -> Self {
        let topic = Some((object.trim_end().to_owned(), string.to_owned()));
        Self { topic, ..Self::queue_manager(options) }
    }

    /// A PROCESS object, to inquire about it.
    pub fn process(name: &str, options: OpenOptions) -> Self {
        let definition = Some((link::Definition::PROCESS, name.trim_end().to_owned()));
        Self { definition, ..Self::queue_manager(options) }
    }

    /// A NAMELIST object, to inquire about it.
    pub fn namelist(name: &str, options: OpenOptions) -> Self {
        let definition = Some((link::Definition::NAMELIST, name.trim_end().to_owned()));
        Self { definition, ..Self::queue_manager(options) }
    }

    /// The queue manager itself, to inquire about it.
    pub fn queue_manager(options: OpenOptions) -> Self {
        let (queue_manager, selector) = Default::default();
        Self {
            queue: None,
            topic: None,
            definition: None,
            options,
            queue_manager,
            dynamic_name: "AMQ.*".to_owned(),
            selector,
            alternate_user: Text::BLANK,
        }
    }

    /// The queue manager that has the object. With no way to it, the open fails with 2087.
    pub fn on_queue_manager(self, name: &str) -> Self {
        Self { queue_manager: name.trim_end().to_owned(), ..self }
    }

    /// The name of a model's dynamic queue. A `*` at its end is replaced by something unique.
    pub fn dynamic_name(self, pattern: &str) -> Self {
        Self { dynamic_name: pattern.trim_end().to_owned(), ..self }
    }

    /// Gets and browses see only the messages that this selection string takes.
    pub fn selector(self, text: &str) -> Self {
        Self { selector: text.trim().to_owned(), ..self }
    }

    /// Whose authority counts if the open, or the put1, has the option `ALTERNATE_USER_AUTHORITY`.
    pub fn alternate_user(self, user: &str) -> Self {
        Self { alternate_user: Text::truncating(user), ..self }
    }

    /// The queue and the queue manager.
    pub(super) fn fields(&self) -> Result<[Text<48>; 2], Error> {
        let queue_manager = match self.queue_manager.parse::<QueueManagerName>() {
            Ok(name) => name.field(),
            Err(NameError::Empty) => Text::BLANK,
            Err(error) => return Err(Error::because(Reason::UNKNOWN_REMOTE_Q_MGR, error)),
        };
        let name =
            self.queue.as_deref().ok_or(Reason::OPTION_NOT_VALID_FOR_TYPE)?.parse::<QueueName>();
        let name = name.map_err(|error| Error::because(Reason::UNKNOWN_OBJECT_NAME, error))?;
        Ok([name.field(), queue_manager])
    }
}

/// What was opened.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Opened {
    /// The handle.
    pub queue: Queue,
    /// The name that was opened, or that of the dynamic queue.
    pub name: Text<48>,
    /// The queue that it leads to.
    pub resolved_name: Text<48>,
    /// The queue manager which has that queue.
    pub resolved_queue_manager: Text<48>,
}

impl Connection {
    /// Opens a queue (MQOPEN).
    pub fn open(&mut self, queue: &str, options: OpenOptions) -> Result<Queue, Error> {
        self.open_with(&Open::new(queue, options)).map(|opened| opened.queue)
    }

    /// Opens an object (MQOPEN).
    pub fn open_with(&mut self, open: &Open) -> Result<Opened, Error> {
        let options = open.options;
        if let Some((object, string)) = &open.topic {
            if !["", self.queue_manager_name()].contains(&open.queue_manager.as_str()) {
                return Err(Reason::UNKNOWN_REMOTE_Q_MGR.into());
            } else if !open.selector.is_empty() {
                return Err(Reason::SELECTOR_INVALID_FOR_TYPE.into());
            }
            return self.open_topic(object, string, options, open.alternate_user);
        }
        if let Some((object_type, name)) = &open.definition {
            if !["", self.queue_manager_name()].contains(&open.queue_manager.as_str()) {
                return Err(Reason::UNKNOWN_REMOTE_Q_MGR.into());
            }
            return self.open_definition(*object_type, name, options);
        }
        if open.queue.is_none() {
            return self.open_manager(options);
        }
        if !open.selector.is_empty() {
            Selector::parse(&open.selector)
                .map_err(|error| Error::because(Reason::SELECTOR_SYNTAX_ERROR, error))?;
        }
        // A name that is too long must fail if it is used, not be cut to fit.
        let dynamic_name = if open.dynamic_name.len() > 48 { "" } else { &open.dynamic_name };
        let [queue, queue_manager] = open.fields()?;
        let request = link::Open {
            options,
            queue,
            queue_manager,
            dynamic_name: Text::truncating(dynamic_name),
            alternate_user: open.alternate_user,
        };
        let reply = self.call(
            (Kind::OPEN, Kind::OPENED),
            [request.as_bytes(), open.selector.as_bytes(), &[]],
        )?;
        Ok(self.keep_open(options, queue_manager, reply))
    }

    pub(super) fn keep_open(
        &mut self,
        options: OpenOptions,
        queue_manager: Text<48>,
        reply: Reply<link::Opened>,
    ) -> Opened {
        let link::Opened { handle, flags, name, resolved, resolved_manager } = reply.fixed;
        let state = Handle {
            asked: [name, queue_manager],
            resolved_manager,
            topic: String::from_utf8(reply.data).ok().filter(|topic| !topic.is_empty()),
            puts_async: flags & link::Opened::PUTS_ASYNC != 0,
            read_ahead: (flags & link::Opened::READS_AHEAD != 0).then(Default::default),
            ..Handle::new(options, resolved)
        };
        self.handles.insert(handle, state);
        Opened {
            queue: Queue(handle),
            name,
            resolved_name: resolved,
            resolved_queue_manager: self.or_own_name(resolved_manager),
        }
    }

    pub(super) fn or_own_name(&self, queue_manager: Text<48>) -> Text<48> {
        if queue_manager == Text::BLANK { self.context.queue_manager } else { queue_manager }
    }

    fn open_manager(&mut self, options: OpenOptions) -> Result<Opened, Error> {
        check_only_inquires(options)?;
        // It takes no handle in the queue manager, but must still fail if that has gone.
        self.call::<()>(
            (Kind::INQUIRE, Kind::ATTRIBUTES),
            [HandleId::MANAGER.as_bytes(), &[], &[]],
        )?;
        self.manager_opens += 1;
        Ok(Opened {
            queue: Queue(HandleId::MANAGER),
            name: self.context.queue_manager,
            resolved_name: Text::BLANK,
            resolved_queue_manager: self.context.queue_manager,
        })
    }

    /// Closes a queue (MQCLOSE). It cancels its signal, and leaves the unit of work as it is.
    pub fn close(&mut self, queue: Queue) -> Result<(), Error> {
        self.close_with(queue, CloseOptions::NONE).map(|_| ())
    }

    /// Closes a queue, and warns if a group that was put in logical order is left unfinished.
    /// With [`CloseOptions::QUIESCE`] it stays open, with 2458, while messages read ahead are left.
    /// Gets then see only those, and fail with 2518 once they are gone.
    pub fn close_with(
        &mut self,
        queue: Queue,
        options: CloseOptions,
    ) -> Result<Option<Reason>, Error> {
        if queue.0 == HandleId::MANAGER {
            self.manager_opens = self.manager_opens.checked_sub(1).ok_or(Reason::HOBJ_ERROR)?;
            return Ok(None);
        }
        if self.definitions.remove(&queue.0).is_some() {
            return Ok(None);
        }
        let warning = self.handle(queue)?.putting.left_unfinished();
        self.collect_read_ahead()?;
        if let Some(ahead) = &mut self.handle(queue)?.read_ahead
            && options.has(CloseOptions::QUIESCE)
            && ahead.stop()
        {
            return Err(Reason::READ_AHEAD_MSGS.into());
        }
        self.call_plainly(Kind::CLOSE, link::Close { handle: queue.0, options }.as_bytes())?;
        self.handles.remove(&queue.0);
        self.forget_signal(queue);
        Ok(warning)
    }
}

pub(super) fn check_only_inquires(options: OpenOptions) -> Result<(), Reason> {
    options.check()?;
    let uses = OpenOptions::BROWSE | OpenOptions::OUTPUT | OpenOptions::SET;
    if options.is_input() || options.has(uses) {
        Err(Reason::OPTION_NOT_VALID_FOR_TYPE)
    } else {
        Ok(())
    }
}
