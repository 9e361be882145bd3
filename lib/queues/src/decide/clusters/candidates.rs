//! From the facts to the workload algorithm's candidates.

use cluster::workload::{Candidate, Health, Rules};
use cluster::{Fact, Kind, Member, Name};
use mqi::{ChannelName, QueueManagerName};
use mqsc::{Attributes, Namespace, ObjectType, ValueRef};

use crate::State;
use crate::decide::Turn;
use crate::slab::Slot;
use crate::state::channel::ChannelStatus;
use crate::state::lane::Sought;
use crate::state::manager::number;
use crate::state::route::Destination;

/// For this long a channel that is starting counts as ready, so that the first messages after a
/// pause are spread evenly too.
const START_GRACE_US: u64 = 2_000_000;

/// The ways to what is sought.
#[derive(Default)]
pub(super) struct Options<'a> {
    pub candidates: Vec<Candidate>,
    /// What each member advertises under the name.
    instances: Vec<(Name, &'a Attributes)>,
}

impl Options<'_> {
    pub fn instance(&self, member: Name) -> Option<&Attributes> {
        self.instances.iter().find(|it| it.0 == member).map(|it| it.1)
    }
}

impl Sought {
    pub(super) fn destination(
        self,
        queue: Name,
        winner: &Candidate,
        is_fixed: bool,
    ) -> Destination {
        let manager = if let Self::Alias(alias) = self { alias } else { winner.member };
        Destination {
            channel: Some(winner.channel),
            binding: self.binding(is_fixed),
            ..Destination::new(queue, QueueManagerName::from_field(&manager.field()).ok())
        }
    }
}

pub(super) fn is_manager_alias(queue: &Attributes) -> bool {
    queue.get("RNAME") == Some(ValueRef::Text(""))
}

impl State {
    pub(super) fn is_in(&self, cluster: Name) -> bool {
        self.own_name().is_some_and(|me| self.clusters.knowledge.member(cluster, me).is_some())
    }

    /// The member at the far end of a channel. If several advertise the name, it is the latest to
    /// have joined.
    pub(super) fn advertiser(&self, channel: ChannelName) -> Option<&Fact> {
        let keys = self.clusters.advertisers.get(&channel)?;
        let facts = keys.iter().filter_map(|key| self.clusters.knowledge.get(key));
        facts
            .max_by_key(|it| (self.is_in(it.key.cluster), it.as_present().is_some(), it.stamp.life))
    }

    /// The definition of an automatic sender, which is its partner's receiver's.
    pub(crate) fn cluster_sender(&self, name: ChannelName) -> Option<&Attributes> {
        if self.is_other_channel(name) {
            return None;
        }
        let partner = self.advertiser(name).filter(|it| Some(it.key.member) != self.own_name())?;
        partner.as_member()?.receivers.iter().find(|it| it.0 == name).map(|it| &it.1)
    }

    /// Whether a local channel that is no cluster sender has the name.
    fn is_other_channel(&self, name: ChannelName) -> bool {
        let defined = self.objects.get(Namespace::Channel, name.as_str());
        defined.is_some_and(|it| it.object_type() != ObjectType::ClusterSenderChannel)
    }

    pub(super) fn rules(&self, prefers_local: bool, turn: u64) -> Rules {
        let limit = self.manager.as_ref().map_or(1, |it| number(&it.attributes, "CLWLMRUC"));
        Rules { prefers_local, channels_max: limit, turn }
    }

    /// Whether CLWLUSEQ comes to LOCAL.
    pub(super) fn uses_local(&self, queue: Slot) -> bool {
        match self.queues.slab[queue].definition.attributes.text("CLWLUSEQ") {
            "QMGR" => {
                self.manager.as_ref().is_none_or(|it| it.attributes.text("CLWLUSEQ") != "ANY")
            }
            word => word == "LOCAL",
        }
    }
}

impl<'a> Turn<'a> {
    /// `local` is the local instance, if that may be chosen.
    pub(super) fn options(&self, sought: Sought, local: Option<Slot>) -> Options<'a> {
        let (state, mut options) = (self.state, Options::default());
        let (knowledge, me) = (&state.clusters.knowledge, state.own_name());
        let kind = if matches!(sought, Sought::Member(_)) { Kind::Member } else { Kind::Queue };
        for fact in knowledge.named(kind, sought.name()).filter(|it| state.is_in(it.key.cluster)) {
            let (name, is_local) = (fact.key.member, Some(fact.key.member) == me);
            let Some(member) = knowledge.member(fact.key.cluster, name) else { continue };
            // The definition itself is more recent than what is advertised of it.
            let own = local.map(|slot| &state.queues.slab[slot].definition.attributes);
            let queue = fact.as_object().and_then(|it| if is_local { own } else { Some(it) });
            match (sought, queue) {
                (Sought::Member(_), _) => {}
                (Sought::Queue(_), Some(queue)) if !is_manager_alias(queue) => {}
                (Sought::Alias(_), Some(queue)) if is_manager_alias(queue) => {}
                _ => continue,
            }
            options.instances.extend(queue.map(|queue| (name, queue)));
            options.candidates.extend(self.routes((name, member), is_local, queue));
        }
        options
    }

    fn routes(
        &self,
        (name, member): (Name, &Member),
        is_local: bool,
        queue: Option<&Attributes>,
    ) -> impl Iterator<Item = Candidate> {
        let state = self.state;
        let of_queue = move |keyword| queue.map_or(0, |queue| number(queue, keyword));
        let is_its_own = move |channel: ChannelName| {
            is_local
                || (state.advertiser(channel).is_some_and(|fact| fact.key.member == name)
                    && !state.is_other_channel(channel))
        };
        member.receivers.iter().filter(move |it| is_its_own(it.0)).map(
            move |(channel, receiver)| Candidate {
                member: name,
                channel: *channel,
                is_local,
                channel_rank: number(receiver, "CLWLRANK"),
                queue_rank: of_queue("CLWLRANK"),
                is_put_inhibited: queue.is_some_and(|queue| queue.text("PUT") == "DISABLED"),
                is_suspended: member.is_suspended,
                health: if is_local { Health::Ready } else { self.health(*channel) },
                network_priority: number(receiver, "NETPRTY"),
                channel_priority: number(receiver, "CLWLPRTY"),
                queue_priority: of_queue("CLWLPRTY"),
                weight: number(receiver, "CLWLWGHT"),
                usage: state.clusters.senders.get(channel).map(|it| it.usage).unwrap_or_default(),
            },
        )
    }

    pub(super) fn health(&self, channel: ChannelName) -> Health {
        match self.state.sender_status(channel) {
            ChannelStatus::Inactive | ChannelStatus::Running => Health::Ready,
            ChannelStatus::Binding if self.is_just_starting(channel) => Health::Ready,
            ChannelStatus::Binding | ChannelStatus::Stopping => Health::Starting,
            ChannelStatus::Retrying => Health::Retrying,
            ChannelStatus::Stopped => Health::Stopped,
        }
    }

    pub(super) fn is_just_starting(&self, channel: ChannelName) -> bool {
        let sender = self.state.clusters.senders.get(&channel);
        sender.is_some_and(|it| self.now.steady_us < it.started_us + START_GRACE_US)
    }
}
