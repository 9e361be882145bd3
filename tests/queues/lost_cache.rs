//! What the death of the cache manager costs.

use crate::fixture::*;

/// Returns once the queue manager has noticed, so that no get can still find the old memory.
pub fn lose_cache(manager: &Manager) {
    let losses = || manager.log().matches("in its last one are lost").count();
    let before = losses();
    manager.kill("amqcache", Role::Single).unwrap();
    eventually("the loss to be logged", || losses() > before);
}

#[test]
fn each_lost_message_costs_one_get_a_2208_in_its_place() {
    let manager = Manager::with_queue("");
    let mut application = manager.application();
    for _ in 0..2 {
        application.put(non_persistent(), "lost");
        application.put(persistent(), "kept");
        application.put(non_persistent(), "lost");
        lose_cache(&manager);
        application.put(non_persistent(), "new");
        assert_eq!(application.drain(), ["2208", "kept", "2208", "new"]);
    }
}

#[test]
fn a_put_straight_after_the_death_is_not_lost() {
    let manager = Manager::with_queue("");
    let mut application = manager.application();
    for _ in 0..3 {
        application.put(non_persistent(), "lost");
        manager.kill("amqcache", Role::Single).unwrap();
        application.put(non_persistent(), "new");
        manager.wait_protected().unwrap();
        assert_eq!(application.drain(), ["2208", "new"]);
    }
}

#[test]
fn a_backout_does_not_bring_a_2208_back() {
    let manager = Manager::with_queue("");
    let mut application = manager.application();
    application.put(non_persistent(), "lost");
    application.put(persistent(), "kept");
    lose_cache(&manager);
    assert_eq!(application.gather(Get::new(GetOptions::SYNCPOINT)), ["2208", "kept"]);
    application.backout();
    assert_eq!(application.drain(), ["kept"]);
}

#[test]
fn an_open_unit_still_commits_and_its_lost_messages_are_reported() {
    let manager = Manager::with_queue("");
    let mut application = manager.application();
    application.put_in_unit(non_persistent(), "lost");
    application.put_in_unit(persistent(), "kept");
    lose_cache(&manager);
    application.put_in_unit(non_persistent(), "new");
    application.commit();
    assert_eq!(application.drain(), ["2208", "kept", "new"]);
}
