//! Message properties, and the MQRFH2 that carries them.

pub(crate) mod fields;
mod folder;
mod heading;
mod list;
pub(crate) mod name;
mod notation;
pub(crate) mod rfh2;
pub(crate) mod value;

pub use heading::Heading;
pub use list::{MAX_PROPERTIES, Properties, Property, PropertyDescriptor};
pub use name::{MAX_NAME_BYTES, MAX_NAME_PARTS};
pub use rfh2::{Measure, attach, detach, measure};
pub use value::{Value, ValueType};
