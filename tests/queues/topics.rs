//! Publishing: who gets what, and what a topic inherits.

use client::Value;

use crate::topic_fixture::*;

#[test]
fn each_matching_subscription_gets_one_copy() {
    let manager = Manager::with_queue("");
    let by_character = Subscribe::new("price/*s", MANAGED | Options::WILDCARD_CHAR);
    let mut subscribers = ["price/fruit/apples", "price/#", "+/fruit/+", "#/leek", "price"]
        .map(managed)
        .into_iter()
        .chain([by_character])
        .map(|subscribe| manager.subscriber(&subscribe))
        .collect::<Vec<_>>();
    for (topic, descriptor) in
        ["price/fruit/apples", "price/leek"].into_iter().zip(either_persistence())
    {
        manager.publisher(topic).put(descriptor, topic);
    }
    let got: Vec<_> = subscribers.iter_mut().map(|it| it.drain().join(" ")).collect();
    let (apples, both) = ("price/fruit/apples", "price/fruit/apples price/leek");
    assert_eq!(got, [apples, both, apples, "price/leek", "", apples]);
}

#[test]
fn a_copy_has_what_its_subscription_asks_for() {
    let manager = Manager::with_queue("");
    let marked =
        managed("a/#").user_data("<mine>").priority(7).identity([3; 32], Text::truncating("me"));
    let (mut first, subscribed) = manager.subscribing(&marked).unwrap();
    let mut second = manager.subscriber(&managed("a/#").correl_id(Id::NONE));
    let descriptor = MessageDescriptor { correl_id: id(1), priority: 2, ..persistent() };
    manager.publisher("a/b&c").put_properties(descriptor, &colour("red"), "data");
    // What a message says of its subscription outlasts that.
    first.connection.close(subscribed.handle).unwrap();

    let [one, other] =
        [&mut first, &mut second].map(|it| it.get_with(Get::default().with_handle()).unwrap());
    let text = |message: &Message, name| message.properties.get(name).cloned();
    assert_eq!([&one.data, &other.data], [b"data"; 2]);
    assert_eq!(text(&one, "MQTopicString"), Some("a/b&c".into()));
    assert_eq!([&one, &other].map(|it| text(it, "MQSubUserData")), [Some("<mine>".into()), None]);
    assert_eq!((text(&other, "colour"), text(&other, "MQIsRetained")), (Some("red".into()), None));
    let (one, other) = (one.descriptor, other.descriptor);
    assert_eq!((one.correl_id, one.priority), (subscribed.correl_id, 7));
    assert_eq!((one.accounting_token, one.appl_identity_data.to_string()), ([3; 32], "me".into()));
    assert_eq!((other.correl_id, other.priority), (id(1), 2));
    assert_ne!(one.msg_id, other.msg_id);
}

#[test]
fn the_topic_joins_the_header_that_a_get_sees() {
    let manager = Manager::with_queue("");
    let (mut subscriber, mut publisher) =
        (manager.subscriber(&managed("t")), manager.publisher("t"));
    publisher.put(non_persistent(), "bare");
    publisher.put_properties(non_persistent(), &colour("red"), "rich");
    let browse = |options| Get::new(GetOptions::BROWSE_FIRST | options);
    assert_eq!(text(subscriber.get_with(browse(GetOptions::NONE))), "bare");
    for (options, data) in
        [(GetOptions::PROPERTIES_FORCE_MQRFH2, "bare"), (GetOptions::NONE, "rich")]
    {
        let short = subscriber.get_with(Get::new(options).buffer_length(40)).unwrap_err();
        let length = short.truncated().unwrap().data_length;
        let whole = subscriber.get_with(Get::new(options).buffer_length(length)).unwrap();
        let header_bytes = u32::from_le_bytes(whole.data[8..12].try_into().unwrap()) as usize;
        assert_eq!((whole.data.len(), &whole.data[header_bytes..]), (length, data.as_bytes()));
        assert!(String::from_utf8_lossy(&whole.data).contains("<mqps><Top>t</Top></mqps>"));
    }
}

#[test]
fn a_selector_keeps_publications_off_the_queue() {
    let manager = Manager::with_queue("");
    manager.fan_out_to_q(200, "t/#", "SELECTOR('colour = ''red'' AND MQTopicString = ''t/1''')");
    for (topic, name) in [("t/1", "grey"), ("t/1", "red"), ("t/2", "red")] {
        manager.publisher(topic).put_properties(persistent(), &colour(name), name);
    }
    assert_eq!(manager.application().gather(Get::default().with_handle()), ["red"; 200]);
    assert_eq!(reason(manager.subscribing(&managed("t").selector("colour ="))), 2459);
}

#[test]
fn a_unit_of_work_publishes_to_all_or_none() {
    let manager = Manager::with_queue("");
    manager.fan_out_to_q(300, "t", "");
    let (mut publisher, mut application) = (manager.publisher("t"), manager.application());
    for descriptor in either_persistence() {
        publisher.put_in_unit(descriptor, "undone");
        publisher.backout();
        publisher.put_in_unit(descriptor, "done");
        assert_eq!(application.drain(), NOTHING);
        publisher.commit();
        assert_eq!(application.drain(), ["done"; 300]);
    }
    manager.run_mqsc("ALTER QMGR MAXUMSGS(500)");
    publisher.put_in_unit(persistent(), "fits");
    assert_eq!(reason(publisher.put_with(persistent(), PutOptions::SYNCPOINT, "not")), 2024);
    publisher.commit();
    assert_eq!(application.drain(), ["fits"; 300]);
}

#[test]
fn a_full_queue_fails_a_publication_for_all_or_is_passed_over() {
    let manager = Manager::with_queue("MAXDEPTH(199)");
    manager.fan_out_to_q(200, "t", "");
    let (mut publisher, mut application) = (manager.publisher("t"), manager.application());
    assert_eq!(reason(publisher.put_with(persistent(), PutOptions::NONE, "vital")), 2502);
    assert_eq!(manager.count("CURDEPTH"), 0);
    publisher.put(non_persistent(), "spare");
    assert_eq!(application.drain(), ["spare"; 199]);

    manager.run_mqsc("ALTER QMGR DEADQ(SYSTEM.DEAD.LETTER.QUEUE)");
    publisher.put(persistent(), "vital");
    manager.run_mqsc("DEFINE TOPIC(T) TOPICSTR('t') USEDLQ(NO) NPMSGDLV(ALL)");
    assert_eq!(reason(publisher.put_with(non_persistent(), PutOptions::NONE, "all")), 2502);
    drop((publisher, application));
    manager.restart();
    assert_eq!(manager.application().drain(), ["vital"; 199]);
    let mut dead = manager.using("SYSTEM.DEAD.LETTER.QUEUE");
    let letter = dead.get(GetOptions::NONE).unwrap().data;
    assert!(letter.starts_with(b"DLH ") && letter.ends_with(b"vital"));
    assert_eq!(dead.drain(), NOTHING);
}

#[test]
fn a_topic_inherits_from_the_nearest_object_that_says() {
    let manager = Manager::with_queue("");
    manager.run_mqsc("DEFINE TOPIC(A) TOPICSTR('a') DEFPSIST(YES) DEFPRTY(4) DURSUB(NO)");
    manager.run_mqsc("DEFINE TOPIC(B) TOPICSTR('a/b') DEFPRTY(6) WILDCARD(BLOCK)");
    manager.run_mqsc("DEFINE QALIAS(ALIAS) TARGTYPE(TOPIC) TARGET(B) DEFPRTY(1)");
    let [mut broad, mut narrow] = ["a/#", "a/b/#"].map(|it| manager.subscriber(&managed(it)));
    let mut publisher = manager.opening_with(&Open::topic("B", "c", OpenOptions::OUTPUT)).unwrap();
    assert_eq!(publisher.connection.topic_of(publisher.queue), Some("a/b/c"));
    publisher.try_put("below").unwrap();
    let mut aliased = manager.opening_with(&Open::new("ALIAS", OpenOptions::OUTPUT)).unwrap();
    aliased.try_put("opened").unwrap();
    aliased.connection.put1("ALIAS", &mut Default::default(), PutOptions::NONE, b"put1").unwrap();
    let mut next = || narrow.get(GetOptions::NONE).unwrap().descriptor;
    assert_eq!(
        [next(), next(), next()].map(|it| (it.priority, it.persistence)),
        [(6, 1), (1, 0), (1, 0)]
    );
    assert_eq!(broad.drain(), NOTHING);

    assert_eq!(reason(manager.subscribing(&durable("D", "a/b/#"))), 2436);
    manager.run_mqsc("ALTER TOPIC(A) PUB(DISABLED) SUB(DISABLED)");
    assert_eq!(reason(publisher.try_put("no")), 2051);
    assert_eq!(reason(manager.subscribing(&managed("a/x"))), 2503);
    assert!(manager.refusal("DEFINE TOPIC(C) TOPICSTR('a')").contains("topic A has"));
    assert!(manager.refusal("ALTER TOPIC(A) TOPICSTR('z')").contains("cannot be changed"));
}

#[test]
fn a_publisher_can_leave_itself_out_and_hear_that_nobody_listened() {
    let manager = Manager::with_queue("");
    let mut own = manager.subscriber(&managed("t"));
    let (topic, mut descriptor) = (Open::topic("", "t", OpenOptions::OUTPUT), persistent());
    let mut publish = |options| {
        let put = Put::new(options | PutOptions::WARN_IF_NO_SUBS_MATCHED);
        let placed = own.connection.put1_with(&topic, &mut descriptor, &put, b"x").unwrap();
        placed.warning.map(|warning| warning.0)
    };
    assert_eq!([PutOptions::NOT_OWN_SUBS, PutOptions::NONE].map(&mut publish), [Some(2550), None]);
    assert_eq!(own.drain(), ["x"]);
}

#[test]
fn bad_topics_and_options_are_refused() {
    let manager = Manager::with_queue("");
    let open = |object, string: &str, options| {
        reason(manager.opening_with(&Open::topic(object, string, options)))
    };
    assert_eq!(open("NONE", "t", OpenOptions::OUTPUT), 2085);
    assert_eq!(open("", "t", OpenOptions::INPUT_SHARED), 2045);
    assert_eq!(open("", &"t".repeat(10_241), OpenOptions::OUTPUT), 2425);
    assert_eq!(open("", &"/".repeat(256), OpenOptions::OUTPUT), 2425);
    let grouped = flagged(MessageDescriptor::MSG_IN_GROUP, persistent());
    assert_eq!(reason(manager.publisher("t").put_with(grouped, PutOptions::NONE, "x")), 2417);
    assert_eq!(reason(manager.application().put_with(persistent(), PutOptions::RETAIN, "x")), 2046);
    assert_eq!(reason(manager.application().close(CloseOptions::KEEP_SUB)), 2045);

    let longest = "&".repeat(10_240);
    let subscribe = durable(&longest, &longest)
        .user_data(&longest)
        .selector(&format!("a <> '{}'", &longest[9..]));
    let mut subscriber = manager.subscriber(&subscribe);
    let mut properties = Properties::new();
    properties.set("a", "b").unwrap();
    manager.publisher(&longest).put_properties(persistent(), &properties, "x");
    let got = subscriber.get_with(Get::default().with_handle()).unwrap();
    assert_eq!(got.properties.get("MQTopicString"), Some(&Value::from(&*longest)));
    assert!(manager.run_mqsc("DISPLAY SUB(*) ALL").contains(&longest));
}

#[test]
fn the_last_retained_publication_of_each_topic_reaches_a_new_subscriber() {
    let manager = Manager::with_queue("");
    manager.retain("r/1", persistent(), "old");
    manager.retain("r/1", persistent(), "one");
    manager.retain("r/2", non_persistent(), "two");
    manager.retain("s", persistent(), "other");
    let mut undecided = manager.publisher("r/1");
    undecided.put_with(persistent(), PutOptions::RETAIN | PutOptions::SYNCPOINT, "undone").unwrap();
    let mut subscriber = manager.subscriber(&managed("r/#"));
    undecided.backout();
    let first = subscriber.get_with(Get::default().with_handle()).unwrap();
    assert_eq!(
        (&first.data[..], first.properties.get("MQIsRetained")),
        (&b"one"[..], Some(&true.into()))
    );
    assert_eq!(subscriber.drain(), ["two"]);
    let only_new = Subscribe::new("r/#", MANAGED | Options::NEW_PUBLICATIONS_ONLY);
    assert_eq!(manager.subscriber(&only_new).drain(), NOTHING);

    drop((subscriber, undecided));
    manager.restart();
    // The selector needs the bodies, which are only on the disk now.
    assert_eq!(manager.subscriber(&managed("#").selector("MQTopicString <> 's'")).drain(), ["one"]);
    manager.run_mqsc("CLEAR TOPICSTR('r/1') CLRTYPE(RETAINED)");
    manager.restart();
    assert_eq!(manager.subscriber(&managed("#")).drain(), ["other"]);
}

#[test]
fn publications_on_request_come_only_when_asked_for() {
    let manager = Manager::with_queue("");
    let on_request = Subscribe::new("r/#", MANAGED | Options::PUBLICATIONS_ON_REQUEST);
    let (mut subscriber, Subscribed { handle, .. }) = manager.subscribing(&on_request).unwrap();
    assert_eq!(reason(subscriber.connection.request_publications(handle, false)), 2437);
    let mut connection = manager.connect().unwrap();
    for number in 0..300 {
        let topic = Open::topic("", &format!("r/{number}"), OpenOptions::OUTPUT);
        connection
            .put1_with(&topic, &mut non_persistent(), &Put::new(PutOptions::RETAIN), b"x")
            .unwrap();
    }
    assert_eq!(subscriber.drain(), NOTHING);
    assert_eq!(subscriber.connection.request_publications(handle, false).unwrap(), 300);
    assert_eq!(subscriber.drain(), ["x"; 300]);
    assert_eq!(
        manager.run_mqsc("DISPLAY TPSTATUS('r/#') RETAINED").matches("RETAINED(YES)").count(),
        300
    );
}

#[test]
fn a_copy_for_a_remote_queue_leaves_with_its_topic() {
    let manager = Manager::with_queue("USAGE(XMITQ)");
    manager.run_mqsc("DEFINE QREMOTE(FAR) RNAME(THERE) RQMNAME(QM2) XMITQ(Q)");
    manager.run_mqsc("DEFINE SUB(S) TOPICSTR('t') DEST(FAR)");
    manager.publisher("t").put(persistent(), "data");
    let got = manager.application().get(GetOptions::NONE).unwrap();
    let text = String::from_utf8_lossy(&got.data);
    assert!(text.starts_with("XQH ") && text.contains("<Top>t</Top>") && text.ends_with("data"));
    assert_eq!(got.data_length, got.data.len());
}

#[test]
fn the_topic_joins_a_publishers_own_header_in_either_byte_order() {
    let manager = Manager::with_queue("");
    let selecting = managed("t").selector("MQTopicString = 't'");
    let (mut subscriber, mut publisher) = (manager.subscriber(&selecting), manager.publisher("t"));
    let [version, length, encoding, ccsid, flags, folder] =
        [2, 48, 273, 1208, 0, 8].map(i32::to_be_bytes);
    let parts: [&[u8]; 10] = [
        b"RFH ",
        &version,
        &length,
        &encoding,
        &ccsid,
        b"MQSTR   ",
        &flags,
        &ccsid,
        &folder,
        b"<a>b</a>data",
    ];
    let format = Text::truncating("MQHRF2");
    publisher.put(MessageDescriptor { format, encoding: 273, ..persistent() }, parts.concat());
    let whole =
        subscriber.get(GetOptions::BROWSE_FIRST | GetOptions::PROPERTIES_FORCE_MQRFH2).unwrap();
    let header_bytes = u32::from_be_bytes(whole.data[8..12].try_into().unwrap()) as usize;
    assert_eq!((&whole.data[header_bytes..], whole.data_length), (&b"data"[..], header_bytes + 4));
    let apart = subscriber.get_with(Get::default().with_handle()).unwrap();
    assert_eq!(
        (apart.data, apart.properties.get("MQTopicString")),
        (parts.concat(), Some(&"t".into()))
    );
}
