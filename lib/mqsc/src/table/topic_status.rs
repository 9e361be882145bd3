//! What DISPLAY SBSTATUS, TPSTATUS and PUBSUB show.

use libmqm_sys::pcf::*;

use super::topic::*;
use super::words::*;
use super::*;

words! {
    ENGINE_STATUS: ACTIVE = MQPS_STATUS_ACTIVE, INACTIVE = MQPS_STATUS_INACTIVE;
    ENGINE_TYPE: LOCAL = MQPSST_LOCAL;
    RETAINED: NO = MQQSO_NO, YES = MQQSO_YES;
}

const fn count(keyword: &'static str, selector: i32) -> Attribute {
    integer(keyword, selector, 0, i64::MAX, 0).live()
}

const ACTIVE_CONNECTION: Attribute = hex("ACTCONN", MQBACF_CONNECTION_ID, 24).live();
const DURABLE: Attribute = choice("DURABLE", MQIACF_DURABLE_SUBSCRIPTION, DURABILITY).recorded();
const LAST_DATE: Attribute = text("LMSGDATE", MQCACF_LAST_MSG_DATE, 12).live();
const LAST_TIME: Attribute = text("LMSGTIME", MQCACF_LAST_MSG_TIME, 8).live();
const MESSAGES: Attribute = count("NUMMSGS", MQIACF_MESSAGE_COUNT);
const ID: Attribute = hex("SUBID", MQBACF_SUB_ID, 24).recorded();
const TYPE: Attribute = choice("SUBTYPE", MQIACF_SUB_TYPE, SUBSCRIPTION_TYPE).recorded();
const USER: Attribute = text("SUBUSER", MQCACF_SUB_USER_ID, 64).recorded();

#[rustfmt::skip]
pub(crate) const SUBSCRIPTION: &[Attribute] = &[
    ACTIVE_CONNECTION, DURABLE, LAST_DATE, LAST_TIME, MESSAGES, ID, TYPE, USER,
    text("TOPICSTR", MQCA_TOPIC_STRING, LONG_TEXT_BYTES).live(),
];

pub(crate) const SUBSCRIBER: &[Attribute] =
    &[ACTIVE_CONNECTION, DURABLE, LAST_DATE, LAST_TIME, MESSAGES, ID, TYPE, USER];

pub(crate) const PUBLISHER: &[Attribute] = &[ACTIVE_CONNECTION];

pub(crate) const NODE: &[Attribute] = &[
    name("ADMIN", MQCA_ADMIN_TOPIC_NAME).live(),
    name("CLUSTER", MQCA_CLUSTER_NAME).live(),
    choice("DEFPRESP", MQIA_DEF_PUT_RESPONSE_TYPE, TOPIC_RESPONSE).live(),
    count("DEFPRTY", MQIA_DEF_PRIORITY),
    choice("DEFPSIST", MQIA_TOPIC_DEF_PERSISTENCE, TOPIC_PERSISTENCE).live(),
    choice("DURSUB", MQIA_DURABLE_SUB, DURABLE_SUBSCRIBING).live(),
    name("MDURMDL", MQCA_MODEL_DURABLE_Q).live(),
    name("MNDURMDL", MQCA_MODEL_NON_DURABLE_Q).live(),
    choice("NPMSGDLV", MQIA_NPM_DELIVERY, TOPIC_DELIVERY).live(),
    choice("PMSGDLV", MQIA_PM_DELIVERY, TOPIC_DELIVERY).live(),
    choice("PUB", MQIA_INHIBIT_PUB, TOPIC_PUBLISHING).live(),
    count("PUBCOUNT", MQIA_PUB_COUNT),
    choice("PUBSCOPE", MQIA_PUB_SCOPE, TOPIC_SCOPE).live(),
    choice("RETAINED", MQIACF_RETAINED_PUBLICATION, RETAINED).live(),
    choice("SUB", MQIA_INHIBIT_SUB, TOPIC_SUBSCRIBING).live(),
    count("SUBCOUNT", MQIA_SUB_COUNT),
    choice("SUBSCOPE", MQIA_SUB_SCOPE, TOPIC_SCOPE).live(),
    choice("USEDLQ", MQIA_USE_DEAD_LETTER_Q, TOPIC_DEAD_LETTERS).live(),
];

pub(crate) const ENGINE: &[Attribute] = &[
    choice("STATUS", MQIACF_PUBSUB_STATUS, ENGINE_STATUS).live(),
    count("SUBCOUNT", MQIA_SUB_COUNT),
    count("TPCOUNT", MQIA_TOPIC_NODE_COUNT),
    choice("TYPE", MQIACF_PS_STATUS_TYPE, ENGINE_TYPE).constant(),
];
