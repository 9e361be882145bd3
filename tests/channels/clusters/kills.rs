//! Traffic while processes are killed and members go down.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use checker::Role;

use super::*;

const VICTIMS: [(&str, Role); 5] = [
    ("amqzxma0", Role::Primary),
    ("amqaudit", Role::Single),
    ("amqzlga0", Role::Single),
    ("runmqchl", Role::Single),
    ("amqrrmfa", Role::Single),
];

/// Ends the traffic when the test ends, also by a panic.
struct Stop<'a>(&'a AtomicBool);

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

#[test]
fn nothing_is_lost_or_doubled() {
    let rounds = std::env::var("PAIRMQ_ROUNDS").map_or(12, |it| it.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(checker::seed());
    let cluster = Cluster::serving(4, "DEFBIND(NOTFIXED) MAXDEPTH(999999)");
    let (sent, is_over) = (AtomicUsize::new(0), AtomicBool::new(false));
    let mut putter = cluster.open("Q", AS_DEFINED).unwrap();
    thread::scope(|scope| {
        let _stop = Stop(&is_over);
        scope.spawn(|| {
            while !is_over.load(Relaxed) {
                putter.put(&sent.load(Relaxed).to_string());
                sent.fetch_add(1, Relaxed);
            }
        });
        let wait_for_traffic = || {
            let goal = sent.load(Relaxed) + 20;
            wait_until("traffic", || (sent.load(Relaxed) > goal).then_some(())).unwrap();
        };
        for round in 0..rounds {
            let (index, (executable, role)) = (random.usize(..4), VICTIMS[random.usize(..5)]);
            wait_for_traffic();
            if round % 4 == 3 {
                let host = &cluster[index % 3];
                host.end("-p").unwrap();
                wait_for_traffic();
                host.0.start().unwrap();
            } else {
                cluster[index].wait_protected().unwrap();
                wait_until(executable, || cluster[index].kill(executable, role).ok()).unwrap();
            }
        }
    });
    cluster.wait_for_backlog(0);
    let arrived = (0..3).flat_map(|host| cluster.take(host, "Q", cluster[host].depth("Q")));
    let mut arrived: Vec<usize> = arrived.map(|text| text.parse().unwrap()).collect();
    arrived.sort_unstable();
    assert!(arrived.iter().copied().eq(0..sent.into_inner()), "{arrived:?}");
}
