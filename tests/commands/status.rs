//! `pairmq status` and `pairmq demo`.

use std::fs;

use serde_json::Value;

use crate::fixture::*;

fn document(scratch: &Scratch) -> Value {
    serde_json::from_str(&scratch.shell("pairmq status QM1 --json").expect(0, &[])).unwrap()
}

fn processes(document: &Value) -> &[Value] {
    document["processes"].as_array().unwrap()
}

#[test]
fn the_json_and_the_table_list_every_process() {
    let scratch = running();
    let _connections = [(); 3].map(|()| scratch.connect().unwrap());
    let links = |process: &Value| process["connections"].as_u64().unwrap();
    eventually("three links", || {
        processes(&document(&scratch)).iter().map(links).sum::<u64>() == 3
    });

    let document = document(&scratch);
    assert_eq!(document["protected"], true);
    let table = scratch.shell("pairmq status QM1").expect(0, &["QM1 is running and protected."]);
    let mut posts = Vec::new();
    for process in processes(&document) {
        let [executable, role, _] =
            ["executable", "role", "instance"].map(|key| process[key].as_str().unwrap());
        let pid = process["pid"].as_u64().unwrap();
        assert_eq!(fs::read_to_string(format!("/proc/{pid}/comm")).unwrap().trim(), executable);
        assert_eq!(process["restarts"], 0);
        let is_its_row =
            |row: &str| row.starts_with(executable) && row.contains(&format!(" {pid} "));
        assert!(table.lines().any(is_its_row), "{table}");
        posts.push((executable, role));
    }
    for executable in ["amqcchsv", "amqzxma0"] {
        assert!(["primary", "backup"].iter().all(|role| posts.contains(&(executable, role))));
    }
    for executable in ["amqaudit", "amqcache", "amqcnmgr", "amqzlga0"] {
        assert!(posts.contains(&(executable, "single")), "{executable}");
    }
    assert_eq!(posts.len(), scratch.processes().len(), "{table}");
}

#[test]
fn a_dead_process_is_never_listed_and_its_restart_is_counted() {
    let scratch = running();
    for executable in ["amqzxma0", "amqcchsv"] {
        let dead = scratch.kill(executable, Role::Primary).unwrap();
        assert!(processes(&document(&scratch)).iter().all(|process| process["pid"] != dead));
        scratch.wait_protected().unwrap();
        let is_counted = |it: &Value| it["executable"] == executable && it["restarts"] == 1;
        assert!(processes(&document(&scratch)).iter().any(is_counted));
    }
}

#[test]
fn the_demo_kills_four_processes_loses_nothing_and_leaves_nothing() {
    let mut scratch = empty_home();
    scratch.set_variable("TMPDIR", scratch.home().to_owned());
    let victims = ["the controller", "an agent", "the journal", "the supervisor"];
    let text = scratch.shell("pairmq demo").expect(0, &victims);
    let total = |name: &str| -> u64 {
        text.lines().find_map(|line| line.strip_prefix(name)).unwrap().trim().parse().unwrap()
    };
    assert!(total("sent") > 0);
    assert_eq!(["received", "lost", "doubled", "errors"].map(total), [total("sent"), 0, 0, 0]);
    assert_eq!(fs::read_dir(scratch.home()).unwrap().count(), 0);
}
