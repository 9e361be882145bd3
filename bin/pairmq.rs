//! Shows a queue manager's processes, and runs the demonstration.

use std::process::ExitCode;

fn main() -> ExitCode {
    commands::pairmq::main()
}
