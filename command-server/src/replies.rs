//! Putting a request's replies, each exactly once however many there are.
//!
//! The last goes in the unit of work that holds the request. The others may be more than a unit or
//! their queue can hold, so they go ahead on a second connection, with a bookmark in each unit.

use std::thread;
use std::time::{Duration, Instant};

use client::{
    Attribute, Connection, Error, Get, GetOptions, Id, Message, MessageDescriptor as Md, Open,
    OpenOptions, Put, PutOptions, Queue, Reason, Text,
};
use content::{Charset, Transit};
use libmqm_sys::*;
use process::fault;

const BOOKMARKS: &str = "SYSTEM.ADMIN.PROGRESS.QUEUE";
/// For one whose request has gone, in tenths of a second.
const BOOKMARK_KEPT: i32 = 36_000;
const REPLIES_IN_A_UNIT: usize = 100;
/// A reply has its requester's identity, so that it carries no more authority further on.
const IN_ITS_NAME: PutOptions = PutOptions(MQPMO_SYNCPOINT | MQPMO_SET_IDENTITY_CONTEXT);

/// How long a reader gets to make room on a queue that these very replies have filled.
const PATIENCE: Duration = Duration::from_secs(2);
const PAUSE: Duration = Duration::from_millis(10);

pub struct Courier {
    ahead: Connection,
}

impl Courier {
    pub fn new(ahead: Connection) -> Self {
        Self { ahead }
    }

    /// Also commits the request's get, even if the replies cannot be delivered.
    pub fn deliver(
        &mut self,
        holder: &mut Connection,
        request: &Message,
        replies: &[Vec<u8>],
    ) -> Result<(), Error> {
        let asked = &request.descriptor;
        let Some((last, others)) = replies.split_last() else { return holder.commit() };
        if asked.reply_to_q.trimmed().is_empty() {
            return holder.commit();
        }
        let mut bookmark = None;
        let sent = match others {
            [] => Ok(()),
            _ => Bookmark::open(&mut self.ahead, request)
                .and_then(|opened| bookmark.insert(opened).send(&mut self.ahead, asked, others)),
        };
        let patience = if others.is_empty() { Duration::ZERO } else { PATIENCE };
        match sent.and_then(|()| patiently(patience, Reason::Q_FULL, || put(holder, asked, last))) {
            Err(error) if error.reason() == Reason::CONNECTION_BROKEN => return Err(error),
            Err(error) => {
                let sent = bookmark.as_ref().map_or(0, |bookmark| bookmark.sent);
                give_up(holder, asked, replies.get(sent..).unwrap_or_default(), &error);
            }
            Ok(()) => {}
        }
        fault::point("pcf.replied");
        let committed = holder.commit();
        self.ahead.backout()?;
        if let Some(bookmark) = bookmark {
            if committed.is_ok() {
                bookmark.take(&mut self.ahead, GetOptions::NO_SYNCPOINT)?;
            }
            self.ahead.close(bookmark.queue)?;
        }
        committed
    }
}

/// A message that says how many of a request's replies have been committed.
struct Bookmark {
    queue: Queue,
    request: Id,
    sent: usize,
}

impl Bookmark {
    /// The open is exclusive, so it waits until a predecessor's unit of work is settled.
    fn open(connection: &mut Connection, request: &Message) -> Result<Self, Error> {
        let options =
            OpenOptions::INPUT_EXCLUSIVE | OpenOptions::OUTPUT | OpenOptions::NO_READ_AHEAD;
        let queue = patiently(10 * PATIENCE, Reason::OBJECT_IN_USE, || {
            connection.open(BOOKMARKS, options)
        })?;
        // That much of a token stays the same across a restart.
        let mut id = Id::NONE;
        id.0[..8].copy_from_slice(&request.token[..8]);
        Ok(Self { queue, request: id, sent: 0 })
    }

    fn take(&self, connection: &mut Connection, how: GetOptions) -> Result<usize, Error> {
        match connection.get(self.queue, &Get::new(how).correl_id(self.request)) {
            Ok(mark) => Ok(mark.data.try_into().map_or(0, usize::from_le_bytes)),
            Err(error) if error.reason() == Reason::CONNECTION_BROKEN => Err(error),
            Err(_) => Ok(0),
        }
    }

    fn send(
        &mut self,
        connection: &mut Connection,
        asked: &Md,
        replies: &[Vec<u8>],
    ) -> Result<(), Error> {
        self.sent = self.take(connection, GetOptions::SYNCPOINT)?;
        let most = match manager_attribute(connection, MQIA_MAX_UNCOMMITTED_MSGS)? {
            // The old bookmark and the new one count too.
            Some(Attribute::Integer(limit)) => (limit - 2).try_into().unwrap_or(1),
            _ => 1,
        };
        while let Some((first, rest)) = replies.get(self.sent..).and_then(<[_]>::split_first) {
            let patience = if self.sent == 0 { Duration::ZERO } else { PATIENCE };
            patiently(patience, Reason::Q_FULL, || put(connection, asked, first))?;
            // One that fails is the first of the next unit.
            let others = rest.iter().take(most.clamp(1, REPLIES_IN_A_UNIT) - 1);
            let sent = self.sent
                + 1
                + others.take_while(|reply| put(connection, asked, reply).is_ok()).count();
            let mut descriptor = Md {
                correl_id: self.request,
                persistence: asked.persistence,
                expiry: BOOKMARK_KEPT,
                ..Md::default()
            };
            let options = PutOptions::SYNCPOINT | PutOptions::SYNC_RESPONSE;
            connection.put(self.queue, &mut descriptor, options, &sent.to_le_bytes())?;
            connection.commit()?;
            self.sent = sent;
            fault::point("pcf.ahead");
            self.take(connection, GetOptions::SYNCPOINT)?;
        }
        Ok(())
    }
}

/// Tries again for as long as it fails for that reason.
fn patiently<T>(
    patience: Duration,
    passing: Reason,
    mut attempt: impl FnMut() -> Result<T, Error>,
) -> Result<T, Error> {
    let began = Instant::now();
    loop {
        match attempt() {
            Err(error) if error.reason() == passing && began.elapsed() < patience => {
                thread::sleep(PAUSE);
            }
            result => return result,
        }
    }
}

fn manager_attribute(
    connection: &mut Connection,
    selector: i32,
) -> Result<Option<Attribute>, Error> {
    let manager = connection.open_with(&Open::queue_manager(OpenOptions::INQUIRE))?.queue;
    let values = connection.inquire(manager, &[selector]);
    connection.close(manager).and(values).map(|mut values| values.pop())
}

fn descriptor(asked: &Md) -> Md {
    let wants = |option: i32| asked.report & option != 0;
    let passes_expiry = wants(MQRO_PASS_DISCARD_AND_EXPIRY);
    Md {
        msg_type: MQMT_REPLY,
        format: Text(*b"MQADMIN "),
        coded_char_set_id: Charset::UTF8.ccsid,
        report: if passes_expiry { asked.report & MQRO_DISCARD_MSG } else { MQRO_NONE },
        expiry: if passes_expiry { asked.expiry } else { Md::EXPIRY_UNLIMITED },
        priority: asked.priority,
        persistence: asked.persistence,
        msg_id: if wants(MQRO_PASS_MSG_ID) { asked.msg_id } else { Id::NONE },
        correl_id: if wants(MQRO_PASS_CORREL_ID) { asked.correl_id } else { asked.msg_id },
        user_identifier: asked.user_identifier,
        accounting_token: asked.accounting_token,
        appl_identity_data: asked.appl_identity_data,
        ..Md::default()
    }
}

/// It goes with its requester's authority, or a request would be a way to put on any queue.
fn put(connection: &mut Connection, asked: &Md, reply: &[u8]) -> Result<(), Error> {
    let queue = Open::new(&asked.reply_to_q.to_string(), OpenOptions::OUTPUT)
        .on_queue_manager(&asked.reply_to_q_mgr.to_string())
        .alternate_user(&asked.user_identifier.to_string());
    let how = Put::new(IN_ITS_NAME | PutOptions::ALTERNATE_USER_AUTHORITY);
    let mut put = |persistence| {
        connection.put1_with(&queue, &mut Md { persistence, ..descriptor(asked) }, &how, reply)
    };
    match put(asked.persistence) {
        Err(error) if error.reason() == Reason::PERSISTENT_NOT_ALLOWED => put(Md::NOT_PERSISTENT),
        placed => placed,
    }
    .map(drop)
}

/// Puts the replies on the dead-letter queue, if there is one and the requester has not declined.
fn give_up(connection: &mut Connection, asked: &Md, replies: &[Vec<u8>], error: &Error) {
    let is_wanted =
        asked.report & MQRO_DISCARD_MSG == 0 && error.reason() != Reason::NOT_AUTHORIZED;
    let dead = match manager_attribute(connection, MQCA_DEAD_LETTER_Q_NAME) {
        Ok(Some(Attribute::Text(name))) if is_wanted => String::from_utf8_lossy(&name).into_owned(),
        _ => String::new(),
    };
    let destination = Transit { queue: asked.reply_to_q, queue_manager: asked.reply_to_q_mgr };
    let by = mqi::Context {
        queue_manager: Text::truncating(connection.queue_manager_name()),
        user: asked.user_identifier,
        application: Text::truncating("amqpcsea"),
        coded_char_set_id: Charset::UTF8.ccsid,
    };
    let bury = |reply: &&Vec<u8>| {
        let mut descriptor = descriptor(asked);
        let header =
            destination.wrap_dead(&mut descriptor, error.reason(), &by, ipc::clock::unix_ms());
        connection.put1(&dead, &mut descriptor, IN_ITS_NAME, &[&header[..], reply].concat()).is_ok()
    };
    let (count, buried) = (replies.len(), replies.iter().take_while(bury).count());
    tracing::warn!(
        "{count} replies to {:?} cannot be put, and {buried} go to the dead-letter queue: {error}",
        asked.reply_to_q
    );
}
