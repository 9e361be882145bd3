//! What DISPLAY QSTATUS shows. A keyword that the queue manager does not answer shows its default,
//! which is blank where IBM MQ shows a blank with monitoring off.

use libmqm_sys::pcf::*;
use libmqm_sys::*;

use super::{Attribute, Kind, NINES, ValueRef, row};

pub(super) const NO_YES: &[&str] = &["NO", "YES"];

/// A number that may be unknown.
pub(super) const fn measure(keyword: &'static str) -> Attribute {
    row(keyword, Kind::Integer { minimum: 0, maximum: i64::MAX, words: &[] }, ValueRef::Text(""))
        .live()
}

pub(super) const fn count(keyword: &'static str) -> Attribute {
    row(keyword, Kind::Integer { minimum: 0, maximum: NINES, words: &[] }, ValueRef::Integer(0))
        .live()
}

pub(super) const fn text(keyword: &'static str, maximum_bytes: usize) -> Attribute {
    row(keyword, Kind::Text { maximum_bytes }, ValueRef::Text("")).live()
}

/// The first word is the default.
pub(super) const fn choice(keyword: &'static str, words: &'static [&'static str]) -> Attribute {
    row(keyword, Kind::Choice(words), ValueRef::Text(words[0])).live()
}

pub(crate) static QUEUE: &[Attribute] = &[
    count("CURDEPTH").selected_by(MQIA_CURRENT_Q_DEPTH, &[]),
    measure("CURFSIZE").selected_by(MQIACF_CUR_Q_FILE_SIZE, &[]),
    measure("CURMAXFS").selected_by(MQIACF_CUR_MAX_FILE_SIZE, &[]),
    count("IPPROCS").selected_by(MQIA_OPEN_INPUT_COUNT, &[]),
    text("LGETDATE", 12).selected_by(MQCACF_LAST_GET_DATE, &[]),
    text("LGETTIME", 8).selected_by(MQCACF_LAST_GET_TIME, &[]),
    text("LPUTDATE", 12).selected_by(MQCACF_LAST_PUT_DATE, &[]),
    text("LPUTTIME", 8).selected_by(MQCACF_LAST_PUT_TIME, &[]),
    text("MEDIALOG", 24).selected_by(MQCACF_MEDIA_LOG_EXTENT_NAME, &[]),
    choice("MONQ", &["OFF", "LOW", "MEDIUM", "HIGH"])
        .constant()
        .selected_by(MQIA_MONITORING_Q, &[MQMON_OFF, MQMON_LOW, MQMON_MEDIUM, MQMON_HIGH]),
    measure("MSGAGE").selected_by(MQIACF_OLDEST_MSG_AGE, &[]),
    count("OPPROCS").selected_by(MQIA_OPEN_OUTPUT_COUNT, &[]),
    text("QTIME", 24).with_default(" , "),
    row("UNCOM", Kind::Tally, ValueRef::Integer(0))
        .live()
        .selected_by(MQIACF_UNCOMMITTED_MSGS, &[]),
];

pub(crate) static HANDLE: &[Attribute] = &[
    text("APPLDESC", 64).selected_by(MQCACF_APPL_DESC, &[]),
    text("APPLTAG", 28).selected_by(MQCACF_APPL_TAG, &[]),
    choice("APPLTYPE", &["USER", "SYSTEM", "SYSTEMEXT"])
        .selected_by(MQIA_APPL_TYPE, &[MQAT_USER, MQAT_QMGR, MQAT_SYSTEM_EXTENSION]),
    choice("ASTATE", &["NONE", "ACTIVE", "INACTIVE", "SUSPENDED", "SUSPTEMP"]).selected_by(
        MQIACF_ASYNC_STATE,
        &[MQAS_NONE, MQAS_ACTIVE, MQAS_INACTIVE, MQAS_SUSPENDED, MQAS_SUSPENDED_TEMPORARY],
    ),
    choice("BROWSE", NO_YES).selected_by(MQIACF_OPEN_BROWSE, &[MQQSO_NO, MQQSO_YES]),
    text("CHANNEL", 20).selected_by(MQCACH_CHANNEL_NAME, &[]),
    text("CONNAME", 264).selected_by(MQCACH_CONNECTION_NAME, &[]),
    choice("HSTATE", &["INACTIVE", "ACTIVE"])
        .selected_by(MQIACF_HANDLE_STATE, &[MQHSTATE_INACTIVE, MQHSTATE_ACTIVE]),
    choice("INPUT", &["NO", "SHARED", "EXCL"])
        .selected_by(MQIACF_OPEN_INPUT_TYPE, &[MQQSO_NO, MQQSO_SHARED, MQQSO_EXCLUSIVE]),
    choice("INQUIRE", NO_YES).selected_by(MQIACF_OPEN_INQUIRE, &[MQQSO_NO, MQQSO_YES]),
    choice("OUTPUT", NO_YES).selected_by(MQIACF_OPEN_OUTPUT, &[MQQSO_NO, MQQSO_YES]),
    measure("PID").selected_by(MQIACF_PROCESS_ID, &[]),
    text("QMURID", 24),
    choice("SET", NO_YES).selected_by(MQIACF_OPEN_SET, &[MQQSO_NO, MQQSO_YES]),
    measure("TID").selected_by(MQIACF_THREAD_ID, &[]),
    text("URID", 256),
    choice("URTYPE", &["QMGR", "XA"]).selected_by(MQIACF_UOW_TYPE, &[MQUOWT_Q_MGR, MQUOWT_XA]),
    text("USERID", 64).selected_by(MQCACF_USER_IDENTIFIER, &[]),
];

pub(crate) static STATISTICS: &[Attribute] = &[
    count("HIQDEPTH").selected_by(MQIA_HIGH_Q_DEPTH, &[]),
    count("MSGSIN").selected_by(MQIA_MSG_ENQ_COUNT, &[]),
    count("MSGSOUT").selected_by(MQIA_MSG_DEQ_COUNT, &[]),
    count("RESETINT").selected_by(MQIA_TIME_SINCE_RESET, &[]),
];
