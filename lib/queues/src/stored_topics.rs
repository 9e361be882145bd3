//! The journal's values for publish and subscribe, in the version of [`crate::stored`].
//!
//! | Kind | Id | Value |
//! |---|---|---|
//! | Shared | an original's sequence | the byte 1, then its topic string |
//! | Shared | a stamp's number | the byte 2, an [`Identity`], a 12-byte user, then the user data |
//! | Subscription | its number | [`Header`], its name and its topic string, each after a 32-bit length, then its attributes |

use std::sync::Arc;

use mqsc::{Attributes, ObjectType};
use protocol::topics::{Identity, Stamp, take_text, write_text};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use crate::Now;
use crate::state::topics::shared::Shared;
use crate::state::topics::subscription::{Activity, Subscription};
use crate::stored::{Read, prefix};

const TOPIC: u8 = 1;
const STAMP: u8 = 2;

pub fn shared(shared: &Shared) -> Vec<u8> {
    match shared {
        Shared::Topic(topic) => [&[TOPIC], topic.as_bytes()].concat(),
        Shared::Stamp(it) => {
            [&[STAMP], it.identity.as_bytes(), it.user.as_bytes(), it.user_data.as_bytes()].concat()
        }
    }
}

pub fn read_shared(bytes: &[u8]) -> Read<Shared> {
    let text = |bytes| str::from_utf8(bytes).map_err(|error| error.to_string());
    match prefix(bytes)? {
        (TOPIC, topic) => Ok(Shared::Topic(text(topic)?.into())),
        (STAMP, rest) => {
            let (identity, rest) = prefix::<Identity>(rest)?;
            let (user, user_data) = prefix::<mqi::Text<12>>(rest)?;
            Ok(Shared::Stamp(Arc::new(Stamp {
                identity,
                user,
                user_data: text(user_data)?.to_owned(),
            })))
        }
        (kind, _) => Err(format!("what is shared has no kind {kind}")),
    }
}

#[derive(FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
struct Header {
    /// 0 for never.
    expires_unix_ms: i64,
    stamp: u64,
}

pub fn subscription(subscription: &Subscription, now: Now) -> Vec<u8> {
    let header = Header {
        expires_unix_ms: now.unix_ms_at(subscription.expires_us),
        stamp: subscription.stamp,
    };
    let mut bytes = header.as_bytes().to_vec();
    write_text(&mut bytes, &subscription.name);
    write_text(&mut bytes, &subscription.topic);
    bytes.extend(subscription.attributes.to_stored());
    bytes
}

pub fn read_subscription(bytes: &[u8], now: Now) -> Read<Subscription> {
    let (Header { expires_unix_ms, stamp }, mut rest) = prefix(bytes)?;
    let (name, topic) = take_text(&mut rest).zip(take_text(&mut rest)).ok_or("it is too short")?;
    let attributes = Attributes::from_stored(rest).map_err(|error| error.to_string())?;
    if attributes.object_type() != ObjectType::Subscription {
        return Err("it is not a subscription".to_owned());
    }
    Ok(Subscription {
        name: name.into(),
        topic: topic.into(),
        attributes,
        is_durable: true,
        expires_us: now.steady_us_at(expires_unix_ms),
        stamp,
        activity: Activity::default(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_shared_has_these_bytes() {
        let stamp = Stamp {
            identity: Identity::BLANK,
            user: mqi::Text::truncating("app"),
            user_data: "u".to_owned(),
        };
        for (value, golden) in [
            (Shared::Topic("a/b".into()), b"\x01a/b".to_vec()),
            (
                Shared::Stamp(Arc::new(stamp)),
                [&[2][..], &[0; 32], &[b' '; 32], b"app         u"].concat(),
            ),
        ] {
            assert_eq!(shared(&value), golden);
            assert_eq!(read_shared(&golden), Ok(value));
        }
    }

    #[test]
    fn a_subscription_has_these_bytes() {
        let now = Now { steady_us: 5_000, unix_ms: 0x100 };
        let value = Subscription {
            name: "S".into(),
            topic: "a/#".into(),
            attributes: Attributes::new(ObjectType::Subscription),
            is_durable: true,
            expires_us: 7_000,
            stamp: 9,
            activity: Activity::default(),
        };
        let fixed = b"\x02\x01\0\0\0\0\0\0\x09\0\0\0\0\0\0\0\x01\0\0\0S\x03\0\0\0a/#";
        let golden = [&fixed[..], &value.attributes.to_stored()].concat();
        assert_eq!(subscription(&value, now), golden);
        assert_eq!(read_subscription(&golden, now), Ok(value));
    }
}
