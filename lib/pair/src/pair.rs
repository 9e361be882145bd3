//! The handle that halves join and that anyone can watch.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::process::Stdio;
use std::sync::atomic::Ordering::Acquire;

use crate::layout::Shared;
use crate::standing::Standing;
use crate::{Hooks, JoinError, Machine, Primary, join};

/// The memory that a primary and its backup share. It lasts while any process holds it.
///
/// Whoever has its descriptor is trusted, and the halves must agree on the record type.
#[derive(Clone, Debug)]
pub struct Pair(pub(crate) Shared);

/// How a pair stands at one moment. Process IDs are those of living processes only.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Status {
    /// 0 before the first primary, and one more for each.
    pub epoch: u64,
    /// The primary's process ID.
    pub primary: Option<u32>,
    /// The backup's process ID, whether it is filled, being filled or evicted.
    pub backup: Option<u32>,
    /// There is a primary and a filled, current backup, so either may die.
    pub protected: bool,
    /// The process ID of a backup that the primary gave up on. It keeps other backups out until
    /// it runs again or ends, so kill it.
    pub evicted: Option<u32>,
}

impl Pair {
    /// Creates a pair that nobody has joined.
    pub fn create() -> io::Result<Pair> {
        Shared::create().map(Pair)
    }

    /// Opens a pair from a copy of its descriptor.
    pub fn open(descriptor: OwnedFd) -> io::Result<Pair> {
        Shared::open(descriptor).map(Pair)
    }

    /// The pair as a child's standard input, for the child to open with [`Pair::from_stdin`].
    pub fn to_stdin(&self) -> io::Result<Stdio> {
        Ok(self.as_fd().try_clone_to_owned()?.into())
    }

    /// Opens the pair that the parent passed with [`Pair::to_stdin`].
    pub fn from_stdin() -> io::Result<Pair> {
        Pair::open(io::stdin().as_fd().try_clone_to_owned()?)
    }

    /// Makes a fatal signal, or a panic on any thread, end this whole process in SIGKILL.
    ///
    /// The backup then waits for no core dump, and learns which request was in hand: see
    /// [`Primary::poison`]. This replaces the process's handlers for those signals. The panic hook
    /// that was set before still runs.
    pub fn crash_fast() {
        ipc::crash::install();
    }

    /// Returns when this process is the primary.
    ///
    /// The first to join starts at once with `M::default()`. The next is the backup, and returns
    /// with the state when the primary dies. Any more wait their turn to be the backup.
    pub fn join<M: Machine>(&self, hooks: Hooks) -> Result<Primary<M>, JoinError> {
        join::join(&self.0, hooks)
    }

    /// [`join`](Self::join) without hooks.
    pub fn join_plain<M: Machine>(&self) -> Result<Primary<M>, JoinError> {
        self.join(Hooks::new())
    }

    /// Who holds which role. Any process may ask; it takes no lock and makes no system call.
    pub fn status(&self) -> Status {
        // Two equal readings, so that one backup's standing is not paired with another's ID.
        let mut status = self.read_status();
        loop {
            let again = self.read_status();
            if again == status {
                return status;
            }
            status = again;
        }
    }

    fn read_status(&self) -> Status {
        let shared = &self.0;
        let epoch = shared.epoch().load(Acquire);
        let (primary, backup) = (shared.primary.holder(), shared.seat.holder());
        let has_both = primary.is_some() && backup.is_some();
        Status {
            epoch,
            primary,
            backup,
            protected: has_both && shared.standing.is(Standing::Filled),
            evicted: backup.filter(|_| shared.standing.is(Standing::Evicted)),
        }
    }
}

impl AsFd for Pair {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.region.as_fd()
    }
}
