//! Getting or browsing many messages in one round trip.

use protocol::link::{self, Kind};
use zerocopy::IntoBytes;

use super::read_ahead::messages;
use super::receive::take_properties;
use crate::{Connection, Error, Get, GetOptions, Message, Queue, Reason};

impl Connection {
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
