//! amqzlga0: serves applications' connections.
