//! `pairmq_receive_fd` and `pairmq_receive`: the notifications of MQGMO_SET_SIGNAL.

use std::ffi::c_int;
use std::os::fd::AsRawFd;

use libmqm_sys::{self as mq, MQHCONN, MQLONG};

use crate::connections;
use crate::memory::Pointer;
use crate::outcome::{Failure, contain};

/// The descriptor to poll, or -1.
pub fn receive_fd(connection: MQHCONN) -> c_int {
    contain(|| Ok(connections::find(connection)?.call(|it| Ok(it.receive_fd()?.as_raw_fd()))?))
        .unwrap_or(-1)
}

/// 1 with a notification. Otherwise 0, and `reason` says what prevented a look, if anything did.
pub fn receive(connection: MQHCONN, tag: Pointer<MQLONG>, reason: Pointer<MQLONG>) -> c_int {
    // It must not block, even on a handle whose other calls do.
    let look = || Ok(connections::find(connection)?.connection.receive()?);
    match contain(look) {
        Ok(Some(signal)) => {
            tag.write(signal.tag);
            reason.write(signal.reason.0);
            return 1;
        }
        Ok(None) => reason.write(mq::MQRC_NONE),
        Err(Failure(why)) => reason.write(why),
    }
    0
}
