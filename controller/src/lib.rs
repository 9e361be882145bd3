//! amqzxma0: decides the order of everything.
