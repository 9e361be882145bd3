//! Gets that leave the message, or part of it, behind.

use crate::fixture::*;

fn holding(manager: &Manager, messages: &[&str]) -> Application {
    let mut application = manager.application();
    for (index, data) in messages.iter().enumerate() {
        application.put(either_persistence()[index % 2], data);
    }
    application
}

#[test]
fn each_handle_has_its_own_cursor_and_removes_nothing() {
    let manager = Manager::with_queue("");
    let mut application = holding(&manager, &["a", "b", "c"]);
    assert_eq!(text(application.get(GetOptions::BROWSE_FIRST)), "a");
    let other = application.connection.open("Q", OpenOptions::BROWSE).unwrap();
    assert_eq!(text(application.connection.get(other, &Get::new(GetOptions::BROWSE_NEXT))), "a");
    assert_eq!(application.gather(Get::new(GetOptions::BROWSE_NEXT)), ["b", "c"]);

    application.put(persistent(), "d");
    assert_eq!(text(application.get(GetOptions::BROWSE_NEXT)), "d");
    assert_eq!(text(application.get(GetOptions::BROWSE_FIRST)), "a");
    assert_eq!(application.drain(), ["a", "b", "c", "d"]);
}

#[test]
fn the_message_under_the_cursor_can_be_read_again_and_taken() {
    let manager = Manager::with_queue("");
    let mut application = holding(&manager, &["a", "b", "c"]);
    assert_eq!(reason(application.get(GetOptions::MSG_UNDER_CURSOR)), 2034);
    application.get(GetOptions::BROWSE_NEXT).unwrap();
    application.get(GetOptions::BROWSE_NEXT).unwrap();
    assert_eq!(text(application.get(GetOptions::BROWSE_MSG_UNDER_CURSOR)), "b");
    assert_eq!(text(application.get(GetOptions::MSG_UNDER_CURSOR)), "b");
    assert_eq!(reason(application.get(GetOptions::MSG_UNDER_CURSOR)), 2034);
    assert_eq!(text(application.get(GetOptions::BROWSE_NEXT)), "c");
    assert_eq!(application.drain(), ["a", "c"]);
}

#[test]
fn a_cursor_keeps_its_place_while_others_change_the_queue() {
    let manager = Manager::with_queue("");
    let (mut other, mut browser) = (holding(&manager, &["a", "b", "c"]), manager.application());
    assert_eq!(text(browser.get(GetOptions::BROWSE_FIRST)), "a");
    other.get(GetOptions::NONE).unwrap();
    other.get(GetOptions::SYNCPOINT).unwrap();
    other.put(MessageDescriptor { priority: 9, ..persistent() }, "urgent");
    other.put_in_unit(persistent(), "uncommitted");

    assert_eq!(reason(browser.get(GetOptions::BROWSE_MSG_UNDER_CURSOR)), 2034);
    assert_eq!(browser.gather(Get::new(GetOptions::BROWSE_NEXT)), ["c"]);
    assert_eq!(text(browser.get(GetOptions::BROWSE_FIRST)), "urgent");
}

#[test]
fn a_browse_can_match() {
    let manager = Manager::with_queue("");
    let mut application = manager.application();
    for (number, data) in [(1, "a"), (2, "b"), (1, "c"), (2, "d")] {
        application.put(MessageDescriptor { correl_id: id(number), ..non_persistent() }, data);
    }
    let next = Get::new(GetOptions::BROWSE_NEXT);
    assert_eq!(application.gather(next.correl_id(id(1))), ["a", "c"]);
    assert_eq!(application.gather(next), ["d"]);
}

#[test]
fn a_short_buffer_fails_with_2080_unless_truncation_is_accepted() {
    let manager = Manager::with_queue("");
    let mut application = manager.application();
    for descriptor in either_persistence() {
        let msg_id = application.put(descriptor, "0123456789");
        application.put(descriptor, "fits");

        let error = application.get_with(Get::default().buffer_length(4)).unwrap_err();
        let start = error.truncated().unwrap();
        assert_eq!((error.reason().0, start.descriptor.msg_id), (2080, msg_id));
        assert_eq!((&start.data[..], start.data_length), (&b"0123"[..], 10));

        let accepting = Get::new(GetOptions::ACCEPT_TRUNCATED_MSG).buffer_length(4);
        for expected in [("0123", 10, Some(2079)), ("fits", 4, None)] {
            let got = application.get_with(accepting).unwrap();
            let data = str::from_utf8(&got.data).unwrap();
            assert_eq!((data, got.data_length, got.warning.map(|reason| reason.0)), expected);
        }
        assert_eq!(application.drain(), NOTHING);
    }
}

#[test]
fn a_failed_truncation_moves_no_cursor_and_a_backout_restores_the_whole_message() {
    let manager = Manager::with_queue("");
    let mut application = holding(&manager, &["first", "second"]);
    application.get(GetOptions::BROWSE_FIRST).unwrap();
    let next = Get::new(GetOptions::BROWSE_NEXT);
    assert_eq!(reason(application.get_with(next.buffer_length(0))), 2080);
    assert_eq!(text(application.get_with(next)), "second");

    let accepting = Get::new(GetOptions::ACCEPT_TRUNCATED_MSG | GetOptions::SYNCPOINT);
    assert_eq!(application.gather(accepting.buffer_length(1)), ["f", "s"]);
    application.backout();
    assert_eq!(application.drain(), ["first", "second"]);
}
