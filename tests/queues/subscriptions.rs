//! The life of a subscription, through MQSUB and MQSC.

use crate::topic_fixture::*;

fn managed_queues(manager: &Manager) -> usize {
    manager.run_mqsc("DISPLAY QLOCAL(SYSTEM.*)").matches("SYSTEM.MANAGED.").count()
}

#[test]
fn a_durable_subscription_collects_while_it_is_closed_and_across_a_restart() {
    let manager = Manager::with_queue("");
    let (first, made) = manager.subscribing(&durable("it's mine", "t/#").user_data("u")).unwrap();
    assert_eq!(reason(manager.subscribing(&durable("it's mine", "t/#"))), 2432);
    assert_eq!(reason(manager.subscribing(&resumed("it's mine"))), 2429);
    assert!(manager.refusal("DELETE SUB('it''s mine')").starts_with("AMQ8148E"));
    first.connection.disconnect().unwrap();
    manager.publisher("t/1").put(persistent(), "kept");
    manager.publisher("t/2").put(non_persistent(), "not");
    manager.restart();
    manager.publisher("t/3").put(non_persistent(), "new");

    let (mut second, found) = manager.subscribing(&resumed("it's mine")).unwrap();
    assert_eq!((&*found.topic, &*found.user_data, found.correl_id), ("t/#", "u", made.correl_id));
    let kept = second.get_with(Get::default().with_handle()).unwrap();
    assert_eq!(
        (&kept.data[..], kept.properties.get("MQSubUserData")),
        (&b"kept"[..], Some(&"u".into()))
    );
    assert_eq!(second.drain(), ["new"]);
    second.connection.close_with(found.handle, CloseOptions::REMOVE_SUB).unwrap();
    manager.restart();
    assert_eq!(reason(manager.subscribing(&resumed("it's mine"))), 2428);
    assert_eq!(managed_queues(&manager), 0);
}

#[test]
fn a_non_durable_subscription_and_its_queue_go_with_their_handles() {
    let manager = Manager::with_queue("");
    let (mut closing, Subscribed { handle, .. }) = manager.subscribing(&managed("t")).unwrap();
    let dying = manager.subscriber(&managed("t"));
    let mut publisher = manager.publisher("t");
    publisher.put(persistent(), "before");
    assert_eq!(reason(closing.connection.close_with(handle, CloseOptions::KEEP_SUB)), 2045);
    closing.connection.close(handle).unwrap();
    publisher.put(persistent(), "after");
    assert_eq!(closing.drain(), ["before"]);
    assert_eq!(managed_queues(&manager), 2);
    closing.close(CloseOptions::NONE).unwrap();
    drop(dying);
    eventually("the managed queues to go", || managed_queues(&manager) == 0);
    assert!(manager.run_mqsc("DISPLAY PUBSUB").contains("SUBCOUNT(0)"));
}

#[test]
fn an_alteration_changes_the_destination_but_not_the_topic() {
    let manager = Manager::with_queue("");
    manager.run_mqsc("DEFINE QLOCAL(R)");
    let (mut first, mut second) = (manager.application(), manager.using("R"));
    let own = |topic, options, queue| Subscribe::new(topic, options).name("S").destination(queue);
    let creation = own("t", Options::CREATE | Options::DURABLE, first.queue);
    let handle = first.connection.subscribe(&creation).unwrap().handle;
    first.connection.close(handle).unwrap();
    manager.publisher("t").put(persistent(), "one");

    let (alter, queue) = (Options::ALTER | Options::DURABLE, second.queue);
    for (request, refusal) in [
        (own("u", alter, queue), mq::MQRC_TOPIC_NOT_ALTERABLE),
        (own("", Options::ALTER, queue), mq::MQRC_DURABILITY_NOT_ALTERABLE),
        (own("", alter, queue).selector("a = 1"), mq::MQRC_SELECTOR_NOT_ALTERABLE),
        (own("", alter, Queue::from_number(77)), mq::MQRC_HOBJ_ERROR),
        (own("", alter, queue).priority(10), mq::MQRC_PRIORITY_ERROR),
        (own("", alter, queue).name(""), mq::MQRC_SUB_NAME_ERROR),
    ] {
        assert_eq!(reason(second.connection.subscribe(&request)), refusal);
    }
    second.connection.subscribe(&own("t", alter, queue)).unwrap();
    manager.publisher("t").put(persistent(), "two");
    assert_eq!([first.drain(), second.drain()], [["one"], ["two"]]);
}

#[test]
fn a_subscription_expires() {
    let manager = Manager::with_queue("");
    drop(manager.subscriber(&durable("BRIEF", "t").expiry(1)));
    drop(manager.subscriber(&durable("LONG", "t").expiry(36_000)));
    eventually("the subscription to expire", || managed_queues(&manager) == 1);
    manager.restart();
    assert_eq!(manager.subscribing(&resumed("LONG")).unwrap().1.expiry, 36_000);
    assert_eq!(reason(manager.subscribing(&resumed("BRIEF"))), 2428);
}

#[test]
fn mqsc_defines_shows_alters_and_deletes_subscriptions() {
    let manager = Manager::with_queue("");
    manager.run_mqsc("DEFINE TOPIC(T) TOPICSTR('a')");
    manager.run_mqsc("DEFINE SUB(S) TOPICOBJ(T) TOPICSTR('b/#') DEST(Q)");
    manager.run_mqsc("DEFINE SUB(M) TOPICSTR('a/b') DESTCLAS(MANAGED)");
    manager.run_mqsc("DEFINE SUB(M) TOPICSTR('a/b') DESTCLAS(MANAGED) PUBPRTY(3) REPLACE");
    manager.run_mqsc("ALTER SUB(S) PSPROP(NONE)");
    for (command, cause) in [
        ("DEFINE SUB(S) TOPICSTR('x') DEST(Q)", "already exists"),
        ("DEFINE SUB(X) TOPICSTR('x')", "needs DEST"),
        ("DEFINE SUB(X) DEST(Q)", "needs TOPICSTR"),
        ("DEFINE SUB(X) TOPICSTR('x') DEST(NONE)", "NONE not found"),
        ("DEFINE SUB(X) TOPICSTR('x') DEST(Q) SELECTOR('a =')", "selection string"),
        ("DEFINE SUB(X) TOPICSTR('x') DEST(Q) SUBLEVEL(5)", "not supported"),
        ("ALTER SUB(S) TOPICSTR('x')", "cannot be changed"),
        ("DISPLAY SUB(X)", "not found"),
    ] {
        assert!(
            manager.refusal(command).contains(cause),
            "{command}: {}",
            manager.refusal(command)
        );
    }
    manager.restart();
    let mut publisher = manager.publisher("a/b");
    publisher.put(persistent(), "x");
    assert!(
        manager.application().get_with(Get::default().with_handle()).unwrap().properties.is_empty()
    );
    let mut subscriber = manager.subscriber(&resumed("M"));
    assert_eq!(subscriber.get(GetOptions::NONE).unwrap().descriptor.priority, 3);

    for (command, shown) in [
        ("DISPLAY SUB(S)", &["TOPICSTR(a/b/#)", "SUBTYPE(ADMIN)", "DURABLE(YES)"][..]),
        ("DISPLAY SUB(S) DISTYPE(DEFINED)", &["TOPICSTR(b/#)", "TOPICOBJ(T)"]),
        ("DISPLAY SUB(*) DURABLE(YES)", &["SUB(S)", "SUB(M)", "SUB(SYSTEM.DEFAULT.SUB)"]),
        ("DISPLAY SBSTATUS(M)", &["NUMMSGS(1)"]),
        (
            "DISPLAY TPSTATUS('a/+')",
            &["TOPICSTR(a/b)", "SUBCOUNT(2)", "PUBCOUNT(1)", "PUB(ENABLED)"],
        ),
        ("DISPLAY TPSTATUS('a/b') TYPE(SUB)", &["NUMMSGS(1)"]),
        ("DISPLAY TPSTATUS('#') TYPE(PUB)", &["ACTCONN("]),
        ("DISPLAY PUBSUB", &["STATUS(ACTIVE)", "SUBCOUNT(2)"]),
    ] {
        let text = manager.run_mqsc(command);
        assert!(shown.iter().all(|cell| text.contains(cell)), "{command}: {text}");
    }
    let listing = manager.run_mqsc("DISPLAY SUB(S) SUBID");
    let id = &listing.split_once("SUBID(").unwrap().1[..48];
    assert!(manager.run_mqsc(&format!("DISPLAY SUB SUBID({id})")).contains("DEST(Q)"));
    manager.run_mqsc(&format!("DELETE SUB SUBID({id})"));
    publisher.put(persistent(), "y");
    assert_eq!(manager.count("CURDEPTH"), 0);
}

#[test]
fn a_provided_remote_queue_keeps_its_transmission_queue() {
    let manager = Manager::with_queue("USAGE(XMITQ)");
    manager.run_mqsc("DEFINE QREMOTE(FAR) RNAME(THERE) RQMNAME(QM2) XMITQ(Q)");
    manager.run_mqsc("DEFINE QREMOTE(WAY) RQMNAME(QM2) XMITQ(Q)");
    let mut connection = manager.connect().unwrap();
    let by_alias = Open::new("THERE", OpenOptions::OUTPUT).on_queue_manager("WAY");
    for open in [Open::new("FAR", OpenOptions::OUTPUT), by_alias] {
        let queue = connection.open_with(&open).unwrap().queue;
        connection.subscribe(&Subscribe::new("t", Options::CREATE).destination(queue)).unwrap();
    }
    manager.publisher("t").put(persistent(), "data");
    assert_eq!(manager.count("CURDEPTH"), 2);
}

#[test]
fn a_copy_on_a_queue_that_the_subscriber_chose_is_not_the_publishers() {
    let manager = Manager::with_queue("");
    let (mut chooser, mut other) = (manager.application(), manager.subscriber(&managed("t")));
    let subscribe = Subscribe::new("t", Options::CREATE).destination(chooser.queue);
    chooser.connection.subscribe(&subscribe).unwrap();
    let own = chooser.try_put("own").unwrap().user_identifier;
    assert_eq!(chooser.drain(), ["own"]);
    let topic = Open::topic("", "t", OpenOptions::OUTPUT | OpenOptions::SET_IDENTITY_CONTEXT);
    let boss = Text::truncating("boss");
    let descriptor = MessageDescriptor { user_identifier: boss, ..persistent() };
    let mut publisher = manager.opening_with(&topic).unwrap();
    publisher.put_with(descriptor, PutOptions::SET_IDENTITY_CONTEXT, "order").unwrap();
    let user = |it: &mut Application| it.get(GetOptions::NONE).unwrap().descriptor.user_identifier;
    assert_eq!([user(&mut chooser), user(&mut other)], [own, boss]);
}

#[test]
fn costly_patterns_are_matched_over_several_slices() {
    let manager = Manager::with_queue("");
    manager.fan_out_to_q(5, &format!("t/*{}", "a".repeat(200)), "WSCHEMA(CHAR)");
    manager.publisher(&format!("t/{}", "a".repeat(2000))).put(persistent(), "x");
    assert_eq!(manager.application().drain(), ["x"; 5]);
}
