//! The calls that only `runmqchl` may make.

use ipc::codec;
use protocol::channel::{Answer, Request};
use protocol::link::Kind;

use crate::{Connection, Error, Reason};

impl Connection {
    #[doc(hidden)]
    pub fn channel_call(&mut self, request: &Request) -> Result<Answer, Error> {
        if self.unit.is_spoilt && matches!(request, Request::Commit { .. }) {
            return self.backout().and(Err(Reason::BACKED_OUT.into()));
        }
        let mut payload = Vec::new();
        codec::encode(request, &mut payload);
        match &self.call::<()>((Kind::CHANNEL, Kind::DONE), [&payload, &[], &[]])?.data[..] {
            [] => Ok(Answer::Done),
            answer => codec::decode(answer)
                .map_err(|cause| Error::because(Reason::UNEXPECTED_ERROR, cause)),
        }
    }
}
