//! What each kind of command does and answers.

use super::admin::*;
use crate::fixture::*;

fn setting() -> (Manager, Admin) {
    let manager = local_manager();
    let admin = Admin::new(&manager);
    (manager, admin)
}

#[test]
fn every_family_is_created_copied_changed_inquired_and_deleted() {
    let (_manager, mut admin) = setting();
    #[rustfmt::skip]
    let families = [
        ([MQCMD_CREATE_Q, MQCMD_COPY_Q, MQCMD_CHANGE_Q, MQCMD_INQUIRE_Q, MQCMD_DELETE_Q],
         [MQCA_Q_NAME, MQCACF_FROM_Q_NAME, MQCACF_TO_Q_NAME, MQCA_Q_DESC], Some((MQIA_Q_TYPE, Number(MQQT_REMOTE))), 2085),
        ([MQCMD_CREATE_CHANNEL, MQCMD_COPY_CHANNEL, MQCMD_CHANGE_CHANNEL, MQCMD_INQUIRE_CHANNEL, MQCMD_DELETE_CHANNEL],
         [MQCACH_CHANNEL_NAME, MQCACF_FROM_CHANNEL_NAME, MQCACF_TO_CHANNEL_NAME, MQCACH_DESC], Some((MQIACH_CHANNEL_TYPE, Number(MQCHT_SVRCONN))), 4032),
        ([MQCMD_CREATE_AUTH_INFO, MQCMD_COPY_AUTH_INFO, MQCMD_CHANGE_AUTH_INFO, MQCMD_INQUIRE_AUTH_INFO, MQCMD_DELETE_AUTH_INFO],
         [MQCA_AUTH_INFO_NAME, MQCACF_FROM_AUTH_INFO_NAME, MQCACF_TO_AUTH_INFO_NAME, MQCA_AUTH_INFO_DESC], Some((MQIA_AUTH_INFO_TYPE, Number(MQAIT_IDPW_OS))), 2085),
        ([MQCMD_CREATE_LISTENER, MQCMD_COPY_LISTENER, MQCMD_CHANGE_LISTENER, MQCMD_INQUIRE_LISTENER, MQCMD_DELETE_LISTENER],
         [MQCACH_LISTENER_NAME, MQCACF_FROM_LISTENER_NAME, MQCACF_TO_LISTENER_NAME, MQCACH_LISTENER_DESC], Some((MQIACH_XMIT_PROTOCOL_TYPE, Number(MQXPT_TCP))), 2085),
        ([MQCMD_CREATE_NAMELIST, MQCMD_COPY_NAMELIST, MQCMD_CHANGE_NAMELIST, MQCMD_INQUIRE_NAMELIST, MQCMD_DELETE_NAMELIST],
         [MQCA_NAMELIST_NAME, MQCACF_FROM_NAMELIST_NAME, MQCACF_TO_NAMELIST_NAME, MQCA_NAMELIST_DESC], Some((MQCA_NAMES, words(&["one", "TWO"]))), 2085),
        ([MQCMD_CREATE_PROCESS, MQCMD_COPY_PROCESS, MQCMD_CHANGE_PROCESS, MQCMD_INQUIRE_PROCESS, MQCMD_DELETE_PROCESS],
         [MQCA_PROCESS_NAME, MQCACF_FROM_PROCESS_NAME, MQCACF_TO_PROCESS_NAME, MQCA_PROCESS_DESC], None, 2085),
        ([MQCMD_CREATE_SERVICE, MQCMD_COPY_SERVICE, MQCMD_CHANGE_SERVICE, MQCMD_INQUIRE_SERVICE, MQCMD_DELETE_SERVICE],
         [MQCA_SERVICE_NAME, MQCACF_FROM_SERVICE_NAME, MQCACF_TO_SERVICE_NAME, MQCA_SERVICE_DESC], None, 2085),
        ([MQCMD_CREATE_TOPIC, MQCMD_COPY_TOPIC, MQCMD_CHANGE_TOPIC, MQCMD_INQUIRE_TOPIC, MQCMD_DELETE_TOPIC],
         [MQCA_TOPIC_NAME, MQCACF_FROM_TOPIC_NAME, MQCACF_TO_TOPIC_NAME, MQCA_TOPIC_DESC], Some((MQCA_TOPIC_STRING, word("a/b"))), 2085),
        ([MQCMD_CREATE_SUBSCRIPTION, MQCMD_COPY_SUBSCRIPTION, MQCMD_CHANGE_SUBSCRIPTION, MQCMD_INQUIRE_SUBSCRIPTION, MQCMD_DELETE_SUBSCRIPTION],
         [MQCACF_SUB_NAME, MQCACF_FROM_SUB_NAME, MQCACF_TO_SUB_NAME, MQCACF_SUB_USER_DATA], Some((MQCA_TOPIC_STRING, word("a/b"))), 2428),
    ];
    let sly = word("it's é') REPLACE DESCR('");
    for ([create, copy, change, inquire, delete], [name, from, to, note], own, missing) in families
    {
        let mut first = Vec::from_iter(
            [(name, word("x.1")), (note, sly.clone())].into_iter().chain(own.clone()),
        );
        let mut second = vec![(from, word("x.1")), (to, word("x.2"))];
        match create {
            MQCMD_CREATE_SUBSCRIPTION => first.push((MQCACF_DESTINATION, word("Q"))),
            MQCMD_CREATE_TOPIC => second.push((MQCA_TOPIC_STRING, word("c"))),
            _ => {}
        }
        admin.run(create, &first);
        assert!([4001, 3311].contains(&admin.reason(create, &first)), "{create}");
        admin.run(copy, &second);
        admin.run(change, &[(name, word("x.1")), (note, word("new"))]);
        let found = admin.run(inquire, &[(name, word("x.*"))]);
        let seen = Vec::from_iter(found.iter().map(|fields| [&fields[&name], &fields[&note]]));
        assert_eq!(seen, [[&word("x.1"), &word("new")], [&word("x.2"), &sly]]);
        own.inspect(|(selector, value)| assert_eq!(&found[0][selector], value));
        let deletions = ["x.1", "x.2", "x.2"].map(|it| admin.reason(delete, &[(name, word(it))]));
        assert_eq!(deletions, [0, 0, missing], "{delete}");
    }
}

#[test]
fn inquiries_select_by_attribute_and_filter() {
    let (manager, mut admin) = setting();
    for command in [
        "DEFINE QLOCAL(A.1) MAXDEPTH(1) DESCR('red') NOSHARE",
        "DEFINE QLOCAL(A.2) MAXDEPTH(2) DESCR('rose')",
        "DEFINE QALIAS(A.3) DESCR('blue')",
        "DEFINE NAMELIST(N) NAMES(ONE, TWO)",
    ] {
        manager.run_mqsc(command);
    }
    let all = (MQCA_Q_NAME, word("A.*"));
    let asked = [(MQCA_Q_NAME, word("A.1")), (MQIACF_Q_ATTRS, Numbers(vec![MQIA_SHAREABILITY]))];
    let expected = local_queue("A.1").into_iter().chain([(MQIA_SHAREABILITY, Number(0))]);
    assert_eq!(admin.run(MQCMD_INQUIRE_Q, &asked), [Fields::from_iter(expected)]);
    for (condition, names) in [
        ((MQIA_Q_TYPE, Number(MQQT_ALIAS)), &["A.3"][..]),
        ((MQIA_MAX_Q_DEPTH, filter(MQCFOP_GREATER, Number(1))), &["A.2"]),
        ((MQIA_MAX_Q_DEPTH, filter(MQCFOP_NOT_GREATER, Number(2))), &["A.1", "A.2"]),
        ((MQCA_Q_DESC, filter(MQCFOP_LIKE, word("r*"))), &["A.1", "A.2"]),
        ((MQCA_Q_DESC, filter(MQCFOP_NOT_LIKE, word("ro*"))), &["A.1", "A.3"]),
        ((MQCA_Q_DESC, filter(MQCFOP_NOT_EQUAL, word("red  "))), &["A.2", "A.3"]),
    ] {
        let found = admin.column(MQCMD_INQUIRE_Q, &[all.clone(), condition], MQCA_Q_NAME);
        assert_eq!(found, Vec::from_iter(names.iter().map(|name| word(name))));
    }
    for (operator, value, reason) in [
        (MQCFOP_CONTAINS, "TWO", 0),
        (MQCFOP_EXCLUDES, "TWO", 2085),
        (MQCFOP_CONTAINS_GEN, "T*", 0),
        (MQCFOP_EXCLUDES_GEN, "X*", 0),
        (7, "X", MQRCCF_CFSF_OPERATOR_ERROR),
    ] {
        let fields = [(MQCA_NAMELIST_NAME, word("N")), (MQCA_NAMES, filter(operator, word(value)))];
        assert_eq!(admin.reason(MQCMD_INQUIRE_NAMELIST, &fields), reason, "{operator}");
    }
    let names = admin.run(MQCMD_INQUIRE_Q_NAMES, &[all]).remove(0);
    assert_eq!(names[&MQCACF_Q_NAMES], words(&["A.1", "A.2", "A.3"]));
    assert_eq!(names[&MQIACF_Q_TYPES], Numbers(vec![MQQT_LOCAL, MQQT_LOCAL, MQQT_ALIAS]));
    let none = admin.column(
        MQCMD_INQUIRE_PROCESS_NAMES,
        &[(MQCA_PROCESS_NAME, word("Z*"))],
        MQCACF_PROCESS_NAMES,
    );
    assert_eq!(none, [words(&[])]);

    admin.run(MQCMD_CHANGE_Q_MGR, &[(MQIA_MAX_HANDLES, Number(77))]);
    let attributes = admin.run(MQCMD_INQUIRE_Q_MGR, &[]).remove(0);
    let seen = [MQCA_Q_MGR_NAME, MQCA_COMMAND_INPUT_Q_NAME, MQIA_MAX_HANDLES]
        .map(|it| attributes[&it].clone());
    assert_eq!(seen, [word("QM1"), word("SYSTEM.ADMIN.COMMAND.QUEUE"), Number(77)]);

    let mut escape = |text| {
        let fields = [(MQIACF_ESCAPE_TYPE, Number(MQET_MQSC)), (MQCACF_ESCAPE_TEXT, word(text))];
        admin.column(MQCMD_ESCAPE, &fields, MQCACF_ESCAPE_TEXT)
    };
    assert_eq!(escape("dis q(A.*)").len(), 3);
    assert_eq!(escape("DELETE QLOCAL(NONE)"), [word("AMQ8147E: IBM MQ object NONE not found.\n")]);
}

#[test]
fn statistics_count_until_they_are_reset_and_survive_a_takeover() {
    let (manager, mut admin) = setting();
    admin.run(MQCMD_CREATE_Q, &local_queue("A"));
    let mut user = manager.using("A");
    for descriptor in [either_persistence(), either_persistence()].concat() {
        user.put(descriptor, "x");
    }
    for options in
        [GetOptions::BROWSE_FIRST, GetOptions::NONE, GetOptions::NONE, GetOptions::SYNCPOINT]
    {
        user.get(options).unwrap();
    }
    user.commit();
    // The second successor was filled after the messages had gone.
    for _ in 0..2 {
        manager.kill("amqzxma0", Role::Primary).unwrap();
        eventually("a new backup", || manager.pid("amqzxma0", Role::Backup).is_ok());
        admin.run(MQCMD_PING_Q_MGR, &[]);
        manager.wait_protected().unwrap();
    }
    let name = [(MQCA_Q_NAME, word("A"))];
    for expected in [[4, 3, 4], [0, 0, 1]] {
        let fields = admin.run(MQCMD_RESET_Q_STATS, &name).remove(0);
        let seen = [MQIA_MSG_ENQ_COUNT, MQIA_MSG_DEQ_COUNT, MQIA_HIGH_Q_DEPTH]
            .map(|it| fields[&it].clone());
        assert_eq!(seen, expected.map(Number));
        assert!(matches!(fields[&MQIA_TIME_SINCE_RESET], Number(0..600)), "{fields:?}");
    }
    assert_eq!(admin.column(MQCMD_INQUIRE_Q_STATUS, &name, MQIA_CURRENT_Q_DEPTH), [Number(1)]);
    let handles = [name[0].clone(), (MQIACF_Q_STATUS_TYPE, Number(MQIACF_Q_HANDLE))];
    assert_eq!(
        admin.column(MQCMD_INQUIRE_Q_STATUS, &handles, MQIACF_OPEN_INPUT_TYPE),
        [Number(MQQSO_SHARED)]
    );
    assert_eq!(admin.reason(MQCMD_CLEAR_Q, &name), MQRCCF_OBJECT_OPEN);
    user.connection.disconnect().unwrap();
    assert_eq!(admin.reason(MQCMD_DELETE_Q, &name), MQRC_Q_NOT_EMPTY);
    admin.run(MQCMD_CLEAR_Q, &name);
    admin.run(MQCMD_DELETE_Q, &name);
}

#[test]
fn listeners_channels_and_connections_are_shown_and_stopped() {
    let (manager, mut admin) = setting();
    let port = manager.admit_clients().unwrap();
    let mut client = manager.client(port).application("remote").connect().unwrap();
    let any_listener = [(MQCACH_LISTENER_NAME, word("*"))];
    let listener = admin.run(MQCMD_INQUIRE_LISTENER_STATUS, &any_listener).remove(0);
    assert_eq!(listener[&MQIACH_PORT], Number(port.into()));
    let channel = [(MQCACH_CHANNEL_NAME, word("APP"))];
    let state = |admin: &mut Admin| {
        admin.column(MQCMD_INQUIRE_CHANNEL_STATUS, &channel, MQIACH_CHANNEL_STATUS)
    };
    assert_eq!(state(&mut admin), [Number(MQCHS_RUNNING)]);

    let remote = [
        (MQBACF_GENERIC_CONNECTION_ID, Bytes(vec![])),
        (MQCACF_APPL_TAG, filter(MQCFOP_EQUAL, word("remote"))),
    ];
    let id = [(
        MQBACF_CONNECTION_ID,
        admin.column(MQCMD_INQUIRE_CONNECTION, &remote, MQBACF_CONNECTION_ID).remove(0),
    )];
    assert_eq!(admin.column(MQCMD_INQUIRE_CONNECTION, &id, MQCACH_CHANNEL_NAME), [word("APP")]);
    admin.run(MQCMD_STOP_CONNECTION, &id);
    assert_eq!(reason(client.open("Q", OpenOptions::OUTPUT)), 2009);

    admin.run(MQCMD_STOP_CHANNEL, &channel);
    assert_eq!(state(&mut admin), [Number(MQCHS_STOPPED)]);
    admin.run(MQCMD_START_CHANNEL, &channel);
    assert_eq!(admin.reason(MQCMD_INQUIRE_CHANNEL_STATUS, &channel), MQRCCF_CHL_STATUS_NOT_FOUND);
    let name = [(MQCACH_LISTENER_NAME, listener[&MQCACH_LISTENER_NAME].clone())];
    assert_eq!(admin.reason(MQCMD_START_CHANNEL_LISTENER, &name), MQRCCF_LISTENER_RUNNING);
    admin.run(MQCMD_STOP_CHANNEL_LISTENER, &name);
    eventually("the listener to stop", || {
        admin.reason(MQCMD_INQUIRE_LISTENER_STATUS, &name) == 3250
    });
    let status = admin.column(MQCMD_INQUIRE_Q_MGR_STATUS, &[], MQIACF_Q_MGR_STATUS);
    assert_eq!(status, [Number(MQQMSTA_RUNNING)]);
}

#[test]
fn topics_subscriptions_and_services_have_their_status() {
    let (manager, mut admin) = setting();
    manager.run_mqsc("DEFINE SUB(S) TOPICSTR('a/b') DEST(Q)");
    manager.run_mqsc("DEFINE SERVICE(V) SERVTYPE(SERVER) STARTCMD('/bin/sleep') STARTARG('60')");
    let name = [(MQCACF_SUB_NAME, word("S")), (MQIACF_SUB_TYPE, Number(MQSUBTYPE_ADMIN))];
    let id = admin.column(MQCMD_INQUIRE_SUB_STATUS, &name, MQBACF_SUB_ID);
    let topic = (MQCA_TOPIC_STRING, word("a/b"));
    let subscribers = [topic.clone(), (MQIACF_TOPIC_STATUS_TYPE, Number(MQIACF_TOPIC_SUB))];
    assert_eq!(admin.column(MQCMD_INQUIRE_TOPIC_STATUS, &subscribers, MQBACF_SUB_ID), id);
    assert_eq!(admin.column(MQCMD_INQUIRE_PUBSUB_STATUS, &[], MQIA_SUB_COUNT), [Number(1)]);
    let clear = [topic, (MQIACF_CLEAR_TYPE, Number(MQCLRT_RETAINED))];
    assert_eq!(admin.reason(MQCMD_CLEAR_TOPIC_STRING, &clear), MQRCCF_NO_RETAINED_MSG);
    admin.run(MQCMD_DELETE_SUBSCRIPTION, &[(MQBACF_SUB_ID, id[0].clone())]);
    assert_eq!(admin.reason(MQCMD_INQUIRE_SUB_STATUS, &name), MQRC_NO_SUBSCRIPTION);

    let service = [(MQCA_SERVICE_NAME, word("V"))];
    assert_eq!(admin.reason(MQCMD_INQUIRE_SERVICE_STATUS, &service), MQRCCF_SERV_STATUS_NOT_FOUND);
    admin.run(MQCMD_START_SERVICE, &service);
    let program = admin.column(MQCMD_INQUIRE_SERVICE_STATUS, &service, MQCA_SERVICE_START_COMMAND);
    assert_eq!(program, [word("/bin/sleep")]);
    assert_eq!(admin.reason(MQCMD_START_SERVICE, &service), MQRCCF_SERVICE_RUNNING);

    manager.run_mqsc("DEFINE QLOCAL(X) USAGE(XMITQ)");
    manager.run_mqsc("DEFINE CHANNEL(C) CHLTYPE(SDR) CONNAME('127.0.0.1') XMITQ(X)");
    let channel = (MQCACH_CHANNEL_NAME, word("C"));
    admin.run(MQCMD_RESET_CHANNEL, &[channel.clone(), (MQIACH_MSG_SEQUENCE_NUMBER, Number(7))]);
    let resolve = [channel, (MQIACH_IN_DOUBT, Number(MQIDO_BACKOUT))];
    assert_eq!(admin.reason(MQCMD_RESOLVE_CHANNEL, &resolve), MQRCCF_COMMAND_FAILED);
}

#[test]
fn a_command_has_the_authority_of_its_sender() {
    let (manager, mut admin) = setting();
    let record = |profile: &str, more: &[(i32, Field)]| {
        let ann = (MQCACF_PRINCIPAL_ENTITY_NAMES, words(&["ann"]));
        [
            &[(MQCACF_AUTH_PROFILE_NAME, word(profile)), (MQIACF_OBJECT_TYPE, Number(MQOT_Q)), ann],
            more,
        ]
        .concat()
    };
    let granted = Numbers(vec![MQAUTH_DISPLAY, MQAUTH_OUTPUT]);
    admin.run(MQCMD_SET_AUTH_REC, &record("Q", &[(MQIACF_AUTH_ADD_AUTHS, granted.clone())]));
    let whose = [
        (MQIACF_OBJECT_TYPE, Number(MQOT_Q)),
        (MQCACF_ENTITY_NAME, word("ann")),
        (MQIACF_ENTITY_TYPE, Number(1)),
        (MQIACF_AUTH_OPTIONS, Number(MQAUTHOPT_NAME_ALL_MATCHING | MQAUTHOPT_ENTITY_EXPLICIT)),
    ];
    let on_q = [&whose[..], &[(MQCACF_OBJECT_NAME, word("Q"))]].concat();
    for (command, fields) in
        [(MQCMD_INQUIRE_AUTH_RECS, &whose[..]), (MQCMD_INQUIRE_ENTITY_AUTH, &on_q)]
    {
        assert_eq!(
            admin.column(command, fields, MQIACF_AUTHORIZATION_LIST),
            std::slice::from_ref(&granted)
        );
    }

    let mut ann = Admin::new(&manager);
    ann.descriptor.user_identifier = Text::truncating("ann");
    assert_eq!(ann.column(MQCMD_INQUIRE_Q, &[(MQCA_Q_NAME, word("*"))], MQCA_Q_NAME), [word("Q")]);
    assert_eq!(ann.reason(MQCMD_CREATE_Q, &local_queue("MINE")), 2035);
    let escape =
        [(MQIACF_ESCAPE_TYPE, Number(MQET_MQSC)), (MQCACF_ESCAPE_TEXT, word("STOP CMDSERV"))];
    let refusal = ann.column(MQCMD_ESCAPE, &escape, MQCACF_ESCAPE_TEXT);
    assert!(format!("{refusal:?}").contains("AMQ8135E"), "{refusal:?}");

    // Nor can anyone have a reply put where they may not put, or act as nobody.
    admin.run(MQCMD_DELETE_AUTH_REC, &record("Q", &[]));
    ann.post(MQCMD_PING_Q_MGR, &[]);
    ann.descriptor.user_identifier = Text::BLANK;
    ann.post(MQCMD_CREATE_Q, &local_queue("MINE"));
    assert_eq!(admin.reason(MQCMD_INQUIRE_Q, &local_queue("MINE")), 2085);
    assert_eq!(manager.count("CURDEPTH"), 0);

    let rule = |action| {
        [
            (MQCACH_CHANNEL_NAME, word("C")),
            (MQIACF_CHLAUTH_TYPE, Number(MQCAUT_BLOCKUSER)),
            (MQIACF_ACTION, Number(action)),
            (MQCACH_MCA_USER_ID_LIST, words(&["ann", "bob"])),
        ]
    };
    admin.run(MQCMD_SET_CHLAUTH_REC, &rule(MQACT_ADD));
    let listed = admin.column(MQCMD_INQUIRE_CHLAUTH_RECS, &rule(0)[..2], MQCACH_MCA_USER_ID_LIST);
    assert_eq!(listed, [words(&["ann", "bob"])]);
    admin.run(MQCMD_SET_CHLAUTH_REC, &rule(MQACT_REMOVEALL)[..3]);
    assert_eq!(admin.reason(MQCMD_INQUIRE_CHLAUTH_RECS, &rule(0)[..2]), MQRCCF_CHLAUTH_NOT_FOUND);
    admin.run(MQCMD_REFRESH_SECURITY, &[(MQIACF_SECURITY_TYPE, Number(MQSECTYPE_CONNAUTH))]);
}

#[test]
fn a_request_chooses_its_encoding_and_its_replys_identifiers() {
    let (_manager, mut admin) = setting();
    admin.descriptor = MessageDescriptor {
        encoding: 273,
        coded_char_set_id: 500,
        report: MQRO_PASS_MSG_ID | MQRO_PASS_CORREL_ID | MQRO_PASS_DISCARD_AND_EXPIRY,
        expiry: 6000,
        correl_id: id(7),
        ..admin.descriptor
    };
    let mut request = encode(i32::to_be_bytes, MQCMD_INQUIRE_Q, &[(MQCA_Q_NAME, word("?"))]);
    // Q in EBCDIC.
    request[56] = 0xD8;
    let msg_id = admin.send(&request);
    let Response { descriptor, fields, .. } = admin.receive(id(7)).remove(0);
    assert_eq!((descriptor.msg_id, descriptor.msg_type), (msg_id, MQMT_REPLY));
    assert!((1..=6000).contains(&descriptor.expiry));
    assert_eq!(fields[&MQCA_Q_NAME], word("Q"));
}
