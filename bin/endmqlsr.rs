//! Stops a queue manager's listeners.

use std::process::ExitCode;

fn main() -> ExitCode {
    commands::endmqlsr::main()
}
