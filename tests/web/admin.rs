//! MQSC as text and as JSON, and the listings.

use serde_json::{Value, json};

use crate::fixture::{MESSAGE, Reply, Site};

const MQSC: &str = "/ibmmq/rest/v2/admin/action/qmgr/QM1/mqsc";

fn send(site: &Site, words: [&str; 3], mut rest: Value) -> Reply {
    rest["type"] = "runCommandJSON".into();
    for (key, word) in ["command", "qualifier", "name"].into_iter().zip(words) {
        rest[key] = word.into();
    }
    site.admin("POST", MQSC).json(rest).send()
}

/// Returns the first response.
fn run(site: &Site, words: [&str; 3], parameters: Value) -> Value {
    let reply = send(site, words, json!({ "parameters": parameters }));
    reply.expect(200).json()["commandResponse"][0].take()
}

fn listing(site: &Site, rest: &str) -> Reply {
    site.admin("GET", &format!("/ibmmq/rest/v1/admin/qmgr{rest}")).send()
}

#[test]
fn a_text_command_answers_with_one_line_for_each_message() {
    let site = Site::with_queue();
    let body = |command| json!({"type": "runCommand", "parameters": {"command": command}});
    let run = |command| site.admin("POST", MQSC).json(body(command)).send().expect(200).json();
    let done = json!({"completionCode": 0, "reasonCode": 0, "text": ["AMQ8006I: IBM MQ queue created. [Q2]"]});
    assert_eq!(
        run("define ql(q2)"),
        json!({"commandResponse": [done], "overallCompletionCode": 0, "overallReasonCode": 0})
    );
    let shown = &run("DISPLAY QLOCAL(Q*) CURDEPTH")["commandResponse"];
    let text = shown[1]["text"][0].as_str().unwrap();
    assert!(
        text.starts_with("AMQ8409I") && text.contains("QUEUE(Q2)") && text.ends_with("CURDEPTH(0)")
    );

    let failed = run("DISPLAY QLOCAL(NONE)");
    assert_eq!([&failed["overallCompletionCode"], &failed["overallReasonCode"]], [2, 3008]);
    assert_eq!(failed["commandResponse"][0]["reasonCode"], 2085);
    assert_eq!(run("PING QMGR; DELETE QLOCAL(Q)")["commandResponse"][0]["reasonCode"], 3097);

    let denied = site.app("POST", MQSC).json(body("DELETE QLOCAL(Q)")).send().expect(200).json();
    assert_eq!(denied["commandResponse"][0]["reasonCode"], 2035);
}

#[test]
fn json_commands_keep_each_kind_of_value() {
    let site = Site::start();
    let given = json!({"maxdepth": 7, "DESCR": "It's", "share": "no", "notrigger": "no", "usage": "xmitq", "replace": "yes"});
    for _ in 0..2 {
        let created = run(&site, ["define", "ql", "a.b"], given.clone());
        assert_eq!(created["message"], json!(["AMQ8006I: IBM MQ queue created. [a.b]"]));
    }
    assert_eq!(run(&site, ["define", "ql", "a.b"], json!({"replace": "no"}))["reasonCode"], 4001);
    let wanted = ["maxdepth", "descr", "share", "trigger", "usage", "MAXDEPTH"];
    let rest = json!({"responseParameters": wanted, "parameters": {"where": "descr lk 'It''*'"}});
    let shown = json!({"queue": "a.b", "type": "QLOCAL", "maxdepth": 7, "descr": "It's", "share": "NO", "trigger": "YES", "usage": "XMITQ"});
    assert_eq!(
        send(&site, ["DISPLAY", "queue", "*"], rest).json()["commandResponse"],
        json!([{"completionCode": 0, "reasonCode": 0, "parameters": shown}])
    );

    run(&site, ["define", "namelist", "N"], json!({"names": ["A", "b"]}));
    let namelist = run(&site, ["display", "namelist", "N"], json!({}));
    assert_eq!(namelist["parameters"]["names"], json!(["A", "b"]));
    let grant = json!({"profile": "a.*", "objtype": "queue", "principal": "app", "authadd": ["put", "get"]});
    assert_eq!(run(&site, ["set", "authrec", ""], grant)["reasonCode"], 0);
    assert_eq!(run(&site, ["display", "qmgr", ""], Value::Null)["parameters"]["qmname"], "QM1");
    assert_eq!(run(&site, ["reset", "qstats", "a.b"], json!({}))["parameters"]["msgsin"], 0);
    assert_eq!(run(&site, ["delete", "ql", "a.b"], json!({"purge": "yes"}))["reasonCode"], 0);
    assert_eq!(run(&site, ["display", "ql", "a.b"], json!({}))["reasonCode"], 2085);
}

#[test]
fn no_value_becomes_mqsc() {
    let site = Site::with_queue();
    let alter = |name, parameters| {
        send(&site, ["alter", "qlocal", name], json!({ "parameters": parameters }))
    };
    let text = "x') PUT(DISABLED) CUSTOM('";
    alter("Q", json!({ "descr": text })).expect(200);
    let refused = [
        alter("Q') PUT('DISABLED", json!({})),
        alter("Q", json!({"maxdepth": "1) PUT(DISABLED"})),
        alter("Q", json!({"descr": "x'\n) PUT(DISABLED"})),
        alter("Q", json!({"descr": ["x", ") PUT(DISABLED"]})),
        send(
            &site,
            ["display", "ql", "*"],
            json!({"parameters": {"where": "MAXDEPTH GT 0) CLUSTER(*"}}),
        ),
    ];
    for reply in refused {
        assert_eq!(reply.expect(200).json()["commandResponse"][0]["reasonCode"], 3097);
    }
    let malformed = [
        alter("Q", json!({"put(disabled) descr": "x"})),
        alter("Q", json!({"share": "yes PUT(DISABLED)"})),
        alter("Q", json!({"descr": {"a": 1}})),
        send(&site, ["alter ql(Q) put(disabled)", "descr", "x"], json!({})),
        send(&site, ["display", "ql", "Q"], json!({"responseParameters": ["where(a eq b)"]})),
        send(&site, ["delete", "ql", "Q"], json!({"parameter": {}})),
        site.admin("POST", MQSC).json(json!({"type": "other"})).send(),
    ];
    malformed.into_iter().for_each(|reply| _ = reply.refusal(400, "MQWB0107E"));
    let queue = &run(&site, ["display", "ql", "Q"], json!({}))["parameters"];
    assert_eq!([&queue["descr"], &queue["put"]], [text, "ENABLED"]);
}

#[test]
fn the_queue_manager_is_listed() {
    let site = Site::start();
    for rest in ["", "/", "/QM1", "?state=running"] {
        assert_eq!(
            listing(&site, rest).json(),
            json!({"qmgr": [{"name": "QM1", "state": "running"}]})
        );
    }
    assert_eq!(listing(&site, "?state=ended").json(), json!({"qmgr": []}));
    listing(&site, "/QM2").refusal(404, "MQWB0009E");
    let manager = &listing(&site, "/QM1?status=*&attributes=extended").json()["qmgr"][0];
    assert_eq!(manager["extended"]["isDefaultQmgr"], false);
    assert_eq!(manager["status"]["ldapConnectionState"], "disconnected");
    assert!(manager["status"]["connectionCount"].as_i64().unwrap() > 0);
    let started = manager["status"]["started"].as_str().unwrap();
    assert_eq!(started.replace(|it: char| it.is_ascii_digit(), "0"), "0000-00-00T00:00:00.000Z");
    site.app("GET", "/ibmmq/rest/v3/admin/qmgr?status=*").send().refusal(403, "MQWB0103E");
}

#[test]
fn queues_are_listed_with_ibms_names() {
    let site = Site::with_queue();
    site.mqsc("DEFINE QALIAS(QA) TARGET(Q) PUT(DISABLED)");
    site.mqsc("DEFINE QMODEL(QM) DEFTYPE(PERMDYN) MAXDEPTH(9)");
    site.mqsc("DEFINE QREMOTE(QR) RNAME(A) RQMNAME(B)");
    site.admin("POST", MESSAGE).body("text/plain", "one").send().expect(201);
    let queues = |rest: &str| {
        listing(&site, &format!("/QM1/queue{rest}")).expect(200).json()["queue"].take()
    };
    assert_eq!(
        queues("?name=Q*&status=status.currentDepth"),
        json!([
            {"name": "Q", "type": "local", "status": {"currentDepth": 1}},
            {"name": "QA", "type": "alias", "alias": {"targetName": "Q"}},
            {"name": "QM", "type": "model", "model": {"type": "permanentDynamic"}},
            {"name": "QR", "type": "remote", "remote": {"qmgrName": "B", "queueName": "A"}},
        ])
    );
    let queue = &queues("/Q?attributes=general,storage.maximumDepth,events.depth&status=*")[0];
    let general = json!({"description": "", "inhibitGet": false, "inhibitPut": false, "isTransmissionQueue": false});
    assert_eq!((&queue["general"], &queue["storage"]), (&general, &json!({"maximumDepth": 5000})));
    assert_eq!(queue["events"]["depth"]["highPercentage"], 80);
    assert_eq!(
        [&queue["status"]["uncommittedMessages"], &queue["status"]["oldestMessageAge"]],
        [0, -1]
    );

    let selections = [
        ("name=Q*&type=remote", "QR"),
        ("filter=status.currentDepth:greaterThan:0", "Q"),
        ("name=Q*&filter=general.inhibitPut:equalTo:true", "QA"),
        ("name=Q*&filter=storage.maximumDepth:lessThan:10", "QM"),
        ("filter=remote.qmgrName:equalTo:B*", "QR"),
        ("name=NONE*", ""),
    ];
    for (query, expected) in selections {
        let found = queues(&format!("?{query}"));
        let names = found.as_array().unwrap().iter().map(|queue| queue["name"].as_str().unwrap());
        assert_eq!(names.collect::<String>(), expected, "{query}");
    }
    for query in ["attributes=colour", "type=x", "filter=name:is:Q", "name=Q')", "commandScope=*"] {
        listing(&site, &format!("/QM1/queue?{query}")).refusal(400, "MQWB0107E");
    }
    assert_eq!(listing(&site, "/QM1/queue/NONE").refusal(404, "MQWB0037E"), 2085);
    let unseen = site.app("GET", "/ibmmq/rest/v1/admin/qmgr/QM1/queue").send();
    assert_eq!(unseen.json(), json!({"queue": []}));
}
