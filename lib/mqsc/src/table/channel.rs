//! The attributes of channels, with the defaults of IBM MQ 9.3's SYSTEM.DEF channels.

use libmqm_sys::exits::*;
use libmqm_sys::pcf::*;

use super::shared::{Types, never_run, rows_of};
use super::words::*;
use super::*;

const SDR: Types = 1;
const SVR: Types = 2;
const RCVR: Types = 4;
const RQSTR: Types = 8;
const CLNTCONN: Types = 16;
const SVRCONN: Types = 32;
const CLUSRCVR: Types = 64;
const CLUSSDR: Types = 128;
const AMQP: Types = 256;

const CLUSTERED: Types = CLUSRCVR | CLUSSDR;
/// A cluster receiver is also the pattern for the senders that other members make to reach it.
const SENDING: Types = SDR | SVR | CLUSTERED;
const RECEIVING: Types = RCVR | RQSTR | CLUSRCVR;
const MESSAGE: Types = SENDING | RECEIVING;
const CALLING: Types = SENDING | RQSTR | CLNTCONN;
const CALLED: Types = RECEIVING | SVR | SVRCONN | AMQP;
const MQ: Types = MESSAGE | CLNTCONN | SVRCONN;
const ALL: Types = MQ | AMQP;

pub(super) static OF_SDR: &[Attribute] = &rows_of!(ROWS, SDR);
pub(super) static OF_SVR: &[Attribute] = &never_run(rows_of!(ROWS, SVR));
pub(super) static OF_RCVR: &[Attribute] = &rows_of!(ROWS, RCVR);
pub(super) static OF_RQSTR: &[Attribute] = &never_run(rows_of!(ROWS, RQSTR));
pub(super) static OF_CLNTCONN: &[Attribute] = &rows_of!(ROWS, CLNTCONN);
pub(super) static OF_SVRCONN: &[Attribute] = &rows_of!(ROWS, SVRCONN);
pub(super) static OF_CLUSRCVR: &[Attribute] = &rows_of!(ROWS, CLUSRCVR);
pub(super) static OF_CLUSSDR: &[Attribute] = &rows_of!(ROWS, CLUSSDR);
pub(super) static OF_AMQP: &[Attribute] = &never_run(rows_of!(ROWS, AMQP));
pub(crate) static OF_ANY: &[Attribute] = &rows_of!(ROWS, ALL);

words! {
    AFFINITY: PREFERRED = MQCAFTY_PREFERRED, NONE = MQCAFTY_NONE;
    AGENT_TYPE: PROCESS = MQMCAT_PROCESS, THREAD = MQMCAT_THREAD;
    AUTOMATIC: AUTO = MQKAI_AUTO;
    CHANNEL_PROPERTIES: COMPAT = MQPROP_COMPATIBILITY, NONE = MQPROP_NONE, ALL = MQPROP_ALL;
    CHANNEL_TYPE: SDR = MQCHT_SENDER, SVR = MQCHT_SERVER, RCVR = MQCHT_RECEIVER,
        RQSTR = MQCHT_REQUESTER, CLNTCONN = MQCHT_CLNTCONN, SVRCONN = MQCHT_SVRCONN,
        CLUSRCVR = MQCHT_CLUSRCVR, CLUSSDR = MQCHT_CLUSSDR, AMQP = MQCHT_AMQP;
    CLIENT_CERTIFICATE: REQUIRED = MQSCA_REQUIRED, OPTIONAL = MQSCA_OPTIONAL;
    CLIENT_ID_USE: NO = MQUCI_NO, YES = MQUCI_YES;
    CONVERSION: NO = MQCDC_NO_SENDER_CONVERSION, YES = MQCDC_SENDER_CONVERSION;
    DEAD_LETTER_USE: YES = MQUSEDLQ_YES, NO = MQUSEDLQ_NO;
    HEADER_COMPRESSION: NONE = MQCOMPRESS_NONE, SYSTEM = MQCOMPRESS_SYSTEM;
    MESSAGE_COMPRESSION: NONE = MQCOMPRESS_NONE, RLE = MQCOMPRESS_RLE,
        ZLIBFAST = MQCOMPRESS_ZLIBFAST, ZLIBHIGH = MQCOMPRESS_ZLIBHIGH, ANY = MQCOMPRESS_ANY;
    NO_RESET: NO = MQCHRR_RESET_NOT_REQUESTED;
    PUT_AUTHORITY: DEF = MQPA_DEFAULT, CTX = MQPA_CONTEXT;
    RECONNECTION: NO = MQRCN_NO, YES = MQRCN_YES, QMGR = MQRCN_Q_MGR, DISABLED = MQRCN_DISABLED;
    SPEED: FAST = MQNPMS_FAST, NORMAL = MQNPMS_NORMAL;
}

const fn channel_type(word: &'static str) -> Attribute {
    choice("CHLTYPE", MQIACH_CHANNEL_TYPE, CHANNEL_TYPE).with_default(word).constant()
}

#[rustfmt::skip]
const ROWS: &[(Types, Attribute)] = &[
    (CLNTCONN, choice("AFFINITY", MQIACH_CONNECTION_AFFINITY, AFFINITY).acted_on()),
    (ALL, ALTERATION_DATE),
    (ALL, ALTERATION_TIME),
    (AMQP, integer_or("AMQPKA", MQIACH_AMQP_KEEP_ALIVE, 0, 99_999, AUTOMATIC, 0).with_default("AUTO")),
    (SENDING, integer("BATCHHB", MQIACH_BATCH_HB, 0, 999_999, 0)),
    (SENDING, integer("BATCHINT", MQIACH_BATCH_INTERVAL, 0, NINES, 0).acted_on()),
    (SENDING, integer("BATCHLIM", MQIACH_BATCH_DATA_LIMIT, 0, 999_999, 5000).acted_on()),
    (MESSAGE, integer("BATCHSZ", MQIACH_BATCH_SIZE, 1, 9999, 50).acted_on()),
    (ALL & !CLUSSDR, text("CERTLABL", MQCA_CERT_LABEL, 64).acted_on()),
    (SDR, channel_type("SDR")),
    (SVR, channel_type("SVR")),
    (RCVR, channel_type("RCVR")),
    (RQSTR, channel_type("RQSTR")),
    (CLNTCONN, channel_type("CLNTCONN")),
    (SVRCONN, channel_type("SVRCONN")),
    (CLUSRCVR, channel_type("CLUSRCVR")),
    (CLUSSDR, channel_type("CLUSSDR")),
    (AMQP, channel_type("AMQP")),
    (CLNTCONN, integer("CLNTWGHT", MQIACH_CLIENT_CHANNEL_WEIGHT, 0, 99, 0).acted_on()),
    (CLUSTERED, name("CLUSNL", MQCA_CLUSTER_NAMELIST).acted_on()),
    (CLUSTERED, name("CLUSTER", MQCA_CLUSTER_NAME).acted_on()),
    (CLUSTERED, integer("CLWLPRTY", MQIACH_CLWL_CHANNEL_PRIORITY, 0, 9, 0).acted_on()),
    (CLUSTERED, integer("CLWLRANK", MQIACH_CLWL_CHANNEL_RANK, 0, 9, 0).acted_on()),
    (CLUSTERED, integer("CLWLWGHT", MQIACH_CLWL_CHANNEL_WEIGHT, 1, 99, 50).acted_on()),
    (MQ, choices("COMPHDR", MQIACH_HDR_COMPRESSION, HEADER_COMPRESSION)),
    (MQ, choices("COMPMSG", MQIACH_MSG_COMPRESSION, MESSAGE_COMPRESSION)),
    (CALLING, text("CONNAME", MQCACH_CONNECTION_NAME, 264).acted_on()),
    (SENDING, choice("CONVERT", MQIACH_DATA_CONVERSION, CONVERSION).acted_on()),
    (CLNTCONN, choice("DEFRECON", MQIACH_DEF_RECONNECT, RECONNECTION).acted_on()),
    (ALL, text("DESCR", MQCACH_DESC, 64).acted_on()),
    (SENDING, integer("DISCINT", MQIACH_DISC_INTERVAL, 0, 999_999, 6000).acted_on()),
    (SVRCONN, integer("DISCINT", MQIACH_DISC_INTERVAL, 0, 999_999, 0)),
    (MQ, integer("HBINT", MQIACH_HB_INTERVAL, 0, 999_999, 300).acted_on()),
    (MQ, integer_or("KAINT", MQIACH_KEEP_ALIVE_INTERVAL, 0, 99_999, AUTOMATIC, 0).with_default("AUTO")),
    (CALLING | AMQP, text("LOCLADDR", MQCACH_LOCAL_ADDRESS, 48)),
    (SENDING, integer("LONGRTY", MQIACH_LONG_RETRY, 0, NINES, NINES).acted_on()),
    (SENDING, integer("LONGTMR", MQIACH_LONG_TIMER, 0, NINES, 1200).acted_on()),
    (SVRCONN | AMQP, integer("MAXINST", MQIACH_MAX_INSTANCES, 0, NINES, NINES).acted_on()),
    (SVRCONN, integer("MAXINSTC", MQIACH_MAX_INSTS_PER_CLIENT, 0, NINES, NINES).acted_on()),
    (ALL, integer("MAXMSGL", MQIACH_MAX_MSG_LENGTH, 0, MAX_MESSAGE_BYTES, 4_194_304).acted_on()),
    (SENDING | RQSTR, text("MCANAME", MQCACH_MCA_NAME, 20)),
    (SDR | SVR | RQSTR, choice("MCATYPE", MQIACH_MCA_TYPE, AGENT_TYPE)),
    (CLUSTERED, choice("MCATYPE", MQIACH_MCA_TYPE, AGENT_TYPE).with_default("THREAD")),
    (CALLED, text("MCAUSER", MQCACH_MCA_USER_ID, 64).acted_on()),
    (SDR | CLUSSDR, text("MCAUSER", MQCACH_MCA_USER_ID, 64)),
    (CALLING, text("MODENAME", MQCACH_MODE_NAME, 8)),
    (MESSAGE | SVRCONN, choice("MONCHL", MQIA_MONITORING_CHANNEL, INHERITED_RATE)),
    (RECEIVING, text("MRDATA", MQCACH_MR_EXIT_USER_DATA, 32)),
    (RECEIVING, text("MREXIT", MQCACH_MR_EXIT_NAME, 128).refused(NO_EXITS)),
    (RECEIVING, integer("MRRTY", MQIACH_MR_COUNT, 0, NINES, 10).acted_on()),
    (RECEIVING, integer("MRTMR", MQIACH_MR_INTERVAL, 0, NINES, 1000).acted_on()),
    (MESSAGE, list("MSGDATA", MQCACH_MSG_EXIT_USER_DATA, 32, 30)),
    (MESSAGE, list("MSGEXIT", MQCACH_MSG_EXIT_NAME, 128, 7).refused(NO_EXITS)),
    (CLUSRCVR, integer("NETPRTY", MQIACH_NETWORK_PRIORITY, 0, 9, 0).acted_on()),
    (MESSAGE, choice("NPMSPEED", MQIACH_NPM_SPEED, SPEED).acted_on()),
    (CALLING & !CLUSRCVR, text("PASSWORD", MQCACH_PASSWORD, 12).refused(UNPROTECTED_SECRET)),
    (AMQP, integer("PORT", MQIACH_PORT, 0, 65_535, 5672)),
    (SENDING, choice("PROPCTL", MQIA_PROPERTY_CONTROL, CHANNEL_PROPERTIES)),
    (RECEIVING, choice("PUTAUT", MQIACH_PUT_AUTHORITY, PUT_AUTHORITY)
        .refused("a put is checked against the channel's user, never the message's")),
    // Not a name: a client's table may hold the name of a group, which begins with *.
    (CLNTCONN, text("QMNAME", MQCA_Q_MGR_NAME, 48).acted_on()),
    (MQ, list("RCVDATA", MQCACH_RCV_EXIT_USER_DATA, 32, 30)),
    (MQ, list("RCVEXIT", MQCACH_RCV_EXIT_NAME, 128, 7).refused(NO_EXITS)),
    (MESSAGE, integer_or("RESETSEQ", MQIACH_RESET_REQUESTED, 1, NINES, NO_RESET, 0)
        .with_default("NO").live()),
    (MQ, text("SCYDATA", MQCACH_SEC_EXIT_USER_DATA, 32)),
    (MQ, text("SCYEXIT", MQCACH_SEC_EXIT_NAME, 128).refused(NO_EXITS)),
    (MQ, list("SENDDATA", MQCACH_SEND_EXIT_USER_DATA, 32, 30)),
    (MQ, list("SENDEXIT", MQCACH_SEND_EXIT_NAME, 128, 7).refused(NO_EXITS)),
    (MESSAGE, integer("SEQWRAP", MQIACH_SEQUENCE_NUMBER_WRAP, 100, NINES, NINES).acted_on()),
    (CLNTCONN | SVRCONN, integer("SHARECNV", MQIACH_SHARING_CONVERSATIONS, 0, NINES, 10)),
    (SENDING, integer("SHORTRTY", MQIACH_SHORT_RETRY, 0, NINES, 10).acted_on()),
    (SENDING, integer("SHORTTMR", MQIACH_SHORT_TIMER, 0, NINES, 60).acted_on()),
    (CALLED, choice("SSLCAUTH", MQIACH_SSL_CLIENT_AUTH, CLIENT_CERTIFICATE).acted_on()),
    (ALL, text("SSLCIPH", MQCACH_SSL_CIPHER_SPEC, 32).acted_on()),
    (ALL, text("SSLPEER", MQCACH_SSL_PEER_NAME, 1024).acted_on()),
    (MESSAGE, choice("STATCHL", MQIA_STATISTICS_CHANNEL, INHERITED_RATE)),
    (AMQP, name("TMPMODEL", MQCACH_TEMPORARY_MODEL_Q).with_default("SYSTEM.DEFAULT.MODEL.QUEUE")),
    (AMQP, text("TMPQPRFX", MQCACH_TEMPORARY_Q_PREFIX, 32).with_default("AMQP.*")),
    (CALLING, text("TPNAME", MQCACH_TP_NAME, 64)),
    (AMQP, name("TPROOT", MQCACH_TOPIC_ROOT).with_default("SYSTEM.BASE.TOPIC")),
    (MQ, TRANSPORT_TYPE),
    (AMQP, choice("USECLTID", MQIACH_USE_CLIENT_ID, CLIENT_ID_USE)),
    (MESSAGE, choice("USEDLQ", MQIA_USE_DEAD_LETTER_Q, DEAD_LETTER_USE).acted_on()),
    (CALLING & !CLUSRCVR, text("USERID", MQCACH_USER_ID, 12)),
    (SDR | SVR, name("XMITQ", MQCACH_XMIT_Q_NAME).acted_on()),
];
