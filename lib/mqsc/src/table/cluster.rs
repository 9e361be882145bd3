//! What DISPLAY QCLUSTER and DISPLAY CLUSQMGR show. Most rows are those of the definitions that
//! the members advertise.

use libmqm_sys::pcf::*;

use super::network::CHANNEL_STATE;
use super::words::{Words, words};
use super::*;

words! {
    QUEUE_TYPE: QLOCAL = MQCQT_LOCAL_Q, QALIAS = MQCQT_ALIAS_Q, QREMOTE = MQCQT_REMOTE_Q,
        QMGR = MQCQT_Q_MGR_ALIAS;
    ORIGIN: CLUSSDRA = MQQMDT_AUTO_CLUSTER_SENDER, CLUSSDRB = MQQMDT_AUTO_EXP_CLUSTER_SENDER,
        CLUSSDR = MQQMDT_EXPLICIT_CLUSTER_SENDER, CLUSRCVR = MQQMDT_CLUSTER_RECEIVER;
    STANDING: NORMAL = MQQMT_NORMAL, REPOS = MQQMT_REPOSITORY;
    SUSPENSION: NO = MQSUS_NO, YES = MQSUS_YES;
}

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

pub(super) const CLUSDATE: Attribute = text("CLUSDATE", MQCA_CLUSTER_DATE, 12).live();
pub(super) const CLUSQMGR: Attribute = name("CLUSQMGR", MQCA_CLUSTER_Q_MGR_NAME).live();
pub(super) const CLUSQT: Attribute = choice("CLUSQT", MQIA_CLUSTER_Q_TYPE, QUEUE_TYPE).live();
pub(super) const CLUSTIME: Attribute = text("CLUSTIME", MQCA_CLUSTER_TIME, 8).live();
pub(super) const QMID: Attribute = text("QMID", MQCA_Q_MGR_IDENTIFIER, 48).live();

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
    text("CHANNEL", MQCACH_CHANNEL_NAME, 20).live(),
    CLUSDATE,
    of_queue("CLUSTER"),
    CLUSTIME,
    of_receiver("CLWLPRTY"),
    of_receiver("CLWLRANK"),
    of_receiver("CLWLWGHT"),
    of_receiver("CONNAME"),
    of_receiver("CONVERT"),
    choice("DEFTYPE", MQIACF_Q_MGR_DEFINITION_TYPE, ORIGIN).live(),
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
    choice("QMTYPE", MQIACF_Q_MGR_TYPE, STANDING).live(),
    of_receiver("SEQWRAP"),
    of_receiver("SHORTRTY"),
    of_receiver("SHORTTMR"),
    of_receiver("SSLCIPH"),
    of_receiver("SSLPEER"),
    choice("STATUS", MQIACH_CHANNEL_STATUS, CHANNEL_STATE).live(),
    choice("SUSPEND", MQIACF_SUSPEND, SUSPENSION).live(),
    of_receiver("TRPTYPE"),
    of_receiver("USEDLQ"),
    name("XMITQ", MQCACH_XMIT_Q_NAME).live(),
];
