//! Starts a queue manager.

use std::process::ExitCode;

fn main() -> ExitCode {
    commands::strmqm::main()
}
