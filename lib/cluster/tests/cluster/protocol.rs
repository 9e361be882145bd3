//! The repository protocol, case by case.

use std::collections::BTreeSet;

use mqsc::ObjectType;
use pairmq_cluster::{Detail, INTERESTS_MAX, Key, Kind, Name, Repository, Standing};

use crate::world::{World, member_name, name, object};

/// Member 3 hosts Q, and member 2 follows it.
fn following() -> World {
    let mut world = World::new(5, 1);
    world.share(3, "Q", Some(0));
    world.ask(2, "Q");
    world.settle();
    world
}

fn on(hosts: &[(usize, i64)]) -> BTreeSet<(Name, i64)> {
    hosts.iter().map(|&(host, rank)| (member_name(host), rank)).collect()
}

#[test]
fn a_partial_repository_hears_only_of_what_it_asked_for_and_then_of_each_change() {
    let mut world = following();
    assert!(world.is_answered(2, "Q"));
    assert_eq!([0, 1, 2].map(|it| world.hosts(it, "Q")), [(); 3].map(|()| on(&[(3, 0)])));
    assert_eq!(world.hosts(4, "Q"), on(&[]));

    world.share(4, "Q", Some(7));
    world.share(3, "Q", None);
    world.settle();
    assert_eq!(world.hosts(2, "Q"), on(&[(4, 7)]));
}

#[test]
fn one_repository_is_enough_and_the_other_catches_up() {
    let mut world = following();
    (world.members[0].is_down, world.members[1].is_down) = (true, true);
    world.share(4, "R", Some(0));
    world.ask(2, "R");
    world.settle();
    assert!(!world.is_answered(2, "R"));
    assert_eq!(world.hosts(2, "Q"), on(&[(3, 0)]));

    for (returning, witness) in [(0, 2), (1, 1)] {
        world.members[returning].is_down = false;
        world.settle();
        assert_eq!(world.hosts(witness, "R"), on(&[(4, 0)]));
    }
}

#[test]
fn a_restart_sends_nothing() {
    let mut world = following();
    let letters = world.letters;
    (0..5).for_each(|index| world.restart(index));
    assert_eq!(world.letters, letters);
}

#[test]
fn a_member_that_is_created_again_replaces_its_namesake_and_its_queues() {
    let mut world = following();
    world.create(3);
    world.settle();
    assert_eq!(world.view(2, 3), world.view(3, 3));
    assert_eq!(world.hosts(2, "Q"), on(&[]));
    assert!(world.warnings.iter().any(|line| line.contains("M3 with QMID")));
}

#[test]
fn a_removed_member_stays_out_until_it_refreshes() {
    let mut world = following();
    world.order(0, Kind::Removal, 3, Detail::Asked);
    world.settle();
    world.share(3, "Q", Some(1));
    world.settle();
    for index in [0, 1, 2] {
        assert_eq!((world.view(index, 3), world.hosts(index, "Q")), (None, on(&[])));
    }
    world.order(3, Kind::Refresh, 3, Detail::Asked);
    world.settle();
    assert_eq!(world.hosts(2, "Q"), on(&[(3, 1)]));
}

#[test]
fn a_member_that_leaves_takes_its_queues_and_is_forgotten_in_time() {
    let mut world = following();
    world.set_joined(3, false);
    world.settle();
    assert_eq!((world.view(2, 3), world.hosts(2, "Q")), (None, on(&[])));
    let known = |world: &World| world.members[2].stored.of_kind(Kind::Member).count();
    assert_eq!(known(&world), 5);
    world.unix_ms += 91 * 24 * 3600 * 1000;
    world.survey(2);
    assert_eq!(known(&world), 4);
}

#[test]
fn namelists_put_a_member_and_its_queue_in_several_clusters() {
    let mut world = World::new(1, 1);
    let listed = |object_type| Some(object(object_type, &[("CLUSNL", "BOTH")]));
    let names = object(ObjectType::Namelist, &[("NAMES", "C,D")]);
    world.define(0, Kind::OwnNamelist, "BOTH", Some(names));
    world.define(0, Kind::OwnChannel, "TO.M0", listed(ObjectType::ClusterReceiverChannel));
    world.define(0, Kind::OwnQueue, "Q", listed(ObjectType::AliasQueue));
    let stored = &world.members[0].stored;
    let standings = ["C", "D"].map(|cluster| stored.standing(name(cluster), member_name(0)));
    assert_eq!(standings, [Standing::Full, Standing::Partial]);
    assert_eq!(stored.named(Kind::Queue, name("Q")).count(), 2);
}

#[test]
fn past_its_limit_a_member_stops_following_a_name_that_no_queue_has() {
    let world = following();
    let stored = &world.members[2].stored;
    let asked = stored.named(Kind::Interest, name("Q")).next().unwrap();
    let idle = (1..INTERESTS_MAX).map(|number| {
        let mut idle = asked.clone();
        idle.key = Key { name: name(&format!("N{number}")), ..asked.key };
        idle.stamp.version += number as u64;
        idle
    });
    let mut repository = Repository::new(member_name(2), stored.all().cloned().chain(idle));
    repository.ask(name("NEW"), 0);
    let changes = repository.take_work().store_first.into_iter().skip(1);
    let changes: Vec<_> = changes.map(|fact| (fact.key.name, fact.detail)).collect();
    assert_eq!(changes, [(name("N1"), Detail::Nothing), (name("NEW"), Detail::Asked)]);
}
