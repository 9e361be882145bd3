//! What a handle, a queue and the queue manager refuse.

use crate::fixture::*;

#[test]
fn a_handle_does_only_what_it_was_opened_for_and_only_until_it_is_closed() {
    let manager = Manager::with_queue("");
    let mut browser = manager.opening(OpenOptions::BROWSE).unwrap();
    assert_eq!(reason(browser.try_put("")), 2039);
    assert_eq!(reason(browser.get(GetOptions::NONE)), 2037);
    assert_eq!(reason(browser.get(GetOptions::BROWSE_FIRST | GetOptions::SYNCPOINT)), 2046);
    assert_eq!(reason(manager.opening(OpenOptions::NONE)), 2046);

    let mut getter = manager.opening(OpenOptions::INPUT_SHARED).unwrap();
    assert_eq!(reason(getter.get(GetOptions::BROWSE_FIRST)), 2036);
    getter.connection.close(getter.queue).unwrap();
    assert_eq!(reason(getter.get(GetOptions::NONE)), 2019);
    assert_eq!(reason(getter.connection.close(getter.queue)), 2019);
    for name in ["MISSING", "", "A B", &"Q".repeat(49)] {
        assert_eq!(reason(getter.connection.open(name, OpenOptions::OUTPUT)), 2085);
    }
}

#[test]
fn exclusive_input_keeps_out_other_getters_only() {
    let manager = Manager::with_queue("");
    let shared = manager.application();
    assert_eq!(reason(manager.opening(OpenOptions::INPUT_EXCLUSIVE)), 2042);
    shared.connection.disconnect().unwrap();

    let mut owner = manager.opening(OpenOptions::INPUT_EXCLUSIVE).unwrap();
    assert_eq!(reason(manager.opening(OpenOptions::INPUT_SHARED)), 2042);
    assert_eq!(reason(owner.connection.open("Q", OpenOptions::INPUT_EXCLUSIVE)), 2042);
    manager.opening(OpenOptions::OUTPUT | OpenOptions::BROWSE).unwrap();
    owner.connection.close(owner.queue).unwrap();
    manager.opening(OpenOptions::INPUT_SHARED).unwrap();
}

#[test]
fn a_queues_definition_can_make_input_exclusive() {
    let manager = Manager::with_queue("");
    for (attributes, options) in
        [("DEFSOPT(EXCL)", OpenOptions::INPUT_AS_Q_DEF), ("NOSHARE", OpenOptions::INPUT_SHARED)]
    {
        manager.run_mqsc(&format!("DEFINE QLOCAL(Q) REPLACE {attributes}"));
        let first = manager.opening(options).unwrap();
        assert_eq!(reason(manager.opening(OpenOptions::INPUT_SHARED)), 2042, "{attributes}");
        first.connection.disconnect().unwrap();
    }
}

#[test]
fn inhibits_apply_to_open_handles_at_once() {
    let manager = Manager::with_queue("");
    let mut application = manager.application();
    application.put_in_unit(persistent(), "before");
    manager.run_mqsc("ALTER QLOCAL(Q) PUT(DISABLED) GET(DISABLED)");
    application.commit();
    assert_eq!(reason(application.try_put("refused")), 2051);
    assert_eq!(reason(application.get(GetOptions::NONE)), 2016);
    assert_eq!(reason(application.get(GetOptions::BROWSE_FIRST)), 2016);

    manager.run_mqsc("ALTER QLOCAL(Q) GET(ENABLED)");
    assert_eq!(reason(application.try_put("refused")), 2051);
    assert_eq!(application.drain(), ["before"]);
}

#[test]
fn maxdepth_counts_uncommitted_puts() {
    let manager = Manager::with_queue("MAXDEPTH(2)");
    let (mut first, mut second) = (manager.application(), manager.application());
    first.put(persistent(), "a");
    first.put_in_unit(non_persistent(), "backed out");
    assert_eq!(reason(second.try_put("refused")), 2053);
    first.backout();
    second.put(persistent(), "b");
    assert_eq!(reason(second.try_put("refused")), 2053);
    assert_eq!(second.drain(), ["a", "b"]);
    manager.run_mqsc("ALTER QLOCAL(Q) MAXDEPTH(0)");
    assert_eq!(reason(second.try_put("refused")), 2053);
}

#[test]
fn maxumsgs_counts_puts_and_gets_and_leaves_the_unit_whole() {
    let manager = Manager::with_queue("");
    manager.run_mqsc("ALTER QMGR MAXUMSGS(2)");
    let mut application = manager.application();
    application.put(persistent(), "a");
    application.put(persistent(), "b");
    application.get(GetOptions::SYNCPOINT).unwrap();
    application.put_in_unit(non_persistent(), "c");
    assert_eq!(reason(application.put_with(persistent(), PutOptions::SYNCPOINT, "")), 2024);
    assert_eq!(reason(application.get(GetOptions::SYNCPOINT)), 2024);
    application.put(persistent(), "outside");
    application.commit();
    assert_eq!(text(application.get(GetOptions::SYNCPOINT)), "b");
    assert_eq!(application.drain(), ["c", "outside"]);
}

#[test]
fn maxhands_is_counted_for_each_connection() {
    let manager = Manager::with_queue("");
    manager.run_mqsc("ALTER QMGR MAXHANDS(2)");
    let Application { mut connection, queue } = manager.application();
    connection.open("Q", OpenOptions::OUTPUT).unwrap();
    assert_eq!(reason(connection.open("Q", OpenOptions::OUTPUT)), 2017);
    manager.application();
    connection.close(queue).unwrap();
    connection.open("Q", OpenOptions::OUTPUT).unwrap();
}

#[test]
fn maxmsgl_is_exact_for_the_queue_and_the_queue_manager() {
    let manager = Manager::with_queue("MAXMSGL(10)");
    let mut application = manager.application();
    application.try_put([0; 10]).unwrap();
    assert_eq!(reason(application.try_put([0; 11])), 2030);
    manager.run_mqsc("ALTER QLOCAL(Q) MAXMSGL(104857600)");
    application.try_put(vec![0; 4_194_304]).unwrap();
    assert_eq!(reason(application.try_put(vec![0; 4_194_305])), 2031);
    assert_eq!(manager.count("CURDEPTH"), 2);
}

#[test]
fn the_longest_message_passes_with_either_persistence() {
    let manager = Manager::with_queue("MAXMSGL(104857600)");
    manager.run_mqsc("ALTER QMGR MAXMSGL(104857600)");
    let too_long = noise(1, 104_857_601);
    let longest = &too_long[1..];
    let mut application = manager.application();
    assert_eq!(reason(application.try_put(&too_long)), 2031);
    for descriptor in either_persistence() {
        application.put(descriptor, longest);
        assert!(application.get(GetOptions::BROWSE_NEXT).unwrap().data == longest);
    }
    manager.restart();
    let mut application = manager.application();
    assert!(application.get(GetOptions::NONE).unwrap().data == longest);
    assert_eq!(manager.count("CURDEPTH"), 0);
}
