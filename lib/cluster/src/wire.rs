//! Facts as bytes, version 1: in the journal, between members, and between a repository manager
//! and its controller.
//!
//! ```text
//! list:   "PMQC", version: u8 = 1, then facts to the end
//! fact:   kind: u8, name, cluster, member, life: u64, version: u64, detail
//! detail: 0 nothing | 1 gone | 2 object: attributes | 4 asked | 5 answered
//!         3 member: QMID as a name is written, standing: u8 (0 left, 1 partial, 2 full),
//!           suspended: u8, count: u8, and for each receiver a name and attributes
//! name:   length: u8, ASCII
//! attributes: length: u16, then as `mqsc` stores them
//! ```
//!
//! Numbers are little-endian. A kind is its place in [`Kind`].

use std::str::FromStr;

use mqi::{ChannelName, NameError};
use mqsc::{Attributes, ObjectType};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use winnow::binary::{le_u16, le_u64, length_repeat, length_take, u8 as byte};
use winnow::combinator::{dispatch, empty, fail};
use winnow::error::EmptyError;
use winnow::prelude::*;

use crate::advertised::is_in_range;
use crate::{Detail, Fact, Key, Kind, Member, RECEIVERS_MAX, Stamp, Standing};

const MAGIC: &[u8] = b"PMQC";
const VERSION: u8 = 1;
const STANDINGS: [Standing; 3] = [Standing::Left, Standing::Partial, Standing::Full];
const QMID_BYTES: usize = 48;

/// A member with every receiver at its longest fits.
const FACT_BYTES_MAX: usize = 20 * 1024;
/// A list ends with the fact that takes it past this.
const LIST_BYTES: usize = 10 * 1024;
pub const LIST_BYTES_MAX: usize = 31 * 1024;

/// What a repository manager asks of its controller: this byte, then a list. So is the reply a
/// list. Where a reply ends in [`Detail::Nothing`], the next request goes on from that key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Request {
    /// The names that calls are waiting for. The reply goes on if definitions have changed.
    Poll,
    /// The orders and definitions after the key.
    Survey,
    /// The stored facts after the key.
    Load,
    Store,
}

impl Request {
    pub fn write(self, list: &[u8]) -> Vec<u8> {
        [&[self as u8], list].concat()
    }

    pub fn read(bytes: &[u8]) -> Option<(Self, Vec<Fact>)> {
        let (&tag, list) = bytes.split_first()?;
        let request = *[Self::Poll, Self::Survey, Self::Load, Self::Store].get(usize::from(tag))?;
        Some((request, read(list).ok()?))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unreadable {
    #[error("it is not from a PairMQ repository manager")]
    Foreign,
    #[error("it has format version {0}, and this PairMQ reads version {VERSION}")]
    Version(u8),
    #[error("it is longer than {LIST_BYTES_MAX} bytes")]
    TooLong,
    #[error("it is damaged at byte {0}")]
    Damaged(usize),
}

/// A list that is being written.
pub struct List(Vec<u8>);

impl Default for List {
    fn default() -> Self {
        Self([MAGIC, &[VERSION]].concat())
    }
}

impl List {
    pub fn of(fact: &Fact) -> Vec<u8> {
        let mut list = Self::default();
        list.push(fact);
        list.0
    }

    pub fn is_full(&self) -> bool {
        self.0.len() > LIST_BYTES
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.0
    }

    pub fn push(&mut self, Fact { key, stamp, detail }: &Fact) {
        self.0.push(key.kind as u8);
        for name in [key.name, key.cluster, key.member] {
            self.push_text(name.as_str());
        }
        self.0.extend([stamp.life, stamp.version].into_iter().flat_map(u64::to_le_bytes));
        match detail {
            Detail::Nothing => self.0.push(0),
            Detail::Gone => self.0.push(1),
            Detail::Object(attributes) => {
                self.0.push(2);
                self.push_attributes(attributes);
            }
            Detail::Member(member) => {
                self.0.push(3);
                self.push_text(&member.qmid);
                let count = u8::try_from(member.receivers.len()).expect("receivers are few");
                self.0.extend([member.standing as u8, member.is_suspended.into(), count]);
                for (name, attributes) in &member.receivers {
                    self.push_text(name.as_str());
                    self.push_attributes(attributes);
                }
            }
            Detail::Asked => self.0.push(4),
            Detail::Answered => self.0.push(5),
        }
    }

    fn push_text(&mut self, text: &str) {
        self.0.push(u8::try_from(text.len()).expect("names are short"));
        self.0.extend(text.as_bytes());
    }

    fn push_attributes(&mut self, attributes: &Attributes) {
        let stored = attributes.to_stored();
        self.0.extend(u16::try_from(stored.len()).expect("a definition is short").to_le_bytes());
        self.0.extend(stored);
    }
}

/// As many lists as the facts need, each of at most `most` facts.
pub fn write<'a>(facts: impl IntoIterator<Item = &'a Fact>, most: usize) -> Vec<Vec<u8>> {
    let (mut facts, mut lists) = (facts.into_iter().peekable(), Vec::new());
    while facts.peek().is_some() {
        let mut list = List::default();
        for fact in facts.by_ref().take(most) {
            list.push(fact);
            if list.is_full() {
                break;
            }
        }
        lists.push(list.0);
    }
    lists
}

pub fn read(bytes: &[u8]) -> Result<Vec<Fact>, Unreadable> {
    let mut rest = match bytes.strip_prefix(MAGIC) {
        None | Some([]) => return Err(Unreadable::Foreign),
        Some(_) if bytes.len() > LIST_BYTES_MAX => return Err(Unreadable::TooLong),
        Some([VERSION, rest @ ..]) => rest,
        Some([version, ..]) => return Err(Unreadable::Version(*version)),
    };
    let mut facts = Vec::new();
    while !rest.is_empty() {
        let left = rest.len();
        let fact = fact(&mut rest).ok().filter(|_| left - rest.len() <= FACT_BYTES_MAX);
        facts.push(fact.ok_or(Unreadable::Damaged(bytes.len() - left))?);
    }
    Ok(facts)
}

/// A list of exactly one.
pub fn read_one(bytes: &[u8]) -> Result<Fact, Unreadable> {
    let only = <[Fact; 1]>::try_from(read(bytes)?);
    only.map(|[fact]| fact).map_err(|_| Unreadable::Damaged(bytes.len()))
}

fn fact(input: &mut &[u8]) -> Result<Fact, EmptyError> {
    let kind = byte.verify_map(|tag| Kind::ALL.get(usize::from(tag)).copied());
    let key = (kind, name, name, name).map(|(kind, name, cluster, member)| Key {
        kind,
        name,
        cluster,
        member,
    });
    let stamp = (le_u64, le_u64).map(|(life, version)| Stamp { life, version });
    let detail = dispatch! { byte;
        0 => empty.value(Detail::Nothing),
        1 => empty.value(Detail::Gone),
        2 => attributes.map(Detail::Object),
        3 => member.map(Detail::Member),
        4 => empty.value(Detail::Asked),
        5 => empty.value(Detail::Answered),
        _ => fail,
    };
    (key, stamp, detail).map(|(key, stamp, detail)| Fact { key, stamp, detail }).parse_next(input)
}

fn member(input: &mut &[u8]) -> Result<Member, EmptyError> {
    let qmid = length_take(byte)
        .try_map(str::from_utf8)
        .verify(|qmid: &str| qmid.len() <= QMID_BYTES)
        .parse_next(input)?
        .to_owned();
    let standing =
        byte.verify_map(|tag| STANDINGS.get(usize::from(tag)).copied()).parse_next(input)?;
    let is_suspended = byte(input)? != 0;
    let receivers = length_repeat(byte, (name, attributes)).parse_next(input)?;
    Ok(Member { qmid, standing, is_suspended, receivers })
}

fn name<N: FromStr<Err = NameError>>(input: &mut &[u8]) -> Result<N, EmptyError> {
    length_take(byte).try_map(str::from_utf8).try_map(str::parse).parse_next(input)
}

fn attributes(input: &mut &[u8]) -> Result<Attributes, EmptyError> {
    length_take(le_u16).try_map(Attributes::from_stored).parse_next(input)
}

impl Fact {
    /// Whether it is something that one member may tell another.
    pub(crate) fn is_news(&self) -> bool {
        use ObjectType::{AliasQueue, ClusterReceiverChannel, LocalQueue, RemoteQueue};
        let is_receiver = |(_, attributes): &(ChannelName, Attributes)| {
            attributes.object_type() == ClusterReceiverChannel && is_in_range(attributes)
        };
        match (self.key.kind, &self.detail) {
            (Kind::Queue, Detail::Object(queue)) => {
                matches!(queue.object_type(), LocalQueue | AliasQueue | RemoteQueue)
                    && is_in_range(queue)
            }
            (Kind::Member, Detail::Member(Member { receivers, .. })) => {
                self.key.name == self.key.member
                    && (1..=RECEIVERS_MAX).contains(&receivers.len())
                    && receivers.iter().all(is_receiver)
            }
            (Kind::Queue | Kind::Interest, Detail::Gone) => true,
            (Kind::Interest, Detail::Asked | Detail::Answered) => true,
            _ => false,
        }
    }
}

impl Serialize for Fact {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        List::of(self).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Fact {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        read_one(&Vec::<u8>::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}
