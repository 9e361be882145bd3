//! What a process does on the side while it is the backup.

use std::fmt;

/// Closures that run on the backup's reading thread. They must not block, and each may run once
/// more just after [`Pair::join`](crate::Pair::join) has returned.
#[must_use]
pub struct Hooks {
    pub(crate) on_round: Box<dyn FnMut(bool) + Send>,
    pub(crate) wake_primary: Box<dyn FnMut() + Send>,
}

impl Hooks {
    /// Hooks that do nothing.
    pub fn new() -> Hooks {
        Hooks { on_round: Box::new(|_| {}), wake_primary: Box::new(|| {}) }
    }

    /// Runs after each batch and at least every 100 ms, which suits a heartbeat. Its argument
    /// says whether this backup is filled.
    pub fn on_round(mut self, hook: impl FnMut(bool) + Send + 'static) -> Hooks {
        self.on_round = Box::new(hook);
        self
    }

    /// Runs when the primary should call [`attend`](crate::Primary::attend): this backup has asked
    /// to be filled, or has made room for more of its fill.
    pub fn wake_primary(mut self, hook: impl FnMut() + Send + 'static) -> Hooks {
        self.wake_primary = Box::new(hook);
        self
    }
}

impl Default for Hooks {
    fn default() -> Hooks {
        Hooks::new()
    }
}

impl fmt::Debug for Hooks {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Hooks").finish_non_exhaustive()
    }
}
