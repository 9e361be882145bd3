//! SUSPEND and RESUME QMGR, and REFRESH and RESET CLUSTER. Each leaves a durable order for the
//! repository manager.

use cluster::{Detail, Fact, Key, Kind, Name, Standing};
use mqsc::{ClusterCommand, Clusters, MemberId, NamePattern, Namespace, Response};

use crate::State;
use crate::decide::Turn;
use crate::decide::calls::{Caller, Handled};
use crate::state::cluster::ClusterChange;

/// The orders to store, and the line that accepts them.
type Ordered = Result<(Vec<Fact>, &'static str), Response>;

impl Turn<'_> {
    pub(in crate::decide) fn cluster_command(
        &mut self,
        caller: Caller,
        command: ClusterCommand,
        after: Option<&str>,
    ) -> Handled {
        let state = self.state;
        let me = state.own_name().ok_or(mqi::Reason::UNEXPECTED_ERROR)?;
        let ordered = match command {
            ClusterCommand::DisplayMembers(display) => {
                return self.show(caller, &display, after, |at| state.member_rows(&display, at));
            }
            ClusterCommand::Suspend { clusters, is_suspended } => {
                state.suspension(me, clusters, is_suspended)
            }
            ClusterCommand::Refresh { clusters, forgets_members } => {
                state.refresh(me, &clusters, forgets_members)
            }
            ClusterCommand::Remove { cluster, member } => state.removal(me, cluster, &member),
        };
        let defined = ordered.map(|(orders, line)| {
            self.record_cluster(ClusterChange::SurveyDue(true));
            (self.save_facts(orders), Response::done(line.to_owned()))
        });
        self.answer_command(caller, defined)
    }
}

fn order(kind: Kind, cluster: Name, member: Name, detail: Detail) -> Fact {
    Fact::unstamped(Key { kind, ..Key::member(cluster, member) }, detail)
}

impl State {
    /// It may come before the member joins, so that it takes no work until it is ready.
    fn suspension(&self, me: Name, clusters: Clusters, is_suspended: bool) -> Ordered {
        let clusters = match clusters {
            Clusters::One(cluster) => vec![cluster],
            Clusters::Namelist(name) => {
                let namelist = self.objects.get(Namespace::Namelist, name.as_str());
                let names =
                    namelist.ok_or_else(|| Response::not_found(name.as_str()))?.list("NAMES");
                names.filter_map(|name| name.parse().ok()).collect()
            }
        };
        let (detail, line) = match is_suspended {
            true => (Detail::Asked, "AMQ8557I: SUSPEND QUEUE MANAGER accepted."),
            false => (Detail::Nothing, "AMQ8556I: RESUME QUEUE MANAGER accepted."),
        };
        let orders = clusters.into_iter().map(|it| order(Kind::Suspension, it, me, detail.clone()));
        Ok((orders.collect(), line))
    }

    fn refresh(&self, me: Name, pattern: &NamePattern, forgets_members: bool) -> Ordered {
        let knowledge = &self.clusters.knowledge;
        let own = knowledge.named(Kind::Member, me).map(|fact| fact.key.cluster);
        let clusters: Vec<_> = own.filter(|cluster| pattern.matches(cluster.as_str())).collect();
        let is_full = |&cluster: &Name| knowledge.standing(cluster, me) == Standing::Full;
        if forgets_members && clusters.iter().any(is_full) {
            return Err(Response::refused("a full repository cannot refresh with REPOS(YES)"));
        }
        let kind = if forgets_members { Kind::FullRefresh } else { Kind::Refresh };
        let orders = clusters.into_iter().map(|cluster| order(kind, cluster, me, Detail::Asked));
        Ok((orders.collect(), "AMQ8558I: IBM MQ REFRESH CLUSTER accepted."))
    }

    fn removal(&self, me: Name, cluster: Name, member: &MemberId) -> Ordered {
        let knowledge = &self.clusters.knowledge;
        if knowledge.standing(cluster, me) != Standing::Full {
            return Err(Response::refused(&format!("{me} is not a full repository of {cluster}")));
        }
        let mut members = knowledge.of_kind(Kind::Member).filter(|it| it.key.cluster == cluster);
        let found = members.find(|fact| match member {
            MemberId::Name(name) => fact.key.member == *name,
            MemberId::Qmid(qmid) => fact.as_member().is_some_and(|it| it.qmid == *qmid),
        });
        let found = found.ok_or_else(|| match member {
            MemberId::Name(name) => Response::not_found(name.as_str()),
            MemberId::Qmid(qmid) => Response::not_found(&mqsc::printable(qmid)),
        })?;
        if found.key.member == me {
            return Err(Response::refused("a full repository cannot remove itself"));
        }
        let removal = order(Kind::Removal, cluster, found.key.member, Detail::Asked);
        let orders = vec![Fact { stamp: found.stamp, ..removal }];
        Ok((orders, "AMQ8559I: RESET CLUSTER accepted."))
    }
}
