//! The inquiries about status, and Reset Queue Statistics.

use super::*;

#[rustfmt::skip]
pub const COMMANDS: &[Command] = &[
    plain(MQCMD_INQUIRE_Q_MGR_STATUS, "DISPLAY QMSTATUS", MANAGER, &[]).listing(MQIACF_Q_MGR_STATUS_ATTRS),
    plain(MQCMD_INQUIRE_Q_STATUS, "DISPLAY QSTATUS", QUEUE, &[
        words(MQIACF_Q_STATUS_TYPE, "TYPE", &[(MQIACF_Q_STATUS, "QUEUE"), (MQIACF_Q_HANDLE, "HANDLE")]),
        words(MQIACF_OPEN_TYPE, "OPENTYPE", &[(MQQSOT_ALL, ""), (MQQSOT_INPUT, "INPUT"), (MQQSOT_OUTPUT, "OUTPUT")]),
    ]).listing(MQIACF_Q_STATUS_ATTRS),
    plain(MQCMD_RESET_Q_STATS, "RESET QSTATS", QUEUE, &[]).listing(0),
    plain(MQCMD_INQUIRE_CHANNEL_STATUS, "DISPLAY CHSTATUS", CHANNEL, &[
        text(MQCACH_CONNECTION_NAME, "CONNAME"), text(MQCACH_XMIT_Q_NAME, "XMITQ"),
        words(MQIACH_CHANNEL_INSTANCE_TYPE, "", &[(MQOT_CURRENT_CHANNEL, ""), (MQOT_SHORT_CHANNEL, ""), (MQOT_SAVED_CHANNEL, "SAVED")])
            .or_else(MQRCCF_CHL_INST_TYPE_ERROR),
    ]).listing(MQIACH_CHANNEL_INSTANCE_ATTRS).or_else(MQRCCF_CHL_STATUS_NOT_FOUND).amended(add_instance_type),
    plain(MQCMD_INQUIRE_LISTENER_STATUS, "DISPLAY LSSTATUS", LISTENER, &[])
        .listing(MQIACF_LISTENER_STATUS_ATTRS).or_else(MQRCCF_LSTR_STATUS_NOT_FOUND),
    plain(MQCMD_INQUIRE_SERVICE_STATUS, "DISPLAY SVSTATUS", SERVICE, &[])
        .listing(MQIACF_SERVICE_STATUS_ATTRS).or_else(MQRCCF_SERV_STATUS_NOT_FOUND),
    plain(MQCMD_INQUIRE_CONNECTION, "DISPLAY CONN", CONNECTION, &[
        words(MQIACF_CONN_INFO_TYPE, "TYPE", &[(MQIACF_CONN_INFO_CONN, "CONN"), (MQIACF_CONN_INFO_HANDLE, "HANDLE"), (MQIACF_CONN_INFO_ALL, "*")]),
    ]).listing(MQIACF_CONNECTION_ATTRS).or_else(MQRCCF_CONNECTION_ID_ERROR).amended(join_connection_id),
    plain(MQCMD_INQUIRE_SUB_STATUS, "DISPLAY SBSTATUS", SUBSCRIPTION, &[DURABLE, SUBSCRIPTION_TYPE])
        .listing(MQIACF_SUB_STATUS_ATTRS).or_else(MQRC_NO_SUBSCRIPTION),
    plain(MQCMD_INQUIRE_TOPIC_STATUS, "DISPLAY TPSTATUS", TOPIC_STRING, &[
        words(MQIACF_TOPIC_STATUS_TYPE, "TYPE", &[(MQIACF_TOPIC_STATUS, "TOPIC"), (MQIACF_TOPIC_SUB, "SUB"), (MQIACF_TOPIC_PUB, "PUB")]),
    ]).listing(MQIACF_TOPIC_STATUS_ATTRS).or_else(MQRCCF_TOPIC_STRING_NOT_FOUND),
    plain(MQCMD_INQUIRE_PUBSUB_STATUS, "DISPLAY PUBSUB", MANAGER, &[
        words(MQIACF_PS_STATUS_TYPE, "TYPE", &[(MQPSST_ALL, "ALL"), (MQPSST_LOCAL, "LOCAL"), (MQPSST_PARENT, "PARENT"), (MQPSST_CHILD, "CHILD")]),
    ]).listing(MQIACF_PUBSUB_STATUS_ATTRS),
    plain(MQCMD_INQUIRE_CLUSTER_Q_MGR, "DISPLAY CLUSQMGR", named(MQCA_CLUSTER_Q_MGR_NAME, 48), &[
        text(MQCACH_CHANNEL_NAME, "CHANNEL"), text(MQCA_CLUSTER_NAME, "CLUSTER"),
    ]).listing(MQIACF_CLUSTER_Q_MGR_ATTRS),
];

fn add_instance_type(items: &mut Vec<Item>) {
    items.push(Item {
        keyword: String::new(),
        is_basic: true,
        selector: Some(MQIACH_CHANNEL_INSTANCE_TYPE),
        datum: Datum::Integer(MQOT_CURRENT_CHANNEL.into()),
    });
}

#[expect(clippy::ptr_arg, reason = "other amendments add items")]
fn join_connection_id(items: &mut Vec<Item>) {
    let digits = |keyword| match items.iter().find(|item| item.keyword == keyword) {
        Some(Item { datum: Datum::Text(digits, _), .. }) => digits.as_str(),
        _ => "",
    };
    let id = Datum::Bytes(mqsc::from_hex(&[digits("EXTCONN"), digits("CONN")].concat()));
    if let Some(name) = items.first_mut() {
        (name.selector, name.datum) = (Some(MQBACF_CONNECTION_ID), id);
    }
}
