//! The settings that `runnscnf` stores: what may be set, the file, and what it means for a run.
//!
//! [`Stored`] is what the user set. The queue manager calls [`freeze`] once, at its start, and
//! [`resolve`] turns those bytes into the form that its processes use. This crate never saves or
//! loads settings that contradict each other, and knows nothing of the command language.

mod error;
mod file;
mod format;
mod meaning;
mod soundness;
mod stored;
mod table;
mod value;

pub use error::{Defect, Error};
pub use file::{Editor, load};
pub use soundness::Problem;
pub use stored::{Edit, Key, Scope, Stored};
pub use table::{Class, Objects, Property};
pub use value::{Kind, Value, parse_address};

use std::net::SocketAddr;

use protocol::home::Folder;
use protocol::settings::Settings;

/// What a command line sets for one run, in place of what is stored.
#[derive(Clone, Copy, Debug, Default)]
pub struct Overrides {
    pub web: Option<SocketAddr>,
    pub metrics: Option<SocketAddr>,
}

/// The checked bytes of the settings for a run. Without a file, nothing else is set.
pub fn freeze(folder: &Folder, overrides: Overrides) -> Result<Vec<u8>, Error> {
    let mut stored = load(folder)?;
    for (property, address) in
        [(table::ADDRESS, overrides.web), (table::METRICS_ADDRESS, overrides.metrics)]
    {
        if let Some(address) = address {
            let key = Key { class: Class::WebServer, object: table::WEB_SERVER.into(), property };
            stored.apply(&Edit::Set(key, Value::Address(address)));
        }
    }
    Ok(stored.to_bytes())
}

/// What frozen bytes mean.
pub fn resolve(bytes: &[u8]) -> Result<Settings, Error> {
    Ok(Stored::from_bytes(bytes)?.meaning())
}
