//! Clients over TCP: listeners, finding a queue manager, security, cut links and reconnection.

mod fixture;
