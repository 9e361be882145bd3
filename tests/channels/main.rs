//! Many queue managers on loopback: routing, message channels and clusters, through the shipped
//! executables. Reason codes are written as IBM's numbers.

mod admission;
#[path = "../network/authority.rs"]
mod authority;
mod clusters;
mod control;
mod delivery;
mod doubt;
mod fixture;
mod kills;
mod pair;
mod routing;
