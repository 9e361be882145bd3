//! Ends a queue manager.

use std::process::ExitCode;

fn main() -> ExitCode {
    commands::endmqm::main()
}
