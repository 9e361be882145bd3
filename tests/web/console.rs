//! The console's files and private routes. `interop/test_console.py` uses them from a browser.

use std::fs;
use std::ops::ControlFlow;
use std::path::Path;

use checker::{Role, wait_until};
use client::{MessageDescriptor, Open, OpenOptions, Properties, Put, PutOptions, Text};
use serde_json::{Value, json};

use crate::fixture::{ADMIN, APP, PASSWORD, Site};

fn api(route: &str) -> String {
    format!("/console/api/{route}")
}

fn fetch(site: &Site, route: &str) -> Value {
    site.admin("GET", &api(route)).send_until_served().expect(200).json()
}

fn column(list: &Value, name: &str) -> Vec<Value> {
    list.as_array().unwrap().iter().map(|item| item[name].clone()).collect()
}

fn with_queue() -> Site {
    let site = Site::start();
    site.mqsc("DEFINE QLOCAL(Q)");
    site
}

fn put(site: &Site, mut descriptor: MessageDescriptor, properties: &Properties, data: &[u8]) {
    let (open, put) = (Open::new("Q", OpenOptions::OUTPUT), Put::new(PutOptions::NONE));
    let mut connection = site.manager.connect().unwrap();
    connection.put1_with(&open, &mut descriptor, &put.properties(properties), data).unwrap();
    connection.disconnect().unwrap();
}

fn put_numbers(site: &Site, count: usize) {
    let mut connection = site.manager.connect().unwrap();
    for number in 0..count {
        let (mut descriptor, data) = (MessageDescriptor::default(), number.to_string());
        connection.put1("Q", &mut descriptor, PutOptions::NONE, data.as_bytes()).unwrap();
    }
    connection.disconnect().unwrap();
}

#[test]
fn every_asset_is_served_under_the_policy_and_the_entrances_lead_to_them() {
    let site = Site::start();
    let assets = Path::new(env!("CARGO_MANIFEST_DIR")).join("web/assets");
    let mut folders = vec![assets.clone()];
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() {
                folders.push(path);
            } else if path.extension().is_some_and(|extension| extension != "json") {
                let name = path.strip_prefix(&assets).unwrap().to_str().unwrap();
                let url = format!("/console/{}", name.replace("index.html", ""));
                let reply = site.request("GET", &url).send();
                assert!(reply.body == fs::read(&path).unwrap(), "{name} is not embedded");
                let policy = reply.header("content-security-policy").unwrap();
                assert!(policy.starts_with("default-src 'none';") && !policy.contains("unsafe"));
            }
        }
    }
    for entrance in ["/", "/ibmmq/console", "/ibmmq/console/", "/console"] {
        let reply = site.request("GET", entrance).send().expect(307);
        assert_eq!(reply.header("location"), Some("/console/"));
    }
}

#[test]
fn a_user_sees_and_does_only_what_their_authority_allows() {
    let site = with_queue();
    site.mqsc("DEFINE QLOCAL(SECRET)");
    put_numbers(&site, 1);
    let primary = site.manager.pid("amqzxma0", Role::Primary).unwrap();
    let body = json!({"queue": "Q", "primary": primary, "script": "DELETE QLOCAL(SECRET)"});
    let reads = ["overview", "log", "queues?name=Q", "messages?queue=Q", "message?queue=Q"];
    for route in reads.map(api) {
        site.request("GET", &route).send().expect(401);
        site.app("GET", &route).send().expect(403);
    }
    for route in ["switch", "clear", "download", "mqsc"].map(api) {
        let without_csrf = site.request("POST", &route).user(ADMIN, PASSWORD);
        without_csrf.json(body.clone()).send().refusal(401, "MQWB0100E");
        let refused = site.app("POST", &route).json(body.clone()).send();
        assert!(refused.status == 403 || refused.text().contains("AMQ8135E"), "{route}");
    }
    assert_eq!(site.request("GET", &api("session")).send().json(), Value::Null);
    let as_app = |route| site.app("GET", &api(route)).send_until_served().expect(200).json();
    assert_eq!(as_app("session")["is_administrator"], false);
    assert_eq!(as_app("queues")["queues"], json!([]));

    site.mqsc(&format!("SET AUTHREC OBJTYPE(QMGR) PRINCIPAL('{APP}') AUTHADD(DSP)"));
    site.mqsc(&format!("SET AUTHREC PROFILE(Q) OBJTYPE(QUEUE) PRINCIPAL('{APP}') AUTHADD(DSP)"));
    assert_eq!(as_app("overview")["status"]["controller_epoch"], 1);
    let queues = &as_app("queues")["queues"];
    assert_eq!([column(queues, "name"), column(queues, "depth")], [[json!("Q")], [json!(1)]]);
    site.app("GET", &api("messages?queue=Q")).send().expect(403);
    site.app("POST", &api("switch")).json(body).send().expect(403);
    site.mqsc("DISPLAY QLOCAL(SECRET)");
}

#[test]
fn asking_twice_for_a_switchover_switches_once_and_is_logged() {
    let site = Site::start();
    let body = json!({"primary": site.manager.pid("amqzxma0", Role::Primary).unwrap()});
    for _ in 0..2 {
        site.admin("POST", &api("switch")).json(body.clone()).send_until_served().expect(202);
        let takeovers = wait_until("the takeover", || {
            let takeovers = &fetch(&site, "overview")["history"]["takeovers"];
            Some(column(takeovers, "is_switchover")).filter(|list| !list.is_empty())
        });
        assert_eq!(takeovers.unwrap(), [true]);
        assert_eq!(site.manager.wait_protected().unwrap().controller_epoch, 2);
    }
    let is_the_request = |text: &Value| text.as_str().unwrap().starts_with("'admin' asks");
    let find = || column(&fetch(&site, "log"), "text").into_iter().find(is_the_request);
    wait_until("the log's line", find).unwrap();
}

#[test]
fn pages_follow_each_other_and_start_again_once_their_messages_have_gone() {
    let site = with_queue();
    put_numbers(&site, 30);
    let first = fetch(&site, "messages?queue=Q");
    let place = format!("?queue=Q&token={}", first["next"].as_str().unwrap());
    let second = fetch(&site, &format!("messages{place}"));
    let texts = [&first, &second].map(|page| column(&page["messages"], "text")).concat();
    assert_eq!(texts, Vec::from_iter((0..30).map(|number| json!(number.to_string()))));
    assert_eq!((&second["next"], &second["has_moved_on"]), (&Value::Null, &json!(false)));
    assert_eq!(fetch(&site, &format!("message{place}"))["hex"], "3235");

    site.admin("POST", &api("clear")).json(json!({"queue": "Q"})).send().expect(204);
    put_numbers(&site, 1);
    let again = fetch(&site, &format!("messages{place}"));
    assert_eq!(
        (column(&again["messages"], "text"), &again["has_moved_on"]),
        (vec![json!("0")], &json!(true))
    );
    site.admin("GET", &api(&format!("message{place}"))).send().expect(404);
    site.admin("GET", &api("messages?queue=Q&token=12")).send().expect(400);
    site.admin("POST", &api("clear")).json(json!({"queue": "Q') X('"})).send().expect(400);
}

#[test]
fn looking_at_a_model_queue_makes_no_queue() {
    let site = Site::start();
    site.mqsc("DEFINE QMODEL(MODEL) DEFTYPE(PERMDYN)");
    let before = site.mqsc("DISPLAY QUEUE(*)");
    let refusal = site.admin("GET", &api("messages?queue=MODEL")).send().json();
    assert_eq!(refusal["error"][0]["reasonCode"], libmqm_sys::MQRC_DYNAMIC_Q_NAME_ERROR);
    assert_eq!(site.mqsc("DISPLAY QUEUE(*)"), before);
}

#[test]
fn only_the_start_of_a_long_message_is_shown_with_its_properties() {
    let site = with_queue();
    let mut properties = Properties::new();
    properties.set("amount", i64::MAX).unwrap();
    // Wherever the cut falls, it is inside a character for one of these.
    for lead in ["", "a"] {
        let data = lead.to_owned() + &"é".repeat(1 << 20);
        put(&site, MessageDescriptor::default(), &properties, data.as_bytes());
        let shown = fetch(&site, "message?queue=Q");
        let text = shown["text"].as_str().unwrap();
        assert!(data.starts_with(text) && (60_000..=65_536).contains(&text.len()));
        assert_eq!(shown["length"], data.len());
        assert_eq!(shown["properties"], json!([["amount", "9223372036854775807"]]));
        site.mqsc("CLEAR QLOCAL(Q)");
    }
}

#[test]
fn a_dead_letter_from_a_mainframe_shows_its_reason_and_its_text() {
    const EBCDIC: i32 = 500;
    const BIG_ENDIAN: i32 = 785;
    let site = with_queue();
    let text = |bytes: &[u8], width: usize| [bytes, &vec![0x40; width - bytes.len()]].concat();
    let number = |number: i32| number.to_be_bytes().to_vec();
    let data = [
        [text(b"\xC4\xD3\xC8", 4), number(1), number(2053)].concat(),
        [text(b"\xD7\xC1\xE8", 48), text(b"", 48), number(BIG_ENDIAN), number(EBCDIC)].concat(),
        [text(b"\xD4\xD8\xE2\xE3\xD9", 8), number(1), text(b"", 28 + 8 + 8)].concat(),
        b"\x88\x89".to_vec(),
    ]
    .concat();
    let descriptor = MessageDescriptor {
        format: Text(*b"MQDEAD  "),
        coded_char_set_id: EBCDIC,
        encoding: BIG_ENDIAN,
        ..Default::default()
    };
    for bytes in [data.len(), 100] {
        put(&site, descriptor, &Properties::new(), &data[..bytes]);
    }
    let listed = &fetch(&site, "messages?queue=Q")["messages"];
    assert_eq!(column(listed, "dead_reason"), [json!("2053 (MQRC_Q_FULL)"), Value::Null]);
    assert_eq!(column(listed, "length"), [2, 100]);
    let shown = fetch(&site, "message?queue=Q");
    assert_eq!(shown["headers"][0]["fields"][1], json!(["Queue", "PAY"]));
    assert_eq!(shown["text"], "hi");
}

#[test]
fn a_download_holds_every_message_and_leaves_them_on_the_queue() {
    let site = with_queue();
    put_numbers(&site, 300);
    let reply = site.admin("POST", &api("download")).json(json!({"queue": "Q"})).send().expect(200);
    assert!(reply.header("content-disposition").unwrap().contains("\"QM1-Q-"));
    let path = site.manager.home().join("copy.mqsdb");
    fs::write(&path, reply.body).unwrap();
    let mut found = Vec::new();
    let note = |_, row: mqsdb::Row| {
        found.push(String::from_utf8(row.data).unwrap());
        ControlFlow::Continue(())
    };
    mqsdb::Reader::open(&path).unwrap().read(note).unwrap();
    assert_eq!(found, Vec::from_iter((0..300).map(|number| number.to_string())));
    // The counts are left out when the controller is late.
    let depth = || fetch(&site, "queues?name=Q")["queues"][0]["depth"].as_u64();
    assert_eq!(wait_until("the depth", depth).unwrap(), 300);
}

#[test]
fn a_script_is_read_as_runmqsc_reads_it_within_limits() {
    let site = Site::start();
    let run =
        |script: &str| site.admin("POST", &api("mqsc")).json(json!({"script": script})).send();
    let answers = run("* note\r\ndef ql(a) +\r\n  maxdepth(7); nonsense\r\ndelete ql(a) +").json();
    assert_eq!(column(&answers, "is_done"), [true, false, false]);
    assert!(site.mqsc("DISPLAY QLOCAL(A)").contains("MAXDEPTH(7)"));

    run(&"DELETE QLOCAL(A)\n".repeat(201)).expect(400);
    site.mqsc("DISPLAY QLOCAL(A)");
    let long = run(&"DISPLAY QUEUE(*) ALL\n".repeat(60)).expect(200);
    assert!(long.body.len() < 300_000);
    let last = &long.json()[59]["text"];
    assert!(last.as_str().unwrap().ends_with("more lines, which runmqsc would show.\n"), "{last}");
}
