//! Writes the C headers and COBOL copybooks that programs for IBM MQ compile against.
//!
//! Names, numbers and layouts come from the `libmqm` crates. No text of theirs, or of IBM's
//! headers, is ever written.

pub mod bindings;
mod c;
mod cobol;
pub mod defaults;
mod names;

use std::path::Path;
use std::{fs, io};

/// The folder for copybooks, inside the one for headers.
const COPYBOOKS: &str = "cobcpy64";

const WRITTEN_BY_HAND: &[(&str, &str)] = &[
    ("cmqpsc.h", include_str!("../include/cmqpsc.h")),
    ("pairmq.h", include_str!("../include/pairmq.h")),
];

/// Writes the headers into `folder` and the copybooks into its `cobcpy64`, creating both.
pub fn write_all(folder: &Path) -> io::Result<()> {
    let copybooks = folder.join(COPYBOOKS);
    fs::create_dir_all(&copybooks)?;
    for (name, text) in WRITTEN_BY_HAND {
        fs::write(folder.join(name), text)?;
    }
    for (name, text) in c::headers() {
        fs::write(folder.join(name), text)?;
    }
    for (name, text) in cobol::copybooks() {
        fs::write(copybooks.join(name), text)?;
    }
    Ok(())
}
