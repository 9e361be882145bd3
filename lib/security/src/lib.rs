//! Who may connect, as whom, and what they may do. It has no I/O, and never sees a password.
//!
//! Channel rules and authority records are [`Attributes`](mqsc::Attributes) in sorted tables, under
//! keys that begin with their profile, so a check reads only the profiles that could match.

mod address;
mod admission;
mod authentication;
mod authority;
mod channel_rules;
mod commands;
mod denial;
pub mod grants;
mod identity;
mod peer;
mod profile;
mod rule_edits;
mod table;
#[cfg(test)]
mod tests;

pub use self::admission::{Gate, Passage};
pub use self::authentication::Authentication;
pub use self::authority::{Authority, ObjectClass};
pub use self::channel_rules::{ChannelRules, Rule};
pub use self::commands::{Need, deleted_class, need_of};
pub use self::denial::{Denial, quoted};
pub use self::grants::Grants;
pub use self::identity::{Identity, OWNER};
pub use self::peer::{PeerPattern, PeerPatternError};
pub use self::rule_edits::default_rules;
pub use self::table::{Table, Write};
