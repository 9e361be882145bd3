//! Putting, getting, browsing, listing and publishing, checked against the MQI.

use client::{
    Get, GetOptions, Id, Message, MessageDescriptor as Md, OpenOptions, Properties, Put,
    PutOptions, Text, Value,
};
use serde_json::json;

use crate::fixture::{MESSAGE, Reply, Request, Site};

fn path(version: u8, rest: &str) -> String {
    format!("/ibmmq/rest/v{version}/messaging/qmgr/QM1/{rest}")
}

fn post(site: &Site, version: u8, text: &str) -> Request {
    site.admin("POST", &path(version, "queue/Q/message")).body("text/plain", text)
}

fn take(site: &Site, version: u8, query: &str) -> Reply {
    site.admin("DELETE", &path(version, &format!("queue/Q/message?{query}"))).send()
}

fn browse_by_mqi(site: &Site) -> Message {
    let mut connection = site.manager.connect().unwrap();
    let queue = connection.open("Q", OpenOptions::BROWSE).unwrap();
    let get = Get::new(GetOptions::BROWSE_FIRST | GetOptions::PROPERTIES_IN_HANDLE).with_handle();
    connection.get(queue, &get).unwrap()
}

fn put_by_mqi(site: &Site, mut descriptor: Md, properties: &Properties, data: &[u8]) {
    let mut connection = site.manager.connect().unwrap();
    let queue = connection.open("Q", OpenOptions::OUTPUT).unwrap();
    let put = Put::new(PutOptions::NONE).properties(properties);
    connection.put_with(queue, &mut descriptor, &put, data).unwrap();
}

fn hex(id: Id) -> String {
    format!("{id:?}").to_lowercase()
}

#[test]
fn each_version_has_ibms_defaults() {
    let site = Site::start();
    site.mqsc("DEFINE QLOCAL(Q) DEFPSIST(YES) DEFPRTY(7) DEFPRESP(ASYNC) DEFREADA(YES)");
    for (version, prefix, priority) in [(1, "", 4), (2, "", 4), (3, "ID:", 7)] {
        let put = post(&site, version, "grüß dich").send().expect(201);
        let md = browse_by_mqi(&site).descriptor;
        assert_eq!((md.format, md.coded_char_set_id), (Md::FORMAT_STRING, 1208));
        assert_eq!((md.persistence, md.priority, md.expiry), (Md::NOT_PERSISTENT, priority, -1));
        let id = format!("{prefix}{}", hex(md.msg_id));
        assert_eq!(put.header("ibm-mq-md-messageId"), Some(&*id));

        for method in ["GET", "DELETE"] {
            let got = site.admin(method, &path(version, "queue/Q/message")).send().expect(200);
            assert_eq!(got.text(), "grüß dich");
            assert_eq!(got.header("content-type"), Some("text/plain;charset=utf-8"));
            let names = ["messageId", "persistence", "expiry", "priority", "correlationId"];
            let values = names.map(|name| got.header(&format!("ibm-mq-md-{name}")).unwrap_or("-"));
            let priority = if version == 3 { "7" } else { "-" };
            assert_eq!(values, [&id, "nonPersistent", "unlimited", priority, "-"]);
        }
        take(&site, version, "wait=1").expect(204);
    }
}

#[test]
fn headers_reach_the_descriptor_and_come_back() {
    let site = Site::with_queue();
    let properties = r#"b;true;boolean,d;1.5;double,i;-7;integer,s;" a\",b;\\ü ";string"#;
    let headers = [
        ("ibm-mq-md-persistence", "persistent"),
        ("ibm-mq-md-priority", "9"),
        ("ibm-mq-md-replyTo", "ANSWERS@QM2"),
        ("ibm-mq-md-correlationId", "order 17"),
        ("ibm-mq-usr", properties),
    ];
    let put = headers.iter().fold(post(&site, 3, ""), |put, (name, value)| put.header(name, value));
    let put = put.header("ibm-mq-md-expiry", "3600000").header("ibm-mq-usr", "t; 3 ; byte");
    put.send().expect(201);

    let Message { descriptor: md, properties: stored, .. } = browse_by_mqi(&site);
    assert_eq!((md.persistence, md.priority), (Md::PERSISTENT, 9));
    assert_eq!(md.reply_to_q.to_string() + &md.reply_to_q_mgr.to_string(), "ANSWERSQM2");
    assert!(md.correl_id.0.starts_with(b"order 17\0") && (30_000..=36_000).contains(&md.expiry));
    assert_eq!(stored.get("s"), Some(&Value::from(" a\",b;\\ü ")));
    assert_eq!((stored.get("i"), stored.get("t")), (Some(&Value::Int32(-7)), Some(&3_i8.into())));

    let old = site.admin("GET", &path(2, "queue/Q/message")).send().expect(200);
    assert_eq!(old.header("ibm-mq-md-correlationId"), Some(&*hex(md.correl_id)));
    assert_eq!((old.header("ibm-mq-usr"), old.text()), (None, String::new()));

    let got = take(&site, 3, "").expect(200);
    headers[..4].iter().for_each(|(name, value)| assert_eq!(got.header(name), Some(*value)));
    assert_eq!(got.header("ibm-mq-usr"), Some(&*format!("{properties},t;3;byte")));
    let left: u32 = got.header("ibm-mq-md-expiry").unwrap().parse().unwrap();
    assert!((3_000_000..=3_600_000).contains(&left));
    site.wait_for_status("UNCOM(NO)");
    take(&site, 3, "").expect(204);
}

#[test]
fn ids_select_in_gets_and_lists() {
    let site = Site::with_queue();
    let (digits, long) = (format!("ID:{}", "ab".repeat(24)), "it's".repeat(7));
    let correlations = [&digits, "short", &format!("{long}1"), &format!("{long}2"), ""];
    let ids = correlations.map(|correlation| {
        let put = post(&site, 3, correlation).header("ibm-mq-md-correlationId", correlation);
        put.send().expect(201).header("ibm-mq-md-messageId").unwrap().to_owned()
    });
    let list = |query: &str| {
        let reply = site.admin("GET", &path(3, &format!("queue/Q/messagelist?{query}"))).send();
        reply.expect(200).json()["messages"].as_array().unwrap().clone()
    };
    let entry =
        |at| json!({"messageId": ids[at], "correlationId": correlations[at], "format": "MQSTR"});
    assert_eq!(list("limit=2"), [entry(0), entry(1)]);
    assert_eq!(list(&format!("correlationId={long}2")), [entry(3)]);
    assert_eq!(list("")[4], json!({"messageId": ids[4], "format": "MQSTR"}));

    take(&site, 3, &format!("messageId={}&correlationId=short", ids[0])).expect(204);
    assert_eq!(take(&site, 3, &format!("correlationId={long}2")).text(), correlations[3]);
    assert_eq!(take(&site, 3, &format!("messageId={}", ids[2])).text(), correlations[2]);
    assert_eq!(take(&site, 3, "correlationId=short").text(), "short");
    assert_eq!(take(&site, 1, &format!("correlationId={}", "AB".repeat(24))).text(), digits);

    (0..11).for_each(|_| _ = post(&site, 3, "more").send().expect(201));
    assert_eq!(list("").len(), 10);
    site.mqsc("ALTER QLOCAL(Q) GET(DISABLED)");
    assert!(list("").is_empty());
    assert_eq!(take(&site, 3, "").refusal(500, "MQWB0004E"), 2016);
}

#[test]
fn text_is_converted_and_anything_else_stays_on_its_queue() {
    let site = Site::with_queue();
    let (text, mut properties) =
        (Md { format: Md::FORMAT_STRING, ..Md::default() }, Properties::new());
    properties.set("note", "one\r\nx-forged: 1").unwrap();
    put_by_mqi(&site, Md { coded_char_set_id: 37, ..text }, &properties, b"\xC8\x89\x51");
    let got = take(&site, 3, "").expect(200);
    assert_eq!((got.text(), got.header("x-forged")), ("Hié".to_owned(), None));

    properties.set("note", "x".repeat(70_000)).unwrap();
    let unfit = [
        (Md { format: Text::BLANK, ..text }, &Properties::new(), &b"bytes"[..]),
        (text, &Properties::new(), b"\xFF"),
        (text, &properties, b"fine"),
    ];
    for (descriptor, properties, data) in unfit {
        site.wait_for_status("UNCOM(NO)");
        put_by_mqi(&site, descriptor, properties, data);
        site.admin("GET", MESSAGE).send().refusal(501, "MQWB0309E");
        take(&site, 3, "").refusal(501, "MQWB0309E");
        assert_eq!(browse_by_mqi(&site).data, data);
        let mut connection = site.manager.connect().unwrap();
        let queue = connection.open("Q", OpenOptions::INPUT_SHARED).unwrap();
        connection.get(queue, &Get::default()).unwrap();
    }
}

#[test]
fn bad_requests_are_refused_and_change_nothing() {
    let site = Site::start();
    site.mqsc("DEFINE QLOCAL(Q) MAXDEPTH(1) MAXMSGL(200)");
    let headers = [
        ("ibm-mq-md-expiry", "-1"),
        ("ibm-mq-md-expiry", "99999999901"),
        ("ibm-mq-md-persistence", "yes"),
        ("ibm-mq-md-priority", "10"),
        ("ibm-mq-md-replyTo", "A B@C"),
        ("ibm-mq-md-correlationId", "ID:12"),
        ("ibm-mq-md-correlationId", &"x".repeat(257)),
        ("ibm-mq-usr", "a;\"open;string"),
        ("ibm-mq-usr", "a;300;byte"),
        ("ibm-mq-usr", "a;1e100;float"),
        ("ibm-mq-usr", "a;1;colour"),
        ("ibm-mq-usr", "Root.MQMD.UserIdentifier;\"mqm\";string"),
        ("ibm-mq-usr", "JMSType;\"x\";string"),
    ];
    for (name, value) in headers {
        post(&site, 3, "one").header(name, value).send().refusal(400, "MQWB0302E");
    }
    let put = || site.admin("POST", MESSAGE);
    put().send().refusal(415, "MQWB0107E");
    put().body("application/octet-stream", "one").send().refusal(415, "MQWB0107E");
    put().body("text/plain; charset=iso-8859-1", "one").send().refusal(415, "MQWB0107E");
    put().body("text/plain", b"\xFF").send().refusal(400, "MQWB0107E");
    assert_eq!(post(&site, 3, &"x".repeat(201)).send().refusal(400, "MQWB0107E"), 2030);
    put().body("Application/JSON; Charset=\"UTF-8\"", "{}").send().expect(201);
    assert_eq!(post(&site, 3, "two").send().refusal(500, "MQWB0004E"), 2053);

    let zeros = format!("messageId={}", "0".repeat(48));
    for query in ["messageID=1", "wait=-1", "messageId=12", "correlationId=", &zeros] {
        take(&site, 3, query).expect(400);
    }
    let other = |path: &str| site.admin("DELETE", path).send();
    assert_eq!(other(&MESSAGE.replace("/Q/", "/q/")).refusal(404, "MQWB0037E"), 2085);
    assert_eq!(other(&MESSAGE.replace("QM1", "QM2")).refusal(404, "MQWB0009E"), 2058);
    assert_eq!(take(&site, 3, "").text(), "{}");
}

#[test]
fn a_model_queue_is_refused_and_makes_no_queue() {
    let site = Site::start();
    site.mqsc("DEFINE QMODEL(Q) DEFTYPE(PERMDYN)");
    let before = site.mqsc("DISPLAY QUEUE(*)");
    for (method, resource) in [("GET", "message"), ("DELETE", "message"), ("GET", "messagelist")] {
        let reply = site.admin(method, &path(3, &format!("queue/Q/{resource}"))).send();
        assert_eq!(reply.refusal(400, "MQWB0107E"), 2011);
    }
    assert_eq!(post(&site, 3, "one").send().refusal(400, "MQWB0107E"), 2057);
    assert_eq!(site.mqsc("DISPLAY QUEUE(*)"), before);
}

#[test]
fn a_publication_reaches_its_subscriber() {
    let site = Site::start();
    site.mqsc("DEFINE QLOCAL('A/B')");
    site.mqsc("DEFINE SUB(S) TOPICSTR('prices/ü x/message') DEST('A/B')");
    let publish = |version, topic: &str| {
        site.admin("POST", &path(version, &format!("topic/{topic}")))
            .body("text/xml", "<a/>")
            .send()
    };
    publish(2, "prices/%C3%BC%20x/message/message").expect(201);
    publish(3, "prices%2F%C3%BC%20x%2Fmessage/message").expect(201);
    publish(3, "nobody/message").expect(201);
    publish(3, "prices").refusal(404, "MQWB0116E");
    let get = site.admin("DELETE", &path(3, "queue/A%2FB/message"));
    assert_eq!([(); 3].map(|()| get.send().text()), ["<a/>", "<a/>", ""]);
}
