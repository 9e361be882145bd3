//! Memory and disk follow what is queued.

use std::fs;

use checker::usage::region_bytes;

use crate::fixture::*;

pub const MIB: u64 = 1 << 20;
const MESSAGE_BYTES: usize = 256 * 1024;

pub fn disk_bytes(manager: &Manager) -> u64 {
    let files = fs::read_dir(manager.folder().journal()).unwrap();
    // A file may be renamed or deleted at any moment.
    files.filter_map(|file| file.ok()?.metadata().ok()).map(|file| file.len()).sum()
}

/// The memory that the kernel has given to the arena of persistent bodies.
pub fn arena_bytes(manager: &Manager) -> u64 {
    let controller = manager.pid("amqcchsv", Role::Primary).unwrap();
    region_bytes(controller, "pairmq-journal-arena").unwrap()
}

#[test]
fn a_queue_may_be_deeper_than_the_memory_that_holds_bodies() {
    const COUNT: u64 = 640;
    let manager = Manager::with_queue("");
    let mut application = manager.application();
    let put = |number| application.put(persistent(), noise(number, MESSAGE_BYTES));
    let msg_ids: Vec<_> = (0..COUNT).map(put).collect();
    assert!(disk_bytes(&manager) >= 160 * MIB);
    eventually("old bodies to leave memory", || arena_bytes(&manager) < 96 * MIB);

    let chosen = Get::new(GetOptions::BROWSE_FIRST).msg_id(msg_ids[100]);
    assert!(application.get_with(chosen).unwrap().data == noise(100, MESSAGE_BYTES));
    for number in 0..COUNT {
        let got = application.get(GetOptions::SYNCPOINT).unwrap();
        assert!(got.data == noise(number, MESSAGE_BYTES), "message {number}");
    }
    application.commit();
    assert_eq!(application.drain(), NOTHING);
    eventually("the memory to be returned", || arena_bytes(&manager) < 16 * MIB);
    eventually("the disk to be returned", || disk_bytes(&manager) < 64 * MIB);
}

#[test]
fn one_old_message_does_not_hold_on_to_the_disk() {
    let manager = Manager::with_queue("");
    let mut application = manager.application();
    application.put(persistent(), "old");
    let data = noise(0, MESSAGE_BYTES);
    // 200 MiB pass.
    for _ in 0..800 {
        let msg_id = application.put(persistent(), &data);
        application.get_with(Get::default().msg_id(msg_id)).unwrap();
        assert!(disk_bytes(&manager) < 64 * MIB);
    }
    manager.restart();
    assert_eq!(manager.application().drain(), ["old"]);
}

#[test]
fn clearing_a_queue_returns_its_disk_space() {
    let manager = Manager::with_queue("");
    let (mut application, data) = (manager.application(), noise(0, MESSAGE_BYTES));
    (0..400).for_each(|_| application.put_in_unit(persistent(), &data));
    application.connection.disconnect().unwrap();
    assert!(disk_bytes(&manager) >= 100 * MIB);
    manager.run_mqsc("CLEAR QLOCAL(Q)");
    eventually("the disk to be returned", || disk_bytes(&manager) < 64 * MIB);
}
