//! The keys of the journal. These numbers are in users' journals: never change them.

use pairmq_protocol::ids::ConnectionId;
use pairmq_protocol::stored::{Key, Kind};

#[test]
fn each_kind_keeps_its_number() {
    let kinds = [
        (Kind::Counter, 1),
        (Kind::Manager, 2),
        (Kind::Queue, 3),
        (Kind::Object, 4),
        (Kind::Shared, 5),
        (Kind::Subscription, 6),
        (Kind::Ledger, 7),
        (Kind::Outcome, 8),
        (Kind::Message, 9),
        (Kind::Body, 10),
        (Kind::Fact, 11),
    ];
    assert_eq!(kinds.map(|(kind, _)| (kind, kind as u8)), kinds);
    // Every number is tried, so that a new kind must be listed too.
    let known = (0..=u8::MAX).filter_map(|number| Some((Kind::from_number(number)?, number)));
    assert_eq!(known.collect::<Vec<_>>(), kinds);
}

#[test]
fn an_outcomes_id_has_the_connections_first_word_in_its_low_half() {
    let key = Key::outcome(ConnectionId([0x0102_0304_0506_0708, 0x1112_1314_1516_1718]));
    assert_eq!(key, Key { kind: Kind::Outcome, id: 0x1112_1314_1516_1718_0102_0304_0506_0708 });
}
