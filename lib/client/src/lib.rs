//! The Rust interface to PairMQ.
