//! Conversion of text and of whole messages between character sets and encodings.

mod copier;
mod headers;
mod message;
pub(crate) mod pages;
mod pcf;
mod text;

pub use message::convert_message;
pub use text::{Charset, Converted, convert_text, convert_text_within};
