//! Creates a queue manager.

use std::process::ExitCode;

fn main() -> ExitCode {
    commands::crtmqm::main()
}
