//! Units of work, and the count of backouts.

use std::thread;

use crate::fixture::*;

const LONG_UNIT: usize = 4000;

fn backout_count(application: &mut Application) -> i32 {
    application.get(GetOptions::SYNCPOINT).unwrap().descriptor.backout_count
}

fn numbers(count: usize) -> Vec<String> {
    (0..count).map(|number| number.to_string()).collect()
}

/// The message's number is its data, and the last one has CorrelId 1.
fn put_long_unit(application: &mut Application) {
    for number in 0..LONG_UNIT {
        let correl_id = id((number == LONG_UNIT - 1).into());
        let descriptor = MessageDescriptor { correl_id, ..either_persistence()[number % 2] };
        application.put_in_unit(descriptor, number.to_string());
    }
}

#[test]
fn a_unit_spans_queues_and_outlives_its_handles() {
    let manager = Manager::with_queue("");
    manager.run_mqsc("DEFINE QLOCAL(REPLIES)");
    manager.application().put(persistent(), "request");
    let mut observer = manager.connect().unwrap();
    let replies = observer.open("REPLIES", OpenOptions::INPUT_SHARED).unwrap();
    for commits in [false, true] {
        let mut server = manager.application();
        assert_eq!(text(server.get(GetOptions::SYNCPOINT)), "request");
        let connection = &mut server.connection;
        connection.put1("REPLIES", &mut persistent(), PutOptions::SYNCPOINT, b"reply").unwrap();
        connection.close(server.queue).unwrap();
        assert_eq!(reason(observer.get(replies, &Get::default())), 2033);
        assert_eq!(manager.application().drain(), NOTHING);
        if commits { server.commit() } else { server.backout() }
    }
    assert_eq!(text(observer.get(replies, &Get::default())), "reply");
    assert_eq!(reason(observer.get(replies, &Get::default())), 2033);
    assert_eq!(manager.count("CURDEPTH"), 0);
}

#[test]
fn disconnecting_commits_and_dropping_backs_out() {
    let manager = Manager::with_queue("");
    let (mut polite, mut abrupt) = (manager.application(), manager.application());
    polite.put_in_unit(persistent(), "committed");
    abrupt.put_in_unit(persistent(), "backed out");
    polite.connection.disconnect().unwrap();
    drop(abrupt);
    eventually("both connections to close", || manager.count("OPPROCS") == 0);
    assert_eq!(manager.application().drain(), ["committed"]);
}

#[test]
fn syncpoint_if_persistent_holds_only_persistent_messages() {
    let manager = Manager::with_queue("");
    let mut application = manager.application();
    application.put(non_persistent(), "gone");
    application.put(persistent(), "held");
    assert_eq!(application.gather(Get::new(GetOptions::SYNCPOINT_IF_PERSISTENT)), ["gone", "held"]);
    application.backout();
    assert_eq!(application.drain(), ["held"]);
}

#[test]
fn each_backout_is_counted_and_returns_the_message_to_its_place() {
    let manager = Manager::with_queue("");
    let mut application = manager.application();
    for descriptor in either_persistence() {
        application.put(descriptor, "first");
        application.put(descriptor, "second");
        for expected in 0..3 {
            assert_eq!(backout_count(&mut application), expected);
            application.backout();
        }
        assert_eq!([(); 2].map(|()| backout_count(&mut application)), [3, 0]);
        application.commit();
    }
}

#[test]
fn the_count_survives_a_restart_which_itself_backs_out() {
    let manager = Manager::with_queue("HARDENBO");
    let mut application = manager.application();
    application.put(persistent(), "poison");
    assert_eq!(backout_count(&mut application), 0);
    application.backout();
    manager.restart();

    let mut application = manager.application();
    assert_eq!(backout_count(&mut application), 1);
    application.put_in_unit(persistent(), "never committed");
    manager.restart();
    // A TCP client may have heard of the end already, and then its commit is never sent.
    let refusal = reason(application.connection.commit());
    assert!(refusal == 2003 || (refusal == 2009 && checker::Scratch::tests_use_tcp()), "{refusal}");

    let mut application = manager.application();
    assert_eq!(backout_count(&mut application), 2);
    assert_eq!(application.drain(), NOTHING);
}

#[test]
fn whoever_sees_one_end_of_a_long_unit_sees_the_other() {
    let manager = Manager::with_queue("");
    let (mut putter, mut observer) = (manager.application(), manager.application());
    let first = Get::new(GetOptions::BROWSE_FIRST);
    put_long_unit(&mut putter);
    putter.backout();
    assert_eq!(manager.count("CURDEPTH"), 0);

    // The observer does not pause, so that it looks between the slices of the release.
    let mut observe = |release: &mut (dyn FnMut() + Send)| {
        thread::scope(|scope| {
            let releasing = scope.spawn(release);
            while observer.get_with(first).is_err() && !releasing.is_finished() {}
            assert_eq!(
                text(observer.get_with(first.correl_id(id(1)))),
                format!("{}", LONG_UNIT - 1)
            );
            assert_eq!(text(observer.get_with(first)), "0");
        });
    };
    put_long_unit(&mut putter);
    observe(&mut || putter.commit());
    assert_eq!(putter.gather(Get::new(GetOptions::SYNCPOINT)), numbers(LONG_UNIT));
    observe(&mut || putter.backout());
}

#[test]
fn a_long_unit_is_durable_whole_or_not_at_all() {
    let manager = Manager::with_queue("MAXDEPTH(10000)");
    let mut application = manager.application();
    put_long_unit(&mut application);
    application.commit();
    put_long_unit(&mut application);
    manager.end("-p").unwrap();
    manager.start().unwrap();

    let mut application = manager.application();
    let survivors: Vec<_> = numbers(LONG_UNIT).into_iter().step_by(2).collect();
    assert_eq!(application.gather(Get::new(GetOptions::SYNCPOINT)), survivors);
    application.commit();
    manager.end("-p").unwrap();
    manager.start().unwrap();
    assert_eq!(manager.count("CURDEPTH"), 0);
}
