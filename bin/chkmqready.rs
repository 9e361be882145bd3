//! Says whether a queue manager is ready for work.

use std::process::ExitCode;

fn main() -> ExitCode {
    commands::chkmqready::main()
}
