//! Whether the arenas have given back their memory.

use std::io;

use crate::{Persistence, Plan, Role, Scratch, usage, wait_until};

/// The empty space that an arena keeps in memory for the next puts, and a page for its header.
const WARM_BYTES: u64 = (8 << 20) + 4096;
/// A body that takes one block, and enough of them to pass the warm space.
const BODY_BYTES: usize = 255 << 10;
const BODIES: usize = 48;

impl Scratch {
    /// For when every queue is empty. It fails if either arena has lost even one block.
    pub fn check_arenas(&self) -> io::Result<()> {
        for (persistence, owner, arena) in [
            (Persistence::Persistent, "amqaudit", "pairmq-journal-arena"),
            (Persistence::NonPersistent, "amqcache", "pairmq-cache"),
        ] {
            self.fill_the_warm_space(persistence)?;
            let (pid, mut held) = (self.pid(owner, Role::Single)?, None);
            wait_until("an arena to shrink", || {
                held = usage::region_bytes(pid, arena);
                held.filter(|&bytes| bytes <= WARM_BYTES)
            })
            .map_err(|error| io::Error::other(format!("{error}: {arena} holds {held:?} bytes")))?;
        }
        Ok(())
    }

    /// Until the allowance is used up, a lost block could hide in it.
    fn fill_the_warm_space(&self, persistence: Persistence) -> io::Result<()> {
        let workload = self.workload(Plan {
            queue: "WARM.SPACE".to_owned(),
            producers: 1,
            consumers: 0,
            persistence,
            unit_messages: 0..=0,
            body_bytes: BODY_BYTES..=BODY_BYTES,
            max_depth: BODIES,
            ..Plan::default()
        })?;
        wait_until("the arena to fill", || (workload.progress().sent >= BODIES).then_some(()))?;
        let report = workload.finish();
        if report.is_flawless() { Ok(()) } else { Err(io::Error::other(report.to_string())) }
    }
}
