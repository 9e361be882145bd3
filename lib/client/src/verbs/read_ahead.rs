//! Read-ahead: non-persistent messages are fetched in batches while the application works.

use std::collections::VecDeque;

use protocol::link::{self, Header, Kind};
use zerocopy::{FromBytes, IntoBytes};

use super::receive::Got;
use crate::{Connection, Error, Get, GetOptions, Queue, Reason};

/// The next batch is asked for when no more than this many are left.
const LOW_WATER: usize = 32;

const HOBJ_QUIESCED: Reason = Reason(libmqm_sys::MQRC_HOBJ_QUIESCED);
const HOBJ_QUIESCED_NO_MSGS: Reason = Reason(libmqm_sys::MQRC_HOBJ_QUIESCED_NO_MSGS);

#[derive(Default)]
pub struct ReadAhead {
    /// A reason is the 2208 of a message that was lost on its way.
    held: VecDeque<Result<Got, Reason>>,
    /// That of the get for which they were fetched.
    property_form: (GetOptions, bool),
    is_stopped: bool,
}

impl ReadAhead {
    /// True if messages are left.
    pub fn stop(&mut self) -> bool {
        self.is_stopped = true;
        !self.held.is_empty()
    }
}

impl Get {
    /// What decides how a message's properties are presented.
    fn property_form(&self) -> (GetOptions, bool) {
        let forms = GetOptions::PROPERTIES_FORCE_MQRFH2
            | GetOptions::NO_PROPERTIES
            | GetOptions::PROPERTIES_IN_HANDLE
            | GetOptions::PROPERTIES_COMPATIBILITY;
        (GetOptions(self.options.0 & forms.0), self.has_handle)
    }

    /// Whether a message that has left the queue already can serve it.
    fn can_take_held(&self) -> bool {
        let needs_queue =
            GetOptions::SYNCPOINT | GetOptions::MSG_UNDER_CURSOR | GetOptions::LOGICAL_ORDER;
        !self.options.has(needs_queue)
            && !self.options.is_browse()
            && self.options.wholeness() == GetOptions::NONE
            && self.group_id.is_none()
            && (self.number, self.offset, self.token) == (None, None, None)
    }
}

impl Connection {
    /// Asks for the next batch, if it is time to.
    pub(super) fn read_ahead(&mut self, queue: Queue, get: &Get) {
        let ahead = self.handles.get_mut(&queue.0).and_then(|handle| handle.read_ahead.as_mut());
        if let Some(ahead) = ahead.filter(|it| !it.is_stopped && it.held.len() <= LOW_WATER)
            && self.reading_ahead != Some(queue.0)
            && get.can_take_held()
            && get.msg_id.is_none()
            && get.correl_id.is_none()
        {
            ahead.property_form = get.property_form();
            let request = Get { buffer_bytes: None, ..*get }.request(queue.0);
            // The message in hand is good whatever happens here, and the next call will hear of it.
            let posted = self
                .collect_read_ahead()
                .and_then(|()| self.post(Kind::READ_AHEAD, [request.as_bytes(), &[], &[]]));
            self.reading_ahead = posted.ok().map(|()| queue.0);
        }
    }

    pub(super) fn take_read_ahead(
        &mut self,
        queue: Queue,
        get: &Get,
    ) -> Result<Option<Got>, Error> {
        if let Some(got) = self.take_held(queue, get)? {
            return Ok(Some(got));
        }
        self.collect_read_ahead()?;
        match (self.take_held(queue, get)?, &self.handle(queue)?.read_ahead) {
            (None, Some(ReadAhead { is_stopped: true, held, .. })) => {
                Err(if held.is_empty() { HOBJ_QUIESCED_NO_MSGS } else { HOBJ_QUIESCED }.into())
            }
            (got, _) => Ok(got),
        }
    }

    fn take_held(&mut self, queue: Queue, get: &Get) -> Result<Option<Got>, Error> {
        let Some(ReadAhead { held, property_form, .. }) = &mut self.handle(queue)?.read_ahead
        else {
            return Ok(None);
        };
        let is_like_earlier = get.can_take_held() && get.property_form() == *property_form;
        if !held.is_empty() && !is_like_earlier {
            return Err(Reason::OPTIONS_CHANGED.into());
        }
        let matches = |got: &Got| {
            let found = &got.fixed.descriptor;
            (get.msg_id.is_none() || get.msg_id == found.msg_id)
                && (get.correl_id.is_none() || get.correl_id == found.correl_id)
        };
        let Some(index) = held.iter().position(|got| got.as_ref().map_or(true, matches)) else {
            return Ok(None);
        };
        let Some(mut got) = held.remove(index).transpose()? else { return Ok(None) };
        if get.buffer_bytes.is_some_and(|bytes| bytes < got.fixed.data_bytes as usize) {
            if get.options.has(GetOptions::ACCEPT_TRUNCATED_MSG) {
                got.fixed.warning = Reason::TRUNCATED_MSG_ACCEPTED;
            } else {
                held.insert(index, Ok(Got { fixed: got.fixed, data: got.data.clone() }));
                got.fixed.warning = Reason::TRUNCATED_MSG_FAILED;
            }
        }
        Ok(Some(got))
    }

    /// Waits for the batch that has been asked for, and gives it to its handle.
    pub(super) fn collect_read_ahead(&mut self) -> Result<(), Error> {
        let Some(handle) = self.reading_ahead.take() else { return Ok(()) };
        let mut conversation = self.conversation();
        let batch = conversation.flush().map(|()| conversation.session.batch.take());
        drop(conversation);
        let Some(ReadAhead { held, .. }) = &mut self.handle(Queue(handle))?.read_ahead else {
            return Ok(());
        };
        // If it failed, the next get that reaches the queue manager is told the same.
        if let Some(Ok(frames)) = batch? {
            held.extend(messages(&frames));
        }
        Ok(())
    }
}

pub(super) fn messages(mut frames: &[u8]) -> impl Iterator<Item = Result<Got, Reason>> {
    std::iter::from_fn(move || {
        let header = Header::read_from_bytes(frames.split_off(..Header::BYTES)?).ok()?;
        let payload = frames.split_off(..header.payload_bytes as usize)?;
        if header.kind == Kind::FAILED {
            return Reason::read_from_bytes(payload).ok().map(Err);
        }
        let (fixed, data) = link::Got::read_from_prefix(payload).ok()?;
        Some(Ok(Got { fixed, data: data.to_vec() }))
    })
}
