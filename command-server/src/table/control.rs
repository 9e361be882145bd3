//! The commands that start, stop, reset and clear.

use super::*;

const MODE: Term = words(
    MQIACF_MODE,
    "MODE",
    &[(MQMODE_QUIESCE, "QUIESCE"), (MQMODE_FORCE, "FORCE"), (MQMODE_TERMINATE, "TERMINATE")],
)
.or_else(MQRCCF_MODE_VALUE_ERROR);

const CLUSTER: Name = named(MQCA_CLUSTER_NAME, 48);
const ONE_CLUSTER: Term = text(MQCA_CLUSTER_NAME, "CLUSTER");
const CLUSTER_LIST: Term = text(MQCA_CLUSTER_NAMELIST, "CLUSNL");

/// Without a name, it is the default listener.
const ANY_LISTENER: Name = Name {
    read: |_, parameters| {
        let name = parameters.take_text(MQCACH_LISTENER_NAME)?;
        Ok(name.map(|name| format!("({})", quoted(&name))).unwrap_or_default())
    },
    ..LISTENER
};

const fn on_channel(number: i32, mqsc: &'static str, terms: &'static [Term]) -> Command {
    plain(number, mqsc, CHANNEL, terms).or_else(MQRCCF_CHANNEL_NOT_FOUND)
}

#[rustfmt::skip]
pub const COMMANDS: &[Command] = &[
    plain(MQCMD_PING_Q_MGR, "PING QMGR", MANAGER, &[]),
    plain(MQCMD_ESCAPE, "", MANAGER, &[]).doing(Action::Escape),
    plain(MQCMD_START_CMD_SERVER, "START CMDSERV", MANAGER, &[]),
    plain(MQCMD_STOP_CMD_SERVER, "STOP CMDSERV", MANAGER, &[]),
    plain(MQCMD_CLEAR_Q, "CLEAR QLOCAL", QUEUE, &[]),
    plain(MQCMD_CLEAR_TOPIC_STRING, "CLEAR TOPICSTR", TOPIC_STRING, &[
        words(MQIACF_CLEAR_TYPE, "CLTRTYPE", &[(MQCLRT_RETAINED, "RETAINED")]),
        words(MQIACF_CLEAR_SCOPE, "SCOPE", &[(MQCLRS_LOCAL, "LOCAL")]),
    ]).or_else(MQRCCF_NO_RETAINED_MSG),
    on_channel(MQCMD_START_CHANNEL, "START CHANNEL", &[IGNORE_STATE]),
    on_channel(MQCMD_STOP_CHANNEL, "STOP CHANNEL", &[
        IGNORE_STATE, MODE, text(MQCACH_CONNECTION_NAME, "CONNAME"), text(MQCA_Q_MGR_NAME, "QMNAME"),
        words(MQIACH_CHANNEL_STATUS, "STATUS", &[(MQCHS_STOPPED, "STOPPED"), (MQCHS_INACTIVE, "INACTIVE")]),
    ]),
    on_channel(MQCMD_PING_CHANNEL, "PING CHANNEL", &[term(MQIACH_DATA_COUNT, "DATALEN", Form::Number)]),
    on_channel(MQCMD_RESET_CHANNEL, "RESET CHANNEL", &[term(MQIACH_MSG_SEQUENCE_NUMBER, "SEQNUM", Form::Number)]),
    on_channel(MQCMD_RESOLVE_CHANNEL, "RESOLVE CHANNEL", &[
        words(MQIACH_IN_DOUBT, "ACTION", &[(MQIDO_COMMIT, "COMMIT"), (MQIDO_BACKOUT, "BACKOUT")])
            .or_else(MQRCCF_INDOUBT_VALUE_ERROR),
    ]),
    plain(MQCMD_START_CHANNEL_LISTENER, "START LISTENER", ANY_LISTENER, &[IGNORE_STATE]),
    plain(MQCMD_STOP_CHANNEL_LISTENER, "STOP LISTENER", ANY_LISTENER, &[IGNORE_STATE]),
    plain(MQCMD_START_SERVICE, "START SERVICE", SERVICE, &[IGNORE_STATE]),
    plain(MQCMD_STOP_SERVICE, "STOP SERVICE", SERVICE, &[IGNORE_STATE]),
    plain(MQCMD_STOP_CONNECTION, "STOP CONN", CONNECTION, &[]),
    plain(MQCMD_SUSPEND_Q_MGR_CLUSTER, "SUSPEND QMGR", MANAGER, &[ONE_CLUSTER, CLUSTER_LIST, MODE]),
    plain(MQCMD_RESUME_Q_MGR_CLUSTER, "RESUME QMGR", MANAGER, &[ONE_CLUSTER, CLUSTER_LIST]),
    plain(MQCMD_REFRESH_CLUSTER, "REFRESH CLUSTER", CLUSTER, &[
        words(MQIACF_REFRESH_REPOSITORY, "REPOS", &[(MQCFO_REFRESH_REPOSITORY_NO, "NO"), (MQCFO_REFRESH_REPOSITORY_YES, "YES")]),
    ]),
    plain(MQCMD_RESET_CLUSTER, "RESET CLUSTER", CLUSTER, &[
        text(MQCA_Q_MGR_NAME, "QMNAME"), text(MQCA_Q_MGR_IDENTIFIER, "QMID"),
        words(MQIACF_ACTION, "ACTION", &[(MQACT_FORCE_REMOVE, "FORCEREMOVE")]).or_else(MQRCCF_ACTION_VALUE_ERROR),
        words(MQIACF_REMOVE_QUEUES, "QUEUES", &[(MQCFO_REMOVE_QUEUES_NO, "NO"), (MQCFO_REMOVE_QUEUES_YES, "YES")]),
    ]),
];
