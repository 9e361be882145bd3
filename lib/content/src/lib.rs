//! What is inside a message: character sets, IBM's headers, properties, selectors and reports.
//! It does no I/O, reads no clock, and never panics on what a program sent.

mod convert;
mod envelope;
mod extension;
mod order;
mod properties;
mod report;
mod selector;

pub use convert::{Charset, Converted, convert_message, convert_text, convert_text_within};
pub use envelope::Transit;
pub use extension::{Extension, Grouping};
pub use properties::{
    Heading, MAX_NAME_BYTES, MAX_NAME_PARTS, MAX_PROPERTIES, Measure, Properties, Property,
    PropertyDescriptor, Value, ValueType, attach, detach, measure,
};
pub use report::into_report;
pub use selector::{Selector, SelectorError};

/// The most headers that one message may chain.
pub const MAX_HEADERS: usize = 32;
