//! Publish and subscribe: a subscription as it crosses the link, and what a subscriber's message
//! has besides the body that it shares.

use std::sync::Arc;

use mqi::{Id, Reason, SubscribeOptions, Text};
use serde::{Deserialize, Serialize};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use crate::ids::HandleId;
use crate::message::Copied;

/// The longest topic string, subscription name, user data and selection string.
pub const TEXT_BYTES_MAX: usize = 10_240;

messages! {
    /// The fixed part of an MQSD, in a request and in its reply.
    #[derive(Copy, FromBytes, IntoBytes, Immutable, KnownLayout)]
    #[repr(C)]
    pub struct Terms {
        pub options: SubscribeOptions,
        /// Only in a reply.
        pub handle: HandleId,
        /// The open queue that gets the publications: the caller's, or in a reply the managed one.
        pub destination: HandleId,
        /// Only in a reply.
        pub warning: Reason,
        /// In tenths of a second, or -1.
        pub expiry: i32,
        /// 0 to 9, -1 for the queue's default, or -3 for the publisher's.
        pub priority: i32,
        pub object: Text<48>,
        /// The destination's name. In a request it counts only if `destination` is 0.
        pub queue: Text<48>,
        pub correl_id: Id,
        pub identity: Identity,
    }

    /// The identity context of a subscriber's messages. A blank part stays the publisher's.
    #[derive(Copy, FromBytes, IntoBytes, Immutable, KnownLayout)]
    #[repr(C)]
    pub struct Identity {
        pub accounting_token: [u8; 32],
        pub appl_identity_data: Text<32>,
    }

    /// On the link: the terms, and then each text as a 32-bit length and UTF-8.
    pub struct Subscription {
        pub terms: Terms,
        /// In a reply the whole topic string, and in a request what follows the object's.
        pub topic: String,
        pub name: String,
        pub user_data: String,
        pub selector: String,
    }

    /// What a subscription adds to each of its messages.
    pub struct Stamp {
        pub identity: Identity,
        /// The UserIdentifier, or blank for the publisher's.
        pub user: Text<12>,
        pub user_data: String,
    }

    /// What an agent adds to a publication as it delivers it.
    pub struct Label {
        pub topic: Arc<str>,
        pub stamp: Option<Arc<Stamp>>,
        /// Those of [`Copied`].
        pub flags: u64,
    }
}

impl Identity {
    pub const BLANK: Self = Self { accounting_token: [0; 32], appl_identity_data: Text::BLANK };
}

impl Label {
    /// The topic string, the user data and whether it was retained, unless they are not wanted.
    pub fn properties(&self) -> Option<(&str, &str, bool)> {
        let user_data = self.stamp.as_ref().map_or("", |stamp| &stamp.user_data);
        let was_retained = self.flags & Copied::WAS_RETAINED != 0;
        (self.flags & Copied::WITHOUT_PROPERTIES == 0).then_some((
            &self.topic,
            user_data,
            was_retained,
        ))
    }
}

impl Terms {
    pub const UNLIMITED: i32 = -1;
    pub const PRIORITY_AS_Q_DEF: i32 = -1;
    pub const PRIORITY_AS_PUBLISHED: i32 = -3;

    pub fn new(options: SubscribeOptions) -> Self {
        Self {
            options,
            handle: HandleId(0),
            destination: HandleId(0),
            warning: Reason::NONE,
            expiry: Self::UNLIMITED,
            priority: Self::PRIORITY_AS_PUBLISHED,
            object: Text::BLANK,
            queue: Text::BLANK,
            correl_id: Id::NONE,
            identity: Identity::BLANK,
        }
    }
}

impl Subscription {
    /// Fails with the reason of a text that is too long.
    pub fn check_lengths(&self) -> Result<(), Reason> {
        let reasons = [
            Reason::TOPIC_STRING_ERROR,
            Reason::SUB_NAME_ERROR,
            Reason::SUB_USER_DATA_ERROR,
            Reason::SELECTOR_SYNTAX_ERROR,
        ];
        let long = self.texts().into_iter().zip(reasons).find(|(it, _)| it.len() > TEXT_BYTES_MAX);
        long.map_or(Ok(()), |(_, reason)| Err(reason))
    }

    pub fn write(&self) -> Vec<u8> {
        let mut bytes = self.terms.as_bytes().to_vec();
        self.texts().into_iter().for_each(|text| write_text(&mut bytes, text));
        bytes
    }

    pub fn read(bytes: &[u8]) -> Option<Self> {
        let (terms, rest) = Terms::read_from_prefix(bytes).ok()?;
        Self::with_texts(terms, rest)
    }

    pub fn with_texts(terms: Terms, mut rest: &[u8]) -> Option<Self> {
        let mut next = || take_text(&mut rest).map(str::to_owned);
        let (topic, name, user_data, selector) = (next()?, next()?, next()?, next()?);
        rest.is_empty().then_some(Self { terms, topic, name, user_data, selector })
    }

    fn texts(&self) -> [&str; 4] {
        [&self.topic, &self.name, &self.user_data, &self.selector]
    }
}

/// Appends a 32-bit length and the text.
pub fn write_text(bytes: &mut Vec<u8>, text: &str) {
    bytes.extend(u32::try_from(text.len()).expect("a text is within its limit").to_le_bytes());
    bytes.extend(text.as_bytes());
}

pub fn take_text<'a>(bytes: &mut &'a [u8]) -> Option<&'a str> {
    let length = u32::read_from_bytes(bytes.split_off(..4)?).ok()?;
    str::from_utf8(bytes.split_off(..length as usize)?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_subscription_has_these_bytes() {
        let terms = Terms {
            handle: HandleId(5),
            destination: HandleId(6),
            object: Text::truncating("T"),
            correl_id: Id([7; 24]),
            ..Terms::new(SubscribeOptions::CREATE)
        };
        let [topic, name, user_data, selector] = ["a/b", "n", "", "x"].map(str::to_owned);
        let subscription = Subscription { terms, topic, name, user_data, selector };
        let golden: [&[u8]; 6] = [
            b"\x02\0\0\0\x05\0\0\0\x06\0\0\0\0\0\0\0\xff\xff\xff\xff\xfd\xff\xff\xffT",
            &[b' '; 95],
            &[7; 24],
            &[0; 32],
            &[b' '; 32],
            b"\x03\0\0\0a/b\x01\0\0\0n\0\0\0\0\x01\0\0\0x",
        ];
        let bytes = subscription.write();
        assert_eq!(bytes, golden.concat());
        assert_eq!(Subscription::read(&bytes), Some(subscription));
        assert_eq!(Subscription::read(&bytes[..bytes.len() - 1]), None);
    }
}
