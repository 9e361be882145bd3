//! Admission and authority, through a listener and through the local socket.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, Output, Stdio};

use client::{CloseOptions, Open, Put, Text};
use libmqm_sys as mq;
use nix::unistd::geteuid;

use crate::fixture::*;

const REFUSED: Reason = Reason::NOT_AUTHORIZED;
const NOBODY: u32 = 65534;

/// Runs commands that have semicolons between them.
fn run(scratch: &Scratch, script: &str) -> String {
    script.split(';').map(|command| scratch.mqsc(command).unwrap()).collect()
}

/// Runs the commands that the last refusal in the log gives, once that has `cause`.
#[track_caller]
fn follow_advice(server: &Server, cause: &str) {
    server.await_log(cause);
    let log = server.log();
    let line = log.lines().rfind(|line| line.contains(cause)).unwrap();
    run(server, line.split_once("To allow it: ").unwrap().1);
}

fn feed(command: &mut Command, input: &str) -> Output {
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = piped.spawn().unwrap();
    // One that fails at once reads nothing.
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    child.wait_with_output().unwrap()
}

fn pairmq_user(server: &Server, arguments: &str, input: &str) -> String {
    let mut command = Command::new(executables().join("pairmq"));
    command.arg("user").args(arguments.split(' ')).env("PAIRMQ_HOME", server.home());
    let output = feed(&mut command, input);
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// Its clients are `app`, who may connect, and has the authorities in `grants` on those queues.
fn server_for_app(definitions: &str, grants: &[(&str, &str)]) -> Server {
    let server = Server::new();
    run(&server, "ALTER CHANNEL(APP) CHLTYPE(SVRCONN) MCAUSER('app')");
    run(&server, "SET AUTHREC OBJTYPE(QMGR) PRINCIPAL('app') AUTHADD(CONNECT)");
    run(&server, definitions);
    for (profile, list) in grants {
        let record = format!("PROFILE('{profile}') OBJTYPE(QUEUE) PRINCIPAL('app')");
        run(&server, &format!("SET AUTHREC {record} AUTHADD({list})"));
    }
    server
}

fn put1(client: &mut Connection, open: &Open, put: &Put) -> Result<(), Reason> {
    reason(client.put1_with(open, &mut MessageDescriptor::default(), put, b"x")).map(drop)
}

#[test]
fn a_new_queue_manager_admits_a_client_only_as_far_as_it_is_told_to() {
    let scratch = Scratch::running(executables()).unwrap();
    run(&scratch, "DEFINE CHANNEL(APP) CHLTYPE(SVRCONN);DEFINE QLOCAL(Q)");
    let server = Server { port: scratch.listen().unwrap(), scratch };
    let connect = |connect: Connect| reason(connect.connect()).map(drop);
    assert_eq!(connect(server.dial()), Err(REFUSED));
    follow_advice(&server, "CHLAUTH('*') TYPE(BLOCKUSER) lists '*MQADMIN'");
    assert_eq!(connect(server.dial()), Err(REFUSED));
    server.await_log("no password was given");

    pairmq_user(&server, "add QM1 ann --group staff,pay", "s3cret\r\n");
    assert_eq!(pairmq_user(&server, "list QM1", ""), "ann staff,pay\n");
    let ann = |password| server.dial().credentials("ann", password);
    assert_eq!(connect(ann("wr0ng")), Err(REFUSED));
    server.await_log("refused user 'ann' with 2035: the password is wrong");
    assert_eq!(connect(ann("s3cret")), Err(REFUSED));
    follow_advice(&server, "CONNECT is needed");
    run(&server, "SET AUTHREC PROFILE('**') OBJTYPE(QUEUE) GROUP('pay') AUTHADD(PUT,GET)");
    let mut application = Application::new(&ann("s3cret"));
    application.put(PutOptions::NONE, "hello").unwrap();
    let message = application.connection.get(application.queue, &Get::new(GetOptions::NONE));
    assert_eq!(message.unwrap().descriptor.user_identifier, Text::truncating("ann"));

    pairmq_user(&server, "remove QM1 ann", "");
    run(&server, "ALTER QMGR CONNAUTH(' ')");
    assert_eq!(connect(server.dial()), Err(REFUSED));
    run(&server, "REFRESH SECURITY");
    assert_eq!(connect(server.dial()), Ok(()));
    assert!(!server.log().contains("s3cret") && !server.log().contains("wr0ng"));
}

#[test]
fn rules_and_records_outlast_a_takeover_and_a_restart() {
    let mut server = Server::new();
    pairmq_user(&server, "add QM1 app --group pay", "s3cret");
    run(
        &server,
        "ALTER QMGR CHLAUTH(ENABLED);\
         SET CHLAUTH(*) TYPE(ADDRESSMAP) ADDRESS(*) USERSRC(NOACCESS);\
         SET CHLAUTH(A*) TYPE(ADDRESSMAP) ADDRESS('127.0.0.1-9') MCAUSER('app');\
         SET AUTHREC OBJTYPE(QMGR) GROUP('pay') AUTHADD(CONNECT);\
         SET AUTHREC PROFILE(Q*) OBJTYPE(QUEUE) GROUP('pay') AUTHADD(PUT);\
         DEFINE AUTHINFO(STRICT) AUTHTYPE(IDPWOS) CHCKCLNT(REQUIRED);\
         ALTER QMGR CONNAUTH(STRICT)",
    );
    let check = |connect: Connect| {
        let mut client = connect.connect().unwrap();
        client.open("Q", OpenOptions::OUTPUT).unwrap();
        assert_eq!(reason(client.open("Q", OpenOptions::BROWSE)), Err(REFUSED));
    };
    for _ in 0..2 {
        check(server.dial());
        server.kill("amqzxma0", Role::Primary).unwrap();
        server.wait_protected().unwrap();
    }
    check(server.dial());

    server.end("-i").unwrap();
    server.start().unwrap();
    server.port = server.listen().unwrap();
    assert_eq!(reason(server.dial().connect()).err(), Some(REFUSED));
    check(server.dial().credentials("app", "s3cret"));
    let tried = |address| {
        run(&server, &format!("DIS CHLAUTH(APP) MATCH(RUNCHECK) ADDRESS('{address}') CLNTUSER(X)"))
    };
    assert!(tried("127.0.0.9").contains("MCAUSER(app)"));
    assert!(tried("127.0.0.10").contains("USERSRC(NOACCESS)"));
    let held = run(&server, "DISPLAY ENTAUTH PRINCIPAL('app') OBJTYPE(QUEUE) OBJNAME(Q)");
    assert!(held.contains("AUTHLIST(PUT)"), "{held}");

    run(&server, "SET CHLAUTH(*) TYPE(BLOCKADDR) ADDRLIST('127.*')");
    assert!(server.dial().credentials("app", "s3cret").connect().is_err());
    follow_advice(&server, "TYPE(BLOCKADDR) lists '127.*'");
    check(server.dial().credentials("app", "s3cret"));
}

#[test]
fn each_open_needs_its_authority_and_the_log_says_how_to_give_it() {
    let server = server_for_app(
        "DEFINE QALIAS(ALIAS) TARGET(Q);DEFINE QLOCAL(QM2) USAGE(XMITQ);\
         DEFINE QREMOTE(HERE) RQMNAME(QM1)",
        &[("HERE", "PUT")],
    );
    let mut client = server.dial().connect().unwrap();
    let output = |name| Open::new(name, OpenOptions::OUTPUT);
    let alternate = OpenOptions::BROWSE | OpenOptions::ALTERNATE_USER_AUTHORITY;
    for (open, causes) in [
        (output("ALIAS"), &["PUT is needed on QUEUE('ALIAS')"][..]),
        (output("Q").on_queue_manager("HERE"), &["PUT is needed on QUEUE('Q')"]),
        (output("FAR").on_queue_manager("QM2"), &["PUT is needed on RQMNAME('QM2')"]),
        (Open::new("Q", OpenOptions::INPUT_SHARED | OpenOptions::SET), &["GET,SET is needed"]),
        (Open::queue_manager(OpenOptions::INQUIRE), &["INQ is needed on the queue manager"]),
        (
            Open::new("Q", OpenOptions::OUTPUT | OpenOptions::SET_ALL_CONTEXT),
            &["SETALL is needed on QUEUE", "SETALL is needed on the queue manager"],
        ),
        (
            Open::new("Q", alternate).alternate_user("o'neil"),
            &["ALTUSR is needed", "user 'o''neil' with 2035: BROWSE is needed"],
        ),
    ] {
        for cause in causes {
            assert_eq!(reason(client.open_with(&open)).err(), Some(REFUSED), "{cause}");
            follow_advice(&server, cause);
        }
        client.open_with(&open).unwrap();
    }
    let for_another = Put::new(PutOptions::ALTERNATE_USER_AUTHORITY);
    assert_eq!(put1(&mut client, &output("Q").alternate_user("bob"), &for_another), Err(REFUSED));
    assert_eq!(put1(&mut client, &output("QM2"), &Put::default()), Err(REFUSED));
    assert_eq!(put1(&mut client, &output("Q"), &Put::default()), Ok(()));

    let mut asking = MessageDescriptor {
        report: mq::MQRO_COA_WITH_FULL_DATA,
        reply_to_q: Text::truncating("SYSTEM.ADMIN.COMMAND.QUEUE"),
        ..Default::default()
    };
    assert_eq!(reason(client.put1("Q", &mut asking, PutOptions::NONE, b"x")), Err(REFUSED));
    asking.reply_to_q = Text::truncating("ALIAS");
    client.put1("Q", &mut asking, PutOptions::NONE, b"x").unwrap();
    assert_eq!(server.count("CURDEPTH"), 3);
}

#[test]
fn authority_on_a_topic_holds_below_it() {
    let server = server_for_app(
        "DEFINE TOPIC(NEWS) TOPICSTR('news');DEFINE TOPIC(SPORT) TOPICSTR('news/sport');\
         DEFINE QALIAS(TO.NEWS) TARGTYPE(TOPIC) TARGET(NEWS);\
         SET AUTHREC PROFILE(NEWS) OBJTYPE(TOPIC) PRINCIPAL('app') AUTHADD(PUB)",
        &[],
    );
    let mut client = server.dial().connect().unwrap();
    let mut publish = |open: Open, options| put1(&mut client, &open, &Put::new(options));
    let topic = |string| Open::topic("", string, OpenOptions::OUTPUT);
    assert_eq!(publish(topic("news/sport/golf"), PutOptions::NONE), Ok(()));
    assert_eq!(publish(topic("weather"), PutOptions::NONE), Err(REFUSED));
    assert_eq!(publish(topic("news"), PutOptions::SET_ALL_CONTEXT), Err(REFUSED));
    assert_eq!(publish(Open::new("TO.NEWS", OpenOptions::OUTPUT), PutOptions::NONE), Err(REFUSED));
}

#[test]
fn a_dynamic_queue_is_its_creators() {
    let server = server_for_app(
        "DEFINE QMODEL(M.TEMP);DEFINE QMODEL(M.PERM) DEFTYPE(PERMDYN)",
        &[("M.*", "GET"), ("OWNERS", "INQ")],
    );
    let (mut client, mut owner) = (server.dial().connect().unwrap(), server.connect().unwrap());
    let make = |on: &mut Connection, model, name| {
        on.open_with(&Open::new(model, OpenOptions::INPUT_SHARED).dynamic_name(name)).unwrap().queue
    };
    make(&mut client, "M.TEMP", "TEMP");
    make(&mut owner, "M.TEMP", "OTHERS");
    make(&mut owner, "M.PERM", "OWNERS");
    let made = make(&mut client, "M.PERM", "PERM");
    client.close(made).unwrap();
    client.open("TEMP", OpenOptions::OUTPUT).unwrap();
    assert_eq!(reason(client.open("OTHERS", OpenOptions::OUTPUT)), Err(REFUSED));
    assert_eq!(reason(client.open("M.TEMP", OpenOptions::OUTPUT)), Err(REFUSED));
    for (name, outcome) in [("OWNERS", Err(REFUSED)), ("PERM", Ok(None))] {
        let queue = client.open(name, OpenOptions::INQUIRE).unwrap();
        assert_eq!(reason(client.close_with(queue, CloseOptions::DELETE)), outcome);
    }
    run(&server, "DEFINE QLOCAL(PERM)");
    assert_eq!(reason(client.open("PERM", OpenOptions::INQUIRE)), Err(REFUSED));
}

#[test]
fn a_context_is_passed_on_across_an_agents_death() {
    let server = server_for_app("DEFINE QLOCAL(OUT)", &[("Q", "GET"), ("OUT", "PUT,PASSALL")]);
    let mut owner = Application::on(server.connect().unwrap());
    owner.put(PutOptions::NONE, "first").unwrap();
    let mut client = server.dial().connect().unwrap();
    let source =
        client.open("Q", OpenOptions::INPUT_SHARED | OpenOptions::SAVE_ALL_CONTEXT).unwrap();
    let got = client.get(source, &Get::new(GetOptions::NONE)).unwrap().descriptor;
    server.kill("amqzlga0", Role::Single).unwrap();

    let out = Open::new("OUT", OpenOptions::OUTPUT);
    assert_eq!(put1(&mut client, &out, &Put::new(PutOptions::SET_IDENTITY_CONTEXT)), Err(REFUSED));
    let arrivals = owner.connection.open("OUT", OpenOptions::INPUT_SHARED).unwrap();
    for option in [PutOptions::PASS_ALL_CONTEXT, PutOptions::PASS_IDENTITY_CONTEXT] {
        put1(&mut client, &out, &Put::new(option).context_from(source)).unwrap();
        let passed = owner.connection.get(arrivals, &Get::new(GetOptions::NONE)).unwrap();
        assert_eq!(passed.descriptor.user_identifier, got.user_identifier);
    }
    assert_ne!(got.user_identifier, Text::truncating("app"));
}

#[test]
fn every_command_needs_its_authority() {
    let server = server_for_app(
        "DEFINE QLOCAL(A.1);DEFINE QLOCAL(A.2);\
         SET AUTHREC PROFILE('**') OBJTYPE(SERVICE) PRINCIPAL('app') AUTHADD(ALL,CRT)",
        &[("A.1", "DSP,CHG,DLT"), ("A.2", "CLR,DLT")],
    );
    let mut client = server.dial().connect().unwrap();
    let mut answer = |command: &str| client.mqsc(command).unwrap().text;
    let listed = answer("DISPLAY QUEUE(*)");
    assert_eq!(listed.matches("QUEUE(").collect::<Vec<_>>().len(), 1, "{listed}");
    assert!(listed.contains("QUEUE(A.1)"));
    let refused = "DISPLAY QLOCAL(A.2);DIS QS(A.2);ALTER QL(A.2) MAXDEPTH(1);CLEAR QL(A.1);\
        DEF QL(A.3);DEF QL(A.2) REPLACE;DELETE QL(Q);DISPLAY QMGR;PING QMGR;DIS CHL(APP);\
        ALTER QMGR DESCR(X);DEFINE SERVICE(S);DISPLAY AUTHREC;DISPLAY CHLAUTH(*);REFRESH SECURITY;\
        SET AUTHREC PROFILE(Q) OBJTYPE(QUEUE) PRINCIPAL('app') AUTHADD(ALL)";
    for command in refused.split(';') {
        assert!(answer(command).starts_with("AMQ8135E"), "{command}");
    }
    follow_advice(&server, "CRT is needed");
    follow_advice(&server, "CHG is needed on the queue manager");
    assert!(answer("ALTER QMGR CONNAUTH(' ')").starts_with("AMQ8135E"));
    assert!(answer("DEF QL(A.3) LIKE(A.2)").starts_with("AMQ8135E"));
    let allowed = "ALTER QMGR DESCR(X);ALTER QL(A.1) MAXDEPTH(1);CLEAR QL(A.2);DEF QL(A.3) LIKE(A.1);\
        DIS QL(A.3);DELETE QL(A.1);DELETE QL(A.2) AUTHREC(NO)";
    for command in allowed.split(';') {
        assert_eq!(&answer(command)[7..9], "I:", "{command}");
    }
    let records = run(&server, "DISPLAY AUTHREC OBJTYPE(QUEUE) PRINCIPAL('app')");
    let is_kept = |profile| records.contains(&format!("PROFILE({profile})"));
    assert_eq!(["A.1", "A.2", "A.3", "@class"].map(is_kept), [false, true, true, true]);
}

#[test]
fn a_long_listing_has_each_record_once() {
    let server = Server::new();
    for profile in ["A", "B", "C"] {
        let users: Vec<_> = (0..64).map(|number| format!("{profile}{number}")).collect();
        let record = format!("PROFILE({profile}) OBJTYPE(QUEUE) PRINCIPAL({})", users.join(","));
        run(&server, &format!("SET AUTHREC {record} AUTHADD(GET)"));
    }
    run(&server, "DELETE AUTHREC PROFILE(A) OBJTYPE(QUEUE) PRINCIPAL(A7)");
    assert_eq!(run(&server, "DISPLAY AUTHREC").matches("AMQ8864I").count(), 191);
    assert_eq!(run(&server, "DISPLAY AUTHREC PROFILE(C)").matches("AMQ8864I").count(), 64);
}

#[test]
fn another_local_user_reaches_only_the_socket_and_is_judged_by_authority_records() {
    if !geteuid().is_root() {
        return eprintln!("skipped: only root can be another user");
    }
    let server = Server::new();
    fs::set_permissions(server.home(), Permissions::from_mode(0o755)).unwrap();
    let as_nobody = |command: &str, arguments: &[&str], input: &str| {
        // The build folder may be closed to others. A copy made in this process could stay open
        // for writing in another test's fork, and then would not run.
        let copy = server.home().join(format!("{command}-copy"));
        let mut install = Command::new("install");
        assert!(
            copy.exists()
                || install.arg(executables().join(command)).arg(&copy).status().unwrap().success()
        );
        let mut command = Command::new(copy);
        command.args(arguments).env_clear().env("PAIRMQ_HOME", server.home());
        feed(command.uid(NOBODY).gid(NOBODY), input).status.success()
    };
    for cause in ["CONNECT is needed", "PUT is needed"] {
        assert!(!as_nobody("amqsput", &["Q", "QM1"], "hello\n"));
        follow_advice(&server, cause);
    }
    assert!(as_nobody("amqsput", &["Q", "QM1"], "hello\n"));
    assert_eq!(server.drain(), ["hello"]);

    assert!(!as_nobody("endmqm", &["-i", "QM1"], ""));
    assert_eq!(fs::metadata(server.folder().path()).unwrap().permissions().mode() & 0o777, 0o700);
    server.end("-i").unwrap();
    assert!(!server.folder().public_socket().exists());
}
