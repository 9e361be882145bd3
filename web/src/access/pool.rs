//! Connections that act as a web user, and the limits on how many are at work.

use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use client::{Connect, Connection};
use process::run_state::{self, RunState};
use protocol::home::Folder;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;
use users::Account;

use crate::{ApiError, lock};

const WORKING_MAX: usize = 64;
const WAITING_MAX: usize = 128;
const IDLE_MAX: usize = 32;
/// How long a request may queue behind [`WORKING_MAX`] others.
const TURN_TIME: Duration = Duration::from_secs(5);
/// CONNECT authority and the system's groups are looked at only for a new connection.
const REUSE_TIME: Duration = Duration::from_secs(30);

pub struct Pool {
    folder: Folder,
    idle: Mutex<Vec<Pooled>>,
    working: Arc<Semaphore>,
    waiting: Arc<Semaphore>,
}

struct Pooled {
    account: Account,
    connection: Connection,
    made: Instant,
}

impl Pooled {
    fn is_fresh(&self) -> bool {
        self.made.elapsed() < REUSE_TIME
    }

    /// Dropping it would do as much, but later, and as the death of an application.
    fn close(mut self) {
        let _ = self.connection.backout().and_then(|()| self.connection.disconnect());
    }
}

impl Pool {
    pub fn start(folder: Folder) -> std::io::Result<Arc<Self>> {
        let [working, waiting] = [WORKING_MAX, WAITING_MAX].map(|it| Semaphore::new(it).into());
        let pool = Arc::new(Self { folder, idle: Mutex::default(), working, waiting });
        let swept = pool.clone();
        thread::Builder::new().spawn(move || {
            loop {
                thread::sleep(process::BEAT);
                swept.sweep();
            }
        })?;
        Ok(pool)
    }

    pub async fn turn(self: &Arc<Self>) -> Result<Turn, ApiError> {
        match timeout(TURN_TIME, self.working.clone().acquire_owned()).await {
            Ok(Ok(place)) => Ok(Turn { pool: self.clone(), _place: place }),
            _ => Err(ApiError::unavailable(format_args!("{WORKING_MAX} requests are under way"))),
        }
    }

    pub fn turn_to_wait(self: &Arc<Self>) -> Result<Turn, ApiError> {
        match self.waiting.clone().try_acquire_owned() {
            Ok(place) => Ok(Turn { pool: self.clone(), _place: place }),
            Err(_) => Err(ApiError::unavailable(format_args!("{WAITING_MAX} gets are waiting"))),
        }
    }

    /// A controlled end waits for these connections, as for any application's.
    fn sweep(&self) {
        if lock(&self.idle).is_empty() {
            return;
        }
        let is_running = run_state::read(&self.folder).0 == RunState::Running;
        let unwanted: Vec<_> =
            lock(&self.idle).extract_if(.., |it| !(is_running && it.is_fresh())).collect();
        unwanted.into_iter().for_each(Pooled::close);
    }

    fn take(&self, account: &Account) -> Result<Pooled, ApiError> {
        let idle = lock(&self.idle).extract_if(.., |it| it.account == *account).next();
        if let Some(mut pooled) = idle {
            // The call finds out one that an operator has stopped.
            if pooled.is_fresh() && pooled.connection.backout().is_ok() {
                return Ok(pooled);
            }
            pooled.close();
        }
        let connect = Connect::new(self.folder.name().as_str()).home(self.folder.home());
        let connection = connect.credentials(&account.user().name, users::VOUCHER).connect()?;
        Ok(Pooled { account: account.clone(), connection, made: Instant::now() })
    }

    fn give_back(&self, pooled: Pooled) {
        let mut idle = lock(&self.idle);
        idle.push(pooled);
        let oldest = (idle.len() > IDLE_MAX).then(|| idle.remove(0));
        drop(idle);
        oldest.into_iter().for_each(Pooled::close);
    }
}

pub struct Turn {
    pool: Arc<Pool>,
    _place: OwnedSemaphorePermit,
}

impl Turn {
    pub fn lease(self, account: &Account) -> Lease {
        Lease { turn: self, account: account.clone(), pooled: None }
    }
}

/// The use of one connection. Its methods block. Dropping it backs out its unit of work.
pub struct Lease {
    turn: Turn,
    account: Account,
    pooled: Option<Pooled>,
}

impl Lease {
    pub fn connection(&mut self) -> Result<&mut Connection, ApiError> {
        let pooled = self.pooled.take().map_or_else(|| self.turn.pool.take(&self.account), Ok)?;
        Ok(&mut self.pooled.insert(pooled).connection)
    }

    /// Backs out what is not committed. A connection is clean if it has nothing open.
    pub fn end(self, is_clean: bool) {
        let Some(mut pooled) = self.pooled else { return };
        if is_clean && pooled.connection.backout().is_ok() {
            self.turn.pool.give_back(pooled);
        } else {
            pooled.close();
        }
    }
}
