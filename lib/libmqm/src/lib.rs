//! `libmqm_r.so`: the MQI for C programs, and for every binding that is built on it.
//!
//! It only translates pointers, structure versions, handles and reason codes onto the Rust client.
//! It never unwinds into its host, prints, raises a signal or installs a signal handler.
//!
//! The caller's pointers arrive as the types of `memory` and `structure`, which only a C caller
//! can make. Those two modules do all the dereferencing, so the verbs are safe code.

mod attributes;
mod callbacks;
mod connect;
mod connections;
mod convert;
mod descriptor;
mod destination;
mod exports;
mod get;
mod layouts;
mod memory;
mod open;
mod outcome;
mod process;
mod properties;
mod put;
mod signals;
mod structure;
mod subscribe;
mod table;
mod work;
