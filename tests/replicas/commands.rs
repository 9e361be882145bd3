//! What the operator's commands do and say on replicas.

use std::fs;

use serde_json::{Value, json};

use crate::fixture::*;

fn replication(scratch: &Scratch) -> Value {
    let text = scratch.shell("pairmq status QM1 --json").expect(0, &[]);
    serde_json::from_str::<Value>(&text).unwrap()["replication"].take()
}

#[test]
fn crtmqm_names_what_is_wrong_with_a_group_and_creates_nothing() {
    let group = Replicas::uncreated(3, &[]);
    let (scratch, secret) = (&group[0], group.secret_file(0).display().to_string());
    let short = scratch.home().join("short");
    fs::copy(&secret, &short).and_then(|_| fs::write(&short, "too short\n")).unwrap();
    let (sound, third) = (group.flags(0).join(" "), format!(",c={}", group.address(2)));
    let changes: [(&str, &str, &str); 9] = [
        (&third, "", "3 or 5"),
        (&third, &format!("{third},d=127.0.0.1:1"), "3 or 5"),
        (&third, ",b=127.0.0.1:1", "two members have the name"),
        (&third, &format!(",c={}", group.address(1)), "two members have the address"),
        (&third, ",c=127.0.0.1", "HOST:PORT"),
        ("--replica a", "--replica z", "not among the peers"),
        (&format!(" --secret-file {secret}"), "", "--secret-file"),
        (&secret, short.to_str().unwrap(), "16"),
        ("--replica a", "--replica a --patience 1", "the patience is from"),
    ];
    for (right, wrong, cause) in changes {
        let line = format!("crtmqm {} QM1", sound.replace(right, wrong));
        println!("{line}");
        scratch.shell(&line).expect(39, &[cause]);
    }
    let line = format!("crtmqm {} QM1", sound.replace(&secret, "/absent/secret"));
    scratch.shell(&line).expect(71, &["cannot read /absent/secret"]);
    assert!(!scratch.folder().exists());
}

#[test]
fn a_group_starts_shows_its_roles_and_ends() {
    let group = Replicas::uncreated(3, &CALM);
    group.members().for_each(|member| group.create(member).unwrap());
    group[2].shell("strmqm QM1").expect(94, &["replica"]);
    group[2].shell("dspmq -n").expect(0, &["QMNAME(QM1)", "STATUS(REPLICA)"]);
    group[2].shell("strmqm QM1").expect(5, &["running"]);
    group[2].shell("dltmqm QM1").expect(5, &["running"]);
    assert!(!group.replication(2).unwrap().quorum);
    group.restart(1);
    group.restart(0);
    assert_eq!(group.whole(), 0);

    group[0].shell("dspmq -n").expect(0, &["STATUS(RUNNING)"]);
    group[0].shell("chkmqready").expect(0, &[]);
    group[0].shell("pairmq status QM1").expect(0, &["leader", &group.address(1), "follower"]);
    let member = |member, role| {
        let (name, address) = (Group::name(member), group.address(member));
        json!({"name": name, "address": address, "role": role, "connected": true, "lag_entries": 0})
    };
    let members = json!([member(0, "leader"), member(1, "follower"), member(2, "follower")]);
    eventually("no lag", || replication(&group[0])["members"] == members);
    for (member, role) in ["leader", "follower", "follower"].into_iter().enumerate() {
        let shown = replication(&group[member]);
        let shown = ["name", "role", "leader", "quorum"].map(|field| shown[field].clone());
        assert_eq!(json!(shown), json!([Group::name(member), role, "a", true]));
    }
    group[1].shell("dspmq -n").expect(0, &["STATUS(REPLICA)"]);
    group[1].shell("chkmqready").expect(1, &[]);
    group[1].feed("amqsput Q QM1", "nowhere\n").expect(1, &["2543"]);
    let processes = group[1].status().unwrap().processes;
    assert!(processes.iter().all(|it| it.executable != "amqzxma0"), "{processes:#?}");

    group[0].shell("endmqm -x QM1").expect(90, &["leads here"]);
    group[1].shell("endmqm -s QM1").expect(90, &["does not lead here"]);
    for follower in [1, 2] {
        group[follower].shell("endmqm -x QM1").expect(0, &["ended"]);
        assert_eq!(group[follower].processes(), [0; 0]);
    }
    eventually("both to be missed", || {
        group
            .replication(0)
            .unwrap()
            .members
            .iter()
            .filter(|it| it.connected == Some(false))
            .count()
            == 2
    });
    group[0].shell("endmqm -s QM1").expect(90, &["cannot switch over"]);
    group[0].shell("dspmq -n").expect(0, &["STATUS(RUNNING)"]);
    group[0].shell("endmqm -p QM1").expect(0, &["ended"]);
    group[0].shell("dltmqm QM1").expect(0, &[]);
    assert!(!group[0].folder().exists());
}

#[test]
fn the_leaders_backup_is_restored_as_a_single_queue_manager() {
    let group = Replicas::three();
    group.put(&["taken", "kept"]);
    assert_eq!(Application::new(&group.client()).get(GetOptions::NONE).unwrap(), "taken");
    let [leader, follower, _] = group.roles();
    let single = Scratch::new(executables()).unwrap();
    let file = single.home().join("backup").display().to_string();
    group[follower].shell(&format!("pairmq backup QM1 {file}")).expect(71, &["does not lead"]);
    group[leader].shell(&format!("pairmq backup QM1 {file}")).expect(0, &[]);
    drop(group);

    single.shell(&format!("pairmq restore {file}")).expect(0, &[]);
    single.shell("strmqm QM1").expect(0, &[]);
    assert_eq!(replication(&single), Value::Null);
    assert_eq!(drain(&single), ["kept"]);
}
