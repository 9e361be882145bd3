//! A role that one process holds at a time: a liveness lock, and the name of its holder.
//!
//! A name is the thread ID in the high 32 bits and the process ID in the low. It counts only while
//! that thread holds the lock, so a dead holder needs nobody to erase it.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};

use ipc::{Held, LivenessLock, Region};

#[derive(Clone, Debug)]
pub struct Office {
    pub lock: LivenessLock,
    region: Region,
    name_offset: usize,
}

/// An office held under this process's name, until dropped.
#[derive(Debug)]
pub struct Tenure {
    office: Office,
    _held: Held,
}

impl Office {
    pub fn at(region: &Region, lock_offset: usize, name_offset: usize) -> Office {
        Office { lock: LivenessLock::at(region, lock_offset), region: region.clone(), name_offset }
    }

    /// Makes the caller, who has taken the lock, known as the holder.
    pub fn assume(&self, held: Held) -> Tenure {
        let thread = self.lock.holder().expect("the caller holds the lock");
        self.name().store(u64::from(thread) << 32 | u64::from(std::process::id()), Release);
        Tenure { office: self.clone(), _held: held }
    }

    /// The process ID of the living holder.
    pub fn holder(&self) -> Option<u32> {
        let name = self.name().load(Acquire);
        let (thread, process) = ((name >> 32) as u32, (name & 0xffff_ffff) as u32);
        (self.lock.holder() == Some(thread)).then_some(process)
    }

    fn name(&self) -> &AtomicU64 {
        self.region.word64(self.name_offset)
    }
}

impl Drop for Tenure {
    fn drop(&mut self) {
        // This thread lives on, and may take the lock again without assuming the office.
        self.office.name().store(0, Release);
    }
}
