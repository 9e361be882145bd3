//! When a trigger message is sent, and what it holds.

use std::fs;

use checker::Scratch;

use crate::fixture::*;

const DEFINITIONS: [&str; 2] = [
    "DEFINE QLOCAL(INIT) DEFPRTY(3)",
    "DEFINE PROCESS(P) APPLICID('/bin/app') ENVRDATA('env') USERDATA('user')",
];

/// `Q` is triggered as `how` says. A putter has it open, and a monitor has `INIT` open.
fn triggered(how: &str) -> (Manager, Application, Application) {
    let manager = Manager::with_queue(&format!("TRIGGER INITQ(INIT) PROCESS(P) {how}"));
    for command in DEFINITIONS {
        manager.run_mqsc(command);
    }
    let (putter, monitor) = (manager.opening(OpenOptions::OUTPUT).unwrap(), manager.using("INIT"));
    (manager, putter, monitor)
}

/// The queues that the waiting trigger messages name.
fn triggers(monitor: &mut Application) -> Vec<String> {
    let mut queues = Vec::new();
    loop {
        match monitor.get(GetOptions::NONE) {
            Err(error) if error.reason().0 == 2033 => return queues,
            got => queues.push(String::from_utf8_lossy(&got.unwrap().data[8..56]).trim().into()),
        }
    }
}

fn with_priority(priority: i32) -> MessageDescriptor {
    MessageDescriptor { priority, ..Default::default() }
}

#[test]
fn the_message_is_an_mqtm_that_outlives_the_cache_and_the_definitions() {
    let (manager, mut putter, mut monitor) = triggered("TRIGDATA('data')");
    putter.put(persistent(), "first");
    manager.run_mqsc("DELETE PROCESS(P)");
    manager.kill("amqcache", Role::Single).unwrap();
    manager.wait_protected().unwrap();

    let Message { descriptor, data, .. } = monitor.get(GetOptions::CONVERT).unwrap();
    let names = format!("{:48}{:48}{:64}", "Q", "P", "data");
    let program = format!("{:256}{:128}{:128}", "/bin/app", "env", "user");
    let (version, unix) = (1_i32.to_ne_bytes(), mq::MQAT_UNIX.to_ne_bytes());
    assert_eq!(data, [b"TM  ", &version, names.as_bytes(), &unix, program.as_bytes()].concat());
    assert_eq!(descriptor.format, Text::truncating("MQTRIG"));
    assert_eq!((descriptor.priority, descriptor.persistence), (3, 0));
    assert_eq!((descriptor.msg_type, descriptor.put_appl_type), (mq::MQMT_DATAGRAM, mq::MQAT_QMGR));
    assert_eq!(descriptor.reply_to_q_mgr, Text::truncating("QM1"));
}

#[test]
fn first_triggers_for_the_first_message_of_enough_priority_and_again_after_the_interval() {
    let (manager, mut putter, mut monitor) = triggered("TRIGTYPE(FIRST) TRIGMPRI(5)");
    for (priority, expected) in [(4, 0), (5, 1), (9, 0)] {
        putter.put(with_priority(priority), "");
        assert_eq!(triggers(&mut monitor).len(), expected, "priority {priority}");
    }
    manager.run_mqsc("ALTER QMGR TRIGINT(0)");
    putter.put(with_priority(5), "");
    assert_eq!(triggers(&mut monitor), ["Q"]);
}

#[test]
fn a_served_queue_triggers_only_when_its_last_getter_leaves_messages_behind() {
    let (manager, mut putter, mut monitor) = triggered("");
    let [mut one, mut other] = [(); 2].map(|()| manager.application());
    putter.put(persistent(), "left");
    one.close(CloseOptions::NONE).unwrap();
    assert_eq!(triggers(&mut monitor), NOTHING);
    other.close(CloseOptions::NONE).unwrap();
    assert_eq!(triggers(&mut monitor), ["Q"]);

    let mut server = manager.application();
    server.get(GetOptions::SYNCPOINT).unwrap();
    server.close(CloseOptions::NONE).unwrap();
    assert_eq!(triggers(&mut monitor), NOTHING);
    server.backout();
    assert_eq!(triggers(&mut monitor), ["Q"]);

    let mut dying = manager.application();
    dying.get(GetOptions::SYNCPOINT).unwrap();
    drop(dying);
    monitor.get_with(Get::default().wait(PATIENCE)).unwrap();
    assert_eq!(manager.application().drain(), ["left"]);
    eventually("the getter to go", || manager.count("IPPROCS") == 0);
}

#[test]
fn a_trigger_waits_for_its_unit_of_work_and_only_every_is_backed_out_with_it() {
    for (how, after_backout, after_commit) in [("FIRST", 1, 1), ("EVERY", 0, 2)] {
        let (_manager, mut putter, mut monitor) = triggered(&format!("TRIGTYPE({how})"));
        for (commits, expected) in [(false, after_backout), (true, after_commit)] {
            either_persistence().into_iter().for_each(|it| putter.put_in_unit(it, ""));
            assert_eq!(triggers(&mut monitor), NOTHING);
            if commits {
                putter.commit()
            } else {
                putter.backout()
            }
            assert_eq!(triggers(&mut monitor).len(), expected, "{how}, committed: {commits}");
        }
    }
}

#[test]
fn depth_turns_triggering_off_until_mqset_turns_it_on() {
    let (manager, mut putter, mut monitor) = triggered("TRIGTYPE(DEPTH) TRIGDPTH(3)");
    for expected in [0, 0, 1, 0] {
        putter.put(persistent(), "");
        assert_eq!(triggers(&mut monitor).len(), expected);
    }
    let mut setter = manager.opening(OpenOptions::SET).unwrap();
    let on = [(mq::MQIA_TRIGGER_CONTROL, Attribute::Integer(mq::MQTC_ON))];
    setter.connection.set(setter.queue, &on).unwrap();
    assert_eq!(triggers(&mut monitor), ["Q"]);
    manager.restart();
    assert!(manager.run_mqsc("DISPLAY QLOCAL(Q) TRIGGER").contains("NOTRIGGER"));
}

#[test]
fn a_trigger_that_was_held_up_is_sent_once_its_obstacle_goes() {
    let (manager, mut putter, mut monitor) = triggered("");
    for (obstacle, removal) in [
        ("ALTER QLOCAL(Q) NOTRIGGER", "ALTER QLOCAL(Q) TRIGGER"),
        ("ALTER QLOCAL(Q) TRIGTYPE(NONE)", "ALTER QLOCAL(Q) TRIGTYPE(FIRST)"),
        ("ALTER QLOCAL(Q) TRIGMPRI(1)", "ALTER QLOCAL(Q) TRIGMPRI(0)"),
        ("ALTER QLOCAL(Q) GET(DISABLED)", "ALTER QLOCAL(Q) GET(ENABLED)"),
        ("ALTER QLOCAL(INIT) PUT(DISABLED)", "ALTER QLOCAL(INIT) PUT(ENABLED)"),
    ] {
        manager.run_mqsc(obstacle);
        putter.put(non_persistent(), "");
        assert_eq!(triggers(&mut monitor), NOTHING, "{obstacle}");
        manager.run_mqsc(removal);
        assert_eq!(triggers(&mut monitor), ["Q"], "{removal}");
        let mut server = manager.application();
        server.drain();
        server.close(CloseOptions::NONE).unwrap();
    }
    manager.run_mqsc("ALTER QLOCAL(INIT) MAXDEPTH(0)");
    putter.put(non_persistent(), "");
    eventually("the warning", || manager.log().contains("dropped a trigger for Q"));
    manager.run_mqsc("ALTER QLOCAL(INIT) MAXDEPTH(9)");
    manager.run_mqsc("DELETE PROCESS(P)");
    putter.put(non_persistent(), "");
    assert_eq!(triggers(&mut monitor), NOTHING);
}

#[test]
fn the_first_monitor_hears_once_of_each_queue_that_has_messages() {
    let (manager, mut putter, mut monitor) = triggered("TRIGTYPE(EVERY)");
    monitor.close(CloseOptions::NONE).unwrap();
    manager.run_mqsc("DEFINE QLOCAL(EMPTY) LIKE(Q)");
    manager.run_mqsc("DEFINE QLOCAL(R) LIKE(Q) TRIGTYPE(FIRST)");
    for queue in ["Q", "Q", "R"] {
        putter.connection.put1(queue, &mut persistent(), PutOptions::NONE, b"").unwrap();
    }
    manager.restart();
    let mut monitor = manager.using("INIT");
    let _second = manager.using("INIT");
    assert_eq!(triggers(&mut monitor), ["Q", "R"]);
}

#[test]
fn a_report_triggers_its_queue() {
    let (manager, mut putter, mut monitor) = triggered("");
    manager.run_mqsc("DEFINE QLOCAL(REQUESTS)");
    let reply_to_q = Text::truncating("Q");
    let mut request = MessageDescriptor { report: mq::MQRO_COA, reply_to_q, ..non_persistent() };
    putter.connection.put1("REQUESTS", &mut request, PutOptions::NONE, b"").unwrap();
    assert_eq!(triggers(&mut monitor), ["Q"]);
    assert_eq!((manager.count("CURDEPTH"), manager.using("REQUESTS").drain().len()), (1, 1));
}

#[test]
fn a_killed_controller_neither_loses_nor_repeats_a_trigger() {
    let mut scratch = Scratch::new(executables()).unwrap();
    let faults = tempfile::tempdir().unwrap();
    scratch.set_variable("PAIRMQ_FAULTS", faults.path());
    scratch.create(&[]).and_then(|()| scratch.start()).unwrap();
    let manager = Manager(scratch);
    let queue = "DEFINE QLOCAL(Q) TRIGGER INITQ(INIT) PROCESS(P)";
    for command in DEFINITIONS.into_iter().chain([queue]) {
        manager.run_mqsc(command);
    }
    let mut putter = manager.opening(OpenOptions::OUTPUT).unwrap();
    let mut monitor = manager.using("INIT");
    for (point, descriptor) in [
        ("put.decided", non_persistent()),
        ("put.checkpointed", non_persistent()),
        ("put.consumed", persistent()),
        ("chore.checkpointed", persistent()),
    ] {
        let fault = faults.path().join(format!("controller.{point}"));
        fs::write(&fault, "").unwrap();
        putter.put(descriptor, point);
        assert!(!fault.exists() || !cfg!(debug_assertions), "{point} was not reached");
        manager.wait_protected().unwrap();
        // The trigger message itself must reach a backup that was filled after it was made.
        manager.kill("amqzxma0", Role::Primary).unwrap();
        manager.wait_protected().unwrap();
        putter.put(descriptor, "second");
        assert_eq!(triggers(&mut monitor), ["Q"], "{point}");
        let mut server = manager.application();
        assert_eq!(server.drain(), [point, "second"]);
        server.close(CloseOptions::NONE).unwrap();
    }
}
