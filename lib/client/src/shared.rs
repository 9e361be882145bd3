//! A connection that several threads use, one call at a time.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, TryLockError};
use std::thread;

use crate::callbacks::{Admission, Control};
use crate::{Connection, Error, Reason, Signal};

/// A connection that threads share, and that can run [callbacks](crate::callbacks).
///
/// Its clones are the same connection. Dropping the last one drops the [`Connection`] and the
/// callbacks, which get no further call.
#[derive(Clone, Debug)]
pub struct SharedConnection(pub(crate) Arc<Shared>);

/// Nobody waits for `connection` while holding `control`.
#[derive(Debug)]
pub struct Shared {
    /// None once it is disconnected.
    connection: Mutex<Option<Connection>>,
    control: Mutex<Control>,
    /// Tells of the end of a callback, a suspension or a stop.
    changed: Condvar,
    /// It changes only under `control`. Telling nobody would still be a system call.
    waiters: AtomicUsize,
}

/// What to do when another thread is using the connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blocking {
    /// Wait for it (MQCNO_HANDLE_SHARE_BLOCK).
    Wait,
    /// Fail with 2219 (MQCNO_HANDLE_SHARE_NO_BLOCK).
    Fail,
}

/// The sole use of a shared connection, until this is dropped.
#[derive(Debug)]
pub struct ConnectionGuard<'a> {
    shared: &'a SharedConnection,
    /// None only while the guard is being dropped.
    held: Option<Held<'a>>,
}

type Held<'a> = MutexGuard<'a, Option<Connection>>;

impl SharedConnection {
    /// Shares `connection`.
    pub fn new(connection: Connection) -> Self {
        let (control, changed, waiters) = Default::default();
        Self(Arc::new(Shared {
            connection: Mutex::new(Some(connection)),
            control,
            changed,
            waiters,
        }))
    }

    /// Takes the connection for some calls. A thread that already has a guard must not ask again.
    ///
    /// Fails with 2500 while the connection is [started](Self::start), except inside its
    /// callbacks, and with 2018 once it is disconnected.
    pub fn lock(&self, blocking: Blocking) -> Result<ConnectionGuard<'_>, Error> {
        let mut held = None;
        loop {
            // A start needs the connection, so an admission lasts for as long as that is held.
            let control = self.control();
            match control.admission() {
                Admission::Now => {}
                Admission::Soon => {
                    held = None;
                    drop(self.await_change(control));
                    continue;
                }
                Admission::Refused(reason) => return Err(reason.into()),
            }
            held = held.or_else(|| self.try_connection());
            drop(control);
            match (held, blocking) {
                (Some(held), _) => return Ok(ConnectionGuard { shared: self, held: Some(held) }),
                (None, Blocking::Fail) => return Err(Reason::CALL_IN_PROGRESS.into()),
                (None, Blocking::Wait) => held = Some(self.connection()),
            }
        }
    }

    /// The next signal that has fired. It never waits: it fails with 2219 while another thread is
    /// in a call or a callback, and otherwise as [`Self::lock`] does.
    pub fn receive(&self) -> Result<Option<Signal>, Error> {
        let control = self.control();
        let held = match control.admission() {
            Admission::Now => self.try_connection(),
            Admission::Soon => None,
            Admission::Refused(reason) => return Err(reason.into()),
        };
        drop(control);
        Ok(held.ok_or(Reason::CALL_IN_PROGRESS)?.as_mut().and_then(Connection::receive))
    }

    pub(crate) fn connection(&self) -> Held<'_> {
        self.0.connection.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn try_connection(&self) -> Option<Held<'_>> {
        match self.0.connection.try_lock() {
            Ok(held) => Some(held),
            Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
            Err(TryLockError::WouldBlock) => None,
        }
    }

    pub(crate) fn control(&self) -> MutexGuard<'_, Control> {
        self.0.control.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn await_change<'a>(
        &self,
        control: MutexGuard<'a, Control>,
    ) -> MutexGuard<'a, Control> {
        self.0.waiters.fetch_add(1, SeqCst);
        let control = self.0.changed.wait(control).unwrap_or_else(PoisonError::into_inner);
        self.0.waiters.fetch_sub(1, SeqCst);
        control
    }

    pub(crate) fn announce_change(&self) {
        if self.0.waiters.load(SeqCst) > 0 {
            self.0.changed.notify_all();
        }
    }
}

impl<'a> ConnectionGuard<'a> {
    pub(crate) fn shared(&self) -> &'a SharedConnection {
        self.shared
    }

    /// Lets go without making control calls, for a caller that holds the control.
    pub(crate) fn release(mut self) {
        self.held = None;
    }
}

impl Drop for ConnectionGuard<'_> {
    fn drop(&mut self) {
        let Some(held) = self.held.take() else { return };
        let mut control = self.shared.control();
        if let Some(connection) = &*held {
            control.note_closed(|queue| connection.open_options(queue).is_some());
        }
        drop(held);
        if control.end_claim() {
            self.shared.announce_change();
        }
        if control.owes_control_call() && !thread::panicking() {
            drop(self.shared.settle(control));
        }
    }
}

impl Deref for ConnectionGuard<'_> {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        self.held.as_deref().and_then(Option::as_ref).expect("a guard is made only while connected")
    }
}

impl DerefMut for ConnectionGuard<'_> {
    fn deref_mut(&mut self) -> &mut Connection {
        let connection = self.held.as_deref_mut().and_then(Option::as_mut);
        connection.expect("a guard is made only while connected")
    }
}
