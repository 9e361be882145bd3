//! The encoding of checkpoints and control messages between processes of one version.
//!
//! Only this module names bincode. Nothing that outlives a process version may use it.

use std::io;

use bincode::config::Config;
use bincode::enc::write::Writer;
use bincode::error::EncodeError;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The largest value that decodes, so that a damaged length cannot exhaust memory.
pub const VALUE_BYTES_MAX: usize = 16 << 20;

/// Fixed-width integers take more room than variable ones, but no branches.
const fn configuration() -> impl Config {
    bincode::config::standard().with_fixed_int_encoding().with_limit::<VALUE_BYTES_MAX>()
}

struct Appender<'a>(&'a mut Vec<u8>);

impl Writer for Appender<'_> {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> Result<(), EncodeError> {
        self.0.extend_from_slice(bytes);
        Ok(())
    }
}

/// Appends `value` to `output`.
///
/// # Panics
/// If the type cannot be encoded at all, such as a sequence of unknown length.
#[inline]
pub fn encode(value: &(impl Serialize + ?Sized), output: &mut Vec<u8>) {
    bincode::serde::encode_into_writer(value, Appender(output), configuration())
        .expect("the type can be encoded");
}

/// Decodes a value that takes up all of `bytes`.
#[inline]
pub fn decode<T: DeserializeOwned>(mut bytes: &[u8]) -> io::Result<T> {
    let value = decode_next(&mut bytes)?;
    if !bytes.is_empty() {
        return Err(io::Error::new(io::ErrorKind::InvalidData, "bytes follow the encoded value"));
    }
    Ok(value)
}

/// Decodes the value at the start of `bytes`, and moves `bytes` past it.
#[inline]
pub fn decode_next<T: DeserializeOwned>(bytes: &mut &[u8]) -> io::Result<T> {
    let (value, length) = bincode::serde::decode_from_slice(bytes, configuration())
        .map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))?;
    *bytes = &bytes[length..];
    Ok(value)
}
