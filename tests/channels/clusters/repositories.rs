//! What members know, and the commands that show and change it.

use checker::Role;

use super::*;

#[test]
fn a_partial_repository_asks_once_and_is_told_of_later_changes() {
    let cluster = Cluster::of(4);
    let members = cluster.app().ask("DISPLAY CLUSQMGR(*) DEFTYPE QMTYPE");
    let counts =
        ["CLUSSDRA", "CLUSSDRB", "CLUSRCVR", "REPOS"].map(|it| members.matches(it).count());
    assert_eq!(counts, [2, 1, 1, 2], "{members}");

    cluster[2].script("DEFINE QLOCAL(KNOWN) CLUSTER(C)");
    (0..2).for_each(|full| cluster.wait_for(full, "DISPLAY QCLUSTER(*)", "QUEUE(KNOWN)", 1));
    assert!(cluster.app().ask("DISPLAY QCLUSTER(*)").starts_with("AMQ8147E"));
    assert_eq!(cluster.spread("KNOWN", AS_DEFINED, 1), "M2");
    let both = cluster[2].ask("DISPLAY QUEUE(KNOWN) CLUSINFO CLUSQMGR");
    assert!(["TYPE(QLOCAL)", "TYPE(QCLUSTER)", "CLUSQMGR(M2)"].iter().all(|it| both.contains(it)));

    assert_eq!(reason(cluster.open("LATER", AS_DEFINED)), 2085);
    cluster[2].script("DEFINE QLOCAL(LATER) CLUSTER(C)");
    cluster.wait_for(3, "DISPLAY QCLUSTER(LATER)", "QUEUE(", 1);
    cluster[2].script("DELETE QLOCAL(LATER)");
    cluster.wait_for(3, "DISPLAY QCLUSTER(LATER)", "QUEUE(", 0);
    assert_eq!(reason(cluster.open("LATER", AS_DEFINED)), 2085);

    // More than a page of definitions, of news and of a display.
    let many = (0..300).map(|number| format!("DEFINE QALIAS(MANY.{number}) CLUSTER(C)\n"));
    let mut connection = cluster[2].connect().unwrap();
    many.for_each(|command| _ = connection.mqsc(command.trim()).unwrap());
    cluster.wait_for(0, "DISPLAY QCLUSTER(MANY.*)", "QUEUE(", 300);

    cluster[0].put("SYSTEM.CLUSTER.COMMAND.QUEUE", persistent(), "rubbish");
    wait_until("a warning", || cluster[0].log().find("discarded a message")).unwrap();
    assert_eq!(reason(connection.repository_call(b"\0PMQC\x01")), 2035);
}

#[test]
fn traffic_goes_on_after_a_restart_with_every_full_repository_down() {
    let cluster = Cluster::of(4);
    cluster.share("Q", &[2], "");
    (0..2).for_each(|full| cluster[full].end("-i").unwrap());
    // The second successor has what it knows from a snapshot.
    for _ in 0..2 {
        let killed = cluster.app().kill("amqzxma0", Role::Primary).unwrap();
        let successor = || cluster.app().pid("amqzxma0", Role::Primary).ok();
        wait_until("a takeover", || successor().filter(|&pid| pid != killed)).unwrap();
        cluster.app().wait_protected().unwrap();
    }
    cluster.app().put("Q", persistent(), "after a takeover");
    cluster.app().restart();
    cluster.app().put("Q", persistent(), "after a restart");
    assert_eq!(cluster.take(2, "Q", 2), ["after a takeover", "after a restart"]);

    cluster[2].script("DEFINE QLOCAL(NEW) CLUSTER(C)");
    assert_eq!(reason(cluster.open("NEW", AS_DEFINED)), 2189);
    cluster[1].0.start().unwrap();
    cluster.wait_for(3, "DISPLAY QCLUSTER(NEW)", "QUEUE(", 1);
}

#[test]
fn members_are_removed_refreshed_and_created_again() {
    let mut cluster = Cluster::of(4);
    cluster.share("Q", &[2], "");
    let remove = "RESET CLUSTER(C) ACTION(FORCEREMOVE) QMNAME(M2) QUEUES(YES)";
    assert!(cluster.app().ask(remove).contains("not a full repository"));
    assert!(cluster[0].ask("REFRESH CLUSTER(C) REPOS(YES)").contains("cannot refresh"));
    for (command, cause) in [
        ("SUSPEND QMGR", "either CLUSTER or CLUSNL"),
        ("RESUME QMGR CLUSNL(MISSING)", "AMQ8147E"),
        ("RESET CLUSTER(C) QMNAME(M2)", "needs ACTION(FORCEREMOVE)"),
        ("RESET CLUSTER(C) ACTION(FORCEREMOVE) QMID('nobody')", "AMQ8147E"),
        ("RESET CLUSTER(C) ACTION(FORCEREMOVE) QMNAME(M0)", "cannot remove itself"),
    ] {
        assert!(cluster[0].ask(command).contains(cause), "{command}");
    }
    cluster[0].script(remove);
    cluster.wait_for(3, "DISPLAY CLUSQMGR(*)", "CLUSQMGR(", 3);
    assert_eq!(reason(cluster.open("Q", AS_DEFINED)), 2085);
    cluster[2].script("REFRESH CLUSTER(*) REPOS(YES)");
    cluster.wait_for(3, "DISPLAY CLUSQMGR(*)", "CLUSQMGR(", 4);
    cluster.learn("Q", 1);
    cluster.app().put("Q", persistent(), "to the first");
    assert_eq!(cluster.take(2, "Q", 1), ["to the first"]);
    cluster.wait_for_backlog(0);

    cluster.recreate(2);
    cluster.wait_for(3, "DISPLAY QCLUSTER(Q)", "QUEUE(", 0);
    cluster.share("Q", &[2], "");
    cluster.app().put("Q", persistent(), "to its namesake");
    assert_eq!(cluster.take(2, "Q", 1), ["to its namesake"]);

    cluster[2].script("ALTER CHANNEL(TO.M2) CHLTYPE(CLUSRCVR) CLUSTER(' ')");
    cluster.wait_for(3, "DISPLAY CLUSQMGR(*)", "CLUSQMGR(", 3);
}

#[test]
fn news_survives_a_repository_manager_that_dies_before_sending_it() {
    let cluster = Cluster::of(4);
    assert_eq!(reason(cluster.open("Q", AS_DEFINED)), 2085);
    (0..3).for_each(|index| cluster.arm(index, "repository.stored"));
    cluster[2].script("DEFINE QLOCAL(Q) CLUSTER(C)");
    (0..3).for_each(|index| cluster.wait_for_fault(index, "repository.stored"));
    cluster.wait_for(3, "DISPLAY QCLUSTER(Q)", "QUEUE(", 1);
}
