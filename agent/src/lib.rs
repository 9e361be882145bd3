//! amqzlga0: serves up to ten connections, local or over TCP.
//!
//! It checks each request, moves bodies between a link and the arenas, and passes the rest to the
//! controller under the client's own number. It holds nothing that a resent request does not bring
//! back, trusts nothing that an application writes, and never waits for one.

mod agent;
mod bodies;
mod callers;
mod carrier;
mod errands;
mod link;
mod peer;
mod replies;
mod requests;
mod seals;
#[cfg(test)]
mod tests;
mod topics;

use std::process::ExitCode;

pub fn main() -> ExitCode {
    process::run(|member| Ok(agent::Agent::start(member)?.serve()?))
}
