//! Clients over TCP: listeners, finding a queue manager, security, cut links and reconnection.

mod callers;
mod control;
mod fixture;
mod listener;
mod run;
mod security;
mod subscribers;
