//! Message handles: MQCRTMH and MQDLTMH, and what a handle holds.

mod buffer;
mod compose;
mod contents;
mod value;
mod verbs;

use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, TryLockError};

use libmqm_sys::{self as mq, MQCMHO, MQDMHO, MQHCONN, MQHMSG};

pub use self::buffer::{from_buffer, to_buffer};
pub use self::compose::Composed;
use self::contents::Contents;
pub use self::verbs::{delete, inquire, set};
use crate::connections::{self, Entry};
use crate::memory::Pointer;
use crate::outcome::{Failure, Outcome, check_options, require};
use crate::process::handles;
use crate::structure::Structure;

/// What an Hmsg stands for.
pub struct MessageHandle {
    /// The connection that it ends with, or `MQHC_UNASSOCIATED_HCONN`.
    pub connection: MQHCONN,
    contents: Mutex<Contents>,
}

static LAST_HANDLE: AtomicI64 = AtomicI64::new(0);

impl MessageHandle {
    /// Fails with 2499 while another call has the handle.
    pub fn lock(&self) -> Result<MutexGuard<'_, Contents>, Failure> {
        match self.contents.try_lock() {
            Ok(contents) => Ok(contents),
            Err(TryLockError::Poisoned(poisoned)) => Ok(poisoned.into_inner()),
            Err(TryLockError::WouldBlock) => Err(Failure(mq::MQRC_MSG_HANDLE_IN_USE)),
        }
    }
}

/// The handle in an MQPMO or MQGMO, if it has one.
pub fn find_optional(entry: &Entry, handle: MQHMSG) -> Result<Option<Arc<MessageHandle>>, Failure> {
    if handle == mq::MQHM_NONE { Ok(None) } else { find_for(entry.handle, handle).map(Some) }
}

/// The handle that a call's first two parameters name.
fn find((connection, handle): (MQHCONN, MQHMSG)) -> Result<Arc<MessageHandle>, Failure> {
    find_for(owner(connection)?, handle)
}

fn find_for(connection: MQHCONN, handle: MQHMSG) -> Result<Arc<MessageHandle>, Failure> {
    (handles().messages.get(handle))
        .filter(|found| [connection, mq::MQHC_UNASSOCIATED_HCONN].contains(&found.connection))
        .ok_or(Failure(mq::MQRC_HMSG_ERROR))
}

fn owner(connection: MQHCONN) -> Result<MQHCONN, Failure> {
    if connection != mq::MQHC_UNASSOCIATED_HCONN {
        return Ok(connections::find(connection)?.handle);
    }
    require(!handles().connections.is_empty(), mq::MQRC_CONNECTION_BROKEN)?;
    Ok(connection)
}

pub fn create(connection: MQHCONN, options: Structure<MQCMHO>, handle: Pointer<MQHMSG>) -> Outcome {
    handle.write(mq::MQHM_UNUSABLE_HMSG);
    let connection = owner(connection)?;
    check_options(options.read()?.Options, &[mq::MQCMHO_VALIDATE | mq::MQCMHO_NO_VALIDATION])?;
    handle.require(mq::MQRC_HMSG_ERROR)?;
    let number = LAST_HANDLE.fetch_add(1, Ordering::Relaxed) + 1;
    handles().messages.insert(number, MessageHandle { connection, contents: Mutex::default() });
    handle.write(number);
    Ok(None)
}

pub fn destroy(
    connection: MQHCONN,
    handle: Pointer<MQHMSG>,
    options: Structure<MQDMHO>,
) -> Outcome {
    let number = handle.read(mq::MQRC_HMSG_ERROR)?;
    let message = find((connection, number))?;
    check_options(options.read()?.Options, &[])?;
    let _unused_elsewhere = message.lock()?;
    handles().messages.remove(number);
    handle.write(mq::MQHM_UNUSABLE_HMSG);
    Ok(None)
}
