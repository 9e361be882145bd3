//! The MQMD from put to get.

use std::collections::HashSet;
use std::process::Command;

use nix::unistd::{User, geteuid};

use crate::fixture::*;

/// No field has its default, and no two have the same value.
pub fn every_field_set() -> MessageDescriptor {
    MessageDescriptor {
        report: 0x40,
        msg_type: 65_537,
        expiry: MessageDescriptor::EXPIRY_UNLIMITED,
        feedback: 65_538,
        encoding: 273,
        coded_char_set_id: 500,
        format: Text::truncating("ORDER"),
        priority: 7,
        persistence: MessageDescriptor::PERSISTENT,
        msg_id: id(1),
        correl_id: id(2),
        backout_count: 0,
        reply_to_q: Text::truncating("REPLIES"),
        reply_to_q_mgr: Text::truncating("ELSEWHERE"),
        user_identifier: Text::truncating("alice"),
        accounting_token: [3; 32],
        appl_identity_data: Text::truncating("identity"),
        put_appl_type: 28,
        put_appl_name: Text::truncating("billing"),
        put_date: Text(*b"19991231"),
        put_time: Text(*b"23595999"),
        appl_origin_data: Text(*b"ORIG"),
        group_id: id(4),
        msg_seq_number: 5,
        offset: 6,
        msg_flags: 0x0A,
        // A segment's is its own length, and these tests put four bytes.
        original_length: 4,
    }
}

pub fn setting_context(manager: &Manager) -> Application {
    let access = OpenOptions::OUTPUT | OpenOptions::INPUT_SHARED;
    manager.opening(access | OpenOptions::SET_ALL_CONTEXT).unwrap()
}

/// YYYYMMDDHHMMSS in UTC, by another program's account.
fn now() -> String {
    let date = Command::new("date").args(["-u", "+%Y%m%d%H%M%S"]).output().unwrap();
    String::from_utf8(date.stdout).unwrap().trim().to_owned()
}

#[test]
fn every_field_comes_back_as_it_was_put_also_after_a_restart() {
    let manager = Manager::with_queue("");
    let mut application = setting_context(&manager);
    for MessageDescriptor { persistence, .. } in either_persistence() {
        let sent = MessageDescriptor { persistence, ..every_field_set() };
        assert_eq!(application.put_with(sent, PutOptions::SET_ALL_CONTEXT, "data").unwrap(), sent);
        let got = application.get(GetOptions::NONE).unwrap();
        assert_eq!((got.descriptor, got.data_length, got.warning), (sent, 4, None));
    }
    application.put_with(every_field_set(), PutOptions::SET_ALL_CONTEXT, "kept").unwrap();
    manager.restart();
    assert_eq!(manager.application().get(GetOptions::NONE).unwrap().descriptor, every_field_set());
}

#[test]
fn the_queue_manager_overwrites_the_context_and_tells_the_putter() {
    let manager = Manager::with_queue("");
    let mut application = manager.application();
    let before = now();
    let told = application.put_with(every_field_set(), PutOptions::NONE, "data").unwrap();
    let got = application.get(GetOptions::NONE).unwrap().descriptor;
    assert_eq!(got, told);

    if let Some(user) = User::from_uid(geteuid()).unwrap() {
        assert_eq!(got.user_identifier, Text::truncating(&user.name));
    }
    assert!(got.put_appl_name.to_string().starts_with("queues-"), "{got:?}");
    assert_eq!(got.put_appl_type, 6);
    assert_eq!((got.appl_identity_data, got.appl_origin_data), (Text::BLANK, Text::BLANK));
    let put_at = format!("{}{:.6}", got.put_date, got.put_time);
    assert!(before <= put_at && put_at <= now(), "{put_at}");
}

#[test]
fn a_putter_may_set_only_the_identity_or_have_no_context() {
    let manager = Manager::with_queue("");
    let mut application = setting_context(&manager);
    let mut round_trip = |options| {
        application.put_with(every_field_set(), options, "data").unwrap();
        let got = application.get(GetOptions::NONE).unwrap().descriptor;
        (got.user_identifier.to_string(), got.accounting_token[0], got.put_appl_type)
    };
    assert_eq!(round_trip(PutOptions::SET_IDENTITY_CONTEXT), ("alice".to_owned(), 3, 6));
    assert_eq!(round_trip(PutOptions::NO_CONTEXT), (String::new(), 0, 0));

    let mut plain = manager.application();
    assert_eq!(reason(plain.put_with(persistent(), PutOptions::SET_ALL_CONTEXT, "")), 2095);
    assert_eq!(reason(plain.put_with(persistent(), PutOptions::SET_IDENTITY_CONTEXT, "")), 2096);
}

#[test]
fn defaults_come_from_the_queue_and_the_queue_manager() {
    let manager = Manager::with_queue("DEFPRTY(4) DEFPSIST(YES)");
    manager.run_mqsc("ALTER QMGR CCSID(819)");
    let mut application = manager.application();
    application.put(MessageDescriptor { backout_count: 9, ..Default::default() }, "");
    let Message { descriptor: got, data, .. } = application.get(GetOptions::NONE).unwrap();
    assert_eq!((got.priority, got.persistence, got.coded_char_set_id), (4, 1, 819));
    assert_eq!((got.reply_to_q_mgr, got.backout_count), (Text::truncating("QM1"), 0));
    assert_eq!(data, b"");
}

#[test]
fn new_identifiers_never_repeat_even_after_a_restart() {
    let manager = Manager::with_queue("");
    let mut seen = HashSet::from([Id::NONE, id(1), id(2)]);
    for _ in 0..2 {
        let mut application = manager.application();
        for _ in 0..50 {
            assert!(seen.insert(application.put(non_persistent(), "")));
            let stated = MessageDescriptor { msg_id: id(1), correl_id: id(2), ..non_persistent() };
            let options = PutOptions::NEW_MSG_ID | PutOptions::NEW_CORREL_ID;
            let told = application.put_with(stated, options, "").unwrap();
            assert!(seen.insert(told.msg_id) && seen.insert(told.correl_id));
        }
        manager.restart();
    }
}

#[test]
fn a_bad_field_fails_the_put_with_its_reason() {
    let manager = Manager::with_queue("");
    let mut application = manager.application();
    for (descriptor, expected) in [
        (MessageDescriptor { expiry: 0, ..persistent() }, 2013),
        (MessageDescriptor { feedback: -1, ..persistent() }, 2014),
        (MessageDescriptor { msg_type: 1, ..persistent() }, 2027),
        (MessageDescriptor { msg_type: 0, ..persistent() }, 2029),
        (MessageDescriptor { persistence: 3, ..persistent() }, 2047),
        (MessageDescriptor { priority: -2, ..persistent() }, 2050),
    ] {
        assert_eq!(reason(application.put_with(descriptor, PutOptions::NONE, "")), expected);
    }
    assert_eq!(application.drain(), NOTHING);
}

#[test]
fn put1_needs_no_handle() {
    let manager = Manager::with_queue("");
    let (mut connection, mut descriptor) = (manager.connect().unwrap(), persistent());
    connection.put1("Q", &mut descriptor, PutOptions::NONE, b"once").unwrap();
    assert_eq!(reason(connection.put1("q", &mut persistent(), PutOptions::NONE, b"")), 2085);
    assert_eq!(manager.count("OPPROCS"), 0);
    assert_eq!(manager.application().gather(Get::default().msg_id(descriptor.msg_id)), ["once"]);
}
