//! What stays the same through one seed. Each seed leaves out some kinds of work and of fault,
//! which lets the others meet far more often than an even mixture would.

use fastrand::Rng;

use crate::faults::Fault;

pub struct Plan {
    pub rounds: u32,
    pub clients: usize,
    /// How many of the queues are used.
    pub queues: usize,
    /// Each fault with its odds: it comes once in so many rounds.
    pub faults: Vec<(Fault, u32)>,
    pub persistent_percent: u32,
    pub syncpoint_percent: u32,
    pub expiring_percent: u32,
    pub signal_percent: u32,
    pub browse_percent: u32,
    pub put_weight: u32,
    pub command_weight: u32,
    pub data_bytes_max: u32,
    pub has_long_units: bool,
    pub unit_messages_max: usize,
    /// How often an agent gives a lease back after one body, which leaves it sparse.
    pub sparse_percent: u32,
    /// Some leases are so large that a few of them bring on eviction and release.
    pub has_huge_leases: bool,
    pub has_small_caches: bool,
}

impl Plan {
    pub fn draw(random: &mut Rng) -> Self {
        let mut faults = Vec::new();
        for (fault, odds) in Fault::ODDS {
            if random.bool() {
                faults.push((fault, odds * pick(random, &[1, 3, 8])));
            }
        }
        let has_long_units = random.u8(..12) == 0;
        Self {
            rounds: if has_long_units { 1500 } else { random.u32(100..600) },
            clients: random.usize(2..=if has_long_units { 3 } else { 5 }),
            queues: random.usize(1..=crate::requests::QUEUES.len()),
            faults,
            persistent_percent: pick(random, &[0, 20, 50, 80, 100]),
            syncpoint_percent: pick(random, &[0, 30, 70]),
            expiring_percent: pick(random, &[0, 0, 30]),
            signal_percent: pick(random, &[0, 15, 60]),
            browse_percent: pick(random, &[0, 15, 50]),
            put_weight: pick(random, &[15, 30, 70]),
            command_weight: pick(random, &[0, 3, 10]),
            data_bytes_max: if has_long_units { 64 } else { pick(random, &[64, 64, 900, 24_000]) },
            has_long_units,
            unit_messages_max: if has_long_units { 1000 } else { pick(random, &[3, 1000]) },
            sparse_percent: if has_long_units { 2 } else { pick(random, &[2, 30, 100]) },
            has_huge_leases: random.u8(..3) == 0,
            has_small_caches: random.u8(..6) == 0,
        }
    }
}

pub fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}
