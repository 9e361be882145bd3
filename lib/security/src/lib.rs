//! Who may connect, as whom, and what they may do. It has no I/O, and never sees a password.

mod identity;
mod peer;

pub use self::identity::{Identity, OWNER};
pub use self::peer::{PeerPattern, PeerPatternError};
