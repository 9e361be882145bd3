//! The trigger monitor.

use std::process::ExitCode;

fn main() -> ExitCode {
    commands::runmqtrm::main()
}
