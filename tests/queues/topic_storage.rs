//! A publication's body is stored once, and lasts as long as any subscriber needs it.

use checker::usage::region_bytes;

use crate::lost_cache::lose_cache;
use crate::storage::{MIB, arena_bytes, disk_bytes};
use crate::topic_fixture::*;

#[test]
fn the_journal_and_its_arena_hold_one_body_for_all_subscribers() {
    const SUBSCRIBERS: usize = 40;
    let manager = Manager::with_queue("");
    let names = || (0..SUBSCRIBERS).map(|number| format!("S{number}"));
    names().for_each(|name| drop(manager.subscriber(&durable(&name, "t"))));
    let (data, before) = (noise(1, 3 << 20), disk_bytes(&manager));
    manager.publisher("t").put(persistent(), &data);
    // A body each would be 120 MiB.
    assert!(disk_bytes(&manager) < before + 40 * MIB && arena_bytes(&manager) < 8 * MIB);

    manager.restart();
    let mut subscribers: Vec<_> = names().map(|name| manager.subscriber(&resumed(&name))).collect();
    std::thread::scope(|scope| {
        for subscriber in &mut subscribers[1..] {
            scope.spawn(|| assert!(subscriber.get(GetOptions::SYNCPOINT).unwrap().data == data));
        }
    });
    assert!(arena_bytes(&manager) < 8 * MIB);
    subscribers.iter_mut().for_each(Application::commit);
    drop(subscribers);
    manager.restart();
    assert_eq!(manager.subscriber(&resumed("S1")).drain(), NOTHING);
    assert!(manager.subscriber(&resumed("S0")).get(GetOptions::NONE).unwrap().data == data);
}

#[test]
fn a_body_goes_with_its_last_copy() {
    let manager = Manager::with_queue("");
    manager.fan_out_to_q(2, "t", "");
    let (mut publisher, mut application) = (manager.publisher("t"), manager.application());
    let data = noise(0, 1 << 20);
    for _ in 0..100 {
        publisher.put(persistent(), &data);
        (0..2).for_each(|_| assert!(application.get(GetOptions::NONE).unwrap().data == data));
    }
    eventually("the disk to be returned", || disk_bytes(&manager) < 64 * MIB);
    eventually("the memory to be returned", || arena_bytes(&manager) < 16 * MIB);
}

#[test]
fn packing_a_cache_moves_a_body_for_all_its_copies() {
    let manager = Manager::with_queue("");
    let mut subscribers = [(); 3].map(|()| manager.subscriber(&managed("t")));
    let (mut publisher, filler) = (manager.publisher("t"), noise(0, 250_000));
    let queue = publisher.connection.open("Q", ANY_USE).unwrap();
    let sent: Vec<_> = (0..120).map(|number| number.to_string()).collect();
    // Each block is left with one short body.
    for data in &sent {
        publisher.put(non_persistent(), data);
        publisher.connection.put(queue, &mut non_persistent(), PutOptions::NONE, &filler).unwrap();
        publisher.connection.get(queue, &Get::default()).unwrap();
    }
    let cache = manager.pid("amqcache", Role::Single).unwrap();
    eventually("30 MiB to be packed", || region_bytes(cache, "pairmq-cache").unwrap() < 16 * MIB);
    subscribers.iter_mut().for_each(|subscriber| assert_eq!(subscriber.drain(), sent));
}

#[test]
fn a_lost_publication_costs_each_subscriber_a_2208_and_is_not_retained() {
    let manager = Manager::with_queue("");
    let mut subscribers = [(); 2].map(|()| manager.subscriber(&managed("t")));
    manager.retain("t", non_persistent(), "lost");
    lose_cache(&manager);
    assert_eq!(manager.subscriber(&managed("t")).drain(), NOTHING);
    manager.publisher("t").put(non_persistent(), "new");
    subscribers.iter_mut().for_each(|subscriber| assert_eq!(subscriber.drain(), ["2208", "new"]));
}
