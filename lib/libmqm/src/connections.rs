//! Connection handles, and which threads may use each.

use std::cell::Cell;
use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicPtr, Ordering};

use client::{Blocking, Connection, Reason, SharedConnection, Text};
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
    /// The MQCTLO's, which every callback is given.
    pub connection_area: Arc<AtomicPtr<c_void>>,
    sharing: Sharing,
    is_broken: AtomicBool,
}

/// A forked child counts on from here, so it never reuses a number that it inherited.
static LAST_HANDLE: AtomicI32 = AtomicI32::new(0);

thread_local! {
    /// The one unshared handle that this thread may use.
    static OWN: Cell<MQHCONN> = const { Cell::new(mq::MQHC_UNUSABLE_HCONN) };
    /// The handle whose callback this thread is in, which it may use even if that is unshared.
    static LENT: Cell<Option<MQHCONN>> = const { Cell::new(None) };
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
        connection_area: Arc::default(),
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
    let is_ours = OWN.get() == handle || LENT.get() == Some(handle);
    require(entry.sharing != Sharing::None || is_ours, mq::MQRC_HCONN_ERROR)?;
    Ok(entry)
}

/// Runs a function of the program's, which is being told `reason` and may use `handle`.
pub fn during_callback(handle: MQHCONN, reason: Reason, function: impl FnOnce()) {
    let outer = LENT.replace(Some(handle));
    if reason != Reason::NONE
        && let Ok(entry) = find(handle)
    {
        entry.note_told(reason);
    }
    function();
    LENT.set(outer);
}

pub fn is_in_callback() -> bool {
    LENT.get().is_some()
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
        result.inspect_err(|error| self.note_told(error.reason()))
    }

    /// The program is being given `reason`.
    pub fn note_told(&self, reason: Reason) {
        if matches!(reason, Reason::CONNECTION_BROKEN | Reason::Q_MGR_STOPPING) {
            self.is_broken.store(true, Ordering::Relaxed);
        }
    }
}
