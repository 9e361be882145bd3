//! How clients and members find the leader, whatever else is at the addresses.

use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::{fs, thread};

use checker::{Mishap, Proxy, Way};
use client::{Connect, Reconnect};

use crate::fixture::*;

/// A client whose table has an entry for each port. No dial of its ever times out.
fn client(group: &Replicas, ports: &[u16]) -> Connect {
    let entry = |&port| ccdt::Channel {
        queue_manager: Scratch::NAME.into(),
        ..Scratch::server(port).parse().unwrap()
    };
    let (table, ini) = (group[0].home().join("ccdt.json"), group[0].home().join("mqclient.ini"));
    fs::write(&table, ccdt::table::write(&Vec::from_iter(ports.iter().map(entry)))).unwrap();
    fs::write(&ini, "CHANNELS:\n ReconDelay=(20,20)\nTCP:\n Connect_Timeout=3600\n").unwrap();
    Connect::new(Scratch::NAME)
        .environment(ccdt::Environment::default().with("MQCLNTCF", ini.to_str().unwrap()))
        .table_url(table.to_str().unwrap())
        .reconnect(Reconnect::Any)
}

#[test]
fn an_interrupted_commit_has_its_outcome_under_another_entry_of_the_table() {
    let group = Replicas::three();
    let old_host = Proxy::to(group.port()).unwrap();
    let mut application = Application::new(&client(&group, &[old_host.port(), group.port()]));
    application.put(PutOptions::SYNCPOINT, "once").unwrap();
    old_host.plan(Way::ToClient, 0, Mishap::Outage);
    thread::scope(|scope| {
        let commit = scope.spawn(|| application.commit());
        eventually("the cut", || old_host.has_struck());
        group.kill_leader();
        assert_eq!(commit.join().unwrap(), Ok(()));
    });
    assert_eq!(group.drain(), ["once"]);
}

#[test]
fn a_silent_host_holds_up_neither_a_connection_nor_a_failover() {
    let group = Replicas::three();
    let silent = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let connect = client(&group, &[silent.local_addr().unwrap().port(), group.port()]);
    let connecting = thread::spawn(move || Application::new(&connect));
    eventually("the connection", || connecting.is_finished());
    let mut application = connecting.join().unwrap();

    group.kill_leader();
    let putting = thread::spawn(move || application.put(PutOptions::NO_SYNCPOINT, "found"));
    eventually("the put", || putting.is_finished());
    assert_eq!((putting.join().unwrap(), group.drain()), (Ok(()), vec!["found".to_owned()]));
}

#[test]
fn idle_strangers_do_not_keep_a_member_out() {
    let group = Replicas::three();
    let [leader, crowded, returning] = group.roles();
    group[returning].kill_all();
    group.put(&["kept"]);
    group[leader].kill_all();
    let call = |_| TcpStream::connect(group.address(crowded)).unwrap();
    let _strangers = Vec::from_iter((0..300).map(call));
    group.restart(returning);
    assert_eq!(group.drain(), ["kept"]);
}
