//! Connection handles, and which threads may use each.

use std::cell::Cell;
use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicPtr, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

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
    /// A reconnection may change it.
    queue_manager: Mutex<Text<48>>,
    /// The MQCTLO's, which every callback is given.
    pub connection_area: Arc<AtomicPtr<c_void>>,
    /// The name that the program gave, which may be a group's.
    pub asked_for: Text<48>,
    /// The one that it was first made over. A local connection has none.
    pub channel: Option<ccdt::Channel>,
    sharing: Sharing,
    /// The thread that made it.
    thread: u64,
    is_broken: AtomicBool,
}

/// The reasons that tell a program that its connection is over.
const ENDINGS: [Reason; 5] = [
    Reason::CONNECTION_BROKEN,
    Reason::Q_MGR_STOPPING,
    Reason::RECONNECT_FAILED,
    Reason::RECONNECT_QMID_MISMATCH,
    Reason::RECONNECT_TIMED_OUT,
];

/// A forked child counts on from here, so it never reuses a number that it inherited.
static LAST_HANDLE: AtomicI32 = AtomicI32::new(0);
static LAST_THREAD: AtomicU64 = AtomicU64::new(0);

thread_local! {
    /// 0 until this thread makes an unshared handle.
    static THREAD: Cell<u64> = const { Cell::new(0) };
    /// The unshared handle that `MQHC_DEF_HCONN` stands for. Client connections may add others.
    static OWN: Cell<MQHCONN> = const { Cell::new(mq::MQHC_UNUSABLE_HCONN) };
    /// The handle whose callback this thread is in, which it may use even if that is unshared.
    static LENT: Cell<Option<MQHCONN>> = const { Cell::new(None) };
    /// What that callback is being told.
    static TOLD: Cell<Reason> = const { Cell::new(Reason::NONE) };
}

pub fn add(connection: Connection, asked_for: Text<48>, sharing: Sharing) -> MQHCONN {
    if sharing == Sharing::None && THREAD.get() == 0 {
        THREAD.set(LAST_THREAD.fetch_add(1, Ordering::Relaxed) + 1);
    }
    let table = &handles().connections;
    let handle = loop {
        let handle = LAST_HANDLE.fetch_add(1, Ordering::Relaxed).wrapping_add(1) & MQHCONN::MAX;
        if handle != mq::MQHC_DEF_HCONN && table.get(handle.into()).is_none() {
            break handle;
        }
    };
    let entry = Entry {
        handle,
        queue_manager: Mutex::new(Text::truncating(connection.queue_manager_name())),
        asked_for,
        channel: connection.channel().cloned(),
        connection: SharedConnection::new(connection),
        connection_area: Arc::default(),
        sharing,
        thread: THREAD.get(),
        is_broken: AtomicBool::new(false),
    };
    table.insert(handle.into(), entry);
    if sharing == Sharing::None && find(mq::MQHC_DEF_HCONN).is_err() {
        OWN.set(handle);
        process::watch_this_thread();
    }
    handle
}

/// Fails with 2018 unless this thread may use `handle`. `MQHC_DEF_HCONN` is its unshared one.
pub fn find(handle: MQHCONN) -> Result<Arc<Entry>, Failure> {
    let handle = if handle == mq::MQHC_DEF_HCONN { OWN.get() } else { handle };
    let entry = handles().connections.get(handle.into()).ok_or(Failure(mq::MQRC_HCONN_ERROR))?;
    let is_ours = THREAD.get() == entry.thread || LENT.get() == Some(handle);
    require(entry.sharing != Sharing::None || is_ours, mq::MQRC_HCONN_ERROR)?;
    Ok(entry)
}

/// This thread's unshared connections.
pub fn own() -> Vec<Arc<Entry>> {
    let thread = THREAD.get();
    let mut entries = if thread == 0 { Vec::new() } else { handles().connections.values() };
    entries.retain(|entry| entry.sharing == Sharing::None && entry.thread == thread);
    entries
}

/// Runs a function of the program's, which is being told `reason` and may use `handle`.
pub fn during_callback(handle: MQHCONN, reason: Reason, function: impl FnOnce()) {
    let outer = (LENT.replace(Some(handle)), TOLD.replace(reason));
    if reason != Reason::NONE
        && let Ok(entry) = find(handle)
    {
        entry.note_told(reason);
    }
    function();
    LENT.set(outer.0);
    TOLD.set(outer.1);
}

/// Whether this thread is in the event handler of `handle`, which is being told 2544.
pub fn is_told_of_reconnecting(handle: MQHCONN) -> bool {
    LENT.get() == Some(handle) && TOLD.get() == Reason::RECONNECTING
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
    own().iter().for_each(|entry| remove(entry.handle));
    Ok(())
}

impl Entry {
    /// The one that the last call reached.
    pub fn queue_manager(&self) -> Text<48> {
        *self.name()
    }

    fn name(&self) -> MutexGuard<'_, Text<48>> {
        self.queue_manager.lock().unwrap_or_else(PoisonError::into_inner)
    }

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
        let mut connection = self.connection.lock(self.blocking())?;
        let result = verb(&mut connection);
        if self.channel.is_some() {
            *self.name() = Text::truncating(connection.queue_manager_name());
        }
        result.inspect_err(|error| self.note_told(error.reason()))
    }

    /// The program is being given `reason`.
    pub fn note_told(&self, reason: Reason) {
        if ENDINGS.contains(&reason) {
            self.is_broken.store(true, Ordering::Relaxed);
        }
    }
}
