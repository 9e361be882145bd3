//! Many puts or gets in one call, as `pairmq load` and `pairmq dump` make them.

use checker::Scratch;

use crate::fixture::*;
use crate::reports::asking;

pub type Sent = (MessageDescriptor, String);

impl Application {
    pub fn put_batch(&mut self, messages: &[Sent]) -> usize {
        let messages = messages.iter().map(|(descriptor, data)| (descriptor, data.as_bytes()));
        self.connection.put_batch(self.queue, PutOptions::SYNCPOINT, messages).unwrap()
    }

    /// Empties the queue under syncpoint.
    pub fn get_batches(&mut self) -> Vec<String> {
        let (get, mut got) = (Get::new(GetOptions::SYNCPOINT), Vec::new());
        loop {
            match self.connection.get_batch(self.queue, &get, usize::MAX) {
                Ok(batch) => got.extend(batch.into_iter().map(|message| text(Ok(message)))),
                failed => {
                    assert_eq!(reason(failed), 2033);
                    return got;
                }
            }
        }
    }
}

/// Whatever binding the other tests use.
fn local(manager: &Manager, open: &Open) -> Application {
    let mut connection = Connection::connect_in(manager.home(), Scratch::NAME).unwrap();
    Application { queue: connection.open_with(open).unwrap().queue, connection }
}

fn numbered(descriptor: MessageDescriptor, count: usize) -> Vec<Sent> {
    (0..count).map(|number| (descriptor, format!("{number:1000}"))).collect()
}

fn data(messages: &[Sent]) -> Vec<String> {
    messages.iter().map(|(_, data)| data.clone()).collect()
}

#[test]
fn a_batch_stops_at_the_first_message_that_is_not_plain_or_does_not_fit() {
    let manager = Manager::with_queue("MAXDEPTH(30) MAXMSGL(1000)");
    manager.run_mqsc("DEFINE QREMOTE(ALIAS) RNAME(REPLIES) RQMNAME(OTHER)");
    let mut application = local(&manager, &Open::new("Q", ANY_USE));
    let plain = persistent();
    let oddities = [
        (non_persistent(), String::new()),
        (MessageDescriptor { reply_to_q: Text::truncating("ALIAS"), ..plain }, String::new()),
        (MessageDescriptor { expiry: 0, ..plain }, String::new()),
        (asking(mq::MQRO_COA, plain), String::new()),
        (flagged(MessageDescriptor::MSG_IN_GROUP, plain), String::new()),
        (plain, "x".repeat(1001)),
    ];
    for odd in oddities {
        let mut sent = numbered(plain, 5);
        sent[3] = odd;
        assert_eq!(application.put_batch(&sent), 3, "{:?}", sent[3].0);
        application.commit();
        assert_eq!(application.drain(), data(&sent[..3]));
    }

    let sent = numbered(plain, 40);
    assert_eq!([(); 2].map(|()| application.put_batch(&sent)), [30, 0]);
    assert_eq!(manager.application().drain(), NOTHING);
    application.backout();
    manager.run_mqsc("ALTER QMGR MAXUMSGS(7)");
    assert_eq!([(); 2].map(|()| application.put_batch(&sent)), [7, 0]);
    application.commit();
    manager.run_mqsc("ALTER QLOCAL(Q) PUT(DISABLED)");
    assert_eq!(application.put_batch(&sent), 0);
    assert_eq!(application.drain(), data(&sent[..7]));
}

#[test]
fn a_batch_goes_only_to_a_local_queue_that_is_open_for_it() {
    let manager = Manager::with_queue("");
    for definition in [
        "QLOCAL(OTHER) USAGE(XMITQ)",
        "QREMOTE(FAR) RNAME(Q) RQMNAME(OTHER)",
        "TOPIC(NEWS) TOPICSTR(news)",
        "QALIAS(PRESS) TARGTYPE(TOPIC) TARGET(NEWS)",
        "QALIAS(NEAR) TARGET(Q) DEFPSIST(YES) DEFPRTY(4)",
    ] {
        manager.run_mqsc(&format!("DEFINE {definition}"));
    }
    let sent = numbered(MessageDescriptor::default(), 2);
    for (name, options, taken) in [
        ("FAR", OpenOptions::OUTPUT, 0),
        ("PRESS", OpenOptions::OUTPUT, 0),
        ("Q", OpenOptions::BROWSE, 0),
        ("NEAR", OpenOptions::OUTPUT, 2),
    ] {
        let mut application = local(&manager, &Open::new(name, options));
        assert_eq!(application.put_batch(&sent), taken, "{name}");
        application.commit();
    }
    manager.restart();
    let mut application = manager.application();
    let [one, two] = [(); 2].map(|()| application.get(GetOptions::NONE).unwrap().descriptor);
    assert_eq!((one.priority, one.persistence), (4, MessageDescriptor::PERSISTENT));
    assert_ne!(one.msg_id, two.msg_id);
}

#[test]
fn batches_come_back_from_the_disk_in_order_of_priority() {
    let manager = Manager::with_queue("");
    let mut application = local(&manager, &Open::new("Q", ANY_USE));
    let mut sent = numbered(persistent(), 3000);
    for (number, (descriptor, _)) in sent.iter_mut().enumerate() {
        descriptor.priority = (number % 100 == 0).into();
    }
    let mut rest = &sent[..];
    while !rest.is_empty() {
        let taken = application.put_batch(rest);
        assert_ne!(taken, 0);
        rest = &rest[taken..];
    }
    application.commit();
    manager.restart();
    sent.sort_by_key(|(descriptor, _)| -descriptor.priority);
    assert!(manager.application().get_batches() == data(&sent));
}

#[test]
fn a_batch_leaves_room_in_its_unit_for_its_trigger_messages() {
    let manager = Manager::with_queue("TRIGGER TRIGTYPE(EVERY) INITQ(INIT) PROCESS(P)");
    for command in ["DEFINE QLOCAL(INIT)", "DEFINE PROCESS(P)", "ALTER QMGR MAXUMSGS(10)"] {
        manager.run_mqsc(command);
    }
    let _monitor = manager.using("INIT");
    let mut application = local(&manager, &Open::new("Q", OpenOptions::OUTPUT));
    assert_eq!([(); 2].map(|()| application.put_batch(&numbered(persistent(), 10))), [5, 0]);
}
