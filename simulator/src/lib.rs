//! The deterministic simulator: one queue manager, its applications and their faults on one
//! thread, with every choice drawn from a seed. `docs/simulator.md` says what it covers.
//!
//! It never reads a real clock, disk or socket. Whatever it finds wrong is a panic.

/// Adds a line to the trace, if there is one.
macro_rules! trace {
    ($shared:expr, $($format:tt)*) => {
        if let Some(sink) = &mut $shared.trace {
            sink(format!("{:>10} {}", $shared.now.steady_us, format_args!($($format)*)));
        }
    };
}

mod ending;
mod faults;
#[cfg(test)]
mod found;
mod model;
mod plan;
mod processes;
mod reached;
mod requests;
mod shared;
mod workload;
mod world;

pub use reached::{Event, Reached};
pub use shared::Trace;

/// Runs one seed, and returns how often it reached each event.
///
/// # Panics
/// If the queue manager breaks a promise.
pub fn run(seed: u64, trace: Option<Trace>) -> Reached {
    let mut world = world::World::new(seed, trace);
    for _ in 0..world.shared.plan.rounds {
        world.inject_faults();
        world.round();
    }
    world.end()
}
