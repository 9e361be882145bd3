//! What the libraries export. Programs are linked against these names, so none may go, and a stray
//! one could clash with a program's own.

use std::process::Command;

use crate::program::libraries;

const VERBS: &str = "MQBACK MQBEGIN MQBUFMH MQCB MQCLOSE MQCMIT MQCONN MQCONNX MQCRTMH MQCTL \
    MQDISC MQDLTMH MQDLTMP MQGET MQINQ MQINQMP MQMHBUF MQOPEN MQPUT MQPUT1 MQSET MQSETMP MQSTAT \
    MQSUB MQSUBRQ MQXCNVC";
const BAG_CALLS: &str = "mqAddByteString mqAddInquiry mqAddInteger mqAddIntegerFilter mqAddString \
    mqAddStringFilter mqCountItems mqCreateBag mqDeleteBag mqExecute mqInquireBag \
    mqInquireByteString mqInquireInteger mqInquireItemInfo mqInquireString";

/// Sorted here, since the order that `nm` gives depends on the locale.
fn exported(library: &str) -> String {
    let output = Command::new("nm")
        .args(["-D", "--defined-only"])
        .arg(libraries().join(library))
        .output()
        .expect("nm should be installed");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let text = String::from_utf8(output.stdout).unwrap();
    let mut names: Vec<_> = text.lines().filter_map(|line| line.rsplit(' ').next()).collect();
    names.sort_unstable();
    names.join(" ")
}

#[test]
fn the_c_library_exports_exactly_these() {
    let expected = format!("{VERBS} {BAG_CALLS} pairmq_receive pairmq_receive_fd");
    assert_eq!(exported("libmqm_r.so"), expected);
}

#[test]
fn the_cobol_library_exports_only_the_verbs() {
    assert_eq!(exported("libmqmcb.so"), VERBS);
}
