//! MQCNO_RECONNECT: new connections, true outcomes, and rebalancing.

use std::sync::mpsc::{self, Receiver};
use std::{fs, thread};

use client::callbacks::{Call, Consumer, Context};
use client::{Blocking, Open, SharedConnection};

use crate::fixture::*;

/// The client's `mqclient.ini`, and a table in which the group G has a channel to each port.
fn group(home: &Scratch, ports: &[u16], settings: &str) -> Connect {
    let entry = |port| {
        serde_json::json!({
            "name": Scratch::CHANNEL,
            "type": "clientConnection",
            "clientConnection": {"queueManager": "G", "connection": [{"host": "127.0.0.1", "port": port}]},
            "connectionManagement": {"clientWeight": 50, "affinity": "none"},
        })
    };
    let (table, ini) = (home.home().join("ccdt.json"), home.home().join("mqclient.ini"));
    let entries: Vec<_> = ports.iter().map(entry).collect();
    fs::write(&table, serde_json::json!({ "channel": entries }).to_string()).unwrap();
    fs::write(&ini, format!("CHANNELS:\n ReconDelay=(20,20)\n {settings}\n")).unwrap();
    let environment = ccdt::Environment::default().with("MQCLNTCF", ini.to_str().unwrap());
    Connect::new("*G")
        .environment(environment)
        .table_url(table.to_str().unwrap())
        .reconnect(Reconnect::Any)
}

fn member(name: &str) -> Server {
    let scratch = Scratch::named(name, executables()).unwrap();
    scratch.create(&[]).unwrap();
    scratch.start().unwrap();
    Server::of(scratch)
}

/// The member that a connection is to, and the other.
fn by_use<'a>(connection: &Connection, [a, b]: &'a [Server; 2]) -> (&'a Server, &'a Server) {
    if connection.queue_manager_name() == a.name() { (a, b) } else { (b, a) }
}

fn handle_events(
    connection: &SharedConnection,
    mut action: impl FnMut(&Context<'_>) + Send + 'static,
) -> Receiver<i32> {
    let (sender, events) = mpsc::channel();
    let handler = move |context: &Context<'_>, call| {
        if let Call::Event(reason) = call {
            action(context);
            let _ = sender.send(reason.0);
        }
    };
    connection.lock(Blocking::Wait).unwrap().register_event_handler(handler).unwrap();
    events
}

/// The first event that is not 2544, of which there is at least one.
#[track_caller]
fn end_of_outage(events: &Receiver<i32>) -> i32 {
    assert_eq!(events.recv_timeout(PATIENCE), Ok(2544));
    std::iter::repeat_with(|| events.recv_timeout(PATIENCE).unwrap())
        .find(|&it| it != 2544)
        .unwrap()
}

/// Makes the call, loses it or its reply, does `meanwhile`, and lets the client through again.
fn interrupted<T: Send>(
    proxy: &Proxy,
    way: Way,
    call: impl FnOnce() -> T + Send,
    meanwhile: impl FnOnce(),
) -> T {
    proxy.plan(way, 0, Mishap::Outage);
    thread::scope(|scope| {
        let call = scope.spawn(call);
        wait_until("the cut", || proxy.has_struck().then_some(())).unwrap();
        meanwhile();
        proxy.mend();
        call.join().unwrap()
    })
}

#[test]
fn an_interrupted_call_has_its_true_outcome_after_every_process_has_died() {
    let server = Server::new();
    let proxy = server.proxy();
    let mut application = Application::new(&group(&server, &[proxy.port()], ""));
    let crash = || {
        server.kill_all();
        server.start().unwrap();
    };
    for (way, outcome) in [(Way::ToClient, Ok(())), (Way::ToServer, Err(Reason::BACKED_OUT))] {
        application.put(PutOptions::SYNCPOINT, "committed").unwrap();
        assert_eq!(interrupted(&proxy, way, || application.commit(), crash), outcome);
        assert_eq!(server.drain().len(), usize::from(outcome.is_ok()));

        let put = || application.put(PutOptions::NO_SYNCPOINT, "once");
        assert_eq!(interrupted(&proxy, way, put, crash), Ok(()));
        let get = || application.get(GetOptions::NO_SYNCPOINT);
        assert_eq!(interrupted(&proxy, way, get, crash).unwrap(), "once");
        assert_eq!(server.drain(), [""; 0]);
    }
}

#[test]
fn an_interrupted_call_has_its_true_outcome_after_the_grace_period() {
    let server = Server::new();
    let proxies = [(); 4].map(|()| server.proxy());
    let [mut committed, mut lost, mut putter, mut getter] = proxies
        .each_ref()
        .map(|proxy| Application::new(&server.client(proxy.port()).reconnect(Reconnect::Any)));
    getter.put(PutOptions::NO_SYNCPOINT, "got once").unwrap();
    committed.put(PutOptions::SYNCPOINT, "committed").unwrap();
    lost.put(PutOptions::SYNCPOINT, "backed out").unwrap();
    let given_up = || {
        wait_until("four ends of grace", || {
            (server.log().matches("on channel APP went").count() == 4).then_some(())
        })
        .unwrap();
    };
    thread::scope(|scope| {
        let calls = [
            scope
                .spawn(|| interrupted(&proxies[0], Way::ToClient, || committed.commit(), given_up)),
            scope.spawn(|| interrupted(&proxies[1], Way::ToServer, || lost.commit(), given_up)),
            scope.spawn(|| {
                interrupted(
                    &proxies[2],
                    Way::ToClient,
                    || putter.put(PutOptions::NONE, "put once"),
                    given_up,
                )
            }),
        ];
        let got =
            interrupted(&proxies[3], Way::ToClient, || getter.get(GetOptions::NONE), given_up);
        assert_eq!(got.unwrap(), "got once");
        assert_eq!(
            calls.map(|call| call.join().unwrap()),
            [Ok(()), Err(Reason::BACKED_OUT), Ok(())]
        );
    });
    assert_eq!(server.drain(), ["committed", "put once"]);
}

#[test]
fn only_a_queue_manager_that_does_not_come_back_leaves_a_commit_in_doubt() {
    let members = [member("QMA"), member("QMB")];
    let proxies = members.each_ref().map(Server::proxy);
    let ports = proxies.each_ref().map(Proxy::port);
    let mut application = Application::new(&group(&members[0], &ports, "MQReconnectTimeout=0.5"));
    let first = usize::from(application.connection.queue_manager_name() == "QMB");
    application.put(PutOptions::SYNCPOINT, "in doubt").unwrap();
    proxies[first].plan(Way::ToClient, 0, Mishap::Outage);
    assert_eq!(application.commit(), Err(Reason::CALL_INTERRUPTED));
    application.put(PutOptions::SYNCPOINT, "elsewhere").unwrap();
    assert_eq!(application.commit(), Ok(()));
    assert_eq!(members[1 - first].drain(), ["elsewhere"]);

    proxies[1 - first].plan(Way::ToServer, 0, Mishap::Outage);
    assert_eq!(application.get(GetOptions::NONE), Err(Reason::RECONNECT_TIMED_OUT));
    assert_eq!(application.get(GetOptions::NONE), Err(Reason::CONNECTION_BROKEN));
}

#[test]
fn a_short_outage_does_not_send_a_non_persistent_put_or_get_to_another_member() {
    let members = [member("QMA"), member("QMB")];
    let proxies = members.each_ref().map(Server::proxy);
    let connect = group(&members[0], &proxies.each_ref().map(Proxy::port), "");
    let Application { connection, queue } = Application::new(&connect);
    let first = usize::from(connection.queue_manager_name() == "QMB");
    let connection = SharedConnection::new(connection);
    let events = handle_events(&connection, |_| {});
    let some_attempts =
        || assert_eq!([(); 3].map(|()| events.recv_timeout(PATIENCE).unwrap()), [2544; 3]);
    let lock = || connection.lock(Blocking::Wait).unwrap();

    let put = || lock().put(queue, &mut MessageDescriptor::default(), PutOptions::NONE, b"once");
    interrupted(&proxies[first], Way::ToClient, put, some_attempts).unwrap();
    assert_eq!(events.iter().find(|&it| it != 2544), Some(2545));
    let get = || lock().get(queue, &Get::new(GetOptions::NONE));
    assert_eq!(
        interrupted(&proxies[first], Way::ToClient, get, some_attempts).unwrap().data,
        b"once"
    );
    assert_eq!(members.each_ref().map(|it| it.count("CURDEPTH")), [0, 0]);
}

#[test]
fn a_message_goes_back_although_its_getter_has_given_up() {
    let server = Server::new();
    let proxy = server.proxy();
    let mut application =
        Application::new(&group(&server, &[proxy.port()], "MQReconnectTimeout=0.2"));
    application.put(PutOptions::NO_SYNCPOINT, "not lost").unwrap();
    proxy.plan(Way::ToClient, 0, Mishap::Outage);
    assert_eq!(application.get(GetOptions::NO_SYNCPOINT), Err(Reason::RECONNECT_TIMED_OUT));
    proxy.mend();
    server.await_count("CURDEPTH", 1);
}

#[test]
fn a_message_whose_getter_has_gone_elsewhere_goes_back_on_its_queue() {
    let members = [member("QMA"), member("QMB")];
    let proxies = members.each_ref().map(Server::proxy);
    let mut application = Application::new(&group(
        &members[0],
        &proxies.each_ref().map(Proxy::port),
        "MQReconnectTimeout=0.5",
    ));
    let first = usize::from(application.connection.queue_manager_name() == "QMB");
    application.put(PutOptions::NO_SYNCPOINT, "not lost").unwrap();
    proxies[first].plan(Way::ToClient, 0, Mishap::Outage);
    assert_eq!(application.get(GetOptions::NO_SYNCPOINT), Err(Reason::NO_MSG_AVAILABLE));
    assert_eq!(members[first].count("CURDEPTH"), 0);
    proxies[first].mend();
    members[first].await_count("CURDEPTH", 1);
}

#[test]
fn handles_and_dynamic_queues_are_restored_and_a_lost_unit_fails_until_it_is_ended() {
    let server = Server::new();
    let mut application = Application::new(&group(&server, &[server.port], ""));
    let model = Open::new("SYSTEM.DEFAULT.MODEL.QUEUE", OpenOptions::INPUT_EXCLUSIVE);
    let replies = application.connection.open_with(&model).unwrap();
    application.put(PutOptions::SYNCPOINT, "lost with its unit").unwrap();
    application.put(PutOptions::ASYNC_RESPONSE | PutOptions::SYNCPOINT, "and this").unwrap();
    server.run("endmqm", &["-w", "-r", server.name()]).unwrap();
    server.start().unwrap();

    assert_eq!(application.put(PutOptions::SYNCPOINT, "too"), Err(Reason::BACKED_OUT));
    assert_eq!(application.commit(), Err(Reason::BACKED_OUT));
    let status = application.connection.async_status().unwrap();
    assert_eq!(
        (status.succeeded, status.failed, status.first.unwrap().0),
        (0, 1, Reason::CALL_INTERRUPTED)
    );
    application.put(PutOptions::SYNCPOINT, "kept").unwrap();
    assert_eq!(application.commit(), Ok(()));
    assert_eq!(server.drain(), ["kept"]);

    let mut descriptor = MessageDescriptor::default();
    server
        .connect()
        .unwrap()
        .put1(&replies.name.to_string(), &mut descriptor, PutOptions::NONE, b"reply")
        .unwrap();
    assert_eq!(
        application.connection.get(replies.queue, &Get::new(GetOptions::NONE)).unwrap().data,
        b"reply"
    );
    assert_eq!(application.put(PutOptions::LOGICAL_ORDER, ""), Err(Reason::RECONNECT_INCOMPATIBLE));
}

#[test]
fn a_consumer_moves_to_another_member_with_events_and_its_own_handle() {
    let members = [member("QMA"), member("QMB")];
    let connect = group(&members[0], &members.each_ref().map(|it| it.port), "");
    let Application { connection, queue } = Application::new(&connect);
    let (first, second) = by_use(&connection, &members);
    let connection = SharedConnection::new(connection);
    let events = handle_events(&connection, |_| {});
    let (sender, messages) = mpsc::channel();
    let consumer = Consumer::new(queue, Get::new(GetOptions::NONE), move |context, call| {
        if let Call::Removed(message) = call {
            let _ = sender.send((context.queue, message.data));
        }
    });
    connection.lock(Blocking::Wait).unwrap().register(consumer).unwrap();
    connection.start().unwrap();

    for (from, to) in [(first, second), (second, first)] {
        from.run("endmqm", &["-i", "-r", from.name()]).unwrap();
        assert_eq!(end_of_outage(&events), 2545);
        Application::on(to.connect().unwrap()).put(PutOptions::NONE, to.name()).unwrap();
        assert_eq!(messages.recv_timeout(PATIENCE), Ok((Some(queue), to.name().into())));
        from.start().unwrap();
    }
    first.end("-i").unwrap();
    assert_eq!([(); 2].map(|()| events.recv_timeout(PATIENCE).unwrap()), [2162, 2009]);
}

#[test]
fn a_client_of_one_queue_manager_waits_for_it_and_takes_no_other() {
    let members = [member("QMA"), member("QMB")];
    let connect = group(&members[0], &members.each_ref().map(|it| it.port), "")
        .reconnect(Reconnect::SameQueueManager);
    let Application { connection, queue } = Application::new(&connect);
    let (own, _) = by_use(&connection, &members);
    let connection = SharedConnection::new(connection);
    let events = handle_events(&connection, |_| {});
    own.kill_all();
    assert_eq!([(); 2].map(|()| events.recv_timeout(PATIENCE).unwrap()), [2544; 2]);
    own.start().unwrap();
    assert_eq!(
        std::iter::repeat_with(|| events.recv_timeout(PATIENCE).unwrap()).find(|&it| it != 2544),
        Some(2545)
    );
    let mut descriptor = MessageDescriptor::default();
    connection
        .lock(Blocking::Wait)
        .unwrap()
        .put(queue, &mut descriptor, PutOptions::NONE, b"here")
        .unwrap();
    assert_eq!(own.drain(), ["here"]);

    own.mqsc("DELETE QLOCAL(Q)").unwrap_err();
    own.kill_all();
    own.run("dltmqm", &[own.name()]).unwrap();
    own.create(&[]).unwrap();
    own.start().unwrap();
    own.admit_clients().unwrap();
    own.mqsc(&format!("DEFINE LISTENER(OLD) TRPTYPE(TCP) IPADDR('127.0.0.1') PORT({})", own.port))
        .unwrap();
    own.mqsc("START LISTENER(OLD)").unwrap();
    assert_eq!(end_of_outage(&events), 2546);
}

#[test]
fn reconnection_ends_with_2548_if_the_handler_gives_up_or_a_queue_is_missing() {
    let members = [member("QMA"), member("QMB")];
    let connect = group(&members[0], &members.each_ref().map(|it| it.port), "");
    let Application { connection, .. } = Application::new(&connect);
    let (first, second) = by_use(&connection, &members);
    let connection = SharedConnection::new(connection);
    let events = handle_events(&connection, |context| {
        context.reconnecting.iter().for_each(|it| it.give_up())
    });
    second.mqsc("DELETE QLOCAL(Q)").unwrap();
    first.kill_all();
    assert_eq!((end_of_outage(&events), events.recv_timeout(PATIENCE)), (2548, Ok(2009)));

    second.mqsc("DEFINE QLOCAL(Q)").unwrap();
    let proxy = second.proxy();
    let mut application = Application::new(&group(second, &[proxy.port()], ""));
    let delete = || {
        second.kill_all();
        second.start().unwrap();
        second.mqsc("DELETE QLOCAL(Q)").unwrap();
    };
    let get = || application.get(GetOptions::NONE);
    assert_eq!(interrupted(&proxy, Way::ToServer, get, delete), Err(Reason::RECONNECT_FAILED));
}

#[test]
fn a_hundred_clients_spread_back_but_none_in_a_unit_or_awaiting_a_reply() {
    let members @ [a, b] = &[member("QMA"), member("QMB")];
    let connect = group(a, &members.each_ref().map(|it| it.port), "ConnectionAge=1");
    b.end("-i").unwrap();
    let mut clients: Vec<_> = (0..100).map(|_| Application::new(&connect)).collect();
    for (number, client) in clients[..20].iter_mut().enumerate() {
        let (options, reply_to) =
            if number < 10 { (PutOptions::SYNCPOINT, "") } else { (PutOptions::NONE, "Q") };
        let mut descriptor = MessageDescriptor {
            reply_to_q: client::Text::truncating(reply_to),
            ..Default::default()
        };
        client.connection.put(client.queue, &mut descriptor, options, b"at stake").unwrap();
    }
    let mut server = clients.pop().unwrap();
    let waiting = thread::spawn(move || {
        server.get_with(&Get::new(GetOptions::NONE).correl_id(client::Id([7; 24])).wait(PATIENCE))
    });

    b.start().unwrap();
    let mut descriptor = MessageDescriptor { correl_id: client::Id([7; 24]), ..Default::default() };
    b.connect()
        .unwrap()
        .put1("Q", &mut descriptor, PutOptions::NONE, b"found by a long wait")
        .unwrap();
    wait_until("the clients to spread", || (b.count("IPPROCS") >= 30).then_some(())).unwrap();
    assert_eq!(waiting.join().unwrap().unwrap(), "found by a long wait");
    for client in &mut clients[..20] {
        assert_eq!(client.connection.async_status().map(drop).map_err(|it| it.reason()), Ok(()));
        assert_eq!(client.connection.queue_manager_name(), "QMA");
        assert_eq!(client.commit(), Ok(()));
    }
    assert_eq!(a.count("CURDEPTH"), 20);
}
