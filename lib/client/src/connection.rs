//! A connection: making and ending it, its unit of work and its signals. The verbs on queues are
//! in [`crate::verbs`].

use std::collections::BTreeMap;
use std::os::fd::BorrowedFd;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{env, fmt};

use mqi::{Context, NameError, QueueManagerName};
use protocol::home::Home;
use protocol::ids::{ConnectionId, HandleId};
use protocol::link::{self, Kind};
use zerocopy::{FromBytes, IntoBytes};

use crate::keeper::Keeper;
use crate::local::Local;
use crate::session::{Parts, Reply, Session};
use crate::signals::Signals;
use crate::verbs::{Handle, IdMaker};
use crate::{CommandOutcome, Error, Queue, Reason, Signal, Text};

/// A connection to a queue manager. Dropping it backs out its unit of work, as dying would.
pub struct Connection {
    session: Arc<Mutex<Session>>,
    /// Started by the first request that is posted.
    keeper: Option<Keeper>,
    /// Made on first use, since it takes three descriptors.
    pub(crate) signals: Option<Signals>,
    queue_manager: QueueManagerName,
    pub(crate) context: Context,
    pub(crate) handles: BTreeMap<HandleId, Handle>,
    /// The queue manager has one handle, which is open this many times.
    pub(crate) manager_opens: usize,
    pub(crate) ids: IdMaker,
    pub(crate) unit: Unit,
    /// Since the status was last asked for.
    pub(crate) async_puts: u32,
    /// The handle whose read-ahead has been posted.
    pub(crate) reading_ahead: Option<HandleId>,
}

/// What only the client knows of the unit of work.
#[derive(Default)]
pub(crate) struct Unit {
    was_begun: bool,
    /// Some handle's place in a group has to be kept or undone with it.
    pub moved_in_group: bool,
    /// It holds part of a logical message, and so cannot commit.
    pub is_spoilt: bool,
}

/// How to connect, for more than [`Connection::connect`] says.
#[derive(Clone, Debug)]
#[must_use]
pub struct Connect {
    queue_manager: String,
    application: Option<String>,
    home: Option<PathBuf>,
}

impl Connect {
    /// An empty name means the default queue manager.
    pub fn new(queue_manager: &str) -> Self {
        Self { queue_manager: queue_manager.trim_end().to_owned(), application: None, home: None }
    }

    /// The name that messages and displays show, in place of the program's.
    pub fn application(self, name: &str) -> Self {
        Self { application: Some(name.to_owned()), ..self }
    }

    /// Connects.
    pub fn connect(&self) -> Result<Connection, Error> {
        let home = self
            .home
            .as_deref()
            .map_or_else(Home::from_environment, Home::at)
            .map_err(name_error)?;
        let queue_manager = match self.queue_manager.parse() {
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
        let mut random = [ConnectionId::default(); 2];
        getrandom::fill(random.as_mut_bytes())
            .map_err(|error| Error::because(Reason::RESOURCE_PROBLEM, error))?;
        let application = Text::truncating(&self.application.clone().unwrap_or_else(program_name));
        let session = Session::start(Box::new(Local::new(folder, random[0])), application)?;
        Ok(Connection {
            context: session.context,
            session: Arc::new(Mutex::new(session)),
            keeper: None,
            signals: None,
            queue_manager,
            handles: BTreeMap::new(),
            manager_opens: 0,
            ids: IdMaker::new(random[1].0),
            unit: Unit::default(),
            async_puts: 0,
            reading_ahead: None,
        })
    }
}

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
        Connect::new(queue_manager).connect()
    }

    /// Connects to a queue manager under `home`, whatever `$PAIRMQ_HOME` says.
    pub fn connect_in(home: &Path, queue_manager: &str) -> Result<Self, Error> {
        Connect { home: Some(home.to_owned()), ..Connect::new(queue_manager) }.connect()
    }

    /// The name of the queue manager.
    pub fn queue_manager_name(&self) -> &str {
        self.queue_manager.as_str()
    }

    /// The connection's `$RECEIVE`: a descriptor to poll, which is readable when
    /// [`Self::receive`] may have a signal.
    pub fn receive_fd(&mut self) -> Result<BorrowedFd<'_>, Error> {
        Ok(self.receiver()?.descriptor())
    }

    /// The next signal that has fired. It never blocks.
    pub fn receive(&mut self) -> Option<Signal> {
        self.signals.as_ref()?.news().next()
    }

    /// Withdraws a queue's signal. If it has fired for a message, another getter's fires instead.
    pub fn cancel_signal(&mut self, queue: Queue) -> Result<(), Error> {
        self.call_plainly(Kind::CANCEL_SIGNAL, queue.0.as_bytes())?;
        self.forget_signal(queue);
        Ok(())
    }

    /// Begins a unit of work (MQBEGIN), which a put or get under syncpoint does anyway. Only the
    /// queue manager takes part, so it always warns with 2121.
    pub fn begin(&mut self) -> Result<Option<Reason>, Error> {
        if !self.is_unit_empty()? || std::mem::replace(&mut self.unit.was_begun, true) {
            return Err(Reason::UOW_IN_PROGRESS.into());
        }
        Ok(Some(Reason::NO_EXTERNAL_PARTICIPANTS))
    }

    /// Commits the unit of work (MQCMIT). It returns once the persistent part is on disk. If an
    /// asynchronous put in it has failed, it is backed out instead, with 2003.
    pub fn commit(&mut self) -> Result<(), Error> {
        if self.unit.is_spoilt {
            return self.backout().and(Err(Reason::BACKED_OUT.into()));
        }
        let result = self.call_plainly(Kind::COMMIT, &[]);
        self.end_unit(result.is_ok());
        result
    }

    /// Backs out the unit of work (MQBACK).
    pub fn backout(&mut self) -> Result<(), Error> {
        self.end_unit(false);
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
            let Reply::<link::CommandDone> { fixed, data } = self.call(
                (Kind::COMMAND, Kind::COMMAND_DONE),
                [link::Command { after }.as_bytes(), command.as_bytes(), &[]],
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

    fn end_unit(&mut self, was_committed: bool) {
        if std::mem::take(&mut self.unit).moved_in_group {
            self.handles.values_mut().for_each(|handle| handle.end_unit(was_committed));
        }
    }

    pub(crate) fn is_unit_empty(&mut self) -> Result<bool, Error> {
        match self.call_plainly(Kind::BEGIN, &[]) {
            Err(error) if error.reason() == Reason::UOW_IN_PROGRESS => Ok(false),
            result => result.map(|()| true),
        }
    }

    pub(crate) fn session(&self) -> MutexGuard<'_, Session> {
        self.session.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn receiver(&mut self) -> Result<&mut Signals, Error> {
        let signals = match self.signals.take() {
            Some(signals) => signals,
            None => Signals::new(self.session().lifeline())
                .map_err(|error| Error::because(Reason::RESOURCE_PROBLEM, error))?,
        };
        Ok(self.signals.insert(signals))
    }

    pub(crate) fn forget_signal(&self, queue: Queue) {
        self.signals.iter().for_each(|signals| signals.news().cancel(queue.0));
    }

    pub(crate) fn call<Fixed: FromBytes>(
        &mut self,
        kinds: (Kind, Kind),
        payload: Parts,
    ) -> Result<Reply<Fixed>, Error> {
        let result = self.session().call(kinds, payload);
        result.inspect_err(|_| self.notice_end())
    }

    pub(crate) fn call_plainly(&mut self, kind: Kind, payload: &[u8]) -> Result<(), Error> {
        self.call::<()>((kind, Kind::DONE), [payload, &[], &[]]).map(|_| ())
    }

    pub(crate) fn post(&mut self, kind: Kind, payload: Parts) -> Result<(), Error> {
        let keeper = match self.keeper.take() {
            Some(keeper) => keeper,
            None => Keeper::start(Arc::downgrade(&self.session))?,
        };
        let result = self.session().post(kind, payload);
        self.keeper.insert(keeper).alert();
        result.inspect_err(|_| self.notice_end())
    }

    fn notice_end(&mut self) {
        if self.signals.is_some() && self.session().lifeline().is_none() {
            self.signals.iter().for_each(|signals| signals.news().end());
        }
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Connection").field(&self.queue_manager).finish()
    }
}

fn program_name() -> String {
    let program = env::args_os().next().unwrap_or_default();
    Path::new(&program).file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn name_error(cause: impl fmt::Display) -> Error {
    Error::because(Reason::Q_MGR_NAME_ERROR, cause)
}
