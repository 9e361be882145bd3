//! A connection that several threads use, one call at a time.

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, TryLockError};

use crate::{Connection, Error, Reason};

const HCONN_ERROR: Reason = Reason(2018);
const CALL_IN_PROGRESS: Reason = Reason(2219);

/// A connection that threads share. Its clones are the same connection.
#[derive(Clone, Debug)]
pub struct SharedConnection(Arc<Mutex<Option<Connection>>>);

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
pub struct ConnectionGuard<'a>(MutexGuard<'a, Option<Connection>>);

impl SharedConnection {
    /// Shares `connection`.
    pub fn new(connection: Connection) -> Self {
        Self(Arc::new(Mutex::new(Some(connection))))
    }

    /// Takes the connection for some calls. Fails with 2018 once it is disconnected.
    pub fn lock(&self, blocking: Blocking) -> Result<ConnectionGuard<'_>, Error> {
        let connection = match (self.0.try_lock(), blocking) {
            (Ok(connection), _) => connection,
            (Err(TryLockError::Poisoned(poisoned)), _) => poisoned.into_inner(),
            (Err(_), Blocking::Wait) => self.0.lock().unwrap_or_else(PoisonError::into_inner),
            (Err(_), Blocking::Fail) => return Err(CALL_IN_PROGRESS.into()),
        };
        if connection.is_some() { Ok(ConnectionGuard(connection)) } else { Err(HCONN_ERROR.into()) }
    }

    /// Waits for any call in progress, then does [`Connection::disconnect`] for every clone.
    pub fn disconnect(&self) -> Result<(), Error> {
        let connection = self.lock(Blocking::Wait)?.0.take();
        connection.ok_or(HCONN_ERROR)?.disconnect()
    }
}

impl Deref for ConnectionGuard<'_> {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        self.0.as_ref().expect("a guard is made only while connected")
    }
}

impl DerefMut for ConnectionGuard<'_> {
    fn deref_mut(&mut self) -> &mut Connection {
        self.0.as_mut().expect("a guard is made only while connected")
    }
}
