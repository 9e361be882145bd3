//! IBM's names for a queue's attributes and status.

use crate::rest::admin::fields::Form::{Count, Is, Same, Time, Word};
use crate::rest::admin::fields::{Field, Form};

pub const TYPES: &[(&str, &str)] = &[
    ("QLOCAL", "local"),
    ("QALIAS", "alias"),
    ("QMODEL", "model"),
    ("QREMOTE", "remote"),
    ("QCLUSTER", "cluster"),
];

const DYNAMIC: Form = Word(&[("PERMDYN", "permanentDynamic"), ("TEMPDYN", "temporaryDynamic")]);
const INHERITED: Form = Word(&[("QMGR", "asQmgr")]);

/// These are shown unasked, by the queues that have them.
pub const BASIC: &str = "name,type,remote.qmgrName,remote.queueName,alias.targetName,dynamic.type,\
                         model.type,cluster.qmgrName,cluster.queueType";

#[rustfmt::skip]
pub const ATTRIBUTES: &[Field] = &[
    Field("name", "queue", Same),
    Field("type", "type", Word(TYPES)),
    Field("alias.targetName", "target", Same),
    Field("alias.targetType", "targtype", Word(&[])),
    Field("applicationDefaults.clusterBind", "defbind", Word(&[("OPEN", "onOpen"), ("NOTFIXED", "notFixed"), ("GROUP", "onGroup")])),
    Field("applicationDefaults.messagePersistence", "defpsist", Word(&[("YES", "persistent"), ("NO", "nonPersistent")])),
    Field("applicationDefaults.messagePriority", "defprty", Same),
    Field("applicationDefaults.messagePropertyControl", "propctl", Word(&[("COMPAT", "compatible"), ("V6COMPAT", "version6Compatible")])),
    Field("applicationDefaults.putResponse", "defpresp", Word(&[("SYNC", "synchronous"), ("ASYNC", "asynchronous")])),
    Field("applicationDefaults.readAhead", "defreada", Word(&[])),
    Field("applicationDefaults.sharedInput", "defsopt", Is("SHARED")),
    Field("cluster.name", "cluster", Same),
    Field("cluster.namelist", "clusnl", Same),
    Field("cluster.qmgrId", "qmid", Same),
    Field("cluster.qmgrName", "clusqmgr", Same),
    Field("cluster.queueType", "clusqt", Word(&[("QLOCAL", "local"), ("QALIAS", "alias"), ("QREMOTE", "remote"), ("QMGR", "qmgrAlias")])),
    Field("cluster.transmissionQueueForChannelName", "clchname", Same),
    Field("cluster.workloadPriority", "clwlprty", Same),
    Field("cluster.workloadQueueUse", "clwluseq", INHERITED),
    Field("cluster.workloadRank", "clwlrank", Same),
    Field("dataCollection.accounting", "acctq", INHERITED),
    Field("dataCollection.monitoring", "monq", INHERITED),
    Field("dataCollection.statistics", "statq", INHERITED),
    Field("dynamic.type", "dynamic", DYNAMIC),
    Field("events.depth.fullEnabled", "qdpmaxev", Is("ENABLED")),
    Field("events.depth.highEnabled", "qdphiev", Is("ENABLED")),
    Field("events.depth.highPercentage", "qdepthhi", Same),
    Field("events.depth.lowEnabled", "qdploev", Is("ENABLED")),
    Field("events.depth.lowPercentage", "qdepthlo", Same),
    Field("events.serviceInterval.duration", "qsvcint", Same),
    Field("events.serviceInterval.highEnabled", "qsvciev", Is("HIGH")),
    Field("events.serviceInterval.okEnabled", "qsvciev", Is("OK")),
    Field("extended.allowSharedInput", "share", Is("YES")),
    Field("extended.backoutRequeueQueueName", "boqname", Same),
    Field("extended.backoutThreshold", "bothresh", Same),
    Field("extended.custom", "custom", Same),
    Field("extended.enableMediaImageOperations", "imgrcovq", INHERITED),
    Field("extended.hardenGetBackout", "hardenbo", Is("YES")),
    Field("extended.supportDistributionLists", "distl", Is("YES")),
    Field("general.description", "descr", Same),
    Field("general.inhibitGet", "get", Is("DISABLED")),
    Field("general.inhibitPut", "put", Is("DISABLED")),
    Field("general.isTransmissionQueue", "usage", Is("XMITQ")),
    Field("model.type", "deftype", DYNAMIC),
    Field("remote.qmgrName", "rqmname", Same),
    Field("remote.queueName", "rname", Same),
    Field("remote.transmissionQueueName", "xmitq", Same),
    Field("storage.maximumDepth", "maxdepth", Same),
    Field("storage.maximumMessageLength", "maxmsgl", Same),
    Field("storage.messageDeliverySequence", "msgdlvsq", Word(&[])),
    Field("storage.nonPersistentMessageClass", "npmclass", Word(&[])),
    Field("timestamps.altered", "altdate", Time("alttime")),
    Field("timestamps.created", "crdate", Time("crtime")),
    Field("trigger.data", "trigdata", Same),
    Field("trigger.depth", "trigdpth", Same),
    Field("trigger.enabled", "trigger", Is("YES")),
    Field("trigger.initiationQueueName", "initq", Same),
    Field("trigger.messagePriority", "trigmpri", Same),
    Field("trigger.processName", "process", Same),
    Field("trigger.type", "trigtype", Word(&[])),
];

pub const STATUS: &[Field] = &[
    Field("status.currentDepth", "curdepth", Count),
    Field("status.lastGet", "lgetdate", Time("lgettime")),
    Field("status.lastPut", "lputdate", Time("lputtime")),
    Field("status.mediaRecoveryLogExtent", "medialog", Same),
    Field("status.monitoringRate", "monq", Word(&[])),
    Field("status.oldestMessageAge", "msgage", Count),
    Field("status.onQueueTime.longSamplePeriod", "qtime", Count),
    Field("status.onQueueTime.shortSamplePeriod", "qtime", Count),
    Field("status.openInputCount", "ipprocs", Count),
    Field("status.openOutputCount", "opprocs", Count),
    Field("status.uncommittedMessages", "uncom", Count),
];
