//! `amqweb`, through real sockets: who gets in, the REST API, the metrics and the console.

mod access;
mod admin;
mod console;
mod delivery;
mod fixture;
mod http;
mod messaging;
mod metrics;
mod server;
