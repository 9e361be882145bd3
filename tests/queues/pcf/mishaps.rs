//! Kills, bad requests, and replies that have nowhere to go.

use std::fs;

use nix::sys::signal::Signal;

use super::admin::*;
use crate::fixture::*;

#[test]
fn a_killed_command_server_answers_once_and_runs_nothing_twice() {
    let manager = local_manager();
    for command in ["DEFINE QLOCAL(A)", "ALTER QMGR MAXUMSGS(5)"] {
        manager.run_mqsc(command);
    }
    let (mut admin, mut user) = (Admin::new(&manager), manager.using("A"));
    let every = [(MQCA_Q_NAME, word("*"))];
    let queues = admin.column(MQCMD_RESET_Q_STATS, &every, MQCA_Q_NAME);
    let mut despite = |point: &str, command, fields: &[(i32, Field)]| {
        fs::write(manager.home().join(point), "").unwrap();
        let replies = admin.run(command, fields);
        assert!(!manager.home().join(point).exists(), "{point} was not reached");
        replies
    };
    for point in ["pcf.got", "pcf.run", "pcf.replied"] {
        despite(
            point,
            MQCMD_CREATE_Q,
            &[(MQCA_Q_NAME, word("B")), (MQIA_Q_TYPE, Number(MQQT_MODEL))],
        );
        despite(point, MQCMD_DELETE_Q, &[(MQCA_Q_NAME, word("B"))]);
    }
    for point in ["pcf.run", "pcf.ahead", "pcf.replied"] {
        user.put(non_persistent(), "x");
        let replies = despite(point, MQCMD_RESET_Q_STATS, &every);
        assert_eq!(replies[0][&MQIA_MSG_ENQ_COUNT], Number(1));
        assert_eq!(Vec::from_iter(replies.iter().map(|it| it[&MQCA_Q_NAME].clone())), queues);
    }

    let mut random = fastrand::Rng::with_seed(checker::seed());
    for round in 0..8 {
        let requests =
            Vec::from_iter((0..20).map(|number| local_queue(&format!("R.{round}.{number}"))));
        let ids = Vec::from_iter(requests.iter().map(|it| admin.post(MQCMD_CREATE_Q, it)));
        let doomed = random.usize(..3);
        for (index, id) in ids.into_iter().enumerate() {
            assert_eq!(admin.receive(id)[0].reason, 0);
            if index == doomed {
                manager.kill("amqpcsea", Role::Single).unwrap();
            }
        }
    }
    admin.run(MQCMD_PING_Q_MGR, &[]);
    assert_eq!(manager.count("CURDEPTH"), 0);
}

#[test]
fn a_start_that_is_under_way_is_taken_up_by_a_successor() {
    let manager = local_manager();
    manager.listen().unwrap();
    let port = checker::free_port().unwrap();
    manager.run_mqsc(&format!("DEFINE LISTENER(L) TRPTYPE(TCP) IPADDR('127.0.0.1') PORT({port})"));
    let mut admin = Admin::new(&manager);
    admin.run(MQCMD_PING_Q_MGR, &[]);
    manager.signal("runmqlsr", Role::Single, Signal::SIGSTOP).unwrap();
    let id = admin.post(MQCMD_START_CHANNEL_LISTENER, &[(MQCACH_LISTENER_NAME, word("L"))]);
    eventually("the start to begin", || manager.mqsc("DISPLAY LSSTATUS(L)").is_ok());
    manager.kill("amqpcsea", Role::Single).unwrap();
    manager.signal("runmqlsr", Role::Single, Signal::SIGCONT).unwrap();
    assert_eq!(admin.receive(id)[0].reason, 0);
}

#[test]
fn a_bad_request_is_answered_with_its_reason() {
    let manager = Manager::with_queue("");
    let mut admin = Admin::new(&manager);
    let good = encode(i32::to_ne_bytes, MQCMD_INQUIRE_Q, &[(MQCA_Q_NAME, word("Q"))]);
    let with = |index: usize, number: i32| {
        let mut request = good.clone();
        request[4 * index..][..4].copy_from_slice(&number.to_ne_bytes());
        request
    };
    let create = |extra: (i32, Field)| {
        encode(i32::to_ne_bytes, MQCMD_CREATE_Q, &[&local_queue("A")[..], &[extra]].concat())
    };
    for (request, reason) in [
        (vec![], MQRCCF_MSG_LENGTH_ERROR),
        (with(0, MQCFT_RESPONSE), MQRCCF_CFH_TYPE_ERROR),
        (with(1, 40), MQRCCF_CFH_LENGTH_ERROR),
        (with(2, 4), MQRCCF_CFH_VERSION_ERROR),
        (with(3, 9999), MQRCCF_CFH_COMMAND_ERROR),
        (with(8, i32::MAX), MQRCCF_CFH_PARM_COUNT_ERROR),
        (with(8, 2), MQRCCF_MSG_LENGTH_ERROR),
        (with(9, 99), MQRCCF_STRUCTURE_TYPE_ERROR),
        (with(10, -4), MQRCCF_CFST_LENGTH_ERROR),
        (with(11, MQCA_Q_DESC), MQRCCF_PARM_COUNT_TOO_SMALL),
        (with(12, 77), MQRCCF_CCSID_ERROR),
        (with(13, i32::MAX), MQRCCF_CFST_STRING_LENGTH_ERR),
        ([good.clone(), vec![0; 3 << 20]].concat(), MQRCCF_COMMAND_LENGTH_ERROR),
        (create((MQCA_Q_NAME, word("B"))), MQRCCF_CFST_DUPLICATE_PARM),
        (create((MQIACH_PORT, Number(1))), MQRCCF_CFIN_PARM_ID_ERROR),
        (create((MQIA_CURRENT_Q_DEPTH, Number(1))), MQRCCF_CFIN_PARM_ID_ERROR),
        (create((MQIACF_REPLACE, Number(5))), MQRCCF_REPLACE_VALUE_ERROR),
        (create((MQCA_Q_DESC, word("a\nb"))), MQRCCF_PARM_SYNTAX_ERROR),
    ] {
        let id = admin.send(&request);
        assert_eq!(Vec::from_iter(admin.receive(id).iter().map(|it| it.reason)), [reason, 3008]);
    }
    let id = admin.send(&create((MQIA_DEF_PRIORITY, Number(10))));
    let Response { reason, fields, .. } = admin.receive(id).remove(0);
    assert_eq!((reason, &fields[&MQIACF_PARAMETER_ID]), (4005, &Number(MQIA_DEF_PRIORITY)));

    let server = manager.pid("amqpcsea", Role::Single).unwrap();
    let mut random = fastrand::Rng::with_seed(checker::seed());
    let fields = [
        (MQCA_Q_NAME, word("Q")),
        (MQIACF_Q_ATTRS, Numbers(vec![1, 2])),
        (MQCA_NAMES, words(&["a"])),
        (MQCA_Q_DESC, filter(MQCFOP_LIKE, word("*"))),
    ];
    for _ in 0..200 {
        let mut request = encode(i32::to_ne_bytes, MQCMD_INQUIRE_Q, &fields);
        let index = random.usize(32..request.len());
        request[index] = random.u8(..);
        let id = admin.send(&request);
        admin.receive(id);
    }
    assert_eq!(manager.pid("amqpcsea", Role::Single).unwrap(), server);
}

#[test]
fn a_small_reply_queue_slows_it_and_a_full_one_does_not_stop_it() {
    let manager = Manager::with_queue("MAXDEPTH(2)");
    for command in
        ["DEFINE QLOCAL(FULL) MAXDEPTH(0)", "DEFINE QLOCAL(DEAD)", "ALTER QMGR DEADQ(DEAD)"]
    {
        manager.run_mqsc(command);
    }
    let mut lost = Admin::new(&manager);
    for (queue, report) in
        [("FULL", MQRO_DISCARD_MSG), ("NONE", MQRO_DISCARD_MSG), ("FULL", MQRO_NONE)]
    {
        lost.descriptor =
            MessageDescriptor { reply_to_q: Text::truncating(queue), report, ..lost.descriptor };
        lost.post(MQCMD_DELETE_Q, &local_queue("NONE"));
    }
    let channels =
        Admin::new(&manager).run(MQCMD_INQUIRE_CHANNEL, &[(MQCACH_CHANNEL_NAME, word("*"))]);
    assert!(channels.len() > 8);
    let mut dead = manager.using("DEAD");
    for _ in 0..2 {
        let Message { descriptor, data, .. } = dead.get(GetOptions::NONE).unwrap();
        assert_eq!(
            (descriptor.format, &data[8..12]),
            (Text(*b"MQDEAD  "), &2053_i32.to_ne_bytes()[..])
        );
    }
    assert_eq!(dead.drain(), NOTHING);
    eventually("a line in the log", || manager.log().contains("replies to \"NONE\""));
}

#[test]
fn it_starts_on_demand_and_can_be_stopped() {
    let manager = local_manager();
    assert!(manager.pid("amqpcsea", Role::Single).is_err());
    let mut admin = Admin::new(&manager);
    admin.run(MQCMD_STOP_CMD_SERVER, &[]);
    assert!(manager.run_mqsc("DISPLAY QMSTATUS CMDSERV").contains("CMDSERV(STOPPED)"));
    let id = admin.post(MQCMD_PING_Q_MGR, &[]);
    let waiting = "DISPLAY QLOCAL(SYSTEM.ADMIN.COMMAND.QUEUE) WHERE(IPPROCS EQ 0) CURDEPTH";
    eventually("the queue to be closed", || {
        manager.mqsc(waiting).is_ok_and(|it| it.contains("CURDEPTH(1)"))
    });
    manager.run_mqsc("START CMDSERV");
    assert_eq!(admin.receive(id)[0].reason, 0);

    manager.run_mqsc("STOP CMDSERV");
    admin.descriptor.persistence = MessageDescriptor::PERSISTENT;
    let id = admin.post(MQCMD_PING_Q_MGR, &[]);
    drop(admin);
    manager.end("-w").and_then(|()| manager.start()).unwrap();
    assert_eq!(Admin::new(&manager).receive(id)[0].reason, 0);

    manager.run_mqsc("ALTER QMGR SCMDSERV(MANUAL)");
    manager.end("-w").and_then(|()| manager.start()).unwrap();
    assert!(manager.run_mqsc("DISPLAY QMSTATUS CMDSERV").contains("CMDSERV(STOPPED)"));
}
