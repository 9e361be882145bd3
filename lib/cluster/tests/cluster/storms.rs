//! Whatever happens on the way, the members come to agree with the definitions.

use std::collections::BTreeSet;

use pairmq_cluster::{Detail, Kind, Standing};

use crate::world::{World, member_name, name};

const QUEUES: [&str; 3] = ["A", "B", "C"];

#[test]
fn members_agree_after_reordering_crashes_and_outages() {
    let seeds = match std::env::var("PAIRMQ_SEED") {
        Ok(seed) => vec![seed.parse().unwrap()],
        Err(_) => {
            (0..std::env::var("PAIRMQ_ROUNDS").map_or(30, |it| it.parse().unwrap())).collect()
        }
    };
    for seed in seeds {
        println!("PAIRMQ_SEED={seed}");
        let mut world = World::new(if seed % 30 == 29 { 20 } else { 5 }, seed);
        world.crash_percent = 10;
        (0..60).for_each(|_| disturb(&mut world));
        calm(&mut world);
        check(&world);
    }
}

fn disturb(world: &mut World) {
    let random = &mut world.random;
    let (index, queue) = (random.usize(..world.members.len()), QUEUES[random.usize(..3)]);
    let (is_on, rank, steps) = (random.bool(), random.u8(..10), random.usize(..12));
    match random.u8(..16) {
        0..4 => world.share(index, queue, Some(rank)),
        4..6 => world.share(index, queue, None),
        6..8 => world.ask(index, queue),
        8 => world.members[index].is_down = is_on,
        9 => world.restart(index),
        10 => world.create(index),
        11 => world.set_joined(index, is_on),
        12 => world.set_full(index, is_on || index < 2),
        13 if is_on && index >= 2 => world.order(index, Kind::FullRefresh, index, Detail::Asked),
        13 => world.order(index, Kind::Refresh, index, Detail::Asked),
        _ if is_on => world.order(index, Kind::Suspension, index, Detail::Asked),
        _ => world.order(index, Kind::Suspension, index, Detail::Nothing),
    }
    (0..steps).for_each(|_| _ = world.step());
}

fn calm(world: &mut World) {
    for index in 0..world.members.len() {
        world.members[index].is_down = false;
        world.set_joined(index, true);
    }
    world.settle();
    for index in 0..world.members.len() {
        // If both repositories were made again, they hear of a member only when it next speaks.
        world.share(index, "LAST", Some(0));
        QUEUES.into_iter().for_each(|queue| world.ask(index, queue));
    }
    world.settle();
}

fn check(world: &World) {
    let everyone = 0..world.members.len();
    for index in everyone.clone() {
        let own = world.view(index, index).unwrap();
        for other in everyone.clone() {
            assert_eq!(world.view(other, index), Some(own), "M{other}'s view of M{index}");
        }
        for queue in QUEUES {
            let defined = everyone.clone().filter_map(|host| {
                let local = world.members[host].definitions.get(&(Kind::OwnQueue, name(queue)))?;
                Some((member_name(host), local.integer("CLWLRANK")))
            });
            assert_eq!(
                world.hosts(index, queue),
                BTreeSet::from_iter(defined),
                "{queue} at M{index}"
            );
            assert!(own.standing == Standing::Full || world.is_answered(index, queue));
        }
    }
}
