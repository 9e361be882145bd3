//! `amqweb`, through real sockets: who gets in, the REST API, the metrics and the console.

mod access;

mod console;
mod fixture;
mod http;
mod metrics;
