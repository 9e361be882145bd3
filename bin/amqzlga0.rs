//! An agent.

use std::process::ExitCode;

fn main() -> ExitCode {
    agent::main()
}
