//! Makes a state machine survive the death of its process.
