//! What a process and its supervisor know of each other. It outlives both.
//!
//! ```text
//!    0 ┌───────────────────────────────────────────────┐
//!      │ u32 launch number, or 0 while vacant          │ stored by the supervisor
//!    4 │ u32 notices sent                              │
//!    8 │ u32 number of the last link handed over       │
//!   64 ├───────────────────────────────────────────────┤
//!      │ sleep flag                                    │ by the process, from here on
//!  128 ├───────────────────────────────────────────────┤
//!      │ u32 heartbeat, which its watcher clears       │
//!  132 │ u32 ready                                     │
//!  136 │ u64 number of the last link seen, open links  │
//!  144 │ u32 mark: how the process ended itself        │
//!  148 │ u32 length of the last words                  │
//!  152 │ u32 found its pair's state lost               │
//!  156 │ u32 serves as a cache instance's primary      │
//!  192 ├───────────────────────────────────────────────┤
//!      │ last words, in UTF-8                          │
//! 2048 └───────────────────────────────────────────────┘
//! ```

use std::panic;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use ipc::{Region, SleepFlag, crash};

const LAUNCH: usize = 0;
const NOTICES: usize = 4;
const LINKS_HANDED: usize = 8;
const ASLEEP: usize = 64;
const HEARTBEAT: usize = 128;
const READY: usize = 132;
const LINKS: usize = 136;
const MARK: usize = 144;
const WORDS_LENGTH: usize = 148;
const FOUND_LOSS: usize = 152;
const SERVING: usize = 156;
const WORDS: usize = 192;
const WORDS_BYTES_MAX: usize = Slot::BYTES - WORDS;

/// Lower marks are the numbers of fatal signals.
const MARK_STOPPED: u32 = crash::PANIC + 1;
const MARK_FAILED: u32 = crash::PANIC + 2;
const MARK_FAILED_FOR_GOOD: u32 = crash::PANIC + 3;

/// How a process ended itself. One that is killed leaves none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Stopped,
    Failed,
    FailedForGood,
    Panicked,
    FatalSignal(u32),
}

#[derive(Clone, Debug)]
pub struct Slot {
    region: Region,
    offset: usize,
}

/// Tells the supervisor that a process is not hung.
#[derive(Clone, Debug)]
pub struct Heartbeat(Slot);

impl Heartbeat {
    /// Call it at least every [`BEAT`](crate::BEAT).
    #[inline]
    pub fn beat(&self) {
        self.0.beat();
    }
}

impl Slot {
    pub const BYTES: usize = 2048;

    /// The slot at `offset`, a multiple of 64.
    pub fn at(region: &Region, offset: usize) -> Self {
        Self { region: region.clone(), offset }
    }

    /// Clears the slot for a new process. Its predecessor must have exited.
    pub fn assign(&self, launch: u32) {
        for field in [
            NOTICES,
            LINKS_HANDED,
            ASLEEP,
            HEARTBEAT,
            READY,
            MARK,
            WORDS_LENGTH,
            FOUND_LOSS,
            SERVING,
        ] {
            self.word(field).store(0, Relaxed);
        }
        self.publish_links(0, 0);
        self.word(LAUNCH).store(launch, Release);
    }

    pub(crate) fn vacate(&self) {
        self.word(LAUNCH).store(0, Release);
    }

    #[inline]
    pub(crate) fn launch(&self) -> u32 {
        self.word(LAUNCH).load(Acquire)
    }

    pub(crate) fn sleep_flag(&self) -> SleepFlag {
        SleepFlag::at(&self.region, self.offset + ASLEEP)
    }

    pub fn heartbeat(&self) -> Heartbeat {
        Heartbeat(self.clone())
    }

    #[inline]
    pub fn beat(&self) {
        self.word(HEARTBEAT).store(1, Relaxed);
    }

    /// Whether there has been a beat since the last call.
    pub fn take_beat(&self) -> bool {
        self.word(HEARTBEAT).swap(0, Relaxed) != 0
    }

    pub fn set_ready(&self) {
        self.word(READY).store(1, Release);
    }

    pub fn is_ready(&self) -> bool {
        self.word(READY).load(Acquire) != 0
    }

    pub(crate) fn set_found_loss(&self) {
        self.word(FOUND_LOSS).store(1, Release);
    }

    /// Whether this is a backup that could not join, and so exits through no fault of its own.
    pub fn has_found_loss(&self) -> bool {
        self.word(FOUND_LOSS).load(Acquire) != 0
    }

    pub(crate) fn set_serving(&self) {
        self.word(SERVING).store(1, Release);
    }

    pub fn is_serving(&self) -> bool {
        self.word(SERVING).load(Acquire) != 0
    }

    pub fn count_notice(&self) {
        self.word(NOTICES).fetch_add(1, Release);
    }

    #[inline]
    pub(crate) fn notices(&self) -> u32 {
        self.word(NOTICES).load(Acquire)
    }

    pub fn links_handed(&self) -> u32 {
        self.word(LINKS_HANDED).load(Relaxed)
    }

    pub fn set_links_handed(&self, number: u32) {
        self.word(LINKS_HANDED).store(number, Relaxed);
    }

    /// An agent's open links, and those on their way to it.
    pub fn load(&self) -> u32 {
        let (seen, open) = self.links();
        open.saturating_add(self.links_handed().wrapping_sub(seen))
    }

    /// The number of the last link that an agent has seen, and how many it has open.
    pub(crate) fn links(&self) -> (u32, u32) {
        let word = self.region.word64(self.offset + LINKS).load(Relaxed);
        let [seen, open]: [u32; 2] = zerocopy::transmute!(word);
        (seen, open)
    }

    /// One store, so that a link never counts as both open and on its way, or as neither.
    pub(crate) fn publish_links(&self, seen: u32, open: u32) {
        self.region.word64(self.offset + LINKS).store(zerocopy::transmute!([seen, open]), Relaxed);
    }

    /// Makes a panic or a fatal signal in this process leave its mark here, and end in SIGKILL.
    pub fn record_crashes(&self) {
        let slot = self.clone();
        panic::set_hook(Box::new(move |details| {
            let place = details.location().map(ToString::to_string).unwrap_or_default();
            let message = details.payload_as_str().unwrap_or("no message");
            slot.set_last_words(&format!("{message} (at {place})"));
        }));
        crash::mark_on_crash(&self.region, self.offset + MARK);
        crash::install();
    }

    /// Says why this process is about to exit.
    pub fn leave(&self, mark: Mark, last_words: &str) {
        self.set_last_words(last_words);
        let number = match mark {
            Mark::Stopped => MARK_STOPPED,
            Mark::Failed => MARK_FAILED,
            Mark::FailedForGood => MARK_FAILED_FOR_GOOD,
            Mark::Panicked => crash::PANIC,
            Mark::FatalSignal(signal) => signal,
        };
        self.word(MARK).store(number, Release);
    }

    pub fn mark(&self) -> Option<Mark> {
        match self.word(MARK).load(Acquire) {
            0 => None,
            MARK_STOPPED => Some(Mark::Stopped),
            MARK_FAILED => Some(Mark::Failed),
            MARK_FAILED_FOR_GOOD => Some(Mark::FailedForGood),
            crash::PANIC => Some(Mark::Panicked),
            signal => Some(Mark::FatalSignal(signal)),
        }
    }

    pub fn last_words(&self) -> String {
        let length = self.word(WORDS_LENGTH).load(Acquire) as usize;
        let mut bytes = vec![0; length.min(WORDS_BYTES_MAX)];
        self.region.read(self.offset + WORDS, &mut bytes);
        String::from_utf8_lossy(&bytes).into_owned()
    }

    fn set_last_words(&self, text: &str) {
        let text = &text[..text.floor_char_boundary(WORDS_BYTES_MAX)];
        self.region.write(self.offset + WORDS, text.as_bytes());
        self.word(WORDS_LENGTH).store(u32::try_from(text.len()).expect("it was cut"), Release);
    }

    #[inline]
    fn word(&self, field: usize) -> &AtomicU32 {
        self.region.word32(self.offset + field)
    }
}
