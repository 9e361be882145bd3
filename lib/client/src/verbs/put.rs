//! MQPUT, MQPUT1 and MQSTAT.

use libmqm_sys as mq;
use protocol::ids::HandleId;
use protocol::link::{self, Kind};
use protocol::message::Envelope;
use zerocopy::{FromZeros, IntoBytes};

use super::order::Order;
use super::warning;
use crate::{
    Attribute, Connection, Error, MAX_MESSAGE_BYTES, MessageDescriptor as Md, Open, OpenOptions,
    Properties, PutOptions, Queue, Reason, Text,
};

/// As in IBM MQ, so that no segment ends inside a number or a UTF-16 character's unit.
const SEGMENT_MULTIPLE: usize = 16;

/// How to put (MQPMO), for more than options say.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Put<'a> {
    pub(super) options: PutOptions,
    properties: Option<&'a Properties>,
    context: Option<Queue>,
    /// A put1's, from its [`Open`].
    alternate_user: Option<Text<12>>,
}

impl<'a> Put<'a> {
    /// A put with these options.
    pub fn new(options: PutOptions) -> Self {
        Self { options, ..Self::default() }
    }

    /// The message's properties.
    pub fn properties(self, properties: &'a Properties) -> Self {
        Self { properties: Some(properties), ..self }
    }

    /// The queue whose last message has the context to pass on.
    pub fn context_from(self, queue: Queue) -> Self {
        Self { context: Some(queue), ..self }
    }
}

/// What a put did.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Placed {
    /// 2049 if the priority was above the highest.
    pub warning: Option<Reason>,
    /// The queue that the message is for.
    pub resolved_name: Text<48>,
    /// The queue manager which has that queue.
    pub resolved_queue_manager: Text<48>,
}

/// How the asynchronous puts since the last asking went.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AsyncStatus {
    /// Those with no warning.
    pub succeeded: u32,
    /// Those that succeeded with a warning.
    pub warned: u32,
    /// Those that put nothing.
    pub failed: u32,
    /// The first failure, or else the first warning, and its queue.
    pub first: Option<(Reason, Text<48>)>,
}

/// A handle, or none for a put1, and the queue and queue manager that were asked for.
type Target = (HandleId, [Text<48>; 2]);

impl Connection {
    /// Puts a message (MQPUT), and writes its identifiers and context into `descriptor`.
    /// Returns the warning, if there is one.
    pub fn put(
        &mut self,
        queue: Queue,
        descriptor: &mut Md,
        options: PutOptions,
        data: &[u8],
    ) -> Result<Option<Reason>, Error> {
        self.put_with(queue, descriptor, &Put::new(options), data).map(|placed| placed.warning)
    }

    /// Puts one message on a queue that need not be open (MQPUT1). See [`Self::put`].
    pub fn put1(
        &mut self,
        queue: &str,
        descriptor: &mut Md,
        options: PutOptions,
        data: &[u8],
    ) -> Result<Option<Reason>, Error> {
        let open = Open::new(queue, OpenOptions::OUTPUT);
        self.put1_with(&open, descriptor, &Put::new(options), data).map(|placed| placed.warning)
    }

    /// Puts a message. An asynchronous put returns at once, and [`Self::async_status`] tells how
    /// it went. One that allows segmentation is cut to fit its queue.
    pub fn put_with(
        &mut self,
        queue: Queue,
        descriptor: &mut Md,
        put: &Put,
        data: &[u8],
    ) -> Result<Placed, Error> {
        let handle = self.handles.get(&queue.0).ok_or(Reason::HOBJ_ERROR)?;
        if !handle.options.has(OpenOptions::OUTPUT) {
            return Err(Reason::NOT_OPEN_FOR_OUTPUT.into());
        }
        handle.options.check_context(put.options)?;
        let (mut put, mut sent, target) = (*put, *descriptor, (queue.0, handle.asked));
        if handle.puts_async && !put.options.has(PutOptions::SYNC_RESPONSE) {
            put.options = put.options | PutOptions::ASYNC_RESPONSE;
        }
        let (is_in_unit, is_logical) =
            (put.options.has(PutOptions::SYNCPOINT), put.options.has(PutOptions::LOGICAL_ORDER));
        if is_logical && self.reconnects {
            return Err(Reason::RECONNECT_INCOMPATIBLE.into());
        }
        handle.putting.place(&mut sent, is_in_unit, is_logical, || self.ids.next())?;
        let placed = self.put_to(target, &mut sent, &put, data)?;
        let data_bytes = logical_bytes(&sent, data);
        self.unit.moved_in_group |=
            self.handle(queue)?.putting.pass(&sent, data_bytes, is_in_unit, is_logical);
        *descriptor = Md { msg_flags: descriptor.msg_flags, ..sent };
        Ok(placed)
    }

    /// Puts one message on a queue that need not be open. See [`Self::put_with`].
    pub fn put1_with(
        &mut self,
        open: &Open,
        descriptor: &mut Md,
        put: &Put,
        data: &[u8],
    ) -> Result<Placed, Error> {
        if open.topic.is_some() {
            return self.publish1(open, descriptor, put, data).map(|(placed, _)| placed);
        }
        if put.options.has(PutOptions::LOGICAL_ORDER) {
            return Err(Reason::OPTIONS_ERROR.into());
        }
        let (mut sent, target) = (*descriptor, (HandleId::default(), open.fields()?));
        let put = &Put { alternate_user: Some(open.alternate_user), ..*put };
        Order::default().place(&mut sent, false, false, || self.ids.next())?;
        let placed = self.put_to(target, &mut sent, put, data)?;
        *descriptor = Md { msg_flags: descriptor.msg_flags, ..sent };
        Ok(placed)
    }

    /// Waits for the asynchronous puts so far, and tells how they went (MQSTAT).
    pub fn async_status(&mut self) -> Result<AsyncStatus, Error> {
        let mut tally: link::Tally = self.call((Kind::ASYNC_TALLY, Kind::TALLY), [&[]; 3])?.fixed;
        if let Some(own) = &mut self.conversation().reconnection {
            tally = std::mem::replace(&mut own.stakes.carried, FromZeros::new_zeroed()).and(tally);
        }
        let link::Tally { warned, failed, reason, queue } = tally;
        let succeeded =
            std::mem::take(&mut self.async_puts).saturating_sub(warned).saturating_sub(failed);
        Ok(AsyncStatus {
            succeeded,
            warned,
            failed,
            first: warning(reason).map(|reason| (reason, queue)),
        })
    }

    fn put_to(
        &mut self,
        target: Target,
        descriptor: &mut Md,
        put: &Put,
        data: &[u8],
    ) -> Result<Placed, Error> {
        put.options.check()?;
        descriptor.check()?;
        if descriptor.is_segment()
            && descriptor.msg_flags & Md::LAST_SEGMENT == 0
            && data.is_empty()
            && descriptor.msg_type != mq::MQMT_REPORT
        {
            return Err(Reason::SEGMENT_LENGTH_ZERO.into());
        }
        self.pass_context(descriptor, put)?;
        if descriptor.msg_flags & Md::SEGMENTATION_ALLOWED == 0
            || self.topic_of(Queue(target.0)).is_some()
        {
            return self.send(target, descriptor, put, data);
        }
        // Only the answer tells whether it has to be cut.
        let put = Put { options: put.options.without(PutOptions::ASYNC_RESPONSE), ..*put };
        match self.send(target, descriptor, &put, data) {
            Err(error)
                if matches!(
                    error.reason(),
                    Reason::MSG_TOO_BIG_FOR_Q | Reason::MSG_TOO_BIG_FOR_Q_MGR
                ) =>
            {
                self.put_in_segments(target, descriptor, put, data)
            }
            result => result,
        }
    }

    fn pass_context(&self, descriptor: &mut Md, put: &Put) -> Result<(), Reason> {
        if !put.options.has(PutOptions::PASS_IDENTITY_CONTEXT | PutOptions::PASS_ALL_CONTEXT) {
            return Ok(());
        }
        let source = put.context.and_then(|queue| self.handles.get(&queue.0));
        let source = source.filter(|handle| handle.options.has(OpenOptions::SAVE_ALL_CONTEXT));
        let saved = source
            .ok_or(Reason::CONTEXT_HANDLE_ERROR)?
            .saved_context
            .as_ref()
            .ok_or(Reason::CONTEXT_NOT_AVAILABLE)?;
        // With only the identity passed, the queue manager then sets the origin.
        let Md {
            user_identifier,
            accounting_token,
            appl_identity_data,
            put_appl_type,
            put_appl_name,
            put_date,
            put_time,
            appl_origin_data,
            ..
        } = saved.0;
        *descriptor = Md {
            user_identifier,
            accounting_token,
            appl_identity_data,
            put_appl_type,
            put_appl_name,
            put_date,
            put_time,
            appl_origin_data,
            ..*descriptor
        };
        Ok(())
    }

    /// One physical message.
    fn send(
        &mut self,
        (handle, [queue, queue_manager]): Target,
        descriptor: &mut Md,
        put: &Put,
        data: &[u8],
    ) -> Result<Placed, Error> {
        let saved = put.context.and_then(|it| self.handles.get(&it.0)?.saved_context.as_ref());
        let mut request = link::Put {
            handle,
            options: put.options,
            queue,
            queue_manager,
            alternate_user: put.alternate_user.unwrap_or(Text::BLANK),
            seal: saved.map(|saved| saved.1).unwrap_or_default(),
            descriptor: *descriptor,
        };
        // A logical message's properties are in its first segment. In another they would be data.
        let is_first = !descriptor.is_segment() || descriptor.offset == 0;
        let (header, replaced_bytes) =
            match put.properties.filter(|properties| is_first && !properties.is_empty()) {
                Some(properties) => content::attach(&mut request.descriptor, properties, data)?,
                None => (Vec::new(), 0),
            };
        let data = &data[replaced_bytes..];
        if header.len() + data.len() > MAX_MESSAGE_BYTES {
            return Err(Reason::MSG_TOO_BIG_FOR_Q_MGR.into());
        }
        let done = match put.options.has(PutOptions::ASYNC_RESPONSE) {
            true => self.post_put(request, &header, data)?,
            false => {
                self.call((Kind::PUT, Kind::PUT_DONE), [request.as_bytes(), &header, data])?.fixed
            }
        };
        (descriptor.msg_id, descriptor.correl_id) = (done.msg_id, done.correl_id);
        self.context.stamp(descriptor, put.options, done.put_unix_ms);
        let (resolved_name, manager) = match self.handles.get(&handle) {
            _ if done.resolved != Text::BLANK => (done.resolved, done.resolved_manager),
            Some(handle) => (handle.resolved_name, handle.resolved_manager),
            None => (queue, queue_manager),
        };
        let resolved_queue_manager = self.or_own_name(manager);
        Ok(Placed { warning: warning(done.warning), resolved_name, resolved_queue_manager })
    }

    fn post_put(
        &mut self,
        mut request: link::Put,
        header: &[u8],
        data: &[u8],
    ) -> Result<link::PutDone, Error> {
        let link::Put { options, descriptor, .. } = &mut request;
        if descriptor.msg_id.is_none() || options.has(PutOptions::NEW_MSG_ID) {
            descriptor.msg_id = self.ids.next();
        }
        if options.has(PutOptions::NEW_CORREL_ID) {
            descriptor.correl_id = self.ids.next();
        }
        *options = options.without(PutOptions::NEW_MSG_ID | PutOptions::NEW_CORREL_ID);
        self.post(Kind::PUT, [request.as_bytes(), header, data])?;
        self.async_puts = self.async_puts.saturating_add(1);
        let (Md { msg_id, correl_id, .. }, put_unix_ms) =
            (request.descriptor, ipc::clock::unix_ms());
        Ok(link::PutDone {
            warning: Reason::NONE,
            reserved: 0,
            put_unix_ms,
            msg_id,
            correl_id,
            resolved: Text::BLANK,
            resolved_manager: Text::BLANK,
        })
    }

    /// The segments go together or not at all, in a unit of work of their own if need be.
    fn put_in_segments(
        &mut self,
        target: Target,
        descriptor: &mut Md,
        mut put: Put,
        data: &[u8],
    ) -> Result<Placed, Error> {
        let (header, _) = content::attach(
            &mut descriptor.clone(),
            put.properties.unwrap_or(&Properties::default()),
            data,
        )?;
        let room_bytes = self.longest_message(target.1)?.saturating_sub(header.len());
        let segment_bytes = room_bytes / SEGMENT_MULTIPLE * SEGMENT_MULTIPLE;
        if segment_bytes == 0 || data.is_empty() {
            return Err(Reason::MSG_TOO_BIG_FOR_Q.into());
        }
        let is_in_unit = put.options.has(PutOptions::SYNCPOINT);
        let has_own_unit = !is_in_unit && self.is_unit_empty()?;
        if has_own_unit {
            put.options = put.options.without(PutOptions::NO_SYNCPOINT) | PutOptions::SYNCPOINT;
        } else if !is_in_unit && descriptor.persistence != Md::NOT_PERSISTENT {
            return Err(Reason::UOW_NOT_AVAILABLE.into());
        }

        let (mut segment, mut pieces) = (*descriptor, data.chunks(segment_bytes).peekable());
        let last_flag = if descriptor.is_segment() {
            descriptor.msg_flags & Md::LAST_SEGMENT
        } else {
            Md::LAST_SEGMENT
        };
        let mut result = Err(Reason::UNEXPECTED_ERROR.into());
        while let Some(piece) = pieces.next() {
            let last_flag = if pieces.peek().is_none() { last_flag } else { 0 };
            segment.msg_flags = descriptor.msg_flags & !Md::LAST_SEGMENT | Md::SEGMENT | last_flag;
            result = self.send(target, &mut segment, &put, piece);
            if result.is_err() {
                self.unit.is_spoilt |= is_in_unit && segment.offset != descriptor.offset;
                break;
            }
            segment.offset = segment
                .offset
                .saturating_add(logical_bytes(&segment, piece).try_into().unwrap_or(i32::MAX));
            let options = put.options.without(PutOptions::NEW_MSG_ID | PutOptions::NEW_CORREL_ID);
            put = Put { options, properties: None, ..put };
        }
        if has_own_unit {
            self.call_plainly(if result.is_ok() { Kind::COMMIT } else { Kind::BACKOUT }, &[])?;
        }
        *descriptor = Md { offset: descriptor.offset, msg_flags: descriptor.msg_flags, ..segment };
        result
    }

    /// The lesser of the local queue's MAXMSGL and the queue manager's, less any MQXQH.
    fn longest_message(&mut self, [queue, manager]: [Text<48>; 2]) -> Result<usize, Error> {
        let mut resolve = |options: OpenOptions| {
            let open = Open::new(&queue.to_string(), OpenOptions::OUTPUT | options);
            let opened = self.open_with(&open.on_queue_manager(&manager.to_string()))?;
            self.close(opened.queue).map(|()| opened)
        };
        let (end, named) = (resolve(OpenOptions::NONE)?, resolve(OpenOptions::RESOLVE_LOCAL_Q)?);
        let is_remote = end.resolved_queue_manager != named.resolved_queue_manager;
        let header_bytes = if is_remote { Envelope::EXTENDED_BYTES as usize } else { 0 };
        let mut longest = MAX_MESSAGE_BYTES;
        let local = Open::new(&named.resolved_name.to_string(), OpenOptions::INQUIRE);
        for object in [local, Open::queue_manager(OpenOptions::INQUIRE)] {
            let object = self.open_with(&object)?.queue;
            let values = self.inquire(object, &[mq::MQIA_MAX_MSG_LENGTH]);
            self.close(object)?;
            if let [Attribute::Integer(bytes)] = values?[..] {
                longest = longest.min(bytes.try_into().unwrap_or(0));
            }
        }
        Ok(longest.saturating_sub(header_bytes))
    }
}

/// What a segment adds to the offset, which leaves out the properties in a header at its start.
fn logical_bytes(descriptor: &Md, data: &[u8]) -> usize {
    let is_first = descriptor.is_segment() && descriptor.offset == 0;
    let measure = is_first.then(|| content::measure(descriptor, data).ok()).flatten();
    data.len() - measure.map_or(0, |measure| measure.property_bytes as usize)
}
