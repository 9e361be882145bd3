//! What PairMQ's processes say to each other.
