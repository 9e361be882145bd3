//! Name resolution, and what lies on a transmission queue. No channel runs here.

use std::mem::offset_of;

use client::Attribute;

use crate::fixture::*;

const ESTATE: &str = "
    DEFINE QLOCAL(Q)
    DEFINE QLOCAL(FAR) USAGE(XMITQ)
    DEFINE QLOCAL(GATE) USAGE(XMITQ)
    DEFINE QMODEL(MODEL)
    DEFINE QREMOTE(PLAIN) RNAME(THERE) RQMNAME(FAR) DEFPSIST(YES)
    DEFINE QREMOTE(STATED) RNAME(THERE) RQMNAME(BEYOND) XMITQ(GATE)
    DEFINE QALIAS(ALIAS) TARGET(PLAIN)
    DEFINE QREMOTE(NICKNAME) RQMNAME(FAR)
    DEFINE QREMOTE(HOPPED) RQMNAME(HOPPED) XMITQ(GATE)
    DEFINE QREMOTE(ME) RQMNAME(HERE)
    DEFINE QREMOTE(ANYWHERE)
    DEFINE QREMOTE(LOOP) RNAME(Q) RQMNAME(HERE)
    DEFINE QREMOTE(LOST) RNAME(Q) RQMNAME(UNKNOWN)
    DEFINE QREMOTE(MISSING) RNAME(Q) RQMNAME(FAR) XMITQ(NONE)
    DEFINE QREMOTE(MISTYPED) RNAME(Q) RQMNAME(FAR) XMITQ(MODEL)
    DEFINE QREMOTE(MISUSED) RNAME(Q) RQMNAME(FAR) XMITQ(Q)
";

fn resolved(node: &Node, name: &str, options: OpenOptions) -> Result<String, i32> {
    let opened = node.connect().unwrap().open_with(&opening(name, options));
    let opened = opened.map_err(|error| error.reason().0)?;
    Ok(format!("{}@{}", opened.resolved_name, opened.resolved_queue_manager))
}

#[test]
fn names_resolve_as_in_ibm_mq() {
    let node = Node::start("HERE", ESTATE);
    for (name, end, local) in [
        ("Q@HERE", "Q@HERE", "Q"),
        ("PLAIN", "THERE@FAR", "FAR"),
        ("ALIAS", "THERE@FAR", "FAR"),
        ("STATED", "THERE@BEYOND", "GATE"),
        ("X@FAR", "X@FAR", "FAR"),
        ("X@NICKNAME", "X@FAR", "FAR"),
        ("X@HOPPED", "X@HOPPED", "GATE"),
        ("Q@ME", "Q@HERE", "Q"),
        ("PLAIN@ANYWHERE", "THERE@FAR", "FAR"),
    ] {
        assert_eq!(resolved(&node, name, OpenOptions::OUTPUT).as_deref(), Ok(end));
        let locally = OpenOptions::OUTPUT | OpenOptions::RESOLVE_LOCAL_Q;
        assert_eq!(resolved(&node, name, locally), Ok(format!("{local}@HERE")));
        let (_, placed) = node.try_put(name, persistent(), name).unwrap();
        assert_eq!(format!("{}@{}", placed.resolved_name, placed.resolved_queue_manager), end);
        assert!(node.get(local).data.ends_with(name.as_bytes()));
    }
    let refuses = |name: &str, reason: i32| {
        assert_eq!(resolved(&node, name, OpenOptions::OUTPUT), Err(reason), "{name}");
        assert_eq!(node.try_put(name, persistent(), "").unwrap_err().reason().0, reason);
    };
    for (name, reason) in [
        ("X@UNKNOWN", 2087),
        ("X@PLAIN", 2087),
        ("X@MODEL", 2087),
        ("LOOP", 2087),
        ("LOST", 2087),
        ("X@ME", 2085),
        ("NICKNAME", 2184),
        ("MISSING", 2196),
        ("MISTYPED", 2091),
        ("MISUSED", 2092),
        ("X@Q", 2092),
    ] {
        refuses(name, reason);
    }
    for (default, reason) in [("NONE", 2197), ("MODEL", 2198), ("Q", 2199)] {
        node.script(&format!("ALTER QMGR DEFXMITQ({default})"));
        refuses("LOST", reason);
    }
    node.script("ALTER QMGR DEFXMITQ(GATE)");
    assert_eq!(resolved(&node, "LOST", OpenOptions::OUTPUT).as_deref(), Ok("Q@UNKNOWN"));
    assert_eq!(resolved(&node, "PLAIN", OpenOptions::INPUT_SHARED), Err(2045));
    assert_eq!(resolved(&node, "X@FAR", OpenOptions::INQUIRE), Err(2045));

    let mut connection = node.connect().unwrap();
    let definition = connection.open("LOST", OpenOptions::INQUIRE).unwrap();
    let values = connection.inquire(definition, &[mq::MQIA_Q_TYPE]).unwrap();
    assert_eq!(values, [Attribute::Integer(mq::MQQT_REMOTE)]);
    node.script("ALTER QREMOTE(PLAIN) PUT(DISABLED)");
    assert_eq!(node.try_put("ALIAS", persistent(), "").unwrap_err().reason().0, 2051);
}

#[test]
fn a_transmission_queue_shows_an_mqxqh_and_keeps_it_over_a_restart() {
    let node = Node::start("HERE", ESTATE);
    let wanted = asking_for(mq::MQRO_COA | mq::MQRO_COD, "Q");
    let persistence = MessageDescriptor::PERSISTENCE_AS_Q_DEF;
    let sent = MessageDescriptor { correl_id: Id([7; 24]), persistence, ..wanted };
    let msg_id = node.put("PLAIN", sent, "payment");
    node.restart();

    let message = node.get("FAR");
    let (header, data) = message.data.split_at(size_of::<mq::MQXQH>());
    assert_eq!((&header[..4], data), (&b"XQH "[..], &b"payment"[..]));
    assert_eq!(two_names(&header[8..]), "THERE@FAR");
    let inner = &header[offset_of!(mq::MQXQH, MsgDesc)..];
    assert_eq!(inner[offset_of!(mq::MQMD, MsgId)..][..48], [msg_id.0, [7; 24]].concat());
    assert_eq!(two_names(&inner[offset_of!(mq::MQMD, ReplyToQ)..]), "Q@HERE");
    assert_eq!(message.descriptor.format.trimmed(), b"MQXMIT");
    assert_eq!((message.descriptor.correl_id, message.data_length), (msg_id, message.data.len()));
    assert_eq!(node.depth("Q"), 0, "it has neither arrived nor been delivered");
}

#[test]
fn a_reply_to_alias_is_replaced_and_reports_go_where_it_leads() {
    let node = Node::start("HERE", ESTATE);
    node.put("Q", asking_for(mq::MQRO_COA, "STATED"), "");
    let MessageDescriptor { reply_to_q, reply_to_q_mgr, .. } = node.get("Q").descriptor;
    assert_eq!(format!("{reply_to_q}@{reply_to_q_mgr}"), "THERE@BEYOND");

    node.put("Q", asking_for(mq::MQRO_COA, "PLAIN"), "");
    assert_eq!(two_names(&node.get("FAR").data[8..]), "THERE@FAR");
}

#[test]
fn a_report_with_nowhere_to_go_becomes_a_dead_letter() {
    let node = Node::start("HERE", "DEFINE QLOCAL(Q) \n DEFINE QLOCAL(D) \n ALTER QMGR DEADQ(D)");
    node.put("Q", asking_for(mq::MQRO_COA_WITH_DATA, "GONE"), "first");
    let discards = mq::MQRO_COA | mq::MQRO_DISCARD_MSG | mq::MQRO_PASS_DISCARD_AND_EXPIRY;
    node.put("Q", asking_for(discards, "GONE"), "");
    node.put("Q", asking_for(mq::MQRO_COA, "Q@UNKNOWN"), "second");
    node.restart();
    let letter = node.get("D");
    assert_eq!(dead_letter(&letter), (2085, "GONE@HERE".to_owned(), &b"first"[..]));
    assert_eq!(letter.descriptor.feedback, mq::MQFB_COA);
    assert_eq!(dead_letter(&node.get("D")), (2087, "Q@UNKNOWN".to_owned(), &b""[..]));
}
