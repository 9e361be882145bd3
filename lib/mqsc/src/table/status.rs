//! What DISPLAY QSTATUS shows. A keyword that the queue manager does not answer shows its default,
//! which is blank where IBM MQ shows a blank with monitoring off.

use super::*;

/// A number that may be unknown.
const fn measure(keyword: &'static str) -> Attribute {
    integer(keyword, 0, i64::MAX, 0).with_default("").live()
}

pub(crate) const QUEUE: &[Attribute] = &[
    integer("CURDEPTH", 0, NINES, 0).live(),
    measure("CURFSIZE"),
    measure("CURMAXFS"),
    integer("IPPROCS", 0, NINES, 0).live(),
    text("LGETDATE", 12).live(),
    text("LGETTIME", 8).live(),
    text("LPUTDATE", 12).live(),
    text("LPUTTIME", 8).live(),
    text("MEDIALOG", 24).live(),
    choice("MONQ", &["OFF", "LOW", "MEDIUM", "HIGH"]).constant(),
    measure("MSGAGE"),
    integer("OPPROCS", 0, NINES, 0).live(),
    text("QTIME", 24).with_default(" , ").live(),
    row("UNCOM", Kind::Tally, ValueRef::Integer(0)).live(),
];

pub(crate) const HANDLE: &[Attribute] = &[
    text("APPLDESC", 64).live(),
    text("APPLTAG", 28).live(),
    choice("APPLTYPE", &["USER", "SYSTEM", "SYSTEMEXT"]).live(),
    choice("ASTATE", &["NONE", "ACTIVE", "INACTIVE", "SUSPENDED", "SUSPTEMP"]).live(),
    choice("BROWSE", NO_YES).live(),
    text("CHANNEL", 20).live(),
    text("CONNAME", 264).live(),
    choice("HSTATE", &["INACTIVE", "ACTIVE"]).live(),
    choice("INPUT", &["NO", "SHARED", "EXCL"]).live(),
    choice("INQUIRE", NO_YES).live(),
    choice("OUTPUT", NO_YES).live(),
    measure("PID"),
    text("QMURID", 24).live(),
    choice("SET", NO_YES).live(),
    measure("TID"),
    text("URID", 256).live(),
    choice("URTYPE", &["QMGR", "XA"]).live(),
    text("USERID", 64).live(),
];
