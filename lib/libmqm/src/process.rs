//! What the library keeps for its host process, and what happens to it at a load, at a fork and at
//! the end of a thread.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, Ordering};

use client::OpenSockets;

use crate::connections::{self, Entry};
use crate::outcome::contain;
use crate::properties::MessageHandle;
use crate::table::Table;

#[derive(Default)]
pub struct Handles {
    pub connections: Table<Entry>,
    pub messages: Table<MessageHandle>,
}

/// Null until first used. What it points to is never freed.
static HANDLES: AtomicPtr<Handles> = AtomicPtr::new(ptr::null_mut());

/// Its destructor tells of a thread's end. Rust's own would also run inside `exit`, before the
/// `atexit` handlers in which many programs commit and disconnect.
static THREAD_END: OnceLock<libc::pthread_key_t> = OnceLock::new();

thread_local! {
    /// Held across a fork. It has no destructor, so that a thread which is ending can still fork.
    static SOCKETS: Cell<Option<ManuallyDrop<OpenSockets>>> = const { Cell::new(None) };
}

/// This process's handles. Those of the process that it was forked from are not among them.
pub fn handles() -> &'static Handles {
    let mut current = HANDLES.load(Ordering::Acquire);
    if current.is_null() {
        let new = Box::into_raw(Box::default());
        let swap = HANDLES.compare_exchange(current, new, Ordering::AcqRel, Ordering::Acquire);
        current = swap.map(|_| new).unwrap_or_else(|winner| {
            // SAFETY: it came from a box just now, and no other thread has seen it.
            drop(unsafe { Box::from_raw(new) });
            winner
        });
    }
    // SAFETY: it came from a box that is never freed.
    unsafe { &*current }
}

#[cfg(not(test))]
#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = on_load;

#[cfg_attr(test, expect(dead_code, reason = "a test's panic must be heard"))]
extern "C" fn on_load() {
    // The library has its own copy of `std`, so a host written in Rust keeps its hook.
    std::panic::set_hook(Box::new(|_| {}));
    let mut key = 0;
    // SAFETY: `key` is ours to write, and the library is never unloaded, so the handlers last.
    unsafe {
        libc::pthread_atfork(Some(before_fork), Some(in_parent), Some(in_child));
        if libc::pthread_key_create(&raw mut key, Some(on_thread_end)) == 0 {
            THREAD_END.get_or_init(|| key);
        }
    }
}

extern "C" fn before_fork() {
    SOCKETS.set(Some(ManuallyDrop::new(OpenSockets::lock())));
}

extern "C" fn in_parent() {
    drop(SOCKETS.take().map(ManuallyDrop::into_inner));
}

/// The parent's handles are abandoned, not dropped: one of its other threads may have been halfway
/// through a change. Its sockets are closed, or its connections would live as long as this child.
extern "C" fn in_child() {
    HANDLES.store(ptr::null_mut(), Ordering::Release);
    if let Some(mut sockets) = SOCKETS.take().map(ManuallyDrop::into_inner) {
        for socket in sockets.disown() {
            // SAFETY: it was open at the fork, and its owner was abandoned above.
            unsafe { libc::close(socket) };
        }
    }
}

const FIRST_ROUND: usize = 1;
const SECOND_ROUND: usize = 2;

/// Has `connections::end_of_thread` called when this thread ends.
pub fn watch_this_thread() {
    call_at_thread_end(FIRST_ROUND);
}

fn call_at_thread_end(round: usize) {
    if let Some(&key) = THREAD_END.get() {
        // SAFETY: the key is never deleted, and the value is never dereferenced.
        unsafe { libc::pthread_setspecific(key, ptr::without_provenance(round)) };
    }
}

/// It lets one round of destructors pass, since the program's own may still disconnect.
extern "C" fn on_thread_end(round: *mut c_void) {
    if round.addr() == FIRST_ROUND {
        call_at_thread_end(SECOND_ROUND);
    } else {
        let _ = contain(connections::end_of_thread);
    }
}
