//! Many queue managers on loopback: routing, message channels and clusters, through the shipped
//! executables. Reason codes are written as IBM's numbers.

mod fixture;
mod routing;
