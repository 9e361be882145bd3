//! That each attribute reaches the workload algorithm, whose own cases are in its crate.

use super::*;

#[test]
fn attributes_and_suspension_steer_the_messages() {
    let cluster = Cluster::serving(3, "DEFBIND(NOTFIXED)");
    let (queues, members) = ("DISPLAY QCLUSTER(Q) ALL", "DISPLAY CLUSQMGR(M0) ALL");
    let (queue, channel) = ("ALTER QLOCAL(Q)", "ALTER CHANNEL(TO.M0) CHLTYPE(CLUSRCVR)");
    for (command, display, [changed, normal], expected) in [
        (queue, queues, ["CLWLRANK(1)", "CLWLRANK(0)"], "M0 M0 M0 M0"),
        (queue, queues, ["CLWLPRTY(1)", "CLWLPRTY(0)"], "M0 M0 M0 M0"),
        (queue, queues, ["PUT(DISABLED)", "PUT(ENABLED)"], "M1 M1 M1 M1"),
        (channel, members, ["CLWLRANK(1)", "CLWLRANK(0)"], "M0 M0 M0 M0"),
        (channel, members, ["CLWLPRTY(1)", "CLWLPRTY(0)"], "M0 M0 M0 M0"),
    ] {
        cluster[0].script(&format!("{command} {changed}"));
        cluster.wait_for(2, display, changed, 1);
        assert_eq!(cluster.spread("Q", AS_DEFINED, 4), expected, "{command} {changed}");
        cluster.wait_for_backlog(0);
        cluster[0].script(&format!("{command} {normal}"));
        cluster.wait_for(2, display, changed, 0);
    }

    assert!(cluster[0].script("SUSPEND QMGR CLUSTER(C)").starts_with("AMQ8557I"));
    cluster.wait_for(2, members, "SUSPEND(YES)", 1);
    assert_eq!(cluster.spread("Q", AS_DEFINED, 2), "M1 M1");
    cluster[0].script(&format!("RESUME QMGR CLUSTER(C)\n{channel} CLWLWGHT(10)"));
    cluster.wait_for(2, members, "CLWLWGHT(10)", 1);
    cluster.wait_for(2, members, "SUSPEND(NO)", 1);
    let share = cluster.spread("Q", AS_DEFINED, 60).matches("M0").count();
    assert!((9..=11).contains(&share), "{share}");

    cluster.app().script("ALTER QMGR CLWLMRUC(1)");
    assert!(["M0 M0", "M1 M1"].contains(&cluster.spread("Q", AS_DEFINED, 2).as_str()));

    cluster.wait_for_backlog(0);
    (0..2).for_each(|host| _ = cluster[host].script("ALTER QLOCAL(Q) PUT(DISABLED)"));
    cluster.wait_for(2, queues, "PUT(DISABLED)", 2);
    assert_eq!(reason(cluster.open("Q", ON_OPEN)), 2268);
    assert_eq!(reason(cluster.open("Q", NOT_FIXED).unwrap().try_put(persistent(), "")), 2268);
}

#[test]
fn a_local_instance_is_used_as_clwluseq_says() {
    let cluster = Cluster::of(3);
    cluster.share("Q", &[0, 1, 2], "DEFBIND(NOTFIXED)");
    for (script, expected) in [
        ("", "M2 M2 M2"),
        ("ALTER QMGR CLWLUSEQ(ANY)", "M0 M1 M2"),
        ("ALTER QLOCAL(Q) CLWLUSEQ(LOCAL)", "M2 M2 M2"),
    ] {
        cluster.app().script(script);
        assert_eq!(cluster.spread("Q", AS_DEFINED, 3), expected, "{script}");
    }
    cluster.app().script("ALTER QLOCAL(Q) PUT(DISABLED)");
    assert_eq!(cluster.spread("Q", AS_DEFINED, 2), "M0 M1");
    assert_eq!(reason(cluster.app().try_put("Q@M2", persistent(), "")), 2051);
    assert_eq!(cluster.app().depth("Q"), 7);
}
