//! Where the data lies, and what a queue manager may be called.

use std::fs;
use std::path::Path;

use crate::fixture::*;

#[test]
fn the_default_home_is_in_the_users_data_folder() {
    let scratch = empty_home();
    let (user, data) = (scratch.home().join("user"), scratch.home().join("data"));
    for (stated, expected) in [(Path::new(""), user.join(".local/share")), (&data, data.clone())] {
        let mut command = scratch.prepare("crtmqm QM1");
        command.env_remove("PAIRMQ_HOME").env("HOME", &user).env("XDG_DATA_HOME", stated);
        let folder = expected.join("pairmq/QM1");
        Running::start(&mut command, b"").finish().expect(0, &[folder.to_str().unwrap()]);
        assert!(folder.join("journal").is_dir());
    }
}

#[test]
fn a_home_may_be_far_longer_than_a_socket_address_and_hold_odd_characters() {
    let outer = tempfile::tempdir().unwrap();
    let parent = outer.path().join(format!("{} é'$*\n/", "x".repeat(200)).repeat(10));
    fs::create_dir_all(&parent).unwrap();
    let executables = Path::new(env!("CARGO_BIN_EXE_crtmqm")).parent().unwrap();
    let scratch = Scratch::new_in(&parent, executables).unwrap();
    for (line, input) in [
        ("crtmqm QM1", ""),
        ("strmqm QM1", ""),
        ("runmqsc QM1", "DEFINE QLOCAL(Q)"),
        ("amqsput Q QM1", "far"),
    ] {
        scratch.feed(line, input).expect(0, &[]);
    }
    assert_eq!(drain(&scratch), ["far"]);
    scratch.shell("endmqm -w QM1").expect(0, &[]);
    scratch.shell("dltmqm QM1").expect(0, &[]);
}

#[test]
fn every_valid_name_is_a_queue_manager_of_its_own_inside_the_home() {
    let scratch = empty_home();
    let names = ["%", ".", "..", "../A", "/", "QM1", &"Q".repeat(48), "qm1"];
    for name in names {
        scratch.shell(&format!("crtmqm {name}")).expect(0, &[]);
    }
    assert_eq!(values(&scratch.shell("dspmq").expect(0, &[]), "QMNAME(", ")"), names);
    for name in names {
        scratch.shell(&format!("strmqm {name}")).expect(0, &[]);
        let shown = format!("QMNAME({name})");
        scratch.feed(&format!("runmqsc {name}"), "DISPLAY QMGR").expect(0, &[&shown]);
        scratch.shell(&format!("endmqm -i {name}")).expect(0, &[]);
        scratch.shell(&format!("dltmqm {name}")).expect(0, &[]);
    }
    assert_eq!(scratch.shell("dspmq").expect(0, &[]), "");
}

#[test]
fn an_invalid_name_is_refused_with_72() {
    let scratch = empty_home();
    for name in ["QM-1", "QM*", "é", "A&B", &"Q".repeat(49)] {
        scratch.shell(&format!("crtmqm {name}")).expect(72, &["AMQ7048E", name]);
    }
    assert_eq!(fs::read_dir(scratch.home()).unwrap().count(), 0);
}
