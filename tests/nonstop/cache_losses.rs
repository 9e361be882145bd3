//! What applications see of the messages that a cache manager took with it.

use std::thread;

use client::{Get, GetOptions};

use crate::fixture::*;

/// The script in IBM's description of the cache manager.
const IBM_SCRIPT: &str = "class QueuePattern;
object myBigQueuePattern;
set pattern myBigQu*;
set IgnoreNPMsgLossErrorOnMQGET T;
";

#[test]
fn each_lost_message_costs_one_2208_in_queue_order_and_counts_until_then() {
    let manager = Manager::running("");
    let mut application = manager.application("Q");
    application.put("lost");
    application.put_persistent("kept");
    application.put("lost too");
    manager.kill(CACHE);
    application.put("new");
    for (depth, expected) in (1..=4).rev().zip([LOST, got("kept"), LOST, got("new")]) {
        assert_eq!((manager.depth("Q"), application.get()), (depth, expected));
    }
    assert_eq!((manager.depth("Q"), application.get()), (0, EMPTY));
}

#[test]
fn a_browse_pays_the_2208_too() {
    let manager = Manager::running("");
    let mut application = manager.application("Q");
    application.put("lost");
    manager.kill(CACHE);
    application.put("new");
    let browse = Get::new(GetOptions::BROWSE_NEXT);
    assert_eq!([application.get_as(browse), application.get_as(browse)], [LOST, got("new")]);
    assert_eq!([application.get(), application.get()], [got("new"), EMPTY]);
}

#[test]
fn the_2208_is_outside_any_unit_of_work() {
    let manager = Manager::running("");
    let mut application = manager.application("Q");
    application.put("lost");
    manager.kill(CACHE);
    assert_eq!(application.get_as(Get::new(GetOptions::SYNCPOINT)), LOST);
    application.connection.backout().unwrap();
    assert_eq!(application.get(), EMPTY);
}

#[test]
fn an_uncommitted_put_commits_and_is_then_lost() {
    let manager = Manager::running("");
    let mut application = manager.application("Q");
    application.put_uncommitted("lost");
    manager.kill(CACHE);
    assert_eq!(manager.application("Q").get(), EMPTY);
    application.connection.commit().unwrap();
    assert_eq!([application.get(), application.get()], [LOST, EMPTY]);
}

#[test]
fn a_message_already_got_commits_normally_and_is_lost_if_backed_out() {
    let manager = Manager::running("");
    let (mut committer, mut quitter) = (manager.application("Q"), manager.application("Q"));
    for application in [&mut committer, &mut quitter] {
        application.put("held");
        assert_eq!(application.get_as(Get::new(GetOptions::SYNCPOINT)), got("held"));
    }
    manager.kill(CACHE);
    committer.connection.commit().unwrap();
    assert_eq!(committer.get(), EMPTY);
    quitter.connection.backout().unwrap();
    assert_eq!([committer.get(), committer.get()], [LOST, EMPTY]);
}

#[test]
fn ibms_script_suppresses_2208_for_its_queues_until_f_and_a_restart() {
    let manager = Manager::running(IBM_SCRIPT);
    let after_a_loss = |queue| {
        let mut application = manager.application(queue);
        application.put("lost");
        application.put_persistent("kept");
        application.put("lost");
        manager.kill(CACHE);
        [(); 4].map(|()| application.get())
    };
    let (skipped, reported) =
        ([got("kept"), EMPTY, EMPTY, EMPTY], [LOST, got("kept"), LOST, EMPTY]);
    assert_eq!(after_a_loss("myBigQueue"), skipped);
    assert_eq!(after_a_loss("MYBIGQUEUE"), reported);
    manager.configure(&IBM_SCRIPT.replace(" T;", " F;"));
    assert_eq!(after_a_loss("myBigQueue"), skipped);
    manager.restart();
    assert_eq!(after_a_loss("myBigQueue"), reported);
}

#[test]
fn a_waiting_get_that_ignores_losses_goes_on_waiting() {
    let manager = Manager::running(IGNORING_LOSS);
    let (mut putter, mut getter) = (manager.application("Q"), manager.application("Q"));
    putter.put("lost");
    manager.kill(CACHE);
    let waiter = thread::spawn(move || getter.get_waiting());
    wait("the get to skip the lost message", || manager.depth("Q") == 0);
    putter.put("new");
    assert_eq!(waiter.join().unwrap(), got("new"));
}

#[test]
fn an_instance_loses_only_its_own_queues_messages() {
    let manager = Manager::running(OTHER_INSTANCES);
    let (mut plain, mut other) = (manager.application("Q"), manager.application("OTHER"));
    for (victim, expected) in
        [(("amqcache", "other", CACHE.2), [got("m"), LOST]), (CACHE, [LOST, got("m")])]
    {
        plain.put("m");
        other.put("m");
        manager.kill(victim);
        assert_eq!([plain.get(), other.get()], expected);
        assert_eq!([plain.get(), other.get()], [EMPTY, EMPTY]);
    }
}
