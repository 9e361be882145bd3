//! A cut link resumes the same connection, whatever was on its way, with no reconnect option.

use std::thread;

use checker::{Persistence, Plan};

use crate::fixture::*;

/// A header is 16 bytes. These fall before a frame, in its header, behind that, and in its payload.
const STEPS: [usize; 6] = [0, 7, 15, 16, 40, 300];

fn through_proxy(server: &Server) -> (Proxy, Application) {
    let proxy = server.proxy();
    let application = Application::new(&server.client(proxy.port()));
    (proxy, application)
}

#[test]
fn a_cut_at_any_step_of_put_get_commit_or_backout_does_not_show() {
    let server = Server::new();
    let (proxy, mut application) = through_proxy(&server);
    let mut strikes = 0;
    for (way, bytes) in
        [Way::ToServer, Way::ToClient].into_iter().flat_map(|way| STEPS.map(|it| (way, it)))
    {
        let mut cut = |call: &mut dyn FnMut()| {
            proxy.plan(way, bytes, Mishap::Cut);
            call();
            strikes += usize::from(proxy.call_off());
        };
        cut(&mut || application.put(PutOptions::NO_SYNCPOINT, "alone").unwrap());
        cut(&mut || application.put(PutOptions::SYNCPOINT, "in a unit").unwrap());
        cut(&mut || application.commit().unwrap());
        cut(&mut || assert_eq!(application.get(GetOptions::NO_SYNCPOINT).unwrap(), "alone"));
        cut(&mut || assert_eq!(application.get(GetOptions::SYNCPOINT).unwrap(), "in a unit"));
        cut(&mut || application.connection.backout().unwrap());
        cut(&mut || assert_eq!(application.get(GetOptions::SYNCPOINT).unwrap(), "in a unit"));
        cut(&mut || application.commit().unwrap());
        assert_eq!(
            application.get(GetOptions::NONE),
            Err(Reason::NO_MSG_AVAILABLE),
            "{way:?} {bytes}"
        );
    }
    assert!(strikes >= 2 * 3 * 8 + 2 * 2 * 5, "only {strikes} cuts");
}

#[test]
fn a_cut_at_any_step_of_connecting_or_resuming_does_not_show() {
    let server = Server::new();
    let proxy = server.proxy();
    for way in [Way::ToServer, Way::ToClient] {
        for bytes in [0, 5, 12, 32, 40, 100] {
            proxy.plan(way, bytes, Mishap::Cut);
            let mut application = Application::new(&server.client(proxy.port()));
            assert!(proxy.has_struck());
            application.put(PutOptions::SYNCPOINT, "kept").unwrap();
            proxy.plan(way, bytes, Mishap::Cut);
            proxy.strike(Mishap::Cut);
            application.commit().unwrap();
            assert!(proxy.has_struck());
            assert_eq!(server.drain(), ["kept"]);
        }
    }
}

#[test]
fn a_late_commit_or_backout_from_an_old_link_misses_the_next_unit() {
    let server = Server::new();
    let (proxy, mut application) = through_proxy(&server);
    for is_commit in [true, false] {
        application.put(PutOptions::SYNCPOINT, "first").unwrap();
        proxy.plan(Way::ToServer, 0, Mishap::Delay);
        let connection = &mut application.connection;
        if is_commit { connection.commit() } else { connection.backout() }.unwrap();
        application.put(PutOptions::SYNCPOINT, "second").unwrap();
        assert_eq!(proxy.deliver_late(), 16);
        application.put(PutOptions::SYNCPOINT, "third").unwrap();
        assert_eq!(server.count("UNCOM"), 2);
        let connection = &mut application.connection;
        if is_commit { connection.backout() } else { connection.commit() }.unwrap();
        assert_eq!(server.drain(), if is_commit { &["first"][..] } else { &["second", "third"] });
    }
}

#[test]
fn asynchronous_puts_arrive_once_and_in_order_through_cuts() {
    let server = Server::new();
    let (proxy, mut application) = through_proxy(&server);
    let texts: Vec<_> = (0..600).map(|number| number.to_string()).collect();
    for (number, text) in texts.iter().enumerate() {
        if number % 100 == 0 {
            proxy.plan(
                if number % 200 == 0 { Way::ToServer } else { Way::ToClient },
                777,
                Mishap::Cut,
            );
        }
        application.put(PutOptions::ASYNC_RESPONSE, text).unwrap();
    }
    assert_eq!(application.connection.async_status().unwrap().succeeded, 600);
    assert_eq!(server.drain(), texts);
}

#[test]
fn a_signal_that_fires_during_a_cut_is_told_on_the_next_link() {
    let server = Server::new();
    let (proxy, mut application) = through_proxy(&server);
    let armed = application.get_with(&Get::new(GetOptions::NONE).wait_forever().signal(7));
    assert_eq!(armed, Err(Reason::SIGNAL_REQUEST_ACCEPTED));
    proxy.plan(Way::ToClient, 0, Mishap::Cut);
    Application::on(server.connect().unwrap()).put(PutOptions::NONE, "here").unwrap();
    let signal = wait_until("the signal", || application.connection.receive()).unwrap();
    assert_eq!((signal.tag, signal.reason, proxy.has_struck()), (7, Reason::NONE, true));
    proxy.strike(Mishap::Cut);
    assert_eq!(application.get(GetOptions::NONE).unwrap(), "here");
    assert_eq!(application.connection.receive(), None);
}

#[test]
fn a_half_open_clients_gets_come_back_and_a_living_idle_one_keeps_its_own() {
    let server = Server::new();
    server.mqsc("ALTER CHANNEL(APP) CHLTYPE(SVRCONN) HBINT(1)").unwrap();
    let (proxy, mut lost) = through_proxy(&server);
    let (mut idle, mut waiting) =
        (Application::new(&server.dial()), Application::new(&server.dial()));
    for text in ["held by the lost", "held by the idle"] {
        idle.put(PutOptions::NO_SYNCPOINT, text).unwrap();
    }
    lost.get(GetOptions::SYNCPOINT).unwrap();
    idle.get(GetOptions::SYNCPOINT).unwrap();
    // So the idle client has to make a new link without being asked for anything.
    server.kill("amqzlga0", Role::Single).unwrap();
    lost.put(PutOptions::SYNCPOINT, "never committed").unwrap();

    proxy.strike(Mishap::Silence);
    let back = waiting.get_with(&Get::new(GetOptions::NONE).wait(PATIENCE));
    assert_eq!(back.unwrap(), "held by the lost");
    server.await_log("has missed its heartbeats");
    assert_eq!(idle.commit(), Ok(()));
    assert!(lost.commit().is_err());
    assert_eq!(lost.get(GetOptions::NONE), Err(Reason::CONNECTION_BROKEN));
    assert_eq!(server.drain(), [""; 0]);
}

#[test]
fn a_client_that_does_not_reconnect_gets_2009_when_no_link_can_be_made() {
    let server = Server::new();
    let (proxy, mut application) = through_proxy(&server);
    application.put(PutOptions::SYNCPOINT, "never committed").unwrap();
    proxy.strike(Mishap::Outage);
    assert_eq!(application.get(GetOptions::NONE), Err(Reason::CONNECTION_BROKEN));
    server.await_count("CURDEPTH", 0);
    server.await_log("went without disconnecting: backed out 1 messages");
}

#[test]
fn a_dropped_connection_is_backed_out_with_no_grace_period() {
    let server = Server::new();
    Application::new(&server.dial()).put(PutOptions::SYNCPOINT, "never committed").unwrap();
    server.await_count("CURDEPTH", 0);
    assert!(!server.log().contains("on channel APP went without"), "{}", server.log());
}

#[test]
fn a_message_too_long_for_the_channel_gets_2010_either_way_and_is_not_lost() {
    let server = Server::new();
    server.mqsc("ALTER CHANNEL(APP) CHLTYPE(SVRCONN) MAXMSGL(100)").unwrap();
    let mut application = Application::new(&server.dial());
    let (longest, too_long) = ("x".repeat(100), "x".repeat(101));
    assert_eq!(application.put(PutOptions::NONE, &too_long), Err(Reason::DATA_LENGTH_ERROR));
    server.await_log("101 bytes, which exceeds the channel's MAXMSGL of 100");
    application.put(PutOptions::NONE, &longest).unwrap();
    Application::on(server.connect().unwrap()).put(PutOptions::NONE, &too_long).unwrap();

    assert_eq!(application.get(GetOptions::NONE), Ok(longest));
    assert_eq!(application.get(GetOptions::ACCEPT_TRUNCATED_MSG), Err(Reason::DATA_LENGTH_ERROR));
    let short = Get::new(GetOptions::NONE).buffer_length(10);
    assert_eq!(application.get_with(&short), Err(Reason::TRUNCATED_MSG_FAILED));
    assert_eq!(server.drain(), [too_long]);
}

#[test]
fn a_put_meets_the_limit_of_the_link_that_it_goes_over() {
    let server = Server::new();
    let (proxy, mut application) = through_proxy(&server);
    server.mqsc("ALTER CHANNEL(APP) CHLTYPE(SVRCONN) MAXMSGL(100)").unwrap();
    let long = "x".repeat(200_000);
    proxy.plan(Way::ToServer, 1000, Mishap::Cut);
    assert_eq!(application.put(PutOptions::NONE, &long), Err(Reason::DATA_LENGTH_ERROR));
    application.put(PutOptions::ASYNC_RESPONSE, &long).unwrap();
    assert_eq!(
        application.connection.async_status().unwrap().first.unwrap().0,
        Reason::DATA_LENGTH_ERROR
    );
}

#[test]
fn a_checked_workload_sees_neither_kills_nor_cuts() {
    let server = Server::new();
    let (proxy, seed) = (server.proxy(), checker::seed());
    let connect = Some(server.client(proxy.port()));
    let plan = Plan { seed, connect, persistence: Persistence::Mixed, ..Plan::default() };
    let (workload, mut random) = (server.workload(plan).unwrap(), fastrand::Rng::with_seed(seed));
    for (executable, role) in [
        ("amqzlga0", Role::Single),
        ("runmqlsr", Role::Single),
        ("amqzxma0", Role::Primary),
        ("amqcchsv", Role::Primary),
        ("amqaudit", Role::Single),
        ("amqcnmgr", Role::Single),
    ] {
        server.wait_protected().unwrap();
        thread::scope(|scope| {
            // So that new links are being made as the process dies.
            scope.spawn(|| proxy.strike(Mishap::Cut));
            server.kill(executable, role).unwrap();
        });
        for way in [Way::ToServer, Way::ToClient] {
            proxy.plan(way, random.usize(..20_000), Mishap::Cut);
            wait_until("the cut", || proxy.has_struck().then_some(())).unwrap();
        }
    }
    let report = workload.finish();
    assert!(report.is_clean(), "{report}");
}
