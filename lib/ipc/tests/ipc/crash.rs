use std::hint::black_box;
use std::os::unix::process::ExitStatusExt;
use std::sync::atomic::Ordering::Relaxed;
use std::{panic, process, thread};

use nix::sys::signal::{Signal, raise};
use pairmq_ipc::{Region, crash};

use crate::fixture::{Child, child_region};

const MARKS: [usize; 2] = [0, 4];
const DROPPED_MARK: usize = 8;
const HOOK_RAN: usize = 12;

/// Runs `crash` in a child, checks how that ended, and returns the region that it marked.
fn crash_child(crash: fn(), cause: u32) -> Region {
    if let Some(region) = child_region() {
        MARKS.into_iter().for_each(|offset| crash::mark_on_crash(&region, offset));
        drop(crash::Mark::at(&region, DROPPED_MARK).unwrap());
        panic::set_hook(Box::new(move |_| region.word32(HOOK_RAN).store(1, Relaxed)));
        crash::install();
        crash();
        process::exit(0);
    }
    let region = Region::create("crash", 64).unwrap();
    assert_eq!(Child::start(&region).wait().signal(), Some(Signal::SIGKILL as i32));
    assert_eq!(MARKS.map(|offset| region.word32(offset).load(Relaxed)), [cause; 2]);
    assert_eq!(region.word32(DROPPED_MARK).load(Relaxed), 0);
    region
}

#[test]
fn a_panic_on_any_thread_runs_the_earlier_hook_and_marks() {
    let region = crash_child(|| _ = thread::spawn(|| panic!()).join(), crash::PANIC);
    assert_eq!(region.word32(HOOK_RAN).load(Relaxed), 1);
}

#[test]
fn a_stack_overflow_marks() {
    fn recurse(depth: u64) -> u64 {
        if black_box(true) { black_box(recurse(depth + 1)) + 1 } else { depth }
    }
    crash_child(|| _ = black_box(recurse(0)), Signal::SIGSEGV as u32);
}

#[test]
fn an_abort_marks() {
    crash_child(|| process::abort(), Signal::SIGABRT as u32);
}

#[test]
fn a_bus_error_marks() {
    crash_child(|| raise(Signal::SIGBUS).unwrap(), Signal::SIGBUS as u32);
}

#[test]
fn a_plain_kill_marks_nothing() {
    crash_child(|| crash::kill_self(), 0);
}
