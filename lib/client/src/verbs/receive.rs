//! MQGET: choosing in logical order, joining segments, and presenting the message.

use content::Charset;
use protocol::link::{self, Kind};
use zerocopy::IntoBytes;

use super::order::Next;
use super::{Handle, warning};
use crate::session::Reply;
use crate::signals::Owner;
use crate::{
    Connection, Error, Get, GetOptions, Message, MessageDescriptor as Md, OpenOptions, Properties,
    Queue, Reason,
};

pub(super) type Got = Reply<link::Got>;

impl Connection {
    /// Gets or browses a message (MQGET).
    pub fn get(&mut self, queue: Queue, get: &Get) -> Result<Message, Error> {
        get.options.check()?;
        if self.reconnects && get.options.has(GetOptions::LOGICAL_ORDER) {
            return Err(Reason::RECONNECT_INCOMPATIBLE.into());
        }
        let handle = self.handle(queue)?;
        if get.options.has(GetOptions::BROWSE_FIRST) {
            // Even if it fails, as the queue manager's cursor does.
            (handle.browsing.next, handle.beyond_cursor) = (None, None);
        }
        let (reads_ahead, aimed) = (handle.read_ahead.is_some(), handle.aim(get)?);
        let held = if reads_ahead { self.take_read_ahead(queue, get)? } else { None };
        let mut got = match held {
            Some(got) => got,
            None => self.ask(queue, &aimed).map_err(|error| match error.reason() {
                Reason::NO_MSG_AVAILABLE if get.options.is_under_cursor() => {
                    Reason::NO_MSG_UNDER_CURSOR.into()
                }
                _ => error,
            })?,
        };
        let was_taken = got.fixed.warning != Reason::TRUNCATED_MSG_FAILED;
        let properties = take_properties(&mut got)?;
        if was_taken && got.fixed.flags & link::Got::HAS_MORE_SEGMENTS != 0 {
            self.join_segments(queue, get, &mut got)?;
        }
        if was_taken {
            self.unit.moved_in_group |= self.handle(queue)?.note(get, &aimed, &got.fixed);
        }
        if reads_ahead && got.fixed.descriptor.persistence == Md::NOT_PERSISTENT {
            self.read_ahead(queue, get);
        }
        let message = self.present(queue, get, got, properties)?;
        if was_taken { Ok(message) } else { Err(Error::too_long(message)) }
    }

    /// Releases the message that a browse has locked (MQGMO_UNLOCK), or warns with 2209.
    pub fn unlock(&mut self, queue: Queue) -> Result<Option<Reason>, Error> {
        match self.call_plainly(Kind::UNLOCK, queue.0.as_bytes()) {
            Err(error) if error.reason() == Reason::NO_MSG_LOCKED => Ok(Some(error.reason())),
            result => result.map(|()| None),
        }
    }

    fn ask(&mut self, queue: Queue, get: &Get) -> Result<Got, Error> {
        self.make_way_for(queue, get);
        if get.options.has(GetOptions::SET_SIGNAL) {
            // So that the lifeline never holds more than one notification for each handle.
            self.receiver()?.news().collect();
        }
        let reply = self.get_across_moves(get.request(queue.0));
        if reply.as_ref().is_err_and(|error| error.reason() == Reason::SIGNAL_REQUEST_ACCEPTED) {
            let sync = self.last_call;
            let owner = get.signal.unwrap_or(Owner::Application { tag: 0 });
            self.receiver()?.news().arm(sync, queue.0, owner);
            self.alert_watcher();
        }
        reply
    }

    /// The queue manager has seen that they are all there, and begun a unit of work if need be.
    fn join_segments(&mut self, queue: Queue, get: &Get, first: &mut Got) -> Result<(), Error> {
        let has_own_unit = first.fixed.flags & link::Got::BEGAN_UNIT != 0;
        let is_in_unit = has_own_unit || is_in_unit(get, &first.fixed.descriptor);
        let options = match () {
            () if get.options.is_browse() => GetOptions::BROWSE_NEXT,
            () if is_in_unit => GetOptions::SYNCPOINT,
            () => GetOptions::NO_SYNCPOINT,
        };
        let Md { group_id, msg_seq_number, .. } = first.fixed.descriptor;
        let next = Get { keeps_cursor: true, ..Get::new(options | GetOptions::NO_PROPERTIES) }
            .group_id(group_id)
            .msg_seq_number(msg_seq_number);
        let mut offset = first.fixed.descriptor.original_length.cast_unsigned();
        let result = loop {
            let segment = self
                .ask(queue, &next.offset(offset.cast_signed()))
                .and_then(|mut segment| take_properties(&mut segment).map(|_| segment));
            let Reply { fixed, mut data } = match segment {
                Ok(segment) => segment,
                Err(error) => break Err(error),
            };
            offset += fixed.data_bytes;
            first.data.append(&mut data);
            if fixed.descriptor.msg_flags & Md::LAST_SEGMENT != 0 {
                first.fixed.descriptor.msg_flags = fixed.descriptor.msg_flags;
                first.fixed.descriptor.original_length = first.fixed.data_bytes.cast_signed();
                break Ok(());
            }
        };
        if has_own_unit {
            self.call_plainly(if result.is_ok() { Kind::COMMIT } else { Kind::BACKOUT }, &[])?;
        } else {
            self.unit.is_spoilt |= is_in_unit && result.is_err();
        }
        result
    }

    pub(super) fn present(
        &mut self,
        queue: Queue,
        get: &Get,
        got: Got,
        properties: Properties,
    ) -> Result<Message, Error> {
        let Reply {
            fixed: link::Got { token, warning: reason, data_bytes, mut descriptor, .. },
            mut data,
        } = got;
        let (buffer_bytes, mut data_length) =
            (get.buffer_bytes.unwrap_or(usize::MAX), data_bytes as usize);
        data.truncate(buffer_bytes);
        let mut warning = warning(reason);
        if get.options.has(GetOptions::CONVERT) && reason != Reason::TRUNCATED_MSG_FAILED {
            let mut to = get.charset.unwrap_or(Charset { ccsid: 0, ..Charset::UTF8 });
            if to.ccsid == 0 {
                to.ccsid = self.context.coded_char_set_id;
            }
            let is_truncated = warning.is_some();
            warning = warning.or(content::convert_message(
                &mut descriptor,
                &mut data,
                to,
                buffer_bytes,
                is_truncated,
            ));
            if !is_truncated {
                data_length = data.len();
            }
        }
        let (token, resolved_name) =
            (zerocopy::transmute!(token), self.handle(queue)?.resolved_name);
        Ok(Message { descriptor, data, data_length, warning, properties, token, resolved_name })
    }
}

impl Handle {
    /// The get that the queue manager is to see, with this handle's place in a group filled in.
    fn aim(&self, get: &Get) -> Result<Get, Reason> {
        let options = get.options;
        if get.number.is_some_and(|number| number < 1)
            || get.offset.is_some_and(|offset| offset < 0)
        {
            return Err(Reason::MATCH_OPTIONS_ERROR);
        }
        if options.is_under_cursor() {
            let Some(token) = self.beyond_cursor else { return Ok(*get) };
            let browse =
                if options.is_browse() { GetOptions::BROWSE_NEXT } else { GetOptions::NONE };
            let options = options
                .without(GetOptions::MSG_UNDER_CURSOR | GetOptions::BROWSE_MSG_UNDER_CURSOR)
                | browse;
            let Get { buffer_bytes, has_handle, .. } = *get;
            return Ok(Get {
                buffer_bytes,
                has_handle,
                keeps_cursor: true,
                ..Get::new(options).token(token)
            });
        }
        if !options.has(GetOptions::LOGICAL_ORDER) {
            return Ok(*get);
        }
        let next = if options.is_browse() { self.browsing.next } else { self.getting.next };
        let (number, offset) = next.map_or((1, 0), |next| (next.number, next.offset));
        if get.number.is_some_and(|stated| stated != number)
            || get.offset.is_some_and(|stated| stated != offset)
        {
            return Err(Reason::MATCH_OPTIONS_ERROR);
        }
        let get = get.msg_seq_number(number).offset(offset);
        next.map_or(Ok(get), |next| go_on(get, next))
    }

    /// Remembers what later calls need of a message. True if a backout would have to undo that.
    fn note(&mut self, get: &Get, aimed: &Get, got: &link::Got) -> bool {
        let (descriptor, is_logical) =
            (&got.descriptor, get.options.has(GetOptions::LOGICAL_ORDER));
        // A segment's own length leaves out properties that are shown in front of it.
        let data_bytes =
            usize::try_from(descriptor.original_length).unwrap_or(got.data_bytes as usize);
        if get.options.is_browse() {
            self.saved_context = None;
            self.beyond_cursor = aimed.keeps_cursor.then_some(zerocopy::transmute!(got.token));
            return !get.options.is_under_cursor()
                && self.browsing.pass(descriptor, data_bytes, false, is_logical);
        }
        if self.options.has(OpenOptions::SAVE_ALL_CONTEXT) {
            self.saved_context = Some(Box::new((*descriptor, got.seal)));
        }
        self.getting.pass(descriptor, data_bytes, is_in_unit(get, descriptor), is_logical)
    }
}

/// The get of the next part of an unfinished group or logical message.
fn go_on(get: Get, next: Next) -> Result<Get, Reason> {
    let persistence = Md { persistence: next.persistence, ..Md::default() };
    if !get.group_id.is_none() && get.group_id != next.group_id {
        Err(Reason::MATCH_OPTIONS_ERROR)
    } else if next.is_mid_message && get.options.has(GetOptions::COMPLETE_MSG) {
        Err(Reason::INCOMPLETE_MSG)
    } else if is_in_unit(&get, &persistence) != next.is_in_unit {
        Err(Reason::INCONSISTENT_UOW)
    } else {
        // The earlier parts have gone, so the group can no longer be whole.
        let options = get
            .options
            .without(GetOptions::ALL_MSGS_AVAILABLE | GetOptions::ALL_SEGMENTS_AVAILABLE);
        Ok(Get { options, keeps_cursor: true, ..get.group_id(next.group_id) })
    }
}

fn is_in_unit(get: &Get, descriptor: &Md) -> bool {
    get.options.has(GetOptions::SYNCPOINT)
        || (get.options.has(GetOptions::SYNCPOINT_IF_PERSISTENT)
            && descriptor.persistence == Md::PERSISTENT)
}

pub(super) fn take_properties(got: &mut Got) -> Result<Properties, Error> {
    let flags = got.fixed.flags;
    if flags & (link::Got::DROP_PROPERTIES | link::Got::DETACH_PROPERTIES) == 0 {
        return Ok(Properties::default());
    }
    let properties = content::detach(&mut got.fixed.descriptor, &mut got.data)?;
    Ok(if flags & link::Got::DETACH_PROPERTIES != 0 { properties } else { Properties::default() })
}
