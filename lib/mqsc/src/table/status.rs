//! What DISPLAY QSTATUS shows. A keyword that the queue manager does not answer shows its default,
//! which is blank where IBM MQ shows a blank with monitoring off.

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
    count("CURDEPTH"),
    measure("CURFSIZE"),
    measure("CURMAXFS"),
    count("IPPROCS"),
    text("LGETDATE", 12),
    text("LGETTIME", 8),
    text("LPUTDATE", 12),
    text("LPUTTIME", 8),
    text("MEDIALOG", 24),
    choice("MONQ", &["OFF", "LOW", "MEDIUM", "HIGH"]).constant(),
    measure("MSGAGE"),
    count("OPPROCS"),
    text("QTIME", 24).with_default(" , "),
    row("UNCOM", Kind::Tally, ValueRef::Integer(0)).live(),
];

pub(crate) static HANDLE: &[Attribute] = &[
    text("APPLDESC", 64),
    text("APPLTAG", 28),
    choice("APPLTYPE", &["USER", "SYSTEM", "SYSTEMEXT"]),
    choice("ASTATE", &["NONE", "ACTIVE", "INACTIVE", "SUSPENDED", "SUSPTEMP"]),
    choice("BROWSE", NO_YES),
    text("CHANNEL", 20),
    text("CONNAME", 264),
    choice("HSTATE", &["INACTIVE", "ACTIVE"]),
    choice("INPUT", &["NO", "SHARED", "EXCL"]),
    choice("INQUIRE", NO_YES),
    choice("OUTPUT", NO_YES),
    measure("PID"),
    text("QMURID", 24),
    choice("SET", NO_YES),
    measure("TID"),
    text("URID", 256),
    choice("URTYPE", &["QMGR", "XA"]),
    text("USERID", 64),
];
