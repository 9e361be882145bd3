//! A connection and its verbs.

use std::fmt;
use std::os::fd::BorrowedFd;
use std::path::Path;

use mqi::{NameError, QueueManagerName, QueueName};
use protocol::home::Home;
use protocol::ids::{ConnectionId, HandleId};
use protocol::link::{self, Kind};
use zerocopy::IntoBytes;

use crate::local::Local;
use crate::session::{Reply, Session};
use crate::{
    CommandOutcome, Error, Get, MAX_MESSAGE_BYTES, Message, MessageDescriptor, OpenOptions,
    PutOptions, Reason, Signal, Text,
};

/// A connection to a queue manager. Dropping it backs out its unit of work, as dying would.
pub struct Connection {
    session: Session,
    queue_manager: QueueManagerName,
}

/// An open queue. Only the connection that opened it can use it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Queue(HandleId);

/// What an MQSC command answered.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CommandResponse {
    /// Whether it was carried out.
    pub outcome: CommandOutcome,
    /// The lines that `runmqsc` prints for it.
    pub text: String,
}

impl Connection {
    /// Connects to a queue manager under `$PAIRMQ_HOME`. An empty name means the default one.
    pub fn connect(queue_manager: &str) -> Result<Self, Error> {
        Self::connect_to(&Home::from_environment().map_err(name_error)?, queue_manager)
    }

    /// Connects to a queue manager under `home`, whatever `$PAIRMQ_HOME` says.
    pub fn connect_in(home: &Path, queue_manager: &str) -> Result<Self, Error> {
        Self::connect_to(&Home::at(home).map_err(name_error)?, queue_manager)
    }

    fn connect_to(home: &Home, name: &str) -> Result<Self, Error> {
        let queue_manager = match name.trim_end().parse() {
            Err(NameError::Empty) => home
                .default_queue_manager()
                .ok_or_else(|| name_error("there is no default queue manager"))?,
            parsed => parsed.map_err(name_error)?,
        };
        let folder = home.folder(queue_manager);
        if !folder.exists() {
            let home = home.path().display();
            return Err(name_error(format!("there is no queue manager {queue_manager} in {home}")));
        }
        let mut id = ConnectionId::default();
        getrandom::fill(id.as_mut_bytes())
            .map_err(|error| Error::because(Reason::RESOURCE_PROBLEM, error))?;
        Ok(Self { session: Session::start(Box::new(Local::new(folder, id)))?, queue_manager })
    }

    /// The name of the queue manager.
    pub fn queue_manager_name(&self) -> &str {
        self.queue_manager.as_str()
    }

    /// Opens a queue (MQOPEN).
    pub fn open(&mut self, queue: &str, options: OpenOptions) -> Result<Queue, Error> {
        let open = link::Open { options, queue: queue_field(queue)? };
        let reply = self.session.call((Kind::OPEN, Kind::OPENED), open.as_bytes(), &[])?;
        Ok(Queue(reply.fixed))
    }

    /// Closes a queue (MQCLOSE). It cancels its signal, and leaves the unit of work as it is.
    pub fn close(&mut self, queue: Queue) -> Result<(), Error> {
        self.call_plainly(Kind::CLOSE, queue.0.as_bytes())?;
        self.session.signals.iter_mut().for_each(|signals| signals.cancel(queue.0));
        Ok(())
    }

    /// Puts a message (MQPUT), and writes its identifiers and context into `descriptor`.
    /// Returns the warning, if there is one.
    pub fn put(
        &mut self,
        queue: Queue,
        descriptor: &mut MessageDescriptor,
        options: PutOptions,
        data: &[u8],
    ) -> Result<Option<Reason>, Error> {
        self.put_to((queue.0, Text::BLANK), descriptor, options, data)
    }

    /// Puts one message on a queue that need not be open (MQPUT1). See [`Self::put`].
    pub fn put1(
        &mut self,
        queue: &str,
        descriptor: &mut MessageDescriptor,
        options: PutOptions,
        data: &[u8],
    ) -> Result<Option<Reason>, Error> {
        self.put_to((HandleId::default(), queue_field(queue)?), descriptor, options, data)
    }

    fn put_to(
        &mut self,
        (handle, queue): (HandleId, Text<48>),
        descriptor: &mut MessageDescriptor,
        options: PutOptions,
        data: &[u8],
    ) -> Result<Option<Reason>, Error> {
        if data.len() > MAX_MESSAGE_BYTES {
            return Err(Reason::MSG_TOO_BIG_FOR_Q_MGR.into());
        }
        let put = link::Put { handle, options, queue, descriptor: *descriptor };
        let done: link::PutDone =
            self.session.call((Kind::PUT, Kind::PUT_DONE), put.as_bytes(), data)?.fixed;
        (descriptor.msg_id, descriptor.correl_id) = (done.msg_id, done.correl_id);
        self.session.context().stamp(descriptor, options, done.put_unix_ms);
        Ok(warning(done.warning))
    }

    /// Gets or browses a message (MQGET).
    pub fn get(&mut self, queue: Queue, get: &Get) -> Result<Message, Error> {
        let tag = get.signal_tag();
        if tag.is_some() {
            // So that the lifeline never holds more than one notification for each handle.
            self.session.receiver()?.collect();
        }
        let reply = self.session.call((Kind::GET, Kind::GOT), get.request(queue.0).as_bytes(), &[]);
        if let (Some(tag), Err(error)) = (tag, &reply)
            && error.reason() == Reason::SIGNAL_REQUEST_ACCEPTED
        {
            let sync = self.session.sync();
            self.session.receiver()?.arm(sync, queue.0, tag);
        }
        let Reply::<link::Got> { fixed, data } = reply?;
        let message = Message {
            descriptor: fixed.descriptor,
            data,
            data_length: fixed.data_bytes as usize,
            warning: warning(fixed.warning),
        };
        match fixed.warning {
            Reason::TRUNCATED_MSG_FAILED => Err(Error::too_long(message)),
            _ => Ok(message),
        }
    }

    /// The connection's `$RECEIVE`: a descriptor to poll, which is readable when
    /// [`Self::receive`] may have a signal.
    pub fn receive_fd(&mut self) -> Result<BorrowedFd<'_>, Error> {
        Ok(self.session.receiver()?.descriptor())
    }

    /// The next signal that has fired. It never blocks.
    pub fn receive(&mut self) -> Option<Signal> {
        self.session.signals.as_mut()?.next()
    }

    /// Commits the unit of work (MQCMIT). It returns once the persistent part is on disk.
    pub fn commit(&mut self) -> Result<(), Error> {
        self.call_plainly(Kind::COMMIT, &[])
    }

    /// Backs out the unit of work (MQBACK).
    pub fn backout(&mut self) -> Result<(), Error> {
        self.call_plainly(Kind::BACKOUT, &[])
    }

    /// Commits the unit of work, closes the queues and ends the connection (MQDISC).
    pub fn disconnect(mut self) -> Result<(), Error> {
        self.commit()?;
        match self.call_plainly(Kind::DISCONNECT, &[]) {
            // A quiescing queue manager may end before its reply arrives, and nothing is at stake.
            Err(error) if error.reason() == Reason::CONNECTION_BROKEN => Ok(()),
            result => result,
        }
    }

    /// Runs one MQSC command, given as one line.
    pub fn mqsc(&mut self, command: &str) -> Result<CommandResponse, Error> {
        if command.len() > link::MAX_COMMAND_BYTES {
            let cause = format!("a command has at most {} bytes", link::MAX_COMMAND_BYTES);
            return Err(Error::because(Reason::DATA_LENGTH_ERROR, cause));
        }
        let (mut after, mut text) = (Text::BLANK, String::new());
        loop {
            let Reply::<link::CommandDone> { fixed, data } = self.session.call(
                (Kind::COMMAND, Kind::COMMAND_DONE),
                link::Command { after }.as_bytes(),
                command.as_bytes(),
            )?;
            let outcome = link::COMMAND_OUTCOMES.get(fixed.outcome as usize);
            let outcome = *outcome.ok_or(Reason::UNEXPECTED_ERROR)?;
            text += &String::from_utf8_lossy(&data);
            after = fixed.more;
            if after == Text::BLANK {
                return Ok(CommandResponse { outcome, text });
            }
        }
    }

    fn call_plainly(&mut self, kind: Kind, payload: &[u8]) -> Result<(), Error> {
        self.session.call::<()>((kind, Kind::DONE), payload, &[]).map(|_| ())
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Connection").field(&self.queue_manager).finish()
    }
}

fn name_error(cause: impl fmt::Display) -> Error {
    Error::because(Reason::Q_MGR_NAME_ERROR, cause)
}

fn queue_field(name: &str) -> Result<Text<48>, Error> {
    match name.trim_end().parse::<QueueName>() {
        Ok(name) => Ok(name.field()),
        Err(error) => Err(Error::because(Reason::UNKNOWN_OBJECT_NAME, error)),
    }
}

fn warning(reason: Reason) -> Option<Reason> {
    (reason != Reason::NONE).then_some(reason)
}
