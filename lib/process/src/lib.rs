//! What every process of a queue manager has in common.
