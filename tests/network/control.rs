//! Starting, stopping, limiting and showing client channels and connections.

use std::thread;

use crate::fixture::*;
use crate::listener::{eventually, fails};

fn refusal(server: &Server) -> Option<Reason> {
    reason(server.dial().connect().and_then(Connection::disconnect)).err()
}

fn values(text: &str, keyword: &str) -> Vec<String> {
    let opening = format!(" {keyword}(");
    text.split(&opening).skip(1).map(|rest| rest.split_once(')').unwrap().0.into()).collect()
}

fn shown(server: &Server, command: &str, keyword: &str) -> Vec<String> {
    values(&server.mqsc(command).unwrap(), keyword)
}

#[test]
fn a_stopped_channel_lets_its_clients_finish_and_stays_stopped() {
    let server = Server::new();
    let (mut working, mut waiting) =
        (Application::new(&server.dial()), Application::new(&server.dial()));
    working.put(PutOptions::SYNCPOINT, "begun").unwrap();
    thread::scope(|scope| {
        let get = Get::new(GetOptions::FAIL_IF_QUIESCING).wait(PATIENCE);
        let waiter = scope.spawn(move || waiting.get_with(&get));
        eventually("a get", || server.mqsc("DISPLAY CHSTATUS(*) WHERE(SUBSTATE EQ MQGET)").is_ok());
        server.mqsc("STOP CHANNEL(APP)").unwrap();
        assert_eq!(waiter.join().unwrap(), Err(Reason::CONNECTION_QUIESCING));
    });
    assert_eq!(refusal(&server), Some(Reason::CHANNEL_NOT_AVAILABLE));
    assert_eq!(shown(&server, "DISPLAY CHSTATUS(APP)", "STATUS")[0], "STOPPING");
    fails(&server, "DELETE CHANNEL(APP)", "AMQ8148E");

    server.kill("amqzxma0", Role::Primary).and_then(|_| server.wait_protected()).unwrap();
    server.kill("amqzlga0", Role::Single).unwrap();
    assert_eq!(
        working.put(PutOptions::FAIL_IF_QUIESCING, "more"),
        Err(Reason::CONNECTION_QUIESCING)
    );
    working.commit().unwrap();

    server.end("-i").and_then(|()| server.start()).unwrap();
    assert_eq!(shown(&server, "DISPLAY CHSTATUS(*)", "STATUS"), ["STOPPED"]);
    assert_eq!(refusal(&server), Some(Reason::CHANNEL_NOT_AVAILABLE));
    fails(&server, "STOP CHANNEL(APP)", "AMQ9533W");
    server.mqsc("STOP CHANNEL(APP) IGNSTATE(YES)").unwrap();
    server.mqsc("START CHANNEL(APP)").unwrap();
    fails(&server, "DISPLAY CHSTATUS(*)", "AMQ8420I");
    assert_eq!(refusal(&server), None);
    assert_eq!(server.drain(), ["begun"]);
}

#[test]
fn a_forced_stop_ends_more_connections_than_one_page_holds() {
    let server = Server::new();
    let mut applications: Vec<_> = (0..140).map(|_| Application::new(&server.dial())).collect();
    applications[139].put(PutOptions::SYNCPOINT, "undone").unwrap();
    assert_eq!(
        shown(&server, "DISPLAY CHSTATUS(A*) CONNAME('127.0.0.1')", "STATUS"),
        ["RUNNING"; 140]
    );
    assert_eq!(shown(&server, "DISPLAY CONN(*) TYPE(HANDLE)", "OBJNAME"), ["Q"; 140]);

    fails(&server, "STOP CHANNEL(APP) MODE(FORCE) CONNAME('127.0.0.9')", "AMQ9533W");
    server.mqsc("STOP CHANNEL(APP) MODE(FORCE) CONNAME('127.0.0.1')").unwrap();
    for application in &mut applications {
        assert_eq!(application.put(PutOptions::NONE, "late"), Err(Reason::CONNECTION_BROKEN));
    }
    server.await_count("CURDEPTH", 0);
    assert_eq!(refusal(&server), None);
}

#[test]
fn a_channel_takes_no_more_than_its_limits_also_after_a_takeover() {
    let server = Server::new();
    for (limits, message) in [("MAXINST(2)", "AMQ9489E"), ("MAXINST(9) MAXINSTC(2)", "AMQ9490E")] {
        server.mqsc(&format!("ALTER CHANNEL(APP) CHLTYPE(SVRCONN) {limits}")).unwrap();
        let [first, second] = [(); 2].map(|()| server.dial().connect().unwrap());
        server.kill("amqzxma0", Role::Primary).and_then(|_| server.wait_protected()).unwrap();
        assert_eq!(refusal(&server), Some(Reason::CHANNEL_NOT_AVAILABLE));
        server.await_log(message);
        first.disconnect().unwrap();
        assert_eq!(refusal(&server), None);
        second.disconnect().unwrap();
    }
}

#[test]
fn a_connection_is_found_by_its_queue_and_stopped() {
    let server = Server::new();
    let mut remote = Application::new(&server.dial().application("far"));
    let mut local = Application::on(server.connect().unwrap());
    remote.put(PutOptions::SYNCPOINT, "undone").unwrap();
    let holders = server.mqsc("DISPLAY CONN(*) TYPE(ALL) WHERE(OBJNAME EQ Q) ALL").unwrap();
    let handles = server.mqsc("DISPLAY QSTATUS(Q) TYPE(HANDLE) ALL").unwrap();
    for text in [&holders, &handles] {
        let mut origins: Vec<_> =
            values(text, "CHANNEL").into_iter().zip(values(text, "CONNAME")).collect();
        origins.sort();
        assert_eq!(origins, [(" ".into(), " ".into()), ("APP".into(), "127.0.0.1".into())]);
    }
    assert_eq!(
        shown(&server, "DISPLAY CONN(*) WHERE(UOWSTATE EQ ACTIVE) APPLTAG", "APPLTAG"),
        ["far"]
    );

    for name in values(&holders, "CONN") {
        server.mqsc(&format!("STOP CONN({name})")).unwrap();
        eventually("it to go", || server.mqsc(&format!("DISPLAY CONN({name})")).is_err());
        fails(&server, &format!("STOP CONN({name})"), "AMQ8461E");
    }
    for application in [&mut remote, &mut local] {
        assert_eq!(application.put(PutOptions::NONE, "late"), Err(Reason::CONNECTION_BROKEN));
    }
    assert_eq!(server.count("CURDEPTH"), 0);
}
