//! Subscriptions and topic handles through a reconnection.

use client::{Open, Subscribe, SubscribeOptions as Options};

use crate::fixture::*;

#[test]
fn a_reconnected_client_has_its_subscriptions_and_topics_again() {
    let server = Server::new();
    let mut application = Application::new(&server.dial().reconnect(Reconnect::Any));
    let Application { connection, queue } = &mut application;
    let topic = connection.open_with(&Open::topic("", "t/1", OpenOptions::OUTPUT)).unwrap().queue;
    let closed = connection.open("Q", OpenOptions::OUTPUT).unwrap();
    let managed = Options::CREATE | Options::MANAGED;
    let [durable, passing, provided] = [
        Subscribe::new("t/#", managed | Options::DURABLE).name("D"),
        Subscribe::new("t/+", managed),
        Subscribe::new("t/1", Options::CREATE).destination(closed),
    ]
    .map(|subscribe| connection.subscribe(&subscribe).unwrap());
    connection.close(closed).unwrap();
    let publish = |connection: &mut Connection, text: &str| {
        let persistence = MessageDescriptor::PERSISTENT;
        let mut descriptor = MessageDescriptor { persistence, ..Default::default() };
        connection.put(topic, &mut descriptor, PutOptions::NONE, text.as_bytes()).unwrap();
    };
    publish(connection, "before");

    server.run("endmqm", &["-w", "-r", server.name()]).unwrap();
    server.start().unwrap();
    connection.commit().unwrap();
    publish(connection, "after");
    for (subscribed, queue, expected) in [
        (&durable, durable.queue, &["before", "after"][..]),
        (&passing, passing.queue, &["after"]),
        (&provided, *queue, &["before", "after"]),
    ] {
        let got: Vec<_> =
            std::iter::from_fn(|| connection.get(queue, &Get::default()).ok()).collect();
        let texts: Vec<_> = got.iter().map(|it| String::from_utf8_lossy(&it.data)).collect();
        assert_eq!(texts, expected);
        assert!(got.iter().all(|it| it.descriptor.correl_id == subscribed.correl_id));
        connection.close(subscribed.handle).unwrap();
    }
}
