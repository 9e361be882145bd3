//! Holding on to a browsed message, by a lock or by its token.

use crate::fixture::*;

fn holding(manager: &Manager) -> (Application, Application) {
    let mut application = manager.application();
    application.put(persistent(), "a");
    application.put(non_persistent(), "b");
    (application, manager.application())
}

fn lock_first(application: &mut Application) -> String {
    text(application.get(GetOptions::BROWSE_FIRST | GetOptions::LOCK))
}

fn visible(manager: &Manager) -> Vec<String> {
    manager.application().gather(Get::new(GetOptions::BROWSE_NEXT))
}

fn unlock(application: &mut Application) -> Option<i32> {
    application.connection.unlock(application.queue).unwrap().map(|warning| warning.0)
}

#[test]
fn a_locked_message_is_only_its_lockers() {
    let manager = Manager::with_queue("");
    let (mut locker, mut other) = holding(&manager);
    assert_eq!(reason(locker.get(GetOptions::LOCK)), 2046);
    assert_eq!(lock_first(&mut locker), "a");
    assert_eq!(other.drain(), ["b"]);
    assert_eq!(manager.count("CURDEPTH"), 1);
    assert_eq!(text(locker.get(GetOptions::BROWSE_MSG_UNDER_CURSOR | GetOptions::LOCK)), "a");
    assert_eq!(other.drain(), NOTHING);
    assert_eq!(text(locker.get(GetOptions::MSG_UNDER_CURSOR)), "a");
    assert_eq!((unlock(&mut locker), manager.count("CURDEPTH")), (Some(2209), 0));
}

#[test]
fn a_lock_ends_with_an_unlock_the_next_browse_a_close_or_the_connection() {
    let manager = Manager::with_queue("");
    let (mut locker, mut other) = holding(&manager);
    lock_first(&mut locker);
    assert_eq!((unlock(&mut locker), unlock(&mut locker)), (None, Some(2209)));
    assert_eq!(lock_first(&mut locker), "a");
    assert_eq!(text(locker.get(GetOptions::BROWSE_NEXT | GetOptions::LOCK)), "b");
    assert_eq!(visible(&manager), ["a"]);
    locker.close(CloseOptions::NONE).unwrap();
    assert_eq!(visible(&manager), ["a", "b"]);

    assert_eq!(text(other.get(GetOptions::NONE)), "a");
    lock_first(&mut other);
    let waiter = manager.waiting(Get::default());
    drop(other);
    assert_eq!(text(waiter.join().unwrap()), "b");
}

#[test]
fn a_backout_gives_no_claim_to_the_next_lockers_lock() {
    let manager = Manager::with_queue("");
    let (mut first, mut second) = holding(&manager);
    lock_first(&mut first);
    first.get(GetOptions::MSG_UNDER_CURSOR | GetOptions::SYNCPOINT).unwrap();
    first.backout();
    assert_eq!(lock_first(&mut second), "a");
    assert_eq!(reason(first.get(GetOptions::MSG_UNDER_CURSOR)), 2034);
    first.close(CloseOptions::NONE).unwrap();
    assert_eq!(visible(&manager), ["b"]);
}

#[test]
fn a_token_names_one_message_and_never_its_successor() {
    let manager = Manager::with_queue("");
    manager.run_mqsc("DEFINE QLOCAL(OTHER)");
    let (mut browser, mut getter) = holding(&manager);
    browser.get(GetOptions::BROWSE_NEXT).unwrap();
    let by_token = Get::default().token(browser.get(GetOptions::BROWSE_NEXT).unwrap().token);
    assert_eq!(reason(manager.using("OTHER").get_with(by_token)), 2033);
    assert_eq!(text(getter.get_with(by_token)), "b");
    browser.put(non_persistent(), "c");
    assert_eq!(getter.gather(by_token), NOTHING);
}
