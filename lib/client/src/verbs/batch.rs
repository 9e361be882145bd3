//! Putting, getting or browsing many messages in one round trip.

use libmqm_sys::MQRO_EXCEPTION;
use protocol::ids::SyncId;
use protocol::link::{self, Header, Kind, PUT_BATCH_BYTES, PUT_BATCH_MESSAGES};
use zerocopy::IntoBytes;

use super::read_ahead::messages;
use super::receive::take_properties;
use crate::{
    Connection, Error, Get, GetOptions, Message, MessageDescriptor as Md, PutOptions, Queue,
    Reason, Text,
};

impl Connection {
    /// Puts the first few messages under syncpoint, and returns how many. It may be none, for
    /// whatever [`Self::put`] would do more than store, or refuse. It gives no warnings.
    #[doc(hidden)]
    pub fn put_batch<'a>(
        &mut self,
        queue: Queue,
        options: PutOptions,
        messages: impl IntoIterator<Item = (&'a Md, &'a [u8])>,
    ) -> Result<usize, Error> {
        let handle = self.handles.get(&queue.0).ok_or(Reason::HOBJ_ERROR)?;
        let one_by_one = PutOptions::LOGICAL_ORDER
            | PutOptions::PASS_IDENTITY_CONTEXT
            | PutOptions::PASS_ALL_CONTEXT;
        if self.channel().is_some() || options.has(one_by_one) || handle.putting.next.is_some() {
            return Ok(0);
        }
        let (mut frames, mut persistence) = (Vec::with_capacity(PUT_BATCH_BYTES), None);
        for (descriptor, data) in messages.into_iter().take(PUT_BATCH_MESSAGES) {
            let payload_bytes = size_of::<link::Put>() + data.len();
            let is_plain = descriptor.msg_flags == 0
                && !descriptor.wants_report()
                && descriptor.report & MQRO_EXCEPTION == 0
                && *persistence.get_or_insert(descriptor.persistence) == descriptor.persistence;
            if !is_plain || frames.len() + Header::BYTES + payload_bytes > PUT_BATCH_BYTES {
                break;
            }
            let mut request = link::Put {
                handle: queue.0,
                options,
                queue: Text::BLANK,
                queue_manager: Text::BLANK,
                alternate_user: Text::BLANK,
                seal: link::Seal::default(),
                descriptor: *descriptor,
            };
            handle.putting.place(&mut request.descriptor, true, false, || self.ids.next())?;
            let header = Header::new(Kind::PUT, SyncId(0), payload_bytes);
            for part in [header.as_bytes(), request.as_bytes(), data] {
                frames.extend_from_slice(part);
            }
        }
        if frames.is_empty() {
            return Ok(0);
        }
        let taken =
            self.call::<u32>((Kind::PUT_BATCH, Kind::PUT_BATCH_DONE), [&frames, &[], &[]])?;
        Ok(taken.fixed as usize)
    }

    /// A browse, or a get under syncpoint, that also brings what is at hand behind its message.
    /// It returns from 1 to `most` whole messages, and few do not show that the queue is empty.
    #[doc(hidden)]
    pub fn get_batch(
        &mut self,
        queue: Queue,
        get: &Get,
        most: usize,
    ) -> Result<Vec<Message>, Error> {
        get.options.check()?;
        let one_by_one =
            GetOptions::LOGICAL_ORDER | GetOptions::COMPLETE_MSG | GetOptions::SET_SIGNAL;
        if !(get.options.is_browse() || get.options.has(GetOptions::SYNCPOINT))
            || get.options.has(one_by_one)
            || get.buffer_bytes.is_some()
        {
            return Err(Reason::OPTIONS_ERROR.into());
        }
        if most <= 1 {
            return Ok(vec![self.get(queue, get)?]);
        }
        let followers = (most - 1).try_into().unwrap_or(u32::MAX);
        let request = link::Get { followers, ..get.request(queue.0) };
        let batch = self.call::<()>((Kind::GET, Kind::BATCH), [request.as_bytes(), &[], &[]])?;
        let present = |got: Result<_, Reason>| {
            let mut got = got?;
            let properties = take_properties(&mut got)?;
            self.present(queue, get, got, properties)
        };
        messages(&batch.data).map(present).collect()
    }
}
