//! Another name for a queue, with defaults and inhibits of its own.

use crate::fixture::*;

fn with_alias(attributes: &str) -> Manager {
    let manager = Manager::with_queue("");
    manager.run_mqsc(&format!("DEFINE QALIAS(A) TARGET(Q) {attributes}"));
    manager
}

#[test]
fn an_alias_gives_its_own_defaults_and_names_its_base() {
    let manager = with_alias("DEFPSIST(YES) DEFPRTY(7)");
    let mut connection = manager.connect().unwrap();
    let opened = connection.open_with(&Open::new("A", ANY_USE)).unwrap();
    let (put, descriptor) = (Put::default(), MessageDescriptor::default);
    let by_handle = connection.put_with(opened.queue, &mut descriptor(), &put, b"a").unwrap();
    let alias = Open::new("A", OpenOptions::OUTPUT);
    let by_name = connection.put1_with(&alias, &mut descriptor(), &put, b"b").unwrap();
    assert_eq!(opened.name.to_string(), "A");
    for name in [opened.resolved_name, by_handle.resolved_name, by_name.resolved_name] {
        assert_eq!(name.to_string(), "Q");
    }
    manager.application().try_put("by the base's defaults").unwrap();

    manager.restart();
    let mut application = manager.using("A");
    let got = application.get(GetOptions::NONE).unwrap();
    assert_eq!((got.descriptor.priority, &*got.resolved_name.to_string()), (7, "Q"));
    assert_eq!(application.drain(), ["b"]);
}

#[test]
fn an_inhibit_on_the_alias_or_on_its_base_counts() {
    let manager = with_alias("");
    let (mut alias, mut base) = (manager.using("A"), manager.application());
    let waiter = manager.waiting_in(manager.using("A"), Get::default());
    manager.run_mqsc("ALTER QALIAS(A) PUT(DISABLED) GET(DISABLED)");
    assert_eq!(reason(waiter.join().unwrap()), 2016);
    assert_eq!((reason(alias.try_put("a")), reason(alias.get(GetOptions::NONE))), (2051, 2016));
    base.try_put("b").unwrap();
    assert_eq!(base.drain(), ["b"]);

    manager.run_mqsc("ALTER QALIAS(A) PUT(ENABLED) GET(ENABLED)");
    manager.run_mqsc("ALTER QLOCAL(Q) PUT(DISABLED) GET(DISABLED)");
    assert_eq!((reason(alias.try_put("a")), reason(alias.get(GetOptions::NONE))), (2051, 2016));
}

#[test]
fn an_alias_must_lead_to_a_local_queue_and_shares_its_exclusive_use() {
    let manager = with_alias("");
    let mut connection = manager.connect().unwrap();
    for (target, expected) in [("NOWHERE", 2082), ("A", 2001), ("SYSTEM.DEFAULT.MODEL.QUEUE", 2001)]
    {
        manager.run_mqsc(&format!("DEFINE QALIAS(B) TARGET({target}) REPLACE"));
        assert_eq!(reason(connection.open("B", ANY_USE)), expected);
        assert_eq!(
            reason(connection.put1("B", &mut persistent(), PutOptions::NONE, b"")),
            expected
        );
    }
    connection.open("A", OpenOptions::INPUT_EXCLUSIVE).unwrap();
    assert_eq!(reason(manager.opening(OpenOptions::INPUT_SHARED)), 2042);
}
