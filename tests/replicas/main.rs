//! A replicated queue manager on loopback, through the shipped executables. Partitions are tested
//! in `interop/test_replicas.py`. Reason codes and exit codes are written as IBM's numbers.

mod catching_up;
mod channels;
mod commands;
mod damage;
mod failover;
mod finding;
mod fixture;
mod full_disk;
mod joining;
mod quorum;
mod random;
mod running;
#[expect(unused, reason = "these tests need only some of it")]
#[path = "../commands/fixture.rs"]
mod shell;
