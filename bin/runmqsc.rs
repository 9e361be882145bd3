//! Runs MQSC commands.

use std::process::ExitCode;

fn main() -> ExitCode {
    commands::runmqsc::main()
}
