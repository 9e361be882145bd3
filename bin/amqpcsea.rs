//! The command server.

use std::process::ExitCode;

fn main() -> ExitCode {
    command_server::main()
}
