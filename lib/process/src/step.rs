//! Errors that say what was being done.

use std::fmt::Display;
use std::io;

/// Names the step that failed, keeping the error's kind.
pub trait Step<T> {
    /// `action` completes "cannot ...".
    fn step(self, action: impl Display) -> io::Result<T>;
}

impl<T, E: Into<io::Error>> Step<T> for Result<T, E> {
    fn step(self, action: impl Display) -> io::Result<T> {
        self.map_err(|error| {
            let error = error.into();
            io::Error::new(error.kind(), format!("cannot {action}: {error}"))
        })
    }
}
