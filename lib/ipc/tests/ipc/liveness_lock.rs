use std::time::Duration;

use pairmq_ipc::{LivenessLock, Region};

use crate::fixture::{Child, PATIENCE, child_region, wait_to_be_killed, wait_until};

#[test]
fn the_lock_passes_on_each_time_its_holder_is_killed() {
    if let Some(region) = child_region() {
        let _held = LivenessLock::at(&region, 64).lock().unwrap();
        wait_to_be_killed();
    }
    let region = Region::create("lock", 128).unwrap();
    let lock = LivenessLock::init(&region, 64).unwrap();
    for way_to_take in 0..3 {
        let mut child = Child::start(&region);
        wait_until("the child holds the lock", || lock.is_held());
        assert!(lock.try_lock().unwrap().is_none());
        assert!(lock.lock_within(Duration::from_millis(1)).unwrap().is_none());

        child.0.kill().unwrap();
        let held = match way_to_take {
            0 => lock.lock().unwrap(),
            1 => lock.lock_within(PATIENCE).unwrap().unwrap(),
            _ => {
                wait_until("the kernel frees the lock", || !lock.is_held());
                lock.try_lock().unwrap().unwrap()
            }
        };
        assert!(lock.is_held());
        drop(held);
        assert!(!lock.is_held());
    }
}

#[test]
fn a_holder_cannot_lock_again() {
    let lock = LivenessLock::init(&Region::create("lock", 64).unwrap(), 0).unwrap();
    let _held = lock.lock().unwrap();
    assert!(lock.try_lock().unwrap().is_none());
    assert!(lock.lock().is_err());
}
