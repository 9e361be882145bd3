//! MQINQ and MQSET.

use Attribute::Integer;

use crate::fixture::*;

fn name(text: &str) -> Attribute {
    Attribute::Text(format!("{text:48}").into_bytes())
}

#[test]
fn an_inquiry_tells_of_the_object_that_was_named() {
    let manager = Manager::with_queue("MAXDEPTH(7)");
    manager.run_mqsc("DEFINE QALIAS(A) TARGET(Q)");
    let mut application = manager.application();
    application.put(persistent(), "a");
    let Application { mut connection, queue } = application;
    assert_eq!(reason(connection.inquire(queue, &[mq::MQCA_Q_NAME])), 2038);

    let [local, alias] = ["Q", "A"].map(|it| connection.open(it, OpenOptions::INQUIRE).unwrap());
    let counts = [mq::MQIA_MAX_Q_DEPTH, mq::MQIA_CURRENT_Q_DEPTH, mq::MQIA_OPEN_INPUT_COUNT];
    assert_eq!(connection.inquire(local, &counts).unwrap(), [Integer(7), Integer(1), Integer(1)]);
    let selectors = [mq::MQCA_Q_NAME, mq::MQCA_BASE_Q_NAME, mq::MQIA_CURRENT_Q_DEPTH];
    assert_eq!(
        connection.inquire(alias, &selectors).unwrap(),
        [name("A"), name("Q"), Attribute::NotApplicable { text_bytes: None }]
    );
    assert_eq!(reason(connection.inquire(local, &[mq::MQCA_Q_MGR_NAME])), 2067);
    assert_eq!(reason(connection.inquire(local, &[mq::MQIA_Q_TYPE; 257])), 2066);
}

#[test]
fn the_queue_manager_can_be_opened_only_to_inquire() {
    let manager = Manager::with_queue("");
    manager.run_mqsc("ALTER QMGR MAXMSGL(50000)");
    assert_eq!(reason(manager.opening_with(&Open::queue_manager(OpenOptions::OUTPUT))), 2045);
    let Application { mut connection, queue } =
        manager.opening_with(&Open::queue_manager(OpenOptions::INQUIRE)).unwrap();
    let selectors = [mq::MQCA_Q_MGR_NAME, mq::MQIA_MAX_MSG_LENGTH];
    assert_eq!(connection.inquire(queue, &selectors).unwrap(), [name("QM1"), Integer(50_000)]);
    assert_eq!(reason(connection.set(queue, &[])), 2040);
    connection.close(queue).unwrap();
    assert_eq!(reason(connection.inquire(queue, &selectors)), 2019);
}

#[test]
fn a_set_is_whole_and_durable_and_ends_a_wait() {
    let manager = Manager::with_queue("");
    let no_puts = (mq::MQIA_INHIBIT_PUT, Integer(mq::MQQA_PUT_INHIBITED));
    let no_gets = (mq::MQIA_INHIBIT_GET, Integer(mq::MQQA_GET_INHIBITED));
    let mut user = manager.application();
    assert_eq!(reason(user.connection.set(user.queue, std::slice::from_ref(&no_puts))), 2040);
    let Application { mut connection, queue } = manager.opening(OpenOptions::SET).unwrap();
    for (selector, expected) in [(mq::MQIA_INHIBIT_GET, 2020), (mq::MQIA_MAX_Q_DEPTH, 2067)] {
        let values = [no_puts.clone(), (selector, Integer(5))];
        assert_eq!(reason(connection.set(queue, &values)), expected);
    }
    user.try_put("a").unwrap();

    let waiter = manager.waiting(Get::default().correl_id(id(1)));
    connection.set(queue, &[no_puts, no_gets]).unwrap();
    assert_eq!(reason(waiter.join().unwrap()), 2016);
    manager.restart();
    assert_eq!(reason(manager.application().try_put("b")), 2051);
}

#[test]
fn a_process_and_a_namelist_can_be_opened_only_to_inquire() {
    let manager = Manager::with_queue("");
    manager.run_mqsc("DEFINE PROCESS(A) APPLICID('app')");
    manager.run_mqsc("DEFINE NAMELIST(A) NAMES(X,'y')");
    let mut connection = manager.connect().unwrap();
    let [process, namelist] = [Open::process, Open::namelist].map(|open| {
        assert_eq!(reason(connection.open_with(&open("Q", OpenOptions::INQUIRE))), 2085);
        assert_eq!(reason(connection.open_with(&open("A", OpenOptions::OUTPUT))), 2045);
        connection.open_with(&open("A", OpenOptions::INQUIRE)).unwrap().queue
    });
    let padded = |text: &str, bytes: usize| Attribute::Text(format!("{text:bytes$}").into_bytes());
    assert_eq!(
        connection
            .inquire(process, &[mq::MQCA_PROCESS_NAME, mq::MQCA_APPL_ID, mq::MQIA_APPL_TYPE])
            .unwrap(),
        [padded("A", 48), padded("app", 256), Attribute::Integer(mq::MQAT_UNIX)]
    );
    assert_eq!(
        connection.inquire(namelist, &[mq::MQIA_NAME_COUNT, mq::MQCA_NAMES]).unwrap(),
        [Attribute::Integer(2), padded(&format!("{:48}y", "X"), 96)]
    );
    assert_eq!(reason(connection.inquire(namelist, &[mq::MQCA_APPL_ID])), 2067);
    connection.close(process).unwrap();
    assert_eq!(reason(connection.inquire(process, &[])), 2019);
}
