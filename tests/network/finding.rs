//! From definitions, variables and files to the queue manager that they mean.

use std::collections::BTreeSet;
use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};

use ccdt::{Affinity, Channel, DefaultReconnect, Environment, table};
use tempfile::TempDir;

use crate::fixture::{Connect, Reason, Role, Scratch, Server, executables, reason, wait_until};

fn written(scratch: &Scratch) -> Vec<Channel> {
    let text = fs::read_to_string(scratch.folder().client_table()).unwrap();
    table::read(&text).unwrap().entries.into_iter().map(|entry| entry.channel).collect()
}

fn names(scratch: &Scratch) -> Vec<String> {
    written(scratch).into_iter().map(|channel| channel.name).collect()
}

fn define(scratch: &Scratch, name: &str, attributes: &str) {
    scratch.mqsc(&format!("DEFINE CHANNEL({name}) CHLTYPE(CLNTCONN) {attributes}")).unwrap();
}

/// The exit code, and all that it printed.
fn run(command: &mut Command, input: &str) -> (i32, String) {
    let command = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    // A command that fails may not read it.
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    let output = child.wait_with_output().unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.code().unwrap(), printed)
}

#[test]
fn the_table_follows_each_definition_before_it_is_answered() {
    let scratch = Scratch::running(executables()).unwrap();
    let attributes = "CONNAME('localhost(1415),::1') QMNAME(G) CLNTWGHT(7) AFFINITY(NONE) \
        DEFRECON(QMGR) HBINT(9) MAXMSGL(99) SSLCIPH(ANY) CERTLABL('l') SSLPEER('CN=\"a\"')";
    define(&scratch, "B", attributes);
    let wanted = Channel {
        queue_manager: "G".into(),
        weight: 7,
        affinity: Affinity::None,
        default_reconnect: DefaultReconnect::QueueManager,
        heartbeat_s: 9,
        message_bytes: 99,
        cipher: "ANY".into(),
        certificate_label: "l".into(),
        peer_pattern: "CN=\"a\"".into(),
        .."B/TCP/localhost(1415),::1(1414)".parse().unwrap()
    };
    assert_eq!(written(&scratch), [wanted]);
    define(&scratch, "A", "LIKE(B)");
    define(&scratch, "WRONG", "CONNAME('localhost:1414')");
    assert_eq!(names(&scratch), ["A", "B"]);
    assert!(scratch.log().contains("channel WRONG is left out of the channel table"));
    scratch.mqsc("ALTER CHANNEL(A) CHLTYPE(CLNTCONN) CLNTWGHT(1)").unwrap();
    assert_eq!(written(&scratch)[0].weight, 1);
    scratch.mqsc("DELETE CHANNEL(B) CHLTABLE(CLNTTBL)").unwrap();
    assert_eq!(names(&scratch), ["A"]);

    scratch.end("-i").unwrap();
    let path = scratch.folder().client_table();
    fs::remove_dir_all(path.parent().unwrap()).unwrap();
    scratch.start().unwrap();
    wait_until("the table", || path.exists().then_some(())).unwrap();
    assert_eq!(names(&scratch), ["A"]);
}

#[test]
fn the_table_is_right_across_a_kill_in_mid_command() {
    let (mut scratch, faults) = (Scratch::new(executables()).unwrap(), TempDir::new().unwrap());
    scratch.set_variable("PAIRMQ_FAULTS", faults.path());
    scratch.create(&[]).unwrap();
    scratch.start().unwrap();
    // More than the controller lists in one turn.
    let script: String = (100..230)
        .map(|number| format!("DEFINE CHANNEL(C{number}) CHLTYPE(CLNTCONN) CONNAME(localhost)\n"))
        .collect();
    assert_eq!(run(scratch.command("runmqsc").arg("QM1"), &script).0, 0);
    let mut count = 130;
    assert_eq!(written(&scratch).len(), count);

    for point in ["config.table.listed", "controller.chore.checkpointed"] {
        scratch.wait_protected().unwrap();
        fs::write(faults.path().join(point), "").unwrap();
        define(&scratch, &format!("D{count}"), "CONNAME(localhost)");
        count += 1;
        assert!(!faults.path().join(point).exists(), "{point} was not reached");
        assert_eq!(written(&scratch).len(), count);
    }

    // The command waits for a config manager that is stopped, through a takeover.
    scratch.wait_protected().unwrap();
    let pid = scratch.signal("amqconfg", Role::Single, nix::sys::signal::SIGSTOP).unwrap();
    std::thread::scope(|scope| {
        let defining = scope.spawn(|| {
            define(&scratch, "LAST", "CONNAME(localhost)");
            written(&scratch).len()
        });
        wait_until("LAST", || scratch.mqsc("DISPLAY CHANNEL(LAST)").ok()).unwrap();
        scratch.kill("amqzxma0", Role::Primary).unwrap();
        // It fails if the supervisor has killed it for hanging.
        let _ = nix::sys::signal::kill(
            nix::unistd::Pid::from_raw(pid.cast_signed()),
            nix::sys::signal::SIGCONT,
        );
        assert_eq!(defining.join().unwrap(), count + 1);
    });
}

#[test]
fn a_table_that_cannot_be_written_is_logged_and_holds_up_nothing() {
    let scratch = Scratch::new(executables()).unwrap();
    scratch.create(&[]).unwrap();
    fs::write(scratch.folder().client_table().parent().unwrap(), "").unwrap();
    scratch.start().unwrap();
    define(&scratch, "A", "CONNAME(localhost)");
    assert!(scratch.log().contains("AMQCLCHL.TAB: "), "{}", scratch.log());
}

#[test]
fn weights_and_lists_of_addresses_choose_among_a_groups_members() {
    let [first, second] = ["QMA", "QMB"].map(|name| {
        let scratch = Scratch::named(name, executables()).unwrap();
        scratch.create(&[]).and_then(|()| scratch.start()).unwrap();
        Server::of(scratch)
    });
    let path = first.home().join("table.json");
    let member = |ports: &[u16], weight| {
        let addresses: Vec<_> = ports.iter().map(|port| format!("127.0.0.1({port})")).collect();
        let channel = format!("{}/TCP/{}", Scratch::CHANNEL, addresses.join(","));
        let (queue_manager, affinity) = ("G".into(), Affinity::None);
        Channel { queue_manager, weight, affinity, ..channel.parse().unwrap() }
    };
    let reached = |members: &[Channel], connects| {
        fs::write(&path, table::write(members)).unwrap();
        let request = Connect::new("*G").environment(Environment::default());
        let request = request.table_url(path.to_str().unwrap());
        let name = |_| request.connect().unwrap().queue_manager_name().to_owned();
        Vec::from_iter((0..connects).map(name).collect::<BTreeSet<_>>())
    };
    let (a, b) = (first.port, second.port);
    assert_eq!(reached(&[member(&[a], 50), member(&[b], 50)], 40), ["QMA", "QMB"]);
    assert_eq!(reached(&[member(&[a], 99), member(&[b], 0)], 5), ["QMB"]);
    assert_eq!(reached(&[member(&[b, a], 1)], 5), ["QMB"]);
    second.end("-i").unwrap();
    assert_eq!(reached(&[member(&[b, a], 1)], 1), ["QMA"]);
    let other = Connect::new("QMB").environment(Environment::default()).server(&Scratch::server(a));
    assert_eq!(reason(other.connect()).err(), Some(Reason::Q_MGR_NAME_ERROR));
}

#[test]
fn the_commands_connect_as_clients_with_a_password() {
    let server = Server::new();
    let add = ["user", "add", "QM1", "alice", "--group", "mqm"];
    assert_eq!(run(server.command("pairmq").args(add), "secret\n").0, 0);
    server.mqsc("ALTER QMGR CONNAUTH(SYSTEM.DEFAULT.AUTHINFO.IDPWOS)").unwrap();
    server.mqsc("REFRESH SECURITY").unwrap();
    let ini = format!("CHANNELS:\r\nServerConnectionParms={}\r\n", Scratch::server(server.port));
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("mqclient.ini"), ini).unwrap();
    let client = |words: &[&str], input: &str| {
        let mut command = server.command(words[0]);
        command.args(&words[1..]).current_dir(folder.path()).env("MQSAMP_USER_ID", "alice");
        run(command.env_remove("MQSERVER").env_remove("MQCLNTCF"), input)
    };
    let says = |(code, printed): (i32, String), wanted: i32, text: &str| {
        assert!(code == wanted && printed.contains(text), "{code}: {printed}");
        assert!(!printed.contains("secret"), "{printed}");
    };
    let runmqsc = ["runmqsc", "-c", "-u", "alice", "QM1"];
    says(client(&["amqsputc", "Q", "QM1"], "secret\r\nhello\n"), 0, "end");
    says(client(&runmqsc, "secret\nDISPLAY QLOCAL(Q) CURDEPTH\n"), 0, "CURDEPTH(1)");
    says(client(&runmqsc, "secret\nDISPLAY CHSTATUS(*)\n"), 0, "STATUS(RUNNING)");
    says(client(&["amqsgetc", "Q", "--wait", "0"], "secret\n"), 0, "message <hello>");
    says(client(&["amqsputc", "Q", "QM1"], "wrong\nhello\n"), 1, "2035");
    says(client(&runmqsc, "wrong\n"), 20, "AMQ8135E");

    // They never fall back on the queue manager of that name here.
    fs::remove_file(folder.path().join("mqclient.ini")).unwrap();
    fs::write(server.home().join(table::DEFAULT_NAME), "AMQR").unwrap();
    says(client(&["amqsgetc", "Q", "QM1"], "secret\n"), 1, "IBM's binary channel table");
    says(client(&["runmqsc", "-c", "QM1"], ""), 20, "IBM's binary channel table");
}
