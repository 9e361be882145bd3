//! What each DISPLAY command can show.

use crate::table::{queue, status};
use crate::{Attribute, ObjectType};

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct View {
    pub heading: &'static str,
    /// The keyword that shows the object's name.
    pub name_keyword: &'static str,
    /// The value of TYPE, which follows the name.
    pub type_word: TypeWord,
    /// The types of object that it can show. With none given, it shows any.
    pub types: &'static [ObjectType],
    pub rows: &'static [Attribute],
    /// What is shown without being asked for.
    pub always: &'static [&'static str],
    /// Whether a generic name with no keywords shows only those, and not everything.
    pub brief_when_generic: bool,
    pub takes_where: bool,
    /// Keywords that also select objects when given a name, as in CLUSTER(A*).
    pub selectors: &'static [&'static str],
    /// Keywords that stand for several attributes.
    pub groups: &'static [(&'static str, &'static str)],
    /// Valid keywords that belong to related types of object, and so show nothing.
    pub absent: &'static [&'static str],
    /// The answer when nothing is shown, unless that is "object not found".
    pub missing: Option<&'static str>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum TypeWord {
    None,
    /// The object's own type, whose rows then replace the view's.
    OfObject,
    /// Likewise, but the type is this attribute's value.
    Row(&'static str),
    Fixed(&'static str),
}

/// What other views start from.
pub(crate) const OBJECT: View = View {
    heading: "",
    name_keyword: "",
    type_word: TypeWord::None,
    types: &[],
    rows: &[],
    always: &[],
    brief_when_generic: true,
    takes_where: true,
    selectors: &[],
    groups: &[],
    absent: &[],
    missing: None,
};

/// What the views of status start from.
pub(crate) const STATUS: View = OBJECT;

pub(crate) const QUEUE: View = View {
    heading: "AMQ8409I: Display Queue details.",
    name_keyword: "QUEUE",
    type_word: TypeWord::OfObject,
    types: ObjectType::QUEUES,
    rows: queue::OF_ANY,
    selectors: &["CLUSNL", "CLUSTER", "TARGTYPE"],
    ..OBJECT
};

pub(crate) const QUEUE_STATUS: View = View {
    heading: "AMQ8450I: Display queue status details.",
    type_word: TypeWord::Fixed("QUEUE"),
    types: &[ObjectType::LocalQueue],
    rows: status::QUEUE,
    always: &["CURDEPTH"],
    selectors: &[],
    groups: &[("MONITOR", "LGETDATE LGETTIME LPUTDATE LPUTTIME MONQ MSGAGE QTIME")],
    absent: &[],
    ..QUEUE
};

pub(crate) const QUEUE_HANDLE: View = View {
    type_word: TypeWord::Fixed("HANDLE"),
    rows: status::HANDLE,
    always: &[],
    brief_when_generic: false,
    groups: &[],
    ..QUEUE_STATUS
};

pub(crate) const QUEUE_MANAGER: View = View {
    heading: "AMQ8408I: Display Queue Manager details.",
    name_keyword: "QMNAME",
    type_word: TypeWord::None,
    types: &[ObjectType::QueueManager],
    rows: ObjectType::QueueManager.attributes(),
    always: &[],
    brief_when_generic: false,
    takes_where: false,
    selectors: &[],
    groups: &[
        (
            "CHINIT",
            "CERTLABL CERTVPOL CHAD CHADEV CHADEXIT CHLAUTH CHLEV DEFXMITQ IPADDRV MONACLS MONCHL \
             REVDNS SCHINIT SSLCRLNL SSLCRYP SSLEV SSLFIPS SSLKEYR SSLRKEYC STATACLS STATCHL SUITEB",
        ),
        (
            "CLUSTER",
            "CHADEXIT CLWLDATA CLWLEXIT CLWLLEN CLWLMRUC CLWLUSEQ DEFCLXQ MONACLS PSCLUS QMID REPOS \
             REPOSNL STATACLS",
        ),
        (
            "EVENT",
            "AUTHOREV CHADEV CHLEV CMDEV CONFIGEV INHIBTEV LOCALEV LOGGEREV PERFMEV REMOTEEV SSLEV \
             STRSTPEV",
        ),
        ("PUBSUB", "PARENT PSCLUS PSMODE PSNPMSG PSNPRES PSRTYCNT PSSYNCPT TREELIFE"),
        (
            "SYSTEM",
            "ACCTCONO ACCTINT ACCTMQI ACCTQ ACTIVREC ACTVCONO ACTVTRC ALTDATE ALTTIME CCSID CMDLEVEL \
             COMMANDQ CONNAUTH CRDATE CRTIME CUSTOM DEADQ DESCR DISTL MARKINT MAXHANDS MAXMSGL \
             MAXPROPL MAXPRTY MAXUMSGS MONQ PLATFORM ROUTEREC SCMDSERV STATINT STATMQI STATQ SYNCPT \
             TRIGINT VERSION",
        ),
    ],
    ..OBJECT
};

impl View {
    /// Every keyword that can be asked for.
    pub fn keywords(&self) -> impl Iterator<Item = &'static str> {
        self.rows.iter().map(|row| row.keyword).chain(self.groups.iter().map(|(group, _)| *group))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::find;

    #[test]
    fn views_name_only_their_own_rows() {
        for view in [QUEUE, QUEUE_STATUS, QUEUE_HANDLE, QUEUE_MANAGER] {
            let grouped = view.groups.iter().flat_map(|(_, members)| members.split(' '));
            for keyword in grouped.chain(view.always.iter().chain(view.selectors).copied()) {
                assert!(find(view.rows, keyword).is_some(), "{keyword} in {}", view.heading);
            }
        }
    }
}
