//! The attributes of the queue manager, with the defaults of IBM MQ 9.3.

use super::words::*;
use super::*;

const NO_CERTIFIED_CIPHERS: &str = "certified cryptography is not enforced";

const SUITE_B: Words = Words {
    names: &["NONE", "128_BIT", "192_BIT"],
    numbers: &[MQ_SUITE_B_NONE, MQ_SUITE_B_128_BIT, MQ_SUITE_B_192_BIT],
};

pub(super) static ATTRIBUTES: &[Attribute] = &[
    choice("ACCTCONO", MQIA_ACCOUNTING_CONN_OVERRIDE, OVERRIDE),
    integer("ACCTINT", MQIA_ACCOUNTING_INTERVAL, 1, 604_800, 1800),
    choice("ACCTMQI", MQIA_ACCOUNTING_MQI, SWITCH),
    choice("ACCTQ", MQIA_ACCOUNTING_Q, MASTER_SWITCH),
    choice("ACTIVREC", MQIA_ACTIVITY_RECORDING, RECORDING),
    choice("ACTVCONO", MQIA_ACTIVITY_CONN_OVERRIDE, OVERRIDE),
    choice("ACTVTRC", MQIA_ACTIVITY_TRACE, SWITCH),
    choice("ADVCAP", MQIA_ADVANCED_CAPABILITY, CAPABILITY).constant(),
    text("ALTDATE", MQCA_ALTERATION_DATE, 12).recorded(),
    text("ALTTIME", MQCA_ALTERATION_TIME, 8).recorded(),
    choice("AMQPCAP", MQIA_AMQP_CAPABILITY, PROTOCOL_CAPABILITY).constant(),
    choice("AUTHOREV", MQIA_AUTHORITY_EVENT, EVENT_OFF),
    integer("CCSID", MQIA_CODED_CHAR_SET_ID, 1, 65_535, 1208).acted_on(),
    text("CERTLABL", MQCA_CERT_LABEL, 64).acted_on(),
    choice("CERTVPOL", MQIA_CERT_VAL_POLICY, CERTIFICATE_POLICY)
        .refused("no certificate policy is enforced"),
    choice("CHAD", MQIA_CHANNEL_AUTO_DEF, AUTOMATIC_CHANNELS),
    choice("CHADEV", MQIA_CHANNEL_AUTO_DEF_EVENT, EVENT_OFF),
    text("CHADEXIT", MQCA_CHANNEL_AUTO_DEF_EXIT, 128).refused(NO_EXITS),
    choice("CHLAUTH", MQIA_CHLAUTH_RECORDS, CHANNEL_RULES).acted_on(),
    choice("CHLEV", MQIA_CHANNEL_EVENT, CHANNEL_EVENT),
    text("CLWLDATA", MQCA_CLUSTER_WORKLOAD_DATA, 32),
    text("CLWLEXIT", MQCA_CLUSTER_WORKLOAD_EXIT, 128).refused(NO_EXITS),
    integer("CLWLLEN", MQIA_CLUSTER_WORKLOAD_LENGTH, 0, NINES, 100),
    integer("CLWLMRUC", MQIA_CLWL_MRU_CHANNELS, 1, NINES, NINES).acted_on(),
    choice("CLWLUSEQ", MQIA_CLWL_USEQ, CLUSTER_USE).acted_on(),
    choice("CMDEV", MQIA_COMMAND_EVENT, COMMAND_EVENT),
    integer("CMDLEVEL", MQIA_COMMAND_LEVEL, 0, NINES, 930).constant(),
    name("COMMANDQ", MQCA_COMMAND_INPUT_Q_NAME)
        .with_default("SYSTEM.ADMIN.COMMAND.QUEUE")
        .constant(),
    choice("CONFIGEV", MQIA_CONFIGURATION_EVENT, EVENT_OFF),
    name("CONNAUTH", MQCA_CONN_AUTH).acted_on(),
    text("CRDATE", MQCA_CREATION_DATE, 12).recorded(),
    text("CRTIME", MQCA_CREATION_TIME, 8).recorded(),
    text("CUSTOM", MQCA_CUSTOM, 128),
    name("DEADQ", MQCA_DEAD_LETTER_Q_NAME).acted_on(),
    choice("DEFCLXQ", MQIA_DEF_CLUSTER_XMIT_Q_TYPE, CLUSTER_TRANSMISSION),
    name("DEFXMITQ", MQCA_DEF_XMIT_Q_NAME).acted_on(),
    text("DESCR", MQCA_Q_MGR_DESC, 64).acted_on(),
    choice("DISTL", MQIA_DIST_LISTS, DISTRIBUTION_LISTS).constant(),
    integer_or("IMGINTVL", MQIA_MEDIA_IMAGE_INTERVAL, 1, NINES, NO_IMAGE_INTERVAL, 60),
    integer_or("IMGLOGLN", MQIA_MEDIA_IMAGE_LOG_LENGTH, 1, NINES, NO_IMAGE_LENGTH, 0)
        .with_default("OFF"),
    choice("IMGRCOVO", MQIA_MEDIA_IMAGE_RECOVER_OBJ, IMAGE_RECOVERY),
    choice("IMGRCOVQ", MQIA_MEDIA_IMAGE_RECOVER_Q, IMAGE_RECOVERY),
    choice("IMGSCHED", MQIA_MEDIA_IMAGE_SCHEDULING, IMAGE_SCHEDULE),
    choice("INHIBTEV", MQIA_INHIBIT_EVENT, EVENT_OFF),
    secret("INITKEY", 256),
    choice("IPADDRV", MQIA_IP_ADDRESS_VERSION, ADDRESS_FAMILY),
    secret("KEYRPWD", 1024),
    choice("LOCALEV", MQIA_LOCAL_EVENT, EVENT_OFF),
    choice("LOGGEREV", MQIA_LOGGER_EVENT, EVENT_OFF),
    integer_or("MARKINT", MQIA_MSG_MARK_BROWSE_INTERVAL, 0, NINES, NO_MARK_LIMIT, 5000),
    integer("MAXHANDS", MQIA_MAX_HANDLES, 0, NINES, 256).acted_on(),
    integer("MAXMSGL", MQIA_MAX_MSG_LENGTH, 32_768, MAX_MESSAGE_BYTES, 4_194_304).acted_on(),
    integer_or("MAXPROPL", MQIA_MAX_PROPERTIES_LENGTH, 0, MAX_MESSAGE_BYTES, NO_PROPERTY_LIMIT, 0)
        .with_default("NOLIMIT"),
    integer("MAXPRTY", MQIA_MAX_PRIORITY, 0, 9, 9).constant(),
    integer("MAXUMSGS", MQIA_MAX_UNCOMMITTED_MSGS, 1, NINES, 10_000).acted_on(),
    choice("MONACLS", MQIA_MONITORING_AUTO_CLUSSDR, INHERITED_RATE),
    choice("MONCHL", MQIA_MONITORING_CHANNEL, RATE),
    choice("MONQ", MQIA_MONITORING_Q, RATE),
    name("PARENT", MQCA_PARENT),
    choice("PERFMEV", MQIA_PERFORMANCE_EVENT, EVENT_OFF),
    choice("PLATFORM", MQIA_PLATFORM, PLATFORM).constant(),
    choice("PSCLUS", MQIA_PUBSUB_CLUSTER, CLUSTERED_PUBLISHING),
    choice("PSMODE", MQIA_PUBSUB_MODE, PUBLISHING).acted_on(),
    choice("PSNPMSG", MQIA_PUBSUB_NP_MSG, UNDELIVERED_MESSAGE),
    choice("PSNPRES", MQIA_PUBSUB_NP_RESP, UNDELIVERED_RESPONSE),
    integer("PSRTYCNT", MQIA_PUBSUB_MAXMSG_RETRY_COUNT, 0, NINES, 5),
    choice("PSSYNCPT", MQIA_PUBSUB_SYNC_PT, PUBLISHING_SYNCPOINT),
    text("QMID", MQCA_Q_MGR_IDENTIFIER, 48).recorded(),
    choice("REMOTEEV", MQIA_REMOTE_EVENT, EVENT_OFF),
    name("REPOS", MQCA_REPOSITORY_NAME).acted_on(),
    name("REPOSNL", MQCA_REPOSITORY_NAMELIST).acted_on(),
    choice("REVDNS", MQIA_REVERSE_DNS_LOOKUP, REVERSE_LOOKUP),
    choice("ROUTEREC", MQIA_TRACE_ROUTE_RECORDING, RECORDING),
    choice("SCHINIT", MQIA_CHINIT_CONTROL, SERVICE_CONTROL),
    choice("SCMDSERV", MQIA_CMD_SERVER_CONTROL, SERVICE_CONTROL).acted_on(),
    choice("SPLCAP", MQIA_PROT_POLICY_CAPABILITY, CAPABILITY).constant(),
    name("SSLCRLNL", MQCA_SSL_CRL_NAMELIST).refused(NO_REVOCATION),
    text("SSLCRYP", MQCA_SSL_CRYPTO_HARDWARE, 256).refused("cryptographic hardware is never used"),
    choice("SSLEV", MQIA_SSL_EVENT, EVENT_OFF),
    choice("SSLFIPS", MQIA_SSL_FIPS_REQUIRED, FIPS).refused(NO_CERTIFIED_CIPHERS),
    text("SSLKEYR", MQCA_SSL_KEY_REPOSITORY, 256).acted_on(),
    integer("SSLRKEYC", MQIA_SSL_RESET_COUNT, 0, NINES, 0),
    choice("STATACLS", MQIA_STATISTICS_AUTO_CLUSSDR, INHERITED_RATE),
    choice("STATCHL", MQIA_STATISTICS_CHANNEL, RATE),
    integer("STATINT", MQIA_STATISTICS_INTERVAL, 1, 604_800, 1800),
    choice("STATMQI", MQIA_STATISTICS_MQI, SWITCH),
    choice("STATQ", MQIA_STATISTICS_Q, MASTER_SWITCH),
    choice("STRSTPEV", MQIA_START_STOP_EVENT, EVENT_ON),
    // MQINQ gives one number for each selector, so it cannot give a list.
    Attribute { selector: None, ..choices("SUITEB", MQIA_SUITE_B_STRENGTH, SUITE_B) }
        .refused(NO_CERTIFIED_CIPHERS),
    flag("SYNCPT", MQIA_SYNCPOINT, true).constant(),
    integer("TREELIFE", MQIA_TREE_LIFE_TIME, 0, 604_000, 1800),
    integer("TRIGINT", MQIA_TRIGGER_INTERVAL, 0, NINES, NINES).acted_on(),
    text("VERSION", MQCA_VERSION, 8).with_default("09030000").constant(),
    choice("XRCAP", MQIA_XR_CAPABILITY, PROTOCOL_CAPABILITY).constant(),
];

/// It has no selector, so MQINQ never gives it.
const fn secret(keyword: &'static str, maximum_bytes: usize) -> Attribute {
    row(keyword, Kind::Text { maximum_bytes }, ValueRef::Text("")).refused(UNPROTECTED_SECRET)
}
