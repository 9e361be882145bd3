//! What DISPLAY QCLUSTER and DISPLAY CLUSQMGR show. Most rows are those of the definitions that
//! the members advertise.

use super::status::{NO_YES, choice, text};
use super::{Attribute, Kind, ValueRef, channel, queue};

const fn picked(rows: &[Attribute], keyword: &str) -> Attribute {
    let mut index = 0;
    while !rows[index].keyword.eq_ignore_ascii_case(keyword) {
        index += 1;
    }
    rows[index]
}

const fn of_queue(keyword: &str) -> Attribute {
    picked(queue::OF_ANY, keyword).live()
}

const fn of_receiver(keyword: &str) -> Attribute {
    picked(channel::OF_ANY, keyword)
}

pub(super) const CLUSDATE: Attribute = text("CLUSDATE", 12);
pub(super) const CLUSQMGR: Attribute = text("CLUSQMGR", 48);
pub(super) const CLUSQT: Attribute = choice("CLUSQT", &["QLOCAL", "QALIAS", "QREMOTE", "QMGR"]);
pub(super) const CLUSTIME: Attribute = text("CLUSTIME", 8);
pub(super) const QMID: Attribute = text("QMID", 48);

pub(super) static QUEUE: &[Attribute] = &[
    of_queue("ALTDATE"),
    of_queue("ALTTIME"),
    CLUSDATE,
    CLUSQMGR,
    CLUSQT,
    of_queue("CLUSTER"),
    CLUSTIME,
    of_queue("CLWLPRTY"),
    of_queue("CLWLRANK"),
    of_queue("DEFBIND"),
    of_queue("DEFPRESP"),
    of_queue("DEFPRTY"),
    of_queue("DEFPSIST"),
    of_queue("DESCR"),
    of_queue("PUT"),
    QMID,
];

pub(crate) static MEMBER: &[Attribute] = &[
    of_receiver("ALTDATE"),
    of_receiver("ALTTIME"),
    of_receiver("BATCHHB"),
    of_receiver("BATCHINT"),
    of_receiver("BATCHLIM"),
    of_receiver("BATCHSZ"),
    super::row("CHANNEL", Kind::Name, ValueRef::Text("")).live(),
    CLUSDATE,
    of_queue("CLUSTER"),
    CLUSTIME,
    of_receiver("CLWLPRTY"),
    of_receiver("CLWLRANK"),
    of_receiver("CLWLWGHT"),
    of_receiver("CONNAME"),
    of_receiver("CONVERT"),
    choice("DEFTYPE", &["CLUSSDRA", "CLUSSDRB", "CLUSSDR", "CLUSRCVR"]),
    of_receiver("DESCR"),
    of_receiver("DISCINT"),
    of_receiver("HBINT"),
    of_receiver("KAINT"),
    of_receiver("LONGRTY"),
    of_receiver("LONGTMR"),
    of_receiver("MAXMSGL"),
    of_receiver("NETPRTY"),
    of_receiver("NPMSPEED"),
    of_receiver("PROPCTL"),
    QMID,
    choice("QMTYPE", &["NORMAL", "REPOS"]),
    of_receiver("SEQWRAP"),
    of_receiver("SHORTRTY"),
    of_receiver("SHORTTMR"),
    of_receiver("SSLCIPH"),
    of_receiver("SSLPEER"),
    choice("STATUS", &["INACTIVE", "BINDING", "RUNNING", "STOPPING", "RETRYING", "STOPPED"]),
    choice("SUSPEND", NO_YES),
    of_receiver("TRPTYPE"),
    of_receiver("USEDLQ"),
    text("XMITQ", 48),
];
