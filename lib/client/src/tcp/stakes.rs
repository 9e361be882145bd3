//! What a reconnectable client would lose with its connection, as its requests and their replies
//! show. It is noted under the connection's lock, so no reconnection comes between a call and this.

use std::collections::BTreeMap;

use protocol::ids::HandleId;
use protocol::link::{self, Kind, Tally};
use protocol::topics::Subscription;
use zerocopy::{FromBytes, FromZeros, IntoBytes};

use super::replies::Replies;
use super::subscriptions::{Subscriptions, makes_durable};
use crate::session::{Failure, Parts, Session};
use crate::{Error, GetOptions, MessageDescriptor as Md, PutOptions, Reason, Text};

/// What it would mean if a request were cut off and the queue manager never answered.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Risk {
    /// It can be made again, anywhere.
    None,
    /// Made again elsewhere, it might put a non-persistent message twice.
    Repeat,
    /// It may have removed a persistent message, which goes back once the queue manager is told.
    Removal,
    /// Only this queue manager knows whether it happened.
    Doubt,
    /// The same, and that is not stored, so it is never made again.
    Unrepeatable,
}

/// The requests that give a handle again. A later one is for when the first finds the queue there.
struct Reopening {
    requests: Vec<Vec<u8>>,
    name: Text<48>,
    puts_persistent: bool,
}

pub struct Stakes {
    pub has_unit: bool,
    /// The unit of work went with an earlier connection, and the application has yet to end it.
    pub is_unit_lost: bool,
    /// Since the last MQSTAT, on this connection.
    pub async_puts: u32,
    /// What earlier connections add to the next MQSTAT.
    pub carried: Tally,
    handles: BTreeMap<HandleId, Reopening>,
    subscriptions: Subscriptions,
    pub replies: Replies,
    pub owes_reply: bool,
    /// The last call was one of several that belong together, as in a browse or a group.
    pub is_mid_task: bool,
}

fn read<T: FromBytes>(bytes: &[u8]) -> Option<T> {
    T::read_from_prefix(bytes).ok().map(|(value, _)| value)
}

/// Whether a request adds to the unit of work, whatever its reply.
pub fn is_under_syncpoint(kind: Kind, request: &[u8]) -> bool {
    match kind {
        Kind::PUT => {
            read::<link::Put>(request).is_some_and(|put| put.options.has(PutOptions::SYNCPOINT))
        }
        Kind::GET => {
            read::<link::Get>(request).is_some_and(|get| get.options.has(GetOptions::SYNCPOINT))
        }
        _ => false,
    }
}

fn continues(descriptor: &Md) -> bool {
    (descriptor.is_in_group() && descriptor.msg_flags & Md::LAST_MSG_IN_GROUP == 0)
        || (descriptor.is_segment() && descriptor.msg_flags & Md::LAST_SEGMENT == 0)
}

fn wants_reply(descriptor: &Md) -> bool {
    !descriptor.reply_to_q.trimmed().is_empty()
}

impl Stakes {
    pub fn new() -> Self {
        Self {
            has_unit: false,
            is_unit_lost: false,
            async_puts: 0,
            carried: Tally::new_zeroed(),
            handles: BTreeMap::new(),
            subscriptions: Subscriptions::default(),
            replies: Replies::default(),
            owes_reply: false,
            is_mid_task: false,
        }
    }

    pub fn risk(&self, kind: Kind, request: &[u8]) -> Risk {
        let is_persistent = |put: link::Put| match put.descriptor.persistence {
            Md::PERSISTENCE_AS_Q_DEF => {
                self.handles.get(&put.handle).is_none_or(|it| it.puts_persistent)
            }
            persistence => persistence == Md::PERSISTENT,
        };
        match kind {
            _ if is_under_syncpoint(kind, request) => Risk::None,
            Kind::COMMIT if self.has_unit => Risk::Doubt,
            Kind::PUT if read(request).is_some_and(is_persistent) => Risk::Doubt,
            Kind::PUT => Risk::Repeat,
            Kind::GET => Risk::Removal,
            Kind::COMMAND => Risk::Unrepeatable,
            Kind::SUBSCRIBE if read(request).as_ref().is_some_and(makes_durable) => {
                Risk::Unrepeatable
            }
            _ => Risk::None,
        }
    }

    /// A request has succeeded, with this fixed part in its reply, or has been posted.
    pub fn note(&mut self, kind: Kind, payload: Parts, reply: &[u8]) -> Option<()> {
        let request = payload[0];
        self.has_unit |= is_under_syncpoint(kind, request);
        match kind {
            Kind::COMMIT | Kind::BACKOUT => {
                self.has_unit = false;
                self.replies.end_unit(kind == Kind::COMMIT);
            }
            Kind::ASYNC_TALLY => self.async_puts = 0,
            Kind::COMMAND => {
                self.is_mid_task = read::<link::CommandDone>(reply)?.more != Text::BLANK
            }
            Kind::OPEN => self.note_open(payload, read(reply)?)?,
            Kind::OPEN_TOPIC => self.note_topic(payload, read(reply)?),
            Kind::SUBSCRIBE => self.subscriptions.note(Subscription::read(request)?, read(reply)?),
            Kind::CLOSE => self.forget(read::<link::Close>(request)?.handle),
            Kind::PUT => self.note_put(&read(request)?),
            Kind::GET => self.note_got(&read(request)?, read(reply).as_ref()),
            _ => {}
        }
        Some(())
    }

    fn note_open(&mut self, payload: Parts, opened: link::Opened) -> Option<()> {
        let open: link::Open = read(payload[0])?;
        let opens = match opened.name {
            _ if opened.flags & link::Opened::IS_NEW == 0 => vec![open],
            name => {
                vec![link::Open { dynamic_name: name, ..open }, link::Open { queue: name, ..open }]
            }
        };
        let head = link::Reopen { kind: Kind::OPEN, handles: [opened.handle, HandleId(0)] };
        let request =
            |open: &link::Open| [head.as_bytes(), open.as_bytes(), payload[1], payload[2]].concat();
        let reopening = Reopening {
            requests: opens.iter().map(request).collect(),
            name: opened.name,
            puts_persistent: opened.flags & link::Opened::PUTS_PERSISTENT != 0,
        };
        self.handles.insert(opened.handle, reopening);
        Some(())
    }

    fn note_topic(&mut self, payload: Parts, opened: link::Opened) {
        let head = link::Reopen { kind: Kind::OPEN_TOPIC, handles: [opened.handle, HandleId(0)] };
        let reopening = Reopening {
            requests: vec![[head.as_bytes(), &payload.concat()].concat()],
            name: Text::truncating("a topic"),
            puts_persistent: opened.flags & link::Opened::PUTS_PERSISTENT != 0,
        };
        self.handles.insert(opened.handle, reopening);
    }

    fn forget(&mut self, handle: HandleId) {
        self.subscriptions.forget(handle);
        if let Some(closed) = self.handles.remove(&handle) {
            self.replies.forget(closed.name);
        }
        self.is_mid_task = false;
    }

    fn note_put(&mut self, put: &link::Put) {
        let descriptor = &put.descriptor;
        (self.owes_reply, self.is_mid_task) = (false, continues(descriptor));
        self.async_puts =
            self.async_puts.saturating_add(put.options.has(PutOptions::ASYNC_RESPONSE).into());
        if wants_reply(descriptor) {
            self.replies.note_request(descriptor);
        }
    }

    /// A batch has no `got`.
    fn note_got(&mut self, get: &link::Get, got: Option<&link::Got>) {
        let is_left = get.options.is_browse()
            || got.is_some_and(|got| got.warning == Reason::TRUNCATED_MSG_FAILED);
        self.is_mid_task = is_left || got.is_some_and(|got| continues(&got.descriptor));
        let Some(got) = got.filter(|_| !is_left) else { return };
        self.has_unit |= got.flags & link::Got::BEGAN_UNIT != 0
            || (get.options.has(GetOptions::SYNCPOINT_IF_PERSISTENT)
                && got.descriptor.persistence == Md::PERSISTENT);
        let name = self.handles.get(&get.handle).map_or(Text::BLANK, |handle| handle.name);
        if !self.replies.note_got(name, self.has_unit) {
            self.owes_reply = wants_reply(&got.descriptor);
        }
    }

    /// Whether the application could tell that it had been moved to another queue manager.
    pub fn are_any(&mut self) -> bool {
        self.has_unit
            || self.is_unit_lost
            || self.owes_reply
            || self.is_mid_task
            || !self.subscriptions.is_empty()
            || self.replies.are_awaited()
    }

    /// The connection has been lost, and with it the word of how its asynchronous puts went.
    pub fn lose(&mut self) {
        self.is_unit_lost |= std::mem::take(&mut self.has_unit);
        let failed = std::mem::take(&mut self.async_puts);
        self.carry(Tally {
            warned: 0,
            failed,
            reason: Reason::CALL_INTERRUPTED,
            queue: Text::BLANK,
        });
        (self.owes_reply, self.is_mid_task) = (false, false);
        self.replies = Replies::default();
    }

    pub fn carry(&mut self, later: Tally) {
        self.carried = self.carried.and(later);
    }

    /// Opens every handle on a new connection, under its old number.
    pub fn restore(&mut self, session: &mut Session) -> Result<(), Error> {
        for reopening in self.handles.values_mut() {
            let mut result = Ok(Vec::new());
            for request in &reopening.requests {
                result = reopen(session, request);
                if !result
                    .as_ref()
                    .is_err_and(|error| error.reason() == Reason::OBJECT_ALREADY_EXISTS)
                {
                    break;
                }
            }
            let reply = result
                .map_err(|error| error.within(format_args!("opening {} again", reopening.name)))?;
            // Never turned off, since the client may yet stay with the old member.
            reopening.puts_persistent |= read::<link::Opened>(&reply)
                .is_some_and(|it| it.flags & link::Opened::PUTS_PERSISTENT != 0);
        }
        for (topic, request) in self.subscriptions.requests() {
            reopen(session, &request)
                .map_err(|error| error.within(format_args!("subscribing to {topic:?} again")))?;
        }
        Ok(())
    }
}

fn reopen(session: &mut Session, request: &[u8]) -> Result<Vec<u8>, Error> {
    let answer = read::<link::Reopen>(request).map_or(Kind::OPENED, |head| head.kind.opened());
    match session.call::<()>((Kind::REOPEN, answer), [request, &[], &[]]) {
        Ok(answer) => answer.map(|reply| reply.data),
        Err(Failure::Refused(error) | Failure::Unreachable(error)) => Err(error),
        Err(_) => Err(Reason::CONNECTION_BROKEN.into()),
    }
}
