//! Messages that are stuck behind a channel.

use checker::{Mishap, Proxy, Way};

use super::*;

/// M0 is the favourite and is down, and M1 takes no puts yet. So puts queue up for M0.
fn stuck() -> Cluster {
    let cluster = Cluster::of(3);
    cluster[0].script("DEFINE QLOCAL(Q) CLUSTER(C) CLWLPRTY(1)");
    cluster[1].script("DEFINE QLOCAL(Q) CLUSTER(C) PUT(DISABLED)");
    cluster.learn("Q", 2);
    cluster.wait_for_backlog(0);
    cluster
}

fn stop_favourite(cluster: &Cluster) {
    cluster[0].end("-i").unwrap();
    cluster.wait_for_status(0, "RETRYING");
}

#[test]
fn only_what_is_not_fixed_moves_and_it_keeps_its_order() {
    let cluster = stuck();
    let mut groups = cluster.open("Q", ON_GROUP).unwrap();
    groups.put_in_group(1, 1, 2);
    assert_eq!(cluster.take(0, "Q", 1), ["1.1"]);
    cluster.wait_for_backlog(0);
    stop_favourite(&cluster);

    let [mut free, mut fixed, mut named] = [("Q", NOT_FIXED), ("Q", ON_OPEN), ("Q@M0", NOT_FIXED)]
        .map(|(name, binding)| cluster.open(name, binding).unwrap());
    let mut movers = numbered("free", 300);
    groups.put_in_group(1, 2, 2);
    fixed.put("fixed");
    movers.iter().for_each(|text| assert_eq!(free.put(text), "M0"));
    named.put("named");
    // Longer than a slice.
    (1..=200).for_each(|number| _ = groups.put_in_group(2, number, 200));
    movers.extend((1..=200).map(|number| format!("2.{number}")));
    groups.put_in_group(3, 1, 2);

    cluster[1].script("ALTER QLOCAL(Q) PUT(ENABLED)");
    assert_eq!(cluster.take(1, "Q", 500), movers);
    assert_eq!(groups.put_in_group(3, 2, 2), "M0");
    assert_eq!(cluster.take(1, "Q", 2), ["3.1", "3.2"]);
    cluster[0].0.start().unwrap();
    assert_eq!(cluster.take(0, "Q", 3), ["1.2", "fixed", "named"]);
    cluster.wait_for_backlog(0);
}

#[test]
fn a_move_is_durable_and_may_end_on_the_local_instance() {
    let cluster = stuck();
    cluster.app().script("STOP CHANNEL(TO.M0)");
    cluster.wait_for_status(0, "STOPPED");
    let mut putter = cluster.open("Q", NOT_FIXED).unwrap();
    let texts = numbered("", 5);
    for text in &texts {
        putter.try_put(MessageDescriptor { correl_id: Id([7; 24]), ..persistent() }, text).unwrap();
    }
    drop(putter);
    cluster.app().restart();
    cluster.app().script("DEFINE QLOCAL(Q) CLUSTER(C) MAXDEPTH(3)");
    cluster.wait_for(2, "DISPLAY QLOCAL(Q) CURDEPTH", "CURDEPTH(3)", 1);
    cluster.app().script("ALTER QLOCAL(Q) PUT(DISABLED)");
    cluster.app().restart();
    let first = cluster.app().get("Q");
    assert_eq!((first.descriptor.correl_id, first.data), (Id([7; 24]), b"0".to_vec()));
    assert_eq!(cluster.take(2, "Q", 2), texts[1..3]);
    cluster.app().script("START CHANNEL(TO.M0)");
    assert_eq!(cluster.take(0, "Q", 2), texts[3..]);
}

#[test]
fn fixed_messages_follow_their_member_to_a_new_channel() {
    let cluster = stuck();
    cluster.app().script("STOP CHANNEL(TO.M0)");
    cluster.wait_for_status(0, "STOPPED");
    let (mut putter, texts) = (cluster.open("Q", ON_OPEN).unwrap(), numbered("", 3));
    texts.iter().for_each(|text| _ = putter.put(text));
    cluster[0].script(
        "DEFINE CHANNEL(NEW.M0) CHLTYPE(CLUSRCVR) LIKE(TO.M0)
         ALTER CHANNEL(TO.M0) CHLTYPE(CLUSRCVR) CLUSTER(' ')",
    );
    assert_eq!(cluster.take(0, "Q", 3), texts);
}

#[test]
fn a_batch_in_doubt_stays_while_those_behind_it_move() {
    /// The answer to a batch's offer, which comes before the confirmation of its commit.
    const UP_TO_CONFIRMATION: usize = 8;
    let cluster = stuck();
    let proxy = Proxy::to(cluster.ports[0]).unwrap();
    let conname = format!("127.0.0.1({})", proxy.port());
    cluster[0].script(&format!("ALTER CHANNEL(TO.M0) CHLTYPE(CLUSRCVR) CONNAME('{conname}')"));
    cluster[1].script("ALTER QLOCAL(Q) PUT(ENABLED)");
    cluster.wait_for(2, "DISPLAY CLUSQMGR(M0) CONNAME", &conname, 1);
    cluster.wait_for(2, "DISPLAY QCLUSTER(Q) PUT", "ENABLED", 2);
    cluster.app().script("STOP CHANNEL(TO.M0)");
    cluster.wait_for_status(0, "STOPPED");
    cluster.app().script("START CHANNEL(TO.M0)");
    cluster.wait_for_status(0, "RUNNING");

    let mut putter = cluster.open("Q", NOT_FIXED).unwrap();
    proxy.plan(Way::ToClient, UP_TO_CONFIRMATION, Mishap::Silence);
    assert_eq!(putter.put("in doubt"), "M0");
    wait_until("the confirmation to be lost", || proxy.has_struck().then_some(())).unwrap();
    assert_eq!(putter.put("behind"), "M0");
    proxy.strike(Mishap::Outage);
    assert_eq!(cluster.take(1, "Q", 1), ["behind"]);

    drop(putter);
    cluster.app().restart();
    cluster.wait_for_status(0, "RETRYING");
    cluster.wait_for(2, "DISPLAY CHSTATUS(TO.M0) SAVED INDOUBT", "INDOUBT(YES)", 1);
    proxy.mend();
    cluster.wait_for_backlog(0);
    assert_eq!(cluster.take(0, "Q", 1), ["in doubt"]);
    cluster.take(1, "Q", 0);
}
