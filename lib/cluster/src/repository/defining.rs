//! Bringing a member's own facts into line with its definitions, and carrying out orders.

use std::collections::{BTreeMap, BTreeSet};

use mqi::ChannelName;
use mqsc::{Attributes, ObjectType};

use super::Repository;
use crate::{Detail, Fact, Key, Kind, Member, Name, RECEIVERS_MAX, Stamp, Standing, advertised};

/// How long the news that a queue or a member has gone is kept, for those that were away.
const GONE_KEPT_MS: u64 = 90 * 24 * 3600 * 1000;

/// What the definitions and orders say of one cluster.
#[derive(Default)]
struct Wanted {
    receivers: Vec<(ChannelName, Attributes)>,
    queues: BTreeMap<Name, Attributes>,
    is_full: bool,
    orders: BTreeSet<Kind>,
}

impl Repository {
    /// `survey` is every order, and every definition that has to do with clusters.
    pub fn define(&mut self, survey: &[Fact], unix_ms: u64) {
        let of_kind = |kind| survey.iter().filter(move |fact: &&Fact| fact.key.kind == kind);
        let objects = |kind| of_kind(kind).filter_map(|it| Some((it.key.name, it.as_object()?)));
        let Some((_, manager)) = objects(Kind::OwnManager).next() else { return };
        let namelists: BTreeMap<_, _> = objects(Kind::OwnNamelist).collect();
        let clusters = |object: &Attributes, [one, list]: [&str; 2]| -> BTreeSet<Name> {
            let namelist = object.text(list).parse().ok().and_then(|it: Name| namelists.get(&it));
            let listed = namelist.into_iter().flat_map(|it| it.list("NAMES"));
            listed.chain([object.text(one)]).filter_map(|name| name.parse().ok()).collect()
        };

        let mut wanted: BTreeMap<Name, Wanted> =
            self.own_clusters().into_iter().map(|it| (it, Wanted::default())).collect();
        self.manual_senders.clear();
        for (name, object) in objects(Kind::OwnChannel).chain(objects(Kind::OwnQueue)) {
            for cluster in clusters(object, ["CLUSTER", "CLUSNL"]) {
                let wanted = wanted.entry(cluster).or_default();
                match (object.object_type(), name.as_str().parse()) {
                    (ObjectType::ClusterSenderChannel, Ok(channel)) => {
                        self.manual_senders.insert((cluster, channel));
                    }
                    (ObjectType::ClusterReceiverChannel, Ok(channel)) => {
                        wanted.receivers.push((channel, advertised(object)));
                    }
                    _ => _ = wanted.queues.insert(name, advertised(object)),
                }
            }
        }
        for cluster in clusters(manager, ["REPOS", "REPOSNL"]) {
            wanted.entry(cluster).or_default().is_full = true;
        }
        let orders = || survey.iter().filter(|fact| fact.key.kind.is_order());
        for order in orders() {
            wanted.entry(order.key.cluster).or_default().orders.insert(order.key.kind);
        }

        for (cluster, wanted) in wanted {
            self.define_cluster(cluster, wanted, manager.text("QMID"), unix_ms);
        }
        of_kind(Kind::Removal).for_each(|order| self.remove_member(order));
        self.tidy(unix_ms);
        orders().filter(|it| it.key.kind != Kind::Suspension).for_each(|it| self.forget(it.key));
    }

    fn define_cluster(&mut self, cluster: Name, mut wanted: Wanted, qmid: &str, unix_ms: u64) {
        if wanted.receivers.len() > RECEIVERS_MAX {
            self.warnings.push(format!(
                "only the first {RECEIVERS_MAX} cluster-receiver channels of {cluster} are advertised"
            ));
            wanted.receivers.truncate(RECEIVERS_MAX);
        }
        let forgets_members = wanted.orders.contains(&Kind::FullRefresh);
        let refreshes = forgets_members || wanted.orders.contains(&Kind::Refresh);
        let (key, was) = (Key::member(cluster, self.me), self.standing(cluster));
        if !wanted.receivers.is_empty() {
            let member = Member {
                qmid: qmid.to_owned(),
                standing: if wanted.is_full { Standing::Full } else { Standing::Partial },
                is_suspended: wanted.orders.contains(&Kind::Suspension),
                receivers: wanted.receivers,
            };
            self.take_part(cluster, (member, wanted.queues), refreshes, unix_ms);
        } else if let Some(member) = self.knowledge.member(cluster, self.me) {
            let left = Detail::Member(Member { standing: Standing::Left, ..member.clone() });
            self.publish(key, self.life(cluster), left, unix_ms);
        }
        if was == Standing::Full && self.standing(cluster) != was {
            self.announcements.insert(key);
        }
        // A full repository answers for the cluster meanwhile, so it must not forget.
        if refreshes && !wanted.is_full {
            self.forget_where(|it, Fact { key, .. }| {
                (key.cluster == cluster && key.member != it.me)
                    && (key.kind == Kind::Queue || (key.kind == Kind::Member && forgets_members))
            });
        }
    }

    fn take_part(
        &mut self,
        cluster: Name,
        (member, queues): (Member, BTreeMap<Name, Attributes>),
        refreshes: bool,
        unix_ms: u64,
    ) {
        let (me, old_life) = (self.me, self.life(cluster));
        let is_own = |fact: &&Fact| (fact.key.cluster, fact.key.member) == (cluster, me);
        let own = || self.knowledge.all().filter(is_own);
        let is_half_reborn = own().any(|fact| fact.stamp.life > old_life);
        let is_reborn = refreshes || is_half_reborn || member.standing != self.standing(cluster);

        let mut facts = BTreeMap::new();
        for fact in own() {
            match fact.key.kind {
                Kind::Queue => _ = facts.insert(fact.key, Detail::Gone),
                Kind::Interest if is_reborn && member.standing == Standing::Partial => {
                    facts.insert(fact.key, Detail::Asked);
                }
                _ => {}
            }
        }
        let names: Vec<_> = queues.keys().copied().collect();
        facts.extend(queues.into_iter().map(|(name, queue)| {
            (Key { kind: Kind::Queue, name, cluster, member: me }, Detail::Object(queue))
        }));
        // Last, so that a new life is complete once it is stored.
        let member = (Key::member(cluster, me), Detail::Member(member));
        let life = if is_reborn { self.tick(unix_ms) } else { old_life };
        for (key, detail) in facts.into_iter().chain([member]) {
            let is_changed = self.knowledge.get(&key).is_none_or(|old| old.detail != detail);
            if is_changed || (is_reborn && detail != Detail::Gone) {
                self.publish(key, life, detail, unix_ms);
            }
        }
        // So that a put never has to ask where else a local queue is.
        names
            .into_iter()
            .take(crate::INTERESTS_MAX / 2)
            .for_each(|it| self.follow(cluster, it, unix_ms));
    }

    /// The member stays out until it begins a new life.
    fn remove_member(&mut self, order: &Fact) {
        let key = Key::member(order.key.cluster, order.key.name);
        if let Some(member) = self.knowledge.get(&key).and_then(Fact::as_member) {
            let detail = Detail::Member(Member { standing: Standing::Left, ..member.clone() });
            let stamp = Stamp { life: order.stamp.life, version: u64::MAX };
            // It takes the place of a fact, so there is room.
            let _ = self.learn(Fact { key, stamp, detail });
        }
    }

    fn tidy(&mut self, unix_ms: u64) {
        self.forget_where(|it, fact| {
            let is_old = fact.stamp.version.saturating_add(GONE_KEPT_MS) < unix_ms;
            match fact.key.kind {
                Kind::Member => is_old && fact.as_present().is_none(),
                Kind::Queue if is_old && fact.detail == Detail::Gone => true,
                Kind::Queue | Kind::Interest if fact.key.member == it.me => {
                    it.knowledge.is_void(fact)
                }
                Kind::Queue | Kind::Interest => !it.is_wanted(fact),
                _ => false,
            }
        });
    }
}
