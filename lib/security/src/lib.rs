//! Who may connect, as whom, and what they may do.
