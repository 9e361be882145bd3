//! Defining, changing, showing and deleting the objects that are not queues.

use crate::fixture::*;

#[test]
fn each_type_of_object_is_kept_across_a_takeover_and_a_restart() {
    let scratch = running();
    let objects = [
        ("CHANNEL", "CHLTYPE(SVRCONN)", ["AMQ8014I", "AMQ8016I", "AMQ8414I", "AMQ8015I"]),
        ("AUTHINFO", "AUTHTYPE(IDPWOS)", ["AMQ8563I", "AMQ8567I", "AMQ8566I", "AMQ8564I"]),
        ("LISTENER", "TRPTYPE(TCP)", ["AMQ8626I", "AMQ8623I", "AMQ8630I", "AMQ8628I"]),
        ("NAMELIST", "NAMES(B,'c')", ["AMQ8552I", "AMQ8551I", "AMQ8550I", "AMQ8553I"]),
        ("PROCESS", "APPLICID('p')", ["AMQ8010I", "AMQ8012I", "AMQ8407I", "AMQ8011I"]),
        ("SERVICE", "CONTROL(MANUAL)", ["AMQ8625I", "AMQ8624I", "AMQ8629I", "AMQ8627I"]),
        ("QREMOTE", "RNAME(B)", ["AMQ8006I", "AMQ8008I", "AMQ8409I", "AMQ8007I"]),
    ];
    for (word, attribute, [created, changed, ..]) in objects {
        let object = format!("{word}(A) {attribute}");
        let script = format!("DEFINE {object}\nDEFINE {object}\nALTER {object} DESCR('{word}')");
        scratch.feed("runmqsc -e QM1", script).expect(10, &[created, "AMQ8150E", changed]);
    }
    for _ in 0..2 {
        scratch.kill("amqzxma0", Role::Primary).and_then(|_| scratch.wait_protected()).unwrap();
    }
    assert!(scratch.mqsc("DISPLAY NAMELIST(A)").unwrap().contains("NAMCOUNT(2)"));
    scratch.end("-i").and_then(|()| scratch.start()).unwrap();
    for (word, attribute, [_, _, shown, deleted]) in objects {
        let script = format!(
            "DISPLAY {word}(A)\nDELETE {word}(A)\nDELETE {word}(A) IGNSTATE(YES)\nDELETE {word}(A)"
        );
        let answers = [shown, &format!("DESCR({word})"), deleted, deleted, "AMQ8147E"];
        let text = scratch.feed("runmqsc -e QM1", script).expect(10, &answers);
        assert!(text.contains(&attribute.replace('\'', "")), "{text}");
    }
    scratch.end("-i").and_then(|()| scratch.start()).unwrap();
    assert!(objects.iter().all(|(word, ..)| scratch.mqsc(&format!("DISPLAY {word}(A)")).is_err()));
}

#[test]
fn a_definition_starts_from_its_default_object_or_from_like_and_keeps_its_type() {
    let script = "ALTER CHANNEL(SYSTEM.DEF.SVRCONN) CHLTYPE(SVRCONN) HBINT(7)
        DEFINE CHANNEL(A) CHLTYPE(SVRCONN) MCAUSER('a')
        DEFINE CHANNEL(B) CHLTYPE(SVRCONN) LIKE(A) HBINT(8)
        DEFINE CHANNEL(A) CHLTYPE(SVRCONN) REPLACE
        DEFINE CHANNEL(A) CHLTYPE(RCVR) REPLACE
        DEFINE CHANNEL(C) CHLTYPE(RCVR) LIKE(A)
        DISPLAY CHANNEL(*) WHERE(HBINT LT 9) MCAUSER";
    let shown = ["CHANNEL(A)", "HBINT(7)", "MCAUSER( )", "CHANNEL(B)", "HBINT(8)", "MCAUSER(a)"];
    let answers = [&["AMQ8151E", "AMQ8151E"], &shown[..]].concat();
    running().feed("runmqsc -e QM1", script).expect(10, &answers);
}

#[test]
fn a_long_listing_has_each_channel_once_and_a_client_channel_may_share_a_name() {
    let scratch = running();
    let names = Vec::from_iter((0..70).map(|number| format!("C{number:03}")));
    let define = |name: &String| {
        format!(
            "DEFINE CHANNEL({name}) CHLTYPE(SVRCONN)\n\
             DEFINE CHANNEL({name}) CHLTYPE(CLNTCONN) CONNAME('localhost')\n"
        )
    };
    scratch.feed("runmqsc -e QM1", String::from_iter(names.iter().map(define))).expect(0, &[]);
    let listed = |command: &str| values(&scratch.mqsc(command).unwrap(), " CHANNEL(", ")");
    assert_eq!(listed("DISPLAY CHANNEL(C*) ALL"), [&names[..], &names[..]].concat());
    assert_eq!(listed("DISPLAY CHANNEL(C*) WHERE(CHLTYPE EQ CLNTCONN)"), names);
    scratch.mqsc("DELETE CHANNEL(C000) CHLTABLE(CLNTTBL)").unwrap();
    assert_eq!(listed("DISPLAY CHANNEL(C*) CHLTYPE(CLNTCONN)"), names[1..]);
    assert_eq!(listed("DISPLAY CHANNEL(C*) TYPE(SVRCONN)"), names);
}
