//! Clients over TCP: listeners, finding a queue manager, security, cut links and reconnection.

mod authority;
mod callers;
mod control;
mod cuts;
mod finding;
mod fixture;
mod frames;
mod listener;
mod reconnect;
mod run;
mod security;
mod subscribers;
mod tls;
