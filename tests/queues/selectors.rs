//! Handles that see only the messages that their selection string takes.

use crate::fixture::*;

fn selecting(manager: &Manager, name: &str) -> Application {
    manager.opening_with(&Open::new("Q", ANY_USE).selector(&format!("colour = '{name}'"))).unwrap()
}

/// Far more than one slice of a scan.
fn fill_with_grey(application: &mut Application, mut descriptor: MessageDescriptor) {
    let grey = colour("grey");
    let put = Put::new(PutOptions::SYNCPOINT | PutOptions::NEW_MSG_ID).properties(&grey);
    for _ in 0..1000 {
        application.connection.put_with(application.queue, &mut descriptor, &put, b"grey").unwrap();
    }
    application.commit();
}

#[test]
fn a_selector_must_parse_and_may_name_the_descriptors_fields() {
    let manager = Manager::with_queue("");
    let open = |selector| manager.opening_with(&Open::new("Q", ANY_USE).selector(selector));
    assert_eq!(reason(open("colour = ")), 2459);
    let mut application = open("Root.MQMD.Priority = 3 AND colour IS NULL").unwrap();
    let priority = |priority| MessageDescriptor { priority, ..persistent() };
    application.put(priority(4), "a");
    application.put_properties(priority(3), &colour("red"), "b");
    application.put(priority(3), "c");
    assert_eq!(application.drain(), ["c"]);
}

#[test]
fn what_arrives_behind_a_scan_of_a_deep_queue_is_found() {
    let manager = Manager::with_queue("");
    let (mut other, mut red) = (manager.application(), selecting(&manager, "red"));
    other.put_properties(non_persistent(), &colour("red"), "backed out");
    fill_with_grey(&mut other, non_persistent());
    other.put_properties(non_persistent(), &colour("red"), "last");
    other.get(GetOptions::SYNCPOINT).unwrap();
    let next = Get::new(GetOptions::BROWSE_NEXT | GetOptions::NO_PROPERTIES);
    let get = Get::new(GetOptions::NO_PROPERTIES);
    assert_eq!(red.gather(next), ["last"]);
    assert_eq!(red.gather(get), ["last"]);

    let urgent = MessageDescriptor { priority: 9, ..non_persistent() };
    other.put_properties(urgent, &colour("red"), "urgent");
    assert_eq!(red.gather(next), NOTHING);
    assert_eq!(red.gather(get), ["urgent"]);
    let waiter = manager.waiting_in(red, get);
    other.backout();
    assert_eq!(text(waiter.join().unwrap()), "backed out");
    assert_eq!(manager.count("CURDEPTH"), 1000);
}

#[test]
fn each_of_several_waiters_gets_its_own() {
    let manager = Manager::with_queue("");
    let (names, get) = (["red", "green", "red", "blue"], Get::new(GetOptions::NO_PROPERTIES));
    let waiters = names.map(|name| manager.waiting_in(selecting(&manager, name), get));
    let mut application = manager.application();
    for name in ["grey", "blue", "red", "green", "red"] {
        application.put_properties(non_persistent(), &colour(name), name);
    }
    assert_eq!(waiters.map(|waiter| text(waiter.join().unwrap())), names);
    assert_eq!(application.gather(get), ["grey"]);
}

#[test]
fn bodies_that_are_only_on_disk_are_examined_too() {
    let manager = Manager::with_queue("");
    let mut application = manager.application();
    application.put_properties(persistent(), &colour("red"), "first");
    fill_with_grey(&mut application, persistent());
    application.put_properties(persistent(), &colour("red"), "last");
    manager.restart();
    let found = selecting(&manager, "red").gather(Get::default().with_handle());
    assert_eq!(found, ["first", "last"]);
}
