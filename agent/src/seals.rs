//! Proof that a context which a client passes on is that of a message which it has got.
//!
//! The client keeps the context, so that it outlasts the agent, and hands it back with its seal.

use mqi::{MessageDescriptor, PutOptions, Reason};
use protocol::ids::ConnectionId;
use protocol::link::{self, Seal};
use ring::hmac::{self, HMAC_SHA256};
use zerocopy::{FromBytes, IntoBytes};

/// An administrator's link has none, since it may set any context.
pub struct Sealer {
    key: hmac::Key,
    connection: ConnectionId,
}

impl Sealer {
    pub fn new(secret: &[u8], connection: ConnectionId) -> Self {
        Self { key: hmac::Key::new(HMAC_SHA256, secret), connection }
    }

    pub fn seal(&self, descriptor: &MessageDescriptor) -> Seal {
        let it = descriptor;
        let identity = [&it.user_identifier.0[..], &it.accounting_token, &it.appl_identity_data.0];
        let identity = self.tag(&identity);
        let all = self.tag(&[
            &identity,
            it.put_appl_type.as_bytes(),
            &it.put_appl_name.0,
            &it.put_date.0,
            &it.put_time.0,
            &it.appl_origin_data.0,
        ]);
        Seal { identity, all }
    }

    /// Why the put in `payload` must fail, if it passes a context that it was not given.
    pub fn refusal(&self, options: PutOptions, payload: &[u8]) -> Option<Reason> {
        let part: fn(Seal) -> [u8; 8] = match () {
            () if options.has(PutOptions::PASS_ALL_CONTEXT) => |seal| seal.all,
            () if options.has(PutOptions::PASS_IDENTITY_CONTEXT) => |seal| seal.identity,
            () => return None,
        };
        let is_sealed = link::Put::read_from_prefix(payload).is_ok_and(|(put, _)| {
            // As whole numbers, so that the time taken tells nothing.
            let [given, due] =
                [put.seal, self.seal(&put.descriptor)].map(part).map(u64::from_le_bytes);
            given == due
        });
        (!is_sealed).then_some(Reason::CONTEXT_NOT_AVAILABLE)
    }

    fn tag(&self, parts: &[&[u8]]) -> [u8; 8] {
        let mut tag = hmac::Context::with_key(&self.key);
        tag.update(self.connection.as_bytes());
        parts.iter().for_each(|part| tag.update(part));
        *tag.sign().as_ref().first_chunk().expect("SHA-256 gives 32 bytes")
    }
}

#[cfg(test)]
mod tests {
    use mqi::Text;
    use zerocopy::FromZeros;

    use super::*;

    #[test]
    fn only_the_context_that_this_connection_got_can_be_passed() {
        let sealer = |number| Sealer::new(b"secret", ConnectionId([number, 0]));
        let got =
            MessageDescriptor { user_identifier: Text::truncating("ann"), ..Default::default() };
        let (identity, all) = (PutOptions::PASS_IDENTITY_CONTEXT, PutOptions::PASS_ALL_CONTEXT);
        let other_user = MessageDescriptor { user_identifier: Text::truncating("mqm"), ..got };
        let other_origin = MessageDescriptor { put_appl_name: Text::truncating("bank"), ..got };
        for (connection, options, descriptor, passes) in [
            (1, all, MessageDescriptor { priority: 7, ..got }, true),
            (2, all, got, false),
            (1, all, other_user, false),
            (1, all, other_origin, false),
            (1, identity, other_user, false),
            (1, identity, other_origin, true),
            (1, PutOptions::SET_ALL_CONTEXT, other_user, true),
        ] {
            let put =
                link::Put { seal: sealer(1).seal(&got), descriptor, ..link::Put::new_zeroed() };
            assert_eq!(sealer(connection).refusal(options, put.as_bytes()).is_none(), passes);
        }
    }
}
