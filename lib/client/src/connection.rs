//! A connection: making and ending it, its unit of work and its signals. The verbs on queues are
//! in [`crate::verbs`].

use std::collections::BTreeMap;
use std::fmt;
use std::os::fd::BorrowedFd;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use mqi::Context;
use protocol::ids::{HandleId, SyncId};
use protocol::link::{self, Kind};
use zerocopy::{FromBytes, IntoBytes};

use crate::connect::new_connection_id;
use crate::conversation::Conversation;
use crate::keeper::Keeper;
use crate::session::{Parts, Reply};
use crate::signals::Signals;
use crate::tcp::Watcher;
use crate::verbs::{Handle, IdMaker};
use crate::{CommandOutcome, Connect, Error, Queue, Reason, Signal, Text};

/// A connection to a queue manager. Dropping it backs out its unit of work, as dying would.
pub struct Connection {
    conversation: Arc<Mutex<Conversation>>,
    /// Started by the first request that a local connection posts.
    keeper: Option<Keeper>,
    /// For a connection over TCP.
    watcher: Option<Watcher>,
    /// Made on first use, since it takes three descriptors.
    pub(crate) signals: Option<Signals>,
    /// These three are as of the last call, since a reconnection changes them.
    queue_manager: String,
    channel: Option<ccdt::Channel>,
    pub(crate) context: Context,
    replacements: u64,
    pub(crate) last_call: SyncId,
    pub(crate) reconnects: bool,
    pub(crate) rebalances: bool,
    pub(crate) handles: BTreeMap<HandleId, Handle>,
    /// The queue manager has one handle, which is open this many times.
    pub(crate) manager_opens: usize,
    pub(crate) definitions: std::collections::BTreeMap<HandleId, link::Definition>,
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
    pub(crate) fn over(conversation: Conversation) -> Result<Self, Error> {
        let context = conversation.session.attached.context;
        let (channel, lookout) = (conversation.channel.clone(), conversation.lookout.clone());
        let (reconnects, rebalances) =
            (conversation.reconnection.is_some(), conversation.rebalances());
        let conversation = Arc::new(Mutex::new(conversation));
        let watcher =
            lookout.map(|it| Watcher::start(Arc::downgrade(&conversation), it)).transpose()?;
        Ok(Self {
            conversation,
            keeper: None,
            watcher,
            signals: None,
            queue_manager: context.queue_manager.to_string(),
            channel,
            context,
            replacements: 0,
            last_call: SyncId::default(),
            reconnects,
            rebalances,
            handles: BTreeMap::new(),
            manager_opens: 0,
            definitions: Default::default(),
            ids: IdMaker::new(new_connection_id()?.0),
            unit: Unit::default(),
            async_puts: 0,
            reading_ahead: None,
        })
    }

    /// Connects to a queue manager under `$PAIRMQ_HOME`, or else through a channel that the
    /// environment names. An empty name means the default one.
    pub fn connect(queue_manager: &str) -> Result<Self, Error> {
        Connect::new(queue_manager).connect()
    }

    /// Connects to a queue manager under `home`, whatever `$PAIRMQ_HOME` says.
    pub fn connect_in(home: &Path, queue_manager: &str) -> Result<Self, Error> {
        Connect::new(queue_manager).home(home).connect()
    }

    /// The name of the queue manager that the last call reached.
    pub fn queue_manager_name(&self) -> &str {
        &self.queue_manager
    }

    /// The channel that the last call went through. None for a local connection.
    pub fn channel_name(&self) -> Option<&str> {
        self.channel.as_ref().map(|channel| channel.name.as_str())
    }

    #[doc(hidden)]
    pub fn channel(&self) -> Option<&ccdt::Channel> {
        self.channel.as_ref()
    }

    /// MQCNO's ConnectionId: what DISPLAY CONN shows as EXTCONN and CONN.
    #[doc(hidden)]
    pub fn public_id(&self) -> mqi::Id {
        self.conversation().session.attached.public_id
    }

    /// Why reconnection failed, if it has (MQSTAT). It waits for one that is under way.
    #[doc(hidden)]
    pub fn reconnection_failure(&self) -> Option<Reason> {
        self.conversation().reconnection.as_ref()?.failure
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
        self.watcher.iter().for_each(Watcher::note_leaving);
        self.commit()?;
        self.conversation().session.disconnect();
        Ok(())
    }

    /// Runs one MQSC command, given as one line.
    pub fn mqsc(&mut self, command: &str) -> Result<CommandResponse, Error> {
        self.command(Text::BLANK, command)
    }

    /// Runs it with the authority of a request's UserIdentifier. Only an administrator may.
    #[doc(hidden)]
    pub fn command_as(&mut self, user: Text<12>, command: &str) -> Result<CommandResponse, Error> {
        if user.trimmed().is_empty() {
            return Err(Reason::NOT_AUTHORIZED.into());
        }
        self.command(user, command)
    }

    fn command(&mut self, user: Text<12>, command: &str) -> Result<CommandResponse, Error> {
        if command.len() > link::MAX_COMMAND_BYTES {
            let cause = format!("a command has at most {} bytes", link::MAX_COMMAND_BYTES);
            return Err(Error::because(Reason::DATA_LENGTH_ERROR, cause));
        }
        let (mut after, mut text) = (Text::BLANK, String::new());
        loop {
            let Reply::<link::CommandDone> { fixed, data } = self.call(
                (Kind::COMMAND, Kind::COMMAND_DONE),
                [link::Command { user, after }.as_bytes(), command.as_bytes(), &[]],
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

    pub(crate) fn conversation(&self) -> MutexGuard<'_, Conversation> {
        self.conversation.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn receiver(&mut self) -> Result<&mut Signals, Error> {
        let signals = match self.signals.take() {
            Some(signals) => signals,
            None => self.new_signals()?,
        };
        Ok(self.signals.insert(signals))
    }

    fn new_signals(&self) -> Result<Signals, Error> {
        let conversation = self.conversation();
        let signals = Signals::new(conversation.session.lifeline())
            .map_err(|error| Error::because(Reason::RESOURCE_PROBLEM, error))?;
        let ending = conversation.session.ending.filter(|&reason| reason != Reason::RECONNECTING);
        ending.into_iter().for_each(|reason| signals.news().add_event(reason));
        if conversation.session.has_ended() {
            signals.news().end();
        }
        conversation.lookout.iter().for_each(|lookout| lookout.report_to(signals.teller()));
        Ok(signals)
    }

    pub(crate) fn forget_signal(&self, queue: Queue) {
        self.signals.iter().for_each(|signals| signals.news().cancel(queue.0));
    }

    pub(crate) fn call<Fixed: FromBytes>(
        &mut self,
        kinds: (Kind, Kind),
        payload: Parts,
    ) -> Result<Reply<Fixed>, Error> {
        let mut conversation = self.conversation.lock().unwrap_or_else(PoisonError::into_inner);
        let result = conversation.call(kinds, payload);
        self.last_call = conversation.last_call;
        if conversation.replacements != self.replacements {
            self.context = conversation.session.attached.context;
            self.queue_manager = self.context.queue_manager.to_string();
            (self.channel, self.replacements) =
                (conversation.channel.clone(), conversation.replacements);
        }
        drop(conversation);
        self.alert_watcher();
        result.inspect_err(|_| self.notice_end())
    }

    pub(crate) fn call_plainly(&mut self, kind: Kind, payload: &[u8]) -> Result<(), Error> {
        self.call::<()>((kind, Kind::DONE), [payload, &[], &[]]).map(|_| ())
    }

    pub(crate) fn post(&mut self, kind: Kind, payload: Parts) -> Result<(), Error> {
        if self.watcher.is_none() && self.keeper.is_none() {
            self.keeper = Some(Keeper::start(Arc::downgrade(&self.conversation))?);
        }
        let result = self.conversation().post(kind, payload);
        self.keeper.iter().for_each(Keeper::alert);
        self.watcher.iter().for_each(Watcher::alert);
        result.inspect_err(|_| self.notice_end())
    }

    /// Has the watcher read notifications, if any are awaited.
    pub(crate) fn alert_watcher(&self) {
        if let (Some(watcher), Some(signals)) = (&self.watcher, &self.signals)
            && signals.news().has_armed()
        {
            watcher.alert();
        }
    }

    fn notice_end(&mut self) {
        if self.signals.is_some() && self.conversation().session.has_ended() {
            self.signals.iter().for_each(|signals| signals.news().end());
        }
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Connection").field(&self.queue_manager).finish()
    }
}
