//! Queues that opening a model makes.

use crate::fixture::*;

fn with_models() -> Manager {
    let manager = Manager::with_queue("");
    manager.run_mqsc("DELETE QLOCAL(Q)");
    manager.run_mqsc("DEFINE QMODEL(TEMPORARY) DEFTYPE(TEMPDYN) SHARE MAXDEPTH(2)");
    manager.run_mqsc("DEFINE QMODEL(PERMANENT) DEFTYPE(PERMDYN) SHARE");
    manager
}

fn creating(manager: &Manager, model: &str, name: &str) -> Result<Application, Error> {
    manager.opening_with(&Open::new(model, ANY_USE).dynamic_name(name))
}

#[test]
fn a_dynamic_queue_is_named_by_its_pattern_and_made_like_its_model() {
    let manager = with_models();
    let mut connection = manager.connect().unwrap();
    let pattern = Open::new("TEMPORARY", ANY_USE).dynamic_name("REPLY.*");
    let names = [(); 2].map(|()| connection.open_with(&pattern).unwrap().name.to_string());
    assert!(names[0] != names[1] && names.iter().all(|it| it.starts_with("REPLY.")), "{names:?}");
    for name in ["", "A*B", "A B", &"A".repeat(49), &("A".repeat(33) + "*")] {
        assert_eq!(reason(creating(&manager, "TEMPORARY", name)), 2011, "{name}");
    }
    assert_eq!(reason(creating(&manager, "TEMPORARY", &names[0])), 2100);
    assert_eq!(
        reason(connection.put1("TEMPORARY", &mut persistent(), PutOptions::NONE, b"")),
        2057
    );

    let mut other = manager.using(&names[0]);
    assert_eq!(reason(other.put_with(persistent(), PutOptions::NONE, "a")), 2048);
    other.try_put("a").unwrap();
    other.try_put("b").unwrap();
    assert_eq!(reason(other.try_put("c")), 2053);
}

#[test]
fn a_temporary_queue_goes_with_its_creators_handle() {
    let manager = with_models();
    let mut creator = creating(&manager, "TEMPORARY", "Q").unwrap();
    let (mut other, mut visitor) = (manager.application(), manager.application());
    assert_eq!(reason(visitor.close(CloseOptions::DELETE)), 2045);
    visitor.close(CloseOptions::NONE).unwrap();
    other.put(non_persistent(), "left behind");
    other.put_in_unit(non_persistent(), "uncommitted");
    let waiter = manager.waiting(Get::default().correl_id(id(1)));

    creator.close(CloseOptions::NONE).unwrap();
    assert_eq!(reason(waiter.join().unwrap()), 2052);
    assert_eq!(reason(manager.opening(ANY_USE)), 2085);
    let mut namesake = creating(&manager, "TEMPORARY", "Q").unwrap();
    assert_eq!((reason(other.try_put("a")), reason(other.get(GetOptions::NONE))), (2052, 2052));
    other.commit();
    other.close(CloseOptions::NONE).unwrap();
    assert_eq!(namesake.drain(), NOTHING);
}

#[test]
fn only_a_permanent_queue_outlives_its_creator_and_a_restart() {
    let manager = with_models();
    let mut creator = creating(&manager, "PERMANENT", "KEPT").unwrap();
    creator.put(persistent(), "kept");
    creator.connection.open_with(&Open::new("TEMPORARY", ANY_USE).dynamic_name("Q")).unwrap();
    let waiter = manager.waiting(Get::default());
    drop(creator);
    assert_eq!(reason(waiter.join().unwrap()), 2052);

    let _creator = creating(&manager, "TEMPORARY", "Q").unwrap();
    manager.restart();
    assert_eq!(reason(manager.opening(ANY_USE)), 2085);
    assert_eq!(manager.using("KEPT").drain(), ["kept"]);
}

#[test]
fn a_close_deletes_a_permanent_queue_only_when_it_may() {
    let manager = with_models();
    let mut creator = creating(&manager, "PERMANENT", "Q").unwrap();
    let mut other = manager.application();
    creator.put_in_unit(persistent(), "a");
    assert_eq!(reason(other.close(CloseOptions::DELETE_PURGE)), 2055);
    creator.commit();
    assert_eq!(reason(other.close(CloseOptions::DELETE)), 2055);
    other.close(CloseOptions::DELETE_PURGE).unwrap();
    assert_eq!(reason(creator.get(GetOptions::NONE)), 2052);

    manager.restart();
    assert_eq!(reason(manager.opening(ANY_USE)), 2085);
    manager.run_mqsc("DEFINE QLOCAL(Q)");
    let mut application = manager.application();
    assert_eq!(reason(application.close(CloseOptions::DELETE)), 2045);
    assert_eq!(application.drain(), NOTHING);
}
