//! The rows of DISPLAY CLUSQMGR and DISPLAY QCLUSTER, and MQINQ of a queue that is elsewhere.

use std::ops::Bound::{Excluded, Included};

use cluster::{Fact, Key, Kind, Member, Standing, TRANSMIT_QUEUE};
use mqi::{Attribute, ChannelName, Reason};
use mqsc::{Attributes, Display, Namespace, ObjectType, Value};

use super::candidates::is_manager_alias;
use crate::State;
use crate::decide::paging::Row;
use crate::state::route::Destination;

/// Its every value is live.
static CLUSTER_QUEUE: Attributes = Attributes::new(ObjectType::ClusterQueue);

/// It has blanks, so it is no local queue's place.
fn place(key: Key, receiver: usize) -> String {
    format!("{} {} {} {receiver}", key.name, key.cluster, key.member)
}

fn read_place(kind: Kind, place: &str) -> Option<(Key, usize)> {
    let [name, cluster, member, receiver] = Vec::from_iter(place.split(' ')).try_into().ok()?;
    let (name, cluster, member) = (name.parse().ok()?, cluster.parse().ok()?, member.parse().ok()?);
    Some((Key { kind, name, cluster, member }, receiver.parse().ok()?))
}

/// What both displays show of any fact.
fn common_value(fact: &Fact, owner: &Member, keyword: &str) -> Option<Value> {
    let moment = || jiff::Timestamp::from_millisecond(fact.stamp.version.try_into().ok()?).ok();
    Some(Value::Text(match keyword {
        "CLUSDATE" => moment()?.strftime("%Y-%m-%d").to_string(),
        "CLUSTIME" => moment()?.strftime("%H.%M.%S").to_string(),
        "CLUSQMGR" => fact.key.member.to_string(),
        "CLUSTER" => fact.key.cluster.to_string(),
        "QMID" => owner.qmid.clone(),
        _ => return None,
    }))
}

impl State {
    /// The facts whose names match, from the one at `last` on.
    fn displayed_facts<'a>(
        &'a self,
        kind: Kind,
        display: &'a Display,
        last: Option<std::ops::Bound<Key>>,
    ) -> impl Iterator<Item = &'a Fact> {
        let pattern = display.pattern();
        let first = pattern.prefix().parse().map_or(Key::first_of(kind), |it| Key::first(kind, it));
        (self.clusters.knowledge.from(last.unwrap_or(Included(first))))
            .take_while(move |it| it.key.kind == kind && pattern.matches(it.key.name.as_str()))
    }

    /// The owner of a fact that is worth showing.
    fn owner(&self, fact: &Fact) -> Option<&Member> {
        let Key { cluster, member, .. } = fact.key;
        self.clusters.knowledge.member(cluster, member).filter(|_| self.is_in(cluster))
    }

    /// The local queues, and then the cluster's, as far as the display asks for either.
    pub(in crate::decide) fn all_queue_rows<'a>(
        &'a self,
        display: &'a Display,
        after: Option<&str>,
    ) -> impl Iterator<Item = Row<'a>> + use<'a> {
        let last = after.and_then(|it| read_place(Kind::Queue, it)).map(|it| Excluded(it.0));
        let wants_cluster = display.types().contains(&ObjectType::ClusterQueue);
        let wants_local = last.is_none() && display.types() != [ObjectType::ClusterQueue];
        let local = wants_local.then(|| self.queue_rows(display, after));
        let facts = wants_cluster.then(|| self.displayed_facts(Kind::Queue, display, last));
        let shared = facts.into_iter().flatten().map(|fact| {
            let Some((queue, owner)) = fact.as_object().zip(self.owner(fact)) else {
                return Row::skipped(place(fact.key, 0));
            };
            let live = move |keyword: &str| match keyword {
                "CLUSQT" if is_manager_alias(queue) => Some("QMGR".into()),
                "CLUSQT" => Some(queue.object_type().keyword().into()),
                _ => common_value(fact, owner, keyword).or(queue.get(keyword).map(Value::from)),
            };
            Row::new(fact.key.name.as_str(), &CLUSTER_QUEUE).at(place(fact.key, 0)).live(live)
        });
        local.into_iter().flatten().chain(shared)
    }

    /// One row for each receiver of each member in each cluster.
    pub(super) fn member_rows<'a>(
        &'a self,
        display: &'a Display,
        after: Option<&str>,
    ) -> impl Iterator<Item = Row<'a>> + use<'a> {
        let last = after.and_then(|it| read_place(Kind::Member, it));
        let facts = self.displayed_facts(Kind::Member, display, last.map(|it| Included(it.0)));
        facts.filter_map(|fact| Some((fact, self.owner(fact)?))).flat_map(move |(fact, member)| {
            let done = last.filter(|it| it.0 == fact.key).map_or(0, |it| it.1.saturating_add(1));
            member.receivers.iter().enumerate().skip(done).map(move |(index, (name, receiver))| {
                (Row::new(fact.key.name.as_str(), receiver).at(place(fact.key, index)))
                    .live(move |keyword| self.member_value((fact, member), *name, keyword))
            })
        })
    }

    fn member_value(
        &self,
        (fact, member): (&Fact, &Member),
        channel: ChannelName,
        keyword: &str,
    ) -> Option<Value> {
        let is_own = Some(fact.key.member) == self.own_name();
        let is_defined = self.objects.get(Namespace::Channel, channel.as_str()).is_some();
        Some(match keyword {
            "CHANNEL" => channel.as_str().into(),
            "DEFTYPE" if is_own => "CLUSRCVR".into(),
            "DEFTYPE" => if is_defined { "CLUSSDRB" } else { "CLUSSDRA" }.into(),
            "QMTYPE" => if member.standing == Standing::Full { "REPOS" } else { "NORMAL" }.into(),
            "STATUS" => self.sender_status(channel).word().into(),
            "SUSPEND" => Value::Flag(member.is_suspended),
            "XMITQ" if !is_own => TRANSMIT_QUEUE.into(),
            _ => return common_value(fact, member, keyword),
        })
    }
}

impl Destination {
    /// What MQINQ gives of the instance that the open chose, if it chose one.
    pub(in crate::decide) fn inquire(&self, selector: i32) -> Option<Result<Attribute, Reason>> {
        let instance = self.instance.as_ref()?;
        let live = |keyword: &str| instance.get(keyword).map(Value::from);
        Some(CLUSTER_QUEUE.inquire(self.queue.as_str(), selector, &live))
    }
}
