//! The attributes of queues, with the defaults of IBM MQ 9.3's SYSTEM.DEFAULT queues.

use super::shared::{Types, rows_of};
use super::words::*;
use super::*;

const LOCAL: Types = 1;
const ALIAS: Types = 2;
const MODEL: Types = 4;
const REMOTE: Types = 8;
const ALL: Types = LOCAL | ALIAS | MODEL | REMOTE;
/// Only DISPLAY has these, for a queue that a cluster's member advertises.
const ADVERTISED: Types = 16;

pub(super) static OF_LOCAL: &[Attribute] = &rows_of!(ROWS, LOCAL);
pub(super) static OF_ALIAS: &[Attribute] = &rows_of!(ROWS, ALIAS);
pub(super) static OF_MODEL: &[Attribute] = &rows_of!(ROWS, MODEL);
pub(super) static OF_REMOTE: &[Attribute] = &rows_of!(ROWS, REMOTE);
pub(crate) static OF_ANY: &[Attribute] = &rows_of!(ROWS, ALL | ADVERTISED);

#[rustfmt::skip]
const ROWS: &[(Types, Attribute)] = &[
    (LOCAL | MODEL, choice("ACCTQ", MQIA_ACCOUNTING_Q, INHERITED_SWITCH)),
    (ALL, ALTERATION_DATE),
    (ALL, ALTERATION_TIME),
    (LOCAL | MODEL, name("BOQNAME", MQCA_BACKOUT_REQ_Q_NAME)),
    (LOCAL | MODEL, integer("BOTHRESH", MQIA_BACKOUT_THRESHOLD, 0, NINES, 0)),
    (LOCAL | MODEL, text("CLCHNAME", MQCA_CLUS_CHL_NAME, 20)),
    (ADVERTISED, cluster::CLUSDATE),
    (ALL & !MODEL, name("CLUSNL", MQCA_CLUSTER_NAMELIST).acted_on()),
    (ADVERTISED, cluster::CLUSQMGR),
    (ADVERTISED, cluster::CLUSQT),
    (ALL & !MODEL, name("CLUSTER", MQCA_CLUSTER_NAME).acted_on()),
    (ADVERTISED, cluster::CLUSTIME),
    (ALL & !MODEL, integer("CLWLPRTY", MQIA_CLWL_Q_PRIORITY, 0, 9, 0).acted_on()),
    (ALL & !MODEL, integer("CLWLRANK", MQIA_CLWL_Q_RANK, 0, 9, 0).acted_on()),
    (LOCAL, choice("CLWLUSEQ", MQIA_CLWL_USEQ, INHERITED_CLUSTER_USE).acted_on()),
    (LOCAL | MODEL, text("CRDATE", MQCA_CREATION_DATE, 12).recorded()),
    (LOCAL | MODEL, text("CRTIME", MQCA_CREATION_TIME, 8).recorded()),
    (LOCAL, integer("CURDEPTH", MQIA_CURRENT_Q_DEPTH, 0, NINES, 0).live()),
    (ALL, text("CUSTOM", MQCA_CUSTOM, 128)),
    (ALL & !MODEL, choice("DEFBIND", MQIA_DEF_BIND, BINDING).acted_on()),
    (ALL, choice("DEFPRESP", MQIA_DEF_PUT_RESPONSE_TYPE, PUT_RESPONSE).acted_on()),
    (ALL, integer("DEFPRTY", MQIA_DEF_PRIORITY, 0, 9, 0).acted_on()),
    (ALL, choice("DEFPSIST", MQIA_DEF_PERSISTENCE, PERSISTENCE).acted_on()),
    (ALL & !REMOTE, choice("DEFREADA", MQIA_DEF_READ_AHEAD, READ_AHEAD).acted_on()),
    (LOCAL, choice("DEFSOPT", MQIA_DEF_INPUT_OPEN_OPTION, INPUT_SHARING).acted_on()),
    (MODEL, choice("DEFSOPT", MQIA_DEF_INPUT_OPEN_OPTION, INPUT_SHARING)
        .with_default("EXCL").acted_on()),
    (LOCAL, choice("DEFTYPE", MQIA_DEFINITION_TYPE, DEFINITION).recorded()),
    (MODEL, choice("DEFTYPE", MQIA_DEFINITION_TYPE, DYNAMIC_DEFINITION).acted_on()),
    (ALL, text("DESCR", MQCA_Q_DESC, 64).acted_on()),
    (LOCAL | MODEL, choice("DISTL", MQIA_DIST_LISTS, DISTRIBUTION_LISTS)),
    (ALL & !REMOTE, choice("GET", MQIA_INHIBIT_GET, GETTING).acted_on()),
    // NOHARDENBO only permits a count to be lost, so hardening every count obeys both values.
    (LOCAL | MODEL, flag("HARDENBO", MQIA_HARDEN_GET_BACKOUT, true).acted_on()),
    (LOCAL | MODEL, choice("IMGRCOVQ", MQIA_MEDIA_IMAGE_RECOVER_Q, INHERITED_IMAGE_RECOVERY)),
    (LOCAL | MODEL, name("INITQ", MQCA_INITIATION_Q_NAME).acted_on()),
    (LOCAL, integer("IPPROCS", MQIA_OPEN_INPUT_COUNT, 0, NINES, 0).live()),
    (LOCAL | MODEL, integer("MAXDEPTH", MQIA_MAX_Q_DEPTH, 0, NINES, 5000).acted_on()),
    (LOCAL | MODEL, integer_or("MAXFSIZE", MQIA_MAX_Q_FILE_SIZE, 20, 267_386_880, DEFAULT_FILE_SIZE, 0)
        .with_default("DEFAULT")),
    (LOCAL | MODEL, integer("MAXMSGL", MQIA_MAX_MSG_LENGTH, 0, MAX_MESSAGE_BYTES, 4_194_304).acted_on()),
    (LOCAL | MODEL, choice("MONQ", MQIA_MONITORING_Q, INHERITED_RATE)),
    (LOCAL | MODEL, choice("MSGDLVSQ", MQIA_MSG_DELIVERY_SEQUENCE, DELIVERY).acted_on()),
    (LOCAL | MODEL, choice("NPMCLASS", MQIA_NPM_CLASS, RELIABILITY)
        .refused("non-persistent messages do not survive a restart; use persistent ones")),
    (LOCAL, integer("OPPROCS", MQIA_OPEN_OUTPUT_COUNT, 0, NINES, 0).live()),
    (LOCAL | MODEL, name("PROCESS", MQCA_PROCESS_NAME).acted_on()),
    (ALL & !REMOTE, choice("PROPCTL", MQIA_PROPERTY_CONTROL, PROPERTY_CONTROL).acted_on()),
    (ALL, choice("PUT", MQIA_INHIBIT_PUT, PUTTING).acted_on()),
    (LOCAL | MODEL, integer("QDEPTHHI", MQIA_Q_DEPTH_HIGH_LIMIT, 0, 100, 80)),
    (LOCAL | MODEL, integer("QDEPTHLO", MQIA_Q_DEPTH_LOW_LIMIT, 0, 100, 20)),
    (LOCAL | MODEL, choice("QDPHIEV", MQIA_Q_DEPTH_HIGH_EVENT, EVENT_OFF)),
    (LOCAL | MODEL, choice("QDPLOEV", MQIA_Q_DEPTH_LOW_EVENT, EVENT_OFF)),
    (LOCAL | MODEL, choice("QDPMAXEV", MQIA_Q_DEPTH_MAX_EVENT, EVENT_ON)),
    (ADVERTISED, Attribute { selector: None, ..cluster::QMID }),
    (LOCAL | MODEL, choice("QSVCIEV", MQIA_Q_SERVICE_INTERVAL_EVENT, SERVICE_EVENT)),
    (LOCAL | MODEL, integer("QSVCINT", MQIA_Q_SERVICE_INTERVAL, 0, NINES, NINES)),
    (LOCAL | MODEL, integer("RETINTVL", MQIA_RETENTION_INTERVAL, 0, NINES, NINES)),
    (REMOTE, name("RNAME", MQCA_REMOTE_Q_NAME).acted_on()),
    (REMOTE, name("RQMNAME", MQCA_REMOTE_Q_MGR_NAME).acted_on()),
    (ALL & !MODEL, choice("SCOPE", MQIA_SCOPE, SCOPE)),
    (LOCAL, flag("SHARE", MQIA_SHAREABILITY, true).acted_on()),
    (MODEL, flag("SHARE", MQIA_SHAREABILITY, false).acted_on()),
    (LOCAL | MODEL, choice("STATQ", MQIA_STATISTICS_Q, INHERITED_SWITCH)),
    (LOCAL | MODEL, name("STREAMQ", MQCA_STREAM_QUEUE_NAME)),
    (LOCAL | MODEL, choice("STRMQOS", MQIA_STREAM_QUEUE_QOS, STREAMING)
        .refused("no copy of a message is sent to STREAMQ")),
    (ALIAS, name("TARGET", MQCA_BASE_OBJECT_NAME).acted_on()),
    (ALIAS, choice("TARGTYPE", MQIA_BASE_TYPE, TARGET_TYPE).acted_on()),
    (LOCAL | MODEL, text("TRIGDATA", MQCA_TRIGGER_DATA, 64).acted_on()),
    (LOCAL | MODEL, integer("TRIGDPTH", MQIA_TRIGGER_DEPTH, 1, NINES, 1).acted_on()),
    (LOCAL | MODEL, flag("TRIGGER", MQIA_TRIGGER_CONTROL, false).acted_on()),
    (LOCAL | MODEL, integer("TRIGMPRI", MQIA_TRIGGER_MSG_PRIORITY, 0, 9, 0).acted_on()),
    (LOCAL | MODEL, choice("TRIGTYPE", MQIA_TRIGGER_TYPE, TRIGGERING).acted_on()),
    (LOCAL | MODEL, choice("USAGE", MQIA_USAGE, USAGE).acted_on()),
    (REMOTE, name("XMITQ", MQCA_XMIT_Q_NAME).acted_on()),
];
