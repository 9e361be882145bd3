//! `amqweb`: the REST API, the metrics and the console. It is an ordinary client, and holds nothing
//! that a restart could lose but login sessions.
