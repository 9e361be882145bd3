//! Any one process, at any instant.

use std::env;

use checker::{Persistence, Plan};

use crate::fixture::*;
use crate::leaks::Footprint;
use crate::messages::Application;

/// Those whose death costs no message of either kind.
const COSTLESS: [Post; 10] = [
    CONFIG_MANAGER,
    SIGNAL_MANAGER,
    BACKUP_SIGNAL_MANAGER,
    SUPERVISOR,
    BACKUP_SUPERVISOR,
    CONTROLLER,
    BACKUP_CONTROLLER,
    JOURNAL,
    CONSISTENCY_MANAGER,
    AGENT,
];

/// A round kills each of `victims` once, in a random order and after random amounts of traffic.
fn kill_at_random(mut victims: Vec<Post>, plan: Plan) -> checker::Report {
    let rounds = env::var("PAIRMQ_ROUNDS").map_or(5, |rounds| rounds.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(plan.seed);
    let fixture = Fixture::running();
    let footprint = Footprint::at_rest(&fixture);
    let workload = fixture.workload(plan).unwrap();
    for _ in 0..rounds {
        random.shuffle(&mut victims);
        for &victim in &victims {
            if workload.wait_for_progress(random.usize(..60)).is_err() {
                panic!("{}", workload.finish());
            }
            fixture.wait_protected().unwrap();
            println!("killed {victim:?} {}", fixture.kill(victim));
        }
    }
    assert_eq!(fixture.mended(&workload).incarnations, 1);
    let report = assert_clean(workload);
    footprint.assert_regained(&fixture);
    report
}

#[test]
fn no_kill_shows_in_mixed_traffic_or_leaks_anything() {
    let plan = Plan { producers: 7, consumers: 7, ..plan() };
    assert_eq!(kill_at_random(COSTLESS.to_vec(), plan).loss_notices, 0);
}

#[test]
fn no_kill_shows_in_long_persistent_messages() {
    let (persistence, body_bytes) = (Persistence::Persistent, 16..=400_000);
    let plan = Plan { persistence, body_bytes, max_depth: 100, ..plan() };
    let mut victims = COSTLESS.to_vec();
    victims.push(CACHE_MANAGER);
    assert_eq!(kill_at_random(victims, plan).loss_notices, 0);
}

#[test]
fn every_message_lost_with_a_cache_manager_is_reported() {
    let plan = Plan { producers: 5, consumers: 2, ..plan() };
    let report = kill_at_random(vec![CACHE_MANAGER, CACHE_MANAGER, CONTROLLER, AGENT], plan);
    assert!(report.loss_notices > 0, "no kill found a message in the cache");
}

#[test]
fn takeovers_can_follow_each_other_at_once() {
    let fixture = Fixture::running();
    let workload = fixture.traffic();
    for primary in [CONTROLLER, SUPERVISOR] {
        for _ in 0..15 {
            fixture.kill(primary);
            fixture.wait_protected().unwrap();
        }
    }
    let status = fixture.mended(&workload);
    assert_eq!((status.incarnations, status.controller_epoch), (1, 16));
    assert_flawless(workload);
}

#[test]
fn a_backup_that_was_filled_under_traffic_has_all_of_a_deep_queue() {
    let fixture = Fixture::running();
    let mut application = Application::connect(&fixture);
    application.fill(0..10_000);
    let workload = fixture.traffic();
    for also_killed in [BACKUP_CONTROLLER, JOURNAL, AGENT, SUPERVISOR] {
        let bystander = (also_killed != BACKUP_CONTROLLER).then(|| fixture.process(also_killed));
        fixture.kill(BACKUP_CONTROLLER);
        let newcomer =
            until("a new backup", || fixture.pid(CONTROLLER.0, BACKUP_CONTROLLER.1).ok());
        bystander.unwrap_or_else(|| Process::open(newcomer)).kill();
        fixture.mended(&workload);
        fixture.kill(CONTROLLER);
        assert_eq!(fixture.mended(&workload).incarnations, 1);
    }
    assert_flawless(workload);
    application.assert_drains(0..10_000);
}
