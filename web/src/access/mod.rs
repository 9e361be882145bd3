//! Who is calling, and connections that act as them.
//!
//! The password is always checked here, whatever CONNAUTH says. Everything else is decided by the
//! queue manager, on a connection that has only the caller's authority.

mod caller;
mod guesses;
mod logins;
mod pool;
mod sessions;

pub use self::caller::{COOKIE, Caller, Proof};
pub use self::logins::Logins;
pub use self::pool::{Lease, Pool};
