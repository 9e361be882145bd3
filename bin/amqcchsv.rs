//! The supervisor.

use std::process::ExitCode;

fn main() -> ExitCode {
    supervisor::main()
}
