//! The half that does the work.

use std::fmt;
use std::time::Duration;

use crate::Machine;
use crate::feed::{self, Feed, GiveUp};
use crate::layout::Shared;
use crate::office::Tenure;
use crate::poison::Hand;
use crate::standing::Standing;

/// The right to change the state. It stays on the thread that joined, and passes to the backup
/// when that thread ends or this is dropped.
pub struct Primary<M: Machine> {
    // Fields drop in order. The hand goes first, so that a later crash cannot poison a successor's
    // request; then the lock, so that the successor does not wait for the state to be freed.
    hand: Hand,
    _tenure: Tenure,
    shared: Shared,
    state: M,
    feed: Option<Feed<M>>,
    epoch: u64,
    takeover: Option<Takeover>,
    /// Left set by a panic between changing the state or the cursor and publishing the change.
    is_torn: bool,
}

/// What it took for a backup to become the primary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Takeover {
    /// The records that were still in the ring.
    pub drained_records: u64,
    /// The time from getting the lock to being ready for work.
    pub duration: Duration,
}

impl<M: Machine> Primary<M> {
    pub(crate) fn new(
        shared: Shared,
        tenure: Tenure,
        hand: Hand,
        state: M,
        epoch: u64,
        takeover: Option<Takeover>,
    ) -> Self {
        Primary {
            hand,
            _tenure: tenure,
            shared,
            state,
            feed: None,
            epoch,
            takeover,
            is_torn: false,
        }
    }

    /// The state, with every checkpoint so far applied.
    #[inline]
    pub fn state(&self) -> &M {
        &self.state
    }

    /// Applies `records` and publishes them, all or none. Tell others only after it returns.
    ///
    /// It usually makes no system call and allocates nothing. If the backup is 8 MiB behind, it
    /// waits, and evicts a backup that makes no progress for half a second. See also
    /// [`CHECKPOINT_BYTES_MAX`](crate::CHECKPOINT_BYTES_MAX).
    ///
    /// # Panics
    /// If an earlier call panicked. The backup's state is then the only true one.
    #[inline]
    pub fn checkpoint(&mut self, records: impl IntoIterator<Item = M::Record>) {
        self.begin_change();
        for record in records {
            if let Some(feed) = &mut self.feed {
                feed.add(&record);
            }
            // Applying comes first, so a record that crashes `apply` never reaches the backup.
            self.state.apply(record);
        }
        let sent = self.feed.as_mut().map_or(Ok(()), |feed| feed.publish(&self.shared));
        self.end_change(sent);
    }

    /// Notices a new or dead backup, and sends a new one a slice of the state. Returns true if
    /// calling again at once would make progress.
    ///
    /// Call it on every turn: with nothing to do it costs a few loads. An idle primary must call
    /// it every 100 ms or so, or be woken by [`Hooks::wake_primary`](crate::Hooks::wake_primary).
    #[inline]
    pub fn attend(&mut self) -> bool {
        self.needs_attention() && self.attend_to_backup(feed::SLICE_ENTRIES_MAX)
    }

    /// Whether [`attend`](Self::attend) has something to do. Check it before sleeping.
    #[inline]
    pub fn needs_attention(&self) -> bool {
        match &self.feed {
            Some(feed) => !feed::has_backup(&self.shared) || feed.can_send_slice(),
            None => self.shared.standing.is(Standing::Asking),
        }
    }

    /// 1 for the first primary, and one more after each takeover.
    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    /// How this process took over, or `None` for the first primary.
    pub fn takeover(&self) -> Option<Takeover> {
        self.takeover
    }

    /// Names the request being worked on, or none. It costs a few stores.
    #[inline]
    pub fn set_in_hand(&self, token: Option<[u64; 3]>) {
        self.hand.set(token);
    }

    /// The token that the last primary had in hand when it panicked or took a fatal signal.
    /// Refuse that request, or it may crash this half too.
    ///
    /// It needs [`Pair::crash_fast`](crate::Pair::crash_fast). A plain kill poisons nothing.
    pub fn poison(&self) -> Option<[u64; 3]> {
        self.hand.poison()
    }

    #[cold]
    pub(crate) fn attend_to_backup(&mut self, entries_max: u32) -> bool {
        self.begin_change();
        let sent = match &mut self.feed {
            Some(_) if !feed::has_backup(&self.shared) => Err(GiveUp),
            Some(feed) => feed.send_slice(&self.shared, &self.state, entries_max),
            None => {
                self.feed = Feed::start(&self.shared);
                Ok(())
            }
        };
        self.end_change(sent);
        self.needs_attention()
    }

    #[inline]
    fn begin_change(&mut self) {
        assert!(!self.is_torn, "a primary cannot go on after a panic within it");
        self.is_torn = true;
    }

    #[inline]
    fn end_change(&mut self, sent: Result<(), GiveUp>) {
        if sent.is_err() {
            self.shared.standing.evict();
            self.feed = None;
        }
        self.is_torn = false;
    }
}

impl<M: Machine> fmt::Debug for Primary<M> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Primary").field("epoch", &self.epoch).finish_non_exhaustive()
    }
}
