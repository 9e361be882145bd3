//! The commands that concern a cluster as a whole.

use mqi::QueueName;

use crate::error::reject;
use crate::grammar::Parameter;
use crate::parameters::Parameters;
use crate::table::cluster;
use crate::view::{self, View};
use crate::{Command, Display, Kind, NamePattern, SyntaxError, Value};

const YES_NO: &[&str] = &["YES", "NO"];

const MEMBER: View = View {
    heading: "AMQ8441I: Display Cluster Queue Manager details.",
    name_keyword: "CLUSQMGR",
    rows: cluster::MEMBER,
    always: &["CHANNEL", "CLUSTER"],
    selectors: &["CHANNEL", "CLUSTER"],
    ..view::OBJECT
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ClusterCommand {
    DisplayMembers(Display),
    /// SUSPEND QMGR, or with false RESUME QMGR.
    Suspend {
        clusters: Clusters,
        is_suspended: bool,
    },
    Refresh {
        clusters: NamePattern,
        forgets_members: bool,
    },
    Remove {
        cluster: QueueName,
        member: MemberId,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clusters {
    One(QueueName),
    Namelist(QueueName),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MemberId {
    Name(QueueName),
    Qmid(String),
}

type Read = Result<Command, SyntaxError>;

pub(crate) fn display_members(object: &Parameter, parameters: Parameters) -> Read {
    let display = Display::read(&MEMBER, NamePattern::read(object)?, parameters)?;
    Ok(Command::Cluster(ClusterCommand::DisplayMembers(display)))
}

pub(crate) fn suspend(object: &Parameter, mut parameters: Parameters) -> Read {
    parameters.take_choice("MODE", &["QUIESCE", "FORCE"])?;
    set_suspension(object, parameters, true)
}

pub(crate) fn resume(object: &Parameter, parameters: Parameters) -> Read {
    set_suspension(object, parameters, false)
}

fn set_suspension(object: &Parameter, mut parameters: Parameters, is_suspended: bool) -> Read {
    object.bare()?;
    let given = (parameters.take("CLUSTER"), parameters.take("CLUSNL"));
    parameters.finish()?;
    let clusters = match given {
        (Some(one), None) => Clusters::One(one.queue_name()?),
        (None, Some(namelist)) => Clusters::Namelist(namelist.queue_name()?),
        _ => reject!("give either CLUSTER or CLUSNL"),
    };
    Ok(Command::Cluster(ClusterCommand::Suspend { clusters, is_suspended }))
}

pub(crate) fn refresh(object: &Parameter, mut parameters: Parameters) -> Read {
    let clusters = NamePattern::read(object)?;
    let forgets_members = parameters.take_choice("REPOS", YES_NO)? == Some("YES");
    parameters.finish()?;
    Ok(Command::Cluster(ClusterCommand::Refresh { clusters, forgets_members }))
}

pub(crate) fn reset(object: &Parameter, mut parameters: Parameters) -> Read {
    let cluster = object.queue_name()?;
    let action = parameters.take_choice("ACTION", &["FORCEREMOVE"])?;
    // A removed member's queues cannot be reached, so they always go with it.
    parameters.take_choice("QUEUES", YES_NO)?;
    let given = (parameters.take("QMNAME"), parameters.take("QMID"));
    parameters.finish()?;
    if action.is_none() {
        reject!("RESET CLUSTER needs ACTION(FORCEREMOVE)");
    }
    let member = match given {
        (Some(name), None) => MemberId::Name(name.queue_name()?),
        (None, Some(id)) => match id.value(Kind::Text { maximum_bytes: 48 })? {
            Value::Text(qmid) if !qmid.is_empty() => MemberId::Qmid(qmid),
            _ => return Err(id.needs("the QMID that DISPLAY CLUSQMGR shows")),
        },
        _ => reject!("give either QMNAME or QMID"),
    };
    Ok(Command::Cluster(ClusterCommand::Remove { cluster, member }))
}
