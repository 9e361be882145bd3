//! When the choice is made, and what the MQI shows of it.

use std::collections::BTreeSet;

use client::Attribute;

use super::*;

fn is_one_member(spread: &str) -> bool {
    BTreeSet::from_iter(spread.split(' ')).len() == 1
}

#[test]
fn defbind_decides_unless_the_open_does() {
    let cluster = Cluster::serving(4, "");
    let mut opens = [(); 3].map(|()| cluster.spread("Q", AS_DEFINED, 2));
    opens.sort();
    assert_eq!(opens, ["M0 M0", "M1 M1", "M2 M2"]);
    assert_eq!(cluster.spread("Q", NOT_FIXED, 6), "M0 M0 M1 M1 M2 M2");

    (0..3).for_each(|host| _ = cluster[host].script("ALTER QLOCAL(Q) DEFBIND(NOTFIXED)"));
    cluster.wait_for(3, "DISPLAY QCLUSTER(Q) DEFBIND", "NOTFIXED", 3);
    assert_eq!(cluster.spread("Q", AS_DEFINED, 3), "M0 M1 M2");
    (0..3).for_each(|host| _ = cluster.take(host, "Q", 5));
    assert!(is_one_member(&cluster.spread("Q", ON_OPEN, 3)));

    cluster
        .app()
        .script("DEFINE QALIAS(STICKY) TARGET(Q)\nDEFINE QREMOTE(FREE) RNAME(Q) DEFBIND(NOTFIXED)");
    assert!(is_one_member(&cluster.spread("STICKY", AS_DEFINED, 3)));
    assert_eq!(cluster.spread("FREE", AS_DEFINED, 3), "M0 M1 M2");
    let put1 = |_| cluster.app().try_put("Q", persistent(), "").unwrap().1;
    let chosen = (0..3).map(put1).map(|placed| placed.resolved_queue_manager.to_string());
    assert_eq!(BTreeSet::from_iter(chosen).len(), 3);

    let mut putter = cluster.open("Q", ON_GROUP).unwrap();
    let mut interleaved = |number| [1, 2, 3].map(|group| putter.put_in_group(group, number, 3));
    let firsts = interleaved(1);
    assert_eq!(BTreeSet::from_iter(&firsts).len(), 3);
    cluster.spread("Q", NOT_FIXED, 1);
    assert_eq!([interleaved(2), interleaved(3)], [firsts.clone(), firsts]);
    assert_eq!(putter.put_in_group(4, 2, 2), putter.put_in_group(4, 1, 2));
}

#[test]
fn a_gateway_keeps_a_group_together_although_its_receiver_ends() {
    let cluster = Cluster::serving(3, "DEFBIND(NOTFIXED)");
    cluster
        .app()
        .script("DEFINE QREMOTE(ANY) RNAME('') RQMNAME('')\nDEFINE CHANNEL(IN) CHLTYPE(RCVR)");
    let outside = Node::start(
        "OUTSIDE",
        &format!(
            "DEFINE QLOCAL(ANY) USAGE(XMITQ)\nDEFINE QREMOTE(Q) RNAME(Q) RQMNAME(ANY)\n\
             DEFINE CHANNEL(IN) CHLTYPE(SDR) XMITQ(ANY) CONNAME('127.0.0.1({})')",
            cluster.ports[2]
        ),
    );
    let mut connection = outside.connect().unwrap();
    let queue = connection.open("Q", OpenOptions::OUTPUT).unwrap();
    let mut putter = Putter { connection, queue };
    let arrived = |count| {
        let depths = || Some([0, 1].map(|host| cluster[host].depth("Q")));
        wait_until("the part", || depths().filter(|it| it[0] + it[1] == count)).unwrap()
    };
    putter.put_in_group(1, 1, 2);
    let first = arrived(1);

    outside.script("STOP CHANNEL(IN)");
    cluster.wait_for(2, "DISPLAY CHSTATUS(IN)", "STATUS(RUNNING)", 0);
    // So that the next receiver does not get the last one's slot.
    let _others = [(); 4].map(|()| cluster.app().connect().unwrap());
    wait_until("the stop", || {
        outside.ask("DISPLAY CHSTATUS(IN)").contains("STOPPED").then_some(())
    })
    .unwrap();
    outside.script("START CHANNEL(IN)");
    putter.put_in_group(1, 2, 2);
    assert_eq!(arrived(2), first.map(|depth| depth * 2));
}

#[test]
fn bind_on_open_avoids_a_member_that_is_down_and_then_sticks() {
    let cluster = Cluster::serving(4, "");
    cluster.wait_for_status(2, "INACTIVE");
    cluster[2].end("-i").unwrap();
    for _ in 0..4 {
        assert_ne!(cluster.spread("Q", AS_DEFINED, 1), "M2");
    }
    let mut putter = cluster.open("Q", AS_DEFINED).unwrap();
    let bound = putter.put("");
    let host = bound[1..].parse().unwrap();
    cluster.take(host, "Q", 3);
    cluster.wait_for_backlog(0);
    cluster[host].end("-i").unwrap();
    cluster.wait_for_status(host, "RETRYING");
    assert_eq!([putter.put("a"), putter.put("b")], [bound.clone(), bound]);
    cluster[host].0.start().unwrap();
    assert_eq!(cluster.take(host, "Q", 2), ["a", "b"]);
}

#[test]
fn a_cluster_queue_gives_its_defaults_answers_inquiries_and_needs_authority() {
    let cluster = Cluster::of(3);
    cluster.share("Q", &[0], "DEFPSIST(YES) DEFPRTY(7)");
    cluster.app().put("Q", MessageDescriptor::default(), "");
    let got = cluster[0].get("Q").descriptor;
    assert_eq!((got.persistence, got.priority), (mq::MQPER_PERSISTENT, 7));

    let mut connection = cluster.app().connect().unwrap();
    let mut resolved = |options| {
        let opened = connection.open_with(&opening("Q", OpenOptions::OUTPUT | options)).unwrap();
        format!("{}@{}", opened.resolved_name, opened.resolved_queue_manager)
    };
    assert_eq!(resolved(AS_DEFINED), "Q@M0");
    assert_eq!(resolved(OpenOptions::RESOLVE_LOCAL_Q), "SYSTEM.CLUSTER.TRANSMIT.QUEUE@M2");
    let queue = connection.open("Q", OpenOptions::INQUIRE).unwrap();
    let values = connection.inquire(queue, &[mq::MQIA_Q_TYPE, mq::MQIA_DEF_PRIORITY]).unwrap();
    assert_eq!(values, [Attribute::Integer(mq::MQQT_CLUSTER), Attribute::Integer(7)]);
    for options in [OpenOptions::INPUT_SHARED, OpenOptions::BROWSE, OpenOptions::SET] {
        assert_eq!(reason(connection.open("Q", options)), 2085);
    }

    let options = OpenOptions::OUTPUT | OpenOptions::ALTERNATE_USER_AUTHORITY;
    for (name, profile) in
        [("Q", "PROFILE(Q) OBJTYPE(QUEUE)"), ("Q@M0", "PROFILE(M0) OBJTYPE(RQMNAME)")]
    {
        let open = opening(name, options).alternate_user("nobody");
        assert_eq!(reason(connection.open_with(&open)), 2035);
        cluster.app().script(&format!("SET AUTHREC {profile} PRINCIPAL('nobody') AUTHADD(PUT)"));
        connection.open_with(&open).unwrap();
    }
}

#[test]
fn replies_reports_and_aliases_find_their_member() {
    let cluster = Cluster::of(4);
    cluster.share("Q", &[2], "");
    cluster.app().script("DEFINE QLOCAL(REPLIES)");
    let request = cluster.app().put("Q", asking_for(mq::MQRO_COA, "REPLIES"), "ask");
    let report = cluster.app().get("REPLIES").descriptor;
    assert_eq!((report.feedback, report.correl_id), (mq::MQFB_COA, request));
    let asked = cluster[2].get("Q").descriptor;
    cluster[2].put(
        &format!("{}@{}", asked.reply_to_q, asked.reply_to_q_mgr),
        persistent(),
        "answer",
    );
    assert_eq!(cluster.take(3, "REPLIES", 1), ["answer"]);
    assert_eq!(reason(cluster.open("Q@NOBODY", AS_DEFINED)), 2087);

    // What arrives through an alias stays, although local programs' messages are spread.
    for host in [0, 1] {
        cluster[host].script(
            "DEFINE QLOCAL(WORK) CLUSTER(C) CLWLUSEQ(ANY)
             DEFINE QALIAS(FRONT) TARGET(WORK) CLUSTER(C) DEFBIND(NOTFIXED)
             DEFINE QREMOTE(ANYONE) CLUSTER(C) DEFBIND(NOTFIXED)",
        );
    }
    cluster.learn("FRONT", 2);
    cluster.learn("ANYONE", 2);
    assert_eq!(cluster.spread("FRONT@M0", AS_DEFINED, 4), "M0 M0 M0 M0");
    cluster.take(0, "WORK", 4);
    assert_eq!(cluster.spread("FRONT", AS_DEFINED, 2), "M0 M1");
    assert_eq!(cluster.spread("WORK@ANYONE", AS_DEFINED, 2), "ANYONE ANYONE");
    (0..2).for_each(|host| _ = cluster.take(host, "WORK", 2));
}

#[test]
fn a_load_that_binds_on_open_sends_its_whole_file_to_one_instance() {
    let cluster = Cluster::of(2);
    cluster.share("Q", &[0, 1], "CLWLUSEQ(ANY)");
    let app = cluster.app();
    app.script("DEFINE QLOCAL(SOURCE)\nALTER QMGR MAXUMSGS(8)");
    (0..40).for_each(|_| _ = app.put("SOURCE", persistent(), ""));
    let folder = tempfile::tempdir().unwrap();
    app.run("pairmq", &["dump", app.name(), "SOURCE", folder.path().to_str().unwrap()]).unwrap();
    let file = folder.path().read_dir().unwrap().next().unwrap().unwrap().path();
    // The open in between has the other instance come first.
    for _ in 0..2 {
        app.run("pairmq", &["load", "--again", app.name(), "Q", file.to_str().unwrap()]).unwrap();
        let depths = || Some([0, 1].map(|host| cluster[host].depth("Q")));
        let depths = wait_until("the rows", || depths().filter(|it| it[0] + it[1] == 40)).unwrap();
        assert!(depths.contains(&40), "{depths:?}");
        (0..40).for_each(|_| _ = cluster[usize::from(depths[1] == 40)].get("Q"));
        cluster.open("Q", ON_OPEN).unwrap();
    }
}
