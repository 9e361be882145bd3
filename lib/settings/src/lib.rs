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
pub use value::{Kind, Value};

use protocol::home::Folder;
use protocol::settings::Settings;

/// The checked bytes of the settings file, or of empty settings if there is none.
pub fn freeze(folder: &Folder) -> Result<Vec<u8>, Error> {
    Ok(load(folder)?.to_bytes())
}

/// What frozen bytes mean.
pub fn resolve(bytes: &[u8]) -> Result<Settings, Error> {
    Ok(Stored::from_bytes(bytes)?.meaning())
}
