//! Shared regions, rings, doorbells and the liveness lock.
