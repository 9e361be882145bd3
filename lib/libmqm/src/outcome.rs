//! How a verb ends, and how that reaches the caller.

use std::ffi::c_int;
use std::panic::{self, AssertUnwindSafe};

use client::Reason;
use libmqm_sys::{self as mq, MQLONG};

use crate::memory::Pointer;

/// The reason that goes with `MQCC_FAILED`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Failure(pub MQLONG);

/// A verb's success, with its warning if it has one, or its failure.
pub type Outcome = Result<Option<Reason>, Failure>;

pub const UNSUPPORTED: Failure = Failure(mq::MQRC_FUNCTION_NOT_SUPPORTED);

impl From<Reason> for Failure {
    fn from(reason: Reason) -> Self {
        Self(reason.0)
    }
}

impl From<client::Error> for Failure {
    fn from(error: client::Error) -> Self {
        error.reason().into()
    }
}

pub fn require(condition: bool, otherwise: MQLONG) -> Result<(), Failure> {
    if condition { Ok(()) } else { Err(Failure(otherwise)) }
}

pub fn warn(reason: MQLONG) -> Outcome {
    Ok(Some(Reason(reason)))
}

/// Fails with 2046 unless each option is in one of the `groups`, and no group has two.
pub fn check_options(options: MQLONG, groups: &[MQLONG]) -> Result<(), Failure> {
    let known = groups.iter().fold(0, |known, group| known | group);
    let clash = groups.iter().any(|group| (options & group).count_ones() > 1);
    require(options & !known == 0 && !clash, mq::MQRC_OPTIONS_ERROR)
}

/// The completion code and the reason.
pub fn codes(outcome: Outcome) -> (MQLONG, MQLONG) {
    match outcome {
        Ok(None) => (mq::MQCC_OK, mq::MQRC_NONE),
        Ok(Some(warning)) => (mq::MQCC_WARNING, warning.0),
        Err(failure) => (mq::MQCC_FAILED, failure.0),
    }
}

const PTHREAD_CANCEL_DISABLE: c_int = 1;

// SAFETY: this is the C library's prototype, and a reference is a valid place for the old state.
#[allow(unsafe_code)]
unsafe extern "C" {
    safe fn pthread_setcancelstate(state: c_int, old_state: &mut c_int) -> c_int;
}

/// Runs `work`, and turns a panic into 2195. A `pthread_cancel` is put off meanwhile, since
/// unwinding these frames by force would abort the host.
pub fn contain<T>(work: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
    let mut cancel_state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &mut cancel_state);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    pthread_setcancelstate(cancel_state, &mut 0);
    result.unwrap_or(Err(Failure(mq::MQRC_UNEXPECTED_ERROR)))
}

/// Runs a verb and fills in its last two parameters.
pub fn report(
    completion: Pointer<MQLONG>,
    reason: Pointer<MQLONG>,
    verb: impl FnOnce() -> Outcome,
) {
    let codes = codes(contain(verb));
    completion.write(codes.0);
    reason.write(codes.1);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_unexpected_error() {
        assert_eq!(codes(contain(|| panic!("a broken invariant"))), (mq::MQCC_FAILED, 2195));
    }
}
