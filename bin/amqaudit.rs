//! The journal.

use std::process::ExitCode;

fn main() -> ExitCode {
    journal::main(replication::serve)
}
