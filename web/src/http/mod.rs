//! Serving HTTP within limits. It knows nothing of queues or users.

mod body;
mod extract;
mod peer;
mod room;
mod server;

pub use self::body::{ContentType, read_body};
pub use self::extract::{Json, Path, Query};
pub use self::peer::Peer;
pub use self::room::{Room, count_replies_to_get, count_reply, counted};
pub use self::server::serve;
