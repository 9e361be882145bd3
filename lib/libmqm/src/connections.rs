//! Connection handles, and which threads may use each.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering};

use client::{Blocking, Connection, SharedConnection, Text};
use libmqm_sys::{self as mq, MQHCONN};

use crate::outcome::{Failure, require};
use crate::process::{self, handles};

/// `MQCNO_HANDLE_SHARE_*`
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sharing {
    None,
    Block,
    NoBlock,
}

/// What an Hconn stands for.
pub struct Entry {
    pub handle: MQHCONN,
    pub connection: SharedConnection,
    pub queue_manager: Text<48>,
    sharing: Sharing,
    is_broken: AtomicBool,
}

/// A forked child counts on from here, so it never reuses a number that it inherited.
static LAST_HANDLE: AtomicI32 = AtomicI32::new(0);

thread_local! {
    /// The one unshared handle that this thread may use.
    static OWN: Cell<MQHCONN> = const { Cell::new(mq::MQHC_UNUSABLE_HCONN) };
}

pub fn add(connection: Connection, sharing: Sharing) -> MQHCONN {
    let table = &handles().connections;
    let handle = loop {
        let handle = LAST_HANDLE.fetch_add(1, Ordering::Relaxed).wrapping_add(1) & MQHCONN::MAX;
        if handle != mq::MQHC_DEF_HCONN && table.get(handle.into()).is_none() {
            break handle;
        }
    };
    let entry = Entry {
        handle,
        queue_manager: Text::truncating(connection.queue_manager_name()),
        connection: SharedConnection::new(connection),
        sharing,
        is_broken: AtomicBool::new(false),
    };
    table.insert(handle.into(), entry);
    if sharing == Sharing::None {
        OWN.set(handle);
        process::watch_this_thread();
    }
    handle
}

/// Fails with 2018 unless this thread may use `handle`. `MQHC_DEF_HCONN` is its unshared one.
pub fn find(handle: MQHCONN) -> Result<Arc<Entry>, Failure> {
    let handle = if handle == mq::MQHC_DEF_HCONN { OWN.get() } else { handle };
    let entry = handles().connections.get(handle.into()).ok_or(Failure(mq::MQRC_HCONN_ERROR))?;
    require(entry.sharing != Sharing::None || OWN.get() == handle, mq::MQRC_HCONN_ERROR)?;
    Ok(entry)
}

/// Forgets a handle, and the message handles that were made with it.
pub fn remove(handle: MQHCONN) {
    handles().connections.remove(handle.into());
    handles().messages.retain(|message| message.connection != handle);
}

/// Nobody can use an unshared connection once its thread has gone, so it is backed out and ended.
pub fn end_of_thread() -> Result<(), Failure> {
    remove(find(mq::MQHC_DEF_HCONN)?.handle);
    Ok(())
}

impl Entry {
    pub fn blocking(&self) -> Blocking {
        if self.sharing == Sharing::NoBlock { Blocking::Fail } else { Blocking::Wait }
    }

    /// Whether a call has told the program that the connection is over.
    pub fn is_broken(&self) -> bool {
        self.is_broken.load(Ordering::Relaxed)
    }

    /// Runs `verb` once no other thread is using the connection.
    pub fn call<T>(
        &self,
        verb: impl FnOnce(&mut Connection) -> Result<T, client::Error>,
    ) -> Result<T, client::Error> {
        let result = verb(&mut *self.connection.lock(self.blocking())?);
        if let Err(error) = &result
            && matches!(error.reason().0, mq::MQRC_CONNECTION_BROKEN | mq::MQRC_Q_MGR_STOPPING)
        {
            self.is_broken.store(true, Ordering::Relaxed);
        }
        result
    }
}
