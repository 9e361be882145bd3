//! One logical message in several physical ones.

use crate::fixture::*;

const SEGMENT: i32 = MessageDescriptor::SEGMENT;
const LAST: i32 = MessageDescriptor::LAST_SEGMENT;
const WHOLE: GetOptions = GetOptions::COMPLETE_MSG;

fn put_segment(application: &mut Application, flags: i32, data: &str) {
    application.put_with(flagged(flags, persistent()), PutOptions::LOGICAL_ORDER, data).unwrap();
}

fn holding_digits(manager: &Manager) -> Application {
    let mut application = manager.application();
    for (flags, data) in [(SEGMENT, "012"), (SEGMENT, "345"), (LAST, "6789")] {
        put_segment(&mut application, flags, data);
    }
    application
}

pub fn divisible(descriptor: MessageDescriptor) -> MessageDescriptor {
    flagged(MessageDescriptor::SEGMENTATION_ALLOWED, descriptor)
}

#[test]
fn a_whole_message_is_got_only_once_its_last_segment_is_there() {
    let manager = Manager::with_queue("");
    let mut application = manager.application();
    put_segment(&mut application, SEGMENT, "012");
    let logical = PutOptions::LOGICAL_ORDER;
    assert_eq!(reason(application.put_with(persistent(), logical, "a")), 2242);
    assert_eq!(reason(application.put_with(flagged(SEGMENT, persistent()), logical, "")), 2253);
    assert_eq!(reason(application.get(GetOptions::ALL_SEGMENTS_AVAILABLE)), 2033);
    application.get(GetOptions::BROWSE_FIRST).unwrap();
    assert_eq!(reason(application.get(GetOptions::MSG_UNDER_CURSOR | WHOLE)), 2034);

    let waiter = manager.waiting(Get::new(WHOLE));
    put_segment(&mut application, SEGMENT, "345");
    put_segment(&mut application, LAST, "");
    assert_eq!(text(waiter.join().unwrap()), "012345");
    assert_eq!(manager.count("CURDEPTH"), 0);
}

#[test]
fn truncation_and_backout_treat_a_whole_message_as_one() {
    let manager = Manager::with_queue("");
    let mut application = holding_digits(&manager);
    let error = application.get_with(Get::new(WHOLE).buffer_length(5)).unwrap_err();
    assert_eq!((error.reason().0, error.truncated().unwrap().data_length), (2080, 10));
    assert_eq!(application.gather(Get::new(WHOLE | GetOptions::BROWSE_NEXT)), ["0123456789"]);
    assert_eq!(text(application.get(WHOLE | GetOptions::SYNCPOINT)), "0123456789");
    assert_eq!(manager.count("CURDEPTH"), 0);
    application.backout();

    application.put_in_unit(persistent(), "unrelated");
    assert_eq!(reason(application.get(WHOLE)), 2255);
    application.backout();
    let accepting = Get::new(WHOLE | GetOptions::ACCEPT_TRUNCATED_MSG).buffer_length(5);
    let got = application.get_with(accepting).unwrap();
    assert_eq!((&got.data[..], got.data_length, got.warning.unwrap().0), (&b"01234"[..], 10, 2079));
    application.backout();
    assert_eq!(application.drain(), NOTHING);
}

#[test]
fn a_whole_message_under_the_cursor_starts_at_its_first_segment() {
    let manager = Manager::with_queue("");
    let mut application = holding_digits(&manager);
    application.get(GetOptions::BROWSE_NEXT).unwrap();
    application.get(GetOptions::BROWSE_NEXT).unwrap();
    assert_eq!(reason(application.get(GetOptions::MSG_UNDER_CURSOR | WHOLE)), 2246);
    let locking = GetOptions::BROWSE_FIRST | GetOptions::LOCK | WHOLE;
    assert_eq!(text(application.get(locking)), "0123456789");
    assert_eq!(text(application.get(GetOptions::MSG_UNDER_CURSOR | WHOLE)), "0123456789");
    assert_eq!(application.drain(), NOTHING);
}

#[test]
fn properties_that_are_put_with_every_segment_do_not_get_into_the_data() {
    let manager = Manager::with_queue("");
    let (mut application, red) = (manager.application(), colour("red"));
    let put = Put::new(PutOptions::LOGICAL_ORDER).properties(&red);
    for (flags, data) in [(SEGMENT, b"01"), (SEGMENT, b"23"), (LAST, b"45")] {
        let descriptor = &mut flagged(flags, persistent());
        application.connection.put_with(application.queue, descriptor, &put, data).unwrap();
    }
    let got = application.get_with(Get::new(WHOLE).with_handle()).unwrap();
    assert_eq!((&got.data[..], got.properties), (&b"012345"[..], red));
}

#[test]
fn a_long_message_is_cut_to_fit_its_queue_or_not_put_at_all() {
    let manager = Manager::with_queue("MAXMSGL(1000) MAXDEPTH(8)");
    let (mut application, data) = (manager.application(), noise(0, 4500));
    assert_eq!(reason(application.put_with(persistent(), PutOptions::NONE, &data)), 2030);
    application.put_properties(divisible(persistent()), &colour("red"), &data);
    let depth = manager.count("CURDEPTH");
    assert!(depth >= 5);
    for descriptor in either_persistence().map(divisible) {
        assert_eq!(reason(application.put_with(descriptor, PutOptions::NONE, &data)), 2053);
        assert_eq!(reason(application.put_with(descriptor, PutOptions::SYNCPOINT, &data)), 2053);
        assert_eq!(reason(application.connection.commit()), 2003);
        assert_eq!(manager.count("CURDEPTH"), depth);
    }

    manager.restart();
    let got = manager.application().get_with(Get::new(WHOLE).with_handle()).unwrap();
    assert!(got.data == data && got.properties == colour("red"), "{got:?}");
    assert_eq!(manager.count("CURDEPTH"), 0);
}

#[test]
fn only_a_non_persistent_message_can_be_cut_beside_an_open_unit() {
    let manager = Manager::with_queue("MAXMSGL(1000)");
    let (mut application, data) = (manager.application(), noise(0, 2500));
    application.put_in_unit(persistent(), "unrelated");
    assert_eq!(
        reason(application.put_with(divisible(persistent()), PutOptions::NONE, &data)),
        2255
    );
    application.put(divisible(non_persistent()), &data);
    assert!(application.get(WHOLE).unwrap().data == data);
    application.backout();
    assert_eq!(application.drain(), NOTHING);
}
