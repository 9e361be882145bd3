//! One thing that a member knows.

use mqi::ChannelName;
use mqsc::Attributes;

use crate::Name;

/// Facts are sent in this order. So a member's queues are renewed before the news of its new life
/// voids the old ones, and an answer follows what it vouches for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// `member` hosts the queue `name`.
    Queue,
    /// `name` is `member`.
    Member,
    /// `member`, a partial repository, follows the queues called `name`.
    Interest,

    /// The operator's orders, which never leave their queue manager.
    Suspension,
    Refresh,
    /// A refresh that forgets the other members too.
    FullRefresh,
    /// Of the member `name`, as it was at the stamp.
    Removal,
    /// The repository manager has stored something that it may not have sent yet.
    Unsent,

    /// The queue manager's own definitions, on their way to the repository manager.
    OwnManager,
    OwnNamelist,
    OwnChannel,
    OwnQueue,
}

impl Kind {
    /// A kind is written as its place here.
    pub(crate) const ALL: [Self; 12] = [
        Self::Queue,
        Self::Member,
        Self::Interest,
        Self::Suspension,
        Self::Refresh,
        Self::FullRefresh,
        Self::Removal,
        Self::Unsent,
        Self::OwnManager,
        Self::OwnNamelist,
        Self::OwnChannel,
        Self::OwnQueue,
    ];

    pub fn is_order(self) -> bool {
        (Self::Suspension..=Self::Removal).contains(&self)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub kind: Kind,
    pub name: Name,
    pub cluster: Name,
    /// The owner. Only it changes the fact, except that a full repository may remove a member.
    pub member: Name,
}

impl Key {
    pub fn member(cluster: Name, member: Name) -> Self {
        Self { kind: Kind::Member, name: member, cluster, member }
    }

    /// The lowest with this kind and name.
    pub fn first(kind: Kind, name: Name) -> Self {
        let lowest = lowest_name();
        Self { kind, name, cluster: lowest, member: lowest }
    }

    pub fn first_of(kind: Kind) -> Self {
        Self::first(kind, lowest_name())
    }
}

fn lowest_name() -> Name {
    "%".parse().expect("the name is valid")
}

/// Of two versions of a fact, the one with the higher stamp holds. Both parts are the owner's wall
/// clock in milliseconds, made to rise, so a member that is created again outranks its namesake.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stamp {
    /// When the owner last joined, refreshed or changed its role. A new life voids the old one's facts.
    pub life: u64,
    pub version: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Fact {
    pub key: Key,
    pub stamp: Stamp,
    pub detail: Detail,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Detail {
    /// Storing this forgets the key.
    Nothing,
    /// A queue that is no longer shared, or an interest that is withdrawn.
    Gone,
    Object(Attributes),
    Member(Member),
    /// An interest that awaits its answer, or an order.
    Asked,
    Answered,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub qmid: String,
    pub standing: Standing,
    pub is_suspended: bool,
    /// Its CLUSRCVR channels. One that has left keeps them, for what is still queued for it.
    pub receivers: Vec<(ChannelName, Attributes)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Left,
    Partial,
    Full,
}

impl Fact {
    pub fn unstamped(key: Key, detail: Detail) -> Self {
        Self { key, stamp: Stamp::default(), detail }
    }

    pub fn as_member(&self) -> Option<&Member> {
        match &self.detail {
            Detail::Member(member) => Some(member),
            _ => None,
        }
    }

    /// The member, unless it has left.
    pub fn as_present(&self) -> Option<&Member> {
        self.as_member().filter(|member| member.standing != Standing::Left)
    }

    pub fn as_object(&self) -> Option<&Attributes> {
        match &self.detail {
            Detail::Object(attributes) => Some(attributes),
            _ => None,
        }
    }
}
